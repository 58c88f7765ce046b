//! Connections that are only waiting for their client, and give up their places to new ones.

use std::sync::Mutex;
use std::task::Waker;

use crate::call::Remote;
use crate::sync::lock;

/// How many of the longest waiting are compared, when one must go.
const CANDIDATES: usize = 64;

/// Longest waiting first.
#[derive(Default)]
pub(super) struct Idle(Mutex<Vec<(Remote, Waker)>>);

impl Idle {
    pub fn join(&self, remote: Remote, waker: &Waker) {
        lock(&self.0).push((remote, waker.clone()));
    }

    /// Says whether the connection still had its place.
    pub fn leave(&self, remote: Remote) -> bool {
        let mut idle = lock(&self.0);
        let index = idle.iter().rposition(|(other, _)| other.connection == remote.connection);
        index.map(|index| idle.remove(index)).is_some()
    }

    pub fn has(&self, remote: Remote) -> bool {
        lock(&self.0).iter().rev().any(|(other, _)| other.connection == remote.connection)
    }

    /// Closes a connection that has waited long, of the address that `held` says has the most. None
    /// goes whose address has less than `least`. Says whether one went.
    pub fn evict(&self, held: impl Fn(u64) -> usize, least: usize) -> bool {
        let mut idle = lock(&self.0);
        let candidates = idle
            .iter()
            .take(CANDIDATES)
            .enumerate()
            .rev()
            .map(|(index, (remote, _))| (index, held(remote.address)));
        let victim = candidates.max_by_key(|&(_, held)| held).filter(|&(_, held)| held >= least);
        victim.map(|(index, _)| idle.remove(index).1.wake()).is_some()
    }
}
