//! One client against the others, with default limits. `tests/soak` has the same at full size, with
//! times and memory.

use std::net::SocketAddr;

use serde_json::{Value, json};

use crate::client::*;
use crate::support::eventually;
use crate::support::http::{Connection, Request};
use crate::support::process::{Process, example};

/// `/healthz`, and small calls of an async and a plain function, on new connections.
#[track_caller]
fn assert_others_are_served(address: SocketAddr) {
    assert_eq!(Request::new("GET", "/healthz").send(address).status, 200);
    assert_serves(address);
    assert_eq!(post("environment", json!({})).send(address).status, 200);
}

fn send_and_wait(address: SocketAddr, request: &Request) -> Connection {
    let mut connection = Connection::open(address);
    connection.write(request.bytes());
    connection
}

fn batch(messages: impl Iterator<Item = Value>) -> Request {
    Request::post(messages.collect::<Value>())
}

fn live_bytes(address: SocketAddr) -> usize {
    serde_json::from_str::<[usize; 2]>(&text(&post("allocated", json!({})).send(address).json()))
        .unwrap()[1]
}

#[test]
fn calls_whose_client_has_left_give_way() {
    let (_server, address) = serve("");
    let left = send_and_wait(address, &batch((0..256).map(|id| old_call(id, "hold", json!({})))));
    await_held(address, 210);
    assert_others_are_served(address);
    drop(left);
    let mut held = Vec::new();
    eventually("room for 200 calls", || {
        let mut connection =
            send_and_wait(address, &Request::mcp(&watched(call(1, "hold", json!({})))));
        held.extend(connection.head().is_stream().then_some(connection));
        (held.len() == 200).then_some(())
    });
    await_held(address, 200);
}

#[test]
fn the_replies_of_batches_are_counted_and_dropped_with_their_client() {
    let (_server, address) = serve("");
    let lists = (1..256).map(|id| old(id, "tools/list", json!({})));
    let request = batch([old_call(0, "hold", json!({}))].into_iter().chain(lists));
    let before = live_bytes(address);
    let open: Vec<_> = (0..100).map(|_| send_and_wait(address, &request)).collect();
    assert_others_are_served(address);
    assert!(live_bytes(address) < before + (48 << 20));
    drop(open);
    eventually("the replies to be dropped", || {
        (live_bytes(address) < before + (2 << 20)).then_some(())
    });
}

#[test]
fn slow_readers_of_large_replies_hold_up_no_small_call_and_lose_nothing() {
    let (_server, address) = serve("");
    let slow: Vec<_> = (0..8)
        .map(|_| send_and_wait(address, &post("fill", json!({"bytes": 4_700_000}))))
        .collect();
    assert_others_are_served(address);
    assert!(live_bytes(address) < 40 << 20);
    std::thread::scope(|scope| {
        for mut connection in slow {
            scope.spawn(move || assert_eq!(text(&connection.response().json()).len(), 4_700_000));
        }
    });
}

#[test]
fn one_tool_cannot_take_every_thread_and_cancelled_calls_leave_the_queue() {
    let (_server, address) = serve("");
    let (session, stuck) = (Session::open(address), json!({"text": "", "ms": 600_000}));
    let _waiting: Vec<_> = (0..210)
        .map(|id| send_and_wait(address, &session.post(&old_call(id, "block", stuck.clone()))))
        .collect();
    let nap = session.post(&old_call(999, "nap", json!({"text": "a", "ms": 1})));
    eventually("the session's share to be used", || {
        (nap.send(address).status == 503).then_some(())
    });
    assert_others_are_served(address);
    (0..210).for_each(|id| assert_eq!(session.post(&cancel(id)).send(address).status, 202));
    let request = batch((0..150).map(|id| old_call(id, "nap", json!({"text": "a", "ms": 1}))));
    eventually("the places to be free", || {
        (!request.send(address).body.contains("busy")).then_some(())
    });
}

#[test]
fn listens_leave_connections_for_calls_and_places_for_other_clients() {
    let (_server, address) = serve("--users --limit connections=128");
    let open = |user| {
        let mut connection =
            send_and_wait(address, &as_user(Request::mcp(&listen(&["note://a"])), user));
        connection.head().is_stream().then_some(connection)
    };
    let listens: Vec<_> = std::iter::from_fn(|| open("ann")).collect();
    assert_eq!(listens.len(), 84);
    assert!(open("bob").is_some());
    let nap = as_user(post("nap", json!({"text": "a", "ms": 1})), "ann");
    assert_eq!(text(&nap.send(address).json()), "a");
}

