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

/// `useradd` and its kin leave such a copy beside each file that they change.
fn is_account_backup(path: &Path) -> bool {
    let copies = ["passwd-", "shadow-", "group-", "gshadow-", "subuid-", "subgid-"];
    copies.iter().any(|name| path.ends_with(name))
}

impl Walk {
    /// Gives the time of the last change to `path` itself. It is the inode's time, which also moves
    /// for `chmod` and for a file that is moved into place with an old date.
    fn visit(&mut self, path: &Path, metadata: &std::fs::Metadata, depth: usize) -> i64 {
        self.entries += 1;
        let (time, mut newest_inside) = (metadata.ctime(), 0);
        // etckeeper's history, runit's state and lock files change all the time, and are not settings.
        let is_lock = path.extension().is_some_and(|ending| ending == "lock");
        if path.ends_with(".git")
            || path.ends_with("supervise")
            || is_lock
            || is_account_backup(path)
        {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copies_that_useradd_leaves_are_not_changes() {
        let etc = tempfile::tempdir().unwrap();
        for name in ["passwd-", "gshadow-", "passwd"] {
            std::fs::write(etc.path().join(name), "").unwrap();
        }
        let mut walk = Walk::default();
        walk.visit(etc.path(), &etc.path().metadata().unwrap(), 0);
        let names: Vec<_> = walk.changed.iter().flat_map(|it| it.1.rsplit('/').next()).collect();
        assert_eq!(names, ["passwd"]);
    }
}
