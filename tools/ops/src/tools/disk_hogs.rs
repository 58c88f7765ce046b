//! What takes the space, or the inodes, under a directory.

use super::rows::{ROOM, fit};
use super::{disk_usage, fail_about};
use crate::host::{self, mounts, walk};
use crate::text::{self, Quoted};
use mcplet::text::rfc3339;
use mcplet::{Call, Result, Schema, tool};
use std::time::{Duration, Instant};

const TIME_LIMIT: Duration = Duration::from_secs(10);
const PROGRESS_EVERY: Duration = Duration::from_millis(500);

#[derive(Schema)]
pub enum By {
    Size,
    FileCount,
}

#[derive(Schema)]
pub struct Hogs {
    host: &'static str,
    path: String,
    /// Something was not counted, so figures are lower bounds; the notes say what.
    partial: bool,
    notes: Vec<String>,
    total_bytes: u64,
    total_files: u64,
    /// The whole file system's, to compare with `total_bytes`.
    filesystem_used_bytes: u64,
    directories: Vec<Directory>,
    /// Always by size.
    files: Vec<File>,
    /// Directories to look at next, when time ran out.
    not_reached: Option<Vec<String>>,
}

#[derive(Schema)]
pub struct Directory {
    path: String,
    bytes: u64,
    /// Inodes of every kind, its own included.
    files: u64,
}

#[derive(Schema)]
pub struct File {
    path: String,
    bytes: u64,
    modified: String,
}

/// The largest directories and files under a path, by allocated bytes or by number of files. Stays
/// on one file system, reads no contents, and gives a partial result after 10 s.
#[tool(read_only, closed_world)]
pub fn disk_hogs(
    call: &Call,
    /// A directory's absolute path, such as a mount point from disk_usage.
    path: &str,
    /// Use file_count when inodes have run out.
    #[arg(default = "size")]
    by: By,
    /// Rows in each list.
    #[arg(default = 15, min = 1, max = 100)]
    limit: u32,
) -> Result<Hogs> {
    let space = disk_usage::locate(path)?;
    let rank: fn(walk::Usage) -> u64 = match by {
        By::Size => |usage| usage.bytes,
        By::FileCount => |usage| usage.files,
    };
    let start = Instant::now();
    let mut reported = Duration::ZERO;
    let mut watch = |seen: u64| {
        let elapsed = start.elapsed();
        if elapsed >= reported + PROGRESS_EVERY {
            reported = elapsed;
            call.progress(seen as f64, None, "files counted");
        }
        elapsed < TIME_LIMIT && !call.is_cancelled()
    };
    let mounts = disk_usage::mount_table()?;
    let mut survey = walk::survey(&space.path, &mounts, limit as usize, rank, &mut watch)
        .map_err(|error| fail_about("", path, &error))?;

    let mut notes = Vec::new();
    if let Some(directory) = &survey.stopped_in {
        notes.push(format!("time ran out in {}; ask for a smaller tree", Quoted(directory)));
    }
    if survey.unreadable.count > 0 {
        notes.push(format!(
            "entries that this account could not read: {}; that takes root or CAP_DAC_READ_SEARCH",
            survey.unreadable
        ));
    }
    if survey.too_deep > 0 {
        notes.push(format!("directories nested too deeply to enter: {}", survey.too_deep));
    }
    let partial = !notes.is_empty();
    if survey.other_file_systems.count > 0 {
        notes.push(format!("mounts not entered: {}", survey.other_file_systems));
    }
    let mount = mounts::holding(&mounts, &space.path);
    let is_whole =
        mount.is_some_and(|mount| mount.point == space.path && mount.root.as_os_str() == "/");
    let missing = space.used.saturating_sub(survey.total.bytes);
    // Less than this may be the file system's own records.
    if is_whole && !partial && missing > (space.used / 4).max(1 << 20) {
        notes.push(format!(
            "{} MiB is used but was not found; see deleted_open_files",
            missing >> 20
        ));
    }
    if survey.links_estimated {
        notes.push("too many hard links to remember; some count for their share of a file".into());
    }

    let directory = |walk::Found { path, usage, .. }| Directory {
        path,
        bytes: usage.bytes,
        files: usage.files,
    };
    let file = |walk::Found { path, usage, modified }| File {
        path,
        bytes: usage.bytes,
        modified: rfc3339(modified),
    };
    let mut directories = survey.directories.into_items().map(directory).collect();
    let mut files = survey.files.into_items().map(file).collect();
    if let count @ 1.. = fit(&mut directories, ROOM * 6 / 13) + fit(&mut files, ROOM * 6 / 13) {
        notes.push(format!("rows left out for length: {count}"));
    }
    fit(&mut survey.not_reached, ROOM / 13);
    Ok(Hogs {
        host: host::name(),
        path: text::clipped(space.path.display().to_string(), 200),
        partial,
        notes,
        total_bytes: survey.total.bytes,
        total_files: survey.total.files,
        filesystem_used_bytes: space.used,
        directories,
        files,
        not_reached: Some(survey.not_reached).filter(|paths| !paths.is_empty()),
    })
}
