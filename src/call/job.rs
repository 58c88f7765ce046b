//! The work of one call, with its type erased and its panics contained.

use std::any::Any;
use std::cell::Cell;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::reply::Reply;
use crate::error::{Error, Result};

const SPARES: usize = 16;

thread_local! {
    /// Jobs that ended at once, kept for their memory.
    static SPARE_JOBS: [Cell<Option<Job>>; SPARES] = const { [const { Cell::new(None) }; SPARES] };
}

/// A future on the heap, in a place that the next call of the same function can reuse.
pub struct Job(Box<dyn Slot>);

trait Slot: Any + Send {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Reply>>;
    fn clear(&mut self);
}

impl<F: Future<Output = Result<Reply>> + Send + 'static> Slot for Pin<Box<Option<F>>> {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        self.as_mut().as_pin_mut().map_or(Poll::Pending, |future| future.poll(cx))
    }

    fn clear(&mut self) {
        self.set(None);
    }
}

impl Job {
    /// Puts `future` where `spare`'s was, if they are of one type.
    #[inline]
    pub fn new<F>(spare: Option<Job>, future: F) -> Job
    where
        F: Future<Output = Result<Reply>> + Send + 'static,
    {
        let mut job = match spare {
            Some(job) if (&*job.0 as &dyn Any).is::<Pin<Box<Option<F>>>>() => job,
            _ => Job(Box::new(Box::pin(None::<F>))),
        };
        if let Some(slot) = (&mut *job.0 as &mut dyn Any).downcast_mut::<Pin<Box<Option<F>>>>() {
            slot.set(Some(future));
        }
        job
    }

    /// The job of a function that never waits. All of those share this one type of future.
    pub fn plain<C: Send + 'static>(
        spare: Option<Job>,
        call: C,
        run: fn(&C) -> Result<Reply>,
    ) -> Job {
        Job::new(spare, async move { run(&call) })
    }

    /// The job that this thread last kept under `key`, or under one that shares its slot.
    #[inline]
    pub(crate) fn spare(key: usize) -> Option<Job> {
        SPARE_JOBS.with(|jobs| jobs[key % SPARES].take())
    }

    /// Keeps a job that has ended, for its memory.
    #[inline]
    pub(crate) fn recycle(mut self, key: usize) {
        self.clear();
        SPARE_JOBS.with(|jobs| jobs[key % SPARES].set(Some(self)));
    }

    /// Polls it with nobody to wake. If it is not ready, it must be polled again.
    #[inline]
    pub(crate) fn poll_now(&mut self) -> Poll<Result<Reply>> {
        Pin::new(self).poll(&mut Context::from_waker(Waker::noop()))
    }

    #[inline]
    fn clear(&mut self) {
        // Cancelling runs the author's destructors, which may panic too.
        let _ = catch_unwind(AssertUnwindSafe(|| self.0.clear()));
    }
}

impl Future for Job {
    type Output = Result<Reply>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        catch_unwind(AssertUnwindSafe(|| self.0.poll(cx)))
            .unwrap_or_else(|_| Poll::Ready(Err(Error::panicked())))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        self.clear();
    }
}
