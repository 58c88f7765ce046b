//! The command line.

use std::ffi::OsString;
use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use mcplet::json::{Json, Kind};
use pico_args::Arguments;
use ureq::http::HeaderMap;

use crate::call::{Answer, Call, Era};
use crate::config::App;
use crate::link::{Endpoint, Launch, Target, Trust, parse_header, parse_url};
use crate::setup::Selection;

const HELP: &str = "\
Says why a client will drop an MCP server's tools.

Usage:
  mcplet-check                                    list the servers in your clients' files, and ask
  mcplet-check [OPTIONS] --config FILE [NAME...]  check the servers in a client's file
  mcplet-check [OPTIONS] URL                      check a server over HTTP
  mcplet-check [OPTIONS] -- COMMAND [ARG...]      check a server over stdio
  mcplet-check call TOOL [OPTIONS] TARGET         call one tool; TARGET is one of the last three

Options:
  --config FILE           a client's configuration file (repeatable)
  --client CLIENT         whose file it is, if its name does not tell: claude-code, claude-desktop,
                          cursor, vscode, gemini or codex
  --yes                   check the servers of the files that are found, without asking
  --json                  print the report as JSON
  --timeout SECONDS       how long to wait for each reply (default 30)
  --header 'NAME: VALUE'  add an HTTP header; @FILE reads one from each line (repeatable)
  --ca-file FILE          trust these PEM certificates for https, in place of Mozilla's
  --help, --version

Options of call:
  --args JSON             the tool's arguments (default {})
  --era ERA               auto (default), modern (2026-07-28) or legacy (initialize)
  --answer JSON           accept the next question with this content; or `decline`, or `cancel`
                          (repeatable; other questions are asked at the terminal)
  --retry-url URL         send each round after the first to another replica

Exit status: 0 if sound; 1 on a fault or a failed call; 2 if a server cannot be reached or
checked, or the command line is wrong. Advice never changes it.
";

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);
const MAX_TIMEOUT_SECONDS: f64 = 86_400.0;

