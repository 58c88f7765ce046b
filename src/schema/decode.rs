//! Reading checked JSON into typed values, and saying what is wrong when it does not fit.

#![allow(missing_docs, reason = "only the macros name these")]

pub use super::mismatch::Mismatch;
use super::shape::Field;
use super::traits::{FromJson, Schema};
use crate::json::{Json, Reader, Text};

/// Reads a value. Models often quote one, so a string that spells exactly a `T` is taken as one.
#[inline]
pub fn value<T: FromJson>(reader: &mut Reader<'_>) -> Result<T, Mismatch> {
    if T::SHAPE.is_text() || reader.peek() != b'"' {
        return T::read(reader);
    }
    T::read(&mut spelt(&text(reader)?)?.reader())
}

fn spelt(text: &str) -> Result<Json<'_>, Mismatch> {
    Some(Json::parse_text(text)?)
        .filter(|json| json.raw().len() == text.len())
        .ok_or_else(Mismatch::default)
}

pub fn text<'a>(reader: &mut Reader<'a>) -> Result<Text<'a>, Mismatch> {
    if reader.peek() == b'"' { Ok(reader.string()?) } else { Err(Mismatch::default()) }
}

#[inline]
pub fn within<T: Schema + ?Sized>(value: &T, min: f64, max: f64) -> Result<(), Mismatch> {
    if (min..=max).contains(&value.size()) { Ok(()) } else { Err(Mismatch::default()) }
}

/// The value that [`object`] left in a field's slot.
#[inline]
pub fn filled<T: FromJson>(slot: Option<T>) -> Result<T, Mismatch> {
    slot.or_else(T::absent).ok_or_else(Mismatch::default)
}

/// Enters the next value if it opens with `opener`, and says whether it holds anything.
pub(crate) fn enter(reader: &mut Reader<'_>, opener: u8, closer: u8) -> Result<bool, Mismatch> {
    if reader.peek() == opener { Ok(reader.open(closer)?) } else { Err(Mismatch::default()) }
}

type Store<'a, 'f> = &'f mut dyn FnMut(usize, &mut Reader<'a>) -> Result<(), Mismatch>;

/// Reads an object, calling `store` with the index and the value, or else the default, of each of
/// `fields`. There are at most 64. A member that is `null` is absent; an unknown one is refused.
pub fn object<'a>(
    reader: &mut Reader<'a>,
    fields: &'static [Field],
    store: Store<'a, '_>,
) -> Result<(), Mismatch> {
    let (mut seen, mut stored) = (0u64, 0u64);
    let mut more = enter(reader, b'{', b'}')?;
    while more {
        let key = reader.key()?;
        let Some(index) = fields.iter().position(|field| key == field.name) else {
            return Err(unknown(&key, fields));
        };
        if seen & 1 << index != 0 {
            return Err(Mismatch::repeated(&key));
        }
        seen |= 1 << index;
        if reader.peek() == b'n' {
            reader.value()?;
        } else {
            let start = reader.position();
            store(index, reader)
                .map_err(|flaw| flaw.under(&key, &fields[index], reader.raw_at(start)))?;
            stored |= 1 << index;
        }
        more = reader.more(b'}')?;
    }
    for (index, field) in fields.iter().enumerate().filter(|(index, _)| stored & 1 << index == 0) {
        if field.is_required() {
            return Err(Mismatch::at(
                field.name,
                format_args!("is missing; it takes {}", field.in_words()),
            ));
        }
        if !field.options.default.is_empty() {
            store(index, &mut Json::checked(field.options.default).reader())
                .map_err(|flaw| flaw.under(field.name, field, field.options.default))?;
        }
    }
    Ok(())
}

#[cold]
fn unknown(key: &str, fields: &[Field]) -> Mismatch {
    let describe = |field: &Field| format!("`{}` ({})", field.name, field.in_words());
    let known = fields.iter().map(describe).collect::<Vec<_>>().join(", ");
    let known = if known.is_empty() { "none" } else { &known };
    Mismatch::at(key, format_args!("is not a known key; the keys are {known}"))
}
