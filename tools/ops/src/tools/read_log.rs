//! The end of an allowed log.

use super::{ROOM, fail, fit};
use crate::config::{Config, KERNEL};
use crate::host::{self, kernel_log, tail::Tail};
use crate::service::Name;
use crate::{deadline, text};
use mcplet::{Result, Schema, tool};
use std::io::ErrorKind;
use std::time::Duration;

const DEFAULT_LINES: u32 = 50;
/// The room for a caller who asks for more lines than the default.
const LARGE_ROOM: usize = 40_000;
/// Searching a file on a slow card takes longer than one question to it.
const TIME_LIMIT: Duration = Duration::from_secs(10);

#[derive(Schema)]
pub struct Log {
    host: String,
    /// Where the lines came from.
    source: String,
    /// Oldest first.
    lines: Vec<String>,
    notes: Vec<String>,
}

/// The last lines of the kernel log, a service's log or a log file, oldest first.
#[tool(read_only, closed_world)]
pub fn read_log(
    #[state] config: &Config,
    /// "kernel", or a service name or file path that whoami lists.
    source: &str,
    #[arg(default = 50, min = 1, max = 500)] lines: u32,
    /// Only lines that contain this text, in any case. Not a pattern.
    #[arg(max = 200)]
    contains: Option<&str>,
) -> Result<Log> {
    let tail = Tail::new(lines as usize, contains.unwrap_or(""));
    let mut notes = Vec::new();
    let (source, mut tail) = if source.eq_ignore_ascii_case(KERNEL) {
        let uptime = host::uptime() as u64;
        notes.push(format!("times are seconds since boot, which was {uptime} s ago"));
        kernel(tail)
    } else {
        config.permit_log(source).and_then(|()| allowed(config, source, tail))
    }
    .map_err(fail)?;

    if tail.gave_up {
        notes.push("only the end of the log was searched; older lines may match".into());
    }
    let found = tail.lines.len();
    fit(&mut tail.lines, if lines > DEFAULT_LINES { LARGE_ROOM } else { ROOM });
    if let Some(count) = super::omitted(found, tail.lines.len()) {
        notes.push(format!("older lines left out for length: {count}"));
    }
    tail.lines.reverse();
    Ok(Log { host: host::name(), source, lines: tail.lines, notes })
}

/// Where the lines came from, and the lines.
type Read = std::result::Result<(String, Tail), String>;

fn kernel(mut tail: Tail) -> Read {
    let path = kernel_log::PATH;
    kernel_log::read(&mut tail).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            format!("this account may not read {path}; that takes root or CAP_SYSLOG")
        }
        _ => format!("cannot read {path}: {error}"),
    })?;
    Ok((KERNEL.into(), tail))
}

fn allowed(config: &Config, source: &str, mut tail: Tail) -> Read {
    if source.starts_with('/') {
        let path = source.to_owned();
        let read = move || tail.read_file(&path).map(|()| (path, tail));
        return deadline::within(source, TIME_LIMIT, read)
            .map_err(|error| format!("cannot read {}: {error}", text::quoted(source)));
    }
    let (manager, name) = (config.manager()?, Name::parse(source)?);
    // A misspelt name must not look like a quiet service.
    manager.status(name)?;
    Ok((manager.log(name, &mut tail)?, tail))
}
