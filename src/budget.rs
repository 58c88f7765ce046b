//! Counting something that all clients share: bytes, calls, connections.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::task::Waker;

use crate::lock;

#[derive(Default)]
pub(crate) struct Budget {
    used: AtomicUsize,
    /// Whether `waiters` may hold any, so that giving back seldom takes the lock.
    awaited: AtomicBool,
    waiters: Mutex<Vec<Waker>>,
}

/// A share of a budget, given back when it is dropped.
pub(crate) struct Lease {
    budget: &'static Budget,
    amount: usize,
}

impl Budget {
    pub fn used(&self) -> usize {
        self.used.load(SeqCst)
    }

    /// Counts what is already in use, whatever the total.
    pub fn charge(&'static self, amount: usize) -> Lease {
        self.used.fetch_add(amount, SeqCst);
        Lease { budget: self, amount }
    }

    /// Takes `amount` if the total stays within `ceiling`, or if nothing else is in use.
    pub fn take(&'static self, amount: usize, ceiling: usize) -> Option<Lease> {
        let fit = |used: usize| (used == 0 || used + amount <= ceiling).then_some(used + amount);
        self.used.fetch_update(SeqCst, SeqCst, fit).ok().map(|_| Lease { budget: self, amount })
    }

    /// Like `take`, but has the task woken when something is given back.
    #[cfg(feature = "http")]
    pub fn poll_take(
        &'static self,
        amount: usize,
        ceiling: usize,
        waker: &Waker,
    ) -> std::task::Poll<Lease> {
        let lease = self.take(amount, ceiling).or_else(|| {
            let mut waiters = lock(&self.waiters);
            if !waiters.iter().any(|waiter| waiter.will_wake(waker)) {
                waiters.push(waker.clone());
            }
            self.awaited.store(true, SeqCst);
            // Something may have been given back before the waker was there.
            self.take(amount, ceiling)
        });
        lease.map_or(std::task::Poll::Pending, std::task::Poll::Ready)
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        let Budget { used, awaited, waiters } = self.budget;
        used.fetch_sub(self.amount, SeqCst);
        if awaited.load(SeqCst) && awaited.swap(false, SeqCst) {
            let waiters = std::mem::take(&mut *lock(waiters));
            waiters.into_iter().for_each(Waker::wake);
        }
    }
}
