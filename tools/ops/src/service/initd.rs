//! The scripts in /etc/init.d: SysV's, and procd's on OpenWrt.

use super::program::{self, Output, Program};
use super::{Elevator, Manager, Name, Result, State, Status, Visit, logs};
use crate::host::{files, tail::Tail};
use crate::text;
use std::time::Instant;

pub const DIRECTORY: &str = "/etc/init.d";

/// What shows that a script understands `status`. Some, like rcS, ignore their argument and boot
/// or halt the host, so a script with none of these is never run just to ask.
const STATUS_MARKS: &str = r#"status) status| "status") init-d-script USE_PROCD=1"#;

struct InitD {
    logread: Option<Program>,
}

pub fn manager() -> Result<&'static dyn Manager> {
    if !super::exists(DIRECTORY) {
        return Err(format!("there is no {DIRECTORY}"));
    }
    let logread = Program::find("logread").ok();
    Ok(Box::leak(Box::new(InitD { logread })))
}

impl Manager for InitD {
    fn kind(&self) -> &'static str {
        "initd"
    }

    fn list(&self, visit: Visit) -> Result<()> {
        let start = Instant::now();
        for name in &files::entries(DIRECTORY).unwrap_or_default() {
            if let (Ok(_), Some(script)) = (Name::parse(name), Program::at(DIRECTORY, name)) {
                let status = if start.elapsed() < program::QUERY {
                    ask(name, &script)
                } else {
                    Err("not asked: the scripts before it took too long".into())
                };
                visit(status.unwrap_or_else(|why| Status::new(name, State::Unknown, &why)));
            }
        }
        Ok(())
    }

    fn status(&self, name: Name) -> Result<Status> {
        ask(name.0, &script(name)?)
    }

    fn restart(&self, name: Name, via: Option<&Elevator>) -> Result<Option<&'static str>> {
        super::run_restart(via, &[script(name)?.path(), "restart"])?.checked().map(|_| None)
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        logs::read(name, Vec::new(), self.logread.as_ref(), tail)
    }
}

fn script(name: Name) -> Result<Program> {
    Program::at(DIRECTORY, name.0).ok_or_else(|| super::unknown("initd", name))
}

fn ask(name: &str, script: &Program) -> Result<Status> {
    if !has_status(&files::text(script.path())) {
        return Ok(Status::new(name, State::Unknown, "no status action"));
    }
    Ok(parse(name, &program::ask(&[script.path(), "status"])?))
}

fn has_status(source: &str) -> bool {
    text::lines(source).map(str::trim_ascii).any(|line| {
        let has = |marks| text::parts(marks, " ").any(|mark| text::after(line, mark).is_some());
        let is_code = !line.starts_with("#") || line.starts_with("#!");
        // Boot scripts such as `halt` lump it with other actions, and so does a usage message.
        let mut others = text::parts("start| stop| |start |stop", " ");
        is_code && has(STATUS_MARKS) && !others.any(|other| text::mentions(line, other))
    })
}

/// The exit codes are those of the Linux Standard Base.
fn parse(name: &str, output: &Output) -> Status {
    // Only the first line: some scripts go on to print their configuration.
    let said = text::before(output.text.trim_ascii(), "\n").trim_ascii();
    let state = match output.code {
        Some(0) => State::Running,
        Some(1 | 2) if !text::mentions(said, "usage") => State::Failed,
        Some(3) => State::Stopped,
        // procd: the service is wanted, and no instance of it runs.
        Some(5) if said == "not running" => State::Failed,
        _ => State::Unknown,
    };
    Status::new(name, state, said)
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
    fn a_script_that_may_ignore_its_argument_is_not_asked() {
        assert!(!has_status("#!/bin/sh\n# no status)\nexec /etc/init.d/rc S\n"));
        assert!(!has_status("case $1 in\n  start|status)\n"));
        assert!(has_status("case $1 in\n  status)\n"));
        assert!(has_status("#!/bin/sh /etc/rc.common\nUSE_PROCD=1\n"));
    }
}
