//! What the kernel says about this host, from /proc, /sys and system calls. These modules start no
//! program and know nothing of policy or of MCP.

pub mod accounts;
pub mod beneath;
pub mod cgroup;
pub mod files;
pub mod mounts;
mod netlink;
pub mod network;
pub mod processes;
pub mod resolvers;
pub mod sockets;
pub mod unix_sockets;
pub mod walk;

use crate::text;
use rustix::time::{ClockId, clock_gettime};
use std::sync::{Mutex, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

/// This host's name. A copy is kept for good each time that it changes.
pub fn name() -> &'static str {
    static KNOWN: Mutex<&str> = Mutex::new("");
    let now = text::lossy(rustix::system::uname().nodename().to_bytes());
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    if *known != now {
        *known = now.leak();
    }
    *known
}

/// Seconds since 1970 by this host's clock.
pub fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap_or_default().as_secs()
}

/// Seconds since the kernel booted, including time suspended. Processes' start times count from
/// then, while /proc/uptime may be hidden, or count from a container's start.
pub fn uptime() -> f64 {
    let time = clock_gettime(ClockId::Boottime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}
