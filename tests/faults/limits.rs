//! Each bound over HTTP: what is just within it is served, and the refusal names it.

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::json;

use crate::client::*;
use crate::framing::{chunked, framed};
use crate::support::eventually;
use crate::support::http::{Connection, Request};

#[test]
fn a_body_may_be_as_long_as_message_bytes() {
    let (_server, address) = serve("--limit message-bytes=1000");
    let of_length = |length: usize| echo(&"x".repeat(length - echo("").body.len()));
    let endless = framed(&echo(""), "content-length: 99999999999999999999999\r\n");
    let promise = framed(&echo(""), "transfer-encoding: chunked\r\n") + "ffffffffffffffff\r\n";
    for (bytes, status) in [
        (of_length(1000).bytes(), 200),
        (chunked(&of_length(1000), 9), 200),
        (head_of(&of_length(1001).with("expect", "100-continue")), 413),
        (chunked(&of_length(1001), 9), 413),
        (endless.into_bytes(), 413),
        (promise.into_bytes(), 413),
    ] {
        let mut connection = Connection::open(address);
        connection.write(bytes);
        let response = connection.response();
        assert_eq!(response.status, status);
        if status == 413 {
            assert_refused(&response, 413, "--limit message-bytes=1000");
            assert!(connection.is_closed());
        }
    }
}

#[test]
fn a_head_may_be_as_long_as_head_bytes() {
    let (_server, address) = serve("--limit head-bytes=500");
    let bare = head_of(&echo("a").with("x", "")).len();
    let send = |length: usize| echo("a").with("x", &"x".repeat(length - bare)).send(address);
    assert_eq!(send(500).status, 200);
    assert_refused(&send(501), 431, "--limit head-bytes=500");
}

#[test]
fn a_message_may_nest_as_deep_as_json_depth() {
    let (_server, address) = serve("--limit json-depth=3");
    let send = |inner| Request::post(old(1, "ping", json!({"a": inner}))).send(address);
    assert_eq!(send(json!([])).status, 200);
    assert_refused(&send(json!([[]])), 400, "--limit json-depth");
}

#[test]
fn a_call_past_the_limit_is_refused_until_one_ends() {
    let (_server, address) = serve("--limit calls=2");
    let (first, _second) = (hold(address), hold(address));
    let request = post("hold", json!({}));
    let refused = request.send(address);
    assert_refused(&refused, 503, "--limit calls=2");
    assert_eq!(refused.header("retry-after"), Some("1"));
    assert_serves(address);
    drop(first);
    await_held(address, 1);
    hold(address);
}

#[test]
fn blocking_calls_take_turns_on_their_threads_and_hold_up_no_other() {
    let (_server, address) = serve("--limit blocking-threads=1");
    let block = |ms| {
        let mut connection = Connection::open(address);
        connection.write(post("block", json!({"text": "done", "ms": ms})).bytes());
        connection
    };
    let start = Instant::now();
    for mut connection in [block(200), block(200)] {
        assert_eq!(text(&connection.response().json()), "done");
    }
    assert!(start.elapsed() >= Duration::from_millis(400));
    let _stuck = block(600_000);
    assert_serves(address);
}

#[test]
fn listens_and_their_subscriptions_are_bounded() {
    let (_server, address) = serve("--limit listeners=1 --limit subscription-bytes=50");
    let wide = Request::mcp(&listen(&["note://a", "note://b", "note://c"])).send(address);
    assert!(wide.body.contains("--limit subscription-bytes=50"), "{wide:?}");
    let request = Request::mcp(&listen(&["note://a"]));
    let _first = begin(address, &request);
    assert_refused(&request.send(address), 503, "--limit listeners=1");
}

#[test]
fn a_question_that_nobody_answers_ends_its_call() {
    let (_server, address) = serve("--limit question-seconds=1");
    let request = Session::open(address).post(&old_call(1, "confirm", json!({})));
    let reply = rest(&mut begin(address, &request)).pop().unwrap();
    assert!(text(&reply).contains("--limit question-seconds=1"), "{reply}");
}

