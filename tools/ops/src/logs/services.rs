//! A service's log: what its manager kept of its output, and the files that it writes under /var/log.

use super::tail::Forward;
use super::{Query, Tail, file, journal, syslog};
use crate::host::files;
use crate::service::program::{self, End, Stderr};
use crate::service::{self, LogHints, Manager, Name, Result, container};
use crate::{sort, text};
use mcplet::text::rfc3339;
use std::path::Path;

const DIRECTORY: &str = "/var/log";
/// How the files in a service's directory end that are logs.
const ENDINGS: [&str; 5] = [".log", "_log", ".err", "/log", "/current"];
/// How many files are read in one call.
const MAX_FILES: usize = 5;
/// How many of a service's processes are looked into.
const MAX_PROCESSES: usize = 32;

/// Each source that could be read, the main one first. Those that could not are in its notes.
pub fn read(manager: &dyn Manager, name: Name, query: &Query) -> Result<Vec<Tail>> {
    if name.is_container() {
        return Ok(vec![read_container(name, query)?]);
    }
    let hints = manager.log_hints(name)?;
    let paths = own_files(name, &hints);
    let (paths, unread) = paths.split_at(paths.len().min(MAX_FILES));
    let mut sources: Vec<_> = paths.iter().map(|path| file::read(path, query)).collect();
    if !hints.units.is_empty() {
        let filter: Vec<_> = hints.units.iter().flat_map(|unit| ["--unit", unit]).collect();
        let source = format!("the journal of {}", hints.units.join(" and "));
        sources.insert(0, journal::search(&source, &filter, query));
    } else {
        let sender = Some(syslog::Sender { name: name.as_str().into(), tags: hints.tags });
        let sent = syslog::read(&Query { sender, ..query.clone() });
        if paths.is_empty() || sent.as_ref().is_ok_and(|tail| !tail.lines.is_empty()) {
            sources.push(sent);
        }
    }

    let (mut tails, mut notes) = (Vec::new(), Vec::from_iter(hints.doubt.map(String::from)));
    if paths.is_empty() && hints.units.is_empty() {
        let name = name.as_str();
        notes.push(format!(
            "found no file of {name} under {DIRECTORY}; any other must be allowed by its path. What a daemon sends under another name is in the source `system`"
        ));
    }
    if !unread.is_empty() {
        let unread = text::excerpt(&unread.join(", "), 600);
        notes.push(format!("it has more files, which can be read by their paths: {unread}"));
    }
    for source in sources {
        match source {
            Ok(tail) => tails.push(tail),
            Err(why) => notes.push(why),
        }
    }
    tails.first_mut().ok_or_else(|| notes.join("; "))?.notes.extend(notes);
    Ok(tails)
}

/// Whether the file at `path` is part of this service's log.
pub fn owns(manager: &dyn Manager, name: Name, path: &str) -> bool {
    let paths = manager.log_hints(name).map(|hints| own_files(name, &hints));
    paths.is_ok_and(|paths| paths.iter().any(|log| file::belongs_to(path, log)))
}

/// The logger's file, the files that the service has open, and those that bear its name, since a
/// dead service has none open. Those that are likely to hold errors come first.
fn own_files(name: Name, hints: &LogHints) -> Vec<String> {
    let name = service::stem(name.as_str());
    let mut paths = vec![format!("{DIRECTORY}/{name}.log"), format!("{DIRECTORY}/{name}.err")];
    for directory in files::entries(DIRECTORY).unwrap_or_default() {
        let at = format!("{DIRECTORY}/{directory}");
        if directory == name {
            let all = files::entries(&at).unwrap_or_else(|_| vec!["error.log".into()]);
            let all = all.into_iter().map(|file| format!("{at}/{file}"));
            paths.extend(all.filter(|path| ENDINGS.iter().any(|ending| path.ends_with(ending))));
        } else if name.starts_with(&directory) {
            // As in redis/redis-server.log, and postgresql/postgresql-15-main.log for an instance.
            paths.push(format!("{at}/{}.log", name.replace('@', "-")));
        }
    }
    // OpenWrt's /var is a link, and /proc shows where it leads.
    let real = std::fs::canonicalize(DIRECTORY).unwrap_or_else(|_| DIRECTORY.into());
    for &pid in hints.pids.iter().take(MAX_PROCESSES) {
        for path in service::written_files(pid).unwrap_or_default() {
            if let Ok(inside) = Path::new(&path).strip_prefix(&real)
                && !is_binary(&path)
            {
                paths.push(format!("{DIRECTORY}/{}", inside.display()));
            }
        }
    }
    // One that this account may not look at is kept, so that reading it says so.
    paths.retain(|path| std::fs::exists(path).unwrap_or(true) && Some(path) != hints.file.as_ref());
    let mut ranked: Vec<_> = paths
        .into_iter()
        .map(|path| (path.contains("access"), !path.contains("err"), path))
        .collect();
    sort::by(&mut ranked, Ord::cmp);
    ranked.dedup();
    hints.file.iter().cloned().chain(ranked.into_iter().map(|(_, _, path)| path)).collect()
}

fn is_binary(path: &str) -> bool {
    [".journal", "/wtmp", "/btmp", "/lastlog", "/lock"].iter().any(|ending| path.ends_with(ending))
}

fn read_container(name: Name, query: &Query) -> Result<Tail> {
    let mut tail = Tail::new(name.as_str(), query);
    let query = tail.query();
    let is_filtered = !query.contains.is_empty() || query.priority.is_some() || query.has_period();
    let options = [
        query.since.map(|time| format!("--since={}", rfc3339(time))),
        (!is_filtered).then(|| format!("--tail={}", query.wanted)),
    ];
    let mut arguments = vec!["logs", "--timestamps"];
    arguments.extend(options.iter().flatten().map(String::as_str));
    let command = container::command(name, &arguments)?;
    let command: Vec<_> = command.iter().map(String::as_str).collect();

    let (mut forward, mut last) = (Forward::new(&mut tail), Vec::new());
    let (end, mut output) = program::stream(&command, Stderr::Data, &mut |bytes| {
        bytes.clone_into(&mut last);
        forward.push(bytes)
    })?;
    forward.finish();
    match end {
        End::Exited(_) => {
            output.stderr = text::lossy(&last).lines().last().unwrap_or("").into();
            output.checked()?;
        }
        End::Late | End::Enough => {
            tail.note("these are not the newest lines; narrow the search with since")
        }
    }
    // Every line of the container's starts with its time. The rest are the engine's own remarks.
    tail.lines.retain(|line| line.starts_with(|char: char| char.is_ascii_digit()));
    Ok(tail)
}
