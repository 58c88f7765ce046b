//! runit, through `sv`.

use super::program::{self, Output, Program};
use super::{Action, LogHints, Manager, Name, Result, State, Status, exists};
use crate::host::files;
use crate::text::{self, Quoted};
use rustix::fs::Access;
use rustix::io::Errno;
use std::io::{self, ErrorKind};

/// Where distributions keep the supervised services.
const DIRECTORIES: [&str; 4] = ["/etc/service", "/var/service", "/run/runit/service", "/service"];

/// Seconds that a service gets to stop before it is killed.
const GRACE: &str = "30";

const DENIED: &str =
    "this account needs write access to the service's supervise/ok and supervise/control";

struct Runit {
    sv: Program,
    directory: String,
}

/// `SVDIR`, if it is set.
pub fn chosen_directory() -> Option<String> {
    let chosen = std::env::var_os("SVDIR").filter(|chosen| !chosen.is_empty())?;
    let chosen = chosen.to_string_lossy();
    // Programs run in `/`. An absolute path keeps its spelling, which a rule of sudo's may name.
    if chosen.starts_with('/') {
        return Some(chosen.strip_suffix('/').unwrap_or(&chosen).into());
    }
    let absolute = std::fs::canonicalize(&*chosen);
    Some(absolute.map_or(chosen.into(), |path| path.to_string_lossy().into()))
}

fn directory() -> Option<String> {
    chosen_directory().or_else(|| DIRECTORIES.into_iter().find(|at| exists(at)).map(String::from))
}

/// Packages put services there whether or not runit runs; only `runsv` makes `supervise`.
pub fn is_supervising() -> bool {
    directory().is_some_and(|directory| {
        let names = files::entries(&directory).unwrap_or_default();
        names.iter().any(|name| exists(&format!("{directory}/{name}/supervise")))
    })
}

pub fn manager() -> Result<&'static dyn Manager> {
    let directory = directory().ok_or("found no service directory; set SVDIR to it")?;
    manager_in(directory.clone()).map_err(|why| format!("SVDIR {}: {why}", Quoted(&directory)))
}

/// runit, with its services in `directory`.
pub fn manager_in(directory: String) -> Result<&'static dyn Manager> {
    let flaw = if !exists(&format!("{directory}/.")) {
        "no such directory"
    } else if Program::at(&directory, "run").is_some() {
        "this is one service; name the directory that holds it"
    } else {
        return Ok(Box::leak(Box::new(Runit { directory, sv: Program::find("sv")? })));
    };
    Err(flaw.into())
}

impl Runit {
    /// The service's directory, if there is such a service.
    fn path(&self, name: Name) -> Result<String> {
        let path = format!("{}/{}", self.directory, name.0);
        if exists(&format!("{path}/.")) { Ok(path) } else { Err(super::unknown("runit", name)) }
    }
}

impl Manager for Runit {
    fn kind(&self) -> &'static str {
        "runit"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let at = &self.directory;
        let names = files::entries(at).map_err(|error| format!("cannot read {at}: {error}"))?;
        let names = names.iter().filter_map(|name| Name::parse(name).ok());
        names.filter(|&name| self.path(name).is_ok()).map(|name| self.status(name)).collect()
    }

    fn status(&self, name: Name) -> Result<Status> {
        let path = self.path(name)?;
        Ok(parse(name.0, &path, &program::ask(&[self.sv.path(), "status", &path])?))
    }

    fn directory(&self) -> Option<&str> {
        Some(&self.directory)
    }

    /// A plain `restart` gives up on a hung service, which is the kind that needs one. `sv reload`
    /// only sends HUP, which ends most programs.
    fn command(&self, name: Name, action: Action) -> Result<Vec<String>> {
        let path = self.path(name)?;
        if action == Action::Reload {
            return Err(action.unsupported(name));
        }
        Ok([self.sv.path(), "-w", GRACE, "force-restart", &path].map(String::from).into())
    }

    fn check_account(&self, name: Name, _: Action) -> Result<()> {
        let path = self.path(name)?;
        let is_denied = |pipe| {
            rustix::fs::access(format!("{path}/supervise/{pipe}"), Access::WRITE_OK)
                == Err(Errno::ACCESS)
        };
        if is_denied("ok") || is_denied("control") { Err(DENIED.into()) } else { Ok(()) }
    }

    fn verdict(&self, output: &Output) -> Result<Option<&'static str>> {
        if output.stdout.starts_with("kill: run: ") {
            return Ok(Some("it did not stop on TERM, and was killed after 30 s"));
        }
        output.checked().map(|_| None)
    }

    fn log_hints(&self, name: Name) -> Result<LogHints> {
        let log = self.path(name)? + "/log";
        let pids = Vec::from_iter(self.status(name)?.pid);
        let doubt = match current_file(&log) {
            Ok(Some(file)) => {
                return Ok(LogHints { file: Some(file), pids, ..LogHints::default() });
            }
            Err(error) if error.kind() == ErrorKind::PermissionDenied => {
                "this account may not see where the logger writes (root and the logger's account may)"
            }
            _ if exists(&log) => "the service's logger is down, or is not svlogd",
            _ => "the service has no log service",
        };
        let customary = [format!("{log}/main"), log, format!("/var/log/runit/{}", name.0)];
        let file = customary.into_iter().map(|at| at + "/current").find(|file| exists(file));
        Ok(LogHints { file, pids, doubt: Some(doubt), ..LogHints::default() })
    }
}

