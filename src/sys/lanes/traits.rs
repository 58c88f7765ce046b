//! What a kernel may ask of any kind of lanes.

/// The most lanes that any kind has.
pub(crate) const WIDEST: usize = 64;
/// The spare capacity that appending needs: every byte doubled, and a whole copy past that.
pub(crate) const ROOM: usize = 3 * WIDEST;

/// A comparison marks the lanes where it holds, by their highest bit. The other bits may be anything.
pub(crate) trait Compare: Copy {
    const WIDTH: usize;

    /// The first `WIDTH` bytes, which must be there.
    fn load(bytes: &[u8]) -> Self;
    fn splat(byte: u8) -> Self;
    fn equal(self, byte: u8) -> Self;
    /// `byte` is below 128.
    fn at_most(self, byte: u8) -> Self;
    fn and(self, other: Self) -> Self;
    fn or(self, other: Self) -> Self;
    fn xor(self, other: Self) -> Self;
    /// The lanes of `self` that a comparison has `marked`, and zero in the others.
    #[inline(always)]
    fn only(self, marked: Self) -> Self {
        self.and(marked)
    }
    /// A bit for each lane that a comparison has marked, from lane 0 up.
    fn bits(self) -> u64;
    /// Whether any lane is marked. Most processors find that sooner than the bits.
    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }
}

/// In `marked`, bits past the last lane are ignored.
pub(crate) trait Lanes: Compare {
    /// For how many stretches after one with an escape it is quicker to expect more than to check.
    /// Lanes that move bytes with no branch lose less to the work than to a mispredicted check.
    const EXPECTED_STRETCHES: u32 = 0;

    fn append(self, out: &mut Vec<u8>);
    /// Appends the lanes that are not `marked`.
    fn append_without(self, marked: u64, out: &mut Vec<u8>);
    /// Appends the lanes, with `prefix` before each that is `marked`.
    fn append_prefixed(self, marked: u64, prefix: u8, out: &mut Vec<u8>);

    /// Marks the lanes that `M` has, and gives the lanes with those replaced.
    #[inline(always)]
    fn map<M: Mapping>(self) -> (Self, Self) {
        // Written out, since a build that is optimised for size would keep a loop.
        let [a, b, c, d, e] = M::FROM;
        let (is_a, is_b, is_c) = (self.equal(a), self.equal(b), self.equal(c));
        let changes = (Self::splat(a ^ M::TO[0]).only(is_a))
            .or(Self::splat(b ^ M::TO[1]).only(is_b))
            .or(Self::splat(c ^ M::TO[2]).only(is_c));
        (self.equal(d).or(self.equal(e)).or(is_a).or(is_b).or(is_c), self.xor(changes))
    }
}

/// Five ASCII bytes, and what each stands for. The last two stand for themselves.
pub(crate) trait Mapping {
    const FROM: [u8; 5];
    const TO: [u8; 5];
}

/// Work that is compiled for each kind of [`Lanes`]. All of `run` must be `#[inline(always)]`.
pub(crate) trait Kernel {
    fn run<L: Lanes>(self) -> usize;
}
