//! Service managers behind one interface. This is the only part that starts programs. It knows
//! nothing of policy: whoever calls it has already decided that the action is allowed.

mod initd;
mod logs;
mod openrc;
pub mod program;
mod runit;
mod sys;
mod systemd;

use crate::host::files::exists;
use crate::host::processes::Proc;
use crate::host::tail::Tail;
use crate::text;
use mcplet::Schema;
use program::{Output, Program};
use std::time::Duration;

/// Failures are sentences for the caller.
pub type Result<T> = std::result::Result<T, String>;

/// The longest that a restart is waited for: systemd's 90 s to stop, and some time to start.
const RESTART: Duration = Duration::from_secs(120);

/// A service that has run for fewer seconds may only be between two crashes.
const YOUNG: u64 = 10;

/// A service's name that is safe as an argument and as a file name.
#[derive(Clone, Copy)]
pub struct Name<'a>(&'a str);

impl<'a> Name<'a> {
    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn parse(name: &'a str) -> std::result::Result<Self, &'static str> {
        // systemd writes `\x2d` in the names of instances.
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-@:\\".contains(&byte);
        let starts_well = (name.bytes().next()).is_some_and(|byte| byte.is_ascii_alphanumeric());
        if starts_well && name.len() <= 200 && name.bytes().all(allowed) {
            return Ok(Self(name));
        }
        Err(
            "expected one service's exact name: a letter or digit, then letters, digits and _ . - @ :",
        )
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Schema)]
pub enum State {
    Running,
    Starting,
    Stopping,
    Stopped,
    Failed,
    #[default]
    Unknown,
}

/// One service. Managers differ in what they record; what is not recorded is left out.
#[derive(Debug, Default, PartialEq, Schema)]
pub struct Status {
    pub name: String,
    pub state: State,
    /// The manager's own words.
    pub detail: String,
    pub pid: Option<u64>,
    pub seconds_in_state: Option<u64>,
    /// Of the last run.
    pub exit_code: Option<u64>,
    /// The signal that ended the last run.
    pub signal: Option<u64>,
    /// Automatic restarts.
    pub restarts: Option<u64>,
    pub note: Option<&'static str>,
}

impl Status {
    pub fn new(name: &str, state: State, detail: &str) -> Self {
        Self {
            name: name.into(),
            state,
            detail: text::excerpt(detail.trim_ascii(), 200),
            ..Self::default()
        }
    }

    fn set_age(&mut self, seconds: Option<u64>) {
        self.seconds_in_state = seconds;
        if self.state == State::Running && seconds.is_some_and(|seconds| seconds < YOUNG) {
            self.note =
                Some("just started, so it may be crash-looping; ask again and compare the pid");
        }
    }
}

/// Is shown each service in turn.
pub type Visit<'a> = &'a mut dyn FnMut(Status);

/// What each service manager can do.
pub trait Manager: Send + Sync {
    fn kind(&self) -> &'static str;

    fn list(&self, visit: Visit) -> Result<()>;

    /// Fails if there is no such service.
    fn status(&self, name: Name) -> Result<Status>;

    /// The directory of services, for a manager that can be given one.
    fn directory(&self) -> Option<&str> {
        None
    }

    /// Fails if it is known beforehand that this account's own rights will not do for a restart.
    fn may_restart(&self, _: Name) -> Result<()> {
        Ok(())
    }

    /// Restarts the service and waits for the manager's verdict. Gives anything unusual about it.
    fn restart(&self, name: Name, via: Option<&Elevator>) -> Result<Option<&'static str>>;

    /// Offers the service's log to `tail`, and says where it came from.
    fn log(&self, name: Name, tail: &mut Tail) -> Result<String>;
}

/// The manager of a kind; none for `none`.
pub fn manager(kind: &str) -> Result<Option<&'static dyn Manager>> {
    let manager = match kind {
        "systemd" => systemd::manager(),
        "openrc" => openrc::manager(),
        "initd" => initd::manager(),
        "runit" => runit::manager(),
        "none" => return Ok(None),
        _ => Err("expected systemd, openrc, initd, runit or none".into()),
    };
    manager.map(Some)
}

/// The manager that seems to run this host.
pub fn detect() -> Result<Option<&'static dyn Manager>> {
    if runit::chosen_directory().is_some() {
        return manager("runit");
    }
    let guess = if exists("/run/systemd/system") {
        "systemd"
    } else if exists("/run/openrc/softlevel") {
        "openrc"
    } else if runit::is_supervising() {
        "runit"
    } else {
        "initd"
    };
    // A guess that does not work out must not keep the other tools from a sick host.
    Ok(manager(guess).unwrap_or(None))
}

/// A name without systemd's suffix.
pub fn stem(name: &str) -> &str {
    name.strip_suffix(".service").unwrap_or(name)
}

fn unknown(kind: &str, Name(name): Name) -> String {
    let why =
        format!("{kind} has no service called {name}; service_status with no name lists them");
    if kind == "runit" { why } else { with_runit_hint(why) }
}

/// Adds to `why` that the service may be under a runit whose directory nobody has named.
pub fn with_runit_hint(why: String) -> String {
    let find = |proc: Proc| proc.pids().find(|&pid| proc.name(pid) == "runsvdir");
    match Proc::open().ok().and_then(find) {
        Some(pid) => format!(
            "{why}. A runsvdir is running (pid {pid}): for its services, start mcplet-ops with SVDIR set to its directory"
        ),
        None => why,
    }
}

/// `sudo` or `doas`, through which an unprivileged account restarts services.
pub struct Elevator(Program);

impl Elevator {
    pub fn find(name: &str) -> Result<Self> {
        match name {
            "sudo" | "doas" => Program::find(name).map(Self),
            _ => Err("expected sudo or doas".into()),
        }
    }
}

/// Runs the command of a restart.
fn run_restart(via: Option<&Elevator>, command: &[&str]) -> Result<Output> {
    let mut words = Vec::new();
    if let Some(Elevator(program)) = via {
        words.extend_from_slice(&[program.path(), "-n"]);
    }
    words.extend_from_slice(command);
    program::run_to_end(&words, RESTART)
}

/// The services that a parser of lists finds in a [`recorded`] output.
#[cfg(test)]
fn recorded_list(name: &str, parse: fn(&Output, Visit) -> Result<()>) -> Vec<Status> {
    let mut list = Vec::new();
    parse(&recorded(name), &mut |status| list.push(status)).unwrap();
    list
}

/// What a real manager printed, as `tests/guests` recorded it: the exit code, then the text.
#[cfg(test)]
fn recorded(name: &str) -> Output {
    let path = format!("{}/tests/recorded/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let content = std::fs::read_to_string(path).unwrap();
    let (code, text) = content.split_once('\n').unwrap();
    Output {
        program: "recorded".into(),
        code: Some(code.parse().unwrap()),
        text: text.into(),
        cut: false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_patterns_and_paths_are_not_names() {
        for bad in ["", "--help", "web*", "../web", "/web", ".", "a b", "a\n", "a;b", "we[b]"] {
            assert!(Name::parse(bad).is_err(), "{bad}");
        }
        for good in ["web", "php8.2-fpm", "getty@tty1.service", "S50dropbear"] {
            assert!(Name::parse(good).is_ok(), "{good}");
        }
    }
}
