//! Byte buffers that are recycled instead of freed.
//!
//! A steady stream of calls therefore allocates no buffer, and a large message does not pay for
//! fresh pages, which on musl cost several times the copy. What is kept spare is bounded.

use std::cell::RefCell;
use std::mem::{self, ManuallyDrop};
use std::ops::{Deref, DerefMut};
use std::sync::Mutex;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use crate::sync::lock;
use crate::sys::memory;

/// Buffers up to this size are kept per thread; larger ones are shared.
pub(crate) const SMALL: usize = 32 << 10;
const SMALL_SPARES: usize = 8;
const LARGE_SPARES: usize = 16;

thread_local! {
    static SMALL_SPARE: RefCell<Vec<Vec<u8>>> = const { RefCell::new(Vec::new()) };
}
/// The most that the large spares may hold: room for three of the longest messages.
static LARGE_SPARE_BYTES: AtomicUsize = AtomicUsize::new(12 << 20);
static LARGE_SPARE: Mutex<Vec<Vec<u8>>> = Mutex::new(Vec::new());

/// A `Vec<u8>` that takes its memory from the spares and gives it back.
#[derive(Default)]
pub(crate) struct Buffer(ManuallyDrop<Vec<u8>>);

impl Buffer {
    pub const fn new() -> Buffer {
        Buffer::of(Vec::new())
    }

    const fn of(bytes: Vec<u8>) -> Buffer {
        Buffer(ManuallyDrop::new(bytes))
    }

    /// A copy with no room to spare.
    #[cfg(feature = "http")]
    pub fn exact(bytes: &[u8]) -> Buffer {
        Buffer::of(bytes.to_vec())
    }

    #[inline(always)]
    pub fn reserve(&mut self, more: usize) {
        if self.0.capacity() - self.0.len() < more {
            self.grow(more);
        }
    }

    #[inline(never)]
    pub fn append(&mut self, bytes: &[u8]) {
        self.append_start(bytes, bytes.len());
    }

    #[inline(always)]
    pub fn push(&mut self, byte: u8) {
        self.append_part([byte], 1);
    }

    /// Appends the first `keep` bytes of `block`. Copying all and cutting back needs no `memcpy`.
    #[inline(always)]
    pub fn append_part<const N: usize>(&mut self, block: [u8; N], keep: usize) {
        self.append_start(&block, keep);
    }

    #[inline(always)]
    fn append_start(&mut self, bytes: &[u8], keep: usize) {
        while !memory::append_within_capacity(&mut self.0, bytes, keep) {
            self.grow(bytes.len());
        }
    }

    pub fn into_vec(mut self) -> Vec<u8> {
        mem::take(&mut *self.0)
    }

    #[cold]
    #[inline(never)]
    fn grow(&mut self, more: usize) {
        let needed = self.0.len() + more;
        let spare = if needed > SMALL {
            take_large(needed)
        } else if self.0.capacity() == 0 {
            SMALL_SPARE.try_with(|spares| spares.borrow_mut().pop()).ok().flatten()
        } else {
            None
        };
        if let Some(spare) = spare {
            let old = mem::replace(self, Buffer::of(spare));
            if !old.is_empty() {
                self.0.extend_from_slice(&old);
            }
        }
        if self.0.capacity() < needed {
            self.0.reserve(more.max(256));
        }
    }
}

/// The smallest spare that holds `needed` bytes.
fn take_large(needed: usize) -> Option<Vec<u8>> {
    let mut spares = lock(&LARGE_SPARE);
    let fitting = spares.iter().enumerate().filter(|(_, spare)| spare.capacity() >= needed);
    let (index, _) = fitting.min_by_key(|(_, spare)| spare.capacity())?;
    Some(spares.remove(index))
}

/// Keeps spares in proportion to a `message-bytes` that has been raised.
pub(crate) fn expect_messages_of(bytes: usize) {
    LARGE_SPARE_BYTES.fetch_max(bytes.saturating_mul(3), Relaxed);
}

/// Frees the large spares and this thread's small ones, so that a burst does not stay resident. One
/// small buffer can keep an allocator's whole block.
#[cfg(feature = "http")]
pub(crate) fn trim() {
    SMALL_SPARE.take();
    lock(&LARGE_SPARE).clear();
}

#[inline(never)]
pub(crate) fn recycle(mut bytes: Vec<u8>) {
    bytes.clear();
    if bytes.capacity() <= SMALL {
        let _ = SMALL_SPARE.try_with(|spares| {
            let mut spares = spares.borrow_mut();
            if spares.len() < SMALL_SPARES {
                spares.push(bytes);
            }
        });
    } else {
        let mut spares = lock(&LARGE_SPARE);
        spares.push(bytes);
        while spares.len() > LARGE_SPARES
            || spares.iter().map(Vec::capacity).sum::<usize>() > LARGE_SPARE_BYTES.load(Relaxed)
        {
            spares.remove(0);
        }
    }
}

impl Drop for Buffer {
    #[inline]
    fn drop(&mut self) {
        if self.0.capacity() > 0 {
            recycle(mem::take(&mut *self.0));
        }
    }
}

impl Deref for Buffer {
    type Target = Vec<u8>;

    #[inline(always)]
    fn deref(&self) -> &Vec<u8> {
        &self.0
    }
}

impl DerefMut for Buffer {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut Vec<u8> {
        &mut self.0
    }
}

/// A recycled `String`.
#[derive(Default)]
pub(crate) struct TextBuffer(String);

impl TextBuffer {
    /// Replaces the contents, keeping the memory when it is large enough.
    pub fn set(&mut self, text: &str) {
        self.0.clear();
        if text.len() > self.0.capacity().max(SMALL) {
            let mut room = Buffer::new();
            room.reserve(text.len());
            *self = TextBuffer(String::from_utf8(room.into_vec()).unwrap_or_default());
        }
        self.0.push_str(text);
    }
}

impl From<String> for TextBuffer {
    fn from(text: String) -> TextBuffer {
        TextBuffer(text)
    }
}

impl Drop for TextBuffer {
    #[inline(never)]
    fn drop(&mut self) {
        // As a `Buffer`, the memory goes back to the spares.
        drop(Buffer::of(mem::take(&mut self.0).into_bytes()));
    }
}

impl Deref for TextBuffer {
    type Target = String;

    #[inline(always)]
    fn deref(&self) -> &String {
        &self.0
    }
}

impl DerefMut for TextBuffer {
    fn deref_mut(&mut self) -> &mut String {
        &mut self.0
    }
}
