//! Millions of mixed calls over both transports, after which a server must hold what it held after
//! the first tenth.

use std::collections::HashMap;
use std::net::SocketAddr;
use std::ops::Range;
use std::process::{Command, Stdio};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use fastrand::Rng;
use serde_json::json;

use crate::client::*;
use crate::mix::{Kind, MARK, Mix, id_of};
use crate::setting;
use crate::support::eventually;
use crate::support::http::{Connection, Request};
use crate::support::process::Process;

const HTTP_CLIENTS: u64 = 3;
/// How many requests are sent before their replies are read.
const BATCH: usize = 50;
/// Longer than a server keeps idle threads and spare buffers.
const SETTLE: Duration = Duration::from_secs(12);
/// Allocators keep some of what is freed. In a full run, this is a fifth of a byte a call.
const SLACK_KIB: u64 = 1024;

static DISRUPTIONS: AtomicU64 = AtomicU64::new(0);

/// The next calls, numbered from `numbers`.
fn batch<'a>(mix: &'a Mix, random: &mut Rng, numbers: &mut Range<u64>) -> Vec<(u64, &'a Kind)> {
    let mut batch: Vec<_> = numbers.take(BATCH).map(|number| (number, mix.pick(random))).collect();
    if let (Some(last), 0) = (batch.last_mut(), random.u8(..100)) {
        last.1 = &mix.large;
    }
    batch
}

fn requests(batch: &[(u64, &Kind)]) -> String {
    batch.iter().map(|(number, kind)| kind.request(*number)).collect()
}

/// Cancels or abandons something on a connection of its own.
fn disrupt_http(address: SocketAddr, session: &Session, number: u64, random: &mut Rng) {
    DISRUPTIONS.fetch_add(1, Relaxed);
    let leave_after = |bytes: &[u8]| Connection::open(address).write(bytes);
    let begin_old = |tool, arguments| {
        begin(address, &session.post(&watched(old_call(number, tool, arguments))))
    };
    match random.u8(..8) {
        0 => drop(hold(address)),
        1 => drop(begin(address, &Request::mcp(&listen(&["note://a"])))),
        2 => drop(begin_old("nap", json!({"text": "", "ms": 150}))),
        3 => drop(begin_old("confirm", json!({}))),
        4 => leave_after(&post("fill", json!({"bytes": 500_000})).bytes()),
        5 => leave_after(&post("block", json!({"text": "", "ms": 1})).bytes()),
        6 => {
            let size = 1 << random.u8(..17);
            let bytes = echo(&"x".repeat(size)).bytes();
            leave_after(&bytes[..random.usize(..bytes.len())]);
        }
        _ => {
            let mut held = begin_old("hold", json!({}));
            assert_eq!(session.post(&cancel(number)).send(address).status, 202);
            assert!(rest(&mut held).is_empty(), "a cancelled call was answered");
        }
    }
}

fn drive_http(address: SocketAddr, mut numbers: Range<u64>) {
    let (session, mut random) = (Session::open(address), Rng::with_seed(numbers.start));
    let mix = Mix::new(&|message, is_modern| {
        if is_modern { Request::mcp(message).bytes() } else { session.post(message).bytes() }
    });
    let mut connection = Connection::open(address);
    while !numbers.is_empty() {
        let batch = batch(&mix, &mut random, &mut numbers);
        connection.write(requests(&batch));
        for (number, kind) in batch {
            kind.check(number, &connection.response().body);
        }
        match random.u8(..100) {
            0 => connection = Connection::open(address),
            1..25 => disrupt_http(address, &session, numbers.start, &mut random),
            _ => {}
        }
    }
}

fn drive_stdio(server: &mut Process, mut numbers: Range<u64>) {
    let mix = Mix::new(&|message, _| format!("{message}\n").into_bytes());
    let mut random = Rng::with_seed(numbers.start);
    while !numbers.is_empty() {
        let batch = batch(&mix, &mut random, &mut numbers);
        let mut lines = requests(&batch);
        if random.u8(..4) == 0 {
            // A reply to this would have an id that nothing waits for.
            let id = DISRUPTIONS.fetch_add(1, Relaxed);
            let held = old_call(id, "hold", json!({}));
            let held = if random.bool() { modern(held) } else { held };
            lines = format!("{held}\n{lines}{}\n", cancel(id));
        }
        server.write(lines);
        let mut waiting: HashMap<_, _> = batch.into_iter().collect();
        while !waiting.is_empty() {
            let line = server.stdout.line().expect("the server has ended");
            match id_of(&line).and_then(|number| waiting.remove_entry(&number)) {
                Some((number, kind)) => kind.check(number, &line),
                None => assert!(line.contains("notifications/progress"), "unasked: {line:.600}"),
            }
        }
    }
}

/// Private memory in KiB, descriptors and threads.
fn holdings(server: &Process) -> (u64, usize, u64) {
    (server.status("RssAnon"), descriptors(server), server.status("Threads"))
}

#[test]
#[ignore = "needs minutes: run tests/soak/run"]
fn mixed_calls_leave_nothing_behind_and_lose_no_reply() {
    let command = || {
        let mut command = Command::new(setting::<String>("SERVER"));
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    };
    let (http, address) = Process::listen(command().args(["--threads", "2"]));
    let mut stdio = Process::start(&mut command());
    stdio.write(format!("{}\n", initialize()));
    stdio.stdout.find("protocolVersion");

    let (calls, mut next) = (setting::<u64>("CALLS"), MARK);
    let [warm, end] = [calls / 10, calls - calls / 10].map(|count| {
        let (start, end) = (Instant::now(), next + count);
        scope(|scope| {
            for _ in 0..HTTP_CLIENTS {
                let numbers = next..next + count / 2 / HTTP_CLIENTS;
                next = numbers.end;
                scope.spawn(move || drive_http(address, numbers));
            }
            drive_stdio(&mut stdio, std::mem::replace(&mut next, end)..end);
        });
        println!("{count} calls in {:.1?}, each with its own reply", start.elapsed());
        eventually("abandoned calls to end", || {
            stdio.write(format!("{}\n", call(1, "held", json!({}))));
            let on_stdio = serde_json::from_str(&stdio.stdout.line()?).unwrap();
            let on_http = post("held", json!({})).send(address).json();
            (text(&on_stdio) == "0" && text(&on_http) == "0").then_some(())
        });
        sleep(SETTLE);
        [holdings(&http), holdings(&stdio)]
    });

    println!("{} cancellations and disconnections besides", DISRUPTIONS.load(Relaxed));
    for (name, warm, end) in [("HTTP", warm[0], end[0]), ("stdio", warm[1], end[1])] {
        println!("{name}: (private KiB, descriptors, threads) went from {warm:?} to {end:?}");
    }
    for (warm, end) in warm.into_iter().zip(end) {
        assert!(end.0 <= warm.0 + SLACK_KIB && (end.1, end.2) == (warm.1, warm.2));
    }
    stdio.close_stdin();
    assert_eq!(stdio.stdout.rest(), [""; 0]);
}
