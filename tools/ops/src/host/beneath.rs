//! Opening a file only if it really lies within some trees. An installed server can read any file,
//! and whoever may write in a tree can plant a link there, or swap one in while it is being read.

use super::accounts;
use rustix::fs::{Mode, OFlags};
use std::ffi::OsStr;
use std::fs::{self, File, Metadata};
use std::io;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};

/// As many as the kernel follows.
const MAX_LINKS: usize = 40;

/// A file or directory that has been found and not opened: opening a device or a FIFO has effects.
pub struct Found {
    handle: File,
    /// Free of symbolic links.
    pub path: PathBuf,
    pub metadata: Metadata,
}

impl Found {
    /// Follows every link in `path`.
    pub fn at(path: &Path) -> io::Result<Self> {
        let handle =
            File::from(rustix::fs::open(path, OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?);
        Ok(Self { path: fs::read_link(pinned(&handle))?, metadata: handle.metadata()?, handle })
    }

    /// A path to this very file, whatever has become of its name.
    pub fn pinned(&self) -> PathBuf {
        pinned(&self.handle)
    }
}

fn pinned(handle: &File) -> PathBuf {
    format!("/proc/self/fd/{}", handle.as_raw_fd()).into()
}

/// Where the root of a tree really is. Only links that root or this account made are followed, such
/// as /etc/resolv.conf: anyone else's link would choose what the operator has allowed.
pub fn trusted_root(root: &Path) -> io::Result<PathBuf> {
    let (mut resolved, mut links) = (PathBuf::from("/"), 0);
    resolve(&mut resolved, root, &mut links)?;
    Ok(resolved)
}

fn resolve(resolved: &mut PathBuf, path: &Path, links: &mut usize) -> io::Result<()> {
    for component in path.components() {
        match component {
            Component::CurDir => continue,
            Component::ParentDir => _ = resolved.pop(),
            _ => resolved.push(component),
        }
        // The owner and the target are read from one handle, so they are those of one link.
        let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let entry = File::from(rustix::fs::open(&*resolved, flags, Mode::empty())?);
        let metadata = entry.metadata()?;
        if !metadata.is_symlink() {
            continue;
        }
        *links += 1;
        if *links > MAX_LINKS {
            return Err(rustix::io::Errno::LOOP.into());
        }
        if ![0, accounts::own_uid()].contains(&metadata.uid()) {
            let why = format!("{} is another account's symbolic link", resolved.display());
            return Err(io::Error::other(why));
        }
        let target = rustix::fs::readlinkat(&entry, c"", Vec::new())?;
        resolved.pop();
        resolve(resolved, OsStr::from_bytes(target.as_bytes()).as_ref(), links)?;
    }
    Ok(())
}
