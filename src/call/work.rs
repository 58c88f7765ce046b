//! A job that did not end at once, and where it is polled from now on.

use std::pin::Pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::time::{Duration, Instant};

use super::handle::Call;
use super::job::Job;
use super::reply::Reply;
use super::turn::JobState;
use crate::admission::{Claim, Lease, Wanted};
use crate::error::{Error, Result};
use crate::sync::lock;

/// A plain function that takes less than this may run where its request is read.
const QUICK: Duration = Duration::from_micros(100);

pub(crate) enum Work {
    /// Polled by whoever drives the call.
    Async(Job),
    Blocking(OnThreads),
}

/// A job that waits for a thread for each of its turns. Dropping this drops the job.
pub(crate) struct OnThreads {
    call: Call,
    thread: Claim,
    /// Whether it may have a thread that its holder's share would not allow.
    is_light: bool,
    wanted: Wanted,
    signal: Arc<Signal>,
}

/// The waker of a parked job.
struct Signal {
    is_woken: AtomicBool,
    was_quick: AtomicBool,
    driver: Mutex<Option<Waker>>,
}

impl Wake for Signal {
    fn wake(self: Arc<Signal>) {
        self.is_woken.store(true, SeqCst);
        let driver = lock(&self.driver).take();
        driver.into_iter().for_each(Waker::wake);
    }
}

impl Work {
    /// The work of a plain function, each turn of which takes `thread`.
    pub fn blocking(call: &Call, job: Job, thread: Claim, is_light: bool) -> Work {
        call.turn().load(job, false);
        Work::adopt(call, thread, is_light)
    }

    /// The work of a plain function whose first turn began where its request was read.
    pub fn lingering(call: &Call, thread: Claim) -> Work {
        call.turn().count_thread(call.context().admission().charge(thread));
        Work::adopt(call, thread, false)
    }

    fn adopt(call: &Call, thread: Claim, is_light: bool) -> Work {
        let (is_woken, was_quick) = (AtomicBool::new(true), AtomicBool::new(false));
        let signal = Arc::new(Signal { is_woken, was_quick, driver: Mutex::default() });
        Work::Blocking(OnThreads {
            call: call.clone(),
            thread,
            is_light,
            wanted: Wanted::default(),
            signal,
        })
    }

    /// Whether a thread has the job, or has finished it. Then it is too late to hold it back.
    pub fn is_on_thread(&self) -> bool {
        matches!(self, Work::Blocking(work) if !work.call.turn().is_parked())
    }

    /// Leaves the queue for a thread, and gives back a thread that was granted but not yet used.
    pub fn leave_queue(&mut self) {
        if let Work::Blocking(work) = self {
            work.wanted = Wanted::default();
        }
    }

    /// Whether it is a plain function whose last turn on the pool was quick, or found no thread.
    pub fn was_quick(&self) -> bool {
        matches!(self, Work::Blocking(work) if work.signal.was_quick.load(SeqCst))
    }
}

impl Future for Work {
    type Output = Result<Reply>;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        match &mut *self {
            Work::Async(job) => Pin::new(job).poll(cx),
            Work::Blocking(work) => work.poll(cx),
        }
    }
}

impl OnThreads {
    fn poll(&mut self, cx: &mut Context<'_>) -> Poll<Result<Reply>> {
        match self.call.turn().job_state(Some(cx.waker())) {
            JobState::Ended(outcome, _) => return Poll::Ready(outcome),
            JobState::OnThread => return Poll::Pending,
            JobState::Parked => {}
        }
        *lock(&self.signal.driver) = Some(cx.waker().clone());
        if !self.signal.is_woken.load(SeqCst) {
            return Poll::Pending;
        }
        let lease = ready!(self.poll_thread(cx));
        self.signal.is_woken.store(false, SeqCst);
        self.call.turn().occupy(lease);
        let (call, signal) = (self.call.clone(), self.signal.clone());
        let turn = move || {
            let start = Instant::now();
            let done = || signal.was_quick.store(start.elapsed() < QUICK, SeqCst);
            call.turn().run(&Waker::from(signal.clone()), done);
        };
        match self.call.context().pool().run(Box::new(turn)) {
            Ok(()) => Poll::Pending,
            Err(error) => {
                // Its next call is then run where it is read, which needs no other thread.
                self.signal.was_quick.store(true, SeqCst);
                Poll::Ready(Err(Error::internal(format!("cannot start a thread: {error}"))))
            }
        }
    }

    fn poll_thread(&mut self, cx: &mut Context<'_>) -> Poll<Lease> {
        let context = self.call.context();
        let admission = context.admission();
        if std::mem::take(&mut self.is_light)
            && admission.used(self.thread.limit) < context.limit(self.thread.limit)
        {
            return Poll::Ready(admission.charge(self.thread));
        }
        self.wanted.poll(admission, self.thread, cx)
    }
}

impl Drop for OnThreads {
    fn drop(&mut self) {
        self.call.turn().abandon();
        let driver = lock(&self.signal.driver).take();
        drop(driver);
    }
}
