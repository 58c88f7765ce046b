//! What happens when memory or descriptors run short, and with several threads.

use std::io::{Read, Write};
use std::net::SocketAddr;
use std::time::Duration;

use serde_json::json;

use crate::client::*;
use crate::framing::{chunked, framed};
use crate::support::eventually;
use crate::support::http::{Connection, Request};

/// Writes `bytes` over and over until the server takes no more for a while. Gives how much it took.
fn flood(connection: &Connection, bytes: &[u8]) -> usize {
    let mut socket = connection.0.get_ref();
    socket.set_write_timeout(Some(Duration::from_millis(300))).unwrap();
    let mut sent = 0;
    while let Ok(count) = socket.write(&bytes[sent % bytes.len()..]) {
        sent += count;
        assert!(sent < 64 << 20, "the server never stopped reading");
    }
    sent
}

/// Asks for a reply of this size and does not read it.
fn ignore_reply(address: SocketAddr, bytes: usize) -> Connection {
    let mut connection = Connection::open(address);
    connection.write(post("fill", json!({"bytes": bytes})).bytes());
    connection
}

#[test]
fn a_client_that_does_not_read_is_not_read_from_and_loses_nothing() {
    let (_server, address) = serve("");
    let (mut connection, request) = (Connection::open(address), echo(&"x".repeat(2000)).bytes());
    let sent = flood(&connection, &request);
    assert_serves(address);
    for _ in 0..sent / request.len() {
        assert_eq!(connection.response().status, 200);
    }
}

#[test]
fn a_client_that_never_reads_is_reset_after_stall_seconds() {
    let (_server, address) = serve("--limit stall-seconds=1");
    let mut connection = ignore_reply(address, 8 << 20);
    std::thread::sleep(Duration::from_secs(1));
    // The kernel may give up first, and says so only when it is written to.
    eventually("a reset", || connection.0.get_mut().write(b"\r\n").err());
    let mut received = Vec::new();
    let _ = connection.0.read_to_end(&mut received);
    assert!(received.len() < 8 << 20);
}

#[test]
#[cfg(target_os = "linux")]
fn replies_that_are_read_late_stay_within_the_buffered_bytes_and_none_is_lost() {
    let (server, address) = serve("--limit buffered-bytes=16000000 --limit stall-seconds=600");
    let deaf: Vec<_> = (0..60).map(|_| ignore_reply(address, 1 << 20)).collect();
    assert_serves(address);
    // Each has its reply once those before it have been read.
    std::thread::scope(|scope| {
        for mut connection in deaf {
            scope.spawn(move || assert_eq!(text(&connection.response().json()).len(), 1 << 20));
        }
    });
    // All at once they would be 60 MiB.
    assert!(server.status("VmHWM") < 45 << 10, "{} KiB", server.status("VmHWM"));
}

#[test]
fn one_reply_larger_than_the_buffered_bytes_holds_up_nobody() {
    let (_server, address) = serve("--limit buffered-bytes=1000000");
    let mut slow = ignore_reply(address, 3_000_000);
    assert!(!slow.is_closed());
    assert_serves(address);
    assert_eq!(text(&slow.response().json()).len(), 3_000_000);
}

#[test]
fn large_bodies_take_turns_and_all_are_served() {
    let (_server, address) = serve("--limit buffered-bytes=6400000");
    let sent = "x".repeat(1_500_000);
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert!(text(&echo(&sent).send(address).json()) == sent));
        }
    });
}

#[test]
fn a_body_larger_than_the_buffered_bytes_is_served_alone() {
    let (_server, address) = serve("--limit buffered-bytes=100000");
    assert_eq!(echo(&"x".repeat(200_000)).send(address).status, 200);
}

