//! The job of a plain (not `async`) function between its turns. A turn is one poll on a thread.
//!
//! A job that may block is polled on one thread while another carries its messages. It takes more
//! than one turn only if it waits for an answer, and meanwhile it holds no thread.

use std::pin::Pin;
use std::sync::Mutex;
use std::task::{Context, Poll, Waker};

use super::job::Job;
use super::reply::Reply;
use crate::admission::Lease;
use crate::error::Result;
use crate::sync::lock;

#[derive(Default)]
pub(super) struct Turn(Mutex<State>);

#[derive(Default)]
struct State {
    /// Absent while a thread polls it.
    job: Option<Job>,
    outcome: Option<Result<Reply>>,
    /// Held until the thread is done, even if the call is cancelled before.
    thread: Option<Lease>,
    /// A thread has been asked to poll the job, and is not done yet.
    is_on_thread: bool,
    /// Woken when the thread is done.
    driver: Option<Waker>,
    is_abandoned: bool,
}

pub(super) enum JobState {
    OnThread,
    /// The job waits for something, or has not been polled yet.
    Parked,
    Ended(Result<Reply>, Option<Job>),
}

impl Turn {
    /// Gives it its job. With `at_once`, the caller will [`run`](Turn::run) it next.
    #[inline]
    pub fn load(&self, job: Job, at_once: bool) {
        let mut state = lock(&self.0);
        (state.job, state.is_on_thread) = (Some(job), at_once);
    }

    /// Notes that the job is on, or on its way to, the thread that `lease` pays for.
    pub fn occupy(&self, lease: Lease) {
        let mut state = lock(&self.0);
        (state.thread, state.is_on_thread) = (Some(lease), true);
    }

    /// Counts the thread of a job that has lingered where it was read, unless it is done by now.
    pub fn count_thread(&self, lease: Lease) {
        let mut state = lock(&self.0);
        if state.is_on_thread {
            state.thread = Some(lease);
        }
    }

    /// Polls the job once, on this thread. `done` comes before anyone hears of the end.
    pub fn run(&self, waker: &Waker, done: impl FnOnce()) {
        let mut job = lock(&self.0).job.take();
        let mut outcome = None;
        if let Some(job) = &mut job
            && let Poll::Ready(ended) = Pin::new(job).poll(&mut Context::from_waker(waker))
        {
            outcome = Some(ended);
        }
        done();
        let mut state = lock(&self.0);
        if job.is_some() && !state.is_abandoned {
            (state.job, state.outcome) = (job.take(), outcome.take());
        }
        state.is_on_thread = false;
        let (thread, driver) = (state.thread.take(), state.driver.take());
        drop(state);
        drop(outcome);
        drop((job, thread));
        driver.into_iter().for_each(Waker::wake);
    }

    pub fn is_parked(&self) -> bool {
        let state = lock(&self.0);
        !state.is_on_thread && state.outcome.is_none()
    }

    #[inline]
    pub fn job_state(&self, driver: Option<&Waker>) -> JobState {
        let mut state = lock(&self.0);
        if let Some(outcome) = state.outcome.take() {
            return JobState::Ended(outcome, state.job.take());
        }
        state.driver = driver.cloned();
        if state.is_on_thread { JobState::OnThread } else { JobState::Parked }
    }

    /// Drops the job: now, or when its thread is done. The job holds its call, so until then
    /// neither is freed.
    pub fn abandon(&self) {
        let mut state = lock(&self.0);
        state.is_abandoned = true;
        let unwanted = (state.job.take(), state.outcome.take(), state.driver.take());
        drop(state);
        drop(unwanted);
    }
}
