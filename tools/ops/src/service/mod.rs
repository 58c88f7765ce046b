//! Service managers and container engines behind one interface. It knows nothing of policy: whoever
//! calls it has already decided that the action is allowed.

pub mod config_test;
pub mod container;
mod initd;
mod openrc;
mod procd;
pub mod program;
mod restart;
mod runit;
mod status;
mod systemd;
mod troubles;

pub use restart::{Action, Elevator, check_rights, may_restart, perform};
pub use runit::manager_in as runit_in;
pub use status::{State, Status};
pub use troubles::troubles;

use crate::host::files;
use program::Output;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

/// Failures are sentences for the caller.
pub type Result<T> = std::result::Result<T, String>;

/// A service's name that is safe as an argument and as a file name.
#[derive(Clone, Copy, Debug)]
pub struct Name<'a>(&'a str);

impl<'a> Name<'a> {
    pub fn as_str(self) -> &'a str {
        self.0
    }

    pub fn parse(name: &'a str) -> std::result::Result<Self, &'static str> {
        // systemd writes `\x2d` in the names of instances.
        let allowed = |char: char| char.is_ascii_alphanumeric() || "_.-@:\\".contains(char);
        let own = name.strip_prefix(container::PREFIX).unwrap_or(name);
        let starts_well = own.starts_with(|char: char| char.is_ascii_alphanumeric());
        if starts_well && name.len() <= 200 && name.chars().all(allowed) {
            return Ok(Self(name));
        }
        Err(
            "expected one service's exact name: a letter or digit, then letters, digits and _ . - @ :",
        )
    }

    pub fn is_container(self) -> bool {
        self.0.starts_with(container::PREFIX)
    }
}

/// What a manager knows about where a service's output goes.
#[derive(Debug, Default)]
pub struct LogHints {
    /// The units to look for in the journal.
    pub units: Vec<String>,
    /// The file that the manager's own logger writes.
    pub file: Option<String>,
    /// Processes of the service, whose open files may be logs.
    pub pids: Vec<u64>,
    /// What its lines in the system log are tagged with, apart from its own name.
    pub tags: Vec<String>,
    /// Why some of its output may not be found.
    pub doubt: Option<&'static str>,
}

impl LogHints {
    /// Only the main process.
    fn of(name: Name, status: &Status) -> Self {
        Self { pids: Vec::from_iter(status.pid.or_else(|| pid_file(name.0))), ..Self::default() }
    }
}

/// What each service manager can do.
pub trait Manager: Send + Sync {
    fn kind(&self) -> &'static str;

    fn list(&self) -> Result<Vec<Status>>;

    /// Fails if there is no such service.
    fn status(&self, name: Name) -> Result<Status>;

    /// The timers that start this service.
    fn timers(&self, _: Name) -> Result<Vec<Status>> {
        Ok(Vec::new())
    }

    /// The directory of services, for a manager that can be given one.
    fn directory(&self) -> Option<&str> {
        None
    }

    /// The command that does `action`. Fails if the service has no such action.
    fn command(&self, name: Name, action: Action) -> Result<Vec<String>>;

    /// Fails, with the remedy, if an account other than root is known to lack the right to `action`.
    fn check_account(&self, _: Name, _: Action) -> Result<()> {
        Err(format!("only root may; {}, or --restart-via sudo", restart::REMEDY))
    }

    /// Whether the command succeeded, and anything unusual about it.
    fn verdict(&self, output: &Output) -> Result<Option<&'static str>> {
        output.checked().map(|_| None)
    }

    /// Fails if there is no such service: a misspelt name must not look like a quiet one.
    fn log_hints(&self, name: Name) -> Result<LogHints> {
        Ok(LogHints::of(name, &self.status(name)?))
    }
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
    let guess = if is_systemd_running() {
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

pub fn is_systemd_running() -> bool {
    exists("/run/systemd/system")
}

/// Whoever manages `name`: a container engine, or else the host's manager.
pub fn manager_of(name: Name, host: Option<&'static dyn Manager>) -> Result<&'static dyn Manager> {
    if name.is_container() { Ok(&container::Containers) } else { host.ok_or_else(no_manager) }
}

pub fn no_manager() -> String {
    with_runit_hint("no service manager is in use; name one with --service-manager".into())
}

/// A name without systemd's suffix.
pub fn stem(name: &str) -> &str {
    name.strip_suffix(".service").unwrap_or(name)
}

fn exists(path: &str) -> bool {
    Path::new(path).exists()
}

/// The pid in a service's customary pid file.
fn pid_file(name: &str) -> Option<u64> {
    files::text(format!("/var/run/{name}.pid")).trim().parse().ok()
}

/// The files that a process has open for writing.
pub fn written_files(pid: u64) -> io::Result<Vec<String>> {
    let mut paths = Vec::new();
    for descriptor in std::fs::read_dir(format!("/proc/{pid}/fd"))?.flatten() {
        // The mode of the link is the mode in which the file was opened.
        let is_written = descriptor.metadata().is_ok_and(|link| link.mode() & 0o200 != 0);
        match std::fs::read_link(descriptor.path()) {
            Ok(path) if is_written => paths.extend(path.to_str().map(String::from)),
            Err(error) if error.kind() == io::ErrorKind::PermissionDenied => return Err(error),
            _ => {}
        }
    }
    Ok(paths)
}

fn unknown(kind: &str, Name(name): Name) -> String {
    let why =
        format!("{kind} has no service called {name}; service_status with no name lists them");
    if kind == "runit" { why } else { with_runit_hint(why) }
}

/// Adds to `why` that the service may be under a runit whose directory nobody has named.
fn with_runit_hint(why: String) -> String {
    let processes = files::entries("/proc").unwrap_or_default();
    let is_runsvdir = |pid: &&String| files::text(format!("/proc/{pid}/comm")) == "runsvdir\n";
    match processes.iter().find(is_runsvdir) {
        Some(pid) => {
            let how = crate::config::how_to_set("--service-directory DIR");
            format!("{why}. A runsvdir is running (pid {pid}): for its services, {how}")
        }
        None => why,
    }
}

/// What a real program printed, as `tests/guests` recorded it: the exit code, then the standard
/// output, then the standard error if there was any.
#[cfg(test)]
pub fn recorded(name: &str) -> Output {
    let path = format!("{}/tests/recorded/{name}.txt", env!("CARGO_MANIFEST_DIR"));
    let content = std::fs::read_to_string(path).unwrap();
    let (code, text) = content.split_once('\n').unwrap();
    let (stdout, stderr) = text.split_once("--- stderr\n").unwrap_or((text, ""));
    let code = Some(code.parse().unwrap());
    Output { program: "recorded".into(), code, stdout: stdout.into(), stderr: stderr.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_patterns_and_paths_are_not_names() {
        for bad in ["", "--help", "web*", "../web", "/web", ".", "a b", "a\n", "a;b", "we[b]"] {
            assert!(Name::parse(bad).is_err(), "{bad}");
            assert!(Name::parse(&format!("container:{bad}")).is_err(), "{bad}");
        }
        for good in ["web", "php8.2-fpm", "getty@tty1.service", "S50dropbear", "container:a_1"] {
            assert!(Name::parse(good).is_ok(), "{good}");
        }
    }
}
