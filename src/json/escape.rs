//! The escapes of JSON strings, in both directions.
//!
//! Source code has an escape every few bytes, at places that no processor predicts. So the common
//! ones are replaced a stretch at a time, and only a rare one ends a stretch early.
//!
//! What is written is one line for every reader: U+0085, U+2028 and U+2029, at which JavaScript and
//! Python split lines, are escaped like the control characters.

use super::block::{may_need_escape, special};
use crate::base64::hex_digit;
use crate::buffer::Buffer;
use crate::sys::lanes::{self, Kernel, Lanes, ROOM, WIDEST};

/// The letters of the common escapes, and the bytes that they stand for. A quote and a backslash
/// stand for themselves.
const LETTERS: [u8; 3] = *b"nrt";
const MEANINGS: [u8; 3] = *b"\n\r\t";

/// A stretch, and the two bytes after it.
type Window = [u8; WIDEST + 2];

/// Where the first byte from `at` on is that does not stand for itself in a string, or else the end.
#[inline(never)]
pub(super) fn find(text: &[u8], at: usize) -> usize {
    lanes::run(Find { text, at })
}

/// Where the string that goes on at `at` stops: at its closing quote, unless it is malformed. What
/// it stands for is appended to `out`, if there is one.
#[inline(never)]
pub(super) fn decode(text: &[u8], at: usize, out: Option<&mut Buffer>) -> usize {
    lanes::run(Decode { text, at, out })
}

/// Appends UTF-8 from `at` on as the inside of a string. In text that is `spelt` as JSON already,
/// quotes and backslashes stay.
#[inline(never)]
pub(super) fn encode(text: &[u8], at: usize, spelt: bool, out: &mut Buffer) {
    lanes::run(Encode { text, at, spelt, out });
}

struct Find<'a> {
    text: &'a [u8],
    at: usize,
}

impl Kernel for Find<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) -> usize {
        let (Find { text, mut at }, mut padded) = (self, [0; _]);
        loop {
            match special(load::<L>(window(text, at, &mut padded), 0)).bits() {
                0 => at += L::WIDTH,
                marks => return at + marks.trailing_zeros() as usize,
            }
        }
    }
}

struct Decode<'a> {
    text: &'a [u8],
    at: usize,
    out: Option<&'a mut Buffer>,
}

impl Kernel for Decode<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) -> usize {
        let (Decode { text, mut at, mut out }, mut padded) = (self, [0; _]);
        // 1 if the stretch begins with the letter of the last one's last escape.
        let mut carried = 0;
        loop {
            if let Some(out) = &mut out {
                out.reserve(ROOM);
            }
            let window = window(text, at, &mut padded);
            let here = load::<L>(window, 0);
            let (marks, backslash) = (special(here).bits(), here.equal(b'\\'));
            if marks | carried == 0 {
                if let Some(out) = &mut out {
                    here.append(out);
                }
                at += L::WIDTH;
                continue;
            }
            if backslash.bits() & carried != 0 {
                // A branch, so that no stretch waits for the last to learn which backslashes count.
                (at, carried) = (at + 1, 0);
                continue;
            }
            let (is_letter, meanings) = swap(load::<L>(window, 1), LETTERS, MEANINGS);
            let openers = every_other(backslash.bits());
            let letters = openers << 1 | carried;
            let stops = marks & !letters & !(openers & is_letter.bits());
            if let Some(out) = &mut out {
                // Each backslash becomes what it stands for, and its letter is left out.
                let (start, decoded) = (out.len(), here.xor(backslash.and(here.xor(meanings))));
                decoded.append_without(letters, out);
                if stops != 0 {
                    let (taken, letters) = before(stops, letters);
                    out.truncate(start + taken - letters);
                }
            }
            if stops == 0 {
                (at, carried) = (at + L::WIDTH, openers >> (L::WIDTH - 1));
                continue;
            }
            (at, carried) = (at + stops.trailing_zeros() as usize, 0);
            match decode_rare(text, at, out.as_deref_mut()) {
                end if end == at => return at,
                end => at = end,
            }
        }
    }
}

