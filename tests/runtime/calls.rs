//! Calls in flight: their order, progress, logs, cancellation and panics.

use serde_json::{Value, json};

use crate::check::{check, each, error, failure, text};
use crate::peer::{LEGACY, MODERN, Peer, everywhere, modes, stdio};
use crate::support::process::example;

#[test]
fn a_quick_call_overtakes_a_slow_one() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for tool in ["hold", "block"] {
            let slow = peer.hold(tool, tool);
            check(&peer.call("echo", json!({"text": "async"})), text("async"));
            check(&peer.call("print", json!({})), text("printed"));
            let reply = peer.release(tool);
            assert_eq!(reply["id"], slow["id"]);
            check(&reply, text("passed *"));
        }
    }
}

#[test]
fn a_cancelled_call_stops_and_nothing_more_is_sent_for_it() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for tool in ["hold", "block"] {
            let slow = peer.hold(tool, tool);
            peer.cancel(&slow);
            peer.await_count(&format!("{tool} stopped"));
        }
        // A reply to a cancelled call would be taken for this one's, and fail.
        check(&peer.counts(), json!({"hold finished": null, "block finished": null}));
        if !mode.http {
            peer.process.close_stdin();
            assert_eq!(peer.process.stdout.rest(), [""; 0]);
        }
    }
}

#[test]
fn a_panic_costs_one_call_and_keeps_its_words_from_the_client() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        peer.hold("hold", "gate");
        for (tool, arguments) in [
            ("crash", json!({})),
            ("crash_later", json!({"wait": false})),
            ("crash_later", json!({"wait": true})),
        ] {
            let reply = peer.call(tool, arguments);
            check(&reply, error(-32603, "*panicked*"));
            assert!(!reply.to_string().contains("private detail"));
            peer.process.stderr.find("private detail");
        }
        check(&peer.release("gate"), text("passed gate"));
    }
}

#[test]
fn demos_wait_converts_quoted_numbers_and_explains_bad_arguments() {
    let takes = "takes an integer from 0 to 3600000";
    for mode in everywhere() {
        let mut peer = mode.demo();
        for (arguments, expected) in [
            (json!({"ms": "5"}), text("waited 5 ms")),
            (json!({"ms": "soon"}), failure(&format!("*`ms` {takes}; got \"soon\""))),
            (json!({"ms": -1}), failure(&format!("*`ms` {takes}; got -1"))),
            (json!({}), failure(&format!("*`ms` is missing; it {takes}"))),
            (json!({"millis": 5}), failure("*`millis` is not a known key*`ms` (an integer*")),
        ] {
            check(&peer.call("wait", arguments), expected);
        }
        check(&peer.call("echo", json!({"text": "null"})), text("null"));
    }
}

/// The parameters of the notifications of `method` that a call of `report` sends.
fn reported(peer: &mut Peer, meta: Value, method: &str) -> Value {
    let reply = peer.request("tools/call", json!({"name": "report", "_meta": meta}));
    check(&reply, json!({"result": {"content": []}}));
    let notices = peer.notices.drain(..).filter(|notice| notice["method"] == method);
    notices.map(|notice| notice["params"].clone()).collect()
}

#[test]
fn progress_only_rises_and_goes_only_to_a_client_that_asked() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for token in [json!("t"), json!(0)] {
            let step = |done: Value| json!({"progressToken": token, "progress": done, "total": 3, "message": "going"});
            let seen =
                reported(&mut peer, json!({"progressToken": token}), "notifications/progress");
            check(&seen, json!([step(json!(1)), step(json!(2.5))]));
        }
        assert_eq!(reported(&mut peer, json!({}), "notifications/progress"), json!([]));
    }
}

#[test]
fn a_stateless_request_gets_logs_only_from_the_level_that_it_names() {
    let level = |level: &str| json!({"io.modelcontextprotocol/logLevel": level});
    for mode in modes(&[MODERN]) {
        let mut peer = mode.fixture();
        for (meta, expected) in [
            (level("debug"), json!(["detail", [1, 2], "trouble"])),
            (json!({}), json!([])),
            (level("warning"), json!(["trouble"])),
        ] {
            assert_eq!(each(&reported(&mut peer, meta, "notifications/message"), "data"), expected);
        }
        let reply = peer.request("tools/call", json!({"name": "report", "_meta": level("loud")}));
        check(&reply, error(-32602, "*log level*"));
    }
}

