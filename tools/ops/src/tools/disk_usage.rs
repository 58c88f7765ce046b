//! How full the file systems are.

use super::{ROOM, fail, fit, gib, omitted, percent};
use crate::host::mounts::{self, Mount, Space};
use crate::top::Top;
use crate::{deadline, host, text};
use mcplet::{Result, Schema, tool};
use std::io::ErrorKind;
use std::path::Path;
use std::time::{Duration, Instant};

/// What each further mount gets once hung ones have used up the deadline.
const SHORT_WAIT: Duration = Duration::from_millis(250);

#[derive(Schema)]
pub struct DiskUsage {
    pub warnings: Vec<String>,
    host: String,
    /// Fullest first.
    filesystems: Vec<FileSystem>,
    omitted: Option<u64>,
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
    read_only: bool,
}

/// Space and inodes, used and free, for one path's file system or for every real one, fullest
/// first.
#[tool(read_only, closed_world)]
pub fn disk_usage(
    /// Any path on the file system. Omit for all.
    path: Option<&str>,
) -> Result<DiskUsage> {
    let mounts = mount_table()?;
    let Some(path) = path else {
        return Ok(every_mount(&mounts));
    };
    let space = locate(path)?;
    let mut usage = DiskUsage::new();
    let row = usage.describe(mounts::holding(&mounts, &space.path), &space);
    usage.filesystems.push(row);
    Ok(usage)
}

pub fn mount_table() -> Result<Vec<Mount>> {
    mounts::all().map_err(|error| fail(format!("cannot read the mounts in /proc: {error}")))
}

/// The file system that holds a path which a caller gave.
pub fn locate(path: &str) -> Result<Space> {
    mounts::space(Path::new(path), deadline::FILE_SYSTEM)
        .map_err(|error| fail(format!("{}: {error}", text::quoted(path))))
}

pub fn every_mount(mounts: &[Mount]) -> DiskUsage {
    let until = Instant::now() + deadline::FILE_SYSTEM;
    let mut usage = DiskUsage::new();
    let mut fullest = Top::new(100);
    let mut denied = 0;
    for mount in mounts::real(mounts) {
        let wait = until.saturating_duration_since(Instant::now());
        match mounts::space(&mount.point, wait.max(SHORT_WAIT)) {
            Ok(space) if space.total == 0 => {}
            Ok(space) => {
                let row = usage.describe(Some(mount), &space);
                let inodes = percent(row.inodes_used, row.inodes_total);
                fullest.offer(row.used_percent.max(inodes), || row);
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => denied += 1,
            Err(error) => {
                let point = text::lossy_path(&mount.point);
                usage.warnings.push(format!("{point}: {error}"));
            }
        }
    }
    if denied > 0 {
        let warning = format!("this account may not look at {denied} of the mounts");
        usage.warnings.push(warning);
    }
    let total = fullest.offered;
    usage.filesystems = fullest.into_items();
    fit(&mut usage.warnings, ROOM / 4);
    fit(&mut usage.filesystems, ROOM - ROOM / 4);
    usage.omitted = omitted(total, usage.filesystems.len());
    usage
}

impl DiskUsage {
    fn new() -> Self {
        Self { warnings: Vec::new(), host: host::name(), filesystems: Vec::new(), omitted: None }
    }

    /// Makes a row, and adds any warning about it. In a chroot, a path may have no visible mount.
    fn describe(&mut self, mount: Option<&Mount>, space: &Space) -> FileSystem {
        let row = FileSystem {
            mount: mount.map_or("/".into(), |mount| text::lossy_path(&mount.point)),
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
            inodes_used: space.inodes.saturating_sub(space.inodes_free),
            inodes_free: space.inodes_free,
            read_only: space.read_only,
        };
        if mount.is_some_and(Mount::is_image) {
            return row;
        }
        let point = &row.mount;
        for (share, of, by) in [
            (row.used_percent, "space", "size"),
            (percent(row.inodes_used, row.inodes_total), "inodes", "file_count"),
        ] {
            if share >= 90 {
                let warning =
                    format!("{point} has used {share}% of its {of}; see disk_hogs by {by}");
                self.warnings.push(warning);
            }
        }
        // A read-only view of a writable disk, as in a sandboxed unit, is no fault.
        let disk_is_read_only = mount.is_some_and(|mount| {
            mount.source.starts_with("/dev/") && mount.options.split(',').next() == Some("ro")
        });
        if disk_is_read_only {
            let warning = format!("{point} is read-only; if not by design, see the kernel log");
            self.warnings.push(warning);
        }
        row
    }
}
