//! The mount table, and how full a file system is.

use crate::{deadline, text};
use rustix::fs::StatVfsMountFlags;
use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fs, io};

/// Kinds that store nothing. Asking some of them (autofs) has side effects.
const VIRTUAL: &str = "autofs binfmt_misc bpf cgroup cgroup2 configfs debugfs devpts devtmpfs \
    efivarfs fuse.lxcfs fusectl hugetlbfs mqueue nfsd nsfs proc pstore ramfs rpc_pipefs \
    securityfs selinuxfs sysfs tracefs";

/// Read-only images, such as OpenWrt's /rom and snaps, which are full by construction.
const IMAGES: &str = "cramfs erofs iso9660 romfs squashfs";

/// A line of /proc/self/mountinfo.
pub struct Mount {
    /// `major:minor`, shared by every mount of one file system.
    pub device: String,
    /// The directory of the file system that appears at `point`.
    pub root: PathBuf,
    pub point: PathBuf,
    pub kind: String,
    pub source: String,
    /// Those of the file system, not of this mount of it.
    pub options: String,
    /// This mount is, whether or not its file system is.
    pub is_read_only: bool,
}

impl Mount {
    fn parse(line: &[u8]) -> Option<Self> {
        let mut fields = line.split(|&byte| byte == b' ');
        let device = text::lossy(fields.nth(2)?);
        let (root, point) = (unescape(fields.next()?), unescape(fields.next()?));
        let is_read_only = fields.next()?.starts_with(b"ro");
        fields.find(|field| field == b"-")?;
        Some(Self {
            device,
            root,
            point,
            kind: text::lossy(fields.next()?),
            source: unescape(fields.next()?).display().to_string(),
            options: text::lossy(fields.next()?),
            is_read_only,
        })
    }

    /// A read-only view of a writable disk, as in a sandboxed unit, is not one. UBIFS, the usual
    /// file system on a router's flash, names its volume and not a device.
    pub fn is_read_only_disk(&self) -> bool {
        let is_disk = self.source.starts_with("/dev/") || self.kind == "ubifs";
        is_disk && self.options.split(',').next() == Some("ro")
    }

    fn is_one_of(&self, kinds: &str) -> bool {
        kinds.split(' ').any(|kind| kind == self.kind)
    }

    pub fn is_image(&self) -> bool {
        self.is_one_of(IMAGES)
    }

    pub fn has_option(&self, prefix: &str) -> bool {
        self.options.split(',').any(|option| option.starts_with(prefix))
    }
}

/// The kernel writes a space, tab, newline or backslash in a path as three octal digits.
fn unescape(mut field: &[u8]) -> PathBuf {
    let mut path = Vec::new();
    while let [first, rest @ ..] = field {
        let (byte, rest) = match (first, rest) {
            (b'\\', [high @ b'0'..=b'3', middle, low, rest @ ..]) => {
                ((high & 3) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            _ => (*first, rest),
        };
        path.push(byte);
        field = rest;
    }
    OsString::from_vec(path).into()
}

fn parse(table: &[u8]) -> Vec<Mount> {
    table.split(|&byte| byte == b'\n').filter_map(Mount::parse).collect()
}

/// Every mount that this process can see.
pub fn all() -> io::Result<Vec<Mount>> {
    Ok(parse(&fs::read("/proc/self/mountinfo")?))
}

/// Every mount that another process can see.
pub fn seen_by(pid: u32) -> io::Result<Vec<Mount>> {
    Ok(parse(&fs::read(format!("/proc/{pid}/mountinfo"))?))
}

/// The mount points that are read-only in `theirs` and writable in `ours`, as under systemd's
/// `ProtectSystem=`, and the writable ones below those.
pub fn sandboxed<'a>(theirs: &'a [Mount], ours: &[Mount]) -> [Vec<&'a Path>; 2] {
    let is_writable_here = |mount: &Mount| {
        holding(ours, &mount.point).is_some_and(|it| it.device == mount.device && !it.is_read_only)
    };
    let read_only = storage(theirs).filter(|it| it.is_read_only && is_writable_here(it));
    let read_only: Vec<_> = read_only.map(|it| &*it.point).collect();
    let is_below = |mount: &Mount| read_only.iter().any(|point| mount.point.starts_with(point));
    let writable =
        storage(theirs).filter(|it| !it.is_read_only && is_below(it)).map(|it| &*it.point);
    let writable = writable.collect();
    [read_only, writable]
}

/// The mount that holds `path`, which has no symbolic links in it.
pub fn holding<'a>(mounts: &'a [Mount], path: &Path) -> Option<&'a Mount> {
    let above = mounts.iter().filter(|mount| path.starts_with(&mount.point));
    above.max_by_key(|mount| mount.point.as_os_str().len())
}

