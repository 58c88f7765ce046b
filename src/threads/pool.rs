//! Threads for work that blocks, started when there is work and ended when there is none.
//!
//! It has no bound of its own: a call brings its lease of a thread from `admission`.

use std::collections::VecDeque;
use std::io;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::spawner::Spawner;
use crate::sync::lock;

/// An idle thread keeps its stack and its spare buffers resident, and a new one costs little.
const IDLE: Duration = Duration::from_secs(3);

pub(crate) struct Pool {
    spawner: Spawner,
    state: Mutex<State>,
    work: Condvar,
}

#[derive(Default)]
struct State {
    queue: VecDeque<Box<dyn FnOnce() + Send>>,
    threads: usize,
    idle: usize,
    /// A thread is on its way to the queue. It wakes the next one if it leaves work behind, so a
    /// burst of quick jobs wakes few threads and a slow job holds up none.
    waking: bool,
    is_closed: bool,
}

impl Pool {
    pub fn new(spawner: Spawner) -> Arc<Pool> {
        Arc::new(Pool { spawner, state: Mutex::default(), work: Condvar::new() })
    }

    /// It fails, and drops `work`, only if there is no thread and none can be started.
    pub fn run(self: &Arc<Pool>, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
        let mut state = lock(&self.state);
        if state.threads == 0 {
            self.start_thread(&mut state)?;
        }
        state.queue.push_back(work);
        self.wake(state);
        Ok(())
    }

    /// Has the threads end as soon as they have nothing to do.
    pub fn close(&self) {
        lock(&self.state).is_closed = true;
        self.work.notify_all();
    }

    fn start_thread(self: &Arc<Pool>, state: &mut State) -> io::Result<()> {
        let pool = self.clone();
        self.spawner.spawn(Box::new(move || pool.serve()))?;
        (state.threads, state.waking) = (state.threads + 1, true);
        Ok(())
    }

    fn wake(self: &Arc<Pool>, mut state: MutexGuard<'_, State>) {
        if state.waking || state.queue.is_empty() {
            return;
        }
        if state.idle > 0 {
            state.waking = true;
            drop(state);
            self.work.notify_one();
        } else {
            // Without another thread, the work waits for one of those that there are.
            let _ = self.start_thread(&mut state);
        }
    }

    fn serve(self: Arc<Pool>) {
        let mut state = lock(&self.state);
        let mut is_unwanted = false;
        loop {
            state.waking = false;
            while let Some(work) = state.queue.pop_front() {
                self.wake(state);
                work();
                (state, is_unwanted) = (lock(&self.state), false);
            }
            if is_unwanted || state.is_closed {
                state.threads -= 1;
                return;
            }
            state.idle += 1;
            let waited = self.work.wait_timeout(state, IDLE);
            let (woken, wait) = waited.unwrap_or_else(PoisonError::into_inner);
            (state, is_unwanted) = (woken, wait.timed_out());
            state.idle -= 1;
        }
    }
}