struct Encode<'a> {
    text: &'a [u8],
    at: usize,
    spelt: bool,
    out: &'a mut Buffer,
}

impl Kernel for Encode<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) -> usize {
        let (Encode { text, mut at, spelt, out }, mut padded) = (self, [0; _]);
        while at < text.len() {
            out.reserve(ROOM);
            let window = window(text, at, &mut padded);
            let here = load::<L>(window, 0);
            let marks = may_need_escape(here).bits();
            if marks == 0 {
                here.append(out);
                at += L::WIDTH;
                continue;
            }
            let (is_common, lettered) = swap(here, MEANINGS, LETTERS);
            let (start, escaped) = (out.len(), if spelt { 0 } else { is_common.bits() });
            lettered.append_prefixed(escaped, b'\\', out);
            let mut stops = marks & !is_common.bits();
            if stops != 0 {
                // Dashes and curly quotes begin as the separators do, but end otherwise.
                let next_line = load::<L>(window, 1).equal(0x85);
                let separator = load::<L>(window, 2).or(L::splat(1)).equal(0xa9);
                stops &= special(here).or(next_line).or(separator).bits();
            }
            if stops == 0 {
                at += L::WIDTH;
                continue;
            }
            let (taken, escapes) = before(stops, escaped);
            out.truncate(start + taken + escapes);
            at += taken;
            at += encode_rare(&text[at..], out);
        }
        at
    }
}

/// Past the end of the text it holds zeros, at which both directions stop.
#[inline(always)]
fn window<'a>(text: &'a [u8], at: usize, padded: &'a mut Window) -> &'a Window {
    #[cold]
    #[inline(never)]
    fn pad<'a>(rest: &[u8], padded: &'a mut Window) -> &'a Window {
        *padded = [0; _];
        padded[..rest.len()].copy_from_slice(rest);
        padded
    }
    let rest = &text[at..];
    match rest.first_chunk() {
        Some(whole) => whole,
        None => pad(rest, padded),
    }
}

#[inline(always)]
fn load<L: Lanes>(window: &Window, offset: usize) -> L {
    L::load(window[offset..].first_chunk().unwrap_or(&[0; _]))
}

/// Which of `bytes` have a common escape, and `bytes` with those in `from` changed as `to` has them.
#[inline(always)]
fn swap<L: Lanes>(bytes: L, from: [u8; 3], to: [u8; 3]) -> (L, L) {
    // Written out, since a build that is optimised for size would keep a loop.
    let (a, b, c) = (bytes.equal(from[0]), bytes.equal(from[1]), bytes.equal(from[2]));
    let changes = (a.and(L::splat(from[0] ^ to[0])))
        .or(b.and(L::splat(from[1] ^ to[1])))
        .or(c.and(L::splat(from[2] ^ to[2])));
    (bytes.equal(b'"').or(bytes.equal(b'\\')).or(a).or(b).or(c), bytes.xor(changes))
}

/// The first bit of each run of ones, the third, and so on.
#[inline(always)]
fn every_other(bits: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let starts = bits & !(bits << 1);
    // Adding a run's first bit clears the run.
    let in_odd_runs = bits.wrapping_add(starts & EVEN);
    bits & (in_odd_runs ^ EVEN)
}

/// How many bytes come before the first of `stops`, and how many of those are `marked`.
#[inline(always)]
fn before(stops: u64, marked: u64) -> (usize, usize) {
    (stops.trailing_zeros() as usize, (marked & !stops & (stops - 1)).count_ones() as usize)
}

/// The number of the `\u` escape at `at`, if one is there.
#[inline(always)]
fn unit(text: &[u8], at: usize) -> Option<u32> {
    /// Negative for what is no hexadecimal digit.
    static VALUES: [i8; 256] = {
        let (mut values, mut byte) = ([-1; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as i8;
            }
            byte += 1;
        }
        values
    };
    let &[b'\\', b'u', a, b, c, d] = text.get(at..)?.first_chunk()? else { return None };
    let value = |digit: u8| i32::from(VALUES[usize::from(digit)]);
    (value(a) << 12 | value(b) << 8 | value(c) << 4 | value(d)).try_into().ok()
}

