//! The work of one call, with its type erased and its panics contained.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::task::{Context, Poll};

use async_task::FallibleTask;

use crate::json::Writer;
use crate::pool::Pool;
use crate::{Call, Error, Result};

/// The members of a result, before a revision's envelope goes around them.
#[derive(Default)]
pub struct Reply {
    pub(crate) members: Writer,
    /// Members for `_meta`.
    pub(crate) meta: Option<Box<Writer>>,
    pub(crate) kind: ResultType,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum ResultType {
    #[default]
    Complete,
    /// Complete, with `isError`.
    Failed,
    Other(&'static &'static str),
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
    pub fn plain(spare: Option<Job>, call: Call, run: fn(&Call) -> Result<Reply>) -> Job {
        Job::new(spare, async move { run(&call) })
    }
}

impl Future for Job {
    type Output = Result<Reply>;

    #[inline]
    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        // The panic's own words go to stderr. They are not the client's to see.
        catch_unwind(AssertUnwindSafe(|| self.0.poll(cx)))
            .unwrap_or_else(|_| Poll::Ready(Err(Error::internal("the server's handler panicked"))))
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        // Cancelling runs the author's destructors, which may panic too.
        let _ = catch_unwind(AssertUnwindSafe(|| self.0.clear()));
    }
}

/// A job, and where it is polled.
pub(crate) enum Work {
    Here(Job),
    Pooled(FallibleTask<Result<Reply>>),
}

impl Work {
    pub fn on(pool: &'static Pool, job: Job) -> Work {
        Work::Pooled(pool.spawn(job).fallible())
    }
}

impl Future for Work {
    type Output = Result<Reply>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        match &mut *self {
            Work::Here(job) => Pin::new(job).poll(cx),
            Work::Pooled(task) => Pin::new(task).poll(cx).map(|outcome| {
                outcome.unwrap_or_else(|| Err(Error::internal("no thread could be started")))
            }),
        }
    }
}
