//! The processes that use the most.

use super::rows::{ROOM, fit};
use super::{fail, given, given_number, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::cgroup::Owner;
use crate::host::processes::{self, Io, Proc, Process, Status, TICKS_PER_SECOND};
use crate::{host, sort, text};
use mcplet::{Result, Schema, tool};
use std::cmp::Reverse;
use std::collections::HashMap;
use std::time::{Duration, Instant};

/// How long the use of CPUs and disks is watched for.
const SAMPLE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, PartialEq, Schema)]
pub enum Sort {
    Memory,
    Cpu,
    Io,
    Newest,
}

#[derive(Schema)]
pub struct Processes {
    host: &'static str,
    /// How many there are, shown or not.
    matching: u64,
    processes: Vec<Row>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct Row {
    pid: u32,
    parent: u32,
    name: String,
    user: String,
    /// The service or scope that it runs in.
    unit: Option<String>,
    container: Option<String>,
    state: &'static str,
    rss_bytes: u64,
    /// Of one CPU: measured now when sorted by cpu or io, else averaged over the process's life.
    cpu_percent: f64,
    cpu_seconds: u64,
    /// Read from disks and written to them, measured now.
    io_bytes_per_second: Option<u64>,
    /// Over its life, with its children that have ended.
    read_bytes: Option<u64>,
    written_bytes: Option<u64>,
    /// Written to anything, which counts tmpfs and pipes too: now, and over its life.
    any_write_bytes_per_second: Option<u64>,
    any_written_bytes: Option<u64>,
    age_seconds: u64,
    threads: u64,
}

/// A process, with its use of CPUs and disks.
struct Measured {
    process: Process,
    io: Option<Io>,
    cpu_per_mille: u64,
    /// Of what [`Measured::io_bytes`] counts.
    io_per_second: [u64; 2],
}

impl Measured {
    /// Those moved from and to disks, and those written to anything.
    fn io_bytes(&self) -> [u64; 2] {
        self.io.map_or([0, 0], |io| [io.read + io.written, io.written_anywhere])
    }
}

/// Processes with pid, user, owning unit or container, state, memory, CPU and age. Shows program
/// names, never arguments.
#[tool(read_only, closed_world)]
pub fn list_processes(
    /// cpu and io measure current use for half a second; otherwise cpu_percent is the
    /// lifetime average.
    #[arg(default = "memory")]
    sort: Sort,
    /// Only programs whose name contains this, in any case.
    name: Option<&str>,
    /// Only this process.
    pid: Option<u32>,
    #[arg(default = 20, min = 1, max = 100)] limit: u32,
) -> Result<Processes> {
    let (name, pid) = (given(name), given_number(pid));
    let (mut all, mut unseen) = scan(name, pid, sort)?;
    if matches!(sort, Sort::Cpu | Sort::Io) {
        let start = Instant::now();
        let earlier: HashMap<_, _> =
            all.iter().map(|it| (it.process.pid, (it.process.cpu, it.io_bytes()))).collect();
        std::thread::sleep(SAMPLE);
        (all, unseen) = scan(name, pid, sort)?;
        let seconds = start.elapsed().as_secs_f64();
        let per_second = |now: u64, before| (now.saturating_sub(before) as f64 / seconds) as u64;
        for it in &mut all {
            let (cpu, io) = earlier.get(&it.process.pid).copied().unwrap_or_default();
            it.cpu_per_mille = per_second(it.process.cpu * 1000, cpu * 1000) / TICKS_PER_SECOND;
            it.io_per_second = [0, 1].map(|index| per_second(it.io_bytes()[index], io[index]));
        }
    }
    // Idle processes follow in the order of what they have used before.
    sort::by_key(&mut all, |it| {
        Reverse(match sort {
            Sort::Memory => ([it.process.resident_pages, 0], [0, 0]),
            Sort::Cpu => ([it.cpu_per_mille, 0], [it.process.cpu, 0]),
            Sort::Io => (it.io_per_second, it.io_bytes()),
            Sort::Newest => ([it.process.started, 0], [it.process.pid.into(), 0]),
        })
    });

    let matching = all.len() as u64;
    let (accounts, uptime) = (Accounts::read(), host::uptime());
    let rows = all.into_iter().filter_map(|measured| describe(measured, &accounts, uptime));
    let mut processes: Vec<_> = rows.take(limit as usize).collect();
    if sort == Sort::Memory {
        // The exact figure may put near neighbours in another order.
        sort::by_key(&mut processes, |row| Reverse(row.rss_bytes));
    }
    fit(&mut processes, ROOM);
    let no_match = "The name is not a pattern, and a script may go by its interpreter's name.";
    let note =
        unseen_processes(unseen).or((matching == 0 && name.is_some()).then(|| no_match.into()));
    Ok(Processes { host: host::name(), matching, processes, note })
}

/// The matching processes, and how many of them keep their I/O from this account.
fn scan(name: Option<&str>, pid: Option<u32>, sort: Sort) -> Result<(Vec<Measured>, u64)> {
    let proc = Proc::open().map_err(fail)?;
    if sort == Sort::Io && !std::path::Path::new("/proc/self/io").exists() {
        return Err(fail(
            "this kernel does not count each process's I/O (CONFIG_TASK_IO_ACCOUNTING)",
        ));
    }
    let (mut all, mut unseen, uptime) = (Vec::new(), 0, host::uptime());
    let pids = proc.pids().filter(|&known| pid.is_none_or(|pid| pid == known));
    for process in pids.filter_map(|pid| proc.process(pid)) {
        if name.is_some_and(|name| !is_named(&process.name, name)) {
            continue;
        }
        let io = (sort == Sort::Io).then(|| proc.io(process.pid));
        unseen += u64::from(matches!(io, Some(Err(error)) if proc.conceals(process.pid, error)));
        let cpu_per_mille = process.cpu * 1000 / process.age(uptime).max(1);
        all.push(Measured {
            process,
            io: io.and_then(|io| io.ok()),
            cpu_per_mille,
            io_per_second: [0, 0],
        });
    }
    Ok((all, unseen))
}

/// `None` once the process has gone.
fn describe(measured: Measured, accounts: &Accounts, uptime: f64) -> Option<Row> {
    let Measured { process, io, cpu_per_mille, io_per_second } = measured;
    let status = Status::of(process.pid)?;
    let Owner { unit, container } = Owner::of(process.pid);
    Some(Row {
        pid: process.pid,
        parent: process.parent,
        user: accounts.name(status.uid()?),
        unit,
        container,
        state: process.state,
        rss_bytes: status.bytes("VmRSS:"),
        cpu_percent: cpu_per_mille as f64 / 10.0,
        cpu_seconds: process.cpu / TICKS_PER_SECOND,
        io_bytes_per_second: io.map(|_| io_per_second[0]),
        any_write_bytes_per_second: io.map(|_| io_per_second[1]),
        any_written_bytes: io.map(|io| io.written_anywhere),
        read_bytes: io.map(|io| io.read),
        written_bytes: io.map(|io| io.written),
        age_seconds: process.age(uptime) / TICKS_PER_SECOND,
        threads: process.threads,
        name: process.name,
    })
}

/// A program's whole name, or its path, still finds it when the kernel has cut that name short.
fn is_named(known: &str, wanted: &str) -> bool {
    let wanted =
        wanted.strip_prefix('/').and_then(|path| path.rsplit('/').next()).unwrap_or(wanted);
    text::mentions(known, wanted.get(..processes::NAME_LENGTH).unwrap_or(wanted))
}
