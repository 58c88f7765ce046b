//! Reading checked JSON into typed values, and saying what is wrong when it does not fit.

#![allow(missing_docs, reason = "only the macros name these")]

use super::{Field, FromJson, Schema, Shape};
use crate::json::{self, Json, Reader, Text};
use crate::{excerpt, join};

/// A value that does not fit. It is empty until a container, which knows the field, describes it.
#[derive(Default)]
pub struct Mismatch(Option<Box<Description>>);

struct Description {
    path: String,
    complaint: String,
}

impl Mismatch {
    #[cold]
    fn new(path: &str, complaint: &[&str]) -> Mismatch {
        Mismatch(Some(Box::new(Description { path: path.into(), complaint: join(complaint) })))
    }

    /// Places the mismatch under `step`, where `field` was expected and `value` was found.
    #[cold]
    pub(crate) fn under(self, step: &str, field: &Field, value: &str) -> Mismatch {
        let Some(inner) = self.0 else {
            let (got, cut) = excerpt(value);
            return Mismatch::new(step, &["takes ", &field.in_words(), "; got ", got, cut]);
        };
        let dot = if inner.path.starts_with('[') { "" } else { "." };
        Mismatch::new(&join(&[step, dot, &inner.path]), &[&inner.complaint])
    }

    pub(crate) fn message(&self) -> String {
        match &self.0 {
            Some(inner) => join(&["`", &inner.path, "` ", &inner.complaint]),
            None => join(&["an object was expected"]),
        }
    }

    /// The message when the whole value need not be an object.
    pub(crate) fn message_for(&self, whole: &'static Shape) -> String {
        match self.0 {
            Some(_) => self.message(),
            None => join(&[&Field::bare(whole).in_words(), " was expected"]),
        }
    }
}

impl From<json::Error> for Mismatch {
    fn from(_: json::Error) -> Mismatch {
        Mismatch(None)
    }
}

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
        .ok_or(Mismatch(None))
}

pub fn text<'a>(reader: &mut Reader<'a>) -> Result<Text<'a>, Mismatch> {
    if reader.peek() == b'"' { Ok(reader.string()?) } else { Err(Mismatch(None)) }
}

#[inline]
pub fn within<T: Schema + ?Sized>(value: &T, min: f64, max: f64) -> Result<(), Mismatch> {
    if (min..=max).contains(&value.size()) { Ok(()) } else { Err(Mismatch(None)) }
}

/// The value that [`object`] left in a field's slot.
#[inline]
pub fn filled<T: FromJson>(slot: Option<T>) -> Result<T, Mismatch> {
    slot.or_else(T::absent).ok_or(Mismatch(None))
}

/// Enters the next value if it opens with `opener`, and says whether it holds anything.
pub(crate) fn enter(reader: &mut Reader<'_>, opener: u8, closer: u8) -> Result<bool, Mismatch> {
    if reader.peek() == opener { Ok(reader.open(closer)?) } else { Err(Mismatch(None)) }
}

pub(crate) fn repeated(key: &str) -> Mismatch {
    Mismatch::new(excerpt(key).0, &["stands twice"])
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
            return Err(repeated(&key));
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
            return Err(Mismatch::new(field.name, &["is missing; it takes ", &field.in_words()]));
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
    let known = fields.iter().fold(String::new(), |text, field| {
        let comma = if text.is_empty() { "" } else { ", " };
        join(&[&text, comma, "`", field.name, "` (", &field.in_words(), ")"])
    });
    let known = if known.is_empty() { "none" } else { &known };
    Mismatch::new(excerpt(key).0, &["is not a known key; the keys are ", known])
}
