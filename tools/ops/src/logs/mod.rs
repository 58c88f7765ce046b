//! Logs of every kind, as their last lines that match a query. It knows nothing of policy.
//!
//! Each source offers blocks of lines to a [`Tail`], which filters and masks them. No line reaches
//! a caller any other way.

pub mod file;
mod grep;
mod gzip;
pub mod journal;
pub mod kernel;
pub mod services;
pub mod syslog;
mod tail;

pub use tail::{Priority, Query, Tail};

use crate::service::{self, Result};

/// Everything that the host logs.
pub fn system(query: &Query) -> Result<Tail> {
    if service::is_systemd_running() {
        journal::search("the journal", &[], query)
    } else {
        syslog::read(query)
    }
}
