//! Running a function that may block on the thread that reads requests, as Go's scheduler runs a
//! system call: at once, with another thread ready to take over if it lingers.
//!
//! Most plain functions end in microseconds, and handing each to another thread would cost more
//! than the call. The standby looks at the worker once a tick while calls are being made, and
//! sleeps with no timer when they are not.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, OnceLock};
use std::thread::{self, Thread};
use std::time::Duration;

use super::spawner::Spawner;

/// A function that blocks is found within two ticks.
const TICK: Duration = Duration::from_micros(600);
/// A worker that is found in a function, and began no more than this many in the last tick, is
/// spending its time in them.
const FEW_CALLS: usize = 3;

/// One worker thread's standby. Dropping it ends the standby's thread.
pub(crate) struct Standby {
    shared: Arc<Shared>,
    spawner: Spawner,
    has_thread: bool,
}

struct Shared {
    /// Goes up as a function starts and as it ends, so it is odd inside one. Whoever makes it even
    /// again, the worker or the standby, goes on serving.
    steps: AtomicUsize,
    is_asleep: AtomicBool,
    is_dismissed: AtomicBool,
    thread: OnceLock<Thread>,
    take_over: Box<dyn Fn() + Send + Sync>,
}

impl Standby {
    /// `take_over` goes on with the worker's duties, on the standby's thread.
    pub fn new(spawner: Spawner, take_over: Box<dyn Fn() + Send + Sync>) -> Standby {
        let shared = Arc::new(Shared {
            steps: AtomicUsize::new(0),
            is_asleep: AtomicBool::new(false),
            is_dismissed: AtomicBool::new(false),
            thread: OnceLock::new(),
            take_over,
        });
        Standby { shared, spawner, has_thread: false }
    }

    /// Runs `work`. If this returns `false`, the standby has taken over and the worker must end.
    /// Where no thread can be started, `work` still runs, with nobody to take over.
    #[inline]
    pub fn watch(&mut self, work: impl FnOnce()) -> bool {
        if !self.has_thread {
            self.start();
        }
        let inside = self.shared.steps.fetch_add(1, SeqCst).wrapping_add(1);
        if self.shared.is_asleep.load(SeqCst) {
            self.shared.wake();
        }
        work();
        self.shared.leave(inside)
    }

    #[cold]
    fn start(&mut self) {
        let shared = self.shared.clone();
        self.has_thread = self.spawner.spawn(Box::new(move || shared.stand_by())).is_ok();
    }
}

impl Shared {
    #[inline]
    fn leave(&self, inside: usize) -> bool {
        self.steps.compare_exchange(inside, inside.wrapping_add(1), SeqCst, SeqCst).is_ok()
    }

    fn wake(&self) {
        self.is_asleep.store(false, SeqCst);
        self.thread.get().into_iter().for_each(Thread::unpark);
    }

    fn stand_by(&self) {
        self.thread.get_or_init(thread::current);
        let mut seen = self.steps.load(SeqCst);
        while !self.is_dismissed.load(SeqCst) {
            thread::sleep(TICK);
            let steps = self.steps.load(SeqCst);
            if steps % 2 == 1 && steps.wrapping_sub(seen) <= 2 * FEW_CALLS && self.leave(steps) {
                return (self.take_over)();
            }
            if steps == seen {
                self.is_asleep.store(true, SeqCst);
                while self.steps.load(SeqCst) == steps && !self.is_dismissed.load(SeqCst) {
                    thread::park();
                }
                self.is_asleep.store(false, SeqCst);
            }
            seen = self.steps.load(SeqCst);
        }
    }
}

impl Drop for Standby {
    fn drop(&mut self) {
        self.shared.is_dismissed.store(true, SeqCst);
        self.shared.wake();
    }
}
