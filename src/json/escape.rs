//! The escapes of JSON strings, in both directions.
//!
//! What is written is one line for every reader: U+0085, U+2028 and U+2029, at which JavaScript and
//! Python split lines, are escaped like the control characters.

use super::block::Block;
use super::rewrite::{AHEAD, Replacement, rewrite};
use crate::buffer::Buffer;

/// Each short escape's letter, then the byte that it stands for.
const SHORT: &[u8] = b"\"\"\\\\b\x08f\x0cn\nr\rt\t";

/// For each of one side of `SHORT`, the other. Zero is none.
const fn table(from: usize) -> [u8; 256] {
    let (mut table, mut at) = ([0; 256], 0);
    while at < SHORT.len() {
        table[SHORT[at + from] as usize] = SHORT[at + 1 - from];
        at += 2;
    }
    table
}

static MEANINGS: [u8; 256] = {
    let mut meanings = table(0);
    meanings[b'/' as usize] = b'/';
    meanings
};
static LETTERS: [u8; 256] = table(1);

#[inline(always)]
fn replacement(consumed: usize, bytes: u64, length: usize) -> Replacement {
    Replacement { consumed, bytes: bytes.to_le_bytes(), length }
}

/// Where the string that goes on at `at` stops: at its closing quote, unless it is malformed.
#[inline(never)]
pub(super) fn skip(text: &[u8], at: usize) -> usize {
    rewrite(text, at, None, Block::marks_to_read, read)
}

/// Like [`skip`], but appends what the string stands for.
#[inline(never)]
pub(super) fn decode(text: &[u8], at: usize, out: &mut Buffer) -> usize {
    rewrite(text, at, Some(out), Block::marks_to_read, read)
}

#[inline(always)]
fn read(ahead: &[u8; AHEAD]) -> Option<Replacement> {
    if ahead[0] != b'\\' {
        return None;
    }
    match MEANINGS[usize::from(ahead[1])] {
        0 => read_unicode(ahead).map(|(character, consumed)| {
            let mut bytes = [0; 8];
            let length = character.encode_utf8(&mut bytes).len();
            Replacement { consumed: consumed.into(), bytes, length }
        }),
        byte => Some(replacement(2, byte.into(), 1)),
    }
}

/// A lone surrogate is legal JSON but not a character, so it becomes U+FFFD.
#[inline(never)]
fn read_unicode(ahead: &[u8; AHEAD]) -> Option<(char, u8)> {
    let unit = |escape: &[u8]| {
        let [b'\\', b'u', digits @ ..] = escape else { return None };
        digits.iter().try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
    };
    let first = unit(&ahead[..6])?;
    let (code, consumed) = match (0xd800..0xdc00).contains(&first).then(|| unit(&ahead[6..])) {
        Some(Some(low @ 0xdc00..0xe000)) => (0x10000 + ((first & 0x3ff) << 10 | low & 0x3ff), 12),
        _ => (first, 6),
    };
    Some((char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), consumed))
}

/// Appends UTF-8 from `at` on as the inside of a string. In text that is `spelt` as JSON already,
/// quotes and backslashes stay.
#[inline(never)]
pub(super) fn encode(text: &[u8], at: usize, spelt: bool, out: &mut Buffer) {
    rewrite(
        text,
        at,
        Some(out),
        Block::marks_to_write,
        #[inline(always)]
        |ahead| Some(write(ahead, spelt)),
    );
}

#[inline(always)]
fn write(ahead: &[u8; AHEAD], spelt: bool) -> Replacement {
    match (LETTERS[usize::from(ahead[0])], *ahead) {
        (letter @ 1.., _) if !spelt => replacement(1, u64::from(letter) << 8 | u64::from(b'\\'), 2),
        (_, [control @ ..0x20, ..]) => replacement(1, write_unicode(control.into()), 6),
        (_, [0xc2, 0x85, ..]) => replacement(2, write_unicode(0x85), 6),
        (_, [0xe2, 0x80, last @ (0xa8 | 0xa9), ..]) => {
            replacement(3, write_unicode(0x2000 | u16::from(last & 0x3f)), 6)
        }
        (_, [other, ..]) => replacement(1, other.into(), 1),
    }
}

#[cold]
fn write_unicode(unit: u16) -> u64 {
    let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 15)];
    u64::from_le_bytes([b'\\', b'u', digit(12), digit(8), digit(4), digit(0), 0, 0])
}
