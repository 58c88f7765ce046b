//! runit, through `sv`.

use super::program::{self, Output, Program};
use super::{Elevator, Manager, Name, Result, State, Status, Visit, exists, logs};
use crate::host::{files, processes::Proc, tail::Tail};
use crate::text::{self, Quoted, add};
use rustix::fs::Access;
use rustix::io::Errno;
use std::io::ErrorKind;

/// Where distributions keep the supervised services.
const DIRECTORIES: &str = "/etc/service /var/service /run/runit/service /service";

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
    let chosen = chosen.as_encoded_bytes();
    // Programs run in `/`. An absolute path keeps its spelling, which a rule of sudo's may name.
    Some(match chosen {
        [b'/', .., b'/'] => text::lossy(&chosen[..chosen.len() - 1]),
        [b'/', ..] => text::lossy(chosen),
        _ => text::lossy(files::resolve(chosen).as_deref().unwrap_or(chosen)),
    })
}

fn directory() -> Option<String> {
    let customary = || text::parts(DIRECTORIES, " ").find(|at| exists(at));
    chosen_directory().or_else(|| customary().map(String::from))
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
    let flaw = if !exists(&format!("{directory}/.")) {
        "no such directory"
    } else if Program::at(&directory, "run").is_some() {
        "this is one service; name the directory that holds it"
    } else {
        return Ok(Box::leak(Box::new(Runit { directory, sv: Program::find("sv")? })));
    };
    Err(format!("SVDIR {}: {flaw}", Quoted(&directory)))
}

impl Runit {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory)
    }

    fn has(&self, name: &str) -> bool {
        Name::parse(name).is_ok() && exists(&format!("{}/{name}/.", self.directory))
    }

    fn ask(&self, name: &str) -> Result<Status> {
        let path = self.path(name);
        Ok(parse(name, &path, &program::ask(&[self.sv.path(), "status", &path])?))
    }
}

impl Manager for Runit {
    fn kind(&self) -> &'static str {
        "runit"
    }

    fn list(&self, visit: Visit) -> Result<()> {
        let at = &self.directory;
        let names = files::entries(at)
            .map_err(|error| format!("cannot read {at}: {}", std::io::Error::from(error)))?;
        for name in names.iter().filter(|name| self.has(name)) {
            visit(self.ask(name)?);
        }
        Ok(())
    }

    fn status(&self, name: Name) -> Result<Status> {
        if !self.has(name.0) {
            return Err(super::unknown("runit", name));
        }
        self.ask(name.0)
    }

    fn directory(&self) -> Option<&str> {
        Some(&self.directory)
    }

    fn may_restart(&self, Name(name): Name) -> Result<()> {
        let is_denied = |pipe: &str| {
            let path =
                files::c_path(format!("{}/{name}/supervise/{pipe}", self.directory).as_bytes());
            path.and_then(|path| rustix::fs::access(&*path, Access::WRITE_OK)) == Err(Errno::ACCESS)
        };
        if is_denied("ok") || is_denied("control") { Err(DENIED.into()) } else { Ok(()) }
    }

    /// A plain `restart` gives up on a hung service, which is the kind that needs one.
    fn restart(&self, Name(name): Name, via: Option<&Elevator>) -> Result<Option<&'static str>> {
        let command = [self.sv.path(), "-w", GRACE, "force-restart", &self.path(name)];
        let output = super::run_restart(via, &command)?;
        if output.text.starts_with("kill: run: ") {
            return Ok(Some("it did not stop on TERM, and was killed after 30 s"));
        }
        output.checked().map(|_| None)
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        let log = self.path(name.0) + "/log";
        let mut paths = Vec::new();
        let doubt = find_current(&log, &mut paths);
        add!(paths, "{log}/main/current");
        add!(paths, "{log}/current");
        add!(paths, "/var/log/runit/{}/current", name.0);
        let source = logs::read(name, paths, None, tail);
        let Some(doubt) = doubt else { return source };
        add!(tail.notes, "{doubt}, so this file was chosen by its name");
        source.map_err(|why| format!("{doubt}; {why}"))
    }
}

/// svlogd may have been given any directory, and holds `current` open in it. Adds that file to
/// `paths`, or says why it cannot.
fn find_current(log: &str, paths: &mut Vec<String>) -> Option<&'static str> {
    let pid = files::read(&format!("{log}/supervise/pid"));
    let mut allowed = !pid.as_ref().is_err_and(|error| error.kind() == ErrorKind::PermissionDenied);
    let logger = text::number(&text::lossy(pid.as_deref().unwrap_or_default()));
    if let (Some(pid), Ok(proc)) = (logger, Proc::open()) {
        allowed = proc.descriptors(pid as u32, &mut |open| {
            if open.target.ends_with(b"/current") {
                paths.push(text::lossy(open.target));
            }
            std::ops::ControlFlow::Continue(())
        }) != Err(rustix::io::Errno::ACCESS);
    }
    paths.is_empty().then(|| match allowed {
        false => {
            "this account may not see where the logger writes (root and the logger's account may)"
        }
        true if exists(log) => "the service's logger is down, or is not svlogd",
        true => "the service has no log service",
    })
}

/// A line is `run: PATH: (pid 7) 5s, paused; run: log: ...`.
fn parse(name: &str, path: &str, output: &Output) -> Status {
    let (word, rest) = text::cut(&output.text, ": ").unwrap_or_default();
    let rest = rest.strip_prefix(path).unwrap_or(rest);
    let rest = text::before(text::before(rest, "\n"), ";");
    let said = rest.strip_prefix(": ").unwrap_or(rest);
    let has = |flag| text::after(said, flag).is_some();
    let state = match word {
        "run" if has("want down") => State::Stopping,
        "run" => State::Running,
        // runsv waits a second between attempts at a service that keeps exiting.
        "down" | "finish" if has("want up") => State::Failed,
        "finish" if !has("want down") => State::Failed,
        "down" | "finish" => State::Stopped,
        _ => State::Unknown,
    };
    let timed = text::after(said, ") ").unwrap_or(said);
    let mut status = Status::new(name, state, &format!("{word}: {said}"));
    status.pid = (text::after(said, "(pid ").and_then(text::number)).filter(|_| word == "run");
    status.set_age(text::number(timed));
    if has("access denied") {
        status.note = Some(DENIED);
    } else if state == State::Stopped && has("normally up") {
        status.note = Some("stopped, though it is normally up");
    } else if state == State::Running && text::mentions(&output.text, "; down: log: ") {
        status.note = Some("its logger is down, so it blocks once the pipe between them is full");
    }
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
        assert_eq!(status("idle").state, State::Stopped);
        let running = status("nginx");
        assert_eq!(running.state, State::Running);
        assert!(running.pid.is_some() && running.seconds_in_state.is_some());
        assert!(!running.detail.contains("log"));
    }

    #[test]
    fn a_lack_of_permission_is_not_a_state() {
        let output = crate::service::recorded("runit/denied");
        let denied = parse("idle", "/etc/service/idle", &output);
        assert_eq!(denied.state, State::Unknown);
        assert_eq!(denied.note, Some(DENIED));
    }
}
