//! The names of the files that changed under /etc.

use super::{Kind, Timeline};
use crate::deadline;
use crate::service::Result;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

const LIMIT: Duration = Duration::from_secs(5);
const MAX_ENTRIES: usize = 50_000;
const MAX_DEPTH: usize = 16;

#[derive(Debug, Default)]
struct Walk {
    since: i64,
    changed: Vec<(i64, String)>,
    entries: usize,
    unread: Vec<PathBuf>,
}

pub fn read(timeline: &mut Timeline) -> Result<()> {
    let mut walk = Walk { since: timeline.since as i64, ..Walk::default() };
    let job = move || {
        walk.visit(Path::new("/etc"), &std::fs::metadata("/etc")?, 0);
        Ok(walk)
    };
    let walk = deadline::within("/etc", LIMIT, job).map_err(|error| error.to_string())?;
    for (time, what) in &walk.changed {
        timeline.add(*time as u64, Kind::File, what);
    }
    match &walk.unread[..] {
        [] => Ok(()),
        [first, rest @ ..] => {
            Err(format!("could not read {} and {} more directories", first.display(), rest.len()))
        }
    }
}

impl Walk {
    /// Gives the time of the last change to `path` itself. It is the inode's time, which also moves
    /// for `chmod` and for a file that is moved into place with an old date.
    fn visit(&mut self, path: &Path, metadata: &std::fs::Metadata, depth: usize) -> i64 {
        self.entries += 1;
        let (time, mut newest_inside) = (metadata.ctime(), 0);
        // etckeeper's history, runit's state and lock files change all the time, and are not settings.
        let is_lock = path.extension().is_some_and(|ending| ending == "lock");
        if path.ends_with(".git") || path.ends_with("supervise") || is_lock {
            return time;
        }
        if metadata.is_dir() {
            match std::fs::read_dir(path) {
                Ok(entries) if depth < MAX_DEPTH && self.entries < MAX_ENTRIES => {
                    for entry in entries.flatten() {
                        if let Ok(metadata) = entry.metadata() {
                            newest_inside =
                                newest_inside.max(self.visit(&entry.path(), &metadata, depth + 1));
                        }
                    }
                }
                _ => self.unread.push(path.into()),
            }
        }
        // A directory is named only if no entry explains its change, as when one was deleted.
        if time >= self.since && time > newest_inside + 1 {
            let how = if metadata.is_dir() { "/ (its entries or its mode)" } else { "" };
            self.changed.push((time, format!("{}{how}", path.display())));
        }
        time
    }
}
