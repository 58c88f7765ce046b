//! Restarts and reloads: who may, doing one, and seeing whether the service survives it.

use super::program::{self, Program};
use super::{Manager, Name, Result, State, Status};
use crate::privilege;
use std::fmt::{self, Display};
use std::time::Duration;

/// The longest that a restart is waited for: systemd's 90 s to stop, and some time to start.
const RESTART: Duration = Duration::from_secs(120);
/// How many seconds a restarted service is watched for. nginx takes 2.5 to give up on a taken port.
const WATCH: u32 = 5;
/// How many more are given to one that is still stopping or starting.
const SLOW: u32 = 25;
const SECOND: Duration = Duration::from_secs(1);

pub(super) const REMEDY: &str = "set the host up with `mcplet-ops install`";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Action {
    Restart,
    Reload,
}

impl Display for Action {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(match self {
            Self::Restart => "restart",
            Self::Reload => "reload",
        })
    }
}

impl Action {
    pub(super) fn unsupported(self, Name(name): Name) -> String {
        format!("{name} has no {self} action")
    }
}

/// `sudo` or `doas`, through which an unprivileged account restarts services.
#[derive(Debug)]
pub struct Elevator(Program);

impl Elevator {
    pub fn find(name: &str) -> Result<Self> {
        match name {
            "sudo" | "doas" => Program::find(name).map(Self),
            _ => Err("expected sudo or doas".into()),
        }
    }

