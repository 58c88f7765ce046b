//! A decoded string that borrows from its document when it can.

use std::ops::Deref;
use std::{fmt, mem};

use crate::buffer::{SMALL, TextBuffer};

/// A decoded JSON string. It dereferences to `str`.
pub struct Text<'a>(Repr<'a>);

enum Repr<'a> {
    Borrowed(&'a str),
    Owned(TextBuffer),
}

impl<'a> Text<'a> {
    #[inline(always)]
    pub(crate) fn borrowed(text: &'a str) -> Text<'a> {
        Text(Repr::Borrowed(text))
    }

    pub(crate) fn owned(text: TextBuffer) -> Text<'a> {
        Text(Repr::Owned(text))
    }
}

impl Deref for Text<'_> {
    type Target = str;

    #[inline(always)]
    fn deref(&self) -> &str {
        match &self.0 {
            Repr::Borrowed(text) => text,
            Repr::Owned(text) => text,
        }
    }
}

impl From<Text<'_>> for String {
    fn from(mut text: Text<'_>) -> String {
        match &mut text.0 {
            // A short text may sit in a far larger spare, which is better kept for reuse.
            Repr::Owned(long) if long.len() > SMALL => mem::take(long),
            Repr::Borrowed(long) if long.len() > SMALL => {
                let mut copy = TextBuffer::default();
                copy.set(long);
                mem::take(&mut *copy)
            }
            _ => String::from(&*text),
        }
    }
}

impl PartialEq for Text<'_> {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

impl PartialEq<&str> for Text<'_> {
    #[inline]
    fn eq(&self, other: &&str) -> bool {
        &**self == *other
    }
}

impl fmt::Display for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}

impl fmt::Debug for Text<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        (**self).fmt(f)
    }
}
