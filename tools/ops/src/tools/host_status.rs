//! The host at a glance, with whatever looks wrong first.

use super::connections::MANY_UNCLOSED;
use super::disk_usage::{self, DiskUsage};
use super::inspect_process::{OPEN_FILES, near_descriptor_limit};
use super::rows::{ROOM, fit};
use super::{firewall_status, network_status, percent, unseen_processes};
use crate::config::Config;
use crate::deadline;
use crate::firewall::Ruleset;
use crate::host::processes::Proc;
use crate::host::{self, cgroup, files, mounts::Mount, sockets};
use crate::service;
use crate::text;
use mcplet::text::rfc3339;
use mcplet::{Result, Schema, tool};
use std::ffi::CStr;
use std::io;
use std::ops::ControlFlow;
use std::time::Duration;

/// A clock before 2025 has not been set since boot.
const EARLIEST_CLOCK: u64 = 1_735_689_600;

/// The first tool to be called must answer soon, even if a program that it asks does not.
const PROGRAM_WAIT: Duration = Duration::from_secs(2);
const MAX_NAMED: usize = 5;

/// A host that started within this many seconds may have lost its power.
const RECENT_BOOT: u64 = 3_600;
/// A busy server has a few connections waiting at any moment.
const LONG_QUEUE: u32 = 5;
/// How many TCP sockets of each family are looked at. The kernel prints a million in seconds.
const MAX_SOCKETS: usize = 20_000;
/// Writes that wait for a disk, in bytes, beyond which some process is writing hard.
const MUCH_UNWRITTEN: u64 = 100 << 20;

#[derive(Default, Schema)]
pub struct HostStatus {
    warnings: Vec<String>,
    /// What was not looked at, and so has no warning.
    not_checked: Vec<String>,
    host: &'static str,
    os: Option<String>,
    kernel: String,
    uptime_seconds: u64,
    clock: String,
    cpus: u64,
    /// Over 1, 5 and 15 minutes.
    load: Vec<f64>,
    memory_total_bytes: u64,
    memory_available_bytes: u64,
    swap_total_bytes: u64,
    swap_used_bytes: u64,
    /// The real limit inside a container, where the memory figures are the outer machine's.
    cgroup_limit_bytes: Option<u64>,
    cgroup_used_bytes: Option<u64>,
    /// Percent of the last minute in which some task waited for a CPU.
    cpu_pressure: Option<f64>,
    memory_pressure: Option<f64>,
    io_pressure: Option<f64>,
    /// Since boot.
    oom_kills: Option<u64>,
    /// The hottest sensor.
    temperature_celsius: Option<u64>,
    service_manager: &'static str,
}

/// Start here. Warnings about services, disks, memory, processes and the network, each naming the
/// tool to call next; then OS, uptime, clock, load, memory, pressure and temperature.
#[tool(read_only, closed_world)]
pub fn host_status(#[state] config: &Config) -> Result<HostStatus> {
    let mounts = disk_usage::mount_table()?;
    let mut status = HostStatus::default();
    status.read_system();
    status.read_load();
    status.read_memory(&mounts);
    status.service_manager = config.manager_kind();
    status.warn(host::now());
    let troubles = service::troubles(config.manager);
    status.warnings.extend(troubles.warnings);
    status.not_checked.extend(troubles.not_checked);
    status.warnings.extend(DiskUsage::of_every_mount(&mounts).warnings);
    let processes = status.warn_of_processes();
    status.note("processes", processes);
    let sockets = status.warn_of_sockets();
    status.note("TCP sockets", sockets);
    let network = status.warn_of_network();
    status.note("the network", network);
    let firewall = status.warn_of_firewall(config);
    status.note("the firewall", firewall);
    status.not_checked.push("DNS and certificates: see dns_check and http_check".into());
    if let more @ 1.. = fit(&mut status.warnings, ROOM - 2_000) {
        status.warnings.push(format!("{more} more warnings were left out"));
    }
    Ok(status)
}

impl HostStatus {
    fn read_system(&mut self) {
        self.host = host::name();
        let release = files::text("/etc/os-release");
        let os = text::value(&release, "PRETTY_NAME=");
        self.os = os.map(|os| text::excerpt(os.trim_matches(['"', '\'']), 200));
        let uname = rustix::system::uname();
        let part = |part: &CStr| text::lossy(part.to_bytes());
        self.kernel = format!("Linux {} {}", part(uname.release()), part(uname.machine()));
        // In a container this file may count from the container's start.
        self.uptime_seconds =
            text::number(&files::text("/proc/uptime")).unwrap_or(host::uptime() as u64);
        self.clock = rfc3339(host::now());
        self.temperature_celsius = temperature();
    }

