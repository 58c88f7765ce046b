//! What a kernel may ask of any kind of lanes.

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
