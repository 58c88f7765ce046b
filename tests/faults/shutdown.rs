//! SIGTERM over HTTP.

use std::net::{SocketAddr, TcpStream};

use serde_json::json;

use crate::client::*;
use crate::support::eventually;
use crate::support::http::{Connection, Request};
use crate::support::process::Process;

/// Signals the server, and waits until it no longer accepts.
fn stop(server: &Process, address: SocketAddr) {
    server.signal("TERM");
    eventually("the listener to close", || TcpStream::connect(address).err());
}

#[test]
fn accepted_calls_finish_and_the_exit_code_is_0() {
    for threads in [1, 3] {
        let (mut server, address) = serve(&format!("--threads {threads}"));
        let nap = Request::mcp(&watched(call(1, "nap", json!({"text": "done", "ms": 700}))));
        let calls: Vec<_> = (0..10).map(|_| begin(address, &nap)).collect();
        let mut unused = Connection::open(address);
        server.signal("TERM");
        for mut connection in calls {
            assert_eq!(text(&rest(&mut connection)[0]), "done");
        }
        assert_eq!(server.wait().code(), Some(0));
        assert!(unused.is_closed());
    }
}

#[test]
fn a_request_or_a_reply_on_its_way_is_completed() {
    let (mut server, address) = serve("");
    let (mut sending, mut reading) = (Connection::open(address), Connection::open(address));
    let request = echo("late").with("expect", "100-continue");
    sending.write(head_of(&request));
    reading.write(post("fill", json!({"bytes": 3_000_000})).bytes());
    assert!(sending.response().status == 100 && !reading.is_closed());
    stop(&server, address);
    sending.write(&request.body);
    let late = sending.response();
    assert_eq!((&*text(&late.json()), late.header("connection")), ("late", Some("close")));
    assert_eq!(text(&reading.response().json()).len(), 3_000_000);
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn clients_in_the_backlog_are_served() {
    let (mut server, address) = serve("");
    server.signal("STOP");
    let mut waiting: Vec<_> = (0..50).map(|_| Connection::open(address)).collect();
    waiting.iter_mut().for_each(|connection| connection.write(echo("a").bytes()));
    server.signal("TERM");
    server.signal("CONT");
    assert!(waiting.iter_mut().all(|connection| connection.response().status == 200));
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn listens_streams_and_open_questions_end_without_waiting_for_the_bound() {
    let (mut server, address) = serve("--limit drain-seconds=600");
    let session = Session::open(address);
    let mut listening = begin(address, &Request::mcp(&listen(&["note://a"])));
    let mut asked = begin(address, &session.post(&old_call(2, "confirm", json!({}))));
    let mut stream = Connection::open(address);
    let get = Request { method: "GET".into(), body: String::new(), ..session.post(&json!({})) };
    stream.write(get.bytes());
    assert!(stream.head().is_stream());
    server.signal("TERM");
    assert_eq!(rest(&mut listening)[0]["result"]["resultType"], "complete");
    assert_eq!(rest(&mut asked).pop().unwrap()["result"]["isError"], true);
    assert!(rest(&mut stream).is_empty());
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn calls_that_never_end_are_left_after_drain_seconds() {
    let (mut server, address) = serve("--limit drain-seconds=1");
    let mut blocked = Connection::open(address);
    blocked.write(post("block", json!({"text": "", "ms": 600_000})).bytes());
    let _held = hold(address);
    server.signal("TERM");
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn health_turns_to_503_while_draining_and_a_second_interrupt_ends_the_wait() {
    let (mut server, address) = serve("--limit drain-seconds=600");
    let (mut probe, _held) = (Connection::open(address), hold(address));
    stop(&server, address);
    assert_refused(&probe.exchange(&Request::new("GET", "/healthz")), 503, "stopping");
    server.signal("INT");
    assert_eq!(server.wait().code(), Some(130));
}