#[test]
fn a_connection_past_the_limit_gets_one_light_request_and_nothing_that_waits() {
    let (_server, address) = serve("--limit connections=2");
    let (first, _second) = (hold(address), hold(address));
    let mut guest = Connection::open(address);
    assert_eq!(text(&guest.exchange(&echo("a")).json()), "a");
    assert!(guest.is_closed());
    assert_eq!(Request::new("GET", "/healthz").send(address).status, 200);
    assert_refused(&post("hold", json!({})).send(address), 503, "--limit connections=2");
    assert_refused(&Connection::open(address).response(), 503, "--limit connections=2");
    drop(first);
    let keeps_alive = || echo("a").send(address).header("connection").is_none().then_some(());
    eventually("a place", keeps_alive);
}

#[test]
fn an_unused_or_trickling_connection_gives_its_place_to_a_new_client() {
    for start in ["", "POST /mcp HTTP/1.1\r\n"] {
        let (_server, address) = serve("--limit connections=2 --limit head-seconds=600");
        let (_working, mut unused) = (hold(address), Connection::open(address));
        unused.write(start);
        eventually("a place", || {
            echo("a").send(address).header("connection").is_none().then_some(())
        });
        assert!(unused.is_closed());
        await_held(address, 1);
    }
}

#[test]
fn an_unused_connection_is_closed_after_idle_seconds() {
    let (_server, address) = serve("--limit idle-seconds=2");
    let start = Instant::now();
    let (mut silent, mut used) = (Connection::open(address), Connection::open(address));
    assert_eq!(used.exchange(&echo("a")).status, 200);
    assert!(silent.is_closed() && used.is_closed());
    assert!(start.elapsed() >= Duration::from_secs(2));
}

#[test]
fn trickling_earns_no_more_time_than_silence() {
    let (_server, address) = serve("--limit head-seconds=1 --limit stall-seconds=1");
    let starts = [
        (b"POST /mcp HTTP/1.1\r\nx: ".to_vec(), "--limit head-seconds=1"),
        (head_of(&echo(&"x".repeat(9000))), "--limit stall-seconds=1"),
        (head_of(&echo(&"x".repeat(900_000))), "--limit stall-seconds=1"),
    ];
    let cases = starts.iter().flat_map(|start| [(start, false), (start, true)]);
    std::thread::scope(|scope| {
        for ((start, words), trickles) in cases {
            scope.spawn(move || {
                let mut connection = Connection::open(address);
                connection.write(start);
                let mut socket = connection.0.get_ref().try_clone().unwrap();
                std::thread::spawn(move || {
                    while trickles && socket.write_all(b"x").is_ok() {
                        std::thread::sleep(Duration::from_millis(50));
                    }
                });
                assert_refused(&connection.response(), 408, words);
                assert!(connection.is_closed());
            });
        }
    });
}

#[test]
fn a_body_that_keeps_moving_may_take_longer_than_stall_seconds() {
    let (_server, address) = serve("--limit head-seconds=3 --limit stall-seconds=4");
    let mut connection = Connection::open(address);
    for piece in echo(&"x".repeat(600_000)).bytes().chunks(20_000) {
        connection.write(piece);
        std::thread::sleep(Duration::from_millis(200));
    }
    assert_eq!(connection.response().status, 200);
}

#[test]
fn a_silent_call_becomes_a_stream_with_comments_and_is_not_idle() {
    let (_server, address) = serve("--limit keep-alive-seconds=1 --limit idle-seconds=2");
    let mut connection = Connection::open(address);
    connection.write(post("hold", json!({})).bytes());
    assert!(connection.head().is_stream());
    for _ in 0..3 {
        assert_eq!(connection.chunk().unwrap(), ": keep-alive\n\n");
    }
}
