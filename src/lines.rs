//! Newline framing with a bound on the length of a line.

use std::io::{self, Read};

use crate::json::block::find_newline;

const FIRST_SIZE: usize = 64 << 10;

/// What [`Lines::take`] found.
#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    /// A line that is not blank, without its line ending.
    Text(&'a [u8]),
    /// A line over the limit. It is reported once, at once, and the rest of it is dropped.
    TooLong,
}

/// Cuts a byte stream into lines. The last line needs no line ending.
///
/// Reading and cutting are separate steps, so that the caller can flush before it blocks.
pub struct Lines {
    /// `start..end` has been read but not returned; `start..searched` holds no line feed.
    bytes: Vec<u8>,
    start: usize,
    searched: usize,
    end: usize,
    limit: usize,
    dropping: bool,
    ended: bool,
}

impl Lines {
    /// Framing for lines of at most `limit` bytes.
    pub fn new(limit: usize) -> Lines {
        let bytes = vec![0; FIRST_SIZE];
        Lines { bytes, start: 0, searched: 0, end: 0, limit, dropping: false, ended: false }
    }

    /// Reads once. Returns `false` at the end of the input, after which [`take`](Lines::take)
    /// gives what was left. Call it only after `take` has returned `None`.
    pub fn fill(&mut self, input: &mut impl Read) -> io::Result<bool> {
        if self.start > 0 {
            self.bytes.copy_within(self.start..self.end, 0);
            self.end -= self.start;
            (self.start, self.searched) = (0, self.end);
        }
        if self.end == self.bytes.len() {
            self.bytes.resize((2 * self.end).min(self.limit.saturating_add(FIRST_SIZE)), 0);
        }
        let count = input.read(&mut self.bytes[self.end..])?;
        self.end += count;
        self.ended = count == 0;
        Ok(!self.ended)
    }

    /// The next line among the bytes read so far.
    pub fn take(&mut self) -> Option<Line<'_>> {
        loop {
            let start = self.start;
            let end = match find_newline(&self.bytes[self.searched..self.end]) {
                Some(index) => self.searched + index,
                None if self.ended && start < self.end => self.end,
                None => return self.take_partial(),
            };
            self.start = self.end.min(end + 1);
            self.searched = self.start;
            if std::mem::take(&mut self.dropping) {
                continue;
            }
            // White space counts, as it does while the line is still coming.
            let line = &self.bytes[start..end];
            if line.len() - usize::from(line.ends_with(b"\r")) > self.limit {
                return Some(Line::TooLong);
            }
            let length = line.trim_ascii_end().len();
            if length > 0 {
                return Some(Line::Text(&self.bytes[start..start + length]));
            }
        }
    }

    fn take_partial(&mut self) -> Option<Line<'static>> {
        self.searched = self.end;
        // One byte more may be the carriage return of a line that fits.
        let over = !self.dropping && self.end - self.start > self.limit.saturating_add(1);
        self.dropping |= over;
        if self.dropping {
            self.start = self.end;
        }
        over.then_some(Line::TooLong)
    }
}
