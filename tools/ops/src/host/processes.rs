//! Processes and their open files, from /proc. Arguments and environments are never read: they
//! hold passwords.

use super::{accounts, mounts};
use crate::text;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, Mode, OFlags, RawDir};
use rustix::io::Errno;
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;

/// The kernel keeps this many bytes of a program's name.
pub const NAME_LENGTH: usize = 15;

/// What /proc/PID/stat says.
#[derive(Debug, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    pub state: &'static str,
    pub threads: u64,
    /// Clock ticks of CPU time, user and system.
    pub cpu: u64,
    /// Clock ticks from boot to its start.
    pub started: u64,
    pub resident_pages: u64,
}

impl Process {
    fn parse(stat: &str) -> Option<Self> {
        // The name may hold anything, parentheses included, but nothing after it does.
        let (head, tail) = stat.rsplit_once(')')?;
        let mut words = tail.split_ascii_whitespace();
        let state = match words.next()? {
            "R" => "running",
            "S" => "sleeping",
            "D" => "uninterruptible",
            "T" | "t" => "stopped",
            "Z" | "X" => "zombie",
            _ => "idle",
        };
        let mut skip = |count| text::number(words.nth(count)?);
        Some(Self {
            pid: text::number(head)? as u32,
            name: head.split_once('(')?.1.into(),
            state,
            parent: skip(0)? as u32,
            cpu: skip(9)? + skip(0)?,
            threads: skip(4)?,
            started: skip(1)?,
            resident_pages: skip(1)?,
        })
    }
}

/// A handle on /proc.
pub struct Proc(OwnedFd);

/// One descriptor of a process, as a link in /proc/PID/fd.
pub struct Descriptor<'a> {
    pub pid: u32,
    pub directory: BorrowedFd<'a>,
    pub name: &'a CStr,
    pub target: &'a [u8],
}

impl Proc {
    pub fn open() -> io::Result<Self> {
        // An empty mount point would read as a host with no processes.
        let mounted = fs::access("/proc/self", fs::Access::EXISTS);
        mounted.map_err(|_| io::Error::other("/proc is not mounted"))?;
        Ok(Self(open_directory(fs::CWD, "/proc")?))
    }

    /// Every process that this account can see, in the order of their ids.
    pub fn pids(&self) -> Vec<u32> {
        let mut pids = Vec::new();
        if let Ok(directory) = open_directory(self.0.as_fd(), ".") {
            each_number(&directory, &mut |pid, _| {
                pids.push(pid);
                true
            });
        }
        pids
    }

    /// `None` once the process has gone.
    pub fn process(&self, pid: u32) -> Option<Process> {
        let flags = OFlags::RDONLY | OFlags::CLOEXEC;
        let file = fs::openat(&self.0, &*format!("{pid}/stat"), flags, Mode::empty()).ok()?;
        let mut buffer = [0; 1024];
        let length = rustix::io::read(&file, &mut buffer[..]).ok()?;
        Process::parse(&String::from_utf8_lossy(&buffer[..length]))
    }

    /// The program's name, or nothing once it has gone.
    pub fn name(&self, pid: u32) -> String {
        let process = self.process(pid);
        process.map(|process| process.name).unwrap_or_default()
    }

    /// Shows `visit` the descriptors of `pid` for as long as it returns true. Returns false if this
    /// account may not look.
    pub fn descriptors(&self, pid: u32, visit: &mut dyn FnMut(Descriptor) -> bool) -> bool {
        let denied = |error| matches!(error, Errno::ACCESS | Errno::PERM);
        let directory = match open_directory(self.0.as_fd(), &format!("{pid}/fd")) {
            Ok(directory) => directory,
            Err(error) => return !denied(error),
        };
        let mut allowed = true;
        let mut buffer = [0; 4096];
        each_number(&directory, &mut |_, name| match fs::readlinkat_raw(
            &directory,
            name,
            &mut buffer[..],
        ) {
            Ok(length) => visit(Descriptor {
                pid,
                directory: directory.as_fd(),
                name,
                target: &buffer[..length],
            }),
            Err(error) => {
                allowed = !denied(error);
                allowed
            }
        });
        allowed
    }
}

/// The effective account and the resident bytes of a process, as `ps` reads them. The count in
/// `stat` is cheaper, but lags by up to a few pages for each processor.
pub fn account_and_memory(pid: u32) -> Option<(u32, u64)> {
    let status = text::read(&format!("/proc/{pid}/status"));
    let uid = text::number(text::word(text::value(&status, "Uid:")?, 1))?;
    let kib = text::value(&status, "VmRSS:").and_then(text::number);
    Some((uid as u32, kib.unwrap_or(0) * 1024))
}

/// Whether /proc is mounted so that this account does not see other accounts' processes at all.
pub fn others_are_hidden() -> bool {
    let mounts = mounts::all().unwrap_or_default();
    let proc = mounts::holding(&mounts, "/proc".as_ref());
    accounts::own_uid() != 0 && proc.is_some_and(|mount| mount.has_option("hidepid="))
}

fn open_directory(parent: BorrowedFd, path: &str) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    fs::openat(parent, path, flags, Mode::empty())
}

/// Visits the entries that are named by a number, for as long as `visit` returns true.
fn each_number(directory: &OwnedFd, visit: &mut dyn FnMut(u32, &CStr) -> bool) {
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut entries = RawDir::new(directory, &mut buffer);
    while let Some(Ok(entry)) = entries.next() {
        let name = entry.file_name();
        if let Some(number) = name.to_str().ok().and_then(text::number)
            && !visit(number as u32, name)
        {
            break;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const STAT: &str = "42 (a) Z (b\n) T 7 42 42 0 -1 4194560 150 0 0 0 30 12 0 0 -2 -5 3 0 9000 \
        5500000 321 18446744073709551615 1 1 0 0 0 0 0 0 0 0 0 0 17 1 0 0 0 0 0\n";

    #[test]
    fn a_name_with_parentheses_and_a_newline_does_not_shift_the_fields() {
        let expected = Process {
            pid: 42,
            parent: 7,
            name: "a) Z (b\n".into(),
            state: "stopped",
            threads: 3,
            cpu: 42,
            started: 9000,
            resident_pages: 321,
        };
        assert_eq!(Process::parse(STAT), Some(expected));
    }

    #[test]
    fn a_damaged_line_is_refused_or_stays_within_range() {
        for process in text::mutations(STAT).filter_map(|stat| Process::parse(&stat)) {
            assert!(process.threads.max(process.resident_pages) <= text::MAX_EXACT);
        }
    }
}
