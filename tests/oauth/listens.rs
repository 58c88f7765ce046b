//! A stream with no end of its own ends when its token stops verifying.

use serde_json::json;

use crate::issuer::{Signer, jwks, now};
use crate::support::http::{Connection, Request};
use crate::support::{PATIENCE, eventually};
use crate::{Protected, handshake_request, request};

const OPTIONS: &[&str] = &["--limit", "keep-alive-seconds=1"];

fn listen() -> Request {
    request("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}))
}

/// The stream, if the token is taken.
fn open(server: &Protected, token: &str, request: Request) -> Option<Connection> {
    let mut stream = Connection::open(server.address);
    stream.write(request.with("authorization", &format!("Bearer {token}")).bytes());
    stream.head().is_stream().then_some(stream)
}

#[track_caller]
fn await_end(mut stream: Connection) {
    let start = std::time::Instant::now();
    while stream.chunk().is_some() {
        assert!(start.elapsed() < PATIENCE, "the stream goes on");
    }
}

#[test]
fn a_listen_ends_when_its_token_expires() {
    let (server, key) = Protected::with_key(OPTIONS);
    // Each is within the 30 seconds of leeway for three more, which a busy machine may miss.
    let (stream, token) = eventually("a token to be taken", || {
        let token = key.token(json!({"exp": now() - 27}));
        Some((open(&server, &token, listen())?, token))
    });
    await_end(stream);
    server.refuses(&token, "expired");
}

#[test]
fn removing_a_key_ends_its_listens_and_session_streams_and_no_others() {
    let (old, kept) = (Signer::ed25519("old"), Signer::ed25519("kept"));
    let server = Protected::start(jwks(&[&old, &kept]), OPTIONS);
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let opened = server.send(&old.good(), handshake_request("initialize", params));
    let get = Request::new("GET", "/mcp").with("accept", "text/event-stream");
    let get = get.with("mcp-session-id", opened.header("mcp-session-id").unwrap());
    let ending = [listen(), get].map(|request| open(&server, &old.good(), request).unwrap());
    let mut lasting = open(&server, &kept.good(), listen()).unwrap();

    std::fs::write(&server.jwks.0, jwks(&[&kept])).unwrap();
    ending.into_iter().for_each(await_end);
    // More than it can have been sent before the others ended.
    assert!((0..6).all(|_| lasting.chunk().is_some()));
}
