//! The escapes of JSON strings, in both directions.
//!
//! Source code has an escape every few bytes, at places that no processor predicts. So the common
//! ones are replaced a stretch at a time, and only a rare one ends a stretch early.
//!
//! What is written is one line for every reader: U+0085, U+2028 and U+2029, at which JavaScript and
//! Python split lines, are escaped like the control characters.

use super::block::{may_need_escape, special};
use crate::base64::hex_digit;
use crate::buffer::{Buffer, TextBuffer};
use crate::sys::lanes::{self, Kernel, Lanes, Mapping, ROOM, WIDEST};

/// From the letter of a common escape to the byte that it stands for.
struct Unescape;

impl Mapping for Unescape {
    const FROM: [u8; 5] = *b"nrt\"\\";
    const TO: [u8; 5] = *b"\n\r\t\"\\";
}

struct Escape;

impl Mapping for Escape {
    const FROM: [u8; 5] = Unescape::TO;
    const TO: [u8; 5] = Unescape::FROM;
}

/// A stretch, and the two bytes after it.
type Window = [u8; WIDEST + 2];

/// Where the first byte from `at` on is that does not stand for itself in a string, or else the end.
#[inline(never)]
pub(super) fn find(text: &[u8], at: usize) -> usize {
    lanes::run(Find { text, at })
}

/// Where the string that goes on at `at` stops: at its closing quote, unless it is malformed.
#[inline(never)]
pub(super) fn skip(text: &[u8], at: usize) -> usize {
    lanes::run(Decode { text, at, out: Discard })
}

/// The same for the string whose inside starts `text`, and what it stands for up to there.
#[inline(never)]
pub(super) fn decode(text: &str) -> (usize, TextBuffer) {
    let mut out = Buffer::new();
    let end = lanes::run(Decode { text: text.as_bytes(), at: 0, out: &mut out });
    debug_assert!(str::from_utf8(&out).is_ok());
    // SAFETY: `out` is `text` up to an ASCII byte or its end, with escapes, which are ASCII,
    // replaced by whole characters. Checking that again would add an eighth to a large call.
    #[allow(unsafe_code)]
    let decoded = unsafe { String::from_utf8_unchecked(out.into_vec()) };
    (end, decoded.into())
}

/// Appends UTF-8 from `at` on as the inside of a string. In text that `is_json` already,
/// quotes and backslashes stay.
#[inline(never)]
pub(super) fn encode(text: &[u8], at: usize, is_json: bool, out: &mut Buffer) {
    lanes::run(Encode { text, at, is_json, out });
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
            let marked = special(L::load(window(text, at, &mut padded)));
            if marked.any() {
                return at + marked.bits().trailing_zeros() as usize;
            }
            at += L::WIDTH;
        }
    }
}

/// Where decoded text goes. It is a type, so that the loop that only checks has no copying in it.
trait Output {
    fn buffer(&mut self) -> Option<&mut Buffer>;
}

struct Discard;

impl Output for Discard {
    #[inline(always)]
    fn buffer(&mut self) -> Option<&mut Buffer> {
        None
    }
}

impl Output for &mut Buffer {
    #[inline(always)]
    fn buffer(&mut self) -> Option<&mut Buffer> {
        Some(self)
    }
}

/// A bit for each of the last few stretches that had an escape. While any is set, more are expected.
#[derive(Clone, Copy)]
struct Recent(u32);

impl Recent {
    #[inline(always)]
    fn after<L: Lanes>(self, escapes: u64) -> Recent {
        Recent((self.0 << 1 | u32::from(escapes != 0)) & ((1 << L::EXPECTED_STRETCHES) - 1))
    }
}

/// A stretch with its common escapes replaced, but with no byte added or taken out yet.
///
/// Both directions read the next stretch before they write this one. Where a stretch is written
/// depends on what it holds, and many processors start no load until every earlier store has its
/// address.
#[derive(Clone, Copy)]
struct Stretch<L> {
    bytes: L,
    /// The letters to take out, or the bytes to put a backslash before.
    marked: u64,
    /// 1 if the next stretch begins with the letter of this one's last escape.
    carry: u64,
    /// The bytes that end the stretch early.
    stops: u64,
}

