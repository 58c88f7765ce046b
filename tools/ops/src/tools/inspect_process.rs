//! One process at close range: what it holds, against its limits, and what it waits on.

use super::connections::{MANY_UNCLOSED, count};
use super::rows::fit;
use super::{RIGHT_TO_INSPECT, fail, percent, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::cgroup::Owner;
use crate::host::processes::{Proc, Status, TICKS_PER_SECOND};
use crate::host::{self, mounts, sockets, unix_sockets};
use crate::{deadline, text};
use mcplet::{Result, Schema, tool};
use rustix::io::Errno;
use std::collections::{BTreeMap, HashSet};
use std::fmt::Display;
use std::ops::ControlFlow;
use std::path::Path;
use std::time::Duration;

pub const OPEN_FILES: &str = "Max open files";

const MAX_FILES: usize = 20;
const MAX_PORTS: usize = 20;
const MAX_PATHS: usize = 10;
const MAX_THREADS: usize = 1_000;
const LOOKUP_LIMIT: Duration = Duration::from_secs(2);

#[derive(Default, Schema)]
pub struct Inspection {
    warnings: Vec<String>,
    /// What could not be looked at, and why.
    not_checked: Vec<String>,
    host: &'static str,
    pid: u32,
    name: String,
    executable: Option<String>,
    working_directory: Option<String>,
    user: Option<String>,
    unit: Option<String>,
    container: Option<String>,
    parent: u32,
    parent_name: Option<String>,
    state: &'static str,
    age_seconds: u64,
    cpu_seconds: u64,
    threads: u64,
    /// The kernel functions in which its threads sleep, with the number of threads in each.
    waits_on: Option<BTreeMap<String, u64>>,
    rss_bytes: u64,
    peak_rss_bytes: u64,
    swap_bytes: u64,
    /// From and to disks, over its life, with its children that have ended.
    read_bytes: Option<u64>,
    written_bytes: Option<u64>,
    /// To anything, which counts tmpfs and pipes too.
    any_written_bytes: Option<u64>,
    descriptors: Option<u64>,
    /// A limit is absent if there is none.
    descriptor_limit: Option<u64>,
    /// For all the processes and threads of its account.
    process_limit: Option<u64>,
    address_space_limit_bytes: Option<u64>,
    file_size_limit_bytes: Option<u64>,
    descriptors_by_kind: Option<BTreeMap<String, u64>>,
    /// The first twenty.
    open_files: Option<Vec<String>>,
    /// Mounts that are writable on the host, but not for this process.
    read_only_paths: Option<Vec<String>>,
    /// The writable mounts below those.
    writable_paths: Option<Vec<String>>,
    tcp_by_state: Option<BTreeMap<String, u64>>,
    listening_ports: Option<Vec<u16>>,
    /// The first ten Unix sockets that it listens on.
    listening_paths: Option<Vec<String>>,
}

/// One process: descriptors against their limit, open files, TCP sockets by state, Unix listeners,
/// threads and what they wait on, memory, disk I/O, parent, unit, working directory, and paths that
/// its sandbox makes read-only. Never arguments or environment.
#[tool(read_only, closed_world)]
pub fn inspect_process(#[arg(min = 1)] pid: u32) -> Result<Inspection> {
    let proc = Proc::open().map_err(fail)?;
    let (Some(process), Some(status)) = (proc.process(pid), Status::of(pid)) else {
        let hidden = unseen_processes(0).unwrap_or("list_processes shows those that run.".into());
        return Err(fail(format_args!("found no process {pid}. {hidden}")));
    };
    let Owner { unit, container } = Owner::of(pid);
    let link = |name| std::fs::read_link(format!("/proc/{pid}/{name}")).ok().as_deref().map(shown);
    let mut it = Inspection {
        host: host::name(),
        pid,
        executable: link("exe"),
        working_directory: link("cwd"),
        user: status.uid().map(|uid| Accounts::read().name(uid)),
        unit,
        container,
        parent: process.parent,
        parent_name: proc.process(process.parent).map(|parent| parent.name),
        state: process.state,
        age_seconds: process.age(host::uptime()) / TICKS_PER_SECOND,
        cpu_seconds: process.cpu / TICKS_PER_SECOND,
        threads: process.threads,
        rss_bytes: status.bytes("VmRSS:"),
        peak_rss_bytes: status.bytes("VmHWM:"),
        swap_bytes: status.bytes("VmSwap:"),
        descriptors: proc.descriptor_count(pid).ok(),
        descriptor_limit: proc.limit(pid, OPEN_FILES),
        process_limit: proc.limit(pid, "Max processes"),
        address_space_limit_bytes: proc.limit(pid, "Max address space"),
        file_size_limit_bytes: proc.limit(pid, "Max file size"),
        name: process.name,
        ..Inspection::default()
    };
    match proc.io(pid) {
        Ok(io) => {
            (it.read_bytes, it.written_bytes) = (Some(io.read), Some(io.written));
            it.any_written_bytes = Some(io.written_anywhere);
        }
        Err(Errno::NOENT) => it.skip("I/O", &"this kernel does not count it"),
        Err(error) => it.skip_for("I/O", error),
    }
    // What a thread waits on takes the same right as the descriptors, and reads as 0 without it.
    match it.read_descriptors(&proc) {
        Ok(sockets) => {
            if !sockets.is_empty() {
                it.read_sockets(&sockets);
                it.read_unix_listeners(&sockets);
            }
            it.read_waits(&proc);
        }
        Err(error) => it.skip_for("open files, sockets and waits", error),
    }
    it.read_sandbox();
    it.warn();
    Ok(it)
}

/// A warning, if a process is close to its limit on descriptors.
pub fn near_descriptor_limit(open: u64, limit: u64) -> Option<String> {
    (percent(open, limit) >= 90).then(|| format!("has {open} of its {limit} descriptors open"))
}

fn shown(path: &Path) -> String {
    text::excerpt(&path.to_string_lossy(), 200)
}

/// Those of `paths` that fit in a result, if there are any.
fn listed(paths: Vec<&Path>) -> Option<Vec<String>> {
    let mut paths = paths.into_iter().map(shown).collect();
    fit(&mut paths, 1_000);
    Some(paths).filter(|paths| !paths.is_empty())
}

impl Inspection {
    fn skip(&mut self, what: &str, why: &dyn Display) {
        self.not_checked.push(format!("{what}: {why}"));
    }

    fn skip_for(&mut self, what: &str, error: Errno) {
        match error {
            Errno::ACCESS | Errno::PERM => {
                self.skip(what, &format_args!("that takes {RIGHT_TO_INSPECT}"))
            }
            _ => self.skip(what, &error),
        }
    }

    /// Gives the inodes of its sockets.
    fn read_descriptors(&mut self, proc: &Proc) -> rustix::io::Result<HashSet<u64>> {
        let (mut kinds, mut files, mut sockets) = (BTreeMap::new(), Vec::new(), HashSet::new());
        proc.descriptors(self.pid, &mut |open| {
            let kind = if let Some(inode) = open.socket() {
                sockets.insert(inode);
                "socket"
            } else if open.target.starts_with(b"pipe:") {
                "pipe"
            } else if open.target.starts_with(b"/dev/") && !open.target.starts_with(b"/dev/shm/") {
                "device"
            } else if open.target.starts_with(b"/") {
                let path =
                    (files.len() < MAX_FILES).then(|| text::clipped(text::lossy(open.target), 200));
                files.extend(path.filter(|path| !files.contains(path)));
                "file"
            } else {
                "other"
            };
            count(&mut kinds, kind);
            ControlFlow::Continue(())
        })?;
        fit(&mut files, 5_000);
        (self.descriptors_by_kind, self.open_files) = (Some(kinds), Some(files));
        Ok(sockets)
    }

    fn read_sockets(&mut self, inodes: &HashSet<u64>) {
        let (mut states, mut ports) = (BTreeMap::new(), Vec::new());
        // A container's sockets are in its own network namespace, and not in this server's tables.
        let read = sockets::each(&format!("/proc/{}/net", self.pid), "tcp", &mut |socket| {
            if inodes.contains(&socket.inode) {
                count(&mut states, socket.state);
                let port = socket.local.port();
                if socket.is_listening() && ports.len() < MAX_PORTS && !ports.contains(&port) {
                    ports.push(port);
                }
            }
            ControlFlow::Continue(())
        });
        match read {
            Ok(()) => (self.tcp_by_state, self.listening_ports) = (Some(states), Some(ports)),
            Err(error) => self.skip("TCP sockets", &error),
        }
    }

    fn read_unix_listeners(&mut self, inodes: &HashSet<u64>) {
        let mut paths = match unix_sockets::listening(self.pid, inodes) {
            Ok(paths) if paths.is_empty() => return,
            Ok(paths) => paths,
            Err(error) => return self.skip("Unix sockets", &error),
        };
        paths.truncate(MAX_PATHS);
        self.listening_paths = listed(paths.iter().map(AsRef::as_ref).collect());

        let pid = self.pid;
        let find = move || unix_sockets::first_gone(pid, paths);
        match deadline::within(&format!("the sockets of {pid}"), LOOKUP_LIMIT, find) {
            Ok(gone) => self.warnings.extend(gone.map(|path| {
                let path = shown(&path);
                format!(
                    "its socket {path} has been deleted, unless it renamed it or changed its root"
                )
            })),
            Err(error) => self.skip("the files of its Unix sockets", &error),
        }
    }

    fn read_waits(&mut self, proc: &Proc) {
        let threads = host::files::entries(&format!("/proc/{}/task", self.pid)).unwrap_or_default();
        let mut waits = BTreeMap::new();
        for thread in threads.iter().take(MAX_THREADS) {
            // It is 0 while the thread runs, and absent from a kernel without symbols.
            match proc.read(self.pid, &format!("task/{thread}/wchan")).as_deref() {
                Ok("0" | "") | Err(_) => {}
                Ok(function) => count(&mut waits, function),
            }
        }
        if !waits.is_empty() {
            self.waits_on = Some(waits);
        } else if matches!(self.state, "sleeping" | "uninterruptible") {
            self.skip("what it waits on", &"the kernel does not say");
        }
    }

    fn read_sandbox(&mut self) {
        match (mounts::seen_by(self.pid), mounts::all()) {
            (Ok(theirs), Ok(ours)) => {
                [self.read_only_paths, self.writable_paths] =
                    mounts::sandboxed(&theirs, &ours).map(listed);
            }
            // It has no mounts any more.
            _ if self.state == "zombie" => {}
            (Err(error), _) | (_, Err(error)) => self.skip("its mounts", &error),
        }
    }

    fn warn(&mut self) {
        if let (Some(open), Some(limit)) = (self.descriptors, self.descriptor_limit) {
            self.warnings.extend(near_descriptor_limit(open, limit).map(|has| format!("it {has}")));
        }
        let unclosed = self.tcp_by_state.as_ref().and_then(|states| states.get("CLOSE_WAIT"));
        if let Some(count @ MANY_UNCLOSED..) = unclosed {
            let warning = format!(
                "it has not closed {count} connections that their peers closed (CLOSE_WAIT)"
            );
            self.warnings.push(warning);
        }
        let of_state = match self.state {
            "stopped" => Some("a signal or a debugger has stopped it"),
            "zombie" => Some("it has ended, and its parent has not collected it"),
            "uninterruptible" => {
                Some("it waits in the kernel, usually for a disk or a network mount")
            }
            _ => None,
        };
        self.warnings.extend(of_state.map(String::from));
        if self.executable.as_ref().is_some_and(|path| path.ends_with(" (deleted)")) {
            self.warnings.push("its program was replaced or removed after it started".into());
        }
    }
}
