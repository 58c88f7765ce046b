//! The host at a glance, with whatever looks wrong first.

use super::disk_usage::{self, DiskUsage};
use super::rows::{ROOM, fit};
use super::{percent, symptoms};
use crate::config::Config;
use crate::host::{self, cgroup, files, mounts::Mount};
use crate::{service, text};
use mcplet::text::rfc3339;
use mcplet::{Result, Schema, tool};
use std::ffi::CStr;

/// A clock before 2025 has not been set since boot.
const EARLIEST_CLOCK: u64 = 1_735_689_600;

/// A host that started within this many seconds may have lost its power.
const RECENT_BOOT: u64 = 3_600;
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
    let troubles = service::troubles(config.manager);
    let disks = DiskUsage::of_every_mount(&mounts);
    // What is broken comes before what is only strained.
    status.warnings.splice(..0, troubles.warnings.into_iter().chain(disks.warnings));
    status.not_checked.extend(troubles.not_checked);
    for (what, checked) in [
        ("processes", symptoms::of_processes(&mut status.warnings)),
        ("TCP sockets", symptoms::of_sockets(&mut status.warnings)),
        ("the network", symptoms::of_network(&mut status.warnings)),
        ("the firewall", symptoms::of_firewall(&mut status.warnings, config)),
    ] {
        status
            .not_checked
            .extend(checked.err().map(|why| text::excerpt(&format!("{what}: {why}"), 500)));
    }
    status.warn(host::now());
    status.not_checked.push(
        "logs, HTTP answers, certificates and DNS: see read_log, http_check and dns_check".into(),
    );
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
