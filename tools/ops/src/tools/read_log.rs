//! The end of an allowed log.

use super::fail;
use super::rows::{ROOM, fit, omitted};
use crate::config::{Config, KERNEL};
use crate::deadline;
use crate::host::{self, kernel_log, tail::Tail};
use crate::service::Name;
use crate::text::{self, Quoted, add};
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
    host: &'static str,
    /// Where the lines came from.
    source: String,
    /// When the file last changed.
    modified: Option<String>,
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
    #[arg(default = DEFAULT_LINES, min = 1, max = 500)] lines: u32,
    /// Only lines that contain this text, in any case. Not a pattern.
    #[arg(max = 200)]
    contains: Option<&str>,
) -> Result<Log> {
    let mut tail = Tail::new(lines as usize, contains.unwrap_or(""));
    let source = if source.eq_ignore_ascii_case(KERNEL) {
        add!(tail.notes, "times are seconds since boot, which was {} s ago", host::uptime() as u64);
        kernel(&mut tail)
    } else {
        allowed(config, source, &mut tail)
    }
    .map_err(fail)?;

    let mut notes = tail.notes;
    if tail.searched == 0 {
        add!(notes, "the log is empty; it may have just been rotated");
    } else if tail.lines.is_empty() {
        add!(notes, "0 of {} lines matched; `contains` is not a pattern", tail.searched);
    }
    if tail.gave_up {
        add!(notes, "only the end of the log was searched; older lines may match");
    }
    let found = tail.lines.len();
    fit(&mut tail.lines, if lines > DEFAULT_LINES { LARGE_ROOM } else { ROOM });
    if let Some(count) = omitted(found, tail.lines.len()) {
        add!(notes, "older lines left out for length: {count}");
    }
    tail.lines.reverse();
    Ok(Log {
        host: host::name(),
        source,
        modified: tail.modified.map(text::utc),
        lines: tail.lines,
        notes,
    })
}

/// Where the lines came from.
type Read = std::result::Result<String, String>;

fn kernel(tail: &mut Tail) -> Read {
    let path = kernel_log::PATH;
    kernel_log::read(tail).map_err(|error| match error.kind() {
        ErrorKind::PermissionDenied => {
            format!("this account may not read {path}; that takes root or CAP_SYSLOG")
        }
        _ => format!("cannot read {path}: {error}"),
    })?;
    Ok(KERNEL.into())
}

fn allowed(config: &Config, source: &str, tail: &mut Tail) -> Read {
    config.permit_log(source)?;
    if source.starts_with("/") {
        let (path, mut lent) = (source.to_owned(), std::mem::take(tail));
        let read = move || lent.read_file(&path).map(|()| lent);
        *tail = deadline::within(source, TIME_LIMIT, read)
            .map_err(|error| format!("cannot read {}: {error}", Quoted(source)))?;
        return Ok(source.into());
    }
    let (manager, name) = (config.manager()?, Name::parse(source)?);
    // A misspelt name must not look like a quiet service.
    manager.status(name)?;
    manager.log(name, tail)
}
