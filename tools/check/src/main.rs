//! `mcplet-check`: says why a client will drop an MCP server's tools.
//!
//! `link` moves bytes and `client` makes requests of them. `check` and `call` each work on one
//! server. `config` reads the clients' files, and `setup` checks all the servers in them. `rules`
//! lists what can be found, and `peers` works out who loses which tools by it. This file owns the
//! exit code.

mod call;
mod check;
mod client;
mod config;
mod findings;
mod link;
mod options;
mod peers;
mod report;
mod rules;
mod secrets;
mod setup;
mod text;

use std::env;
use std::io::{self, Write};
use std::process::ExitCode;
use std::time::Duration;

use mcplet::json::Writer;

use call::Call;
use check::Audience;
use link::Target;
use options::{Subject, Task};
use report::Colour;
use setup::{Selection, Setup};

const SOUND: u8 = 0;
const FAULT: u8 = 1;
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let (json, task) = options::parse(env::args_os().skip(1).collect());
    let status = task.and_then(|task| run(task, json)).unwrap_or_else(|error| {
        eprintln!("mcplet-check: {error}");
        if json {
            let mut out = Writer::new();
            out.open_object().key("ok").bool(false).key("error").string(&error).close_object();
            let _ = print(&(out.to_text() + "\n"));
        }
        TROUBLE
    });
    status.into()
}

/// Does the task, and returns the exit code.
fn run(task: Task, json: bool) -> Result<u8, String> {
    match task {
        Task::Print(text) => print(text).map(|()| SOUND),
        Task::Check { subject: Subject::Server(target), timeout, .. } => {
            let report = check::run(&target, timeout, Audience::Everyone)?;
            print(&if json {
                report.to_json()
            } else {
                report.to_text(Colour::of(&io::stdout()))
            })?;
            Ok(if findings::has_fault(&report.findings) { FAULT } else { SOUND })
        }
        Task::Check { subject: Subject::Configured(selection), timeout, is_agreed } => {
            check_setup(selection, timeout, is_agreed, json)
        }
        Task::Call { subject, timeout, call } => {
            let target = match subject {
                Subject::Server(target) => target,
                Subject::Configured(selection) => {
                    Setup::read(selection)?.only_target(Colour::of(&io::stderr()))?
                }
            };
            call_tool(target, timeout, &call, json)
        }
    }
}

fn check_setup(
    selection: Selection,
    timeout: Duration,
    is_agreed: bool,
    json: bool,
) -> Result<u8, String> {
    let (setup, colour) = (Setup::read(selection)?, Colour::of(&io::stdout()));
    let mut rows = setup.list();
    if !is_agreed && !json {
        print(&setup.listing(&rows, colour))?;
    }
    let is_agreed = is_agreed || !json && setup::confirm(&rows);
    if is_agreed {
        setup.check(&mut rows, timeout);
    }
    if json {
        print(&setup.to_json(&rows))?;
    } else if is_agreed {
        print(&setup.to_text(&rows, colour))?;
    }
    Ok(match (setup.has_fault(&rows), !is_agreed || setup.is_incomplete(&rows)) {
        (true, _) => FAULT,
        (false, true) => TROUBLE,
        (false, false) => SOUND,
    })
}

fn call_tool(mut target: Target, timeout: Duration, call: &Call, json: bool) -> Result<u8, String> {
    if let Target::Command(launch) = &mut target {
        launch.show_stderr = true;
    }
    // An error's further lines repeat the server's stderr, which has been shown as it came.
    let first_line = |error: &str| error.lines().take(1).collect::<String>();
    let outcome = call::run(&target, timeout, call);
    let outcome = outcome.map_err(|error| if json { error } else { first_line(&error) })?;
    for error in outcome.result.as_ref().err().into_iter().chain(&outcome.mistake) {
        eprintln!("mcplet-check: {}", first_line(error));
    }
    if !json {
        let colour = Colour::of(&io::stderr());
        eprint!("{}", report::findings_text(&outcome.findings, colour, &mut Vec::new()));
    }
    print(&if json { outcome.to_json() } else { outcome.to_text() })?;
    Ok(match (&outcome.mistake, outcome.failed()) {
        (Some(_), _) => TROUBLE,
        (None, true) => FAULT,
        (None, false) => SOUND,
    })
}

fn print(text: &str) -> Result<(), String> {
    match io::stdout().write_all(text.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(format!("cannot write the report: {error}"))
        }
        _ => Ok(()),
    }
}