pub enum Task {
    Print(&'static str),
    /// Files that were only found are checked if that `is_agreed`, or after asking.
    Check {
        subject: Subject,
        timeout: Duration,
        is_agreed: bool,
    },
    Call {
        subject: Subject,
        timeout: Duration,
        call: Box<Call>,
    },
}

pub enum Subject {
    Server(Target),
    Configured(Selection),
}

/// Reads the arguments. Returns whether `--json` is among them, which matters even after a mistake.
pub fn parse(mut words: Vec<OsString>) -> (bool, Result<Task, String>) {
    let split = words.iter().position(|word| word == "--");
    let command = split.map(|at| words.drain(at..).skip(1).collect());
    let mut args = Arguments::from_vec(words);
    (args.contains("--json"), task(args, command))
}

fn task(mut args: Arguments, command: Option<Vec<OsString>>) -> Result<Task, String> {
    if args.contains(["-h", "--help"]) {
        return Ok(Task::Print(HELP));
    } else if args.contains(["-V", "--version"]) {
        return Ok(Task::Print(concat!("mcplet-check ", env!("CARGO_PKG_VERSION"), "\n")));
    }
    let timeout =
        one(&mut args, "--timeout")?.map_or(Ok(DEFAULT_TIMEOUT), |text| seconds(&text))?;
    let headers = headers(&all(&mut args, "--header")?)?;
    let trust = one(&mut args, "--ca-file")?.map(|path| trust(&path)).transpose()?;
    let paths: Vec<PathBuf> = all(&mut args, "--config")?.iter().map(PathBuf::from).collect();
    let client = one(&mut args, "--client")?.map(|word| App::named(&word)).transpose()?;
    let yes = args.contains(["-y", "--yes"]);
    let (arguments, era) = (one(&mut args, "--args")?, one(&mut args, "--era")?);
    let (answers, retry_url) = (all(&mut args, "--answer")?, one(&mut args, "--retry-url")?);

    let free: Vec<String> =
        args.finish().iter().map(|word| word.to_string_lossy().into()).collect();
    let free: Vec<&str> = free.iter().map(String::as_str).collect();
    if let Some(option) = free.iter().find(|word| word.starts_with('-')) {
        // What follows an equals sign may be a secret.
        let name = option.split('=').next().unwrap_or_default();
        return Err(format!(
            "unknown option {name}; see --help. A server's own options go after `--`"
        ));
    }
    let (tool, free) = match &*free {
        ["call"] => return Err("call needs the name of a tool".into()),
        ["call", tool, rest @ ..] => (Some(*tool), rest),
        rest => (None, rest),
    };
    let endpoint = |text: &str| match parse_url(text) {
        Some(url) => Ok(Target::Url(Endpoint::new(url, headers.clone(), trust.as_ref()))),
        None => Err(format!(
            "{text:?} is not an http:// or https:// URL; a command goes after `--`, and a \
            client's file after --config"
        )),
    };
    let is_named = !paths.is_empty();
    let subject = match (free, command) {
        (names, None) if is_named || names.is_empty() && tool.is_none() => {
            if !headers.is_empty() || retry_url.is_some() {
                return Err(
                    "--header and --retry-url need a URL; a file has its own headers".into()
                );
            }
            let names = names.iter().map(|&name| name.into()).collect();
            Subject::Configured(Selection { paths, client, names, trust: trust.clone() })
        }
        _ if is_named || client.is_some() || yes => {
            return Err("--config, --client and --yes do not go with a URL or a command".into());
        }
        ([url], None) => Subject::Server(endpoint(url)?),
        ([], Some(command)) if !command.is_empty() => {
            if !headers.is_empty() || trust.is_some() || retry_url.is_some() {
                return Err("--header, --ca-file and --retry-url need a URL, not a command".into());
            }
            Subject::Server(Target::Command(Launch::new(command)))
        }
        _ => return Err("give one URL, a command after `--`, or --config FILE; see --help".into()),
    };
    let Some(tool) = tool else {
        if arguments.is_some() || era.is_some() || retry_url.is_some() || !answers.is_empty() {
            return Err("--args, --era, --answer and --retry-url belong to `call TOOL`".into());
        }
        return Ok(Task::Check { subject, timeout, is_agreed: yes || is_named });
    };
    let arguments = match Json::parse(arguments.as_deref().unwrap_or("{}")) {
        Ok(object) if object.kind() == Kind::Object => object.to_buf(),
        Ok(_) => return Err("--args must be a JSON object".into()),
        Err(error) => return Err(format!("--args is not JSON: {error}")),
    };
    let call = Call {
        tool: tool.into(),
        arguments,
        era: self::era(era.as_deref().unwrap_or("auto"), retry_url.is_some())?,
        answers: answers.iter().map(|text| Answer::parse(text)).collect::<Result<_, _>>()?,
        replica: retry_url.as_deref().map(endpoint).transpose()?,
    };
    Ok(Task::Call { subject, timeout, call: Box::new(call) })
}

fn all(args: &mut Arguments, name: &'static str) -> Result<Vec<String>, String> {
    args.values_from_str(name).map_err(|error| error.to_string())
}

fn one(args: &mut Arguments, name: &'static str) -> Result<Option<String>, String> {
    let mut values = all(args, name)?;
    if values.len() > 1 { Err(format!("{name} is given more than once")) } else { Ok(values.pop()) }
}

/// A wait of so many seconds, if that is a sensible one.
pub fn timeout(seconds: f64) -> Option<Duration> {
    (seconds > 0.0 && seconds <= MAX_TIMEOUT_SECONDS).then(|| Duration::from_secs_f64(seconds))
}

fn seconds(text: &str) -> Result<Duration, String> {
    let wrong = || format!("--timeout takes seconds, above 0 and up to {MAX_TIMEOUT_SECONDS}");
    text.trim().parse().ok().and_then(timeout).ok_or_else(wrong)
}

fn era(text: &str, has_replica: bool) -> Result<Era, String> {
    match (&*text.trim().to_lowercase(), has_replica) {
        ("auto", false) => Ok(Era::Auto),
        ("auto" | "modern", _) => Ok(Era::Modern),
        ("legacy", false) => Ok(Era::Legacy),
        ("legacy", true) => Err("--retry-url needs the modern era: only it has rounds".into()),
        _ => Err(format!("--era takes auto, modern or legacy, not {text:?}")),
    }
}

fn read(option: &str, path: &str) -> Result<String, String> {
    let text = fs::read_to_string(path).map_err(|error| format!("{option}: {path}: {error}"))?;
    Ok(text.trim_start_matches('\u{feff}').into())
}

fn headers(given: &[String]) -> Result<HeaderMap, String> {
    let mut headers = HeaderMap::new();
    for entry in given {
        let file = entry.strip_prefix('@').map(|path| read("--header", path)).transpose()?;
        let lines = match &file {
            Some(text) => text.split(['\r', '\n']).filter(|line| !line.trim().is_empty()).collect(),
            None => vec![entry.as_str()],
        };
        for line in lines {
            // The line is never repeated in a message, since it usually holds a token.
            let header = line.split_once(':').and_then(|(name, value)| parse_header(name, value));
            let (name, value) = header.ok_or("--header takes 'NAME: VALUE', on one line")?;
            headers.try_append(name, value).map_err(|error| format!("--header: {error}"))?;
        }
    }
    Ok(headers)
}

fn trust(path: &str) -> Result<Trust, String> {
    Trust::from_pem(&read("--ca-file", path)?).map_err(|why| format!("--ca-file: {path}: {why}"))
}
