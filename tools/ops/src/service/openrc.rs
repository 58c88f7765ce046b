//! OpenRC, through `rc-service` and `rc-status`.

use super::program::{Output, Program};
use super::{Manager, Name, Result, State, Status, logs};
use crate::host::tail::Tail;
use crate::text;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

struct OpenRc {
    rc_service: Program,
    rc_status: Program,
    logread: Option<Program>,
}

pub fn manager() -> Result<Box<dyn Manager>> {
    Ok(Box::new(OpenRc {
        rc_service: Program::find("rc-service")?,
        rc_status: Program::find("rc-status")?,
        logread: Program::find("logread").ok(),
    }))
}

impl Manager for OpenRc {
    fn kind(&self) -> &'static str {
        "openrc"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let mut services = parse_list(&self.rc_status.ask(&["--nocolor", "--servicelist"])?)?;
        for service in &mut services {
            if service.state == State::Running && has_died(&service.name) {
                service.state = State::Failed;
                service.detail += ", but the process in its pid file is gone";
            }
        }
        Ok(services)
    }

    /// From the list, because `rc-service NAME status` runs the service's own script.
    fn status(&self, name: Name) -> Result<Status> {
        let mut services = self.list()?.into_iter();
        (services.find(|status| status.name == name.0)).ok_or_else(|| super::unknown(name))
    }

    fn restart_command(&self, Name(name): Name) -> Vec<String> {
        let words = [self.rc_service.path(), name, "restart"];
        words.map(String::from).into()
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        logs::read(name, Vec::new(), self.logread.as_ref(), tail)
    }
}

/// Debian's OpenRC goes on calling a dead daemon `started`.
fn has_died(name: &str) -> bool {
    let pid = text::number(&text::read(&format!("/run/{name}.pid")));
    let pid = pid.and_then(|pid| Pid::from_raw(pid.try_into().ok()?));
    pid.is_some_and(|pid| test_kill_process(pid) == Err(Errno::SRCH))
}

/// A line is `name [ state ]`; a supervised service adds its uptime and `(restarts)`.
fn parse_list(output: &Output) -> Result<Vec<Status>> {
    let statuses = output.text.lines().filter_map(|line| {
        let (name, detail) = line.strip_suffix(']')?.split_once('[')?;
        let state = match text::word(detail, 0) {
            "started" => State::Running,
            "starting" | "scheduled" | "inactive" => State::Starting,
            "stopping" => State::Stopping,
            "stopped" => State::Stopped,
            "crashed" | "failed" | "unsupervised" => State::Failed,
            _ => State::Unknown,
        };
        Some(Status {
            restarts: (detail.rsplit_once('(')).and_then(|(_, count)| text::number(count)),
            ..Status::new(name.trim_ascii(), state, detail)
        })
    });
    let statuses: Vec<Status> = statuses.collect();
    if statuses.is_empty() {
        output.checked()?;
    }
    Ok(statuses)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn started_stopped_and_supervised_services_are_told_apart() {
        let list = parse_list(&crate::service::recorded("openrc/list")).unwrap();
        let seen = |name| {
            let status = list.iter().find(|status| status.name == name).unwrap();
            (status.state, status.restarts)
        };
        assert_eq!(seen("nginx"), (State::Running, None));
        assert_eq!(seen("idle"), (State::Stopped, None));
        assert_eq!(seen("watched"), (State::Running, Some(1)));
    }
}
