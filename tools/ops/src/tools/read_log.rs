//! The end of an allowed log.

use super::rows::{ROOM, fit, json_length};
use super::{fail, given};
use crate::config::{Config, KERNEL, SYSTEM};
use crate::logs::{self, Priority, Query, Tail};
use crate::service::{self, Name};
use crate::{clock, host, text};
use mcplet::text::rfc3339;
use mcplet::{Result, Schema, tool};

const DEFAULT_LINES: u32 = 50;
/// The room for a caller who asks for more lines than the default.
const LARGE_ROOM: usize = 40_000;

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
    /// The other places to which a service writes.
    files: Option<Vec<Part>>,
}

#[derive(Schema)]
struct Part {
    source: String,
    modified: Option<String>,
    lines: Vec<String>,
    notes: Vec<String>,
}

/// The last matching lines of a log, oldest first, with secrets masked. Goes on into rotated and gzip
/// files. A service's log includes its files under /var/log.
#[tool(read_only, closed_world)]
#[allow(clippy::too_many_arguments, reason = "they are the tool's parameters")]
pub fn read_log(
    #[state] config: &Config,
    /// "kernel", or what whoami lists: "system" (everything, cron too), a service, container:NAME or
    /// a file's path.
    source: &str,
    #[arg(default = DEFAULT_LINES, min = 1, max = 500)] lines: u32,
    /// Only lines that contain this text, in any case. Not a pattern.
    #[arg(max = 200)]
    contains: Option<&str>,
    /// An age such as 90m or 2d, or a time such as 2027-01-02T09:30:00Z.
    since: Option<&str>,
    /// As since.
    until: Option<&str>,
    /// Only lines of this level or worse.
    priority: Option<Priority>,
    /// The last lines before this boot.
    previous_boot: Option<bool>,
) -> Result<Log> {
    let time =
        |written| given(written).map(|it| clock::parse(it, host::now())).transpose().map_err(fail);
    let query = Query {
        since: time(since)?,
        until: time(until)?,
        priority,
        previous_boot: previous_boot == Some(true),
        ..Query::new(lines as usize, contains.filter(|text| !text.trim().is_empty()).unwrap_or(""))
    };
    if let Some(since) = query.since.filter(|&since| since > query.until.unwrap_or_else(host::now))
    {
        let (since, now) = (rfc3339(since), rfc3339(host::now()));
        return Err(fail(format_args!(
            "since ({since}) is after until, or after this host's time ({now})"
        )));
    }
    let tails = read(config, source.trim(), &query).map_err(fail)?;

    // Each source gets an equal share, and what a short one leaves goes to the others.
    let notes: usize = tails.iter().map(|tail| json_length(&tail.notes)).sum();
    let mut room = if lines > DEFAULT_LINES { LARGE_ROOM } else { ROOM }.saturating_sub(notes);
    let sizes: Vec<_> = tails.iter().map(|tail| json_length(&tail.lines)).collect();
    let mut parts = tails.into_iter().enumerate().map(|(index, tail)| {
        let share = room / (sizes.len() - index);
        let reserved: usize = sizes[index + 1..].iter().map(|&size| size.min(share)).sum();
        let (part, used) = present(tail, &query, room - reserved);
        room -= used;
        part
    });
    let Part { source, modified, lines, mut notes } = parts.next().expect("a log has a source");
    let files = Some(Vec::from_iter(parts)).filter(|files| !files.is_empty());
    if lines.is_empty() && files.iter().flatten().any(|file| !file.lines.is_empty()) {
        notes.push(
            "that is about this source only: the service's other files have lines; see `files`"
                .into(),
        );
    }
    Ok(Log { host: host::name(), source, modified, lines, notes, files })
}

/// Fails, with the remedy, if none of an allowed log can be read.
pub fn may_read(config: &Config, source: &str) -> service::Result<()> {
    read(config, source, &Query::new(1, "")).map(drop)
}

/// At least one source.
fn read(config: &Config, source: &str, query: &Query) -> service::Result<Vec<Tail>> {
    let tail = if source.eq_ignore_ascii_case(KERNEL) {
        logs::kernel::read(query)?
    } else if source.eq_ignore_ascii_case(SYSTEM) {
        config.permit_log(SYSTEM)?;
        logs::system(query)?
    } else if source.starts_with('/') {
        if !config.logs.iter().any(|allowed| includes(config, allowed, source)) {
            config.permit_log(source)?;
        }
        logs::file::read(source, query)?
    } else {
        config.permit_log(source)?;
        let name = Name::parse(source)?;
        return logs::services::read(service::manager_of(name, config.manager)?, name, query);
    };
    Ok(vec![tail])
}

/// Whether the file at `path` is part of an allowed file's or service's log.
fn includes(config: &Config, allowed: &str, path: &str) -> bool {
    match (Name::parse(allowed), config.manager) {
        (Ok(name), Some(manager)) if allowed != SYSTEM && !name.is_container() => {
            logs::services::owns(manager, name, path)
        }
        _ => allowed.starts_with('/') && logs::file::belongs_to(path, allowed),
    }
}

/// The newest lines that fit in `room` bytes, and how many of those they take.
fn present(tail: Tail, query: &Query, room: usize) -> (Part, usize) {
    let Tail {
        source, mut lines, mut notes, modified, searched, is_partial, is_count_secret, ..
    } = tail;
    if lines.is_empty() {
        let is_narrowed = query.has_period() || query.priority.is_some() || query.previous_boot;
        let hint = if query.contains.is_empty() { "" } else { "; `contains` is not a pattern" };
        notes.push(match searched {
            _ if is_count_secret => format!("no line matched{hint}"),
            0 if is_partial => "no line could be read".into(),
            0 if is_narrowed => "the log has no lines of that period or priority".into(),
            0 => "the log is empty".into(),
            _ => format!("0 of {searched} lines matched{hint}"),
        });
    }
    let dropped = fit(&mut lines, room);
    if dropped > 0 {
        notes.push(format!("older lines left out for length: {dropped}"));
    }
    lines.reverse();
    let used = json_length(&lines).min(room);
    let source = text::excerpt(&source, 300);
    (Part { source, modified: modified.map(rfc3339), lines, notes }, used)
}