#[test]
#[cfg(feature = "tasks")]
fn one_subject_cannot_take_every_task_and_cancelled_ones_are_freed() {
    let (_server, address) = serve("--users --limit tasks=128");
    let mut connection = Connection::open(address);
    let mut send = |message, user| {
        connection.exchange(&as_user(Request::mcp(&with_tasks(message)), user)).json()
    };
    let job = |text: &str| old_call(1, "job", json!({"text": text, "ms": 600_000}));
    let padding = "x".repeat(20_000);
    (0..16).for_each(|_| drop(send(job(""), "ann")));
    for _ in 0..500 {
        let id = send(job(&padding), "ann")["result"]["taskId"].take();
        assert!(send(old(2, "tasks/cancel", json!({"taskId": id})), "ann")["result"].is_object());
    }
    let heap: [usize; 2] =
        serde_json::from_str(&text(&send(old_call(3, "allocated", json!({})), "ann"))).unwrap();
    assert!(heap[1] < 5 << 20, "{heap:?}");
    let refusal = std::iter::repeat_with(|| send(job(""), "ann"))
        .take(128)
        .find(|reply| reply["error"].is_object());
    assert!(refusal.unwrap().to_string().contains("--limit tasks=128"));
    assert!(send(job(""), "bob")["result"]["taskId"].is_string());
}

#[test]
fn open_questions_are_counted() {
    let (_server, address) = serve("--limit buffered-bytes=8000000 --limit message-bytes=200000");
    let (before, arguments) = (live_bytes(address), json!({"text": "\u{7f}".repeat(30_000)}));
    let ask = || Session::open(address).post(&old_call(1, "quote", arguments.clone()));
    let _first = begin(address, &ask());
    let _others: Vec<_> = (0..200).map(|_| send_and_wait(address, &ask())).collect();
    assert!(live_bytes(address) < before + (16 << 20));
    assert_others_are_served(address);
}

#[test]
fn a_log_that_nobody_reads_holds_up_neither_calls_nor_the_end() {
    let (mut log, writer) = std::io::pipe().unwrap();
    let mut server = Process::start(example("faulty").arg("--log").stderr(writer));
    let call_once = |server: &mut Process, tool| {
        server.write(format!("{}\n", call(1, tool, json!({}))));
        server.stdout.line().unwrap();
    };
    (0..2000).for_each(|_| call_once(&mut server, "held"));
    call_once(&mut server, "panic");
    assert!(std::io::Read::read(&mut log, &mut vec![0; 1 << 20]).unwrap() > 0);
    call_once(&mut server, "held");
    server.signal("TERM");
    assert!(server.wait().success());
    assert!(std::io::read_to_string(log).unwrap().contains(r#"{"dropped":"#));
}

#[test]
fn a_long_id_still_cancels_its_own_request_and_no_other() {
    let (_server, address) = serve("");
    let (session, long) = (Session::open(address), "x".repeat(20_000));
    let with_id = |mut message: Value, id: &str| {
        let place = if message["id"].is_null() {
            &mut message["params"]["requestId"]
        } else {
            &mut message["id"]
        };
        *place = id.into();
        session.post(&message)
    };
    let _held = send_and_wait(address, &with_id(old_call(1, "hold", json!({})), &long));
    await_held(address, 1);
    assert_eq!(with_id(cancel(1), &"x".repeat(3_000_000)).send(address).status, 202);
    await_held(address, 1);
    with_id(cancel(1), &long).send(address);
    await_held(address, 0);
}

#[test]
fn a_client_that_is_alone_can_do_heavy_work() {
    let (_server, address) = serve("");
    let large = "x".repeat((4 << 20) - 1000);
    assert!(text(&echo(&large).send(address).json()) == large);
    for _ in 0..2 {
        assert_eq!(
            text(&post("fill", json!({"bytes": 8 << 20})).send(address).json()).len(),
            8 << 20
        );
    }
    let mut server = Process::start(&mut example("faulty"));
    (0..256).for_each(|id| server.write(format!("{}\n", call(id, "hold", json!({})))));
    server.write(format!("{}\n", call(999, "held", json!({}))));
    assert_eq!(text(&serde_json::from_str(&server.stdout.line().unwrap()).unwrap()), "256");
}

#[test]
#[cfg(target_os = "linux")]
fn an_idle_server_does_not_wake() {
    let switches = |server: &Process| -> u64 {
        let threads = std::fs::read_dir(format!("/proc/{}/task", server.child.id())).unwrap();
        let statuses = threads.map(|thread| {
            std::fs::read_to_string(thread.unwrap().path().join("status")).unwrap_or_default()
        });
        let count = |status: String| {
            status
                .lines()
                .filter_map(|line| {
                    line.strip_prefix("voluntary_ctxt_switches:")?.trim().parse::<u64>().ok()
                })
                .sum::<u64>()
        };
        statuses.map(count).sum()
    };
    let (http, address) = Process::listen(&mut example("hello"));
    assert_serves(address);
    let mut stdio = Process::start(&mut example("hello"));
    stdio.write(format!("{}\n", call(1, "echo", json!({"text": "a"}))));
    stdio.stdout.line();
    eventually("two quiet seconds", || {
        let before = [&http, &stdio].map(switches);
        std::thread::sleep(std::time::Duration::from_secs(2));
        ([&http, &stdio].map(switches) == before).then_some(())
    });
}
