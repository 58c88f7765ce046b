//! Adding up a directory tree as `du -x` does: metadata only, one file system, no symbolic links
//! followed, each hard-linked file once. Memory does not grow with the number of files.

use super::mounts::Mount;
use crate::text;
use crate::top::Top;
use rustix::fd::OwnedFd;
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RawDir, Stat};
use rustix::io::Errno;
use std::collections::HashMap;
use std::ffi::{CStr, OsStr};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Each level holds a descriptor and a buffer.
pub const MAX_DEPTH: usize = 200;
const BUFFER: usize = 16 * 1024;
/// About 5 MiB of records of hard links, each for 64 neighbouring inodes.
const MAX_LINK_RECORDS: usize = 180_000;
/// How many entries pass between two questions to the watcher.
const STRIDE: u64 = 128;
const MAX_NOT_REACHED: usize = 20;
const MAX_EXAMPLES: usize = 3;

const DIRECTORY: OFlags =
    OFlags::RDONLY.union(OFlags::DIRECTORY).union(OFlags::NOFOLLOW).union(OFlags::CLOEXEC);

/// Allocated bytes, and inodes of every kind.
#[derive(Clone, Copy, Default)]
pub struct Usage {
    pub bytes: u64,
    pub files: u64,
}

impl Usage {
    fn add(&mut self, other: Self) {
        self.bytes = (self.bytes + other.bytes).min(text::MAX_EXACT);
        self.files += other.files;
    }
}

pub struct Found {
    pub path: String,
    pub usage: Usage,
    /// Seconds since 1970.
    pub modified: u64,
}

/// Entries that were passed over.
#[derive(Default)]
pub struct Skipped {
    pub count: u64,
    examples: Vec<String>,
}

impl Skipped {
    fn add(&mut self, path: &Path) {
        self.count += 1;
        if self.examples.len() < MAX_EXAMPLES {
            self.examples.push(text::excerpt(&path.to_string_lossy(), 100));
        }
    }
}

impl fmt::Display for Skipped {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "{} ({})", self.count, text::Listed(&self.examples))
    }
}

/// What a walk found, and what it had to leave.
pub struct Survey {
    pub total: Usage,
    pub directories: Top<Found>,
    pub files: Top<Found>,
    pub unreadable: Skipped,
    pub too_deep: u64,
    pub other_file_systems: Skipped,
    /// Hard links were too many to remember, so some count for their share of the file.
    pub links_estimated: bool,
    /// The directory in which the watcher stopped the walk.
    pub stopped_in: Option<String>,
    /// Some of the root's own directories that the stopped walk never entered.
    pub not_reached: Vec<String>,
}

/// Walks `root`, which has no symbolic links in it, keeping `limit` files by size and `limit`
/// directories by `rank`. `watch` hears the count of entries so far, and returns whether to go on.
pub fn survey(
    root: &Path,
    mounts: &[Mount],
    limit: usize,
    rank: fn(Usage) -> u64,
    watch: &mut dyn FnMut(u64) -> bool,
) -> io::Result<Survey> {
    let directory = fs::open(root, DIRECTORY, Mode::empty())?;
    let stat = fs::fstat(&directory)?;
    let mut walk = Walk {
        survey: Survey {
            total: Usage::default(),
            directories: Top::new(limit),
            files: Top::new(limit),
            unreadable: Skipped::default(),
            too_deep: 0,
            other_file_systems: Skipped::default(),
            links_estimated: false,
            stopped_in: None,
            not_reached: Vec::new(),
        },
        path: root.to_owned(),
        mounts,
        root: stat,
        linked: HashMap::new(),
        seen: 0,
        rank,
        watch,
    };
    walk.survey.total = walk.directory(&directory, &stat, 0);
    Ok(walk.survey)
}

struct Walk<'a> {
    survey: Survey,
    /// The path of the entry in hand.
    path: PathBuf,
    mounts: &'a [Mount],
    root: Stat,
    /// Inode number / 64 to a bit for each of those inodes that has been counted.
    linked: HashMap<u64, u64>,
    seen: u64,
    rank: fn(Usage) -> u64,
    watch: &'a mut dyn FnMut(u64) -> bool,
}

