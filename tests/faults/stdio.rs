//! stdio under long lines, floods, a client that does not read, and signals.

use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::time::Duration;

use serde_json::{Value, json};

use crate::client::{call, cancel, listen, text, watched};
use crate::support::PATIENCE;
use crate::support::process::{Process, example};

fn start(options: &str) -> Process {
    Process::start(example("faulty").args(options.split_whitespace()))
}

fn send(server: &mut Process, message: Value) {
    server.write(format!("{message}\n"));
}

#[track_caller]
fn next(server: &Process) -> Value {
    serde_json::from_str(&server.stdout.line().unwrap()).unwrap()
}

/// A server whose client is the returned socket, so that nothing reads it unless the test does.
fn on_socket() -> (Process, UnixStream) {
    let (ours, theirs) = UnixStream::pair().unwrap();
    ours.set_read_timeout(Some(PATIENCE)).unwrap();
    let input = OwnedFd::from(theirs.try_clone().unwrap());
    (Process::start(example("faulty").stdin(input).stdout(OwnedFd::from(theirs))), ours)
}

/// Sends calls of `tool` until the server takes no more for a while. Gives how many it took.
fn flood(mut socket: &UnixStream, tool: &str) -> u64 {
    socket.set_write_timeout(Some(Duration::from_millis(300))).unwrap();
    let mut arguments = json!({"text": "x".repeat(1000)});
    if tool != "echo" {
        arguments["ms"] = json!(0);
    }
    let line = |id| format!("{}\n", call(id, tool, arguments.clone()));
    let count = (0..20_000).find(|&id| socket.write_all(line(id).as_bytes()).is_err());
    count.expect("the server never stopped reading")
}

#[test]
fn a_line_of_200_mib_is_refused_and_the_next_is_served() {
    let mut server = start("");
    let mebibyte = vec![b'x'; 1 << 20];
    (0..200).for_each(|_| server.write(&mebibyte));
    server.write("\n");
    send(&mut server, call(1, "echo", json!({"text": "next"})));
    assert!(next(&server)["error"].to_string().contains("--limit message-bytes=4194304"));
    assert_eq!(text(&next(&server)), "next");
    #[cfg(target_os = "linux")]
    assert!(server.status("VmHWM") < 24 << 10, "{} KiB", server.status("VmHWM"));
}

#[test]
fn a_client_that_does_not_read_is_not_read_from_and_loses_nothing() {
    for tool in ["echo", "nap", "block"] {
        let (_server, socket) = on_socket();
        let count = flood(&socket, tool);
        let replies = BufReader::new(&socket).lines().take(count as usize);
        let id = |line: String| serde_json::from_str::<Value>(&line).unwrap()["id"].as_u64();
        let mut ids: Vec<_> = replies.map(|line| id(line.unwrap()).unwrap()).collect();
        ids.sort_unstable();
        assert!(ids.into_iter().eq(0..count), "{tool}");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_reply_does_not_come_in_one_read_with_its_progress() {
    use std::io::Read;

    use crate::client::{initialize, old_call};

    let (pipe, writer) = std::io::pipe().unwrap();
    let (socket, theirs) = UnixStream::pair().unwrap();
    let ends: [(Box<dyn Read>, OwnedFd); 2] =
        [(Box::new(pipe), writer.into()), (Box::new(socket), theirs.into())];
    for (mut ours, theirs) in ends {
        let mut server = Process::start(example("faulty").stdout(theirs));
        let mut read = || {
            let mut bytes = [0; 4096];
            let length = ours.read(&mut bytes).unwrap();
            serde_json::from_slice::<Value>(&bytes[..length]).expect("one message in one read")
        };
        // A client that is reading, and then one that is busy for a while.
        for (id, busy) in [(1, 0), (2, 50)] {
            send(&mut server, watched(call(id, "nap", json!({"text": "a", "ms": 0}))));
            std::thread::sleep(Duration::from_millis(busy));
            assert_eq!(read()["params"]["progressToken"], id);
            assert_eq!(text(&read()), "a");
        }
        let mut opening = initialize();
        opening["params"]["protocolVersion"] = json!("2025-03-26");
        send(&mut server, opening);
        assert_eq!(read()["id"], 0);
        send(&mut server, json!([watched(old_call(3, "nap", json!({"text": "b", "ms": 0})))]));
        std::thread::sleep(Duration::from_millis(50));
        assert_eq!(read()["params"]["progressToken"], 3);
        assert_eq!(text(&read()[0]), "b");
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_reply_does_not_wait_for_ever_for_its_progress_to_be_read() {
    use rustix::net::{RecvFlags, recv};

    use crate::support::eventually;

    let (_server, mut socket) = on_socket();
    let request = watched(call(1, "nap", json!({"text": "a", "ms": 0})));
    writeln!(socket, "{request}").unwrap();
    eventually("the reply behind the unread progress", || {
        let mut bytes = [0; 4096];
        let (length, _) = recv(&socket, &mut bytes, RecvFlags::PEEK).unwrap();
        String::from_utf8_lossy(&bytes[..length]).contains(r#""result""#).then_some(())
    });
}

#[test]
fn a_burst_past_the_limit_on_calls_waits_instead_of_being_refused() {
    let mut server = start("--limit calls=4");
    (0..100).for_each(|id| send(&mut server, call(id, "nap", json!({"text": "a", "ms": 1}))));
    (0..100).for_each(|_| assert_eq!(text(&next(&server)), "a"));
}

#[test]
fn a_cancellation_gets_through_when_there_is_no_room_for_calls() {
    let large = json!({"text": "x".repeat(60_000), "ms": 600_000});
    for limit in ["--limit calls=1", "--limit buffered-bytes=100000"] {
        let mut server = start(limit);
        send(&mut server, call(1, "nap", large.clone()));
        send(&mut server, call(2, "nap", large.clone()));
        let refused = next(&server);
        assert!(refused["id"] == 2 && refused["error"].to_string().contains(limit), "{refused}");
        send(&mut server, cancel(1));
        send(&mut server, call(3, "nap", json!({"text": large["text"], "ms": 0})));
        assert_eq!(text(&next(&server)).len(), 60_000, "{limit}");
    }
}

#[test]
fn at_the_end_of_input_calls_finish_within_drain_seconds() {
    let mut server = start("--limit drain-seconds=2");
    send(&mut server, call(1, "hold", json!({})));
    send(&mut server, call(2, "block", json!({"text": "done", "ms": 100})));
    server.close_stdin();
    assert_eq!(text(&next(&server)), "done");
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn sigterm_ends_listens_and_exits_0_without_waiting_for_long_calls() {
    let mut server = start("--limit drain-seconds=600");
    send(&mut server, listen(&[]));
    send(&mut server, watched(call(2, "hold", json!({}))));
    server.stdout.find("notifications/progress");
    server.signal("TERM");
    assert_eq!(server.wait().code(), Some(0));
    assert!(server.stdout.find(r#""id":1"#).contains("complete"));
}

#[test]
fn a_server_that_is_stuck_in_a_write_still_exits_on_sigterm() {
    let (mut server, socket) = on_socket();
    socket.try_clone().unwrap().write_all(b"{\n").unwrap();
    BufReader::new(&socket).read_line(&mut String::new()).unwrap();
    flood(&socket, "echo");
    server.signal("TERM");
    assert_eq!(server.wait().code(), Some(0));
}

#[test]
fn a_server_whose_reader_has_gone_exits() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut server = Process::start(example("faulty").stdout(writer));
    send(&mut server, call(1, "nap", json!({"text": "a", "ms": 1})));
    assert_eq!(server.wait().code(), Some(0));
}
