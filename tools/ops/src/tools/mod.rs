//! The registry, a file for each tool, and what all their results share: each names the host, and
//! none outgrows what a model can take in.

mod check_port;
mod deleted_open_files;
mod disk_hogs;
mod disk_usage;
mod host_status;
mod http_check;
mod list_processes;
mod listening_ports;
mod network_status;
mod read_log;
mod restart_service;
mod service_status;
mod whoami;

use crate::host;
use mcplet::json::Writer;
use mcplet::{Error, Schema, Tool};
use std::fmt::Display;

pub const ALL: &[Tool] = &[
    whoami::whoami::TOOL,
    host_status::host_status::TOOL,
    disk_usage::disk_usage::TOOL,
    disk_hogs::disk_hogs::TOOL,
    deleted_open_files::deleted_open_files::TOOL,
    list_processes::list_processes::TOOL,
    listening_ports::listening_ports::TOOL,
    network_status::network_status::TOOL,
    check_port::check_port::TOOL,
    http_check::http_check::TOOL,
    service_status::service_status::TOOL,
    read_log::read_log::TOOL,
    restart_service::restart_service::TOOL,
];

/// The bytes of JSON that the lists of one result may take, which leaves room for the rest of it
/// within 16,000 characters.
const ROOM: usize = 13_000;

/// Drops the rows that do not fit in `room` bytes of JSON.
fn fit<T: Schema>(rows: &mut Vec<T>, room: usize) {
    let mut json = Writer::default();
    let fitting = rows.iter().take_while(|row| {
        row.write(&mut json);
        json.as_bytes().len() <= room
    });
    let count = fitting.count();
    rows.truncate(count);
}

/// How many of `total` rows are not `shown`, if any.
fn omitted(total: usize, shown: usize) -> Option<u64> {
    (total > shown).then(|| (total - shown) as u64)
}

/// An error that names the host, as results do: a client may have several of these servers.
fn fail(why: impl Display) -> Error {
    format!("{}: {why}", host::name()).into()
}

/// Says that some processes could not be looked into, so that a short list is not read as proof.
fn unseen_processes(denied: u64) -> Option<String> {
    let which = match denied {
        _ if host::processes::others_are_hidden() => "other accounts' processes (hidepid)".into(),
        0 => return None,
        _ => format!("the open files of {denied} processes"),
    };
    Some(format!(
        "Incomplete: this account may not see {which}. That takes root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH."
    ))
}

/// Bytes as GiB, to a hundredth.
fn gib(bytes: u64) -> f64 {
    ((bytes * 100 + (1 << 29)) >> 30) as f64 / 100.0
}

/// A share in whole percent, rounded up as `df` rounds it.
fn percent(part: u64, whole: u64) -> u64 {
    (part * 100).div_ceil(whole.max(1))
}
