//! Space that `df` counts and `du` cannot find.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, unseen_processes};
use crate::host::processes::Proc;
use crate::host::{self, walk};
use crate::{deadline, sort, text};
use mcplet::{Result, Schema, tool};
use rustix::fs::FileType;
use rustix::io::Errno;
use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::time::Duration;

/// A file on a hung mount would block the search for good.
const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_FILES: usize = 30;
const MAX_HOLDERS: usize = 10;

#[derive(Schema)]
pub struct Deleted {
    host: &'static str,
    total_bytes: u64,
    /// Largest first.
    files: Vec<File>,
    omitted: Option<u64>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct File {
    path: String,
    bytes: u64,
    /// Up to ten. The space returns when all have closed it.
    held_by: Vec<Holder>,
}

#[derive(Schema)]
pub struct Holder {
    pid: u32,
    program: String,
    fd: u32,
}

/// Deleted files that still take space because a process holds them open, and who holds them. Use
/// when disk_hogs finds less than disk_usage says is used.
#[tool(read_only, closed_world)]
pub fn deleted_open_files() -> Result<Deleted> {
    deadline::within("deleted files", TIME_LIMIT, search)
        .map_err(|error| fail(format_args!("cannot search the open files: {error}")))
}

fn search() -> std::io::Result<Deleted> {
    let proc = Proc::open()?;
    let mut by_inode = HashMap::new();
    let mut unseen = 0;
    for pid in proc.pids() {
        let mut unmeasured = false;
        let searched = proc.descriptors(pid, &mut |open| {
            // A memfd was never on a disk.
            let deleted = open.target.strip_suffix(b" (deleted)");
            let Some(path) = deleted.filter(|path| !path.starts_with(b"/memfd:")) else {
                return ControlFlow::Continue(());
            };
            match open.stat() {
                // A live file may be named so.
                Ok(stat)
                    if stat.st_nlink == 0 && FileType::from_raw_mode(stat.st_mode).is_file() =>
                {
                    let file = by_inode.entry((stat.st_dev, stat.st_ino)).or_insert_with(|| File {
                        path: text::lossy(path),
                        bytes: walk::allocated(&stat),
                        held_by: Vec::new(),
                    });
                    let is_new = file.held_by.last().is_none_or(|last| last.pid != pid);
                    if is_new && file.held_by.len() < MAX_HOLDERS {
                        file.held_by.push(Holder { pid, program: proc.name(pid), fd: open.fd });
                    }
                }
                Ok(_) | Err(Errno::NOENT) => {}
                Err(_) => unmeasured = true,
            }
            ControlFlow::Continue(())
        });
        unseen += u64::from(unmeasured || searched.is_err_and(|error| proc.conceals(pid, error)));
    }

    let mut files: Vec<File> = by_inode.into_values().collect();
    let total_bytes = files.iter().fold(0, |sum, file| text::MAX_EXACT.min(sum + file.bytes));
    sort::by_key(&mut files, |file| (Reverse(file.bytes), file.held_by[0].pid, file.held_by[0].fd));
    let found = files.len();
    files.truncate(MAX_FILES);
    fit(&mut files, ROOM);
    let omitted = nonzero(found - files.len());
    Ok(Deleted { host: host::name(), total_bytes, files, omitted, note: unseen_processes(unseen) })
}
