//! Many bytes side by side, in the best instructions that the processor has.
//!
//! Only comparing and moving bytes is here. What to do with them is written once, as a [`Kernel`].

#[cfg(all(target_arch = "x86_64", feature = "http"))]
mod avx2;
#[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
mod neon;
mod portable;
#[cfg(any(
    all(target_arch = "x86_64", feature = "http"),
    all(target_arch = "aarch64", target_feature = "neon", target_endian = "little")
))]
mod tables;
mod traits;

use baseline::Portable;
pub(crate) use baseline::Sixteen;
pub(crate) use traits::{Compare, Kernel, Lanes, Mapping, ROOM, WIDEST};

/// `Sixteen` lanes, and the `Portable` ones that kernels run on when there are none better.
#[cfg(any(target_feature = "sse2", target_feature = "neon"))]
mod baseline {
    pub(crate) type Sixteen = wide::u8x16;
    pub(crate) type Portable = super::portable::Pair<Sixteen>;
}

/// Without vectors, `wide` would go a byte at a time.
#[cfg(not(any(target_feature = "sse2", target_feature = "neon")))]
mod baseline {
    use super::portable::{Pair, Word};

    #[cfg(target_pointer_width = "64")]
    pub(crate) type Sixteen = Pair<Word>;
    #[cfg(target_pointer_width = "32")]
    pub(crate) type Sixteen = Pair<Pair<Word>>;
    pub(crate) type Portable = Pair<Word>;
}

/// Builds without `http` leave out the choice of instructions, for size.
#[inline(always)]
pub(crate) fn run(kernel: impl Kernel) -> usize {
    #[cfg(all(target_arch = "x86_64", feature = "http"))]
    let kernel = match avx2::run(kernel) {
        Ok(done) => return done,
        Err(kernel) => kernel,
    };
    #[cfg(all(target_arch = "aarch64", target_feature = "neon", target_endian = "little"))]
    return kernel.run::<neon::Neon>();
    #[allow(unreachable_code)]
    kernel.run::<Portable>()
}

/// The results of a kernel on each kind of lanes that can run here, whichever `run` would choose.
#[cfg(test)]
pub(crate) fn run_on_each(kernel: impl Kernel + Copy) -> [usize; 4] {
    use portable::{Pair, Word};
    let words = (kernel.run::<Word>(), kernel.run::<Pair<Word>>());
    [run(kernel), kernel.run::<Pair<wide::u8x16>>(), words.0, words.1]
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Holds every operation against a loop over the bytes.
    #[derive(Clone, Copy)]
    struct Check;

    /// Two of its bytes have the same low bits.
    struct Clashing;

    impl Mapping for Clashing {
        const FROM: [u8; 5] = *b"0ar\"~";
        const TO: [u8; 5] = *b"x\n!\"~";
    }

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
                let marks = |holds: &dyn Fn(u8) -> bool| {
                    bytes.iter().rev().fold(0, |bits, &byte| bits << 1 | u64::from(holds(byte)))
                };
                let equal = lanes.equal(other);
                assert_eq!(equal.bits(), marks(&|byte| byte == other));
                assert_eq!(equal.any(), bytes.contains(&other));
                assert_eq!(
                    all(lanes.only(equal)),
                    each(&|&byte| if byte == other { byte } else { 0 })
                );
                assert_eq!(lanes.at_most(other / 2).bits(), marks(&|byte| byte <= other / 2));
                let (found, mapped) = lanes.map::<Clashing>();
                let index = |byte: u8| Clashing::FROM.iter().position(|&from| from == byte);
                assert_eq!(found.bits(), marks(&|byte| index(byte).is_some()));
                assert_eq!(
                    all(mapped),
                    each(&|&byte| index(byte).map_or(byte, |at| Clashing::TO[at]))
                );
                assert_eq!(all(lanes.and(splat)), each(&|byte| byte & other));
                assert_eq!(all(lanes.or(splat)), each(&|byte| byte | other));
                assert_eq!(all(lanes.xor(splat)), each(&|byte| byte ^ other));

                let marked = if round == 0 { u64::MAX } else { random.u64(..) };
                let (mut without, mut prefixed) = (Vec::new(), Vec::new());
                for (at, &byte) in bytes.iter().enumerate() {
                    if marked >> at & 1 == 1 {
                        prefixed.push(other)
                    } else {
                        without.push(byte)
                    }
                    prefixed.push(byte);
                }
                assert_eq!(written(&|out| lanes.append_without(marked, out)), without);
                assert_eq!(written(&|out| lanes.append_prefixed(marked, other, out)), prefixed);
            }
            0
        }
    }

    #[test]
    fn each_kind_of_lanes_acts_as_a_loop_over_bytes_does() {
        run_on_each(Check);
    }
}
