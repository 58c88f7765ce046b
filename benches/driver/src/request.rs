//! Requests, byte for byte as Claude Code 2.1.358 writes them. No I/O.

use std::{fmt::Write, net::SocketAddr};

const MODERN: &str = "2026-07-28";
const HANDSHAKE: &str = "2025-11-25";
const CLIENT: &str = r#"{"name":"claude-code","title":"Claude Code","version":"2.1.358","description":"Anthropic's agentic coding tool","websiteUrl":"https://claude.com/claude-code"}"#;
const CAPABILITIES: &str = r#""roots":{"listChanged":true},"elicitation":{"form":{},"url":{}}"#;
const TASKS: &str = r#","extensions":{"io.modelcontextprotocol/tasks":{}}"#;
const CALL_META: &str = r#""claudecode/toolUseId":"toolu_0_0","progressToken":1"#;

/// One request. The flags are the ways in which a workload departs from Claude Code's habits.
#[derive(Clone, Default)]
pub struct Request {
    pub method: &'static str,
    /// The value of `Mcp-Name`, if the method has one.
    pub name: String,
    /// The members of `params` other than `_meta`, as JSON text.
    pub members: Vec<String>,
    pub handshake_era: bool,
    pub supports_tasks: bool,
    /// Every object that the server reads has its members backwards, with a space between them.
    pub reordered: bool,
    /// The body goes in chunks of this size.
    pub chunk: Option<usize>,
}

impl Request {
    pub fn new(method: &'static str, name: &str, members: &[String]) -> Self {
        Self { method, name: name.into(), members: members.into(), ..Self::default() }
    }

    pub fn call(tool: &str, arguments: &str) -> Self {
        let members = [format!(r#""name":"{tool}""#), format!(r#""arguments":{arguments}"#)];
        Self::new("tools/call", tool, &members)
    }

    pub fn initialize() -> Self {
        let members = [
            format!(r#""protocolVersion":"{HANDSHAKE}""#),
            format!(r#""capabilities":{{{CAPABILITIES}}}"#),
            format!(r#""clientInfo":{CLIENT}"#),
        ];
        Self { handshake_era: true, ..Self::new("initialize", "", &members) }
    }

    pub fn initialized() -> Self {
        Self { handshake_era: true, ..Self::new("notifications/initialized", "", &[]) }
    }

    fn object(&self, mut members: Vec<String>) -> String {
        if self.reordered {
            members.reverse();
        }
        format!("{{{}}}", members.join(if self.reordered { ", " } else { "," }))
    }

    fn body(&self, id: usize) -> String {
        let mut meta = Vec::new();
        if !self.handshake_era {
            let tasks = if self.supports_tasks { TASKS } else { "" };
            meta.extend([
                format!(r#""io.modelcontextprotocol/protocolVersion":"{MODERN}""#),
                format!(r#""io.modelcontextprotocol/clientInfo":{CLIENT}"#),
                format!(
                    r#""io.modelcontextprotocol/clientCapabilities":{{{CAPABILITIES}{tasks}}}"#
                ),
            ]);
        }
        if self.method == "tools/call" {
            meta.push(CALL_META.into());
        }
        let mut params = self.members.clone();
        if !meta.is_empty() {
            params.push(format!(r#""_meta":{}"#, self.object(meta)));
        }
        let mut message = vec![
            format!(r#""method":"{}""#, self.method),
            format!(r#""params":{}"#, self.object(params)),
            r#""jsonrpc":"2.0""#.into(),
        ];
        if !self.method.starts_with("notifications/") {
            message.push(format!(r#""id":{id}"#));
        }
        self.object(message)
    }

    fn post(&self, body: &str, host: SocketAddr, headers: &str) -> String {
        let mut out = String::from(
            "POST /mcp HTTP/1.1\r\nAccept: application/json, text/event-stream\r\n\
             Accept-Encoding: identity\r\nContent-Type: application/json\r\n\
             User-Agent: claude-code/2.1.358 (sdk-cli)\r\n",
        );
        if !self.handshake_era {
            let _ = write!(out, "mcp-method: {}\r\n", self.method);
            if !self.name.is_empty() {
                let _ = write!(out, "mcp-name: {}\r\n", self.name);
            }
        }
        if self.method != "initialize" {
            let revision = if self.handshake_era { HANDSHAKE } else { MODERN };
            let _ = write!(out, "mcp-protocol-version: {revision}\r\n");
        }
        let _ = write!(out, "{headers}Connection: keep-alive\r\nHost: {host}\r\n");
        out + &match self.chunk {
            None => format!("Content-Length: {}\r\n\r\n{body}", body.len()),
            Some(size) => chunked(body, size),
        }
    }

    /// The bytes to send.
    pub fn render(&self, id: usize, wire: &Wire) -> Vec<u8> {
        let body = self.body(id);
        match wire {
            Wire::Stdio => body + "\n",
            Wire::Http { host, headers } => self.post(&body, *host, headers),
        }
        .into_bytes()
    }
}

/// How requests travel.
#[derive(Clone)]
pub enum Wire {
    Stdio,
    /// `headers` are whole lines that go with every request.
    Http {
        host: SocketAddr,
        headers: String,
    },
}

fn chunked(mut body: &str, size: usize) -> String {
    let mut out = String::from("Transfer-Encoding: chunked\r\n\r\n");
    while !body.is_empty() {
        let chunk;
        (chunk, body) = body.split_at(size.min(body.len()));
        let _ = write!(out, "{:x}\r\n{chunk}\r\n", chunk.len());
    }
    out + "0\r\n\r\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_plain_call_is_the_one_that_claude_code_sent() {
        let body = Request::call("echo", r#"{"text":"hi"}"#).body(1);
        assert_eq!(body.len(), 522);
        assert!(body.starts_with(r#"{"method":"tools/call","params":{"name":"echo","arguments":"#));
        assert!(body.ends_with(r#""progressToken":1}},"jsonrpc":"2.0","id":1}"#));
    }

    #[test]
    fn reordering_changes_the_spelling_and_not_the_value() {
        let plain = Request::call("echo", "{}");
        let reordered = Request { reordered: true, ..plain.clone() }.body(1);
        assert!(reordered.starts_with(r#"{"id":1, "#));
        let value = |text: &str| serde_json::from_str::<serde_json::Value>(text).unwrap();
        assert_eq!(value(&reordered), value(&plain.body(1)));
    }
}
