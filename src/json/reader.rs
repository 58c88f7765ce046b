//! The grammar of RFC 8259, as a cursor that callers pull values from.

use std::fmt;

use super::block::{self, SPAN};
use super::escape;
use super::text::Text;

/// How deep a document may nest unless told otherwise.
pub(crate) const DEFAULT_DEPTH: usize = 64;
/// The reader recurses, so no setting allows more than this.
pub(crate) const MAX_DEPTH: usize = 512;

/// Why some bytes are not JSON, and where.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Error {
    at: usize,
    cause: Cause,
}

/// A whole word, because copying a `Result` around a lone byte stalls the processor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(usize)]
enum Cause {
    Encoding,
    Value,
    Digit,
    Key,
    Colon,
    Comma,
    Escape,
    Control,
    Early,
    Trailing,
    Deep,
}

impl Error {
    pub(crate) fn is_too_deep(&self) -> bool {
        self.cause == Cause::Deep
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cause = match self.cause {
            Cause::Encoding => "invalid UTF-8",
            Cause::Value => "expected a value",
            Cause::Digit => "expected a digit",
            Cause::Key => "expected a quoted key",
            Cause::Colon => "expected a colon",
            Cause::Comma => "expected a comma or a closing bracket",
            Cause::Escape => "invalid escape",
            Cause::Control => "unescaped control character in a string",
            Cause::Early => "unexpected end",
            Cause::Trailing => "more text after the value",
            Cause::Deep => "nested too deeply",
        };
        write!(f, "{cause} at byte {}", self.at)
    }
}

impl std::error::Error for Error {}

/// The text of a document, without the byte order mark that some writers put first.
#[inline]
pub(crate) fn decode(bytes: &[u8]) -> Result<&str, Error> {
    let bytes = bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes);
    simdutf8::compat::from_utf8(bytes)
        .map_err(|error| Error { at: error.valid_up_to(), cause: Cause::Encoding })
}

/// A position in a document.
// What its methods call out of line does not borrow it mutably, so that it can stay in registers.
#[derive(Clone, Debug)]
pub struct Reader<'a> {
    text: &'a str,
    at: usize,
    /// How many more arrays or objects may open.
    depth: usize,
    /// A bit for each byte from `marks_from` on that is not plain in a string. Several short strings
    /// share these, so finding where one ends seldom waits for a load.
    marks: u64,
    marks_from: usize,
}

impl<'a> Reader<'a> {
    pub(crate) fn new(text: &'a str, depth: usize) -> Reader<'a> {
        // No position is within a span of that, so the first string finds its own marks.
        Reader { text, at: 0, depth, marks: 0, marks_from: usize::MAX / 2 }
    }

    #[inline(always)]
    pub(crate) fn position(&self) -> usize {
        self.at
    }

    /// A reader of the same document, at another position.
    pub(crate) fn at(&self, position: usize) -> Reader<'a> {
        Reader { at: position, ..*self }
    }

    /// The byte at `at`, or zero at the end. No rule accepts a zero.
    #[inline(always)]
    fn byte(&self, at: usize) -> u8 {
        match self.text.as_bytes().get(at) {
            Some(&byte) => byte,
            None => 0,
        }
    }

    #[inline(always)]
    fn fail(&self, at: usize, cause: Cause) -> Error {
        Error { at, cause: if at >= self.text.len() { Cause::Early } else { cause } }
    }

    /// The first byte of the next token.
    #[inline(always)]
    pub(crate) fn peek(&mut self) -> u8 {
        match self.byte(self.at) {
            byte @ b'!'.. => byte,
            _ => self.peek_past_space(),
        }
    }

    /// Whether the value that `peek` found is `""`.
    #[inline(always)]
    pub(crate) fn is_at_empty_string(&self) -> bool {
        self.byte(self.at) == b'"' && self.byte(self.at + 1) == b'"'
    }

    /// Whether the next token starts with `byte`.
    #[inline(always)]
    fn is_next(&mut self, byte: u8) -> bool {
        self.byte(self.at) == byte || self.peek_past_space() == byte
    }

    #[inline(always)]
    fn peek_past_space(&mut self) -> u8 {
        let byte;
        (self.at, byte) = past_space(self.text.as_bytes(), self.at);
        byte
    }

    /// Checks that only white space is left.
    pub(crate) fn end(&mut self) -> Result<(), Error> {
        self.peek();
        if self.at < self.text.len() { Err(self.fail(self.at, Cause::Trailing)) } else { Ok(()) }
    }

    /// Enters the array or object that `peek` found, and says whether it holds anything.
    #[inline(always)]
    pub(crate) fn open(&mut self, closer: u8) -> Result<bool, Error> {
        if self.depth == 0 {
            return Err(self.fail(self.at, Cause::Deep));
        }
        self.at += 1;
        if self.peek() == closer {
            self.at += 1;
            return Ok(false);
        }
        self.depth -= 1;
        Ok(true)
    }

    /// After an item or a member, says whether another follows.
    #[inline(always)]
    pub(crate) fn more(&mut self, closer: u8) -> Result<bool, Error> {
        let byte = self.peek();
        if byte != b',' {
            if byte != closer {
                return Err(self.fail(self.at, Cause::Comma));
            }
            self.depth += 1;
        }
        self.at += 1;
        Ok(byte == b',')
    }

    /// Checks that a member's key is next.
    #[inline(always)]
    fn before_key(&mut self) -> Result<(), Error> {
        if self.is_next(b'"') { Ok(()) } else { Err(self.fail(self.at, Cause::Key)) }
    }

