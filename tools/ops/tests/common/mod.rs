//! A client for the real program, over stdio. It holds every result to the rules that all share.

#![allow(dead_code, reason = "each test program uses a part")]

pub mod sandbox;

use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdin, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, Instant};
use tempfile::NamedTempFile;

const PATIENCE: Duration = Duration::from_secs(90);

/// The program under test: this build, or the one that `MCPLET_OPS` names.
pub fn program() -> String {
    std::env::var("MCPLET_OPS").unwrap_or_else(|_| env!("CARGO_BIN_EXE_mcplet-ops").into())
}

/// A process of the test's own, ended when the test ends.
pub struct Owned(pub Child);

impl Owned {
    pub fn spawn(command: &mut Command) -> Self {
        let child = command.spawn();
        Self(child.unwrap_or_else(|error| panic!("this test needs {command:?}: {error}")))
    }
}

impl Drop for Owned {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

pub struct Ops {
    pub process: Owned,
    input: ChildStdin,
    output: Receiver<Value>,
    errors: NamedTempFile,
    pub capabilities: Value,
}

impl Ops {
    /// With no service manager, so that no test can reach the one that runs this machine.
    pub fn start(options: &[&str]) -> Self {
        let mut command = Command::new(program());
        Self::spawn(command.args(["--service-manager", "none"]).args(options))
    }

    pub fn spawn(command: &mut Command) -> Self {
        let errors = NamedTempFile::new().unwrap();
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut process = Owned::spawn(piped.stderr(errors.reopen().unwrap()));
        let lines = BufReader::new(process.0.stdout.take().unwrap()).lines();
        let (sender, output) = mpsc::channel();
        std::thread::spawn(move || {
            (lines.map_while(Result::ok))
                .try_for_each(|line| sender.send(serde_json::from_str(&line).unwrap()))
        });
        Self {
            input: process.0.stdin.take().unwrap(),
            process,
            output,
            errors,
            capabilities: json!({"elicitation": {}}),
        }
    }

    pub fn send(&mut self, message: Value) {
        writeln!(self.input, "{message}").unwrap();
    }

    /// Sends a request with the id 1, and does not wait.
    pub fn begin(&mut self, method: &str, mut params: Value) {
        params["_meta"] = json!({
            "io.modelcontextprotocol/protocolVersion": "2026-07-28",
            "io.modelcontextprotocol/clientInfo": {"name": "tests", "version": "1"},
            "io.modelcontextprotocol/clientCapabilities": self.capabilities,
        });
        self.send(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}));
    }

    /// The whole reply.
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.begin(method, params);
        let reply = self.output.recv_timeout(PATIENCE);
        reply.unwrap_or_else(|_| panic!("no reply; stderr: {}", self.stderr()))
    }

    /// The structured result of a call that must succeed.
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        structured(self.request("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// The text of a call that must fail.
    pub fn refusal(&mut self, tool: &str, arguments: Value) -> String {
        error_text(self.request("tools/call", json!({"name": tool, "arguments": arguments})))
    }

    /// Asks for a restart. Gives the question, and the parameters that answer it with `confirm`.
    pub fn propose_restart(&mut self, name: &str, confirm: bool) -> (String, Value) {
        self.propose("restart_service", json!({"name": name}), confirm)
    }

    /// Makes a call that must ask first. Gives the question, and the parameters that answer it.
    pub fn propose(&mut self, tool: &str, arguments: Value, confirm: bool) -> (String, Value) {
        let mut params = json!({"name": tool, "arguments": arguments});
        let reply = self.request("tools/call", params.clone());
        let question = &reply["result"]["inputRequests"]["confirm"]["params"]["message"];
        let question = question.as_str().unwrap_or_else(|| panic!("{reply}"));
        params["requestState"] = reply["result"]["requestState"].clone();
        params["inputResponses"] =
            json!({"confirm": {"action": "accept", "content": {"confirm": confirm}}});
        (question.into(), params)
    }

    /// The reply to a confirmed restart.
    pub fn restart(&mut self, name: &str) -> Value {
        let (_, confirmed) = self.propose_restart(name, true);
        self.request("tools/call", confirmed)
    }

    pub fn service(&mut self, name: &str) -> Value {
        self.call("service_status", json!({"name": name}))["service"].take()
    }

    pub fn stderr(&self) -> String {
        std::fs::read_to_string(self.errors.path()).unwrap()
    }

    /// The outcomes in the audit lines so far.
    pub fn audit(&self) -> Vec<String> {
        let stderr = self.stderr();
        let lines = stderr.lines().map(serde_json::from_str::<Value>);
        lines.map(|line| text(&line.unwrap()["outcome"]).into()).collect()
    }
}

pub fn structured(mut reply: Value) -> Value {
    let result = reply["result"]["structuredContent"].take();
    assert!(result["host"].is_string(), "{reply}");
    assert!(result.to_string().len() <= 16_000, "{result}");
    assert_exact(&result);
    result
}

pub fn error_text(reply: Value) -> String {
    assert_eq!(reply["result"]["isError"], true, "{reply}");
    text(&reply["result"]["content"][0]["text"]).into()
}

fn assert_exact(value: &Value) {
    match value {
        Value::Number(number) => assert!(number.as_f64().unwrap() < 2f64.powi(53), "{number}"),
        Value::Array(items) => items.iter().for_each(assert_exact),
        Value::Object(members) => members.values().for_each(assert_exact),
        _ => {}
    }
}

#[track_caller]
pub fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_else(|| panic!("{value} is not text"))
}

#[track_caller]
pub fn assert_mentions(seen: impl ToString, part: &str) {
    let seen = seen.to_string();
    assert!(seen.contains(part), "expected {part:?} in {seen}");
}

/// The values of some of a row's keys, which are given with spaces between them.
pub fn pick(row: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| row[key].clone()).collect()
}

/// The row whose `key` is `value`.
#[track_caller]
pub fn row(rows: &Value, key: &str, value: impl Into<Value>) -> Value {
    let value = value.into();
    let found = (rows.as_array().unwrap().iter()).find(|row| row[key] == value);
    found.unwrap_or_else(|| panic!("no {key} {value} in {rows}")).clone()
}

#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

/// What a command that must succeed prints.
#[track_caller]
pub fn output_of(command: &mut Command) -> String {
    let output = command.output();
    let output = output.unwrap_or_else(|error| panic!("this test needs {command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {output:?}");
    String::from_utf8_lossy(&output.stdout).into()
}

/// The message of a server that must not start.
#[track_caller]
pub fn refused_start(command: &mut Command) -> String {
    let output = command.stdin(Stdio::null()).output().unwrap();
    assert_eq!(output.status.code(), Some(2), "{command:?}");
    String::from_utf8_lossy(&output.stderr).into()
}

pub fn write_script(path: &std::path::Path, body: &str) {
    // By a child, so that no other test's fork can hold the file open for writing while it runs.
    let write = r#"mkdir -p "${1%/*}" && printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1""#;
    output_of(Command::new("sh").args(["-c", write, "sh"]).arg(path).arg(body));
}
