//! [`Lanes`] for every processor, in the vectors that its baseline has.

use wide::{u8x16, u8x32};

use super::traits::{Compare, Lanes, ROOM, WIDEST};

macro_rules! portable {
    ($($lanes:ty),*) => {$(
        impl Compare for $lanes {
            #[inline(always)]
            fn splat(byte: u8) -> Self {
                <$lanes>::splat(byte)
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
        }
    )*};
}

portable!(u8x16, u8x32);

impl Lanes for u8x32 {
    const WIDTH: usize = 32;

    #[inline(always)]
    fn load(bytes: &[u8; WIDEST]) -> Self {
        wide::bytemuck::cast::<_, [u8x32; 2]>(*bytes)[0]
    }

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
fn append_runs(lanes: u8x32, mut marked: u32, prefix: Option<u8>, out: &mut Vec<u8>) {
    assert!(out.capacity() - out.len() >= ROOM);
    let (bytes, mut from, mut length) = ([lanes; 2], 0, out.len());
    // SAFETY: `from` is at most `WIDTH`, and `length` grows by at most twice that, so every copy is
    // within `bytes` and the room. The new length covers only what has been written.
    unsafe {
        let (source, start) = (bytes.as_ptr().cast::<u8>(), out.as_mut_ptr());
        loop {
            let mark = marked.trailing_zeros() as usize;
            start.add(length).copy_from_nonoverlapping(source.add(from), u8x32::WIDTH);
            length += mark - from;
            if marked == 0 {
                return out.set_len(length);
            }
            if let Some(prefix) = prefix {
                start.add(length).write(prefix);
                length += 1;
            }
            (from, marked) = (mark + usize::from(prefix.is_none()), marked & (marked - 1));
        }
    }
}