    #[inline(always)]
    fn colon(&mut self) -> Result<(), Error> {
        if !self.is_next(b':') {
            return Err(self.fail(self.at, Cause::Colon));
        }
        self.at += 1;
        Ok(())
    }

    /// Reads a member's key, and the colon after it.
    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Text<'a>, Error> {
        self.before_key()?;
        let key = self.string()?;
        self.colon()?;
        Ok(key)
    }

    /// Tokens begin and end at ASCII bytes, so the range is always a whole string.
    #[inline(always)]
    pub(super) fn slice(&self, start: usize, end: usize) -> &'a str {
        self.text.get(start..end).unwrap_or_default()
    }

    /// Checks the next value.
    #[inline(always)]
    pub(crate) fn skip(&mut self) -> Result<(), Error> {
        let first = self.peek();
        self.skip_from(first)
    }

    /// Checks the value whose `first` byte `peek` found.
    #[inline(always)]
    pub(crate) fn skip_from(&mut self, first: u8) -> Result<(), Error> {
        match first {
            b'"' => self.skip_string(),
            first => self.skip_other(first),
        }
    }

    fn skip_other(&mut self, first: u8) -> Result<(), Error> {
        match first {
            b'{' | b'[' => {
                let closer = if first == b'{' { b'}' } else { b']' };
                let mut more = self.open(closer)?;
                while more {
                    if first == b'{' {
                        self.before_key()?;
                        self.skip_string()?;
                        self.colon()?;
                    }
                    self.skip()?;
                    more = self.more(closer)?;
                }
                Ok(())
            }
            b't' => self.word(b"true"),
            b'f' => self.word(b"false"),
            b'n' => self.word(b"null"),
            b'-' | b'0'..=b'9' => self.number(),
            _ => Err(self.fail(self.at, Cause::Value)),
        }
    }

    #[inline(always)]
    fn word<const N: usize>(&mut self, word: &[u8; N]) -> Result<(), Error> {
        if self.text.as_bytes().get(self.at..).and_then(<[u8]>::first_chunk) != Some(word) {
            return Err(self.fail(self.at, Cause::Value));
        }
        self.at += N;
        Ok(())
    }

    #[inline(always)]
    fn number(&mut self) -> Result<(), Error> {
        let mut at = self.at + usize::from(self.byte(self.at) == b'-');
        at = if self.byte(at) == b'0' { at + 1 } else { self.digits(at)? };
        if self.byte(at) == b'.' {
            at = self.digits(at + 1)?;
        }
        if let b'e' | b'E' = self.byte(at) {
            at = self.digits(at + 1 + usize::from(matches!(self.byte(at + 1), b'+' | b'-')))?;
        }
        self.at = at;
        Ok(())
    }

    #[inline(always)]
    fn digits(&self, start: usize) -> Result<usize, Error> {
        let mut at = start;
        while self.byte(at).is_ascii_digit() {
            at += 1;
        }
        if at == start { Err(self.fail(at, Cause::Digit)) } else { Ok(at) }
    }

    /// Where the run of plain string bytes that starts at `at` ends.
    #[inline(always)]
    fn plain_until(&mut self, at: usize) -> usize {
        let offset = at.wrapping_sub(self.marks_from);
        if offset < SPAN && self.marks >> offset != 0 {
            return at + (self.marks >> offset).trailing_zeros() as usize;
        }
        self.marks_from = if offset < SPAN { self.marks_from + SPAN } else { at };
        let end;
        (self.marks, end) = find_mark(self.text.as_bytes(), self.marks_from);
        end
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), Error> {
        let mut at = self.plain_until(self.at + 1);
        if self.byte(at) != b'"' {
            at = closing_quote(self.text, escape::skip(self.text.as_bytes(), at))?;
        }
        self.at = at + 1;
        Ok(())
    }

    /// Reads the string that `peek` found. It is copied only if it holds an escape.
    #[inline(always)]
    pub(crate) fn string(&mut self) -> Result<Text<'a>, Error> {
        let start = self.at + 1;
        let end = self.plain_until(start);
        if self.byte(end) != b'"' {
            let (length, text) = escape::decode(self.slice(start, self.text.len()));
            self.at = closing_quote(self.text, start + length)? + 1;
            return Ok(Text::owned(text));
        }
        self.at = end + 1;
        Ok(Text::borrowed(self.slice(start, end)))
    }
}

/// The first byte from `at` on that is not white space, or zero at the end, and where it is.
#[cold]
#[inline(never)]
fn past_space(bytes: &[u8], mut at: usize) -> (usize, u8) {
    while let Some(b' ' | b'\t' | b'\n' | b'\r') = bytes.get(at) {
        at += 1;
    }
    (at, bytes.get(at).copied().unwrap_or(0))
}

/// The marks of the span from `at`, and where the first mark is, in that span or after it.
#[inline(never)]
fn find_mark(bytes: &[u8], at: usize) -> (u64, usize) {
    match block::marks_to_read(bytes, at) {
        0 => (0, escape::find(bytes, at + SPAN)),
        marks => (marks, at + marks.trailing_zeros() as usize),
    }
}

/// Checks that a string stopped at `at` because it ends there.
#[inline(never)]
fn closing_quote(text: &str, at: usize) -> Result<usize, Error> {
    let cause = match text.as_bytes().get(at) {
        Some(b'"') => return Ok(at),
        Some(b'\\') => Cause::Escape,
        Some(_) => Cause::Control,
        None => Cause::Early,
    };
    Err(Error { at, cause })
}
