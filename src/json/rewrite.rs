//! Copying text while replacing some of its bytes: the loop under escaping and unescaping.
//!
//! Source code has an escape every few bytes. Searching afresh after each would make every step
//! wait for a load, so this finds all the marks in a stretch at once and then walks their bits.

use super::block::{Block, WIDTH};
use crate::buffer::Buffer;

const STRETCH: usize = 2 * WIDTH;
/// The most that a replacement reads: a surrogate pair.
pub(super) const AHEAD: usize = 12;
/// A stretch, and room to copy a whole stretch from anywhere that a replacement can end.
const WINDOW: usize = 2 * STRETCH + WIDTH;
/// Output gathers on the stack, where its length can stay in a register.
const STAGE: usize = 1 << 10;
/// The most that one stretch can become.
const GROWTH: usize = 8 * STRETCH;

/// What stands for the text at a mark.
pub(super) struct Replacement {
    /// How many bytes of the text it takes: at least one.
    pub consumed: usize,
    pub bytes: [u8; 8],
    /// How many of `bytes` count: at most six.
    pub length: usize,
}

/// Walks `text` from `at`, appending to `out` if there is one. Where `marks` sets a bit, `replace`
/// is shown the text from there on. Returns where it declined, or else the length of the text.
#[inline(always)]
pub(super) fn rewrite(
    text: &[u8],
    mut at: usize,
    mut out: Option<&mut Buffer>,
    marks: impl Fn(Block) -> u32,
    replace: impl Fn(&[u8; AHEAD]) -> Option<Replacement>,
) -> usize {
    let (mut stage, mut staged, mut padded) = ([0; STAGE + STRETCH], 0, [0; WINDOW]);
    let copying = out.is_some();
    let end = 'text: loop {
        let rest = text.get(at..).unwrap_or_default();
        let window = match rest.first_chunk() {
            Some(window) => window,
            None => pad(rest, &mut padded),
        };
        let mut marked =
            u64::from(marks(Block::at(window, 0)) | marks(Block::at(window, WIDTH)) << WIDTH);
        let mut from = 0;
        // The remainders only tell the compiler what is already so, which saves the bounds checks.
        while marked != 0 {
            let mark = marked.trailing_zeros() as usize % STRETCH;
            if copying {
                put::<STRETCH>(&mut stage, staged, &window[from % STRETCH..]);
                staged += mark - from;
            }
            // Padding is marked as a control character.
            let ahead = window[mark..].first_chunk().filter(|_| mark < rest.len());
            let Some(found) = ahead.and_then(&replace) else { break 'text at + mark };
            if copying {
                put::<8>(&mut stage, staged, &found.bytes);
                staged += found.length;
            }
            from = mark + found.consumed;
            marked &= u64::MAX << from;
        }
        if from < STRETCH {
            if copying {
                put::<STRETCH>(&mut stage, staged, &window[from..]);
                staged += STRETCH - from;
            }
            from = STRETCH;
        }
        at += from;
        if staged > STAGE - GROWTH
            && let Some(out) = &mut out
        {
            out.append(&stage[..staged]);
            staged = 0;
        }
    };
    if let Some(out) = out {
        out.append(&stage[..staged]);
    }
    end
}

#[inline(always)]
fn put<const N: usize>(stage: &mut [u8; STAGE + STRETCH], at: usize, bytes: &[u8]) {
    if let (Some(room), Some(bytes)) =
        (stage[at % STAGE..].first_chunk_mut::<N>(), bytes.first_chunk())
    {
        *room = *bytes;
    }
}

#[cold]
fn pad<'a>(rest: &[u8], padded: &'a mut [u8; WINDOW]) -> &'a [u8; WINDOW] {
    *padded = [0; WINDOW];
    padded[..rest.len()].copy_from_slice(rest);
    padded
}
