//! In steady state the runtime allocates nothing for a call, in process or on either transport.

#[path = "fixture/counting.rs"]
mod counting;
mod support;

use mcplet::testing::Client;
use mcplet::{Server, tool};
use serde_json::Value;
use support::http::{Connection, Request};
use support::process::{Process, example};

const WARM_UP: usize = 50;
const CALLS: usize = 500;

/// The first request of a method that a real client made in a recording.
fn recorded(transcript: &str, method: &str) -> Value {
    let records = transcript.lines().map(|line| serde_json::from_str::<Value>(line).unwrap());
    records.map(|mut record| record["msg"].take()).find(|it| it["method"] == method).unwrap()
}

/// Claude Code's call of `echo` in each era, with the `initialize` that the older one needs.
fn conversations() -> [(Option<Value>, Value); 2] {
    let modern = include_str!("runtime/wire/claude-2.1.358-stdio.jsonl");
    let legacy = include_str!("runtime/wire/claude-2.1.358-stdio-legacy.jsonl");
    [
        (None, recorded(modern, "tools/call")),
        (Some(recorded(legacy, "initialize")), recorded(legacy, "tools/call")),
    ]
}

fn is_echo(reply: &[u8]) -> bool {
    str::from_utf8(reply).unwrap().contains(r#""text":"hi""#)
}

#[test]
fn a_call_in_process_allocates_nothing() {
    #[tool(read_only)]
    async fn echo(text: &str) -> &str {
        text
    }
    static SERVER: Server = Server::new("echo", "1").tools(&[echo::TOOL]);

    for (opening, call) in conversations() {
        let (mut client, call) = (Client::new(&SERVER), call.to_string());
        if let Some(opening) = opening {
            client.send(opening.to_string().as_bytes());
        }
        let [first, steady] = [WARM_UP, CALLS].map(|calls| {
            let before = counting::IN_THREAD.get();
            (0..calls).for_each(|_| assert!(is_echo(client.send(call.as_bytes()))));
            counting::IN_THREAD.get() - before
        });
        assert!(first > 0, "the allocator does not count");
        assert_eq!(steady, 0);
    }
}

/// How many allocations `CALLS` calls add in the fixture. `exchange` sends a message some number
/// of times, and returns the replies.
fn added_in_process(call: &Value, mut exchange: impl FnMut(&Value, usize) -> Vec<String>) -> u64 {
    let mut reading = call.clone();
    reading["params"]["name"] = "allocations".into();
    reading["params"]["arguments"] = Value::Null;
    let mut count_after = |calls: usize| {
        assert!(exchange(call, calls).iter().all(|reply| is_echo(reply.as_bytes())));
        let reply: Value = serde_json::from_str(&exchange(&reading, 1)[0]).unwrap();
        reply["result"]["structuredContent"]["result"].as_u64().unwrap()
    };
    // Spare buffers are given back every few seconds, which on a slow machine may fall in one run.
    let runs = [(); 3].map(|()| {
        let [start, idle, busy] = [WARM_UP, 0, CALLS].map(&mut count_after);
        assert!(start > 0, "the allocator does not count");
        (busy - idle).saturating_sub(idle - start)
    });
    println!("{runs:?} allocations in {CALLS} calls");
    runs.into_iter().min().unwrap()
}

#[test]
fn a_call_on_stdio_allocates_nothing() {
    for (opening, call) in conversations() {
        let mut process = Process::start(&mut example("fixture"));
        let mut exchange = |message: &Value, times: usize| -> Vec<String> {
            let round_trip = |_| {
                process.write(format!("{message}\n"));
                process.stdout.line().unwrap()
            };
            (0..times).map(round_trip).collect()
        };
        opening.map(|opening| exchange(&opening, 1));
        assert_eq!(added_in_process(&call, exchange), 0);
    }
}

/// async-io allocates twice each time that its reactor waits. Calls are pipelined, so that the
/// reactor waits once for many, and even one allocation in each call would stand out.
#[test]
fn over_http_only_the_reactor_allocates() {
    const PIPELINED: usize = 10;
    for (opening, call) in conversations() {
        let (_process, address) = Process::listen(&mut example("fixture"));
        let opened = opening.map(|opening| Request::mcp(&opening).send(address));
        let mut connection = Connection::open(address);
        let added = added_in_process(&call, |message, times| {
            let mut request = Request::mcp(message);
            if let Some(opened) = &opened {
                request = request.with("mcp-session-id", opened.header("mcp-session-id").unwrap());
            }
            let mut replies = Vec::new();
            while replies.len() < times {
                let batch = PIPELINED.min(times - replies.len());
                connection.write(request.bytes().repeat(batch));
                replies.extend((0..batch).map(|_| connection.response().body));
            }
            replies
        });
        assert!(added < CALLS as u64 / 2, "{added} allocations in {CALLS} calls");
    }
}
