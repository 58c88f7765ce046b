//! runit, through `sv`.

use super::program::{Output, Program};
use super::{Manager, Name, Result, State, Status, exists, logs};
use crate::host::{self, processes::Proc, tail::Tail};
use crate::text;

/// Where distributions keep the supervised services.
const DIRECTORIES: [&str; 4] = ["/etc/service", "/var/service", "/run/runit/service", "/service"];

/// Seconds that a service gets to stop before it is killed.
const GRACE: &str = "30";

struct Runit {
    sv: Program,
    directory: String,
}

/// `SVDIR`, if it is set.
pub fn chosen_directory() -> Option<String> {
    let chosen = std::path::absolute(std::env::var_os("SVDIR")?).ok()?;
    Some(text::lossy_path(&chosen))
}

fn directory() -> Option<String> {
    chosen_directory().or_else(|| DIRECTORIES.into_iter().find(|at| exists(at)).map(String::from))
}

/// Packages put services there whether or not runit runs; only `runsv` makes `supervise`.
pub fn is_supervising() -> bool {
    directory().is_some_and(|directory| {
        let mut names = host::entries(&directory).into_iter();
        names.any(|name| exists(&format!("{directory}/{name}/supervise")))
    })
}

pub fn manager() -> Result<Box<dyn Manager>> {
    let directory = directory().filter(|directory| exists(directory));
    Ok(Box::new(Runit {
        directory: directory.ok_or("found no service directory; set SVDIR to it")?,
        sv: Program::find("sv")?,
    }))
}

impl Runit {
    fn path(&self, name: &str) -> String {
        format!("{}/{name}", self.directory.trim_end_matches('/'))
    }

    fn has(&self, name: &str) -> bool {
        Name::parse(name).is_ok() && exists(&format!("{}/.", self.path(name)))
    }

    fn ask(&self, name: &str) -> Result<Status> {
        let path = self.path(name);
        Ok(parse(name, &path, &self.sv.ask(&["status", &path])?))
    }
}

impl Manager for Runit {
    fn kind(&self) -> &'static str {
        "runit"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let at = &self.directory;
        std::fs::read_dir(at).map_err(|error| format!("cannot read {at}: {error}"))?;
        let names = host::entries(at);
        let services = names.iter().filter(|name| self.has(name));
        services.map(|name| self.ask(name)).collect()
    }

    fn status(&self, name: Name) -> Result<Status> {
        if !self.has(name.0) {
            return Err(super::unknown(name));
        }
        self.ask(name.0)
    }

    /// A plain `restart` gives up on a hung service, which is the kind that needs one.
    fn restart_command(&self, Name(name): Name) -> Vec<String> {
        let path = self.path(name);
        let words = [self.sv.path(), "-w", GRACE, "force-restart", &path];
        words.map(String::from).into()
    }

    fn restarted(&self, output: &Output) -> bool {
        output.code == Some(0) || output.text.starts_with("kill: run: ")
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        let log = self.path(name.0) + "/log";
        let mut paths = Vec::new();
        // svlogd may have been given any directory, and holds `current` open in it.
        let logger = text::number(&text::read(&format!("{log}/supervise/pid")));
        if let (Some(pid), Ok(proc)) = (logger, Proc::open()) {
            proc.descriptors(pid as u32, &mut |open| {
                if open.target.ends_with(b"/current") {
                    paths.push(text::lossy(open.target));
                }
                paths.is_empty()
            });
        }
        paths.extend(["main/current", "current"].map(|file| format!("{log}/{file}")));
        paths.push(format!("/var/log/runit/{}/current", name.0));
        logs::read(name, paths, None, tail)
    }
}

/// A line is `run: PATH: (pid 7) 5s, paused; run: log: ...`.
fn parse(name: &str, path: &str, output: &Output) -> Status {
    let (word, rest) = output.text.split_once(": ").unwrap_or_default();
    let rest = rest.strip_prefix(path).unwrap_or(rest);
    let rest = rest.split([';', '\n']).next().unwrap_or("");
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
    Status {
        pid: (text::after(said, "(pid ").and_then(text::number)).filter(|_| word == "run"),
        seconds_in_state: text::number(timed),
        ..Status::new(name, state, &format!("{word}: {said}"))
    }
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
        assert!(denied.detail.contains("access denied"));
    }
}
