//! The scripts in /etc/init.d: SysV's, and procd's on OpenWrt.

use super::program::{self, Output, Program};
use super::{Manager, Name, Result, State, Status, logs};
use crate::host::{self, tail::Tail};
use crate::text;
use std::time::Instant;

pub const DIRECTORY: &str = "/etc/init.d";

/// What shows that a script understands `status`. Some, like rcS, ignore their argument and boot
/// or halt the host, so a script with none of these is never run just to ask.
const STATUS_MARKS: [&str; 5] =
    ["status)", "status|", "\"status\")", "init-d-script", "USE_PROCD=1"];

struct InitD {
    logread: Option<Program>,
}

pub fn manager() -> Result<Box<dyn Manager>> {
    if !super::exists(DIRECTORY) {
        return Err(format!("there is no {DIRECTORY}"));
    }
    let logread = Program::find("logread").ok();
    Ok(Box::new(InitD { logread }))
}

impl Manager for InitD {
    fn kind(&self) -> &'static str {
        "initd"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let start = Instant::now();
        let mut statuses = Vec::new();
        for name in host::entries(DIRECTORY) {
            if let (Ok(_), Some(script)) = (Name::parse(&name), script(&name)) {
                let status = if start.elapsed() < program::QUERY {
                    ask(&name, &script)
                } else {
                    Err("not asked: the scripts before it took too long".into())
                };
                statuses
                    .push(status.unwrap_or_else(|why| Status::new(&name, State::Unknown, &why)));
            }
        }
        Ok(statuses)
    }

    fn status(&self, name: Name) -> Result<Status> {
        ask(name.0, &script(name.0).ok_or_else(|| super::unknown(name))?)
    }

    fn restart_command(&self, Name(name): Name) -> Vec<String> {
        vec![format!("{DIRECTORY}/{name}"), "restart".into()]
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        logs::read(name, Vec::new(), self.logread.as_ref(), tail)
    }
}

fn script(name: &str) -> Option<Program> {
    Program::at(format!("{DIRECTORY}/{name}"))
}

fn ask(name: &str, script: &Program) -> Result<Status> {
    if !has_status(&text::read(script.path())) {
        return Ok(Status::new(name, State::Unknown, "no status action"));
    }
    Ok(parse(name, &script.ask(&["status"])?))
}

fn has_status(source: &str) -> bool {
    let mut code = (source.lines().map(str::trim_ascii))
        .filter(|line| !line.starts_with('#') || line.starts_with("#!"))
        // Boot scripts such as `halt` lump it with other actions, and so does a usage message.
        .filter(|line| {
            !["start|", "stop|", "|start", "|stop"].iter().any(|other| text::mentions(line, other))
        });
    code.any(|line| (STATUS_MARKS.iter()).any(|mark| text::after(line, mark).is_some()))
}

/// The exit codes are those of the Linux Standard Base.
fn parse(name: &str, output: &Output) -> Status {
    // Only the first line: some scripts go on to print their configuration.
    let said = output.text.trim_ascii().lines().next().unwrap_or("");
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
