//! The escapes of JSON strings, in both directions.
//!
//! What is written is one line for every reader: U+0085, U+2028 and U+2029, at which JavaScript and
//! Python split lines, are escaped like the control characters.

use super::block::Block;
use super::rewrite::{AHEAD, Replacement, Rules, rewrite};
use crate::buffer::Buffer;
use crate::sys::cpu::with_newer_instructions;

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
static NO_LETTERS: [u8; 256] = [0; 256];

/// Where the string that goes on at `at` stops: at its closing quote, unless it is malformed.
#[inline(never)]
pub(super) fn skip(text: &[u8], at: usize) -> usize {
    with_newer_instructions(
        #[inline(always)]
        || rewrite(text, at, None, Decoding),
    )
}

/// Like [`skip`], but appends what the string stands for.
#[inline(never)]
pub(super) fn decode(text: &[u8], at: usize, out: &mut Buffer) -> usize {
    with_newer_instructions(
        #[inline(always)]
        || rewrite(text, at, Some(out), Decoding),
    )
}

/// Appends UTF-8 from `at` on as the inside of a string. In text that is `spelt` as JSON already,
/// quotes and backslashes stay.
#[inline(never)]
pub(super) fn encode(text: &[u8], at: usize, spelt: bool, out: &mut Buffer) {
    let rules = Encoding(if spelt { &NO_LETTERS } else { &LETTERS });
    with_newer_instructions(
        #[inline(always)]
        || rewrite(text, at, Some(out), rules),
    );
}

#[derive(Clone, Copy)]
struct Decoding;

impl Rules for Decoding {
    const USUAL: (usize, usize) = (2, 1);

    #[inline(always)]
    fn marks(block: Block) -> u32 {
        block.marks_to_read()
    }

    #[inline(always)]
    fn usual(self, ahead: &[u8; AHEAD]) -> u16 {
        if ahead[0] == b'\\' { MEANINGS[usize::from(ahead[1])].into() } else { 0 }
    }

    /// A lone surrogate is legal JSON but not a character, so it becomes U+FFFD.
    #[cold]
    #[inline(never)]
    fn unusual(self, ahead: &[u8; AHEAD]) -> Option<Replacement> {
        let unit = |escape: &[u8]| {
            let [b'\\', b'u', digits @ ..] = escape else { return None };
            digits
                .iter()
                .try_fold(0, |unit, &digit| Some(unit << 4 | char::from(digit).to_digit(16)?))
        };
        let first = unit(&ahead[..6])?;
        let (code, consumed) = match (0xd800..0xdc00).contains(&first).then(|| unit(&ahead[6..])) {
            Some(Some(low @ 0xdc00..0xe000)) => {
                (0x10000 + ((first & 0x3ff) << 10 | low & 0x3ff), 12)
            }
            _ => (first, 6),
        };
        let (character, mut bytes) =
            (char::from_u32(code).unwrap_or(char::REPLACEMENT_CHARACTER), [0; 8]);
        let length = character.encode_utf8(&mut bytes).len();
        Some(Replacement { consumed, bytes, length })
    }
}

/// Holds the letters of the short escapes to use.
#[derive(Clone, Copy)]
struct Encoding(&'static [u8; 256]);

impl Rules for Encoding {
    const USUAL: (usize, usize) = (1, 2);

    #[inline(always)]
    fn marks(block: Block) -> u32 {
        block.marks_to_write()
    }

    #[inline(always)]
    fn usual(self, ahead: &[u8; AHEAD]) -> u16 {
        match self.0[usize::from(ahead[0])] {
            0 => 0,
            letter => u16::from_le_bytes([b'\\', letter]),
        }
    }

    #[cold]
    #[inline(never)]
    fn unusual(self, ahead: &[u8; AHEAD]) -> Option<Replacement> {
        let (consumed, unit) = match *ahead {
            [control @ ..0x20, ..] => (1, u16::from(control)),
            [0xc2, 0x85, ..] => (2, 0x85),
            [0xe2, 0x80, last @ (0xa8 | 0xa9), ..] => (3, 0x2000 | u16::from(last & 0x3f)),
            [other, ..] => return Some(Replacement { consumed: 1, bytes: [other; 8], length: 1 }),
        };
        let digit = |shift: u16| b"0123456789abcdef"[usize::from(unit >> shift & 15)];
        let bytes = [b'\\', b'u', digit(12), digit(8), digit(4), digit(0), 0, 0];
        Some(Replacement { consumed, bytes, length: 6 })
    }
}
