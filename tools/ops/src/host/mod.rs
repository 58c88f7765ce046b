//! What the kernel says about this host, from /proc, /sys and system calls. These modules start no
//! program and know nothing of policy or of MCP.

pub mod accounts;
pub mod cgroup;
pub mod kernel_log;
pub mod mounts;
pub mod network;
pub mod processes;
pub mod sockets;
pub mod tail;
pub mod walk;

use crate::text;
use std::time::{SystemTime, UNIX_EPOCH};

/// This host's name.
pub fn name() -> String {
    text::lossy(rustix::system::uname().nodename().to_bytes())
}

/// Seconds since 1970 by this host's clock.
pub fn now() -> u64 {
    let since = SystemTime::now().duration_since(UNIX_EPOCH);
    since.unwrap_or_default().as_secs()
}

/// Seconds since boot, including time suspended.
pub fn uptime() -> f64 {
    text::decimal(&text::read("/proc/uptime")).unwrap_or(0.0)
}

/// The names in a directory; none if it cannot be read.
pub fn entries(directory: &str) -> Vec<String> {
    let entries = std::fs::read_dir(directory).into_iter().flatten().flatten();
    entries.map(|entry| text::lossy_path(entry.file_name().as_ref())).collect()
}
