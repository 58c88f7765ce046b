//! Files and directories by name. Paths are bytes, and each system call has one wrapper: `Path`, and
//! the libraries' copy of each call for each type of path, are a noticeable part of a small file.

use crate::text;
use rustix::fd::{BorrowedFd, OwnedFd};
use rustix::fs::{self, Mode, OFlags, RawDir};
use rustix::io::{Errno, Result};
use std::ffi::{CStr, CString};
use std::mem::MaybeUninit;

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
