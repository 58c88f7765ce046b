//! Processes and their open files, from /proc. Arguments and environments are never read: they
//! hold passwords.

use super::{files, mounts};
use crate::text;
use rustix::fd::{AsFd, BorrowedFd, OwnedFd};
use rustix::fs::{self, Mode, OFlags, RawDir};
use rustix::io::Errno;
use std::ffi::CStr;
use std::io;
use std::mem::MaybeUninit;
use std::ops::ControlFlow;
use std::path::Path;

/// The kernel keeps this many bytes of a program's name.
pub const NAME_LENGTH: usize = 15;

/// The unit of times in /proc, which is fixed in the kernel's interface as `USER_HZ`.
pub const TICKS_PER_SECOND: u64 = 100;

/// The flag of a process that is a thread of the kernel.
const PF_KTHREAD: u64 = 0x20_0000;
const CAP_SYS_PTRACE: u64 = 1 << 19;

/// What /proc/PID/stat says.
#[derive(Debug, PartialEq)]
pub struct Process {
    pub pid: u32,
    pub parent: u32,
    pub name: String,
    pub state: &'static str,
    pub of_kernel: bool,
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
        let (pid, name) = head.split_once(" (")?;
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
            pid: pid.parse().ok()?,
            name: name.into(),
            state,
            parent: skip(0)? as u32,
            of_kernel: skip(4)? & PF_KTHREAD != 0,
            cpu: skip(4)? + skip(0)?,
            threads: skip(4)?,
            started: skip(1)?,
            resident_pages: skip(1)?,
        })
    }

    /// Clock ticks since its start, given the seconds since boot.
    pub fn age(&self, uptime: f64) -> u64 {
        ((uptime * TICKS_PER_SECOND as f64) as u64).saturating_sub(self.started)
    }
}

/// Bytes that a process, and its children that have ended, have moved.
#[derive(Clone, Copy, Default)]
pub struct Io {
    /// From and to disks.
    pub read: u64,
    pub written: u64,
    /// To anything: also tmpfs, pipes and some sockets.
    pub written_anywhere: u64,
}

/// One descriptor of a process, as a link in /proc/PID/fd.
pub struct Descriptor<'a> {
    pub fd: u32,
    directory: BorrowedFd<'a>,
    name: &'a CStr,
    pub target: &'a [u8],
}

impl Descriptor<'_> {
    /// The inode, if this is a socket.
    pub fn socket(&self) -> Option<u64> {
        text::number(str::from_utf8(self.target.strip_prefix(b"socket:[")?).ok()?)
    }

    /// Asks the file system about the open file, so a hung mount blocks it.
    pub fn stat(&self) -> rustix::io::Result<fs::Stat> {
        fs::statat(self.directory, self.name, fs::AtFlags::empty())
    }
}

/// A handle on /proc, with the processes that it listed when it was opened.
pub struct Proc {
    directory: OwnedFd,
    pids: Vec<u32>,
}

impl Proc {
    pub fn open() -> io::Result<Self> {
        // An empty mount point would read as a host with no processes.
        if !Path::new("/proc/self").exists() {
            return Err(io::Error::other("/proc is not mounted"));
        }
        let directory = fs::open(c"/proc", OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
        let mut pids = Vec::new();
        each_number(&directory, &mut |pid, _| {
            pids.push(pid);
            ControlFlow::Continue(())
        })?;
        Ok(Self { directory, pids })
    }

    /// Every process that this account can see, in the order of their ids.
    pub fn pids(&self) -> impl Iterator<Item = u32> {
        self.pids.iter().copied()
    }

    fn open_file(&self, pid: u32, file: &str) -> rustix::io::Result<OwnedFd> {
        fs::openat(&self.directory, format!("{pid}/{file}"), OFlags::CLOEXEC, Mode::empty())
    }

    /// One of a process's short files, which the kernel gives whole in one read.
    pub fn read(&self, pid: u32, file: &str) -> rustix::io::Result<String> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let (content, _) = rustix::io::read(self.open_file(pid, file)?, &mut buffer)?;
        Ok(text::lossy(content))
    }

    /// `None` once the process has gone.
    pub fn process(&self, pid: u32) -> Option<Process> {
        Process::parse(&self.read(pid, "stat").ok()?)
    }

    /// The program's name, or nothing once it has gone.
    pub fn name(&self, pid: u32) -> String {
        self.process(pid).map(|process| process.name).unwrap_or_default()
    }

