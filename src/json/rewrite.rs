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

/// One direction of rewriting. Its two ways of replacing are apart so that the loop can be tight
/// around the usual one.
pub(super) trait Rules: Copy {
    /// How many bytes the usual replacement takes, and how many it gives.
    const USUAL: (usize, usize);

    fn marks(block: Block) -> u32;

    /// The bytes of the usual replacement, lowest first, or zero if the text needs another.
    fn usual(self, ahead: &[u8; AHEAD]) -> u16;

    /// `None` ends the walk.
    fn unusual(self, ahead: &[u8; AHEAD]) -> Option<Replacement>;
}

/// Walks `text` from `at`, appending to `out` if there is one. Returns where the rules ended the
/// walk, or else the length of the text.
#[inline(always)]
pub(super) fn rewrite<R: Rules>(
    text: &[u8],
    mut at: usize,
    mut out: Option<&mut Buffer>,
    rules: R,
) -> usize {
    let (mut stage, mut staged, mut padded) = ([0; STAGE + STRETCH], 0, [0; WINDOW]);
    let copying = out.is_some();
    // With nothing to copy, a longer stretch costs nothing more for each mark.
    let stretch = if copying { STRETCH } else { 2 * STRETCH };
    // How much of the stretch has been dealt with. A replacement may reach into the next one.
    let mut from = 0;
    'text: while at < text.len() {
        let window = match text[at..].first_chunk() {
            Some(window) => window,
            None => pad(&text[at..], &mut padded),
        };
        let mut marked = marks::<R>(window, 0);
        if !copying {
            marked |= marks::<R>(window, STRETCH) << STRETCH;
        }
        marked &= u64::MAX << from;
        // The remainders only tell the compiler what is already so, which saves the bounds checks.
        while marked != 0 {
            let mark = marked.trailing_zeros() as usize % stretch;
            let Some(ahead) = window[mark..].first_chunk() else { break };
            let usual = rules.usual(ahead);
            if copying {
                put::<STRETCH>(&mut stage, staged, &window[from % STRETCH..]);
                staged += mark - from;
            }
            if usual != 0 {
                if copying {
                    put::<2>(&mut stage, staged, &usual.to_le_bytes());
                    staged += R::USUAL.1;
                }
                from = mark + R::USUAL.0;
                marked &= if R::USUAL.0 == 1 { marked - 1 } else { u64::MAX << R::USUAL.0 << mark };
                continue;
            }
            let Some(found) = rules.unusual(ahead) else {
                at += mark;
                break 'text;
            };
            if copying {
                put::<8>(&mut stage, staged, &found.bytes);
                staged += found.length;
            }
            from = mark + found.consumed;
            marked &= u64::MAX << found.consumed << mark;
        }
        if copying {
            put::<STRETCH>(&mut stage, staged, &window[from % STRETCH..]);
            staged += STRETCH.saturating_sub(from);
        }
        // A fixed step lets the processor load the next stretch before this one is done.
        (at, from) = (at + stretch, from.saturating_sub(stretch));
        if staged > STAGE - GROWTH
            && at < text.len()
            && let Some(out) = &mut out
        {
            out.append(&stage[..staged]);
            staged = 0;
        }
    }
    if let Some(out) = out {
        // What lies past the text is padding, which was copied like any plain byte.
        out.append(&stage[..staged - at.saturating_sub(text.len())]);
    }
    at.min(text.len())
}

#[inline(always)]
fn marks<R: Rules>(window: &[u8; WINDOW], at: usize) -> u64 {
    (R::marks(Block::at(window, at)) | R::marks(Block::at(window, at + WIDTH)) << WIDTH).into()
}

#[inline(always)]
fn put<const N: usize>(stage: &mut [u8; STAGE + STRETCH], at: usize, bytes: &[u8]) {
    if let (Some(room), Some(bytes)) =
        (stage[at % STAGE..].first_chunk_mut::<N>(), bytes.first_chunk())
    {
        *room = *bytes;
    }
}

/// Pads with a byte that is no mark, and no part of any escape.
#[cold]
fn pad<'a>(rest: &[u8], padded: &'a mut [u8; WINDOW]) -> &'a [u8; WINDOW] {
    *padded = [b' '; WINDOW];
    padded[..rest.len()].copy_from_slice(rest);
    padded
}
