//! [`Lanes`] for every processor: in the vectors that its baseline has, or else in plain words.

use wide::bytemuck::pod_read_unaligned;
use wide::u8x16;

use super::traits::{Compare, Lanes, ROOM};

/// Lanes whose memory is their bytes, in order.
///
/// # Safety
///
/// The type is `WIDTH` bytes with no padding, and any bytes are a value of it.
pub(crate) unsafe trait Plain: Compare {}

// SAFETY: it is sixteen bytes.
unsafe impl Plain for u8x16 {}
// SAFETY: it is an integer.
unsafe impl Plain for Word {}
// SAFETY: it is `repr(C)`, of two equal halves.
unsafe impl<T: Plain> Plain for Pair<T> {}

impl Compare for u8x16 {
    const WIDTH: usize = 16;

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        pod_read_unaligned(&bytes[..16])
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        u8x16::splat(byte)
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> Self {
        self.simd_eq(Self::splat(byte))
    }

    #[inline(always)]
    fn at_most(self, byte: u8) -> Self {
        self.min(Self::splat(byte)).simd_eq(self)
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        self & other
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        self | other
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        self ^ other
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.to_bitmask().into()
    }

    #[inline(always)]
    fn any(self) -> bool {
        u8x16::any(self)
    }
}

/// The bytes of a machine word, in the processor's own order. No sum carries from lane to lane.
#[derive(Clone, Copy)]
#[repr(transparent)]
#[cfg_attr(
    any(target_feature = "sse2", target_feature = "neon"),
    allow(dead_code, reason = "vectors are used instead")
)]
pub(crate) struct Word(usize);

const ONES: usize = usize::MAX / 0xff;
const LOW_BITS: usize = ONES * 0x7f;
const HIGH_BITS: usize = ONES * 0x80;

impl Compare for Word {
    const WIDTH: usize = size_of::<usize>();

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        Word(pod_read_unaligned(&bytes[..Self::WIDTH]))
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Word(ONES * usize::from(byte))
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> Self {
        // The low seven bits and the high one are compared apart, so that all of the comparisons
        // of one word share the masking.
        let differs = ((self.0 & LOW_BITS) ^ Self::splat(byte & 0x7f).0) + LOW_BITS;
        Word(if byte < 0x80 { !(differs | self.0) } else { !differs & self.0 })
    }

    #[inline(always)]
    fn at_most(self, byte: u8) -> Self {
        Word(!(((self.0 & LOW_BITS) + Self::splat(0x7f - byte).0) | self.0))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        Word(self.0 & other.0)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        Word(self.0 | other.0)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        Word(self.0 ^ other.0)
    }

    #[inline(always)]
    fn only(self, marked: Self) -> Self {
        Word(self.0 & ((marked.0 >> 7 & ONES) * 0xff))
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        // The product has the mark of each lane in its top byte, the first lane's lowest.
        const GATHER: u64 = match cfg!(target_endian = "little") {
            true => 0x0102_0408_1020_4080 >> (64 - usize::BITS),
            false => 0x8040_2010_0804_0201 & usize::MAX as u64,
        };
        ((self.0 >> 7 & ONES).wrapping_mul(GATHER as usize) >> (usize::BITS - 8)) as u64
    }

    #[inline(always)]
    fn any(self) -> bool {
        self.0 & HIGH_BITS != 0
    }
}

/// Twice as many lanes.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Pair<T>(T, T);

/// Applies each method to both halves.
macro_rules! on_both {
    ($($by_byte:ident)*; $($by_lanes:ident)*) => {
        $(#[inline(always)]
        fn $by_byte(self, byte: u8) -> Self {
            Pair(self.0.$by_byte(byte), self.1.$by_byte(byte))
        })*

        $(#[inline(always)]
        fn $by_lanes(self, other: Self) -> Self {
            Pair(self.0.$by_lanes(other.0), self.1.$by_lanes(other.1))
        })*
    };
}

impl<T: Compare> Compare for Pair<T> {
    const WIDTH: usize = 2 * T::WIDTH;

    on_both!(equal at_most; and or xor only);

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        Pair(T::load(bytes), T::load(&bytes[T::WIDTH..]))
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        Pair(T::splat(byte), T::splat(byte))
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        self.0.bits() | self.1.bits() << T::WIDTH
    }

    #[inline(always)]
    fn any(self) -> bool {
        self.0.or(self.1).any()
    }
}

impl<T: Plain> Lanes for T {
    #[inline(always)]
    fn append(self, out: &mut Vec<u8>) {
        append_runs(self, 0, None, out);
    }

    #[inline(always)]
    fn append_without(self, marked: u64, out: &mut Vec<u8>) {
        append_runs(self, marked as u32, None, out);
    }

    #[inline(always)]
    fn append_prefixed(self, marked: u64, prefix: u8, out: &mut Vec<u8>) {
        append_runs(self, marked as u32, Some(prefix), out);
    }
}

/// Copies the runs between the marks. Each copy is of full width and cut back, so it needs no loop.
#[inline(always)]
fn append_runs<T: Plain>(lanes: T, marked: u32, prefix: Option<u8>, out: &mut Vec<u8>) {
    const { assert!(T::WIDTH <= 32) };
    assert!(out.capacity() - out.len() >= ROOM);
    let (bytes, mut from, mut length) = ([lanes; 2], 0, out.len());
    let mut marked = marked & u32::MAX >> (32 - T::WIDTH);
    // SAFETY: `from` is at most `WIDTH`, and `length` grows by at most twice that, so every copy is
    // within `bytes` and the room. The new length covers only what has been written.
    unsafe {
        let (source, start) = (bytes.as_ptr().cast::<u8>(), out.as_mut_ptr());
        start.add(length).cast::<T>().write_unaligned(lanes);
        while marked != 0 {
            let mark = marked.trailing_zeros() as usize;
            length += mark - from;
            if let Some(prefix) = prefix {
                start.add(length).write(prefix);
                length += 1;
            }
            (from, marked) = (mark + usize::from(prefix.is_none()), marked & (marked - 1));
            let rest = source.add(from).cast::<T>().read_unaligned();
            start.add(length).cast::<T>().write_unaligned(rest);
        }
        out.set_len(length + T::WIDTH - from);
    }
}
