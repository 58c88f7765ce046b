//! How full the file systems are.

use super::rows::{ROOM, Rows, fit};
use super::{fail_about, fail_with, gib, given, percent};
use crate::host::mounts::{self, Mount, Space};
use crate::text::{self, add};
use crate::{deadline, host};
use mcplet::{Encoded, Result, Schema, tool};
use std::io::ErrorKind;
use std::time::{Duration, Instant};

/// What each further mount gets once hung ones have used up the deadline.
const SHORT_WAIT: Duration = Duration::from_millis(250);

#[derive(Schema)]
pub struct DiskUsage {
    warnings: Vec<String>,
    host: &'static str,
    /// Fullest first.
    filesystems: Encoded<[FileSystem<'static>]>,
    omitted: Option<u64>,
}

#[derive(Schema)]
pub struct FileSystem<'a> {
    mount: &'a str,
    device: &'a str,
    kind: &'a str,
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
/// first.
#[tool(read_only, closed_world)]
pub fn disk_usage(
    /// Any absolute path on the file system. Omit for all.
    path: Option<&str>,
) -> Result<DiskUsage> {
    let mounts = mount_table()?;
    let (mut warnings, mut rows) = (Vec::new(), Rows::new(100));
    if let Some(path) = given(path) {
        let space = locate(path)?;
        describe(mounts::holding(&mounts, &space.path), &space, &mut rows, &mut warnings);
    } else {
        every_mount(&mounts, &mut rows, &mut warnings);
    }
    let filesystems = rows.list(ROOM - ROOM / 4);
    Ok(DiskUsage { warnings, host: host::name(), filesystems, omitted: rows.omitted() })
}

pub fn mount_table() -> Result<Vec<Mount>> {
    mounts::all().map_err(|error| fail_with("cannot read the mounts in /proc: ", &error))
}

/// The file system that holds a path which a caller gave.
pub fn locate(path: &str) -> Result<Box<Space>> {
    if !path.starts_with("/") {
        return Err(fail_about("", path, &"expected an absolute path"));
    }
    let space = mounts::space(path.as_bytes(), deadline::FILE_SYSTEM);
    space.map_err(|error| fail_about("", path, &error))
}

pub fn every_mount(mounts: &[Mount], rows: &mut Rows, warnings: &mut Vec<String>) {
    let until = Instant::now() + deadline::FILE_SYSTEM;
    let mut denied = 0_u64;
    for mount in mounts::real(mounts) {
        let wait = until.saturating_duration_since(Instant::now());
        match mounts::space(&mount.point, wait.max(SHORT_WAIT)) {
            Ok(space) if space.total == 0 => {}
            Ok(space) => describe(Some(mount), &space, rows, warnings),
            Err(error) if error.kind() == ErrorKind::PermissionDenied => denied += 1,
            Err(error) => add!(*warnings, "{}: {error}", text::lossy(&mount.point)),
        }
    }
    if denied > 0 {
        add!(*warnings, "this account may not look at {denied} of the mounts");
    }
    fit(warnings, ROOM / 4);
}

/// Offers a row, and adds any warning about it. In a chroot, a path may have no visible mount.
fn describe(mount: Option<&Mount>, space: &Space, rows: &mut Rows, warnings: &mut Vec<String>) {
    let point = text::lossy(mount.map_or(b"/", |mount| &mount.point));
    let inodes_used = space.inodes.saturating_sub(space.inodes_free);
    let row = FileSystem {
        mount: &point,
        device: &mount.map_or_else(|| "unknown".into(), Mount::source),
        kind: mount.map_or("unknown", Mount::kind),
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
    rows.offer(row.used_percent.max(row.inodes_used_percent), &row);
    if mount.is_some_and(Mount::is_image) {
        return;
    }
    let mut warn = |share: u64, of: &str, by: &str| {
        if share >= 90 {
            add!(*warnings, "{point} has used {share}% of its {of}; see disk_hogs by {by}");
        }
    };
    warn(row.used_percent, "space", "size");
    warn(row.inodes_used_percent, "inodes", "file_count");
    if mount.is_some_and(Mount::is_read_only_disk) {
        add!(*warnings, "{point} is read-only; if not by design, see the kernel log");
    }
}
