//! What the kernel says about this host, from /proc, /sys and system calls. These modules start no
//! program and know nothing of policy or of MCP.

pub mod accounts;
pub mod cgroup;
pub mod files;
pub mod kernel_log;
pub mod mounts;
pub mod network;
pub mod processes;
pub mod sockets;
pub mod tail;
pub mod walk;

use crate::deadline::lock;
use crate::text;
use std::sync::Mutex;
use std::time::{SystemTime, UNIX_EPOCH};

/// This host's name. A copy is kept for good each time that it changes.
pub fn name() -> &'static str {
    static KNOWN: Mutex<&str> = Mutex::new("");
    let now = text::lossy(rustix::system::uname().nodename().to_bytes());
    let mut known = lock(&KNOWN);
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

/// Seconds since boot, including time suspended.
pub fn uptime() -> f64 {
    text::decimal(&files::text("/proc/uptime")).unwrap_or(0.0)
}
