//! One spelling for each value, so that values can be compared or hashed.

use super::reader::{Error, Reader};
use super::value::Json;
use super::writer::Writer;

/// Writes `value` with sorted keys, decoded strings and normalised numbers. A member that is
/// `null` counts: to a tool that takes raw JSON it may mean "clear this", where its absence does
/// not. The output is for comparing, and is not JSON.
///
/// The text is read once, but sorting copies an object's members. `shorten` is given each sorted
/// object, and may put a digest in its place so that the objects around it have little to copy.
pub(crate) fn write_canonical(value: Json<'_>, out: &mut Writer, shorten: fn(&mut Writer)) {
    write_next(&mut value.reader(), out, shorten).expect("the value has been checked");
}

fn write_next(
    reader: &mut Reader<'_>,
    out: &mut Writer,
    shorten: fn(&mut Writer),
) -> Result<(), Error> {
    match reader.peek() {
        b'{' => write_object(reader, out, shorten)?,
        b'[' => {
            out.byte(b'[');
            let mut more = reader.open(b']')?;
            while more {
                write_next(reader, out, shorten)?;
                out.byte(b' ');
                more = reader.more(b']')?;
            }
            out.byte(b']');
        }
        _ => write_scalar(reader.value()?, out),
    }
    Ok(())
}

fn write_scalar(value: Json<'_>, out: &mut Writer) {
    if let Some(text) = value.as_str() {
        out.string(&text);
    } else if let Some(number) = value.as_decimal() {
        out.raw(if number.negative { "-" } else { "" });
        number.digits().for_each(|digit| out.bytes.push(digit));
        out.raw("e:").integer(number.exponent);
    } else {
        out.raw(value.raw());
    }
}

fn write_object(
    reader: &mut Reader<'_>,
    out: &mut Writer,
    shorten: fn(&mut Writer),
) -> Result<(), Error> {
    let base = out.bytes.len();
    let offset = |out: &Writer| u32::try_from(out.bytes.len() - base).expect("under 4 GiB");
    // Where each member starts, where its value starts, and where it ends.
    let mut members = Vec::new();
    let mut more = reader.open(b'}')?;
    while more {
        let start = offset(out.byte(b' '));
        let value = offset(out.key(&reader.key()?));
        write_next(reader, out, shorten)?;
        members.push([start, value, offset(out)]);
        more = reader.more(b'}')?;
    }
    let part = |start: u32, end: u32| &out.bytes[base..][start as usize..end as usize];
    // Members with the same key keep their order, which decides the one that a tool sees.
    members.sort_unstable_by_key(|&[start, value, _]| (part(start, value), start));
    let mut sorted = Writer::new();
    sorted.byte(b'{');
    members.into_iter().for_each(|[start, _, end]| sorted.bytes.append(part(start, end)));
    shorten(sorted.byte(b'}'));
    out.bytes.truncate(base);
    out.append(&sorted);
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn canonical(text: &str, shorten: fn(&mut Writer)) -> String {
        let mut out = Writer::new();
        write_canonical(Json::parse(text).unwrap(), &mut out, shorten);
        out.to_text()
    }

    #[test]
    fn spellings_are_equal_exactly_when_their_values_are() {
        let values: &[&[&str]] = &[
            &[
                r#"{"a":1,"b":[{"c":"d","e":0}]}"#,
                r#"{ "b":[ {"e":-0.0,"\u0063":"\u0064"} ],"a":10e-1}"#,
            ],
            &[r#"{"a":1,"a":2,"b":3}"#, r#"{"a":1,"b":3,"a":2}"#],
            &[r#"{"a":2,"a":1,"b":3}"#],
            &[r#"{"a":null}"#],
            &[r#"{"a":{},"b":1}"#, r#"{"b":1,"a":{}}"#],
            &[r#"{"a":{"b":1}}"#],
            &["{}", "{ }"],
            &["[]"],
            &["[1,2]"],
            &["[2,1]"],
            &["[12]"],
            &["[[1],2]"],
            &["[[1,2]]"],
            &[r#"["1",2]"#],
        ];
        let all = || values.iter().enumerate().flat_map(|(n, it)| it.iter().map(move |it| (n, it)));
        for ((m, left), (n, right)) in all().flat_map(|left| all().map(move |right| (left, right)))
        {
            assert_eq!(
                canonical(left, |_| ()) == canonical(right, |_| ()),
                m == n,
                "{left} {right}"
            );
        }
    }

    #[test]
    fn an_object_that_has_been_shortened_is_not_copied_again() {
        let nested =
            format!("{}\"{}\"{}", r#"{"a":["#.repeat(30), "x".repeat(9000), "]}".repeat(30));
        let shorten = |object: &mut Writer| {
            assert!(object.bytes.len() < 20 || object.to_text().starts_with(r#"{"a":["x"#));
            object.bytes.truncate(1);
        };
        assert_eq!(canonical(&nested, shorten), "{");
    }
}
