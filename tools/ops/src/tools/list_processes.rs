//! The processes that use the most.

use super::rows::{ROOM, Rows};
use super::{fail, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::processes::{self, Proc, Process};
use crate::top::Top;
use crate::{host, text};
use mcplet::{Encoded, Result, Schema, tool};
use std::time::{Duration, Instant};

/// How long CPU use is watched for.
const SAMPLE: Duration = Duration::from_millis(500);

#[derive(PartialEq, Schema)]
pub enum Sort {
    Memory,
    Cpu,
    Newest,
}

#[derive(Schema)]
pub struct Processes {
    host: &'static str,
    /// How many there are, shown or not.
    matching: u64,
    processes: Encoded<[Row<'static>]>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct Row<'a> {
    pid: u32,
    parent: u32,
    name: &'a str,
    user: &'a str,
    state: &'static str,
    rss_bytes: u64,
    /// Of one CPU: measured now when sorted by cpu, else averaged over the process's life.
    cpu_percent: f64,
    cpu_seconds: u64,
    age_seconds: u64,
    threads: u64,
}

/// Processes with pid, user, state, resident memory, CPU and age. Shows program names, never
/// arguments.
#[tool(read_only, closed_world)]
pub fn list_processes(
    /// cpu measures current use for half a second; otherwise cpu_percent is the lifetime average.
    #[arg(default = "memory")]
    sort: Sort,
    /// Only programs whose name contains this, in any case.
    name: Option<&str>,
    /// Only this process, such as the holder of a port, or its parent.
    pid: Option<u32>,
    #[arg(default = 20, min = 1, max = 100)] limit: u32,
) -> Result<Processes> {
    let proc = Proc::open().map_err(fail)?;
    let each = |visit: &mut dyn FnMut(Process)| {
        let pids = proc.pids().into_iter().filter(|&known| pid.is_none_or(|pid| pid == known));
        let all = pids.filter_map(|pid| proc.process(pid));
        all.filter(|process| name.is_none_or(|name| is_named(&process.name, name))).for_each(visit);
    };
    let hertz = processes::TICKS_PER_SECOND;

    // Each pid's CPU time at the start of the sample, in the order of the pids.
    let mut earlier = Vec::new();
    let mut sampled = None;
    if sort == Sort::Cpu {
        let start = Instant::now();
        each(&mut |process| earlier.push((process.pid, process.cpu)));
        std::thread::sleep(SAMPLE);
        sampled = Some((start.elapsed().as_secs_f64() * hertz as f64) as u64);
    }
    let now = (host::uptime() * hertz as f64) as u64;
    let mut top = Top::new(limit as usize);
    each(&mut |process| {
        let before = earlier.binary_search_by_key(&process.pid, |&(pid, _)| pid);
        let used = (process.cpu).saturating_sub(before.map_or(0, |index| earlier[index].1));
        let per_mille = used * 1000 / sampled.unwrap_or(now.saturating_sub(process.started)).max(1);
        let rank = match sort {
            Sort::Memory => process.resident_pages,
            // Idle processes follow in the order of what they have used before.
            Sort::Cpu => per_mille << 40 | process.cpu,
            Sort::Newest => process.started << 22 | u64::from(process.pid),
        };
        top.offer(rank, || (process, per_mille));
    });

    let matching = top.offered as u64;
    let accounts = Accounts::read();
    let mut rows = Rows::new(limit as usize);
    for (process, per_mille) in top.items() {
        if let Some((uid, rss_bytes)) = processes::account_and_memory(process.pid) {
            // The exact figure may put near neighbours in another order.
            rows.offer(
                if sort == Sort::Memory { rss_bytes } else { 0 },
                &Row {
                    pid: process.pid,
                    parent: process.parent,
                    name: &process.name,
                    user: &accounts.name(uid),
                    state: process.state,
                    rss_bytes,
                    cpu_percent: *per_mille as f64 / 10.0,
                    cpu_seconds: process.cpu / hertz,
                    age_seconds: now.saturating_sub(process.started) / hertz,
                    threads: process.threads,
                },
            );
        }
    }
    let processes = rows.list(ROOM);
    Ok(Processes { host: host::name(), matching, processes, note: unseen_processes(0) })
}

/// A program's whole name still finds it when the kernel has cut that name short.
fn is_named(known: &str, wanted: &str) -> bool {
    let kept = wanted.get(..processes::NAME_LENGTH);
    text::mentions(known, kept.unwrap_or(wanted))
}
