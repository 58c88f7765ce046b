//! The feature `tokio`, under each kind of `main`.

use serde_json::json;

use crate::check::{check, error, text};
use crate::peer::{MODERN, Peer, modes};
use crate::program;
use crate::upstream::Upstream;

/// Each kind of `main`, and the thread of the runtime that its tools should use.
const MAINS: [(&str, &str); 4] = [
    ("plain", "mcplet-tokio"),
    ("current_thread", "mcplet-tokio"),
    ("multi_thread", "tokio-r*worker"),
    ("given", "given"),
];

fn on_each_main(test: impl Fn(&mut Peer, &str)) {
    for (mode, (main, thread)) in modes(&[MODERN]).into_iter().flat_map(|it| MAINS.map(|m| (it, m)))
    {
        println!("under the main {main}");
        test(
            &mut mode.start(program(env!("CARGO_BIN_EXE_fixture-tokio")).env("MAIN", main)),
            thread,
        );
    }
}

#[test]
fn tools_use_the_callers_runtime_if_it_has_threads_and_else_one_of_their_own() {
    on_each_main(|peer, thread| check(&peer.call("runtime_thread", json!({})), text(thread)));
}

#[test]
fn timers_and_reqwest_work_in_async_and_plain_tools() {
    let upstream = Upstream::new();
    on_each_main(|peer, _| {
        for tool in ["get", "plain_get", "get", "plain_get"] {
            let request = peer.call_message(tool, json!({"url": upstream.url()}));
            peer.send(request);
            upstream.next().answer(200, tool);
            check(&peer.receive(), text(tool));
        }
    });
}

/// A Tokio task may do 128 things before it must yield, and `main` never yields.
#[test]
fn calls_go_on_past_the_budget_of_a_tokio_task() {
    on_each_main(|peer, thread| {
        (0..300).for_each(|_| check(&peer.call("runtime_thread", json!({})), text(thread)));
    });
}

#[test]
fn cancelling_a_call_drops_its_request() {
    let upstream = Upstream::new();
    on_each_main(|peer, _| {
        let request = peer.call_message("get", json!({"url": upstream.url()}));
        peer.send(&request);
        let mut asked = upstream.next();
        peer.cancel(&request);
        assert!(asked.connection.is_closed());
    });
}

#[test]
fn a_panic_costs_only_its_own_call() {
    on_each_main(|peer, thread| {
        for tool in ["panics", "plain_panics"] {
            check(&peer.call(tool, json!({})), error(-32603, "*panicked"));
            check(&peer.call("runtime_thread", json!({})), text(thread));
        }
    });
}
