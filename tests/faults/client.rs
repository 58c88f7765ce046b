//! The calls that the fault tests and the soak make, and how they read the answers.

#![allow(dead_code, reason = "each of the two uses its own part")]

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::support::http::{Connection, Request, Response};
use crate::support::process::{Process, example};

/// Starts the fixture over HTTP. `options` are split at spaces.
#[track_caller]
pub fn serve(options: &str) -> (Process, SocketAddr) {
    Process::listen(example("faulty").args(options.split_whitespace()))
}

/// A request of the handshake era.
pub fn old(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

/// The same request in revision 2026-07-28.
pub fn modern(mut request: Value) -> Value {
    let meta = &mut request["params"]["_meta"];
    meta["io.modelcontextprotocol/protocolVersion"] = json!("2026-07-28");
    meta["io.modelcontextprotocol/clientCapabilities"] = json!({"elicitation": {"form": {}}});
    request
}

pub fn old_call(id: u64, tool: &str, arguments: Value) -> Value {
    old(id, "tools/call", json!({"name": tool, "arguments": arguments}))
}

pub fn call(id: u64, tool: &str, arguments: Value) -> Value {
    modern(old_call(id, tool, arguments))
}

/// The same call, asking for progress. The fixture's first report says that the call has begun.
pub fn watched(mut call: Value) -> Value {
    call["params"]["_meta"]["progressToken"] = call["id"].clone();
    call
}

pub fn cancel(id: u64) -> Value {
    json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": id}})
}

pub fn initialize() -> Value {
    let (client, capabilities) = (json!({"name": "t", "version": "1"}), json!({"elicitation": {}}));
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": capabilities, "clientInfo": client});
    old(0, "initialize", params)
}

pub fn listen(uris: &[&str]) -> Value {
    let params = json!({"notifications": {"resourceSubscriptions": uris}});
    modern(old(1, "subscriptions/listen", params))
}

pub fn post(tool: &str, arguments: Value) -> Request {
    Request::mcp(&call(1, tool, arguments))
}

pub fn echo(text: &str) -> Request {
    post("echo", json!({"text": text}))
}

/// The bytes of a request up to its body.
pub fn head_of(request: &Request) -> Vec<u8> {
    let mut bytes = request.bytes();
    bytes.truncate(bytes.len() - request.body.len());
    bytes
}

/// A handshake-era session over HTTP.
pub struct Session(String);

impl Session {
    pub fn open(address: SocketAddr) -> Session {
        Session::of(&Request::post(initialize()).send(address))
    }

    #[track_caller]
    pub fn of(initialized: &Response) -> Session {
        Session(
            initialized
                .header("mcp-session-id")
                .unwrap_or_else(|| panic!("{initialized:?}"))
                .into(),
        )
    }

    pub fn post(&self, message: &Value) -> Request {
        let request = Request::post(message).with("mcp-protocol-version", "2025-11-25");
        request.with("mcp-session-id", &self.0)
    }
}

/// Sends a request that is answered with a stream, and reads up to its first event.
#[track_caller]
pub fn begin(address: SocketAddr, request: &Request) -> Connection {
    let mut connection = Connection::open(address);
    connection.write(request.bytes());
    let head = connection.head();
    assert!(head.is_stream(), "{head:?}");
    while !connection.chunk().unwrap().contains("data: ") {}
    connection
}

/// Begins a call that runs until its connection is dropped.
#[track_caller]
pub fn hold(address: SocketAddr) -> Connection {
    begin(address, &Request::mcp(&watched(call(1, "hold", json!({})))))
}

/// The messages in what is left of a stream.
pub fn rest(connection: &mut Connection) -> Vec<Value> {
    crate::support::http::events(&std::iter::from_fn(|| connection.chunk()).collect::<String>())
}

/// The text of a tool's result.
#[track_caller]
pub fn text(reply: &Value) -> String {
    let text = reply["result"]["content"][0]["text"].as_str();
    text.unwrap_or_else(|| panic!("no text in {reply}")).into()
}

#[track_caller]
pub fn assert_serves(address: SocketAddr) {
    assert_eq!(text(&echo("still here").send(address).json()), "still here");
}

#[track_caller]
pub fn assert_refused(response: &Response, status: u16, words: &str) {
    assert!(response.status == status && response.body.contains(words), "{response:?}");
}

/// How many descriptors a process has open, on Linux.
pub fn descriptors(process: &Process) -> usize {
    std::fs::read_dir(format!("/proc/{}/fd", process.child.id())).unwrap().count()
}

/// Waits until this many calls of `hold` are running.
#[track_caller]
pub fn await_held(address: SocketAddr, count: usize) {
    let held = || text(&post("held", json!({})).send(address).json());
    crate::support::eventually(&format!("{count} held calls"), || {
        (held() == count.to_string()).then_some(())
    });
}

/// The same request, from a client that declares the tasks extension.
pub fn with_tasks(request: Value) -> Value {
    let mut request = modern(request);
    let capabilities =
        &mut request["params"]["_meta"]["io.modelcontextprotocol/clientCapabilities"];
    capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}});
    request
}

/// The request as the fixture's `--users` takes it from this caller.
pub fn as_user(request: Request, user: &str) -> Request {
    request.with("authorization", &format!("Bearer user-{user}"))
}
