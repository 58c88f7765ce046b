//! Files and directories by name. Paths are bytes, and each system call has one wrapper: `Path`, and
//! the libraries' copy of each call for each type of path, are a noticeable part of a small file.

use crate::text;
use rustix::fd::{BorrowedFd, OwnedFd};
use rustix::fs::{self, AtFlags, FileType, Mode, OFlags, RawDir, Stat};
use rustix::io::{Errno, Result};
use std::ffi::{CStr, CString, OsStr};
use std::fmt;
use std::mem::MaybeUninit;
use std::os::unix::ffi::{OsStrExt, OsStringExt};

pub fn c_path(path: &[u8]) -> Result<CString> {
    CString::new(path).map_err(|_| Errno::INVAL)
}

/// Opens `path` for reading.
pub fn open(path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    open_in(fs::CWD, path, flags)
}

pub fn open_in(directory: BorrowedFd, path: &[u8], flags: OFlags) -> Result<OwnedFd> {
    fs::openat(directory, &*c_path(path)?, flags | OFlags::CLOEXEC, Mode::empty())
}

/// A small file's text, or nothing: hosts differ in which kernel files they have.
pub fn text(path: impl AsRef<std::path::Path>) -> String {
    text::lossy(&std::fs::read(path).unwrap_or_default())
}

/// Like [`text()`], for a path that is put together.
pub fn text_at(path: fmt::Arguments) -> String {
    text(fmt::format(path))
}

pub fn stat(path: &str, flags: AtFlags) -> Result<Stat> {
    fs::statat(fs::CWD, &*c_path(path.as_bytes())?, flags)
}

pub fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// Seconds since 1970.
pub fn modified(stat: &Stat) -> u64 {
    (stat.st_mtime as i128).clamp(0, text::MAX_EXACT.into()) as u64
}

pub fn exists(path: &str) -> bool {
    stat(path, AtFlags::empty()).is_ok()
}

/// `path`, made absolute and free of symbolic links.
pub fn resolve(path: &[u8]) -> std::io::Result<Vec<u8>> {
    Ok(std::fs::canonicalize(OsStr::from_bytes(path))?.into_os_string().into_vec())
}

#[inline(never)]
pub fn read(path: &str) -> std::io::Result<Vec<u8>> {
    std::fs::read(path)
}

/// The names in a directory, less those that start with a dot.
pub fn entries(directory: &str) -> Result<Vec<String>> {
    let mut names = Vec::new();
    each_name(&open(directory.as_bytes(), OFlags::DIRECTORY)?, &mut |name| {
        if !name.to_bytes().starts_with(b".") {
            names.push(text::lossy(name.to_bytes()));
        }
        true
    });
    Ok(names)
}

/// Visits a directory's entries for as long as `visit` returns true.
pub fn each_name(directory: &OwnedFd, visit: &mut dyn FnMut(&CStr) -> bool) {
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut entries = RawDir::new(directory, &mut buffer);
    while entries.next().is_some_and(|entry| entry.is_ok_and(|entry| visit(entry.file_name()))) {}
}
