//! The host at a glance, with whatever looks wrong first.

use super::{disk_usage, percent};
use crate::config::Config;
use crate::host::{self, cgroup};
use crate::text;
use mcplet::{Result, Schema, tool};

/// A clock before 2025 has not been set since boot.
const EARLIEST_CLOCK: u64 = 1_735_689_600;

#[derive(Schema)]
pub struct HostStatus {
    warnings: Vec<String>,
    host: String,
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
    let meminfo = text::read("/proc/meminfo");
    let bytes = |key| (text::value(&meminfo, key).and_then(text::number)).unwrap_or(0) * 1024;
    let memory = bytes("MemTotal:");
    let limit = cgroup::memory(&mounts, &text::read("/proc/self/cgroup"), memory);
    let (load, stat) = (text::read("/proc/loadavg"), text::read("/proc/stat"));
    let cpus = (stat.lines()).filter_map(|line| line.strip_prefix("cpu"));
    let release = text::read("/etc/os-release");
    let uname = rustix::system::uname();
    let [kernel, machine] = [uname.release(), uname.machine()].map(|c| text::lossy(c.to_bytes()));

    let mut status = HostStatus {
        warnings: Vec::new(),
        host: host::name(),
        os: text::value(&release, "PRETTY_NAME=").map(|name| name.trim_matches('"').into()),
        kernel: format!("Linux {kernel} {machine}"),
        uptime_seconds: host::uptime() as u64,
        clock: text::utc(host::now()),
        cpus: cpus.filter(|rest| !rest.starts_with(' ')).count() as u64,
        load: (load.split(' ').take(3).filter_map(text::decimal)).collect(),
        memory_total_bytes: memory,
        memory_available_bytes: bytes("MemAvailable:"),
        swap_total_bytes: bytes("SwapTotal:"),
        swap_used_bytes: bytes("SwapTotal:").saturating_sub(bytes("SwapFree:")),
        cgroup_limit_bytes: limit.as_ref().map(|limit| limit.bytes),
        cgroup_used_bytes: limit.map(|limit| limit.used),
        cpu_pressure: pressure("cpu"),
        memory_pressure: pressure("memory"),
        io_pressure: pressure("io"),
        oom_kills: text::value(&text::read("/proc/vmstat"), "oom_kill ").and_then(text::number),
        temperature_celsius: temperature(),
        service_manager: config.manager_kind(),
    };
    status.warnings = status.concerns(host::now());
    let disks = disk_usage::every_mount(&mounts);
    status.warnings.extend(disks.warnings);
    Ok(status)
}

impl HostStatus {
    fn concerns(&self, now: u64) -> Vec<String> {
        let mut warnings = Vec::new();
        let in_use = (self.memory_total_bytes).saturating_sub(self.memory_available_bytes);
        let limit = self.cgroup_limit_bytes.unwrap_or(0);
        for (what, used, total) in [
            ("memory", in_use, self.memory_total_bytes),
            ("swap", self.swap_used_bytes, self.swap_total_bytes),
            ("the cgroup's memory limit", self.cgroup_used_bytes.unwrap_or(0), limit),
        ] {
            let share = percent(used, total);
            if share >= 90 {
                warnings.push(format!("{share}% of {what} is in use; see list_processes"));
            }
        }
        for (what, pressure, worrying) in [
            ("a CPU", self.cpu_pressure, 80),
            ("memory", self.memory_pressure, 10),
            ("I/O", self.io_pressure, 30),
        ] {
            let share = pressure.unwrap_or(0.0) as u64;
            if share >= worrying {
                warnings.push(format!("tasks waited for {what} {share}% of the last minute"));
            }
        }
        let (load, cpus) = (self.load.get(1).map_or(0, |&load| load as u64), self.cpus);
        if load >= 2 * cpus.max(1) {
            warnings.push(format!("the 5-minute load is over {load} on {cpus} CPUs"));
        }
        if let Some(kills @ 1..) = self.oom_kills {
            warnings.push(format!("OOM kills since boot: {kills}; see read_log for the kernel"));
        }
        if let Some(degrees @ 80..) = self.temperature_celsius {
            warnings.push(format!("a sensor reads {degrees} °C"));
        }
        if now < EARLIEST_CLOCK {
            warnings.push("the clock is not set, so certificates will be refused".into());
        }
        warnings
    }
}

fn pressure(resource: &str) -> Option<f64> {
    let figures = text::read(&format!("/proc/pressure/{resource}"));
    text::decimal(text::after(&figures, "avg60=")?)
}

fn temperature() -> Option<u64> {
    const ZONES: &str = "/sys/class/thermal";
    let zones = host::entries(ZONES).into_iter();
    let millidegrees =
        zones.filter_map(|zone| text::number(&text::read(&format!("{ZONES}/{zone}/temp"))));
    Some(millidegrees.max()? / 1000)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn healthy() -> HostStatus {
        HostStatus {
            warnings: Vec::new(),
            host: "pi".into(),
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
        assert_eq!(healthy().concerns(EARLIEST_CLOCK), [""; 0]);
    }

    #[test]
    fn a_full_container_is_reported_though_the_machine_has_room() {
        let status = HostStatus {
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
        assert_eq!(status.concerns(0), expected);
    }
}
