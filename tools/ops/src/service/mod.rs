//! Service managers behind one interface. This is the only part that starts programs. It knows
//! nothing of policy: whoever calls it has already decided that the action is allowed.

mod initd;
mod logs;
mod openrc;
mod program;
mod runit;
mod spawn;
mod systemd;

use crate::host::tail::Tail;
use crate::text;
use mcplet::Schema;
use program::{Output, Program};
use std::path::Path;
use std::time::Duration;

/// Failures are sentences for the caller.
pub type Result<T> = std::result::Result<T, String>;

/// The longest that a restart is waited for: systemd's 90 s to stop, and some time to start.
const RESTART: Duration = Duration::from_secs(120);

/// A service's name that is safe as an argument and as a file name.
#[derive(Clone, Copy)]
pub struct Name<'a>(&'a str);

impl<'a> Name<'a> {
    pub fn parse(name: &'a str) -> Result<Self> {
        // systemd writes `\x2d` in the names of instances.
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-@:\\".contains(&byte);
        let starts_well = (name.bytes().next()).is_some_and(|byte| byte.is_ascii_alphanumeric());
        if starts_well && name.len() <= 200 && name.bytes().all(allowed) {
            return Ok(Self(name));
        }
        let rule = "a letter or digit, then letters, digits and _ . - @ :";
        Err(format!("expected one service's exact name: {rule}"))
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
    fn new(name: &str, state: State, detail: &str) -> Self {
        Self {
            name: name.into(),
            state,
            detail: text::clipped(text::printable(detail.trim_ascii()), 200),
            ..Self::default()
        }
    }
}

/// What each service manager can do.
pub trait Manager: Send + Sync {
    fn kind(&self) -> &'static str;

    fn list(&self) -> Result<Vec<Status>>;

    /// Fails if there is no such service.
    fn status(&self, name: Name) -> Result<Status>;

    /// The program and arguments that restart the service.
    fn restart_command(&self, name: Name) -> Vec<String>;

    /// Whether that command restarted the service.
    fn restarted(&self, output: &Output) -> bool {
        output.code == Some(0)
    }

    /// Offers the service's log to `tail`, and says where it came from.
    fn log(&self, name: Name, tail: &mut Tail) -> Result<String>;
}

/// The manager of a kind; none for `none`.
pub fn manager(kind: &str) -> Result<Option<Box<dyn Manager>>> {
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

fn exists(path: &str) -> bool {
    Path::new(path).exists()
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

/// Restarts a service and waits for the manager's verdict.
pub fn restart(manager: &dyn Manager, via: Option<&Elevator>, name: Name) -> Result<()> {
    let command = manager.restart_command(name);
    let elevate = via.iter().flat_map(|via| [via.0.path(), "-n"]);
    let words: Vec<&str> = elevate.chain(command.iter().map(String::as_str)).collect();
    let output = program::run_to_end(&words, RESTART)?;
    if manager.restarted(&output) { Ok(()) } else { Err(output.complaint()) }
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