/// svlogd may have been given any directory, and holds `current` open in it.
fn current_file(log: &str) -> io::Result<Option<String>> {
    let pid = std::fs::read_to_string(format!("{log}/supervise/pid"))?;
    let Some(pid) = text::number(&pid) else { return Ok(None) };
    Ok(super::written_files(pid)?.into_iter().find(|file| file.ends_with("/current")))
}

/// A line is `run: PATH: (pid 7) 5s, paused; run: log: ...`.
fn parse(name: &str, path: &str, output: &Output) -> Status {
    let line = output.stdout.lines().chain(output.stderr.lines()).next().unwrap_or("");
    let (word, rest) = line.split_once(": ").unwrap_or_default();
    let rest = rest.strip_prefix(path).unwrap_or(rest).trim_start_matches(": ");
    let (said, logger) = rest.split_once("; ").unwrap_or((rest, ""));
    let state = match word {
        "run" if said.contains("want down") || said.contains("got TERM") => State::Stopping,
        "run" => State::Running,
        // runsv waits a second between attempts at a service that keeps exiting.
        "down" | "finish" if said.contains("want up") => State::Failed,
        "finish" if !said.contains("want down") => State::Failed,
        "down" | "finish" => State::Stopped,
        _ => State::Unknown,
    };
    let mut status = Status::new(name, state, &format!("{word}: {said}"));
    status.pid = said.strip_prefix("(pid ").and_then(text::number).filter(|_| word == "run");
    status.seconds_in_state = text::number(said.split_once(") ").map_or(said, |(_, age)| age));
    if said.contains("access denied") {
        status.note = Some(DENIED);
    } else if state == State::Failed {
        status.note =
            Some("its run script keeps exiting, or cannot be run; runsv does not say why");
    } else if state == State::Running && said.contains("paused") {
        status.note = Some("it is paused, and answers nothing");
    } else if state == State::Running && logger.starts_with("down: log: ") {
        status.note = Some("its logger is down, so it blocks once the pipe between them is full");
    }
    status.add_note(said.contains("normally up"));
    status
}

#[cfg(test)]
mod tests {
    use super::*;

    fn status(name: &str) -> Status {
        let output = crate::service::recorded(&format!("runit/{name}"));
        parse(name, &format!("/etc/service/{name}"), &output)
    }

    #[test]
    fn a_service_that_keeps_exiting_has_failed_and_one_held_down_has_not() {
        assert_eq!(status("broken").state, State::Failed);
        assert!(status("broken").note.unwrap().contains("keeps exiting"));
        assert_eq!(status("idle").state, State::Stopped);
        let running = status("nginx");
        assert_eq!(running.state, State::Running);
        assert!(running.pid.is_some() && running.seconds_in_state.is_some());
        assert!(!running.detail.contains("log"));
    }

    #[test]
    fn a_process_that_was_told_to_end_is_stopping() {
        let mut output = crate::service::recorded("runit/nginx");
        output.stdout = output.stdout.replacen(';', ", got TERM;", 1);
        assert_eq!(parse("nginx", "/etc/service/nginx", &output).state, State::Stopping);
    }

    #[test]
    fn a_lack_of_permission_is_not_a_state() {
        let output = crate::service::recorded("runit/denied");
        let denied = parse("idle", "/etc/service/idle", &output);
        assert_eq!(denied.state, State::Unknown);
        assert_eq!(denied.note, Some(DENIED));
    }
}
