//! Threads that poll futures, started when there is work and ended when there is none.

use std::collections::VecDeque;
use std::mem;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use async_task::{Runnable, Task};

use crate::{lock, spawn_thread};

const IDLE: Duration = Duration::from_secs(10);

pub(crate) struct Pool {
    most: usize,
    state: Mutex<State>,
    work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Runnable>,
    threads: usize,
    idle: usize,
    /// A thread is on its way to the queue. It wakes the next one if it leaves work behind, so a
    /// burst of quick jobs wakes few threads and a slow job holds up none.
    waking: bool,
}

impl Pool {
    pub fn new(most: usize) -> Pool {
        Pool { most, state: Mutex::default(), work: Condvar::new() }
    }

    /// Dropping the task drops the future, once it is not being polled.
    pub fn spawn<F>(&'static self, future: F) -> Task<F::Output>
    where
        F: Future<Output: Send> + Send + 'static,
    {
        let (runnable, task) = async_task::spawn(future, |runnable| self.push(runnable));
        self.push(runnable);
        task
    }

    fn push(&'static self, runnable: Runnable) {
        let mut state = lock(&self.state);
        state.queue.push_back(runnable);
        self.wake(state);
    }

    fn wake(&'static self, mut state: MutexGuard<'_, State>) {
        if state.waking || state.queue.is_empty() {
            return;
        }
        if state.idle > 0 {
            state.waking = true;
            drop(state);
            self.work.notify_one();
        } else if state.threads < self.most {
            if spawn_thread(Box::new(|| self.serve())).is_ok() {
                state.threads += 1;
                state.waking = true;
            } else if state.threads == 0 {
                // Nothing will ever run these. Dropping them fails their calls instead of hanging.
                let stranded = mem::take(&mut state.queue);
                drop(state);
                drop(stranded);
            }
        }
    }

    fn serve(&'static self) {
        let mut state = lock(&self.state);
        state.waking = false;
        loop {
            while let Some(runnable) = state.queue.pop_front() {
                self.wake(state);
                runnable.run();
                state = lock(&self.state);
            }
            state.idle += 1;
            let waited = self.work.wait_timeout(state, IDLE);
            let (woken, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            state = woken;
            state.idle -= 1;
            state.waking = false;
            if wait.timed_out() && state.queue.is_empty() {
                state.threads -= 1;
                return;
            }
        }
    }
}
