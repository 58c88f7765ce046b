//! What real clients send that is not quite what the server expects.

use std::net::{Ipv6Addr, TcpListener};

use serde_json::json;

use crate::client::{Session, assert_serves, call, echo, serve};
use crate::support::http::{Connection, Request};
use crate::support::process::{Process, example};

#[test]
fn a_bare_port_is_served_on_each_loopback_that_the_host_has() {
    let (_server, address) = serve("");
    assert_serves(address);
    let second = (Ipv6Addr::LOCALHOST, address.port());
    match TcpListener::bind(second).map_err(|error| error.kind()) {
        Err(std::io::ErrorKind::AddrInUse) => assert_serves(second.into()),
        // Nothing can be bound to ::1 then, so no client's `localhost` leads there.
        Err(_) => assert!(TcpListener::bind((Ipv6Addr::LOCALHOST, 0)).is_err()),
        Ok(_) => panic!("the server left ::1 to whoever takes it"),
    }
}

#[test]
fn every_response_has_a_date() {
    let (_server, address) = serve("");
    for request in [
        echo("a"),
        Request::new("GET", "/healthz"),
        Request::new("GET", "/other"),
        Request::post("{"),
    ] {
        let response = request.send(address);
        let date = response.header("date").unwrap_or_default();
        assert!(date.len() == 29 && date.ends_with(" GMT"), "{response:?}");
    }
}

#[test]
fn a_delete_may_have_an_empty_chunked_body_but_no_other() {
    let (_server, address) = serve("");
    for (body, status) in [("0\r\n\r\n", 204), ("1\r\nx\r\n0\r\n\r\n", 405)] {
        let session = Session::open(address).post(&json!({}));
        let delete = Request { method: "DELETE".into(), body: String::new(), ..session };
        let mut connection = Connection::open(address);
        connection
            .write([delete.with("transfer-encoding", "chunked").bytes(), body.into()].concat());
        assert_eq!(connection.response().status, status);
    }
}

#[test]
fn content_length_framing_on_stdio_is_named() {
    let (mut server, message) =
        (Process::start(&mut example("hello")), call(1, "echo", json!({})).to_string());
    server.write(format!("Content-Length: {}\r\n\r\n{message}", message.len()));
    assert!(server.stdout.line().unwrap().contains("frames messages with Content-Length"));
    server.stderr.find("Content-Length");
}
