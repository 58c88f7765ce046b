//! `mcplet-check`: says why a client will drop an MCP server's tools.
//!
//! `link` moves bytes, `client` makes requests of them, and `check` and `call` are the two commands.
//! `rules` lists what can be found. This file owns stdout and the exit code.

mod call;
mod check;
mod client;
mod findings;
mod link;
mod options;
mod report;
mod rules;
mod text;

use std::env;
use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use mcplet::json::Writer;

use options::Task;
use report::Colour;

const SOUND: u8 = 0;
const FAULT: u8 = 1;
const TROUBLE: u8 = 2;

fn main() -> ExitCode {
    let (json, task) = options::parse(env::args_os().skip(1).collect());
    let (output, status) = task.and_then(|task| run(task, json)).unwrap_or_else(|error| {
        eprintln!("mcplet-check: {error}");
        let mut out = Writer::new();
        out.open_object().key("ok").bool(false).key("error").string(&error).close_object();
        (if json { out.to_text() + "\n" } else { String::new() }, TROUBLE)
    });
    match io::stdout().write_all(output.as_bytes()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            eprintln!("mcplet-check: cannot write the report: {error}");
            TROUBLE.into()
        }
        _ => status.into(),
    }
}

/// What to print, and the exit code.
fn run(task: Task, json: bool) -> Result<(String, u8), String> {
    let verdict = |failed| if failed { FAULT } else { SOUND };
    match task {
        Task::Print(text) => Ok((text.into(), SOUND)),
        Task::Check { target, timeout } => {
            let report = check::run(&target, timeout)?;
            let output =
                if json { report.to_json() } else { report.to_text(colour(&io::stdout())) };
            Ok((output, verdict(report::faults(&report.findings) > 0)))
        }
        Task::Call { target, timeout, call } => {
            let outcome = call::run(&target, timeout, &call)?;
            for error in outcome.result.as_ref().err().into_iter().chain(&outcome.mistake) {
                eprintln!("mcplet-check: {error}");
            }
            let status =
                if outcome.mistake.is_some() { TROUBLE } else { verdict(outcome.failed()) };
            if json {
                return Ok((outcome.to_json(), status));
            }
            eprint!("{}", report::findings_text(&outcome.findings, colour(&io::stderr())));
            Ok((outcome.to_text(), status))
        }
    }
}

fn colour(stream: &impl IsTerminal) -> Colour {
    let unwanted = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    Colour(
        stream.is_terminal() && !unwanted && env::var_os("TERM").is_none_or(|term| term != "dumb"),
    )
}
