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

    #[cold]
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

    #[cold]
    #[inline(never)]
    fn peek_past_space(&mut self) -> u8 {
        while let b' ' | b'\t' | b'\n' | b'\r' = self.byte(self.at) {
            self.at += 1;
        }
        self.byte(self.at)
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

    /// Reads a member's key with `read`, and the colon after it.
    #[inline(always)]
    fn key_by<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T, Error>) -> Result<T, Error> {
        if !self.is_next(b'"') {
            return Err(self.fail(self.at, Cause::Key));
        }
        let key = read(self)?;
        if !self.is_next(b':') {
            return Err(self.fail(self.at, Cause::Colon));
        }
        self.at += 1;
        Ok(key)
    }

    #[inline(always)]
    pub(crate) fn key(&mut self) -> Result<Text<'a>, Error> {
        self.key_by(Self::string)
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
                        self.key_by(Self::skip_string)?;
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
        if offset >= SPAN {
            return self.find_mark(at);
        }
        match self.marks >> offset {
            0 => self.find_mark(self.marks_from + SPAN),
            marks => at + marks.trailing_zeros() as usize,
        }
    }

    #[inline(never)]
    fn find_mark(&mut self, at: usize) -> usize {
        (self.marks, self.marks_from) = (block::marks_to_read(self.text.as_bytes(), at), at);
        match self.marks {
            0 => escape::find(self.text.as_bytes(), at + SPAN),
            marks => at + marks.trailing_zeros() as usize,
        }
    }

    #[inline(always)]
    fn skip_string(&mut self) -> Result<(), Error> {
        let mut at = self.plain_until(self.at + 1);
        if self.byte(at) != b'"' {
            at = self.closing_quote(escape::skip(self.text.as_bytes(), at))?;
        }
        self.at = at + 1;
        Ok(())
    }

    /// Checks that a string stopped at `at` because it ends there.
    #[inline(never)]
    fn closing_quote(&self, at: usize) -> Result<usize, Error> {
        match self.byte(at) {
            b'"' => Ok(at),
            b'\\' => Err(self.fail(at, Cause::Escape)),
            _ => Err(self.fail(at, Cause::Control)),
        }
    }

    /// Reads the string that `peek` found. It is copied only if it holds an escape.
    #[inline(always)]
    pub(crate) fn string(&mut self) -> Result<Text<'a>, Error> {
        let start = self.at + 1;
        let end = self.plain_until(start);
        if self.byte(end) != b'"' {
            return self.unescape(start);
        }
        self.at = end + 1;
        Ok(Text::borrowed(self.slice(start, end)))
    }

    #[inline(never)]
    fn unescape(&mut self, start: usize) -> Result<Text<'a>, Error> {
        let (length, text) = escape::decode(self.slice(start, self.text.len()));
        self.at = self.closing_quote(start + length)? + 1;
        Ok(Text::owned(text))
    }
}
