//! OpenRC, through `rc-service` and `rc-status`.

use super::program::{self, Output, Program};
use super::{Elevator, Manager, Name, Result, State, Status, Visit, logs};
use crate::host::{files, tail::Tail};
use crate::text;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

struct OpenRc {
    rc_service: Program,
    rc_status: Program,
    logread: Option<Program>,
}

pub fn manager() -> Result<&'static dyn Manager> {
    Ok(Box::leak(Box::new(OpenRc {
        rc_service: Program::find("rc-service")?,
        rc_status: Program::find("rc-status")?,
        logread: Program::find("logread").ok(),
    })))
}

impl Manager for OpenRc {
    fn kind(&self) -> &'static str {
        "openrc"
    }

    fn list(&self, visit: Visit) -> Result<()> {
        let output = program::ask(&[self.rc_status.path(), "--nocolor", "--servicelist"])?;
        parse_list(&output, &mut |mut service| {
            if service.state == State::Running && has_died(&service.name) {
                service.state = State::Failed;
                service.detail += ", but the process in its pid file is gone";
            }
            visit(service);
        })
    }

    /// From the list, because `rc-service NAME status` runs the service's own script.
    fn status(&self, name: Name) -> Result<Status> {
        let mut found = None;
        self.list(&mut |status| {
            if status.name == name.0 {
                found = Some(status);
            }
        })?;
        found.ok_or_else(|| super::unknown("openrc", name))
    }

    fn restart(&self, Name(name): Name, via: Option<&Elevator>) -> Result<Option<&'static str>> {
        super::run_restart(via, &[self.rc_service.path(), name, "restart"])?.checked().map(|_| None)
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        logs::read(name, Vec::new(), self.logread.as_ref(), tail)
    }
}

/// Debian's OpenRC goes on calling a dead daemon `started`.
fn has_died(name: &str) -> bool {
    let pid = text::number(&files::text_at(format_args!("/run/{name}.pid")));
    let pid = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// A line is `name [ state ]`; a supervised service adds its uptime and `(restarts)`.
fn parse_list(output: &Output, visit: Visit) -> Result<()> {
    let mut any = false;
    for line in text::lines(&output.text) {
        let row = line.trim_ascii_end().strip_suffix("]");
        let Some((name, detail)) = row.and_then(|row| text::cut(row, "[")) else { continue };
        let state = match text::word(detail, 0) {
            "started" => State::Running,
            "starting" | "scheduled" | "inactive" => State::Starting,
            "stopping" => State::Stopping,
            "stopped" => State::Stopped,
            "crashed" | "failed" | "unsupervised" => State::Failed,
            _ => State::Unknown,
        };
        let mut status = Status::new(name.trim_ascii(), state, detail);
        status.restarts = text::cut_last(detail, "(").and_then(|(_, count)| text::number(count));
        visit(status);
        any = true;
    }
    if any { Ok(()) } else { output.checked().map(drop) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn started_stopped_and_supervised_services_are_told_apart() {
        let list = crate::service::recorded_list("openrc/list", parse_list);
        let seen = |name| {
            let status = list.iter().find(|status| status.name == name).unwrap();
            (status.state, status.restarts)
        };
        assert_eq!(seen("nginx"), (State::Running, None));
        assert_eq!(seen("idle"), (State::Stopped, None));
        assert_eq!(seen("watched"), (State::Running, Some(1)));
    }
}
