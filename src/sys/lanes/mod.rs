//! Many bytes side by side, in the best instructions that the processor has.
//!
//! Only comparing and moving bytes is here. What to do with them is written once, as a [`Kernel`].

#[cfg(all(target_arch = "x86_64", feature = "http"))]
mod avx2;
mod portable;
mod traits;

use wide::u8x32;

pub(crate) use traits::{Compare, Kernel, Lanes, ROOM, WIDEST};

/// Builds without `http` leave out the choice of instructions, for size.
#[inline(always)]
pub(crate) fn run(kernel: impl Kernel) -> usize {
    #[cfg(all(target_arch = "x86_64", feature = "http"))]
    let kernel = match avx2::run(kernel) {
        Ok(done) => return done,
        Err(kernel) => kernel,
    };
    kernel.run::<u8x32>()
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