    /// `command`, run through `via` if there is one.
    pub(super) fn wrap<'a>(via: Option<&'a Self>, command: &[&'a str]) -> Vec<&'a str> {
        let prefix = via.into_iter().flat_map(|Self(program)| [program.path(), "-n"]);
        prefix.chain(command.iter().copied()).collect()
    }

    /// Whether its rules let this account run `command`, if that can be found out. doas shows its
    /// rules only to accounts that may read them.
    pub(super) fn permits(&self, command: &[&str]) -> Option<bool> {
        let path = self.0.path();
        if path.ends_with("/sudo") {
            let listed = program::ask(&[&[path, "-n", "-l"], command].concat()).ok()?;
            return Some(listed.code == Some(0));
        }
        let checked = program::ask(&[&[path, "-C", "/etc/doas.conf"], command].concat()).ok()?;
        let answer = checked.stdout.trim();
        (!answer.is_empty()).then_some(answer == "permit nopass")
    }
}

/// Fails, with the remedy, if it is known beforehand that this account cannot restart `name`.
pub fn may_restart(
    host: Option<&'static dyn Manager>,
    via: Option<&Elevator>,
    name: &str,
) -> Result<()> {
    let name = Name::parse(name)?;
    check_rights(super::manager_of(name, host)?, via, name, Action::Restart)
}

/// Fails if the service lacks `action`, or this account is known to lack the right to it.
pub fn check_rights(
    manager: &dyn Manager,
    via: Option<&Elevator>,
    name: Name,
    action: Action,
) -> Result<()> {
    let command = manager.command(name, action)?;
    let command: Vec<_> = command.iter().map(String::as_str).collect();
    let allowed = match via {
        Some(via) if via.permits(&command) == Some(false) => Err(format!(
            "{} needs a rule that lets it run `{}` as root without a password",
            via.0.path(),
            command.join(" ")
        )),
        None if !privilege::has_root() => manager.check_account(name, action),
        _ => Ok(()),
    };
    allowed.map_err(|why| format!("this account may not {action} {}: {why}", name.0))
}

/// Does `action` and watches the service. Gives its last state, and either anything unusual about a
/// success or the reason for a failure.
pub fn perform(
    manager: &dyn Manager,
    via: Option<&Elevator>,
    name: Name,
    action: Action,
    before: &Status,
) -> (Status, Result<Option<&'static str>>) {
    // `sv` tells the new process from the old by the second in which each started.
    if before.pid.is_some() && before.seconds_in_state == Some(0) {
        std::thread::sleep(SECOND);
    }
    let verdict = manager.command(name, action).and_then(|command| {
        let command: Vec<_> = command.iter().map(String::as_str).collect();
        manager.verdict(&program::run_to_end(&Elevator::wrap(via, &command), RESTART)?)
    });
    let unknown = |why: String| Status::new(name.0, State::Unknown, &why);
    let look = || manager.status(name).unwrap_or_else(unknown);
    let mut latest = look();
    let verdict = verdict.and_then(|note| {
        let mut next = || {
            std::thread::sleep(SECOND);
            look()
        };
        if let Some(old) = before.pid.filter(|_| action == Action::Restart) {
            wait_for_end(old, &mut latest, &mut next)?;
        }
        Ok(watch(before, &mut latest, &mut next)?.or(note))
    });
    (latest, verdict)
}

/// A manager's command may return before the process `old` has ended, or without ending it.
fn wait_for_end(old: u64, latest: &mut Status, next: &mut dyn FnMut() -> Status) -> Result<()> {
    for second in 0..WATCH + SLOW {
        let may_be_old = latest.pid == Some(old) || latest.state == State::Unknown;
        if !may_be_old || second >= WATCH && latest.state != State::Stopping {
            break;
        }
        *latest = next();
    }
    if latest.pid == Some(old) {
        return Err("the command succeeded, but the old process still runs".into());
    }
    Ok(())
}

/// Keeps `latest` up to date, and fails as soon as the service does. A supervisor may have started
/// it again between two looks, and then only its pid or its count of restarts shows it.
fn watch(
    before: &Status,
    latest: &mut Status,
    next: &mut dyn FnMut() -> Status,
) -> Result<Option<&'static str>> {
    let mut has_run = before.state == State::Running;
    for second in 0..WATCH + SLOW {
        if second >= WATCH && latest.state != State::Starting {
            break;
        }
        let last = std::mem::replace(latest, next());
        let was_running = last.state == State::Running;
        has_run |= was_running;
        if last.restarts.zip(latest.restarts).is_some_and(|(then, now)| now > then) {
            return Err("it started and then failed: its restart count rose; see read_log".into());
        }
        let is_replaced = last.pid.zip(latest.pid).is_some_and(|(then, now)| now != then);
        if latest.state == State::Failed || was_running && is_replaced {
            return Err("it started and then failed; see read_log".into());
        }
    }
    match latest.state {
        State::Running => Ok(None),
        State::Stopped if !has_run && latest.one_shot.is_some() => Ok(None),
        State::Exited if !has_run => {
            Ok(Some("its start command succeeded, but the manager follows no process of it"))
        }
        State::Starting => Ok(Some("it is still starting; check it again")),
        State::Unknown => {
            Ok(Some("the command succeeded, but the service's state could not be read"))
        }
        _ => Err("it ended without an error, and is not running; see read_log".into()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use State::*;

    /// The last of `after` lasts.
    fn outcome(before: State, after: &[(State, u64)]) -> Result<Option<&'static str>> {
        let mut looks = after.iter().chain(after.last().into_iter().cycle());
        let mut next = || {
            let &(state, restarts) = looks.next().unwrap();
            Status { restarts: Some(restarts), ..Status::new("web", state, "") }
        };
        watch(&Status::new("web", before, ""), &mut next(), &mut next)
    }

    #[test]
    fn only_a_service_that_stays_up_is_a_plain_success() {
        assert_eq!(outcome(Failed, &[(Starting, 3), (Running, 3)]), Ok(None));
        assert!(
            outcome(Running, &[(Running, 0), (Running, 1)]).unwrap_err().contains("count rose")
        );
        assert!(outcome(Stopped, &[(Stopped, 0)]).unwrap_err().contains("not running"));
        assert!(outcome(Running, &[(Exited, 0)]).unwrap_err().contains("not running"));
        for doubtful in [Starting, Unknown, Exited] {
            assert!(outcome(Stopped, &[(doubtful, 0)]).unwrap().is_some());
        }
    }

    #[test]
    fn an_old_process_is_given_longer_while_it_is_stopping() {
        let ends_after = |seconds, state| {
            let mut pids = std::iter::repeat_n(7, seconds).chain([8]);
            let mut next = || Status { pid: pids.next(), ..Status::new("web", state, "") };
            wait_for_end(7, &mut next(), &mut next).is_ok()
        };
        assert!(ends_after(5, Running) && !ends_after(6, Running));
        assert!(ends_after(30, Stopping) && !ends_after(31, Stopping));
    }

    #[test]
    fn a_state_that_could_not_be_read_does_not_show_that_the_old_process_has_gone() {
        let mut old = || Status { pid: Some(7), ..Status::new("web", Running, "") };
        assert!(wait_for_end(7, &mut Status::new("web", Unknown, ""), &mut old).is_err());
    }

    #[test]
    fn a_slow_start_is_followed_to_its_failure() {
        let looks = [[(Starting, 0); 12].as_slice(), &[(Failed, 0)]].concat();
        assert!(outcome(Running, &looks).is_err());
    }
}
