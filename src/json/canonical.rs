//! One spelling for each value, so that values can be compared or hashed.

use super::value::{Json, Kind};
use super::writer::Writer;

/// Writes `value` with sorted keys, decoded strings and normalised numbers. A member that is
/// `null` counts: to a tool that takes raw JSON it may mean "clear this", where its absence does
/// not. The output is for comparing, and is not JSON.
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
        let mut members: Vec<_> = value.members().collect();
        members.sort_by(|(left, _), (right, _)| str::cmp(left, right));
        out.open_object();
        for (key, value) in members {
            write_canonical(value, out.key(&key));
        }
        out.close_object();
    } else {
        out.json(value);
    }
}