    fn read_load(&mut self) {
        let stat = files::text("/proc/stat");
        let is_cpu = |line: &&str| line.strip_prefix("cpu").is_some_and(|it| !it.starts_with(' '));
        self.cpus = stat.lines().filter(is_cpu).count() as u64;
        let load = files::text("/proc/loadavg");
        self.load = load.split(' ').take(3).filter_map(text::decimal).collect();
        if self.load.is_empty() || self.cpus == 0 {
            self.not_checked.push("load: cannot read /proc/loadavg and /proc/stat".into());
        }
        self.cpu_pressure = pressure("cpu");
        self.memory_pressure = pressure("memory");
        self.io_pressure = pressure("io");
    }

    fn read_memory(&mut self, mounts: &[Mount]) {
        let meminfo = files::text("/proc/meminfo");
        let bytes = |key| text::figure(&meminfo, key).unwrap_or(0) * 1024;
        self.memory_total_bytes = bytes("MemTotal:");
        if self.memory_total_bytes == 0 {
            self.not_checked.push("memory: cannot read /proc/meminfo".into());
        }
        self.memory_available_bytes = bytes("MemAvailable:");
        if let unwritten @ MUCH_UNWRITTEN.. = bytes("Dirty:") + bytes("Writeback:") {
            let mib = unwritten >> 20;
            self.warnings
                .push(format!("{mib} MiB waits to be written to disk; see list_processes by io"));
        }
        self.swap_total_bytes = bytes("SwapTotal:");
        self.swap_used_bytes = self.swap_total_bytes.saturating_sub(bytes("SwapFree:"));
        let membership = files::text("/proc/self/cgroup");
        if let Some(limit) = cgroup::memory(mounts, &membership, self.memory_total_bytes) {
            (self.cgroup_limit_bytes, self.cgroup_used_bytes) =
                (Some(limit.bytes), Some(limit.used));
        }
        self.oom_kills = text::figure(&files::text("/proc/vmstat"), "oom_kill ");
    }

    fn warn(&mut self, now: u64) {
        let mut warn_of_use = |what: &str, used, total| {
            if let share @ 90.. = percent(used, total) {
                self.warnings.push(format!("{share}% of {what} is in use; see list_processes"));
            }
        };
        let in_use = (self.memory_total_bytes).saturating_sub(self.memory_available_bytes);
        warn_of_use("memory", in_use, self.memory_total_bytes);
        warn_of_use("swap", self.swap_used_bytes, self.swap_total_bytes);
        if let (Some(used), Some(limit)) = (self.cgroup_used_bytes, self.cgroup_limit_bytes) {
            warn_of_use("the cgroup's memory limit", used, limit);
        }
        let mut warn_of_waits = |what: &str, pressure: Option<f64>, worrying: u64, sort: &str| {
            let share = pressure.unwrap_or(0.0) as u64;
            if share >= worrying {
                self.warnings.push(format!("tasks waited for {what} {share}% of the last minute; see list_processes by {sort}"));
            }
        };
        warn_of_waits("a CPU", self.cpu_pressure, 80, "cpu");
        warn_of_waits("memory", self.memory_pressure, 10, "memory");
        warn_of_waits("I/O", self.io_pressure, 30, "io");
        let (load, cpus) = (self.load.get(1).map_or(0, |&load| load as u64), self.cpus);
        if load >= 2 * cpus.max(1) {
            self.warnings.push(format!("the 5-minute load is over {load} on {cpus} CPUs; see list_processes by cpu and by io"));
        }
        if let Some(kills @ 1..) = self.oom_kills {
            self.warnings.push(format!("OOM kills since boot: {kills}; see recent_changes"));
        }
        if let Some(degrees @ 80..) = self.temperature_celsius {
            self.warnings.push(format!("a sensor reads {degrees} °C"));
        }
        if self.uptime_seconds < RECENT_BOOT {
            let minutes = self.uptime_seconds / 60;
            self.warnings.push(format!("the host started {minutes} min ago; recent_changes shows whether it had shut down cleanly"));
        }
        if now < EARLIEST_CLOCK {
            self.warnings.push("the clock is not set, so certificates will be refused".into());
        }
    }
}

/// The checks that need a closer look than one of the kernel's figures.
impl HostStatus {
    fn note(&mut self, what: &str, checked: io::Result<()>) {
        self.not_checked
            .extend(checked.err().map(|why| text::excerpt(&format!("{what}: {why}"), 500)));
    }

    fn warn_of_processes(&mut self) -> io::Result<()> {
        let proc = Proc::open()?;
        let (mut found, mut unseen) = (Vec::new(), 0);
        for process in proc.pids().filter_map(|pid| proc.process(pid)).filter(|it| !it.of_kernel) {
            let (pid, name) = (process.pid, &process.name);
            if process.state == "stopped" {
                found.push(format!("{name} (pid {pid}) is stopped by a signal or a debugger"));
            }
            match proc.descriptor_count(pid) {
                // No program can run with a limit that so few would reach.
                Ok(..8) => {}
                Ok(open) => {
                    let near = proc
                        .limit(pid, OPEN_FILES)
                        .and_then(|limit| near_descriptor_limit(open, limit));
                    found.extend(near.map(|has| format!("{name} (pid {pid}) {has}")));
                }
                Err(error) => unseen += u64::from(proc.conceals(pid, error)),
            }
        }
        self.warnings
            .extend(found.iter().take(MAX_NAMED).map(|it| format!("{it}; see inspect_process")));
        if found.len() > MAX_NAMED {
            self.warnings.push(format!(
                "{} more warnings about processes were left out",
                found.len() - MAX_NAMED
            ));
        }
        unseen_processes(unseen).map_or(Ok(()), |note| Err(io::Error::other(note)))
    }

