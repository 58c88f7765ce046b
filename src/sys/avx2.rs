//! [`Lanes`] in AVX2, whose shuffles move bytes with no branch for each mark.

use std::arch::is_x86_feature_detected;
use std::arch::x86_64::*;

use super::lanes::{Kernel, Lanes, ROOM, WIDTH};

/// Only `run` names this type to a kernel, so its methods run only where the processor has AVX2.
#[derive(Clone, Copy)]
struct Avx2(__m256i);

/// Gives the kernel back if the processor cannot run it.
#[inline(always)]
pub(super) fn run<K: Kernel>(kernel: K) -> Result<usize, K> {
    #[target_feature(enable = "avx2,popcnt")]
    fn enabled(kernel: impl Kernel) -> usize {
        kernel.run::<Avx2>()
    }
    if is_x86_feature_detected!("avx2") && is_x86_feature_detected!("popcnt") {
        // SAFETY: the processor has just been found to have what `enabled` is compiled for.
        Ok(unsafe { enabled(kernel) })
    } else {
        Err(kernel)
    }
}

/// For each way to mark eight bytes, where each byte of the output comes from. 8 is the prefix.
const fn shuffles<const N: usize>(prefixed: bool) -> [[u8; N]; 256] {
    let (mut table, mut marked) = ([[0; N]; 256], 0);
    while marked < 256 {
        let (mut from, mut to) = (0, 0);
        while from < 8 {
            let is_marked = marked >> from & 1 == 1;
            if is_marked && prefixed {
                table[marked][to] = 8;
                to += 1;
            }
            if !is_marked || prefixed {
                table[marked][to] = from;
                to += 1;
            }
            from += 1;
        }
        marked += 1;
    }
    table
}

static WITHOUT: [[u8; 8]; 256] = shuffles(false);
static PREFIXED: [[u8; 16]; 256] = shuffles(true);

impl Avx2 {
    /// Shuffles and appends eight bytes at a time.
    #[inline(always)]
    fn append(self, marked: u32, prefix: Option<u8>, out: &mut Vec<u8>) {
        assert!(out.capacity() - out.len() >= ROOM);
        // SAFETY: see `Avx2`. There are four stores of sixteen bytes, each at most sixteen after the
        // last, so all are within the room. The new length covers only what has been written.
        unsafe {
            let (start, filler) = (out.as_mut_ptr(), _mm_set1_epi8(prefix.unwrap_or(0) as i8));
            let (low, high) = (_mm256_castsi256_si128(self.0), _mm256_extracti128_si256(self.0, 1));
            let [a, b, c, d] = marked.to_le_bytes();
            let (mut length, prefixed) = (out.len(), prefix.is_some());
            length += store(_mm_unpacklo_epi64(low, filler), a, prefixed, start.add(length));
            length += store(_mm_unpackhi_epi64(low, filler), b, prefixed, start.add(length));
            length += store(_mm_unpacklo_epi64(high, filler), c, prefixed, start.add(length));
            length += store(_mm_unpackhi_epi64(high, filler), d, prefixed, start.add(length));
            out.set_len(length);
        }
    }
}

/// Writes sixteen bytes at `to`, which must have room for them, and returns how many count.
#[inline(always)]
unsafe fn store(eight: __m128i, marked: u8, prefixed: bool, to: *mut u8) -> usize {
    let (index, count) = (usize::from(marked), marked.count_ones() as usize);
    // SAFETY: see `Avx2`. Each load is of one whole row.
    unsafe {
        let (shuffle, length) = match prefixed {
            true => (_mm_loadu_si128(PREFIXED[index].as_ptr().cast()), 8 + count),
            false => (_mm_loadu_si64(WITHOUT[index].as_ptr()), 8 - count),
        };
        _mm_storeu_si128(to.cast(), _mm_shuffle_epi8(eight, shuffle));
        length
    }
}

impl Lanes for Avx2 {
    #[inline(always)]
    fn load(bytes: &[u8; WIDTH]) -> Self {
        // SAFETY: see `Avx2`. The load is of those very bytes.
        Avx2(unsafe { _mm256_loadu_si256(bytes.as_ptr().cast()) })
    }

    #[inline(always)]
    fn splat(byte: u8) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_set1_epi8(byte as i8) })
    }

    #[inline(always)]
    fn equal(self, byte: u8) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_cmpeq_epi8(self.0, Self::splat(byte).0) })
    }

    #[inline(always)]
    fn at_most(self, byte: u8) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_cmpeq_epi8(_mm256_min_epu8(self.0, Self::splat(byte).0), self.0) })
    }

    #[inline(always)]
    fn and(self, other: Self) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_and_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn or(self, other: Self) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_or_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn xor(self, other: Self) -> Self {
        // SAFETY: see `Avx2`.
        Avx2(unsafe { _mm256_xor_si256(self.0, other.0) })
    }

    #[inline(always)]
    fn bits(self) -> u32 {
        // SAFETY: see `Avx2`.
        unsafe { _mm256_movemask_epi8(self.0) as u32 }
    }

    #[inline(always)]
    fn append_without(self, marked: u32, out: &mut Vec<u8>) {
        self.append(marked, None, out);
    }

    #[inline(always)]
    fn append_prefixed(self, marked: u32, prefix: u8, out: &mut Vec<u8>) {
        self.append(marked, Some(prefix), out);
    }
}