#[test]
fn a_stalled_body_gives_way_to_one_that_waits() {
    let (_server, address) = serve("--limit buffered-bytes=2000000 --limit stall-seconds=600");
    let request = echo(&"x".repeat(1_000_000)).with("expect", "100-continue");
    let mut stalled = Connection::open(address);
    stalled.write(head_of(&request));
    assert_eq!(stalled.response().status, 100);
    assert_serves(address);
    assert_eq!(request.without("expect").send(address).status, 200);
    assert_refused(&stalled.response(), 503, "--limit buffered-bytes=2000000");
}

#[test]
fn large_bodies_are_refused_and_small_ones_served_while_calls_hold_the_bytes() {
    let (_server, address) = serve("--limit buffered-bytes=1000000 --limit stall-seconds=2");
    let large = "x".repeat(600_000);
    let napping = watched(call(1, "nap", json!({"text": large, "ms": 600_000})));
    let _holder = begin(address, &Request::mcp(&napping));
    assert_serves(address);

    let mut waiting = Connection::open(address);
    waiting.write(head_of(&echo(&large)));
    assert_refused(&waiting.response(), 503, "--limit buffered-bytes=1000000");

    // A chunked body that is first given a little room must ask again for more.
    let (mut growing, request) = (Connection::open(address), echo("").with("x", &"x".repeat(9000)));
    let chunk = format!("7000\r\n{}\r\n", " ".repeat(0x7000));
    growing.write(framed(&request, "transfer-encoding: chunked\r\n") + &chunk);
    std::thread::sleep(Duration::from_millis(100));
    growing.write(chunk + "0");
    assert_refused(&growing.response(), 503, "--limit buffered-bytes=1000000");

    let mut small = Connection::open(address);
    small.write(chunked(&echo(&large[..20_000]), 1000));
    assert_eq!(small.response().status, 200);
}

#[cfg(target_os = "linux")]
mod descriptors {
    use std::process::{Command, Stdio};

    use super::*;
    use crate::support::process::{Process, example};

    fn serve_with_64() -> (Process, SocketAddr) {
        let mut command = Command::new("sh");
        command.env_clear().args(["-c", r#"ulimit -n 64 && exec "$0" "$@""#]);
        Process::listen(command.arg(example("faulty").get_program()).stderr(Stdio::piped()))
    }

    /// The processor time that a process has used, in hundredths of a second.
    fn ticks(process: &Process) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", process.child.id())).unwrap();
        stat.split(' ').skip(13).take(2).map(|field| field.parse::<u64>().unwrap()).sum()
    }

    #[test]
    fn running_out_neither_spins_nor_exits_and_waiting_clients_are_served() {
        let (server, address) = serve_with_64();
        let hoard = watched(call(1, "hoard", json!({"ms": 2000})));
        let (_hoarder, before) = (begin(address, &Request::mcp(&hoard)), ticks(&server));
        assert_serves(address);
        assert!(ticks(&server) - before < 15, "it spun");
    }

    #[test]
    fn connections_leave_some_for_the_tools() {
        let (server, address) = serve_with_64();
        server.stderr.find("leaves room for 32 connections");
        let _held: Vec<_> = (0..28).map(|_| hold(address)).collect();
        assert_refused(&post("hold", json!({})).send(address), 503, "--limit connections=32");
        assert_ne!(text(&post("hoard", json!({"ms": 0})).send(address).json()), "0");
    }
}

#[test]
fn several_threads_serve_side_by_side_without_mixing_replies() {
    let (_server, address) = serve("--threads 4");
    std::thread::scope(|scope| {
        for client in 0..8 {
            scope.spawn(move || {
                let mut connection = Connection::open(address);
                for (n, tool) in ["nap", "block"].iter().cycle().take(60).enumerate() {
                    let sent = format!("{client}-{n}");
                    let reply = connection.exchange(&post(tool, json!({"text": sent, "ms": 0})));
                    assert_eq!(text(&reply.json()), sent);
                }
            });
        }
    });
}

#[test]
#[cfg(target_os = "linux")]
fn threads_starts_that_many() {
    let [one, four] = ["", "--threads 4"].map(|options| serve(options).0.status("Threads"));
    assert_eq!(four, one + 3);
}