#[test]
fn a_session_keeps_the_log_level_that_it_set() {
    for mode in modes(&[LEGACY]) {
        let mut peer = mode.fixture();
        for (level, expected) in [
            ("debug", json!(["debug", "info", "error"])),
            ("error", json!(["error"])),
            ("alert", json!([])),
        ] {
            assert_eq!(
                peer.request("logging/setLevel", json!({"level": level}))["result"],
                json!({})
            );
            let logs = reported(&mut peer, json!({}), "notifications/message");
            assert_eq!(each(&logs, "level"), expected);
        }
        let refused = peer.request("logging/setLevel", json!({"level": "loud"}));
        check(&refused, error(-32602, "*log level*"));
    }
}

#[test]
fn a_call_past_the_limit_is_refused_by_name_and_a_cancellation_makes_room() {
    for mode in everywhere() {
        let mut peer = mode.start(example("fixture").args(["--limit", "calls=2"]));
        let first = peer.hold("hold", "first");
        peer.hold("hold", "second");
        check(&peer.call("hold", json!({"gate": "third"})), error(503, "*--limit calls=2*"));
        check(&peer.call("echo", json!({"text": "hi"})), text("hi"));
        peer.cancel(&first);
        peer.await_count("first stopped");
    }
}

/// Has a tool start a child, signals the server, and waits for both to end.
#[cfg(unix)]
pub fn check_no_child_is_left(mut peer: Peer, tool: &str, signal: &str) {
    let call = peer.call_message(tool, json!({"script": "echo alive >&2; exec sleep 45"}));
    peer.send(call);
    peer.process.stderr.find("alive");
    peer.process.signal(signal);
    assert!(peer.process.wait().success());
    // The child shares stderr, and left alone it would sleep past the test's patience.
    assert_eq!(peer.process.stderr.rest(), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_signal_ends_the_server_promptly_and_leaves_no_child() {
    for mode in everywhere() {
        for signal in ["INT", "TERM"] {
            // On stdio a signal cuts the wait for calls short; over HTTP the limit bounds it.
            let limit = if mode.http { "drain-seconds=1" } else { "drain-seconds=3600" };
            let mut peer = mode.start(example("fixture").args(["--limit", limit]));
            peer.hold("block", "never");
            check_no_child_is_left(peer, "run_child", signal);
        }
    }
}

#[test]
fn a_call_that_is_cancelled_while_it_waits_for_a_thread_never_runs() {
    // Only stdio keeps a call and its cancellation in order.
    for mode in [stdio(MODERN), stdio(LEGACY)] {
        let mut peer =
            mode.start(example("fixture").args(["--limit", "blocking-threads=1", "--log"]));
        peer.hold("block", "first");
        let queued = peer.call_message("block", json!({"gate": "queued"}));
        peer.send(&queued);
        peer.cancel(&queued);
        peer.process.stderr.find("cancelled");
        check(&peer.release("first"), text("passed first"));
        check(&peer.call("print", json!({})), text("printed"));
        check(&peer.counts(), json!({"queued started": null}));
    }
}

#[test]
fn the_test_client_sends_the_progress_token_that_it_is_given() {
    /// Report progress once.
    #[mcplet::tool]
    async fn step(call: &mcplet::Call) {
        call.progress(1.0, None, "");
    }
    static SERVER: mcplet::Server = mcplet::Server::new("steps", "1").tools(&[step::TOOL]);

    let mut client = mcplet::testing::Client::new(&SERVER);
    let reply = client.request("tools/call", r#"{"name":"step","_meta":{"progressToken":"own"}}"#);
    assert!(!reply.is_error(), "{reply}");
    let notice: Value = serde_json::from_str(client.notifications()[0].json().raw()).unwrap();
    assert_eq!(notice["params"]["progressToken"], "own");
}
