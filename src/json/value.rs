//! Values that have been checked, and what can be asked of them.

use std::{fmt, iter};

use super::number::Decimal;
use super::reader::{DEFAULT_DEPTH, Error, Reader, decode};
use super::text::Text;

/// The type of a JSON value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// `null`.
    Null,
    /// `true` or `false`.
    Bool,
    /// A number.
    Number,
    /// A string.
    String,
    /// An array.
    Array,
    /// An object.
    Object,
}

impl Kind {
    /// The type of the value that starts with this byte.
    #[inline(always)]
    pub(crate) fn of(first: u8) -> Kind {
        match first {
            b'"' => Kind::String,
            b'{' => Kind::Object,
            b'[' => Kind::Array,
            b't' | b'f' => Kind::Bool,
            b'n' => Kind::Null,
            _ => Kind::Number,
        }
    }
}

/// One valid JSON value, borrowed from its document. Lookups read the text again each time.
#[derive(Clone, Copy, Debug)]
pub struct Json<'a>(
    /// Exactly one value, with no white space around it.
    &'a str,
);

impl<'a> Json<'a> {
    pub(crate) const EMPTY_OBJECT: Json<'static> = Json("{}");

    /// Checks a whole document, nested at most 64 deep. A leading byte order mark is skipped.
    pub fn parse<T: AsRef<[u8]> + ?Sized>(document: &'a T) -> Result<Json<'a>, Error> {
        Json::parse_text(decode(document.as_ref())?)
    }

    pub(crate) fn parse_text(text: &'a str) -> Result<Json<'a>, Error> {
        let mut reader = Reader::new(text, DEFAULT_DEPTH);
        let value = reader.value()?;
        reader.end().map(|()| value)
    }

    /// Wraps text that the reader has accepted or the writer has produced.
    #[inline(always)]
    pub(crate) const fn checked(text: &'a str) -> Json<'a> {
        Json(text)
    }

    #[inline(always)]
    pub(crate) fn reader(self) -> Reader<'a> {
        Reader::new(self.0, usize::MAX)
    }

    /// The value as it was spelt.
    #[inline(always)]
    pub fn raw(self) -> &'a str {
        self.0
    }

    /// The value's type.
    #[inline]
    pub fn kind(self) -> Kind {
        Kind::of(self.0.bytes().next().unwrap_or(0))
    }

    /// Whether the value is `null`.
    #[inline]
    pub fn is_null(self) -> bool {
        self.kind() == Kind::Null
    }

    /// The value of a boolean.
    pub fn as_bool(self) -> Option<bool> {
        (self.kind() == Kind::Bool).then(|| self.0 == "true")
    }

    /// The text of a string.
    pub fn as_str(self) -> Option<Text<'a>> {
        let inside = self.0.strip_prefix('"')?;
        let inside = inside.get(..inside.len().wrapping_sub(1))?;
        // Names are short, and looking at their bytes is quicker than setting up a scan.
        if inside.len() <= 32 && !inside.bytes().any(|byte| byte == b'\\') {
            return Some(Text::borrowed(inside));
        }
        self.read_string()
    }

    #[inline(never)]
    fn read_string(self) -> Option<Text<'a>> {
        self.reader().string().ok()
    }

    /// Whether the value is the string `text`.
    #[inline]
    pub fn is(self, text: &str) -> bool {
        self.as_str().is_some_and(|own| own == text)
    }

    pub(crate) fn as_decimal(self) -> Option<Decimal<'a>> {
        (self.kind() == Kind::Number).then(|| Decimal::new(self.0))
    }

    /// The value of a whole number whose size fits 64 bits, however it is spelt.
    pub(crate) fn as_integer(self) -> Option<i128> {
        self.as_decimal()?.integer()
    }

    /// The value of a whole number that fits, however it is spelt.
    pub fn as_i64(self) -> Option<i64> {
        self.as_integer()?.try_into().ok()
    }

    /// The value of a whole number that fits, however it is spelt.
    pub fn as_u64(self) -> Option<u64> {
        self.as_integer()?.try_into().ok()
    }

    /// The nearest finite value of a number.
    pub fn as_f64(self) -> Option<f64> {
        self.0.parse().ok().filter(|number: &f64| number.is_finite())
    }

    /// The first member of an object with this key.
    pub fn get(self, key: &str) -> Option<Json<'a>> {
        self.members().find(|(name, _)| *name == key).map(|(_, value)| value)
    }

    /// The members of an object, in order. Any other value has none.
    pub fn members(self) -> impl Iterator<Item = (Text<'a>, Json<'a>)> {
        let mut children = Children::new(self, Kind::Object, b'}');
        iter::from_fn(move || children.next_member())
    }

    /// The items of an array, in order. Any other value has none.
    pub fn items(self) -> impl Iterator<Item = Json<'a>> {
        let mut children = Children::new(self, Kind::Array, b']');
        iter::from_fn(move || children.next_value())
    }

    /// An owned copy.
    pub fn to_buf(self) -> JsonBuf {
        JsonBuf(self.0.into())
    }
}

impl<'a> Reader<'a> {
    /// Checks the next value and returns its text.
    pub(crate) fn value(&mut self) -> Result<Json<'a>, Error> {
        self.peek();
        let start = self.position();
        self.skip()?;
        Ok(Json::checked(self.slice(start, self.position())))
    }

    /// The text of the value that starts at `position`.
    #[cold]
    pub(crate) fn raw_at(&self, position: usize) -> &'a str {
        self.at(position).value().map_or("", Json::raw)
    }
}

struct Children<'a> {
    reader: Reader<'a>,
    closer: u8,
    more: bool,
}

impl<'a> Children<'a> {
    #[inline(never)]
    fn new(parent: Json<'a>, kind: Kind, closer: u8) -> Children<'a> {
        let mut reader = parent.reader();
        let more = parent.kind() == kind && reader.open(closer) == Ok(true);
        Children { reader, closer, more }
    }

    #[inline(never)]
    fn next_member(&mut self) -> Option<(Text<'a>, Json<'a>)> {
        if self.more { Some((self.reader.key().ok()?, self.next_value()?)) } else { None }
    }

    #[inline(never)]
    fn next_value(&mut self) -> Option<Json<'a>> {
        let value = self.more.then(|| self.reader.value())?.ok()?;
        self.more = self.reader.more(self.closer) == Ok(true);
        Some(value)
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0)
    }
}

/// One valid JSON value, owned. As a tool's parameter it takes any value.
#[derive(Clone, Debug)]
pub struct JsonBuf(Box<str>);

impl JsonBuf {
    /// The value, to look into.
    pub fn json(&self) -> Json<'_> {
        Json(&self.0)
    }
}

impl fmt::Display for JsonBuf {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}
