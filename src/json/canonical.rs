//! One spelling for each value, so that values can be compared or hashed.

use super::{Json, Kind, Writer};

/// Writes `value` with sorted keys, decoded strings and normalised numbers. Members that are
/// `null` are left out, since they are read as absent. The output is for comparing, and is not JSON.
pub(crate) fn write_canonical(value: Json<'_>, out: &mut Writer) {
    if let Some(text) = value.as_str() {
        out.string(&text);
    } else if let Some(number) = value.as_decimal() {
        out.next().raw(if number.negative { "-" } else { "" });
        number.digits().for_each(|digit| out.bytes.push(digit));
        out.raw("e:").integer(number.exponent);
    } else if value.kind() == Kind::Array {
        out.open_array();
        value.items().for_each(|item| write_canonical(item, out));
        out.close_array();
    } else if value.kind() == Kind::Object {
        let members: Vec<_> = value.members().filter(|(_, value)| !value.is_null()).collect();
        // A heap sorts in a tenth of the code of the slice sorts.
        let order: std::collections::BinaryHeap<(&str, usize)> =
            members.iter().enumerate().map(|(index, (key, _))| (&**key, index)).collect();
        out.open_object();
        for (key, index) in order.into_sorted_vec() {
            write_canonical(members[index].1, out.key(key));
        }
        out.close_object();
    } else {
        out.json(value);
    }
}
