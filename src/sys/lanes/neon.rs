//! [`Lanes`] in NEON, whose table look-ups move bytes with no branch for each mark.

use std::arch::aarch64::*;

use super::tables::{KEPT, PREFIXED, Table};
use super::traits::{Compare, Lanes, Mapping, ROOM, WIDEST};
use crate::sys::memory::append_within_capacity;

/// This module is built only for processors that have NEON, so its instructions are safe to run.
#[derive(Clone, Copy)]
pub(super) struct Neon([uint8x16_t; 4]);

/// Applies an instruction to the quarters of two values.
macro_rules! quarters {
    ($instruction:ident, $left:expr, $right:expr) => {{
        let (Neon([a, b, c, d]), Neon([e, f, g, h])) = ($left, $right);
        // SAFETY: see `Neon`.
        Neon(unsafe {
            [$instruction(a, e), $instruction(b, f), $instruction(c, g), $instruction(d, h)]
        })
    }};
}

impl Neon {
    /// Written out, since a build that is optimised for size would fill an array in a loop.
    #[inline(always)]
    fn of(quarter: uint8x16_t) -> Neon {
        Neon([quarter, quarter, quarter, quarter])
    }

    #[inline(always)]
    fn repeat(bytes: [u8; 16]) -> Neon {
        // SAFETY: see `Neon`. The load is of the whole array.
        Neon::of(unsafe { vld1q_u8(bytes.as_ptr()) })
    }

    /// Appends the `chosen` lanes; or with a prefix all of them, and that before each chosen one.
    #[inline(always)]
    fn append_shuffled(self, chosen: u64, prefix: Option<u8>, out: &mut Vec<u8>) {
        assert!(out.capacity() - out.len() >= ROOM);
        let (start, Neon([a, b, c, d])) = (out.as_mut_ptr(), self);
        // SAFETY: the room holds what all four write, and the new length covers only that.
        unsafe {
            let counts = word(vcnt_u8(vcreate_u8(chosen)));
            let added = if prefix.is_some() { 0x0808_0808_0808_0808 } else { 0 };
            // Each byte of the product is the length of the output up to the end of that eighth.
            let ends = (counts + added).wrapping_mul(0x0101_0101_0101_0101);
            let (to, starts) = (start.add(out.len()), ends << 8);
            store_16(a, chosen, starts, prefix, to);
            store_16(b, chosen >> 16, starts >> 16, prefix, to);
            store_16(c, chosen >> 32, starts >> 32, prefix, to);
            store_16(d, chosen >> 48, starts >> 48, prefix, to);
            out.set_len(out.len() + (ends >> 56) as usize);
        }
    }
}

#[inline(always)]
fn word(bytes: uint8x8_t) -> u64 {
    // SAFETY: see `Neon`.
    unsafe { vget_lane_u64::<0>(vreinterpret_u64_u8(bytes)) }
}

/// Shuffles each half of `bytes` by a byte of `chosen`, and writes sixteen bytes as far after `to`
/// as the same byte of `starts` says. There must be room for them.
#[inline(always)]
unsafe fn store_16(bytes: uint8x16_t, chosen: u64, starts: u64, prefix: Option<u8>, to: *mut u8) {
    let ([low, high, ..], [first, second, ..]) = (chosen.to_le_bytes(), starts.to_le_bytes());
    // SAFETY: see `Neon`, and above.
    unsafe {
        store_8(vget_low_u8(bytes), low, prefix, to.add(first.into()));
        store_8(vget_high_u8(bytes), high, prefix, to.add(second.into()));
    }
}

/// Writes at most sixteen bytes at `to`, which must have room for them.
#[inline(always)]
unsafe fn store_8(eight: uint8x8_t, chosen: u8, prefix: Option<u8>, to: *mut u8) {
    let index = usize::from(chosen);
    // SAFETY: see `Neon`, and above.
    unsafe {
        match prefix {
            Some(prefix) => {
                let source = vcombine_u8(eight, vdup_n_u8(prefix));
                vst1q_u8(to, vqtbl1q_u8(source, vld1q_u8(PREFIXED[index].as_ptr())));
            }
            None => vst1_u8(to, vtbl1_u8(eight, vld1_u8(KEPT[index].as_ptr()))),
        }
    }
}

impl Compare for Neon {
    const WIDTH: usize = WIDEST;

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        // SAFETY: see `Neon`. The load is of the whole slice.
        let uint8x16x4_t(a, b, c, d) = unsafe { vld1q_u8_x4(bytes[..WIDEST].as_ptr()) };
        Neon([a, b, c, d])
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: see `Neon`.
        Neon::of(unsafe { vdupq_n_u8(byte) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> Self {
        quarters!(vceqq_u8, self, Self::splat(byte))
    }

    #[inline(always)]
    fn at_most(self, byte: u8) -> Self {
        quarters!(vcleq_u8, self, Self::splat(byte))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        quarters!(vandq_u8, self, other)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        quarters!(vorrq_u8, self, other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        quarters!(veorq_u8, self, other)
    }

    /// A marked lane is all ones here, so each gives its own bit, and neighbours are added up.
    #[inline(always)]
    fn bits(self) -> u64 {
        const WEIGHTS: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
        let Neon([a, b, c, d]) = self.and(Neon::repeat(WEIGHTS));
        // SAFETY: see `Neon`.
        unsafe {
            let sums = vpaddq_u8(vpaddq_u8(a, b), vpaddq_u8(c, d));
            word(vget_low_u8(vpaddq_u8(sums, sums)))
        }
    }

    #[inline(always)]
    fn any(self) -> bool {
        let Neon([a, b, c, d]) = self;
        // SAFETY: see `Neon`.
        unsafe {
            let all = vorrq_u8(vorrq_u8(a, b), vorrq_u8(c, d));
            word(vget_low_u8(vpmaxq_u8(all, all))) != 0
        }
    }
}

impl Lanes for Neon {
    const EXPECTED_STRETCHES: u32 = 2;

    #[inline(always)]
    fn map<M: Mapping>(self) -> (Self, Self) {
        let Table { floor, keys, changes } = const { Table::new(M::FROM, M::TO, 0) };
        let raised = if floor == 0 { self } else { quarters!(vmaxq_u8, self, Self::splat(floor)) };
        let slots = raised.and(Self::splat(15));
        let keys = quarters!(vqtbl1q_u8, Neon::repeat(keys), slots);
        let changes = quarters!(vqtbl1q_u8, Neon::repeat(changes), slots);
        let marked = quarters!(vceqq_u8, self, keys);
        (marked, self.xor(changes.only(marked)))
    }

    #[inline(always)]
    fn append(self, out: &mut Vec<u8>) {
        // SAFETY: both are 64 bytes, any of which are valid.
        let bytes = unsafe { std::mem::transmute::<[uint8x16_t; 4], [u8; WIDEST]>(self.0) };
        assert!(append_within_capacity(out, &bytes, WIDEST));
    }

    #[inline(always)]
    fn append_without(self, marked: u64, out: &mut Vec<u8>) {
        self.append_shuffled(!marked, None, out);
    }

    #[inline(always)]
    fn append_prefixed(self, marked: u64, prefix: u8, out: &mut Vec<u8>) {
        self.append_shuffled(marked, Some(prefix), out);
    }
}
