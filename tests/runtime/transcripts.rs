//! What real clients sent, replayed. Each file in `wire/` is one client's side of a conversation
//! with a server that had a tool `echo`: a line is a message, an HTTP request, or an event.

use std::path::Path;

use serde_json::{Value, json};

use crate::check::{check, error, parse, text};
use crate::peer::{MODERN, Peer, http, stdio};
use crate::support::http::{Connection, Request, events};

/// What the fixture must answer to a recorded request.
fn expected(request: &Value) -> Value {
    let params = &request["params"];
    let mut pattern = match request["method"].as_str().unwrap() {
        // The recorded state came from another server.
        _ if params["requestState"].is_string() => error(-32602, "*requestState*"),
        "initialize" => json!({"result": {"protocolVersion": params["protocolVersion"]}}),
        "server/discover" => json!({"result": {"supportedVersions": crate::peer::REVISIONS}}),
        "tools/call" => text("hi"),
        "tools/list" | "prompts/list" | "resources/list" => json!({"result": {}}),
        "subscriptions/listen" => {
            return json!({"params": {"notifications": params["notifications"]}});
        }
        other => panic!("nothing is expected of {other}"),
    };
    if pattern["result"].is_object() {
        let is_modern = params["_meta"]["io.modelcontextprotocol/protocolVersion"] == MODERN;
        pattern["result"]["resultType"] = is_modern.then_some("complete").into();
    }
    pattern["id"] = request["id"].clone();
    pattern
}

fn is_request(message: &Value) -> bool {
    message["method"].is_string() && !message["id"].is_null()
}

/// The message as the client spelt it. It is the last member of its line.
fn spelling(line: &str) -> &str {
    line.split_once(r#""msg":"#).map_or("", |(_, rest)| &rest[..rest.len() - 1])
}

fn replay_on_stdio(peer: &mut Peer, line: &str, record: &Value) {
    peer.send(spelling(line));
    if is_request(&record["msg"]) {
        check(&peer.receive(), expected(&record["msg"]));
    }
}

fn replay_on_http(peer: &mut Peer, line: &str, record: &Value) {
    let start: Vec<_> = record["http"].as_str().unwrap().split(' ').collect();
    let mut request = Request { body: spelling(line).into(), ..Request::new(start[0], start[1]) };
    for (name, value) in record["headers"].as_object().unwrap() {
        request = request.with(name, value.as_str().unwrap());
    }
    // A client returns the session id that it was given, which the recording server's was not.
    request = request.without("content-length");
    request = peer.session.iter().fold(request, |request, id| request.with("mcp-session-id", id));

    let (mut connection, message) = (Connection::open(peer.address()), &record["msg"]);
    if request.method == "GET" || message["method"] == "subscriptions/listen" {
        connection.write(request.bytes());
        assert!(connection.head().is_stream());
        if is_request(message) {
            check(&events(&connection.chunk().unwrap())[0], expected(message));
        }
        return;
    }
    let response = connection.exchange(&request);
    if !is_request(message) {
        return assert_eq!(response.status, 202);
    }
    check(&response.json(), expected(message));
    assert_eq!(response.status, if response.json()["error"].is_null() { 200 } else { 400 });
    if message["method"] == "initialize" {
        peer.session = Some(response.header("mcp-session-id").unwrap().into());
    }
}

#[test]
fn every_recorded_client_is_served() {
    let mut replayed = 0;
    for file in Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/runtime/wire").read_dir().unwrap()
    {
        let path = file.unwrap().path();
        let transcript = std::fs::read_to_string(&path).unwrap();
        let mode = if transcript.contains(r#""http":"#) { http(MODERN) } else { stdio(MODERN) };
        let mut peer = mode.fixture();
        for (number, line) in (1..).zip(transcript.lines()) {
            println!("{}:{number}", path.display());
            let record = parse(line);
            match record["ev"].as_str() {
                Some("start") => peer = mode.fixture(),
                Some(_) => {}
                None if mode.http => replay_on_http(&mut peer, line, &record),
                None => replay_on_stdio(&mut peer, line, &record),
            }
        }
        replayed += 1;
    }
    assert!(replayed >= 30);
}
