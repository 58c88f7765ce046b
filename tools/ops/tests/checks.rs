//! The port, HTTP and process tools, against sockets and processes that the tests make.

mod common;

use common::*;
use rustix::net::{self, AddressFamily, SocketFlags, SocketType};
use serde_json::json;
use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream, UdpSocket};
use std::os::unix::ffi::OsStrExt;
use std::process::{Command, Stdio};

#[test]
fn a_port_is_refused_then_open_then_too_busy_to_answer() {
    let socket =
        net::socket_with(AddressFamily::INET, SocketType::STREAM, SocketFlags::CLOEXEC, None);
    let listener = TcpListener::from(socket.unwrap());
    net::bind(&listener, &SocketAddr::from(([127, 0, 0, 1], 0))).unwrap();
    let address = listener.local_addr().unwrap();
    let mut ops = Ops::start(&[]);
    let mut check = |timeout: u32| {
        let arguments = json!({"host": "127.0.0.1", "port": address.port(), "timeout": timeout});
        let result = ops.call("check_port", arguments);
        assert_eq!(result["address"], address.to_string());
        result["outcome"].clone()
    };
    assert_eq!(check(30), "refused");
    net::listen(&listener, 0).unwrap();
    assert_eq!(check(30), "open");
    assert_eq!(check(1), "timed_out");
}

#[test]
fn listeners_show_their_owner_and_queue() {
    let tcp = TcpListener::bind("127.0.0.1:0").unwrap();
    let udp = UdpSocket::bind("127.0.0.1:0").unwrap();
    let _waiting = [(); 2].map(|()| TcpStream::connect(tcp.local_addr().unwrap()).unwrap());
    let mut ops = Ops::start(&[]);
    for (protocol, address, queue) in [("tcp", tcp.local_addr(), 2), ("udp", udp.local_addr(), 0)] {
        let ports = ops.call("listening_ports", json!({"port": address.unwrap().port()}));
        let listener = row(&ports["listeners"], "protocol", protocol);
        assert_eq!(listener["pid"], std::process::id());
        assert_eq!(listener["queue"], queue);
        assert_eq!(listener["loopback_only"], true);
    }
    let owner = ops.call("list_processes", json!({"pid": std::process::id()}));
    assert_eq!(owner["matching"], 1);
    row(&owner["processes"], "pid", std::process::id());
}

#[test]
fn an_http_check_gives_the_status_and_nothing_else_that_was_sent() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://localhost:{}/a b", listener.local_addr().unwrap().port());
    let moved = "HTTP/1.1 302 secret\r\nLocation: /secret\r\nSet-Cookie: secret\r\n\r\nsecret";
    let server = std::thread::spawn(move || {
        [moved, "SSH-2.0-secret\r\n", "", ""].map(|reply| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(reply.as_bytes()).unwrap();
            head
        })
    });
    let mut ops = Ops::start(&[]);
    let arguments = json!({"url": url, "host_header": "a.test\r\nX: y"});
    assert_mentions(ops.refusal("http_check", arguments), "host_header");
    for (url, outcome, status) in [
        (url.clone(), "answered", json!(302)),
        (url.clone(), "not_http", json!(null)),
        (url.clone(), "closed", json!(null)),
        (url.replace("http", "https"), "open", json!(null)),
    ] {
        let arguments = json!({"url": url, "host_header": "site.test", "timeout": 30});
        let result = ops.call("http_check", arguments);
        assert_eq!((text(&result["outcome"]), &result["status"]), (outcome, &status));
        assert!(!result.to_string().contains("secret"));
    }
    let heads = server.join().unwrap();
    assert_eq!(heads[0][..2], ["GET /a%20b HTTP/1.1", "Host: site.test"]);
    assert!(heads[3].is_empty(), "nothing is sent in the clear to a TLS port");
}

#[test]
fn an_oddly_named_busy_process_is_found_and_its_arguments_are_not_shown() {
    let directory = tempfile::tempdir().unwrap();
    let script =
        directory.path().join(std::ffi::OsStr::from_bytes(b"odd) (\xff name that is long"));
    write_script(&script, "while :; do :; done");
    let busy = Owned::spawn(Command::new(&script).arg("hunter2").stdin(Stdio::null()));
    let mut ops = Ops::start(&[]);
    wait_until("it is seen using a CPU", || {
        let list = ops.call("list_processes", json!({"name": "ODD) (", "sort": "cpu"}));
        assert!(!list.to_string().contains("hunter2"));
        let process = row(&list["processes"], "pid", busy.0.id());
        assert_eq!(process["name"], "odd) (\u{fffd} name th");
        assert_eq!(process["parent"], std::process::id());
        process["cpu_percent"].as_f64().unwrap() > 1.0
    });
}
