//! The registry, a file for each tool, and what all their results share: each names the host, and
//! none outgrows what a model can take in.

mod check_port;
mod connections;
mod deleted_open_files;
mod disk_hogs;
mod disk_usage;
mod dns_check;
mod firewall_status;
mod host_status;
mod http_check;
mod inspect_process;
mod list_processes;
mod listening_ports;
mod network_status;
mod read_config;
mod read_log;
mod recent_changes;
mod restart_service;
mod rows;
mod service_status;
mod symptoms;
mod whoami;

pub use read_log::may_read as may_read_log;

use crate::host;
use crate::text::Quoted;
use mcplet::{Error, Tool};
use std::fmt::Display;

pub const ALL: &[Tool] = &[
    whoami::whoami::TOOL,
    host_status::host_status::TOOL,
    disk_usage::disk_usage::TOOL,
    disk_hogs::disk_hogs::TOOL,
    deleted_open_files::deleted_open_files::TOOL,
    list_processes::list_processes::TOOL,
    inspect_process::inspect_process::TOOL,
    listening_ports::listening_ports::TOOL,
    connections::connections::TOOL,
    network_status::network_status::TOOL,
    firewall_status::firewall_status::TOOL,
    dns_check::dns_check::TOOL,
    check_port::check_port::TOOL,
    http_check::http_check::TOOL,
    read_config::read_config::TOOL,
    service_status::service_status::TOOL,
    read_log::read_log::TOOL,
    recent_changes::recent_changes::TOOL,
    restart_service::restart_service::TOOL,
];

/// An optional text, unless it is blank: models and proxies send `""` for what they leave out.
fn given(argument: Option<&str>) -> Option<&str> {
    argument.map(str::trim_ascii).filter(|text| !text.is_empty())
}

/// An optional port or pid, unless it is 0: that is the placeholder for a number.
fn given_number<T: Default + PartialEq>(argument: Option<T>) -> Option<T> {
    argument.filter(|number| *number != T::default())
}

/// An error that names the host, as results do: a client may have several of these servers.
fn fail(why: impl Display) -> Error {
    format_args!("{}: {why}", host::name()).into()
}

/// Like [`fail`], about something that the caller wrote.
fn fail_about(what: &str, written: &str, why: &dyn Display) -> Error {
    fail(format_args!("{what}{}: {why}", Quoted(written)))
}

fn unreadable_sockets(error: std::io::Error) -> Error {
    fail(format_args!("cannot read the sockets in /proc/net: {error}"))
}

/// What it takes to look into another account's process.
const RIGHT_TO_INSPECT: &str = "root, or CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";

/// Says that some processes could not be looked into, so that a short list is not read as proof.
fn unseen_processes(unseen: u64) -> Option<String> {
    let which = match unseen {
        _ if host::processes::others_are_hidden() => "other accounts' processes (hidepid)".into(),
        0 => return None,
        _ => format!("the open files and I/O of {unseen} processes"),
    };
    Some(format!("Incomplete: this account may not see {which}. That takes {RIGHT_TO_INSPECT}."))
}

/// Bytes as GiB, to a hundredth.
fn gib(bytes: u64) -> f64 {
    ((bytes * 100 + (1 << 29)) >> 30) as f64 / 100.0
}

/// A share in whole percent, rounded up as `df` rounds it.
fn percent(part: u64, whole: u64) -> u64 {
    (part * 100).div_ceil(whole.max(1))
}
