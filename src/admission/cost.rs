//! What an entry's calls have cost lately, which tells what the next one needs before it runs.
//!
//! Only a call that was admitted can make an entry light again, so a client that has used its
//! share cannot get past it that way.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use super::ledger::Holder;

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
    /// The client that `reply_bytes` comes from, as far as a word holds its number.
    client: AtomicUsize,
    /// What to expect for any other client: as much as a second one has been given. So one client's
    /// huge replies make only its own calls wait, and a crowd still waits for room.
    others_bytes: AtomicUsize,
    under_way: AtomicUsize,
}

#[inline]
fn room_for(bytes: usize) -> usize {
    if bytes > LIGHT_REPLY { bytes } else { 0 }
}

fn client_of(holder: Holder) -> usize {
    holder.client.unwrap_or(0) as usize
}

impl Cost {
    #[inline]
    pub fn is_slow(&self) -> bool {
        self.is_slow.load(Relaxed)
    }

    /// Whether a call is expected to end at once, with a small reply.
    #[inline]
    pub fn is_light(&self) -> bool {
        !self.is_slow() && self.largest() == 0 && self.under_way.load(Relaxed) < FEW_CALLS
    }

    #[inline]
    fn largest(&self) -> usize {
        room_for(self.reply_bytes.load(Relaxed))
    }

    /// How many bytes to find room for before a call may make its reply. Finding the holder takes
    /// hashing, which an entry with small replies is spared.
    #[inline]
    pub fn reply_room(&self, holder: impl FnOnce() -> Holder) -> usize {
        match self.largest() {
            0 => 0,
            bytes if self.client.load(Relaxed) == client_of(holder()) => bytes,
            bytes => room_for(self.others_bytes.load(Relaxed).min(bytes)),
        }
    }

    #[inline]
    pub fn note_slow(&self, is_slow: bool) {
        // Reading first keeps the cache line shared between threads.
        if self.is_slow() != is_slow {
            self.is_slow.store(is_slow, Relaxed);
        }
    }

    #[inline]
    pub fn note_reply(&self, bytes: usize, holder: impl FnOnce() -> Holder) {
        if self.largest() > 0 || bytes > LIGHT_REPLY {
            self.update(bytes, client_of(holder()));
        }
    }

    fn update(&self, bytes: usize, client: usize) {
        let before = self.largest();
        let mut others = self.others_bytes.load(Relaxed);
        if client != self.client.load(Relaxed) {
            others = bytes.max(others / 2);
        }
        self.others_bytes.store(others.min(before), Relaxed);
        if bytes > before / 2 {
            self.client.store(client, Relaxed);
        }
        self.reply_bytes.store(bytes.max(before / 2), Relaxed);
    }

    pub fn note_start(&self) {
        self.under_way.fetch_add(1, Relaxed);
    }

    pub fn note_end(&self) {
        self.under_way.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn large_replies_are_expected_for_everyone_once_two_clients_have_had_them() {
        let (cost, client) = (Cost::default(), |n| move || Holder { client: Some(n), session: 0 });
        let rooms = || [1, 2, 3].map(|n| cost.reply_room(client(n)));
        (0..3).for_each(|_| cost.note_reply(8_000_000, client(1)));
        assert_eq!(rooms(), [8_000_000, 0, 0]);
        cost.note_reply(10_000, client(2));
        assert_eq!(rooms(), [4_000_000, 10_000, 10_000]);
        cost.note_reply(4_000_000, client(2));
        assert_eq!(rooms(), [4_000_000; 3]);
    }
}
