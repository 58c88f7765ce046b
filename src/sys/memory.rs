//! An operation on buffers that the standard library offers only with a call.

/// Appends the first `keep` bytes of `bytes`, if `vec` has room for all of them. For a short array
/// this is one store, which `extend_from_slice` is not in a build optimised for size.
#[inline(always)]
pub(crate) fn append_within_capacity(vec: &mut Vec<u8>, bytes: &[u8], keep: usize) -> bool {
    let length = vec.len();
    let fits = vec.capacity() - length >= bytes.len();
    if fits {
        // SAFETY: the spare capacity holds `bytes`, which `vec` being borrowed mutably cannot
        // overlap, and the new length covers only what has just been written.
        unsafe {
            bytes.as_ptr().copy_to_nonoverlapping(vec.as_mut_ptr().add(length), bytes.len());
            vec.set_len(length + keep.min(bytes.len()));
        }
    }
    fits
}
