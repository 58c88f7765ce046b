//! Where the time of day comes from. Whatever expires by it is given the time as an argument.

use std::time::SystemTime;

pub(crate) trait Clock: Send + Sync {
    /// Milliseconds since 1970.
    fn now(&self) -> u64;
}

pub(crate) struct SystemClock;

impl Clock for SystemClock {
    fn now(&self) -> u64 {
        let elapsed = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        elapsed.as_secs() * 1000 + u64::from(elapsed.subsec_millis())
    }
}
