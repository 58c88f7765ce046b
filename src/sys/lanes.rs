//! Many bytes side by side, in the best instructions that the processor has.
//!
//! Only comparing and moving bytes is here. What to do with them is written once, as a [`Kernel`].

use wide::{u8x16, u8x32};

/// The most lanes that any kind has.
pub(crate) const WIDEST: usize = 64;
/// The spare capacity that appending needs: every byte doubled, and a whole copy past that.
pub(crate) const ROOM: usize = 3 * WIDEST;

/// A comparison gives all ones in the lanes where it holds.
pub(crate) trait Compare: Copy {
    fn splat(byte: u8) -> Self;
    fn equal(self, byte: u8) -> Self;
    fn at_most(self, byte: u8) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// The highest bit of each lane, from lane 0 up.
    fn bits(self) -> u64;
}

/// In `marked`, bits past the last lane are ignored.
pub(crate) trait Lanes: Compare {
    const WIDTH: usize;

    /// The first `WIDTH` bytes.
    fn load(bytes: &[u8; WIDEST]) -> Self;
    fn append(self, out: &mut Vec<u8>);
    /// Appends the lanes that are not `marked`.
    fn append_without(self, marked: u64, out: &mut Vec<u8>);
    /// Appends the lanes, with `prefix` before each that is `marked`.
    fn append_prefixed(self, marked: u64, prefix: u8, out: &mut Vec<u8>);
}

/// Work that is compiled for each kind of [`Lanes`]. All of `run` must be `#[inline(always)]`.
pub(crate) trait Kernel {
    fn run<L: Lanes>(self) -> usize;
}

/// Builds without `http` leave out the choice of instructions, for size.
#[inline(always)]
pub(crate) fn run(kernel: impl Kernel) -> usize {
    #[cfg(all(target_arch = "x86_64", feature = "http"))]
    let kernel = match super::avx2::run(kernel) {
        Ok(done) => return done,
        Err(kernel) => kernel,
    };
    kernel.run::<u8x32>()
}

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

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds every operation against a loop over the bytes.
    struct Check;

    impl Kernel for Check {
        fn run<L: Lanes>(self) -> usize {
            let mut random = fastrand::Rng::with_seed(32);
            let written = |write: &dyn Fn(&mut Vec<u8>)| {
                let mut out = Vec::with_capacity(ROOM + 1);
                out.push(b'>');
                write(&mut out);
                out.split_off(1)
            };
            let all = |lanes: L| written(&|out| lanes.append(out));
            for round in 0..5000 {
                let (bytes, other) = ([(); WIDEST].map(|()| random.u8(..)), random.u8(..));
                let (lanes, splat, bytes) = (L::load(&bytes), L::splat(other), &bytes[..L::WIDTH]);
                let each =
                    |change: &dyn Fn(&u8) -> u8| bytes.iter().map(change).collect::<Vec<_>>();
                let ones = |holds: bool| if holds { 0xff } else { 0 };
                assert_eq!(all(lanes.equal(other)), each(&|&byte| ones(byte == other)));
                assert_eq!(all(lanes.at_most(other)), each(&|&byte| ones(byte <= other)));
                assert_eq!(all(lanes.and(splat)), each(&|byte| byte & other));
                assert_eq!(all(lanes.or(splat)), each(&|byte| byte | other));
                assert_eq!(all(lanes.xor(splat)), each(&|byte| byte ^ other));

                let marked = if round == 0 { u64::MAX } else { random.u64(..) };
                let (mut high, mut without, mut prefixed) = (0, Vec::new(), Vec::new());
                for (at, &byte) in bytes.iter().enumerate() {
                    high |= u64::from(byte >> 7) << at;
                    if marked >> at & 1 == 1 {
                        prefixed.push(other)
                    } else {
                        without.push(byte)
                    }
                    prefixed.push(byte);
                }
                assert_eq!(lanes.bits(), high);
                assert_eq!(written(&|out| lanes.append_without(marked, out)), without);
                assert_eq!(written(&|out| lanes.append_prefixed(marked, other, out)), prefixed);
            }
            0
        }
    }

    #[test]
    fn the_portable_lanes_and_this_processors_act_as_a_loop_over_bytes_does() {
        Check.run::<u8x32>();
        run(Check);
    }
}