    fn warn_of_sockets(&mut self) -> io::Result<()> {
        let (mut queues, mut unclosed, mut seen, mut is_cut) = (Vec::new(), 0, 0, false);
        sockets::each(sockets::OWN, "tcp", &mut |socket| {
            if socket.is_listening() && socket.unread >= LONG_QUEUE && queues.len() < MAX_NAMED {
                let (waiting, port) = (socket.unread, socket.local.port());
                queues.push(format!(
                    "{waiting} connections wait to be accepted on port {port}; see listening_ports"
                ));
            }
            unclosed += u64::from(socket.state == "CLOSE_WAIT");
            seen += 1;
            if seen % MAX_SOCKETS != 0 {
                return ControlFlow::Continue(());
            }
            is_cut = true;
            ControlFlow::Break(())
        })?;
        self.warnings.extend(queues);
        if unclosed >= MANY_UNCLOSED {
            self.warnings
                .push(format!("{unclosed} connections are in CLOSE_WAIT; see connections"));
        }
        let tracked = |name| {
            text::number(&files::text(format!("/proc/sys/net/netfilter/nf_conntrack_{name}")))
        };
        if let (Some(count), Some(most @ 1..)) = (tracked("count"), tracked("max"))
            && percent(count, most) >= 90
        {
            self.warnings.push(format!(
                "the firewall tracks {count} of at most {most} connections, and then drops new ones"
            ));
        }
        if is_cut {
            Err(io::Error::other(format!(
                "only the first {MAX_SOCKETS} were read; see connections"
            )))
        } else {
            Ok(())
        }
    }

    fn warn_of_network(&mut self) -> io::Result<()> {
        let warnings = network_status::report()?.warnings;
        self.warnings.extend(warnings.iter().map(|it| format!("{it}; see network_status")));
        Ok(())
    }

    fn warn_of_firewall(&mut self, config: &Config) -> io::Result<()> {
        if !config.firewall {
            return Err(io::Error::other("that needs --allow-firewall"));
        }
        let ruleset = deadline::within("firewall", PROGRAM_WAIT, || {
            Ruleset::read().map_err(io::Error::other)
        })?;
        let warnings = firewall_status::blocked_listeners(&ruleset.chains, None)?;
        self.warnings.extend(warnings.iter().map(|it| format!("{it}; see firewall_status")));
        ruleset.gaps.into_iter().next().map_or(Ok(()), |gap| Err(io::Error::other(gap)))
    }
}

fn pressure(resource: &str) -> Option<f64> {
    let figures = files::text(format!("/proc/pressure/{resource}"));
    text::decimal(figures.split_once("avg60=")?.1)
}

fn temperature() -> Option<u64> {
    const ZONES: &str = "/sys/class/thermal";
    let mut millidegrees = None;
    for zone in &files::entries(ZONES).ok()? {
        let reading = files::text(format!("{ZONES}/{zone}/temp"));
        millidegrees = millidegrees.max(text::number(&reading));
    }
    Some(millidegrees? / 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn healthy() -> HostStatus {
        HostStatus {
            warnings: Vec::new(),
            not_checked: Vec::new(),
            host: "pi",
            os: None,
            kernel: String::new(),
            uptime_seconds: RECENT_BOOT,
            clock: String::new(),
            cpus: 4,
            load: vec![9.0, 7.9, 1.0],
            memory_total_bytes: 1000,
            memory_available_bytes: 500,
            swap_total_bytes: 0,
            swap_used_bytes: 0,
            cgroup_limit_bytes: None,
            cgroup_used_bytes: None,
            cpu_pressure: Some(20.0),
            memory_pressure: Some(0.0),
            io_pressure: None,
            oom_kills: Some(0),
            temperature_celsius: Some(55),
            service_manager: "none",
        }
    }

    #[test]
    fn a_healthy_host_has_no_warnings() {
        let mut status = healthy();
        status.warn(EARLIEST_CLOCK);
        assert_eq!(status.warnings, [""; 0]);
    }

    #[test]
    fn a_full_container_is_reported_though_the_machine_has_room() {
        let mut status = HostStatus {
            cgroup_limit_bytes: Some(100),
            cgroup_used_bytes: Some(97),
            oom_kills: Some(2),
            ..healthy()
        };
        let expected = [
            "97% of the cgroup's memory limit is in use; see list_processes",
            "OOM kills since boot: 2; see recent_changes",
            "the clock is not set, so certificates will be refused",
        ];
        status.warn(0);
        assert_eq!(status.warnings, expected);
    }
}
