//! What an entry's calls have cost lately, which tells what the next one needs before it runs.
//!
//! Only a call that was admitted can make an entry light again, so a client that has used its
//! share cannot get past it that way.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

/// A reply up to this size needs no room, since a socket takes it at once.
pub(crate) const LIGHT_REPLY: usize = 4 << 10;
/// An entry with this many calls under way is not one whose calls end at once.
const FEW_CALLS: usize = 8;

#[derive(Default)]
pub(crate) struct Cost {
    /// Whether its last call waited or lingered.
    is_slow: AtomicBool,
    /// The size of its last reply, or half of what this was before if that is more.
    reply_bytes: AtomicUsize,
    under_way: AtomicUsize,
}

impl Cost {
    #[inline]
    pub fn is_slow(&self) -> bool {
        self.is_slow.load(Relaxed)
    }

    /// Whether a call is expected to end at once, with a small reply.
    #[inline]
    pub fn is_light(&self) -> bool {
        !self.is_slow() && self.reply_room() == 0 && self.under_way.load(Relaxed) < FEW_CALLS
    }

    /// How many bytes to find room for before a call may make its reply.
    #[inline]
    pub fn reply_room(&self) -> usize {
        Some(self.reply_bytes.load(Relaxed)).filter(|&bytes| bytes > LIGHT_REPLY).unwrap_or(0)
    }

    #[inline]
    pub fn note_slow(&self, is_slow: bool) {
        // Reading first keeps the cache line shared between threads.
        if self.is_slow() != is_slow {
            self.is_slow.store(is_slow, Relaxed);
        }
    }

    #[inline]
    pub fn note_reply(&self, bytes: usize) {
        let before = self.reply_room();
        if before > 0 || bytes > LIGHT_REPLY {
            self.reply_bytes.store(bytes.max(before / 2), Relaxed);
        }
    }

    pub fn note_start(&self) {
        self.under_way.fetch_add(1, Relaxed);
    }

    pub fn note_end(&self) {
        self.under_way.fetch_sub(1, Relaxed);
    }
}