impl<L: Lanes> Stretch<L> {
    #[inline(always)]
    fn decoded(window: &Window, carried: u64) -> Self {
        let here = L::load(window);
        let (is_letter, meanings) = L::load(&window[1..]).map::<Unescape>();
        let backslash = here.equal(b'\\');
        let openers = every_other(backslash.bits() & !carried);
        let letters = openers << 1 | carried;
        // A backslash before a common letter is the only special byte that may stand.
        let is_stop = special(here).xor(backslash.and(is_letter));
        Stretch {
            // Each backslash becomes what it stands for.
            bytes: here.xor(here.xor(meanings).only(backslash)),
            marked: letters,
            carry: openers >> (L::WIDTH - 1),
            stops: is_stop.bits() & !letters,
        }
    }

    #[inline(always)]
    fn encoded(window: &Window, is_json: bool) -> Self {
        let here = L::load(window);
        let (is_common, bytes) = here.map::<Escape>();
        // No-break spaces, dashes and curly quotes begin as the separators do, but end otherwise.
        let next_line = here.equal(0xc2).and(L::load(&window[1..]).equal(0x85));
        let separator = here.equal(0xe2).and(L::load(&window[2..]).or(L::splat(1)).equal(0xa9));
        let is_stop = bytes.at_most(0x1f).or(next_line).or(separator);
        let stops = if is_stop.any() { is_stop.bits() } else { 0 };
        Stretch { bytes, marked: if is_json { 0 } else { is_common.bits() }, carry: 0, stops }
    }

    /// How many bytes come before the first stop, and how many of those are marked.
    #[inline(always)]
    fn before_stop(self) -> (usize, usize) {
        let before = !self.stops & (self.stops - 1);
        (self.stops.trailing_zeros() as usize, (self.marked & before).count_ones() as usize)
    }
}

struct Decode<'a, O> {
    text: &'a [u8],
    at: usize,
    out: O,
}

impl<O: Output> Kernel for Decode<'_, O> {
    #[inline(always)]
    fn run<L: Lanes>(self) -> usize {
        let (Decode { text, mut at, mut out }, mut padded) = (self, [0; _]);
        loop {
            let here = window(text, at, &mut padded);
            if !special(L::load(here)).any() {
                if let Some(out) = out.buffer() {
                    L::load(here).append(room(out));
                }
                at += L::WIDTH;
                continue;
            }
            let mut stretch = Stretch::<L>::decoded(here, 0);
            let mut recent = Recent(0).after::<L>(1);
            while stretch.stops == 0 && u64::from(recent.0) | stretch.carry != 0 {
                at += L::WIDTH;
                let next = Stretch::decoded(window(text, at, &mut padded), stretch.carry);
                if let Some(out) = out.buffer() {
                    stretch.bytes.append_without(stretch.marked, room(out));
                }
                (stretch, recent) = (next, recent.after::<L>(next.marked));
            }
            if let Some(out) = out.buffer() {
                let start = out.len();
                stretch.bytes.append_without(stretch.marked, room(out));
                if stretch.stops != 0 {
                    let (taken, letters) = stretch.before_stop();
                    out.truncate(start + taken - letters);
                }
            }
            if stretch.stops == 0 {
                at += L::WIDTH;
                continue;
            }
            at += stretch.before_stop().0;
            match decode_rare(text, at, &mut out) {
                end if end == at => return at,
                end => at = end,
            }
        }
    }
}

struct Encode<'a> {
    text: &'a [u8],
    at: usize,
    is_json: bool,
    out: &'a mut Buffer,
}

