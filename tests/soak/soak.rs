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
/// What is counted, and how far it may grow. Spare buffers and the allocator's free lists differ
/// from moment to moment; anything left behind by one kind of call would be thousands of blocks.
const HOLDINGS: [(&str, u64); 5] = [
    ("live blocks", 64),
    ("live KiB", 1024),
    ("private resident KiB", 2048),
    ("descriptors", 0),
    ("threads", 0),
];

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

/// What a tool without arguments says over HTTP, and on stdio.
fn ask_both(tool: &str, address: SocketAddr, stdio: &mut Process) -> [String; 2] {
    stdio.write(format!("{}\n", call(1, tool, json!({}))));
    let on_stdio = serde_json::from_str(&stdio.stdout.line().unwrap()).unwrap();
    [text(&post(tool, json!({})).send(address).json()), text(&on_stdio)]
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
        let ended = || (ask_both("held", address, &mut stdio) == ["0", "0"]).then_some(());
        eventually("abandoned calls to end", ended);
        sleep(SETTLE);
        // These come first, since asking opens a connection.
        let outside =
            [&http, &stdio].map(|it| (it.status("RssAnon"), descriptors(it), it.status("Threads")));
        let heaps = ask_both("allocated", address, &mut stdio);
        [0, 1].map(|server| {
            let [blocks, bytes]: [u64; 2] = serde_json::from_str(&heaps[server]).unwrap();
            let (resident, descriptors, threads) = outside[server];
            [blocks, bytes >> 10, resident, descriptors as u64, threads]
        })
    });

    println!("{} cancellations and disconnections besides", DISRUPTIONS.load(Relaxed));
    let mut grown = Vec::new();
    for (transport, warm, end) in [("HTTP", warm[0], end[0]), ("stdio", warm[1], end[1])] {
        for (((name, slack), warm), end) in HOLDINGS.into_iter().zip(warm).zip(end) {
            println!("{transport}, {name}: {warm} after the warm-up, {end} at the end");
            grown.extend((end > warm + slack).then_some((transport, name)));
        }
    }
    assert!(grown.is_empty(), "these grew: {grown:?}");
    stdio.close_stdin();
    assert_eq!(stdio.stdout.rest(), [""; 0]);
}