/// Decodes the rare escapes that stand in a row from `at`, and returns where they end.
#[inline(never)]
fn decode_rare(text: &[u8], mut at: usize, mut out: Option<&mut Buffer>) -> usize {
    loop {
        let (code, length) = match (unit(text, at), text.get(at..at + 2)) {
            (Some(high @ 0xd800..0xdc00), _) => match unit(text, at + 6) {
                Some(low @ 0xdc00..0xe000) => (0x10000 + ((high & 0x3ff) << 10 | low & 0x3ff), 12),
                _ => (high, 6),
            },
            (Some(code), _) => (code, 6),
            (_, Some(b"\\/")) => (b'/'.into(), 2),
            (_, Some(b"\\b")) => (0x08, 2),
            (_, Some(b"\\f")) => (0x0c, 2),
            _ => return at,
        };
        if let Some(out) = &mut out {
            // A lone surrogate is legal JSON but not a character, so it becomes U+FFFD.
            let (character, mut bytes) = (char::from_u32(code), [0; 4]);
            let length =
                character.unwrap_or(char::REPLACEMENT_CHARACTER).encode_utf8(&mut bytes).len();
            out.append_part(bytes, length);
        }
        at += length;
    }
}

/// Appends the start of `rest`, as an escape if it needs one, and returns how many bytes that took.
#[inline(never)]
fn encode_rare(rest: &[u8], out: &mut Buffer) -> usize {
    let (length, unit) = match *rest {
        [control @ ..0x20, ..] => (1, usize::from(control)),
        [0xc2, 0x85, ..] => (2, 0x85),
        [0xe2, 0x80, last @ (0xa8 | 0xa9), ..] => (3, 0x2000 | usize::from(last & 0x3f)),
        [other, ..] => {
            out.push(other);
            return 1;
        }
        [] => return 0,
    };
    let [a, b, c, d] = [unit >> 12, unit >> 8, unit >> 4, unit].map(hex_digit);
    match unit {
        0x08 => out.append(b"\\b"),
        0x0c => out.append(b"\\f"),
        _ => out.append(&[b'\\', b'u', a, b, c, d]),
    }
    length
}

#[cfg(test)]
mod tests {
    use wide::u8x32;

    use super::*;

    /// The other tests reach only the lanes that this processor chooses.
    #[test]
    fn the_portable_lanes_give_the_same_results() {
        let parts = ["\\\\", "\\n", "\\\"", "\\/", "\\u00e9", "—", "\u{2028}", "\u{85}", "n"];
        let mut random = fastrand::Rng::with_seed(64);
        for _ in 0..3000 {
            let (mut text, gap) = (String::new(), 1 << random.u8(..8));
            for _ in 0..random.u8(..40) {
                text.extend(std::iter::repeat_n('a', random.usize(..gap)));
                text.push_str(parts[random.usize(..parts.len())]);
            }
            text.push_str(["", "\"a\tb", "\\", "\\x", "\n\0"][random.usize(..5)]);
            let (text, at) = (text.as_bytes(), 0);

            assert_eq!(Find { text, at }.run::<u8x32>(), find(text, at));
            let (mut portable, mut chosen) = (Buffer::new(), Buffer::new());
            let end = Decode { text, at, out: Some(&mut portable) }.run::<u8x32>();
            assert_eq!(end, decode(text, at, Some(&mut chosen)));
            assert_eq!(end, Decode { text, at, out: None }.run::<u8x32>());
            Encode { text, at, spelt: false, out: &mut portable }.run::<u8x32>();
            encode(text, at, false, &mut chosen);
            assert_eq!(*portable, *chosen);
        }
    }
}
