//! Integer constants in `#[arg(…)]`, spelt as JSON at build time.

#![allow(missing_docs, reason = "only the macros name these")]

/// A type that `as i128` converts without loss. A float or a variant would be converted too.
#[diagnostic::on_unimplemented(
    message = "a constant in `#[arg(…)]` must be an integer, not `{Self}`",
    label = "give a literal",
    note = "write it as JSON would have it: 0.5, true, \"text\", or \"file_count\" for the variant `FileCount`"
)]
pub trait Whole {}

macro_rules! whole {
    ($($type:ty)*) => {$(#[diagnostic::do_not_recommend] impl Whole for $type {})*};
}

whole!(u8 u16 u32 u64 usize i8 i16 i32 i64 isize);

pub const fn whole<T: Whole>(value: T) -> T {
    value
}

/// Room for any `Whole`, filled from the end.
#[derive(Debug)]
pub struct Digits {
    bytes: [u8; 20],
    start: u8,
}

impl Digits {
    pub const fn new(value: i128) -> Digits {
        let (mut bytes, mut rest) = ([b'-'; 20], value.unsigned_abs());
        let mut start = bytes.len();
        while rest > 0 || start == bytes.len() {
            start -= 1;
            bytes[start] = b'0' + (rest % 10) as u8;
            rest /= 10;
        }
        Digits { bytes, start: start as u8 - (value < 0) as u8 }
    }

    pub const fn text(&self) -> &str {
        match str::from_utf8(self.bytes.split_at(self.start as usize).1) {
            Ok(text) => text,
            Err(_) => unreachable!(),
        }
    }
}