    /// Fails for another account's process without the right to trace it, and on a kernel that
    /// keeps no such count.
    pub fn io(&self, pid: u32) -> rustix::io::Result<Io> {
        let counts = self.read(pid, "io")?;
        let count = |key| text::figure(&counts, key).ok_or(Errno::NOTSUP);
        Ok(Io {
            read: count("read_bytes:")?,
            written: count("write_bytes:")?,
            written_anywhere: count("wchar:")?,
        })
    }

    /// The soft limit that /proc/PID/limits calls `name`, unless there is none.
    pub fn limit(&self, pid: u32, name: &str) -> Option<u64> {
        text::figure(&self.read(pid, "limits").ok()?, name)
    }

    /// How many descriptors `pid` has open.
    pub fn descriptor_count(&self, pid: u32) -> rustix::io::Result<u64> {
        // Since Linux 6.2 the directory's size is the count, and anyone may ask for it.
        let size = fs::statat(&self.directory, format!("{pid}/fd"), fs::AtFlags::empty())?.st_size;
        if size > 0 {
            return Ok(size as u64);
        }
        let mut count = 0;
        each_number(&self.open_file(pid, "fd")?, &mut |_, _| {
            count += 1;
            ControlFlow::Continue(())
        })?;
        Ok(count)
    }

    /// Shows `visit` the descriptors of `pid`, until it breaks.
    pub fn descriptors(
        &self,
        pid: u32,
        visit: &mut dyn FnMut(Descriptor) -> ControlFlow<()>,
    ) -> rustix::io::Result<()> {
        let directory = self.open_file(pid, "fd")?;
        let mut outcome = Ok(());
        let mut buffer = [MaybeUninit::uninit(); 4096];
        each_number(&directory, &mut |fd, name| {
            match fs::readlinkat_raw(&directory, name, &mut buffer) {
                Ok((target, _)) => {
                    visit(Descriptor { fd, directory: directory.as_fd(), name, target })
                }
                // It was closed meanwhile.
                Err(Errno::NOENT) => ControlFlow::Continue(()),
                Err(error) => {
                    outcome = Err(error);
                    ControlFlow::Break(())
                }
            }
        })?;
        outcome
    }

    /// Whether `error`, from reading about `pid`, hides anything. A process that has ended holds
    /// no files, and neither does a thread of the kernel.
    pub fn conceals(&self, pid: u32, error: Errno) -> bool {
        let holds_nothing = |process: Process| process.of_kernel || process.state == "zombie";
        !matches!(error, Errno::NOENT | Errno::SRCH)
            && !self.process(pid).is_some_and(holds_nothing)
    }
}

/// The text of /proc/PID/status.
pub struct Status(String);

impl Status {
    /// `None` once the process has gone.
    pub fn of(pid: u32) -> Option<Self> {
        Some(files::text(format!("/proc/{pid}/status"))).filter(|text| !text.is_empty()).map(Self)
    }

    /// The effective account.
    pub fn uid(&self) -> Option<u32> {
        text::word(text::value(&self.0, "Uid:")?, 1).parse().ok()
    }

    /// An amount of memory, such as `VmRSS:`. This is what `ps` reads; the count in `stat` is
    /// cheaper, but lags by up to a few pages for each processor.
    pub fn bytes(&self, key: &str) -> u64 {
        text::figure(&self.0, key).unwrap_or(0) * 1024
    }
}

/// Whether /proc is mounted so that this account does not see other accounts' processes at all.
pub fn others_are_hidden() -> bool {
    let status = files::text("/proc/self/status");
    let rights = text::value(&status, "CapEff:").and_then(|hex| u64::from_str_radix(hex, 16).ok());
    let mounts = mounts::all().unwrap_or_default();
    let proc = mounts::holding(&mounts, Path::new("/proc"));
    rights.unwrap_or(0) & CAP_SYS_PTRACE == 0 && proc.is_some_and(|it| it.has_option("hidepid="))
}

/// Shows `visit` the entries that are named by a number, until it breaks.
fn each_number(
    directory: &OwnedFd,
    visit: &mut dyn FnMut(u32, &CStr) -> ControlFlow<()>,
) -> rustix::io::Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 8192];
    let mut entries = RawDir::new(directory, &mut buffer);
    while let Some(entry) = entries.next().transpose()? {
        let name = entry.file_name();
        let number = name.to_str().ok().and_then(|name| name.parse().ok());
        if number.is_some_and(|number| visit(number, name).is_break()) {
            break;
        }
    }
    Ok(())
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
            of_kernel: false,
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
