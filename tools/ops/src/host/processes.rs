//! Processes and their open files, from /proc. Arguments and environments are never read: they
//! hold passwords.

use super::files::{self, each_name};
use super::{accounts, mounts};
use crate::text;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, OFlags};
use rustix::io::Errno;
use std::ffi::CStr;
use std::io;

/// The kernel keeps this many bytes of a program's name.
pub const NAME_LENGTH: usize = 15;

/// The unit of times in /proc, which is fixed in the kernel's interface as `USER_HZ`.
pub const TICKS_PER_SECOND: u64 = 100;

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
        let (head, tail) = text::cut_last(stat, ")")?;
        let mut words = tail.split_ascii_whitespace();
        let state = match words.next()?.as_bytes()[0] {
            b'R' => "running",
            b'S' => "sleeping",
            b'D' => "uninterruptible",
            b'T' | b't' => "stopped",
            b'Z' | b'X' => "zombie",
            _ => "idle",
        };
        let mut skip = |count| text::number(words.nth(count)?);
        Some(Self {
            pid: text::number(head)? as u32,
            name: text::after(head, "(")?.into(),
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
    pub fd: u32,
    pub directory: BorrowedFd<'a>,
    pub name: &'a CStr,
    pub target: &'a [u8],
}

impl Proc {
    pub fn open() -> io::Result<Self> {
        // An empty mount point would read as a host with no processes.
        if !files::exists("/proc/self") {
            return Err(io::Error::other("/proc is not mounted"));
        }
        Ok(Self(files::open(b"/proc", OFlags::DIRECTORY)?))
    }

    fn open_file(&self, pid: u32, file: &str) -> rustix::io::Result<OwnedFd> {
        files::open_in(self.0.as_fd(), format!("{pid}/{file}").as_bytes(), OFlags::empty())
    }

    /// Every process that this account can see, in the order of their ids.
    pub fn pids(&self) -> Vec<u32> {
        let mut pids = Vec::new();
        if let Ok(directory) = files::open_in(self.0.as_fd(), b".", OFlags::DIRECTORY) {
            each_number(&directory, &mut |pid, _| {
                pids.push(pid);
                true
            });
        }
        pids
    }

    /// `None` once the process has gone.
    pub fn process(&self, pid: u32) -> Option<Process> {
        let file = self.open_file(pid, "stat").ok()?;
        let mut buffer = [0; 1024];
        let length = rustix::io::read(&file, &mut buffer[..]).ok()?;
        Process::parse(&text::lossy(&buffer[..length]))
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
        let directory = match self.open_file(pid, "fd") {
            Ok(directory) => directory,
            Err(error) => return !denied(error),
        };
        let mut allowed = true;
        let mut buffer = [0; 4096];
        each_number(&directory, &mut |fd, name| match fs::readlinkat_raw(
            &directory,
            name,
            &mut buffer[..],
        ) {
            Ok(length) => visit(Descriptor {
                pid,
                fd,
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
    let status = files::text_at(format_args!("/proc/{pid}/status"));
    let uid = text::number(text::word(text::value(&status, "Uid:")?, 1))?;
    let kib = text::figure(&status, "VmRSS:");
    Some((uid as u32, kib.unwrap_or(0) * 1024))
}

/// Whether /proc is mounted so that this account does not see other accounts' processes at all.
pub fn others_are_hidden() -> bool {
    let mounts = mounts::all().unwrap_or_default();
    let proc = mounts::holding(&mounts, b"/proc");
    accounts::own_uid() != 0 && proc.is_some_and(|mount| mount.has_option("hidepid="))
}

/// Visits the entries that are named by a number, for as long as `visit` returns true.
fn each_number(directory: &OwnedFd, visit: &mut dyn FnMut(u32, &CStr) -> bool) {
    each_name(directory, &mut |name| {
        let number = name.to_str().ok().and_then(text::number);
        number.is_none_or(|number| visit(number as u32, name))
    });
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
