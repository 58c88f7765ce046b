//! What is particular to stdio: lines, the end of input, and keeping the stream clean.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::json;

use crate::check::{check, error, parse, text};
use crate::peer::{LEGACY, MODERN, stdio};
use crate::support::TempFile;
use crate::support::process::{Process, example};

const ERAS: [&str; 2] = [MODERN, LEGACY];

/// The text of a call, made by a peer that is not used otherwise.
fn line(era: &'static str, tool: &str, arguments: serde_json::Value) -> String {
    stdio(era).demo().call_message(tool, arguments).to_string()
}

/// The fixture, set to wait so long for its calls that a test would give up first.
fn patient_fixture() -> Command {
    let mut command = example("fixture");
    command.args(["--limit", "drain-seconds=3600"]);
    command
}

#[test]
fn a_byte_order_mark_bad_lines_and_blank_lines_cost_only_themselves() {
    for era in ERAS {
        let call = line(era, "echo", json!({"text": "hi"}));
        let mut process = Process::start(&mut example("demo"));
        process.write(format!("\u{feff}{call}\n{{oops\n\n \r\n{call}\r\n"));
        process.write(b"\"\xff\"\n");
        process.write(&call);
        process.close_stdin();
        let replies = process.stdout.rest().iter().map(parse).collect();
        let refused = error(-32700, "*not JSON*");
        check(&replies, json!([text("hi"), refused, text("hi"), refused, text("hi")]));
        assert!(process.wait().success());
    }
}

#[test]
fn a_line_may_arrive_a_byte_at_a_time() {
    let mut peer = stdio(MODERN).demo();
    let line = format!("\u{feff}{}\r\n", peer.call_message("echo", json!({"text": "é😀"})));
    for byte in line.bytes() {
        peer.process.write([byte]);
        std::thread::yield_now();
    }
    check(&peer.receive(), text("é😀"));
}

#[test]
fn a_line_over_the_limit_is_refused_and_the_next_is_served() {
    let mut peer = stdio(MODERN).start(example("demo").args(["--limit", "message-bytes=1000"]));
    let long = peer.call_message("echo", json!({"text": "x".repeat(300_000)}));
    peer.send(long);
    check(&peer.receive(), error(-32600, "*--limit message-bytes=1000*"));
    check(&peer.call("echo", json!({"text": "hi"})), text("hi"));
}

#[test]
fn a_file_as_stdin_gets_every_reply_before_a_clean_exit() {
    for era in ERAS {
        let (slow, quick) =
            (line(era, "wait", json!({"ms": 1000})), line(era, "echo", json!({"text": "hi"})));
        let file = TempFile::new(format!("{slow}\n{}", quick.replace(r#""id":1"#, r#""id":2"#)));
        let mut process = Process::start(example("demo").stdin(File::open(&file.0).unwrap()));
        let replies = process.stdout.rest().iter().map(parse).collect();
        check(&replies, json!([text("hi"), text("waited 1000 ms")]));
        assert!(process.wait().success());
    }
}

#[test]
fn the_wait_for_calls_after_the_end_of_input_is_bounded() {
    for era in ERAS {
        let mut peer = stdio(era).start(example("fixture").args(["--limit", "drain-seconds=1"]));
        peer.hold("block", "never");
        peer.process.close_stdin();
        assert!(peer.process.wait().success());
    }
}

#[test]
fn thousands_of_pipelined_calls_are_each_answered_once() {
    let mut peer = stdio(MODERN).demo();
    let tools = [("echo", json!({"text": "hi"})), ("wait", json!({"ms": 1}))];
    for (tool, arguments) in tools.iter().cycle().take(3000) {
        let request = peer.call_message(tool, arguments.clone());
        peer.send(request);
    }
    peer.process.close_stdin();
    let mut replies: Vec<_> = peer.process.stdout.rest().iter().map(parse).collect();
    replies.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!(replies.len(), 3000);
    for (id, reply) in (1..).zip(&replies) {
        assert_eq!(reply["id"], id);
        check(reply, text(if id % 2 == 1 { "hi" } else { "waited 1 ms" }));
    }
}

#[test]
fn the_end_of_input_ends_an_open_listen_with_its_reply() {
    let mut peer = stdio(MODERN).start(&mut patient_fixture());
    let listen =
        peer.message("subscriptions/listen", json!({"notifications": {"toolsListChanged": true}}));
    peer.send(&listen);
    check(&peer.receive(), json!({"method": "notifications/subscriptions/acknowledged"}));
    peer.process.close_stdin();
    check(&peer.receive(), json!({"id": listen["id"], "result": {"resultType": "complete"}}));
    let params = json!({"requestId": listen["id"]});
    check(&peer.receive(), json!({"method": "notifications/cancelled", "params": params}));
    assert_eq!(peer.process.stdout.rest(), [""; 0]);
    assert!(peer.process.wait().success());
}

#[test]
fn the_end_of_input_ends_an_open_question_without_running_its_tool() {
    let mut peer = stdio(LEGACY).start(&mut patient_fixture());
    let call = peer.call_message("restart", json!({"name": "web"}));
    peer.send(call);
    check(&peer.receive(), json!({"method": "elicitation/create"}));
    peer.process.close_stdin();
    check(&peer.receive(), crate::check::failure("nothing was done*"));
    assert!(peer.process.wait().success());
}

#[cfg(unix)]
#[test]
fn a_closed_stdout_ends_the_server_while_its_stdin_stays_open() {
    for era in ERAS {
        let mut child = patient_fixture().stderr(Stdio::null()).spawn().unwrap();
        child.stdout = None;
        let calls = [line(era, "hold", json!({"gate": "never"})), line(era, "print", json!({}))];
        writeln!(child.stdin.as_mut().unwrap(), "{}", calls.join("\n")).unwrap();
        assert!(Process::adopt(child).wait().success());
    }
}

#[cfg(unix)]
#[test]
fn a_tool_that_prints_or_a_child_that_reads_stdin_leaves_the_stream_untouched() {
    for era in ERAS {
        let mut peer = stdio(era).fixture();
        check(&peer.call("print", json!({})), text("printed"));
        peer.process.stderr.find("noise from a tool");
        let script = json!({"script": "cat; echo noise from a child"});
        check(&peer.call("run_child", script), text("exit status: 0"));
        peer.process.stderr.find("noise from a child");
        check(&peer.call("echo", json!({"text": "hi"})), text("hi"));
    }
}

/// Node gives its children sockets, and a parent may have set them not to block.
#[cfg(unix)]
#[test]
fn a_socket_that_does_not_block_carries_a_reply_larger_than_its_buffer() {
    use std::io::{BufRead, BufReader};
    use std::os::fd::OwnedFd;

    let (mut ours, theirs) = std::os::unix::net::UnixStream::pair().unwrap();
    theirs.set_nonblocking(true).unwrap();
    ours.set_read_timeout(Some(crate::support::PATIENCE)).unwrap();
    let [input, output] = [theirs.try_clone().unwrap(), theirs].map(OwnedFd::from);
    let mut process = Process::start(example("demo").stdin(input).stdout(output));
    let long = "x".repeat(2 << 20);
    writeln!(ours, "{}", line(MODERN, "echo", json!({"text": long}))).unwrap();
    let reply = BufReader::new(ours).lines().next().unwrap().unwrap();
    assert!(parse(reply)["result"]["content"][0]["text"] == long);
    assert!(process.wait().success());
}
