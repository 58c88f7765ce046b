//! `example-rest`, and the headers that it passes on.

use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::check::{check, failure, structured};
use crate::peer::{MODERN, Mode, Peer, everywhere, http, modes, stdio};
use crate::program;
use crate::support::http::{Connection, Request};
use crate::upstream::Upstream;

const ID: &str = "67e55044-10b1-426f-9247-bb680e5fe0c8";

fn start(mode: Mode, upstream: &Upstream) -> Peer {
    let mut command = program(env!("CARGO_BIN_EXE_example-rest"));
    mode.start(command.args(["--upstream", &upstream.url(), "--log"]))
}

fn issue() -> Value {
    json!({"id": ID, "title": "It is slow", "state": "open"})
}

fn get_issue(peer: &mut Peer) -> Value {
    let request = peer.call_message("get_issue", json!({"id": ID}));
    peer.send(&request);
    request
}

#[test]
fn an_issue_comes_typed_and_each_failure_says_why() {
    let upstream = Upstream::new();
    let mut peer = start(stdio(MODERN), &upstream);
    for (status, body, expected) in [
        (200, issue(), structured(issue())),
        (404, json!({}), failure("there is no issue 67e5*")),
        (500, json!({}), failure("*server error (500*")),
        (200, json!({"id": ID}), failure("*missing field `title`*")),
    ] {
        get_issue(&mut peer);
        let asked = upstream.next();
        assert!(asked.head.starts_with(&format!("get /issues/{ID} ")), "{}", asked.head);
        asked.answer(status, body);
        check(&peer.receive(), expected);
    }
    check(&peer.call("get_issue", json!({"id": "../admin"})), failure("*`id`*"));
}

/// None is answered until all have arrived, so they can only pass side by side.
#[test]
fn two_hundred_calls_wait_for_the_upstream_at_once() {
    for mode in modes(&[MODERN]) {
        let upstream = Upstream::new();
        let (mut peer, start) = (start(mode, &upstream), Instant::now());
        (0..200).for_each(|_| drop(get_issue(&mut peer)));
        let all: Vec<_> = (0..200).map(|_| (upstream.next(), Instant::now())).collect();
        for (asked, arrived) in all {
            std::thread::sleep(Duration::from_secs(1).saturating_sub(arrived.elapsed()));
            asked.answer(200, issue());
        }
        (0..200).for_each(|_| check(&peer.receive(), structured(issue())));
        println!("200 calls of a second took {:?}", start.elapsed());
    }
}

#[test]
fn cancelling_a_call_drops_its_request_and_no_other() {
    for mode in everywhere() {
        let upstream = Upstream::new();
        let mut peer = start(mode, &upstream);
        let (cancelled, mut dropped) = (get_issue(&mut peer), upstream.next());
        let (_, kept) = (get_issue(&mut peer), upstream.next());
        peer.cancel(&cancelled);
        assert!(dropped.connection.is_closed());
        kept.answer(200, issue());
        check(&peer.receive(), structured(issue()));
    }
}

#[test]
fn a_passed_header_reaches_only_its_own_call_and_no_log() {
    let upstream = Upstream::new();
    let mut peer = start(http(MODERN), &upstream);
    let plain = Request::mcp(&peer.call_message("get_issue", json!({"id": ID})));
    let mut connection = Connection::open(peer.address());
    for key in [Some("secret-of-alice"), None, Some("secret-of-bob")] {
        let request = key.iter().fold(plain.clone(), |request, key| request.with("X-API-Key", key));
        connection.write(request.with("cookie", "secret-cookie").bytes());
        let asked = upstream.next();
        let secrets: Vec<_> = asked.head.lines().filter(|line| line.contains("secret")).collect();
        assert_eq!(secrets, Vec::from_iter(key.map(|key| format!("authorization: bearer {key}"))));
        asked.answer(200, issue());
        check(&connection.response().json(), structured(issue()));
        assert!(!peer.process.stderr.find("get_issue").contains("secret"));
    }
    let mut twice = plain.with("x-api-key", "one");
    twice.headers.push(("X-Api-Key".into(), "two".into()));
    assert_eq!(twice.send(peer.address()).status, 400);
}
