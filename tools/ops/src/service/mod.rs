//! Service managers behind one interface. This is the only part that starts programs. It knows
//! nothing of policy: whoever calls it has already decided that the action is allowed.

mod initd;
mod logs;
mod openrc;
mod program;
mod runit;
mod sys;
mod systemd;

use crate::host::files::exists;
use crate::host::tail::Tail;
use crate::text;
use mcplet::Schema;
use program::{Output, Program};
use std::time::Duration;

/// Failures are sentences for the caller.
pub type Result<T> = std::result::Result<T, String>;

/// The longest that a restart is waited for: systemd's 90 s to stop, and some time to start.
const RESTART: Duration = Duration::from_secs(120);

/// A service's name that is safe as an argument and as a file name.
#[derive(Clone, Copy)]
pub struct Name<'a>(&'a str);

impl<'a> Name<'a> {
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
}

/// Is shown each service in turn.
pub type Visit<'a> = &'a mut dyn FnMut(Status);

/// What each service manager can do.
pub trait Manager: Send + Sync {
    fn kind(&self) -> &'static str;

    fn list(&self, visit: Visit) -> Result<()>;

    /// Fails if there is no such service.
    fn status(&self, name: Name) -> Result<Status>;

    /// Restarts the service and waits for the manager's verdict.
    fn restart(&self, name: Name, via: Option<&Elevator>) -> Result<()>;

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

/// The kind of manager that seems to run this host. The last guess may have no scripts to run.
pub fn detect() -> &'static str {
    if runit::chosen_directory().is_some() {
        "runit"
    } else if exists("/run/systemd/system") {
        "systemd"
    } else if exists("/run/openrc/softlevel") {
        "openrc"
    } else if runit::is_supervising() {
        "runit"
    } else {
        "initd"
    }
}

fn unknown(Name(name): Name) -> String {
    format!("there is no service called {name}; service_status with no name lists them")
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
