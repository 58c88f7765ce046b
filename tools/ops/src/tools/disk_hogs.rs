//! What takes the space, or the inodes, under a directory.

use super::{ROOM, disk_usage, fail, fit};
use crate::host::{self, walk};
use crate::text;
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
    host: String,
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
    /// A directory, such as a mount point from disk_usage.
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
        .map_err(|error| fail(format!("{}: {error}", text::quoted(path))))?;

    let mut notes = Vec::new();
    if let Some(directory) = survey.stopped_in.take() {
        let directory = text::quoted(&directory);
        notes.push(format!("time ran out in {directory}; ask for a smaller tree"));
    }
    for (count, what) in [
        (survey.unreadable, "entries that this account could not read"),
        (survey.too_deep, "directories nested too deeply to enter"),
    ] {
        if count > 0 {
            notes.push(format!("{what}: {count}"));
        }
    }
    let partial = !notes.is_empty();
    if survey.other_file_systems > 0 {
        notes.push(format!("mounts not entered: {}", survey.other_file_systems));
    }
    if survey.links_estimated {
        notes.push("too many hard links to remember; some count for their share of a file".into());
    }

    let directories = survey.directories.into_items().into_iter();
    let directories = directories.map(|found| Directory {
        path: found.path,
        bytes: found.usage.bytes,
        files: found.usage.files,
    });
    let files = survey.files.into_items().into_iter().map(|found| File {
        path: found.path,
        bytes: found.usage.bytes,
        modified: text::utc(found.modified),
    });
    fit(&mut survey.not_reached, ROOM / 13);
    let mut hogs = Hogs {
        host: host::name(),
        path: text::clipped(text::lossy_path(&space.path), 200),
        partial,
        notes,
        total_bytes: survey.total.bytes,
        total_files: survey.total.files,
        filesystem_used_bytes: space.used,
        directories: directories.collect(),
        files: files.collect(),
        not_reached: Some(survey.not_reached).filter(|paths| !paths.is_empty()),
    };
    let rows = |hogs: &Hogs| hogs.directories.len() + hogs.files.len();
    let found = rows(&hogs);
    fit(&mut hogs.directories, ROOM * 6 / 13);
    fit(&mut hogs.files, ROOM * 6 / 13);
    if let Some(count) = super::omitted(found, rows(&hogs)) {
        hogs.notes.push(format!("rows left out for length: {count}"));
    }
    Ok(hogs)
}
