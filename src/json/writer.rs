//! Appending JSON to a buffer.

use std::fmt;

use super::block::{Block, WIDTH};
use super::escape;
use super::value::Json;
use crate::base64;
use crate::buffer::Buffer;

/// Up to this length, starting the wide loop costs more than it saves.
const SHORT: usize = 16 * WIDTH;

/// Writes JSON, placing the commas itself. The caller pairs the brackets, and keys with values.
#[derive(Default)]
pub struct Writer {
    pub(crate) bytes: Buffer,
    /// Boxed, since a writer is moved often and seldom has any.
    notes: Option<Box<Notes>>,
}

#[derive(Default)]
struct Notes {
    /// Why the first value that had to be written as `null` could not be written as it was.
    failure: Option<String>,
    is_for_saving: bool,
}

impl fmt::Debug for Writer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Writer").field(&self.to_text()).finish()
    }
}

impl Writer {
    /// An empty writer.
    pub const fn new() -> Writer {
        Writer { bytes: Buffer::new(), notes: None }
    }

    /// A writer whose text the program keeps for itself.
    pub(crate) fn for_saving() -> Writer {
        Writer { notes: Some(Notes { failure: None, is_for_saving: true }.into()), ..Writer::new() }
    }

    #[doc(hidden)]
    pub fn is_for_saving(&self) -> bool {
        self.notes.as_ref().is_some_and(|notes| notes.is_for_saving)
    }

    /// What was wrong with a value that could not be written, to follow "the value".
    pub(crate) fn failure(&self) -> Option<&str> {
        self.notes.as_ref()?.failure.as_deref()
    }

    /// Writes `null` in place of a value that cannot be written.
    #[cold]
    pub(crate) fn fail(&mut self, failure: String) -> &mut Self {
        self.notes.get_or_insert_default().failure.get_or_insert(failure);
        self.null()
    }

    /// What has been written: valid UTF-8.
    pub fn as_bytes(&self) -> &[u8] {
        &self.bytes
    }

    /// What has been written, as text.
    pub fn to_text(&self) -> String {
        String::from_utf8_lossy(&self.bytes).into_owned()
    }

    /// Appends text as it is.
    pub(crate) fn raw(&mut self, text: &str) -> &mut Self {
        self.bytes.append(text.as_bytes());
        self
    }

    /// Like [`raw`](Writer::raw), with no call, for a short text that every reply has.
    #[inline(always)]
    pub(crate) fn literal<const N: usize>(&mut self, text: &[u8; N]) -> &mut Self {
        self.bytes.append_part(*text, N);
        self
    }

    /// Appends what another writer holds, as it is.
    pub(crate) fn append(&mut self, other: &Writer) -> &mut Self {
        self.bytes.append(&other.bytes);
        self
    }

    /// Starts a value or a member, with a comma if one came before it.
    #[inline(never)]
    pub(crate) fn next(&mut self) -> &mut Self {
        if !matches!(self.bytes.last(), None | Some(b'{' | b'[' | b':' | b' ' | b'\n')) {
            self.bytes.push(b',');
        }
        self
    }

    /// Writes `{`.
    pub fn open_object(&mut self) -> &mut Self {
        self.next().byte(b'{')
    }

    /// Writes `}`.
    pub fn close_object(&mut self) -> &mut Self {
        self.byte(b'}')
    }

    /// Writes `[`.
    pub fn open_array(&mut self) -> &mut Self {
        self.next().byte(b'[')
    }

    /// Writes `]`.
    pub fn close_array(&mut self) -> &mut Self {
        self.byte(b']')
    }

    #[inline(never)]
    pub(crate) fn byte(&mut self, byte: u8) -> &mut Self {
        self.bytes.push(byte);
        self
    }

    /// Writes a member's key.
    pub fn key(&mut self, key: &str) -> &mut Self {
        self.string(key).byte(b':')
    }

    /// Writes a key that is given with its quotes and colon, and needs no escaping.
    #[doc(hidden)]
    pub fn quoted_key(&mut self, key: &'static str) -> &mut Self {
        self.next().raw(key)
    }

    /// Writes a string.
    pub fn string(&mut self, text: &str) -> &mut Self {
        self.quote(text.as_bytes())
    }

