//! The mount table, and how full a file system is.

use super::files::{self, below};
use crate::{deadline, text};
use rustix::fs::StatVfsMountFlags;
use std::io;
use std::time::Duration;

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
    pub root: Vec<u8>,
    pub point: Vec<u8>,
    pub line: String,
}

impl Mount {
    /// A field that describes the file system, not this mount of it.
    fn own_field(&self, index: usize) -> &str {
        let fields = text::after(&self.line, " - ").unwrap_or("");
        text::parts(fields, " ").nth(index).unwrap_or("")
    }

    pub fn kind(&self) -> &str {
        self.own_field(0)
    }

    pub fn source(&self) -> String {
        text::lossy(&unescape(self.own_field(1).as_bytes()))
    }

    /// A read-only view of a writable disk, as in a sandboxed unit, is not one.
    pub fn is_read_only_disk(&self) -> bool {
        self.own_field(1).starts_with("/dev/") && text::before(self.own_field(2), ",") == "ro"
    }

    fn is_one_of(&self, kinds: &str) -> bool {
        text::is_listed(kinds, " ", self.kind())
    }

    pub fn is_image(&self) -> bool {
        self.is_one_of(IMAGES)
    }

    pub fn has_option(&self, prefix: &str) -> bool {
        text::parts(self.own_field(2), ",").any(|option| option.starts_with(prefix))
    }
}

/// The kernel writes a space, tab, newline or backslash in a path as three octal digits.
fn unescape(mut field: &[u8]) -> Vec<u8> {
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
    path
}

fn parse(table: &[u8]) -> Vec<Mount> {
    let mut mounts = Vec::new();
    for line in table.split(|&byte| byte == b'\n') {
        let mut fields = line.split(|&byte| byte == b' ');
        if let [Some(device), Some(root), Some(point)] = [2, 0, 0].map(|skip| fields.nth(skip)) {
            let (root, point) = (unescape(root), unescape(point));
            mounts.push(Mount {
                device: text::lossy(device),
                root,
                point,
                line: text::lossy(line),
            });
        }
    }
    mounts
}

/// Every mount that this process can see.
pub fn all() -> io::Result<Vec<Mount>> {
    Ok(parse(&files::read("/proc/self/mountinfo")?))
}

/// The mount that holds `path`, which has no symbolic links in it.
pub fn holding<'a>(mounts: &'a [Mount], path: &[u8]) -> Option<&'a Mount> {
    let above = mounts.iter().filter(|mount| below(path, &mount.point).is_some());
    above.max_by_key(|mount| mount.point.len())
}

/// One mount for each file system that can fill up.
pub fn real(mounts: &[Mount]) -> Vec<&Mount> {
    let mut real: Vec<&Mount> = Vec::new();
    for (index, mount) in mounts.iter().enumerate() {
        let mut later = mounts[index + 1..].iter();
        let covered = later.any(|other| other.point == mount.point);
        let of_kernel = below(&mount.point, b"/sys").or(below(&mount.point, b"/proc")).is_some();
        if covered || of_kernel || mount.is_one_of(VIRTUAL) || mount.is_image() {
            continue;
        }
        match real.iter_mut().find(|known| known.device == mount.device) {
            Some(known) if mount.point.len() < known.point.len() => {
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
    pub path: Vec<u8>,
    pub total: u64,
    pub used: u64,
    /// What an unprivileged account may still write.
    pub free: u64,
    pub inodes: u64,
    pub inodes_free: u64,
    pub read_only: bool,
}

/// Asks the file system that holds `path`, waiting at most `limit`.
pub fn space(path: &[u8], limit: Duration) -> io::Result<Box<Space>> {
    let owned = path.to_owned();
    deadline::within(&text::lossy(path), limit, move || {
        let path = files::resolve(&owned)?;
        let stat = rustix::fs::statvfs(&*files::c_path(&path)?)?;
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
            .map(|mount| format!("{} on {}", mount.source(), text::lossy(&mount.point)))
            .collect();
        let expected = ["/dev/sda1 on /mnt/a b", "overlayfs:/overlay on /", "tmpfs on /tmp"];
        assert_eq!(listed, expected);
    }

    #[test]
    fn a_path_belongs_to_the_nearest_mount_above_it() {
        let mounts = parse(ROUTER.as_bytes());
        let kind = |path: &str| holding(&mounts, path.as_bytes()).unwrap().kind();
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
