//! Plain init scripts: sysvinit, BusyBox, and OpenWrt's procd.

use super::program::{self, Output, Program};
use super::{Action, LogHints, Manager, Name, Result, State, Status, procd};
use crate::host::files;
use std::time::Instant;

const DIRECTORY: &str = "/etc/init.d";

/// Where the links are that start scripts at boot: OpenWrt's, and those of the usual runlevels.
const RUNLEVELS: [&str; 3] = ["/etc/rc.d", "/etc/rc2.d", "/etc/rc3.d"];

/// What shows that a script understands `status`. Some, like rcS, ignore their argument and boot
/// or halt the host, so a script with none of these is never run just to ask.
const STATUS_MARKS: &[&str] =
    &["status)", "status|", "\"status\")", "init-d-script", "USE_PROCD=1"];
const RELOAD_MARKS: &[&str] = &["reload)", "reload|", "reload()", "reload ()", "USE_PROCD=1"];

/// What a script says when it could not find out, whatever its exit code.
const COULD_NOT_LOOK: &[&str] = &[
    "Permission denied",
    "Operation not permitted",
    "Failed to connect to ubus",
    "Command failed",
];

struct InitD;

pub fn manager() -> Result<&'static dyn Manager> {
    if super::exists(DIRECTORY) { Ok(&InitD) } else { Err(format!("there is no {DIRECTORY}")) }
}

impl Manager for InitD {
    fn kind(&self) -> &'static str {
        "initd"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let start = Instant::now();
        let names = files::entries(DIRECTORY)
            .map_err(|error| format!("cannot read {DIRECTORY}: {error}"))?;
        let scripts = names.iter().filter(|name| Name::parse(name).is_ok());
        let statuses = scripts.filter_map(|name| {
            let script = Program::at(DIRECTORY, name)?;
            let status = if start.elapsed() < program::QUERY {
                ask(name, &script)
            } else {
                Err("not asked: the scripts before it took too long".into())
            };
            Some(status.unwrap_or_else(|why| Status::new(name, State::Unknown, &why)))
        });
        Ok(statuses.collect())
    }

    fn status(&self, name: Name) -> Result<Status> {
        ask(name.0, &script(self.kind(), name)?)
    }

    fn command(&self, name: Name, action: Action) -> Result<Vec<String>> {
        Ok(vec![script_with(self.kind(), name, action)?.path().into(), action.to_string()])
    }

    fn log_hints(&self, name: Name) -> Result<LogHints> {
        let mut hints = LogHints::of(name, &self.status(name)?);
        procd::add_tags(name.0, &mut hints);
        Ok(hints)
    }
}

fn script(manager: &str, name: Name) -> Result<Program> {
    Program::at(DIRECTORY, name.0).ok_or_else(|| super::unknown(manager, name))
}

/// The service's script, if it has `action`.
pub fn script_with(manager: &str, name: Name, action: Action) -> Result<Program> {
    let script = script(manager, name)?;
    if action == Action::Reload && !has_reload(&files::text(script.path())) {
        return Err(action.unsupported(name));
    }
    Ok(script)
}

fn ask(name: &str, script: &Program) -> Result<Status> {
    if !has_status(&files::text(script.path())) {
        return Ok(Status::new(name, State::Unknown, "no status action"));
    }
    let mut status = parse(name, &program::ask(&[script.path(), "status"])?);
    status.add_note(status.state == State::Stopped && is_enabled(name));
    Ok(status)
}

fn is_enabled(name: &str) -> bool {
    let mut links = RUNLEVELS.iter().flat_map(|level| files::entries(level).unwrap_or_default());
    links.any(|link| link.starts_with('S') && link.get(3..) == Some(name))
}

fn code_lines(source: &str) -> impl Iterator<Item = &str> {
    source.lines().map(str::trim).filter(|line| !line.starts_with('#') || line.starts_with("#!"))
}

fn has_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.contains(mark))
}

/// Boot scripts such as `halt` lump an action with others, and so does a usage message.
fn is_lumped(line: &str) -> bool {
    has_any(line, &["start|", "stop|", "|start", "|stop"])
}

fn has_status(source: &str) -> bool {
    code_lines(source).any(|line| has_any(line, STATUS_MARKS) && !is_lumped(line))
}

/// A `reload` that shares its branch with `restart` would stop the service unasked.
fn has_reload(source: &str) -> bool {
    code_lines(source).any(|line| {
        has_any(&line.replace("force-reload", ""), RELOAD_MARKS)
            && !is_lumped(line)
            && !line.contains("restart")
    })
}

/// The exit codes are those of the Linux Standard Base.
fn parse(name: &str, output: &Output) -> Status {
    if let Some(why) = output.stderr.lines().find(|line| has_any(line, COULD_NOT_LOOK)) {
        let note = Some("its script could not find out; that may take root");
        return Status { note, ..Status::new(name, State::Unknown, why) };
    }
    // Only the first line: some scripts go on to print their configuration.
    let mut lines = output.stdout.lines().chain(output.stderr.lines()).map(str::trim);
    let said = lines.find(|line| !line.is_empty()).unwrap_or("");
    let status = |state| Status::new(name, state, said);
    let is_help = has_any(&said.to_ascii_lowercase(), &["usage", "syntax:"]);
    match output.code {
        _ if is_help => status(State::Unknown),
        // procd: it has been started, and asked for no process. A firewall's script does the same.
        Some(0) if said == "active with no instances" => {
            Status { one_shot: Some(true), ..status(State::Stopped) }
        }
        // procd: `running (1/2)`.
        Some(0) if said.starts_with("running (") && said.contains('/') => {
            Status { note: Some("some of its instances are not running"), ..status(State::Running) }
        }
        Some(0) => status(State::Running),
        Some(1 | 2) => status(State::Failed),
        Some(3) => status(State::Stopped),
        // procd: the service is wanted, and no instance of it runs.
        Some(5) if said == "not running" => status(State::Failed),
        _ => status(State::Unknown),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dead_service_with_a_pid_file_has_failed() {
        for (case, state) in
            [("running", State::Running), ("stopped", State::Stopped), ("dead", State::Failed)]
        {
            let output = crate::service::recorded(&format!("initd/{case}"));
            assert_eq!(parse("nginx", &output).state, state);
        }
    }

    #[test]
    fn procd_without_instances_is_stopped_and_without_rights_is_unknown() {
        let status = |case| parse("web", &crate::service::recorded(&format!("procd/{case}")));
        for (case, state) in [
            ("running", State::Running),
            ("no-instances", State::Stopped),
            ("inactive", State::Stopped),
            ("looping", State::Failed),
            ("help", State::Unknown),
            ("denied", State::Unknown),
        ] {
            assert_eq!(status(case).state, state, "{case}");
        }
        assert!(status("denied").detail.ends_with("procd_web.lock: Permission denied"));
        assert!(status("half").note.is_some());
    }

    #[test]
    fn a_script_that_may_ignore_its_argument_is_not_asked() {
        assert!(!has_status("#!/bin/sh\n# no status)\nexec /etc/init.d/rc S\n"));
        assert!(!has_status("case $1 in\n  start|status)\n"));
        assert!(has_status("case $1 in\n  status)\n"));
        assert!(has_status("#!/bin/sh /etc/rc.common\nUSE_PROCD=1\n"));
    }

    #[test]
    fn a_reload_that_is_a_restart_is_none() {
        assert!(has_reload("case $1 in\n  reload|force-reload)\n"));
        assert!(!has_reload("case $1 in\n  restart|reload)\n  force-reload)\n"));
    }
}
