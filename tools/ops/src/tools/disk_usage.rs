//! How full the file systems are.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, fail_about, gib, given, percent};
use crate::host::accounts::Accounts;
use crate::host::mounts::{self, Mount, Space};
use crate::{deadline, host, sort, text};
use mcplet::{Result, Schema, tool};
use std::cmp::Reverse;
use std::io::{self, ErrorKind};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::{Duration, Instant};

/// What each further mount gets once hung ones have used up the deadline.
const SHORT_WAIT: Duration = Duration::from_millis(250);

#[derive(Default, Schema)]
pub struct DiskUsage {
    pub warnings: Vec<String>,
    host: &'static str,
    /// Fullest first.
    filesystems: Vec<FileSystem>,
    omitted: Option<u64>,
    /// `MODE OWNER:GROUP PATH` of the path, and then of each directory above it.
    permissions: Option<Vec<String>>,
}

#[derive(Schema)]
pub struct FileSystem {
    mount: String,
    device: String,
    kind: String,
    used_percent: u64,
    total_gib: f64,
    used_gib: f64,
    /// What an unprivileged account may still write.
    free_gib: f64,
    total_bytes: u64,
    used_bytes: u64,
    free_bytes: u64,
    /// 0 where the file system has no fixed number.
    inodes_total: u64,
    inodes_used: u64,
    inodes_free: u64,
    inodes_used_percent: u64,
    read_only: bool,
}

/// Space and inodes, used and free, for one path's file system or for every real one, fullest
/// first. With a path, also the mode and owner of it and of each directory above it.
#[tool(read_only, closed_world)]
pub fn disk_usage(
    /// Any absolute path on the file system. Omit for all.
    path: Option<&str>,
) -> Result<DiskUsage> {
    let mounts = mount_table()?;
    let mut usage = DiskUsage::default();
    // A directory's name may end with a space, so the path is used as it was written.
    match given(path).and(path) {
        Some(path) => {
            let space = locate(path)?;
            usage.add(mounts::holding(&mounts, &space.path), &space);
            match permissions(space.path) {
                Ok(rows) => usage.permissions = Some(rows),
                Err(error) => usage.warnings.push(format!("cannot read its permissions: {error}")),
            }
        }
        None => usage = DiskUsage::of_every_mount(&mounts),
    }
    usage.host = host::name();
    sort::by_key(&mut usage.filesystems, |row| {
        Reverse(row.used_percent.max(row.inodes_used_percent))
    });
    usage.omitted = nonzero(fit(&mut usage.filesystems, ROOM - ROOM / 4));
    Ok(usage)
}

/// "Permission denied" names a file, but the cause is often a directory above it.
fn permissions(path: PathBuf) -> io::Result<Vec<String>> {
    deadline::within(&path.display().to_string(), deadline::FILE_SYSTEM, move || {
        let (users, groups, mut rows) = (Accounts::read(), Accounts::groups(), Vec::new());
        for step in path.ancestors() {
            let metadata = step.metadata()?;
            let (owner, group) = (users.name(metadata.uid()), groups.name(metadata.gid()));
            let step = text::excerpt(&step.to_string_lossy(), 200);
            rows.push(format!("{:o} {owner}:{group} {step}", metadata.mode() & 0o7777));
        }
        fit(&mut rows, ROOM / 2);
        Ok(rows)
    })
}

pub fn mount_table() -> Result<Vec<Mount>> {
    mounts::all().map_err(|error| fail(format_args!("cannot read the mounts in /proc: {error}")))
}

/// The file system that holds a path which a caller gave.
pub fn locate(path: &str) -> Result<Space> {
    if !path.starts_with('/') {
        return Err(fail_about("", path, &"expected an absolute path"));
    }
    mounts::space(path.as_ref(), deadline::FILE_SYSTEM).map_err(|why| fail_about("", path, &why))
}

impl DiskUsage {
    pub fn of_every_mount(mounts: &[Mount]) -> Self {
        let until = Instant::now() + deadline::FILE_SYSTEM;
        let (mut usage, mut denied) = (Self::default(), 0);
        for mount in mounts::real(mounts) {
            let wait = until.saturating_duration_since(Instant::now());
            match mounts::space(&mount.point, wait.max(SHORT_WAIT)) {
                Ok(space) if space.total == 0 => {}
                Ok(space) => usage.add(Some(mount), &space),
                Err(error) if error.kind() == ErrorKind::PermissionDenied => denied += 1,
                Err(error) => usage.warnings.push(format!("{}: {error}", mount.point.display())),
            }
        }
        // The mount that holds a chroot's root is not in its table.
        if mounts::holding(mounts, "/".as_ref()).is_none() {
            match mounts::space("/".as_ref(), SHORT_WAIT) {
                Ok(space) => usage.add(None, &space),
                Err(error) => usage.warnings.push(format!("/: {error}")),
            }
        }
        if let more @ 1.. = fit(&mut usage.warnings, ROOM / 4) {
            usage.warnings.push(format!("{more} more warnings about mounts were left out"));
        }
        if denied > 0 {
            usage.warnings.push(format!("this account may not look at {denied} of the mounts"));
        }
        usage
    }

    /// Adds a row, and any warning about it. In a chroot, a path may have no visible mount.
    fn add(&mut self, mount: Option<&Mount>, space: &Space) {
        let point = mount.map_or("/".into(), |mount| mount.point.to_string_lossy());
        let inodes_used = space.inodes.saturating_sub(space.inodes_free);
        let row = FileSystem {
            mount: point.to_string(),
            device: mount.map_or("unknown", |mount| &mount.source).into(),
            kind: mount.map_or("unknown", |mount| &mount.kind).into(),
            used_percent: percent(space.used, space.used + space.free),
            total_gib: gib(space.total),
            used_gib: gib(space.used),
            free_gib: gib(space.free),
            total_bytes: space.total,
            used_bytes: space.used,
            free_bytes: space.free,
            inodes_total: space.inodes,
            inodes_used,
            inodes_free: space.inodes_free,
            inodes_used_percent: percent(inodes_used, space.inodes),
            read_only: space.read_only,
        };
        if !mount.is_some_and(Mount::is_image) {
            for (share, of, by) in [
                (row.used_percent, "space", "size"),
                (row.inodes_used_percent, "inodes", "file_count"),
            ] {
                if share >= 90 {
                    let warning =
                        format!("{point} has used {share}% of its {of}; see disk_hogs by {by}");
                    self.warnings.push(warning);
                }
            }
            if mount.is_some_and(Mount::is_read_only_disk) {
                self.warnings
                    .push(format!("{point} is read-only; if not by design, see the kernel log"));
            }
        }
        self.filesystems.push(row);
    }
}
