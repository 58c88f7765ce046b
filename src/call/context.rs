//! What all the calls of one running server share.

use std::any::Any;
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::SystemTime;

use crate::budget::Budget;
use crate::limits::{Limit, Limits};
use crate::pool::Pool;

/// What the command line, the environment and the author chose.
pub(crate) struct Settings {
    pub limits: Limits,
    /// The secrets that open request states. The first also seals them.
    pub keys: Vec<Vec<u8>>,
    pub states: Vec<Box<dyn Any + Send + Sync>>,
    /// Whether callers are told apart, by this server or by something in front of it.
    pub authenticated: bool,
    pub log: bool,
    /// What the ids of this process's tasks start with, so that a proxy can route by it.
    #[cfg(feature = "tasks")]
    pub replica: String,
}

impl Settings {
    pub fn new(limits: Limits) -> Settings {
        Settings {
            limits,
            keys: Vec::new(),
            states: Vec::new(),
            authenticated: false,
            log: false,
            #[cfg(feature = "tasks")]
            replica: String::new(),
        }
    }

    /// A later state of one type hides an earlier one.
    pub fn add_state(&mut self, state: impl Any + Send + Sync) {
        self.states.insert(0, Box::new(state));
    }
}

pub(crate) struct Context {
    pub server_name: &'static str,
    pub settings: &'static Settings,
    /// Calls that did not end at once.
    pub calls: Budget,
    /// Bytes held on behalf of clients.
    pub bytes: Budget,
    /// Runs plain functions.
    pub blocking: Pool,
    /// One thread for futures that no connection drives.
    pub background: Pool,
    /// Seconds that a test has added to the clock.
    pub skipped: AtomicU32,
    stopping: AtomicBool,
    /// What the seal and the task store keep. The types are theirs, so unused ones are not linked.
    parts: [OnceLock<Box<dyn Any + Send + Sync>>; 2],
}

impl Context {
    pub fn new(server_name: &'static str, settings: &'static Settings) -> Context {
        Context {
            server_name,
            calls: Budget::default(),
            bytes: Budget::default(),
            blocking: Pool::new(settings.limits.get(Limit::BlockingThreads)),
            background: Pool::new(1),
            skipped: AtomicU32::new(0),
            stopping: AtomicBool::new(false),
            parts: Default::default(),
            settings,
        }
    }

    #[inline(always)]
    pub fn limit(&self, limit: Limit) -> usize {
        self.settings.limits.get(limit)
    }

    pub fn exceeded(&self, what: &str, limit: Limit) -> String {
        self.settings.limits.exceeded(what, limit)
    }

    /// How far the buffered bytes may go for a request of this size. Large requests leave half
    /// free: for small ones, and for the copies that are made while one is served.
    pub fn byte_ceiling(&self, size: usize) -> usize {
        let all = self.limit(Limit::BufferedBytes);
        if size > crate::buffer::SMALL { all / 2 } else { all }
    }

    /// Milliseconds since 1970.
    pub fn now(&self) -> u64 {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        (elapsed.as_secs() + u64::from(self.skipped.load(Relaxed))) * 1000
            + u64::from(elapsed.subsec_millis())
    }

    pub fn stop(&self) {
        self.stopping.store(true, SeqCst);
    }

    #[inline]
    pub fn is_stopping(&self) -> bool {
        self.stopping.load(SeqCst)
    }

    /// This server's one `T`, made when it is first needed.
    pub fn part<T: Any + Send + Sync>(&self, make: fn(&Context) -> T) -> &T {
        // A slot that another type has taken is passed over; the first empty one gets this type.
        let mut slots = self.parts.iter();
        let found = slots.find_map(|slot| slot.get_or_init(|| Box::new(make(self))).downcast_ref());
        found.expect("there is a slot for each optional part")
    }
}