    /// Writes an array of strings.
    pub fn strings<'a>(&mut self, texts: impl IntoIterator<Item = &'a str>) -> &mut Self {
        self.open_array();
        for text in texts {
            self.string(text);
        }
        self.close_array()
    }

    /// Writes a member whose value is a string, unless the string is empty.
    pub(crate) fn text_member(&mut self, key: &str, text: &str) -> &mut Self {
        if text.is_empty() { self } else { self.key(key).string(text) }
    }

    /// Writes a member whose value is known to be JSON on one line, unless the text is empty.
    pub(crate) fn raw_member(&mut self, key: &str, json: &str) -> &mut Self {
        if json.is_empty() { self } else { self.key(key).raw(json) }
    }

    /// Writes UTF-8 as a string.
    pub(crate) fn quote(&mut self, text: &[u8]) -> &mut Self {
        self.bytes.reserve(text.len() + text.len() / 4 + 2 * WIDTH);
        self.next().bytes.push(b'"');
        self.escape(text, false);
        self.bytes.push(b'"');
        self
    }

    /// Writes bytes as a string in Base64.
    pub(crate) fn base64(&mut self, bytes: &[u8]) -> &mut Self {
        self.next().byte(b'"');
        base64::STANDARD.encode_into(bytes, &mut self.bytes);
        self.byte(b'"')
    }

    /// Writes a signed integer.
    pub fn integer(&mut self, number: i64) -> &mut Self {
        self.next();
        if number < 0 {
            self.bytes.push(b'-');
        }
        self.digits(number.unsigned_abs())
    }

    /// Writes an unsigned integer.
    pub fn unsigned(&mut self, number: u64) -> &mut Self {
        self.next().digits(number)
    }

    /// Appends a number's digits, with no comma before them.
    pub(crate) fn digits(&mut self, mut number: u64) -> &mut Self {
        // Filled from the middle back, so that a whole block can be taken from the first digit on.
        let (mut digits, mut first) = ([0; 64], 32);
        loop {
            first = (first - 1) % 32;
            digits[first] = b'0' + (number % 10) as u8;
            number /= 10;
            if number == 0 {
                break;
            }
        }
        // No `u64` has more than 20 digits.
        if let Some(&block) = digits[first..].first_chunk::<20>() {
            self.bytes.append_part(block, 32 - first);
        }
        self
    }

    /// Writes a number. JSON has no NaN or infinity, so those are written as `null`.
    pub fn number(&mut self, number: f64) -> &mut Self {
        self.float(number)
    }

    /// An `f32` keeps its own shortest digits: 0.1, not 0.10000000149011612.
    pub(crate) fn float(&mut self, number: impl zmij::Float + Into<f64>) -> &mut Self {
        let wide: f64 = number.into();
        if !wide.is_finite() {
            self.fail("holds a NaN or an infinity, which JSON cannot carry".into())
        } else if wide == wide as i64 as f64 && wide.abs() < 1e15 {
            // Exact in any reader, and spelt without `.0`.
            self.integer(wide as i64)
        } else {
            self.next().raw(zmij::Buffer::new().format_finite(number))
        }
    }

    /// Writes `true` or `false`.
    pub fn bool(&mut self, value: bool) -> &mut Self {
        self.next().raw(if value { "true" } else { "false" })
    }

    /// Writes `null`.
    pub fn null(&mut self) -> &mut Self {
        self.next().raw("null")
    }

    /// Writes a value as it was spelt, less its white space.
    pub fn json(&mut self, value: Json<'_>) -> &mut Self {
        self.next();
        let mut rest = value.raw();
        while let Some(&byte) = rest.as_bytes().first() {
            let mut length = 1;
            match byte {
                b' ' | b'\t' | b'\n' | b'\r' => {}
                b'"' => {
                    let string = Json::checked(rest).reader().value().map_or(rest, Json::raw);
                    let inside = string.as_bytes().get(1..string.len() - 1).unwrap_or_default();
                    self.byte(b'"').escape(inside, true);
                    self.byte(b'"');
                    length = string.len();
                }
                _ => self.bytes.push(byte),
            }
            rest = rest.get(length..).unwrap_or_default();
        }
        self
    }

    /// Copies `text` while it is short and plain, and has the rest encoded.
    #[inline(never)]
    fn escape(&mut self, text: &[u8], is_json: bool) {
        let mut at = 0;
        while at < SHORT {
            let block = Block::at(text, at);
            // A branch, unlike arithmetic on the marks, lets the next block load at once.
            let marks = block.marks_to_write();
            if marks != 0 {
                let plain = marks.trailing_zeros() as usize;
                self.bytes.append_part(block.bytes(), plain);
                at += plain;
                break;
            }
            self.bytes.append_part(block.bytes(), WIDTH);
            at += WIDTH;
        }
        if at < text.len() {
            escape::encode(text, at, is_json, &mut self.bytes);
        }
    }
}
