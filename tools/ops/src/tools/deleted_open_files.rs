//! Space that `df` counts and `du` cannot find.

use super::rows::{ROOM, Rows};
use super::{fail_with, unseen_processes};
use crate::host::processes::{Descriptor, Proc};
use crate::host::{self, files, walk};
use crate::table::Table;
use crate::{deadline, text};
use mcplet::{Encoded, Result, Schema, tool};
use rustix::fs::{AtFlags, FileType};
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
    files: Encoded<[File]>,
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
    fd: u64,
}

/// Deleted files that still take space because a process holds them open, and who holds them. Use
/// when disk_hogs finds less than disk_usage says is used.
#[tool(read_only, closed_world)]
pub fn deleted_open_files() -> Result<Box<Deleted>> {
    deadline::within("deleted files", TIME_LIMIT, search)
        .map_err(|error| fail_with("cannot search the open files: ", &error))
}

#[allow(clippy::unnecessary_cast, reason = "`Stat` differs by architecture")]
fn search() -> std::io::Result<Deleted> {
    let proc = Proc::open()?;
    let mut files: Vec<File> = Vec::new();
    // Device and inode, folded into one key, to a place in `files`, from 1.
    let mut places = Table::default();
    let mut visit = |open: Descriptor| {
        let Some(path) = open.target.strip_suffix(b" (deleted)") else {
            return;
        };
        let Ok(stat) = rustix::fs::statat(open.directory, open.name, AtFlags::empty()) else {
            return;
        };
        // A live file may be named so, and a memfd was never on a disk.
        let regular = files::kind(&stat) == FileType::RegularFile;
        if !regular || stat.st_nlink > 0 || path.starts_with(b"/memfd:") {
            return;
        }
        let key = stat.st_ino as u64 ^ (stat.st_dev as u64).reverse_bits();
        let Some(place) = places.entry(key, usize::MAX) else { return };
        if *place == 0 {
            *place = files.len() as u64 + 1;
            files.push(File {
                path: text::lossy(path),
                bytes: walk::allocated(&stat),
                held_by: Vec::new(),
            });
        }
        let holders = &mut files[*place as usize - 1].held_by;
        if holders.len() < MAX_HOLDERS && holders.last().is_none_or(|last| last.pid != open.pid) {
            holders.push(Holder {
                pid: open.pid,
                program: proc.name(open.pid),
                fd: open.fd.into(),
            });
        }
    };
    let mut denied = 0;
    for pid in proc.pids() {
        denied += u64::from(!proc.descriptors(pid, &mut |open| {
            visit(open);
            true
        }));
    }

    let mut total_bytes = 0;
    let mut largest = Rows::new(MAX_FILES);
    for file in &files {
        total_bytes = text::MAX_EXACT.min(total_bytes + file.bytes);
        largest.offer(file.bytes, file);
    }
    Ok(Deleted {
        host: host::name(),
        total_bytes,
        files: largest.list(ROOM),
        omitted: largest.omitted(),
        note: unseen_processes(denied),
    })
}
