//! What checks at build time need and `const fn` lacks.

pub(crate) const fn same(mut left: &[u8], mut right: &[u8]) -> bool {
    while let ([a, more_left @ ..], [b, more_right @ ..]) = (left, right) {
        if *a != *b {
            return false;
        }
        (left, right) = (more_left, more_right);
    }
    left.is_empty() && right.is_empty()
}

/// A quick hash (FNV-1a) for names that the author or the server chose. It keeps no secrets.
pub(crate) const fn hash(mut bytes: &[u8]) -> u64 {
    let mut hash = 0xcbf2_9ce4_8422_2325;
    while let [byte, rest @ ..] = bytes {
        hash = (hash ^ *byte as u64).wrapping_mul(0x100_0000_01b3);
        bytes = rest;
    }
    hash ^ hash >> 32
}

/// Panics with the parts joined. In a constant, that fails the build with them as its message.
#[track_caller]
pub(crate) const fn fail(mut parts: &[&str]) -> ! {
    let (mut bytes, mut length) = ([0; 1024], 0);
    while let [part, rest @ ..] = parts {
        if let Some((room, _)) = bytes.split_at_mut(length).1.split_at_mut_checked(part.len()) {
            room.copy_from_slice(part.as_bytes());
            length += part.len();
        }
        parts = rest;
    }
    match str::from_utf8(bytes.split_at(length).0) {
        Ok(message) => panic!("{}", message),
        Err(_) => unreachable!(),
    }
}
