//! Reading checked JSON into typed values.

#![allow(missing_docs, reason = "only the macros name these")]

use super::client_keys::ClientKeys;
pub use super::mismatch::Mismatch;
use super::shape::Field;
pub use super::traits::Source;
use super::traits::{FromJson, Schema};
use crate::json::{Json, Reader, Text};

/// Reads a value. Models often quote one, so a string that spells exactly a `T` is taken as one.
#[inline]
pub fn value<T: FromJson>(reader: &mut Reader<'_>, source: Source) -> Result<T, Mismatch> {
    if T::SHAPE.is_text() || reader.peek() != b'"' {
        return T::decode(reader, source);
    }
    T::decode(&mut unquote(&text(reader)?)?.reader(), source)
}

/// The value that the text of a string spells, with nothing around it.
pub(super) fn unquote(text: &str) -> Result<Json<'_>, Mismatch> {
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
pub(super) fn enter(reader: &mut Reader<'_>, opener: u8, closer: u8) -> Result<bool, Mismatch> {
    if reader.peek() == opener { Ok(reader.open(closer)?) } else { Err(Mismatch::default()) }
}

/// What a key of an object stands for.
#[derive(Clone, Copy, Debug)]
pub enum Key {
    /// The field of this index.
    Field(usize),
    Ignored,
}

/// Reads the value of the field of an index, and keeps it.
type Store<'a, 'f> = &'f mut dyn FnMut(usize, &mut Reader<'a>) -> Result<(), Mismatch>;

/// Reads a call's arguments as [`object`] does, less the keys that clients add.
pub fn arguments<'a>(
    arguments: Json<'a>,
    ignored: &[String],
    fields: &'static [Field],
    store: Store<'a, '_>,
) -> Result<(), Mismatch> {
    let added = ClientKeys::new(arguments, ignored);
    let other = |key: &str| added.contains(key).then_some(Key::Ignored);
    members(&mut arguments.reader(), Source::Client, fields, &other, store)
}

/// Reads an object, calling `store` with the index and the value, or else the default, of each of
/// `fields`. There are at most 64. A member that is `null` is absent. An unknown key is refused,
/// unless the value was saved and the key is among the `former` ones.
pub fn object<'a>(
    reader: &mut Reader<'a>,
    source: Source,
    fields: &'static [Field],
    former: &[(&str, Key)],
    store: Store<'a, '_>,
) -> Result<(), Mismatch> {
    let former = if source == Source::Saved { former } else { &[] };
    let other = |key: &str| former.iter().find(|(name, _)| *name == key).map(|&(_, key)| key);
    members(reader, source, fields, &other, store)
}

fn members<'a>(
    reader: &mut Reader<'a>,
    source: Source,
    fields: &'static [Field],
    other: &dyn Fn(&str) -> Option<Key>,
    store: Store<'a, '_>,
) -> Result<(), Mismatch> {
    let (mut seen, mut stored) = (0u64, 0u64);
    let mut more = enter(reader, b'{', b'}')?;
    while more {
        let key = reader.key()?;
        let own = fields.iter().position(|field| key == field.name).map(Key::Field);
        match own.or_else(|| other(&key)) {
            None => return Err(unknown(&key, fields)),
            Some(Key::Ignored) => reader.skip()?,
            Some(Key::Field(index)) if seen & 1 << index != 0 => {
                return Err(Mismatch::repeated(&key));
            }
            Some(Key::Field(index)) => {
                seen |= 1 << index;
                let field = &fields[index];
                if reader.peek() == b'n' || is_placeholder(reader, source, field) {
                    reader.skip()?;
                } else {
                    let start = reader.position();
                    store(index, reader).map_err(|flaw| {
                        flaw.under(&key, &field.in_words(), reader.raw_at(start))
                    })?;
                    stored |= 1 << index;
                }
            }
        }
        more = reader.more(b'}')?;
    }
    for (index, field) in fields.iter().enumerate().filter(|(index, _)| stored & 1 << index == 0) {
        if field.is_required() {
            let complaint = format!("is missing; it takes {}", field.in_words());
            return Err(Mismatch::at(field.name, complaint));
        }
        let default = field.options.default;
        if !default.is_empty() {
            store(index, &mut Json::checked(default).reader())
                .map_err(|flaw| flaw.under(field.name, &field.in_words(), default))?;
        }
    }
    Ok(())
}

/// Models and proxies send `""` for a parameter that they have no value for.
#[inline]
fn is_placeholder(reader: &Reader<'_>, source: Source, field: &Field) -> bool {
    reader.is_at_empty_string()
        && source == Source::Client
        && !field.is_required()
        && !field.shape.takes_empty_text()
}

#[cold]
fn unknown(key: &str, fields: &[Field]) -> Mismatch {
    Mismatch::unknown(key, fields.iter().map(|field| (field.name, field.in_words())))
}
