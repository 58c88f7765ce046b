//! Looking at sixteen bytes at once.

use crate::sys::lanes::{Compare, Sixteen};

pub(crate) const WIDTH: usize = 16;
/// As many bytes as a word has bits.
pub(super) const SPAN: usize = 4 * WIDTH;

/// Sixteen bytes of some input. Past its end they are zero, so every scan for controls stops there.
#[derive(Clone, Copy)]
pub(crate) struct Block([u8; WIDTH]);

impl Block {
    #[inline(always)]
    pub fn at(bytes: &[u8], at: usize) -> Block {
        match bytes.get(at..).and_then(<[u8]>::first_chunk) {
            Some(whole) => Block(*whole),
            None => tail(bytes, at),
        }
    }

    #[inline(always)]
    pub fn bytes(self) -> [u8; WIDTH] {
        self.0
    }

    #[inline(always)]
    fn lanes(self) -> Sixteen {
        Sixteen::load(&self.0)
    }

    #[inline(always)]
    pub fn marks_to_write(self) -> u64 {
        may_need_escape(self.lanes()).bits()
    }
}

/// The bytes that do not stand for themselves in a JSON string.
#[inline(always)]
pub(super) fn special<C: Compare>(bytes: C) -> C {
    // Flipping this bit keeps the controls among themselves, and puts the quote right after them.
    bytes.xor(C::splat(2)).at_most(0x20).or(bytes.equal(b'\\'))
}

/// The same, and those at which U+0085, U+2028 or U+2029 may begin.
#[inline(always)]
pub(super) fn may_need_escape<C: Compare>(bytes: C) -> C {
    // 0xc2 and 0xe2 differ in one bit.
    special(bytes).or(bytes.or(C::splat(0x20)).equal(0xe2))
}

/// The fewer than sixteen bytes from `at` on, assembled in registers.
#[inline(never)]
fn tail(bytes: &[u8], at: usize) -> Block {
    let rest = bytes.get(at..).unwrap_or_default();
    // Two loads that overlap cover the bytes, where they are enough for one.
    let block = if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        u128::from(u64::from_le_bytes(*first))
            | u128::from(u64::from_le_bytes(*last)) << (8 * (rest.len() - 8))
    } else if let (Some(first), Some(last)) = (rest.first_chunk(), rest.last_chunk()) {
        (u64::from(u32::from_le_bytes(*first))
            | u64::from(u32::from_le_bytes(*last)) << (8 * (rest.len() - 4)))
            .into()
    } else {
        rest.iter().rev().fold(0, |block, &byte| block << 8 | u32::from(byte)).into()
    };
    Block(block.to_le_bytes())
}

/// The [`special`] bytes of the span from `at`, at least as far as the first byte past the end.
#[inline(always)]
pub(super) fn marks_to_read(bytes: &[u8], at: usize) -> u64 {
    #[inline(always)]
    fn marks(bytes: &[u8], at: usize, block: usize) -> u64 {
        special(Block::at(bytes, at + block * WIDTH).lanes()).bits() << (block * WIDTH)
    }
    #[inline(never)]
    fn short(bytes: &[u8], at: usize) -> u64 {
        let blocks = bytes.len().saturating_sub(at) / WIDTH;
        (0..=blocks).fold(0, |all, block| all | marks(bytes, at, block))
    }
    // Near the end it takes the last whole span, and shifts out what comes before `at`.
    let start = at.min(bytes.len().wrapping_sub(SPAN));
    let Some(span) = bytes.get(start..).and_then(<[u8]>::first_chunk::<SPAN>) else {
        return short(bytes, at);
    };
    let all = marks(span, 0, 0) | marks(span, 0, 1) | marks(span, 0, 2) | marks(span, 0, 3);
    if start == at { all } else { (all >> 1 | 1 << (SPAN - 1)) >> (at - start - 1) }
}

/// The index of the first line feed.
pub(crate) fn find_newline(bytes: &[u8]) -> Option<usize> {
    let feeds = |block: &[u8; WIDTH]| Sixteen::load(block).equal(b'\n');
    let mut at = 0;
    for [a, b, c, d] in bytes.as_chunks::<WIDTH>().0.as_chunks::<4>().0 {
        if Compare::any(feeds(a).or(feeds(b)).or(feeds(c)).or(feeds(d))) {
            break;
        }
        at += 4 * WIDTH;
    }
    while at < bytes.len() {
        let marks = Block::at(bytes, at).lanes().equal(b'\n').bits();
        if marks != 0 {
            return Some(at + marks.trailing_zeros() as usize);
        }
        at += WIDTH;
    }
    None
}
