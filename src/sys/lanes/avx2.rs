//! [`Lanes`] in AVX2, whose shuffles move bytes with no branch for each mark.

use std::arch::is_x86_feature_detected as has;
use std::arch::x86_64::*;

use wide::bytemuck::{cast, pod_read_unaligned};

use super::tables::{KEPT, PREFIXED, Table};
use super::traits::{Compare, Kernel, Lanes, Mapping, ROOM, WIDEST};
use crate::sys::memory::append_within_capacity;

/// Only `run` names this type to a kernel, so its methods run only where the processor has AVX2.
#[derive(Clone, Copy)]
struct Avx2([__m256i; 2]);

/// Gives the kernel back if the processor cannot run it.
#[inline(always)]
pub(super) fn run<K: Kernel>(kernel: K) -> Result<usize, K> {
    #[target_feature(enable = "avx2,bmi1,popcnt")]
    fn enabled(kernel: impl Kernel) -> usize {
        kernel.run::<Avx2>()
    }
    if has!("avx2") && has!("bmi1") && has!("popcnt") {
        // SAFETY: the processor has just been found to have what `enabled` is compiled for.
        Ok(unsafe { enabled(kernel) })
    } else {
        Err(kernel)
    }
}

impl Avx2 {
    /// Appends the `chosen` lanes; or with a prefix all of them, and that before each chosen one.
    #[inline(always)]
    fn append_shuffled(self, chosen: u64, prefix: Option<u8>, out: &mut Vec<u8>) {
        assert!(out.capacity() - out.len() >= ROOM);
        // Every table is read before the first store, which a later load might have to wait for.
        let [a, b, c, d] = shuffle_32(self.0[0], chosen as u32, prefix);
        let [e, f, g, h] = shuffle_32(self.0[1], (chosen >> 32) as u32, prefix);
        let (start, mut length) = (out.as_mut_ptr(), out.len());
        let mut store = |(bytes, count): Part| {
            // SAFETY: the room holds eight stores of sixteen bytes, each at most sixteen after the last.
            unsafe { start.add(length).cast::<__m128i>().write_unaligned(bytes) };
            length += count;
        };
        // Written out, since a build that is optimised for size would keep a loop.
        let _ = (store(a), store(b), store(c), store(d), store(e), store(f), store(g), store(h));
        // SAFETY: the new length covers only what has been written.
        unsafe { out.set_len(length) };
    }
}

/// Some bytes, and how many of them count.
type Part = (__m128i, usize);

#[inline(always)]
fn shuffle_32(bytes: __m256i, chosen: u32, prefix: Option<u8>) -> [Part; 4] {
    // SAFETY: see `Avx2`.
    unsafe {
        let (low, high) = (_mm256_castsi256_si128(bytes), _mm256_extracti128_si256(bytes, 1));
        let (filler, prefixed) = (_mm_set1_epi8(prefix.unwrap_or(0) as i8), prefix.is_some());
        let [a, b, c, d] = chosen.to_le_bytes();
        [
            shuffle_8(_mm_unpacklo_epi64(low, filler), a, prefixed),
            shuffle_8(_mm_unpackhi_epi64(low, filler), b, prefixed),
            shuffle_8(_mm_unpacklo_epi64(high, filler), c, prefixed),
            shuffle_8(_mm_unpackhi_epi64(high, filler), d, prefixed),
        ]
    }
}

#[inline(always)]
fn shuffle_8(eight: __m128i, chosen: u8, prefixed: bool) -> Part {
    let (index, count) = (usize::from(chosen), usize::from(chosen).count_ones() as usize);
    // SAFETY: see `Avx2`. Each load is of one whole row.
    unsafe {
        let (shuffle, length) = match prefixed {
            true => (_mm_loadu_si128(PREFIXED[index].as_ptr().cast()), 8 + count),
            false => (_mm_loadu_si64(KEPT[index].as_ptr()), count),
        };
        (_mm_shuffle_epi8(eight, shuffle), length)
    }
}

/// Applies an instruction to the halves of two values.
macro_rules! halves {
    ($instruction:ident, $left:expr, $right:expr) => {{
        let (Avx2([a, b]), Avx2([c, d])) = ($left, $right);
        // SAFETY: see `Avx2`.
        Avx2(unsafe { [$instruction(a, c), $instruction(b, d)] })
    }};
}

impl Compare for Avx2 {
    const WIDTH: usize = WIDEST;

    #[inline(always)]
    fn load(bytes: &[u8]) -> Self {
        Avx2(pod_read_unaligned(&bytes[..WIDEST]))
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: see `Avx2`.
        Avx2([unsafe { _mm256_set1_epi8(byte as i8) }; 2])
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> Self {
        halves!(_mm256_cmpeq_epi8, self, Self::splat(byte))
    }

    #[inline(always)]
    fn at_most(self, byte: u8) -> Self {
        halves!(_mm256_cmpeq_epi8, self, halves!(_mm256_min_epu8, self, Self::splat(byte)))
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        halves!(_mm256_and_si256, self, other)
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        halves!(_mm256_or_si256, self, other)
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        halves!(_mm256_xor_si256, self, other)
    }

    #[inline(always)]
    fn bits(self) -> u64 {
        // SAFETY: see `Avx2`.
        let (low, high) =
            unsafe { (_mm256_movemask_epi8(self.0[0]), _mm256_movemask_epi8(self.0[1])) };
        u64::from(low as u32) | u64::from(high as u32) << 32
    }

    #[inline(always)]
    fn any(self) -> bool {
        // SAFETY: see `Avx2`.
        unsafe { _mm256_movemask_epi8(_mm256_or_si256(self.0[0], self.0[1])) != 0 }
    }
}

impl Lanes for Avx2 {
    const EXPECTED_STRETCHES: u32 = 4;

    #[inline(always)]
    fn map<M: Mapping>(self) -> (Self, Self) {
        let Table { floor, keys, changes } = const { Table::new(M::FROM, M::TO, 0) };
        let slots =
            if floor == 0 { self } else { halves!(_mm256_max_epu8, self, Self::splat(floor)) };
        // A byte of 128 or more looks up zero, which it does not equal.
        let keys = halves!(_mm256_shuffle_epi8, Avx2(cast([keys, keys, keys, keys])), slots);
        let changes =
            halves!(_mm256_shuffle_epi8, Avx2(cast([changes, changes, changes, changes])), slots);
        let marked = halves!(_mm256_cmpeq_epi8, self, keys);
        (marked, self.xor(changes.only(marked)))
    }

    #[inline(always)]
    fn append(self, out: &mut Vec<u8>) {
        let bytes: [u8; WIDEST] = cast(self.0);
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