impl Kernel for Encode<'_> {
    #[inline(always)]
    fn run<L: Lanes>(self) -> usize {
        let (Encode { text, mut at, is_json, out }, mut padded) = (self, [0; _]);
        while at < text.len() {
            let here = window(text, at, &mut padded);
            if !may_need_escape(L::load(here)).any() {
                L::load(here).append(room(out));
                at += L::WIDTH;
                continue;
            }
            let mut stretch = Stretch::<L>::encoded(here, is_json);
            let mut recent = Recent(0).after::<L>(1);
            while stretch.stops == 0 && recent.0 != 0 {
                at += L::WIDTH;
                let next = Stretch::encoded(window(text, at, &mut padded), is_json);
                stretch.bytes.append_prefixed(stretch.marked, b'\\', room(out));
                (stretch, recent) = (next, recent.after::<L>(next.marked));
            }
            let start = out.len();
            stretch.bytes.append_prefixed(stretch.marked, b'\\', room(out));
            if stretch.stops == 0 {
                at += L::WIDTH;
                continue;
            }
            let (taken, escapes) = stretch.before_stop();
            out.truncate(start + taken + escapes);
            at += taken;
            at += encode_rare(&text[at..], out);
        }
        at
    }
}

/// The buffer, with room for one more stretch.
#[inline(always)]
fn room(out: &mut Buffer) -> &mut Vec<u8> {
    out.reserve(ROOM);
    out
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

/// The first bit of each run of ones, the third, and so on.
#[inline(always)]
fn every_other(bits: u64) -> u64 {
    const EVEN: u64 = 0x5555_5555_5555_5555;
    let starts = bits & !(bits << 1);
    // Adding a run's first bit clears the run.
    let in_odd_runs = bits.wrapping_add(starts & EVEN);
    bits & (in_odd_runs ^ EVEN)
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
fn decode_rare(text: &[u8], mut at: usize, out: &mut impl Output) -> usize {
    loop {
        // Python spells all that is not ASCII this way, so most of a Japanese text is read here.
        while let Some(code @ (0x800..0xd800 | 0xe000..)) = unit(text, at) {
            if let Some(out) = out.buffer() {
                let bytes =
                    0x80_80e0 | code >> 12 | (code << 2 & 0x3f00) | (code << 16 & 0x3f_0000);
                out.append_part(bytes.to_le_bytes(), 3);
            }
            at += 6;
        }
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
        if let Some(out) = out.buffer() {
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
    use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

    use super::*;

    /// Runs the kernels on a text, and gives a hash of all that they found and wrote.
    #[derive(Clone, Copy)]
    struct All<'a>(&'a [u8]);

    impl Kernel for All<'_> {
        fn run<L: Lanes>(self) -> usize {
            let (text, at, mut out) = (self.0, 0, Buffer::new());
            let end = Decode { text, at, out: &mut out }.run::<L>();
            assert_eq!(end, Decode { text, at, out: Discard }.run::<L>());
            Encode { text, at, is_json: false, out: &mut out }.run::<L>();
            let results = (Find { text, at }.run::<L>(), end, &*out);
            BuildHasherDefault::<DefaultHasher>::default().hash_one(results) as usize
        }
    }

    /// The other tests reach only the lanes that this processor chooses.
    #[test]
    fn each_kind_of_lanes_gives_the_same_results() {
        let parts = ["\\\\", "\\n", "\\\"", "\\/", "\\u00e9", "—", "\u{2028}", "\u{85}", "n"];
        let mut random = fastrand::Rng::with_seed(64);
        for _ in 0..3000 {
            let (mut text, gap) = (String::new(), 1 << random.u8(..8));
            for _ in 0..random.u8(..40) {
                text.extend(std::iter::repeat_n('a', random.usize(..gap)));
                text.push_str(parts[random.usize(..parts.len())]);
            }
            text.push_str(["", "\"a\tb", "\\", "\\x", "\n\0"][random.usize(..5)]);
            let [chosen, others @ ..] = lanes::run_on_each(All(text.as_bytes()));
            assert_eq!(others, [chosen; 3], "{text:?}");
        }
    }
}
