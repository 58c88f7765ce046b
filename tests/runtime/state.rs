//! `requestState`: what it is bound to, how long it lasts, and the keys that seal it.

use std::process::Command;
use std::time::Duration;

use mcplet::testing::Client;
use mcplet::{Confirmed, Server, tool};
use serde_json::{Value, json};

use crate::check::{check, error, parse, text};
use crate::peer::{MODERN, Peer, accept, http, modes, stdio};
use crate::support::TempFile;
use crate::support::process::example;

const REFUSAL: &str = "the requestState is invalid, expired or already used*";
const OLD: &str = "0123456789abcdef0123456789abcdef0123456789abcdef0123456789abcdef";
const NEW: &str = "fedcba9876543210fedcba9876543210fedcba9876543210fedcba9876543210";

/// Every flaw gets the same words, and over HTTP the same status.
#[track_caller]
fn check_refused(peer: &mut Peer, retry: &Value) {
    if peer.mode.http {
        crate::http::check_http(peer, &peer.post(retry), 400, error(-32602, REFUSAL));
    } else {
        check(&peer.exchange(retry), error(-32602, REFUSAL));
    }
}

#[test]
fn a_confirmed_retry_runs_once_and_only_for_the_call_that_was_confirmed() {
    for mode in modes(&[MODERN]) {
        let mut peer = mode.fixture();
        let retry = peer.begin("restart", json!({"name": "web"}));
        let state = retry["params"]["requestState"].as_str().unwrap();
        for change in [
            json!({"arguments": {"name": "db"}}),
            json!({"arguments": {"name": "web", "delay": 1}}),
            json!({"name": "reboot"}),
            json!({"name": "echo", "arguments": {"text": "hi"}}),
            json!({"requestState": state[..state.len() - 4]}),
            json!({"requestState": format!("{state}AAAA")}),
            json!({"requestState": ""}),
            json!({"requestState": 5}),
        ] {
            let mut changed = retry.clone();
            changed["params"].as_object_mut().unwrap().extend(change.as_object().unwrap().clone());
            check_refused(&mut peer, &changed);
        }
        assert_eq!(peer.counts(), json!({}));
        check(&peer.exchange(&retry), text("restarted*"));
        check_refused(&mut peer, &retry);
        assert_eq!(peer.counts(), json!({"restart web": 1}));
    }
}

#[test]
fn a_state_with_any_one_character_changed_is_refused() {
    let mut peer = stdio(MODERN).fixture();
    let mut retry = peer.begin("restart", json!({"name": "web"}));
    let state = retry["params"]["requestState"].as_str().unwrap().to_owned();
    for (at, character) in state.char_indices() {
        let other = if character == 'A' { 'B' } else { 'A' };
        retry["params"]["requestState"] =
            format!("{}{other}{}", &state[..at], &state[at + 1..]).into();
        check_refused(&mut peer, &retry);
    }
}

#[test]
fn of_many_copies_of_a_retry_sent_at_once_one_runs() {
    for mode in modes(&[MODERN]) {
        let mut peer = mode.fixture();
        let mut retry = peer.begin("restart", json!({"name": "web"}));
        for id in 100..116 {
            retry["id"] = id.into();
            peer.send(&retry);
        }
        assert_eq!((0..16).filter(|_| peer.receive()["error"]["code"] == -32602).count(), 15);
        assert_eq!(peer.counts(), json!({"restart web": 1}));
    }
}

#[test]
fn a_no_cannot_be_followed_by_a_yes_under_the_same_state() {
    let mut peer = stdio(MODERN).fixture();
    let yes = peer.begin("restart", json!({"name": "web"}));
    let mut no = yes.clone();
    no["params"]["inputResponses"]["sure"] = json!({"action": "decline"});
    check(&peer.exchange(&no), json!({"result": {"isError": true}}));
    check_refused(&mut peer, &yes);
}

