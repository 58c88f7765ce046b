//! The request that an instance stop, which its owner, a signal or a transport can make.

use std::io;
use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Context, Poll, Waker};

use crate::sync::lock;

#[derive(Default)]
pub(crate) struct Shutdown {
    is_requested: AtomicBool,
    /// Nobody is left to read replies, so calls get only a moment to end.
    is_urgent: AtomicBool,
    waiting: Mutex<Vec<Waker>>,
    /// The first failure of the transport.
    error: Mutex<Option<io::Error>>,
}

impl Shutdown {
    pub fn request(&self) {
        self.is_requested.store(true, SeqCst);
        let waiting = std::mem::take(&mut *lock(&self.waiting));
        waiting.into_iter().for_each(Waker::wake);
    }

    /// Stops because the transport can carry no more. `error` is absent if the client just left.
    pub fn abort(&self, error: Option<io::Error>) {
        let mut first = lock(&self.error);
        *first = first.take().or(error);
        drop(first);
        self.is_urgent.store(true, SeqCst);
        self.request();
    }

    #[inline]
    pub fn is_requested(&self) -> bool {
        self.is_requested.load(SeqCst)
    }

    pub fn is_urgent(&self) -> bool {
        self.is_urgent.load(SeqCst)
    }

    pub fn poll_requested(&self, cx: &Context<'_>) -> Poll<()> {
        let mut waiting = lock(&self.waiting);
        if self.is_requested() {
            return Poll::Ready(());
        }
        if !waiting.iter().any(|waker| waker.will_wake(cx.waker())) {
            waiting.push(cx.waker().clone());
        }
        Poll::Pending
    }

    pub fn take_error(&self) -> Option<io::Error> {
        lock(&self.error).take()
    }
}
