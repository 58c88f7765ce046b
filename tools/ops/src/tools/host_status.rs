//! The host at a glance, with whatever looks wrong first.

use super::rows::Rows;
use super::{disk_usage, percent};
use crate::config::Config;
use crate::deadline;
use crate::host::{self, cgroup, files, mounts::Mount};
use crate::service::{Manager, State};
use crate::text::{self, Listed, add};
use mcplet::{Result, Schema, tool};
use std::ffi::CStr;
use std::time::Duration;

/// A clock before 2025 has not been set since boot.
const EARLIEST_CLOCK: u64 = 1_735_689_600;

/// The first tool to be called must answer soon, even if the service manager does not.
const MANAGER_WAIT: Duration = Duration::from_secs(2);
const MAX_NAMED: usize = 5;

#[derive(Default, Schema)]
pub struct HostStatus {
    warnings: Vec<String>,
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

/// Start here. Warnings first, then OS, uptime, clock, load, memory, swap, pressure, cgroup limit,
/// OOM kills, temperature and service manager.
#[tool(read_only, closed_world)]
pub fn host_status(#[state] config: &Config) -> Result<HostStatus> {
    let mounts = disk_usage::mount_table()?;
    let mut status = HostStatus::default();
    status.read_system();
    status.read_load();
    status.read_memory(&mounts);
    status.service_manager = config.manager_kind();
    status.warn(host::now());
    disk_usage::every_mount(&mounts, &mut Rows::new(0), &mut status.warnings);
    if let Some(manager) = config.manager {
        warn_of_services(manager, &mut status.warnings);
    }
    Ok(status)
}

fn warn_of_services(manager: &'static dyn Manager, warnings: &mut Vec<String>) {
    let failures = move || {
        let mut names = Vec::new();
        let listed = manager.list(&mut |service| {
            if service.state == State::Failed {
                names.push(service.name);
            }
        });
        listed.map(|()| names).map_err(|_| std::io::ErrorKind::Other.into())
    };
    match deadline::within("services", MANAGER_WAIT, failures).as_deref() {
        Ok(names) if names.is_empty() => {}
        Ok(names) => {
            let (count, first) = (names.len(), Listed(&names[..names.len().min(MAX_NAMED)]));
            add!(*warnings, "failed services: {count} ({first}); see service_status");
        }
        Err(_) => add!(*warnings, "the services could not be listed at once; see service_status"),
    }
}

impl HostStatus {
    fn read_system(&mut self) {
        self.host = host::name();
        let release = files::text("/etc/os-release");
        let os = text::value(&release, "PRETTY_NAME=");
        self.os = os.map(|os| os.strip_prefix("\"").map_or(os, |os| text::before(os, "\"")).into());
        let uname = rustix::system::uname();
        let part = |part: &CStr| text::lossy(part.to_bytes());
        self.kernel = format!("Linux {} {}", part(uname.release()), part(uname.machine()));
        self.uptime_seconds = host::uptime() as u64;
        self.clock = text::utc(host::now());
        self.temperature_celsius = temperature();
    }

    fn read_load(&mut self) {
        let stat = files::text("/proc/stat");
        let is_cpu = |line: &&str| line.strip_prefix("cpu").is_some_and(|it| !it.starts_with(" "));
        self.cpus = text::lines(&stat).filter(is_cpu).count() as u64;
        let load = files::text("/proc/loadavg");
        for average in text::parts(&load, " ").take(3).filter_map(text::decimal) {
            self.load.push(average);
        }
        self.cpu_pressure = pressure("cpu");
        self.memory_pressure = pressure("memory");
        self.io_pressure = pressure("io");
    }

    fn read_memory(&mut self, mounts: &[Mount]) {
        let meminfo = files::text("/proc/meminfo");
        let bytes = |key| text::figure(&meminfo, key).unwrap_or(0) * 1024;
        self.memory_total_bytes = bytes("MemTotal:");
        self.memory_available_bytes = bytes("MemAvailable:");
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
                add!(self.warnings, "{share}% of {what} is in use; see list_processes");
            }
        };
        let in_use = (self.memory_total_bytes).saturating_sub(self.memory_available_bytes);
        warn_of_use("memory", in_use, self.memory_total_bytes);
        warn_of_use("swap", self.swap_used_bytes, self.swap_total_bytes);
        if let (Some(used), Some(limit)) = (self.cgroup_used_bytes, self.cgroup_limit_bytes) {
            warn_of_use("the cgroup's memory limit", used, limit);
        }
        let mut warn_of_waits = |what: &str, pressure: Option<f64>, worrying: u64| {
            let share = pressure.unwrap_or(0.0) as u64;
            if share >= worrying {
                add!(self.warnings, "tasks waited for {what} {share}% of the last minute");
            }
        };
        warn_of_waits("a CPU", self.cpu_pressure, 80);
        warn_of_waits("memory", self.memory_pressure, 10);
        warn_of_waits("I/O", self.io_pressure, 30);
        let (load, cpus) = (self.load.get(1).map_or(0, |&load| load as u64), self.cpus);
        if load >= 2 * cpus.max(1) {
            add!(self.warnings, "the 5-minute load is over {load} on {cpus} CPUs");
        }
        if let Some(kills @ 1..) = self.oom_kills {
            add!(self.warnings, "OOM kills since boot: {kills}; see read_log for the kernel");
        }
        if let Some(degrees @ 80..) = self.temperature_celsius {
            add!(self.warnings, "a sensor reads {degrees} °C");
        }
        if now < EARLIEST_CLOCK {
            add!(self.warnings, "the clock is not set, so certificates will be refused");
        }
    }
}

fn pressure(resource: &str) -> Option<f64> {
    let figures = files::text_at(format_args!("/proc/pressure/{resource}"));
    text::decimal(text::after(&figures, "avg60=")?)
}

fn temperature() -> Option<u64> {
    const ZONES: &str = "/sys/class/thermal";
    let mut millidegrees = None;
    for zone in &files::entries(ZONES).ok()? {
        let reading = files::text_at(format_args!("{ZONES}/{zone}/temp"));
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
            host: "pi",
            os: None,
            kernel: String::new(),
            uptime_seconds: 1,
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
            "OOM kills since boot: 2; see read_log for the kernel",
            "the clock is not set, so certificates will be refused",
        ];
        status.warn(0);
        assert_eq!(status.warnings, expected);
    }
}