#[test]
fn arguments_are_bound_by_value_and_not_by_spelling() {
    let mut peer = stdio(MODERN).fixture();
    let retry = peer.begin("restart", json!({"name": "web", "delay": 10})).to_string();
    let respelt =
        retry.replace(r#"{"delay":10,"name":"web"}"#, r#"{ "name": "w\u0065b", "delay": 1.0e1 }"#);
    assert_ne!(retry, respelt);
    peer.send(respelt);
    check(&peer.receive(), text("restarted after Some(10.0)*"));
}

#[test]
fn one_caller_cannot_use_anothers_state() {
    let mut peer = http(MODERN).start(example("fixture").arg("--token-is-name"));
    let retry = peer.begin("restart", json!({"name": "web"}));
    peer.token = "bob";
    check_refused(&mut peer, &retry);
    peer.token = "alice";
    check(&peer.exchange(&retry), text("restarted*"));
}

fn demo_with(variable: &str, value: impl AsRef<std::ffi::OsStr>) -> Command {
    let mut command = example("demo");
    command.env(variable, value);
    command
}

#[test]
fn a_confirmation_completes_on_another_process_only_if_that_holds_the_key() {
    let key = |keys: &str| demo_with("MCP_STATE_KEY", keys);
    let file = TempFile::new(format!("\u{feff}{OLD}\r\n"));
    let list = TempFile::new(format!("{NEW}\r\n{OLD}\r\n"));
    for mode in modes(&[MODERN]) {
        for (mut first, mut second, opens) in [
            (key(OLD), key(OLD), true),
            (key(OLD), key(NEW), false),
            (example("demo"), example("demo"), false),
            (key(OLD), key(&format!("{NEW},{OLD}")), true),
            (key(&format!("{NEW}, {OLD}")), key(NEW), true),
            (key(&format!("{NEW},{OLD}")), key(OLD), false),
            (key(OLD), key(&format!("{NEW}\r{OLD}")), true),
            (key(OLD), key(&format!("{NEW},\n\n{OLD},")), true),
            (key(OLD), demo_with("MCP_STATE_KEY_FILE", &file.0), true),
            (key(OLD), demo_with("MCP_STATE_KEY_FILE", &list.0), true),
        ] {
            println!("{first:?}, then {second:?}");
            let retry = mode.start(&mut first).begin("restart_service", json!({"name": "web"}));
            let mut second = mode.start(&mut second);
            match opens {
                true => check(&second.exchange(&retry), text("restart of web queued")),
                false => check_refused(&mut second, &retry),
            }
        }
    }
}

#[test]
fn a_call_has_one_idempotency_key_on_every_replica_and_another_call_another() {
    let [mut one, mut two] =
        [(); 2].map(|()| stdio(MODERN).start(example("fixture").env("MCP_STATE_KEY", OLD)));
    let retry = one.begin("restart", json!({"name": "web"}));
    let (first, second) = (one.exchange(&retry), two.exchange(&retry));
    check(&first, text("restarted*"));
    assert_eq!(first, second);
    assert_ne!(first["result"], one.call("restart", json!({"name": "web"}))["result"]);
}

#[test]
fn an_expired_state_is_refused_over_http() {
    let mut peer = http(MODERN).start(example("demo").args(["--limit", "question-seconds=1"]));
    let retry = peer.begin("restart_service", json!({"name": "web"}));
    std::thread::sleep(Duration::from_millis(1100));
    check_refused(&mut peer, &retry);
}

#[test]
fn a_state_lasts_ten_minutes() {
    #[tool]
    fn act(#[ask("Sure?")] _sure: Confirmed) -> &'static str {
        "done"
    }
    static SERVER: Server = Server::new("clock", "1").tools(&[act::TOOL]);

    for (seconds, expected) in [(540, text("done")), (600, error(-32602, REFUSAL))] {
        let mut client = Client::new(&SERVER);
        let mut call = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {
            "name": "act",
            "_meta": {
                "io.modelcontextprotocol/protocolVersion": MODERN,
                "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
            },
        }});
        let send = |client: &mut Client, call: &Value| {
            parse(str::from_utf8(client.send(call.to_string().as_bytes())).unwrap())
        };
        call["params"]["requestState"] = send(&mut client, &call)["result"]["requestState"].take();
        call["params"]["inputResponses"] = json!({"sure": accept(json!({"confirm": true}))});
        client.skip(Duration::from_secs(seconds));
        check(&send(&mut client, &call), expected);
    }
}

#[test]
fn a_full_record_of_spent_states_lets_none_be_used_again() {
    let mut peer = stdio(MODERN).start(example("fixture").args(["--limit", "spent-states=2"]));
    let spent = [(); 6].map(|()| {
        // States are ordered by the millisecond in which they began.
        std::thread::sleep(Duration::from_millis(2));
        let retry = peer.begin("restart", json!({"name": "web"}));
        check(&peer.exchange(&retry), text("restarted*"));
        retry
    });
    spent.iter().for_each(|retry| check_refused(&mut peer, retry));
}