impl Walk<'_> {
    fn directory(&mut self, directory: &OwnedFd, stat: &Stat, depth: usize) -> Usage {
        let mut total = usage(stat);
        let mut largest_child = 0;
        let mut buffer = Vec::with_capacity(BUFFER);
        let mut entries = RawDir::new(directory, buffer.spare_capacity_mut());
        let has_mounts = self.mounts.iter().any(|mount| mount.point.starts_with(&self.path));
        while let Some(entry) = entries.next() {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => {
                    self.missed(error);
                    break;
                }
            };
            let name = entry.file_name();
            if matches!(name.to_bytes(), b"." | b"..") {
                continue;
            }
            let stopped = self.must_stop();
            if stopped && (depth > 0 || self.survey.not_reached.len() == MAX_NOT_REACHED) {
                break;
            }
            self.path.push(OsStr::from_bytes(name.to_bytes()));
            // Even looking at the mount point of a hung file system would hang.
            if has_mounts && self.mounts.iter().any(|mount| mount.point == self.path) {
                self.survey.other_file_systems.add(&self.path);
            } else if !stopped {
                let (child, is_directory) = self.entry(directory, name, depth);
                total.add(child);
                if is_directory {
                    largest_child = largest_child.max((self.rank)(child));
                }
            } else if entry.file_type() == FileType::Directory {
                self.survey.not_reached.push(self.path.display().to_string());
            }
            self.path.pop();
        }
        // A directory that is all one subdirectory would only repeat that one's line.
        let rank = (self.rank)(total);
        if depth > 0 && rank > 0 && largest_child <= rank - rank / 100 {
            (self.survey.directories).offer(rank, || found(&self.path, total, stat));
        }
        total
    }

    /// What an entry adds to its directory, and whether it is a directory that was entered.
    fn entry(&mut self, parent: &OwnedFd, name: &CStr, depth: usize) -> (Usage, bool) {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::NO_AUTOMOUNT;
        let stat = match fs::statat(parent, name, flags) {
            Ok(stat) => stat,
            Err(error) => {
                self.missed(error);
                return (Usage::default(), false);
            }
        };
        if FileType::from_raw_mode(stat.st_mode) != FileType::Directory {
            return (self.file(&stat), false);
        }
        if stat.st_dev != self.root.st_dev {
            self.survey.other_file_systems.add(&self.path);
            return (Usage::default(), false);
        }
        if depth == MAX_DEPTH {
            self.survey.too_deep += 1;
        } else {
            match fs::openat(parent, name, DIRECTORY, Mode::empty()) {
                Ok(child) => return (self.directory(&child, &stat, depth + 1), true),
                Err(error) => self.missed(error),
            }
        }
        (usage(&stat), false)
    }

    #[allow(clippy::unnecessary_cast, reason = "`Stat` differs by architecture")]
    fn file(&mut self, stat: &Stat) -> Usage {
        let mut usage = usage(stat);
        if stat.st_nlink > 1 {
            let (record, bit) = (stat.st_ino as u64 / 64, 1 << (stat.st_ino % 64));
            if self.linked.len() < MAX_LINK_RECORDS || self.linked.contains_key(&record) {
                let bits = self.linked.entry(record).or_default();
                if *bits & bit != 0 {
                    return Usage::default();
                }
                *bits |= bit;
            } else {
                self.survey.links_estimated = true;
                usage.bytes /= stat.st_nlink as u64;
            }
        }
        if usage.bytes > 0 {
            (self.survey.files).offer(usage.bytes, || found(&self.path, usage, stat));
        }
        usage
    }

    fn must_stop(&mut self) -> bool {
        self.seen += 1;
        let due = self.seen.is_multiple_of(STRIDE) && self.survey.stopped_in.is_none();
        if due && !(self.watch)(self.seen) {
            self.survey.stopped_in = Some(self.path.display().to_string());
        }
        self.survey.stopped_in.is_some()
    }

    fn missed(&mut self, error: Errno) {
        // What was deleted during the walk takes no space.
        if error != Errno::NOENT {
            self.survey.unreadable.add(&self.path);
        }
    }
}

/// The bytes allocated to an inode.
#[allow(clippy::unnecessary_cast, reason = "`Stat` differs by architecture")]
pub fn allocated(stat: &Stat) -> u64 {
    (stat.st_blocks as u64).saturating_mul(512).min(text::MAX_EXACT)
}

fn usage(stat: &Stat) -> Usage {
    Usage { bytes: allocated(stat), files: 1 }
}

fn found(path: &Path, usage: Usage, stat: &Stat) -> Found {
    let modified = i128::from(stat.st_mtime).clamp(0, text::MAX_EXACT.into()) as u64;
    Found { path: path.display().to_string(), usage, modified }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn by_file_count(root: &Path, goes_on: bool) -> Survey {
        survey(root, &[], 5, |usage| usage.files, &mut |_| goes_on).unwrap()
    }

    #[test]
    fn a_stopped_walk_names_the_directories_that_it_did_not_reach() {
        let root = tempfile::tempdir().unwrap();
        for directory in ["a", "b", "c"].map(|name| root.path().join(name)) {
            std::fs::create_dir(&directory).unwrap();
            for file in 0..2 * STRIDE {
                std::fs::write(directory.join(file.to_string()), "").unwrap();
            }
        }
        let survey = by_file_count(root.path(), false);
        assert_eq!(survey.total.files, STRIDE);
        assert_eq!(survey.not_reached.len(), 2);
        assert!(!survey.not_reached.contains(&survey.stopped_in.unwrap()));
    }

    #[test]
    fn a_tree_deeper_than_the_limit_is_marked() {
        let root = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(root.path().join("d/".repeat(MAX_DEPTH + 5))).unwrap();
        let survey = by_file_count(root.path(), true);
        assert_eq!(survey.too_deep, 1);
    }
}
