//! Starting and stopping instances leaves nothing behind. It counts the whole process's threads,
//! descriptors and heap, so it is the only test in its binary.

#![cfg(all(target_os = "linux", feature = "http"))]

#[path = "faults/heap.rs"]
mod heap;
mod support;

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::atomic::Ordering::SeqCst;

use mcplet::{Server, tool};
use serde_json::json;
use support::eventually;
use support::http::Request;

struct Data(Vec<u8>);

#[tool]
fn size(#[state] data: &Data, ms: u32) -> String {
    std::thread::sleep(std::time::Duration::from_millis(ms.into()));
    data.0.len().to_string()
}

static SERVER: Server = Server::new("restarts", "1").tools(&[size::TOOL]).list_changes();

fn start_call_and_stop(round: u32) {
    let mut setup = SERVER.setup();
    setup.state(Data(vec![0; 10_000]));
    // Now and then the call lingers, so that a standby takes over.
    let params = json!({"name": "size", "arguments": {"ms": if round % 10 < 2 { 3 } else { 0 }}});
    let call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    if round.is_multiple_of(2) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let instance = setup.serve_http(listener).unwrap();
        assert!(Request::post(call).send(address).body.contains("10000"));
        instance.stop().unwrap();
    } else {
        let ((requests, mut client), (replies, output)) =
            (std::io::pipe().unwrap(), std::io::pipe().unwrap());
        let instance = setup.serve_io(requests, output).unwrap();
        writeln!(client, "{call}").unwrap();
        assert!(BufReader::new(replies).lines().next().unwrap().unwrap().contains("10000"));
        instance.stop().unwrap();
    }
}

#[test]
fn a_thousand_starts_and_stops_leave_threads_descriptors_and_memory_flat() {
    let count = |folder| std::fs::read_dir(folder).unwrap().count();
    let threads_before = count("/proc/self/task");
    let after = |rounds: u32| {
        (0..rounds).for_each(start_call_and_stop);
        // async-io keeps one thread for the whole process.
        eventually("the threads to end", || {
            (count("/proc/self/task") <= threads_before + 1).then_some(())
        });
        (count("/proc/self/fd"), heap::BLOCKS.load(SeqCst), heap::BYTES.load(SeqCst))
    };
    let (warm, end) = (after(20), after(1000));
    println!(
        "descriptors, live blocks and live bytes: {warm:?} after 20, {end:?} after 1,000 more"
    );
    assert!(
        end.0 == warm.0 && end.1 < warm.1 + 50 && end.2 < warm.2 + 100_000,
        "{warm:?} became {end:?}"
    );
}
