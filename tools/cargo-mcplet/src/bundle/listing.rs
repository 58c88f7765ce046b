//! Starts the server on stdio, and asks what it offers. It calls no tool.

use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use serde_json::{Value, json};

/// The newest revision with a handshake, which servers of both eras answer.
const REVISION: &str = "2025-11-25";
/// For the whole conversation, so that neither silence nor endless pages hold the tool up.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Debug, Default)]
pub struct Listing {
    /// The result of `initialize`.
    pub greeting: Value,
    pub tools: Vec<Value>,
}

impl Listing {
    pub fn of(program: &Path, args: &[String]) -> Result<Listing> {
        Client::start(program, args).and_then(|mut client| client.list()).with_context(|| {
            let name = program.file_name().unwrap_or_default().display();
            format!(
                "cannot list the tools of {name} (if it needs arguments to serve on stdio, \
                 give them after `--`)"
            )
        })
    }
}

/// Dropping it ends the server.
struct Client {
    server: Child,
    lines: Receiver<std::io::Result<String>>,
    deadline: Instant,
    last_id: u32,
}

impl Client {
    fn start(program: &Path, args: &[String]) -> Result<Client> {
        let mut server = Command::new(program)
            .args(args)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()?;
        let mut stdout = BufReader::new(server.stdout.take().expect("piped")).lines();
        let (sender, lines) = channel();
        std::thread::spawn(move || stdout.try_for_each(|line| sender.send(line)));
        Ok(Client { server, lines, deadline: Instant::now() + TIMEOUT, last_id: 0 })
    }

    fn list(&mut self) -> Result<Listing> {
        let client = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
        // A server may hide the tools that ask the user from a client that cannot be asked.
        let capabilities = json!({"elicitation": {"form": {}, "url": {}}});
        let greeting = self.request(
            "initialize",
            json!({"protocolVersion": REVISION, "capabilities": capabilities, "clientInfo": client}),
        )?;
        self.send(json!({"jsonrpc": "2.0", "method": "notifications/initialized"}))?;

        let mut tools = Vec::new();
        let mut next = greeting["capabilities"]["tools"].is_object().then(|| json!({}));
        while let Some(params) = next {
            let page = self.request("tools/list", params)?;
            tools.extend_from_slice(page["tools"].as_array().context("it sent no list")?);
            next = page["nextCursor"].as_str().map(|cursor| json!({"cursor": cursor}));
        }
        Ok(Listing { greeting, tools })
    }

    fn send(&mut self, message: Value) -> Result<()> {
        let stdin = self.server.stdin.as_mut().expect("piped");
        stdin.write_all(format!("{message}\n").as_bytes()).context("it ended without a reply")
    }

    fn request(&mut self, method: &str, params: Value) -> Result<Value> {
        self.last_id += 1;
        self.send(
            json!({"jsonrpc": "2.0", "id": self.last_id, "method": method, "params": params}),
        )?;
        loop {
            let left = self.deadline.checked_duration_since(Instant::now());
            let line = match left.map(|left| self.lines.recv_timeout(left)) {
                Some(Ok(line)) => line?,
                Some(Err(RecvTimeoutError::Disconnected)) => bail!("it ended without a reply"),
                _ => bail!("it did not finish {method} in {} s", TIMEOUT.as_secs()),
            };
            if line.trim().is_empty() {
                continue;
            }
            let Ok(message) = serde_json::from_str::<Value>(&line) else {
                bail!("it wrote a line that is not JSON to stdout: {line:.200}");
            };
            if message["id"] == self.last_id && message["method"].is_null() {
                let result = message.get("result").cloned();
                return result
                    .with_context(|| format!("it refused {method}: {}", message["error"]));
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}
