//! HTTP/1.1 as RFC 9112 has a server read it.

use std::net::Shutdown;

use serde_json::json;

use crate::client::*;
use crate::support::http::{Connection, Request};

/// The head of `request` with these lines in place of its `Content-Length`.
pub fn framed(request: &Request, lines: &str) -> String {
    let head = String::from_utf8(head_of(request)).unwrap();
    head.replace(&format!("content-length: {}\r\n", request.body.len()), lines)
}

/// `request` in chunks of `size` bytes, with extensions and a trailer.
pub fn chunked(request: &Request, size: usize) -> Vec<u8> {
    let mut bytes = framed(request, "Transfer-Encoding: Chunked\r\n").into_bytes();
    for chunk in request.body.as_bytes().chunks(size) {
        bytes.extend([format!("{:03X};a=b\r\n", chunk.len()).as_bytes(), chunk, b"\r\n"].concat());
    }
    [&bytes[..], b"0\r\nx-sum: 1\r\n\r\n"].concat()
}

pub fn http_1_0(request: &Request) -> Vec<u8> {
    let bytes = request.clone().without("host").bytes();
    String::from_utf8(bytes).unwrap().replacen("HTTP/1.1", "HTTP/1.0", 1).into_bytes()
}

#[test]
fn a_connection_is_kept_through_errors_until_the_client_says_close() {
    let (_server, address) = serve("");
    let mut connection = Connection::open(address);
    assert_eq!(connection.exchange(&Request::post("{")).status, 400);
    assert_eq!(connection.exchange(&Request::new("GET", "/other")).status, 404);
    for tool in ["panic", "panic_blocking"] {
        assert!(connection.exchange(&post(tool, json!({}))).body.contains("panicked"));
    }
    let last = connection.exchange(&echo("last").with("connection", "TE, Close"));
    assert_eq!((&*text(&last.json()), last.header("connection")), ("last", Some("close")));
    assert!(connection.is_closed());
}

#[test]
fn pipelined_requests_are_answered_in_order_whatever_each_takes() {
    let (_server, address) = serve("");
    let mut connection = Connection::open(address);
    let request = |n: usize| match n % 10 {
        3 => post("nap", json!({"text": n.to_string(), "ms": 5})).bytes(),
        5 => post("block", json!({"text": n.to_string(), "ms": 1})).bytes(),
        7 => chunked(&echo(&n.to_string()), 50),
        9 => [&echo(&n.to_string()).bytes()[..], b"\r\n"].concat(),
        _ => echo(&n.to_string()).bytes(),
    };
    connection.write((0..100).flat_map(request).collect::<Vec<u8>>());
    for n in 0..100 {
        assert_eq!(text(&connection.response().json()), n.to_string());
    }
}

#[test]
fn a_chunked_body_of_any_size_is_read() {
    let (_server, address) = serve("");
    let mut connection = Connection::open(address);
    for (length, size) in [(10, 1), (31_000, 7), (40_000, 40_000), (1_000_000, 4093)] {
        let sent = "é".repeat(length / 2);
        connection.write(chunked(&echo(&sent), size));
        assert!(text(&connection.response().json()) == sent, "{length} bytes by {size}");
    }
}

#[test]
fn a_client_that_expects_100_is_told_to_go_on() {
    let (_server, address) = serve("");
    let (mut connection, request) = (Connection::open(address), echo("a"));
    connection.write(head_of(&request.clone().with("expect", "100-Continue")));
    assert_eq!(connection.response().status, 100);
    connection.write(&request.body);
    assert_eq!(text(&connection.response().json()), "a");
}

#[test]
fn http_1_0_needs_no_host_and_gets_no_chunks() {
    let (_server, address) = serve("");
    let streamed = Request::mcp(&watched(call(1, "nap", json!({"text": "a", "ms": 1}))));
    for (request, messages) in [(echo("a"), 1), (streamed, 2)] {
        let mut connection = Connection::open(address);
        connection.write(http_1_0(&request));
        let response = connection.response();
        assert_eq!(response.header("transfer-encoding"), None);
        assert_eq!((&*text(&response.json()), response.messages().len()), ("a", messages));
        assert!(connection.is_closed());
    }
}

#[test]
fn a_client_that_closes_its_sending_side_still_gets_its_replies() {
    let (_server, address) = serve("");
    let mut connection = Connection::open(address);
    connection.write([echo("a").bytes(), echo("b").bytes()].concat());
    connection.0.get_ref().shutdown(Shutdown::Write).unwrap();
    assert_eq!([(); 2].map(|()| text(&connection.response().json())), ["a", "b"]);
    assert!(connection.is_closed());
}

#[test]
fn leaving_cancels_a_modern_call_but_not_one_of_a_session() {
    let (_server, address) = serve("");
    let session = Session::open(address);
    drop(begin(address, &session.post(&watched(old_call(7, "hold", json!({}))))));
    let modern = hold(address);
    await_held(address, 2);
    drop(modern);
    await_held(address, 1);
    assert_eq!(session.post(&cancel(7)).send(address).status, 202);
    await_held(address, 0);
}

#[test]
fn ambiguous_framing_gets_400_and_a_close() {
    let (_server, address) = serve("");
    const CHUNKED: &str = "transfer-encoding: chunked\r\n";
    let heads = [
        "content-length: 5\r\ntransfer-encoding: chunked\r\n",
        "transfer-encoding: chunked\r\ncontent-length: 0\r\n",
        "content-length: 5\r\ncontent-length: 0\r\n",
        "content-length: 5, 5\r\n",
        "content-length: +5\r\n",
        "content-length: -1\r\n",
        "content-length: 0x5\r\n",
        "content-length:\r\n",
        "content-length : 5\r\n",
        "x: y\r\n content-length: 5\r\n",
        "x: y\rcontent-length: 5\r\n",
        "transfer-encoding: gzip, chunked\r\n",
        "transfer-encoding: identity\r\n",
        "transfer-encoding: chunked\r\ntransfer-encoding: chunked\r\n",
        "host: localhost\r\ncontent-length: 5\r\n",
    ];
    let bodies = [
        "2\n{}\r\n0\r\n\r\n",
        "2\r\n{}\n0\r\n\r\n",
        "2;a\rb\r\n{}\r\n0\r\n\r\n",
        "1\r\n{}\r\n0\r\n\r\n",
        "\r\n{}\r\n0\r\n\r\n",
        "+2\r\n{}\r\n0\r\n\r\n",
        "0x2\r\n{}\r\n0\r\n\r\n",
        "10000000000000002\r\n{}\r\n0\r\n\r\n",
        "2\r\n{}\r\n0\r\n\n",
    ];
    let mut cases = Vec::from(heads.map(|head| framed(&echo("a"), head) + "0\r\n\r\n"));
    cases.extend(bodies.map(|body| framed(&echo("a"), CHUNKED) + body));
    cases.push(framed(&echo("a"), CHUNKED).replace("HTTP/1.1", "HTTP/1.0") + "0\r\n\r\n");
    for case in cases {
        let mut connection = Connection::open(address);
        connection.write([case.as_bytes(), &echo("hidden").bytes()].concat());
        let response = connection.response();
        assert_eq!(
            (response.status, response.header("connection")),
            (400, Some("close")),
            "{case:?}"
        );
        assert!(connection.is_closed(), "{case:?}");
    }
}