/// The mounts that can store files, less those that a later one covers.
fn storage(mounts: &[Mount]) -> impl Iterator<Item = &Mount> {
    mounts.iter().enumerate().filter_map(|(index, mount)| {
        let covered = mounts[index + 1..].iter().any(|later| later.point == mount.point);
        let of_kernel = mount.point.starts_with("/sys") || mount.point.starts_with("/proc");
        (!(covered || of_kernel || mount.is_one_of(VIRTUAL) || mount.is_image())).then_some(mount)
    })
}

/// One mount for each file system that can fill up.
pub fn real(mounts: &[Mount]) -> Vec<&Mount> {
    let mut real: Vec<&Mount> = Vec::new();
    for mount in storage(mounts) {
        match real.iter_mut().find(|known| known.device == mount.device) {
            Some(known) if mount.point.as_os_str().len() < known.point.as_os_str().len() => {
                *known = mount;
            }
            Some(_) => {}
            None => real.push(mount),
        }
    }
    real
}

/// A file system's figures, as `df` counts them.
pub struct Space {
    /// The path that was asked about, made absolute and free of symbolic links.
    pub path: PathBuf,
    pub total: u64,
    pub used: u64,
    /// What an unprivileged account may still write.
    pub free: u64,
    pub inodes: u64,
    pub inodes_free: u64,
    pub read_only: bool,
}

/// Asks the file system that holds `path`, waiting at most `limit`.
pub fn space(path: &Path, limit: Duration) -> io::Result<Space> {
    let owned = path.to_owned();
    deadline::within(&path.to_string_lossy(), limit, move || {
        let path = fs::canonicalize(owned)?;
        let stat = rustix::fs::statvfs(&path)?;
        let bytes = |blocks: u64| blocks.saturating_mul(stat.f_frsize).min(text::MAX_EXACT);
        Ok(Space {
            path,
            total: bytes(stat.f_blocks),
            used: bytes(stat.f_blocks.saturating_sub(stat.f_bfree)),
            free: bytes(stat.f_bavail),
            inodes: stat.f_files.min(text::MAX_EXACT),
            inodes_free: stat.f_ffree.min(text::MAX_EXACT),
            read_only: stat.f_flag.contains(StatVfsMountFlags::RDONLY),
        })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const ROUTER: &str = r"15 1 31:3 / /rom ro,relatime - squashfs /dev/root ro
16 20 0:4 / /proc rw - proc proc rw,hidepid=2
17 20 8:1 /data /srv/bound rw shared:1 master:2 - ext4 /dev/sda1 rw
18 20 8:1 / /mnt/a\040b rw - ext4 /dev/sda1 rw
19 20 0:30 / /tmp rw - tmpfs covered rw
20 1 0:17 / / rw - overlay overlayfs:/overlay rw
21 19 0:31 / /tmp rw - tmpfs tmpfs rw
";

    #[test]
    fn each_file_system_that_can_fill_is_listed_once() {
        let mounts = parse(ROUTER.as_bytes());
        let listed: Vec<_> = real(&mounts)
            .iter()
            .map(|mount| format!("{} on {}", mount.source, mount.point.display()))
            .collect();
        let expected = ["/dev/sda1 on /mnt/a b", "overlayfs:/overlay on /", "tmpfs on /tmp"];
        assert_eq!(listed, expected);
    }

    #[test]
    fn a_path_belongs_to_the_nearest_mount_above_it() {
        let mounts = parse(ROUTER.as_bytes());
        let kind = |path: &str| &holding(&mounts, path.as_ref()).unwrap().kind;
        assert_eq!(kind("/rom/bin"), "squashfs");
        assert_eq!(kind("/romance"), "overlay");
    }

    #[test]
    fn a_damaged_table_loses_only_the_damaged_lines() {
        for table in text::mutations(ROUTER) {
            assert!(!parse(table.as_bytes()).is_empty(), "{table}");
        }
    }
}
