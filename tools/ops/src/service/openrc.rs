//! OpenRC, through `rc-service` and `rc-status`.

use super::program::{self, Output, Program};
use super::{Action, Manager, Name, Result, State, Status, exists, initd};
use crate::host::files;
use crate::text;
use rustix::io::Errno;
use rustix::process::{Pid, test_kill_process};

struct OpenRc {
    rc_service: Program,
    rc_status: Program,
}

pub fn manager() -> Result<&'static dyn Manager> {
    let (rc_service, rc_status) = (Program::find("rc-service")?, Program::find("rc-status")?);
    Ok(Box::leak(Box::new(OpenRc { rc_service, rc_status })))
}

impl Manager for OpenRc {
    fn kind(&self) -> &'static str {
        "openrc"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let output = program::ask(&[self.rc_status.path(), "--nocolor", "--servicelist"])?;
        let mut list = parse_list(&output)?;
        let level = files::text("/run/openrc/softlevel");
        for service in &mut list {
            if service.state == State::Running {
                check_process(service);
            }
            service.add_note(exists(&format!("/etc/runlevels/{}/{}", level.trim(), service.name)));
        }
        Ok(list)
    }

    /// From the list, because `rc-service NAME status` runs the service's own script.
    fn status(&self, name: Name) -> Result<Status> {
        let found = self.list()?.into_iter().find(|status| status.name == name.0);
        found.ok_or_else(|| super::unknown("openrc", name))
    }

    fn command(&self, name: Name, action: Action) -> Result<Vec<String>> {
        initd::script_with(self.kind(), name, action)?;
        Ok(vec![self.rc_service.path().into(), name.0.into(), action.to_string()])
    }
}

/// OpenRC calls a service `started` while its supervisor waits to respawn it, and Debian's goes on
/// doing so when a daemon is dead.
fn check_process(service: &mut Status) {
    let name = &service.name;
    let supervised = text::number(&files::text(format!("/run/openrc/options/{name}/child_pid")));
    let Some(pid) = supervised.or_else(|| super::pid_file(name)) else { return };
    let process = pid.try_into().ok().and_then(Pid::from_raw);
    if process.is_some_and(|process| test_kill_process(process) == Err(Errno::SRCH)) {
        service.state = State::Failed;
        service.detail += ", but its process is gone";
    } else {
        service.pid = Some(pid);
    }
}

/// A line is `name [ state ]`; a supervised service adds its uptime and `(restarts)`.
fn parse_list(output: &Output) -> Result<Vec<Status>> {
    let list: Vec<_> = output.stdout.lines().filter_map(parse_row).collect();
    // The exit code also says whether any service has crashed.
    if list.is_empty() {
        output.checked()?;
    }
    Ok(list)
}

fn parse_row(line: &str) -> Option<Status> {
    let (name, detail) = line.trim().strip_suffix(']')?.split_once('[')?;
    // Progress such as ` * Caching service dependencies ... [ ok ]` has the same shape.
    let Name(name) = Name::parse(name.trim()).ok()?;
    let state = match text::word(detail, 0) {
        "started" => State::Running,
        "starting" | "scheduled" | "inactive" => State::Starting,
        "stopping" => State::Stopping,
        "stopped" => State::Stopped,
        "crashed" | "failed" | "unsupervised" => State::Failed,
        _ => State::Unknown,
    };
    let restarts = detail.rsplit_once('(').and_then(|(_, count)| text::number(count));
    Some(Status { restarts, ..Status::new(name, state, detail) })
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

    #[test]
    fn progress_is_not_a_service() {
        assert_eq!(parse_row(" * Caching service dependencies ...   [ ok ]"), None);
    }
}
