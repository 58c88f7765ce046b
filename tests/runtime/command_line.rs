//! The options and the environment that every server takes, and what `--log` writes.

use std::net::TcpListener;
use std::process::Command;

use serde_json::json;

use crate::check::{check, parse, text};
use crate::peer::{MODERN, everywhere, http, stdio};
use crate::support::process::{Process, example};

/// The exit code, stdout and stderr of a run with no input.
fn run(command: &mut Command) -> (i32, String, String) {
    let mut process = Process::start(command);
    process.close_stdin();
    let code = process.wait().code().unwrap();
    (code, process.stdout.rest().join("\n"), process.stderr.rest().join("\n"))
}

#[test]
fn help_and_version_go_to_stdout() {
    assert_eq!(
        run(example("fixture").arg("--version")),
        (0, "fixture 1.2.3".into(), String::new())
    );
    let help = "fixture 1.2.3\nA server for tests.*--token-is-name*--http ADDR*MCP_STATE_KEY*message-bytes*4194304*";
    for option in ["--help", "-h"] {
        check(&json!(run(example("fixture").args(["--unknown", option]))), json!([0, help, ""]));
    }
}

#[test]
fn hello_serves_its_one_tool_and_is_silent_otherwise() {
    assert_eq!(run(&mut example("hello")), (0, String::new(), String::new()));
    for mode in everywhere() {
        check(&mode.start(&mut example("hello")).call("echo", json!({"text": "hi"})), text("hi"));
    }
}

#[test]
fn a_mistake_in_the_options_exits_2_and_is_named() {
    for (options, words) in [
        ("--htpp 8000", "unknown option --htpp*"),
        ("serve", "unknown option serve*"),
        ("--http", "--http needs a value"),
        ("--http --log", "--http needs a value"),
        ("--http 99999", "--http 99999: *"),
        ("--http pi.test:80", "--http pi.test:80: *"),
        ("--http 0 --http 0", "--http may be given once"),
        ("--http 0 --threads 0", "--threads*"),
        ("--http 0 --allow-host pi.test", "*MCP_AUTH_TOKEN*"),
        ("--http 0 --allow-host http://pi.test", "--allow-host http://pi.test: *"),
        ("--http 0 --allow-origin pi.test", "--allow-origin pi.test: *"),
        ("--allow-host pi.test", "*without --http*"),
        ("--limit calls", "--limit calls: *"),
        ("--limit cals=1", "--limit cals=1: *"),
        ("--limit calls=-1", "--limit calls=-1: *"),
        ("--limit calls=0", "*calls must be from 1*"),
    ] {
        let outcome = run(example("demo").args(options.split(' ')));
        check(&json!(outcome), json!([2, "", format!("demo: {words}")]));
    }
}

#[test]
fn a_mistake_in_a_secret_exits_2_and_never_shows_it() {
    let long = "s3cret".repeat(8);
    let half_short = format!("{long},s3cret");
    for (variables, words) in [
        (vec![("MCP_STATE_KEY", "s3cret")], "*MCP_STATE_KEY*32 bytes*"),
        (vec![("MCP_STATE_KEY", &half_short)], "*MCP_STATE_KEY*32 bytes*"),
        (vec![("MCP_STATE_KEY", ",")], "*MCP_STATE_KEY*32 bytes*"),
        (vec![("MCP_STATE_KEY", " \n")], "*MCP_STATE_KEY is empty"),
        (vec![("MCP_STATE_KEY_FILE", "no/such/file")], "*MCP_STATE_KEY_FILE: *"),
        (vec![("MCP_STATE_KEY", &long), ("MCP_STATE_KEY_FILE", "x")], "*not both"),
    ] {
        let outcome = run(example("demo").envs(variables));
        assert!(!outcome.2.contains("s3cret"));
        check(&json!(outcome), json!([2, "", words]));
    }
}

#[test]
fn a_bare_port_means_loopback() {
    for options in [&["--http", "0"][..], &["--http=0"], &["--http", "localhost:0"]] {
        assert_eq!(
            Process::start(example("demo").args(options)).address().ip().to_string(),
            "127.0.0.1"
        );
    }
}

#[test]
fn a_port_in_use_exits_1_and_is_named() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap().to_string();
    let outcome = run(example("demo").args(["--http", &address]));
    check(&json!(outcome), json!([1, "", format!("demo: cannot listen on {address}: *")]));
}

#[test]
fn the_log_has_a_line_for_each_request_and_no_arguments() {
    let trace = "0af7651916cd43dd8448eb211c80319c";
    for mode in [stdio(MODERN), http(MODERN)] {
        let mut peer = mode.start(example("fixture").args(["--log", "--token-is-name"]));
        let caller = mode.http.then_some("alice");
        for (method, params, mut expected) in [
            ("tools/list", json!({}), json!({"outcome": "ok", "name": null})),
            (
                "tools/call",
                json!({"name": "echo", "arguments": {"text": "s3cret"}, "_meta": {"traceparent": format!("00-{trace}-00f067aa0ba902b7-01")}}),
                json!({"outcome": "ok", "name": "echo", "trace": trace}),
            ),
            (
                "tools/call",
                json!({"name": "echo", "arguments": {"s3cret": 1}}),
                json!({"outcome": "tool_error"}),
            ),
            (
                "tools/call",
                json!({"name": "restart", "arguments": {"name": "s3cret"}}),
                json!({"outcome": "input_required"}),
            ),
            (
                "tools/call",
                json!({"name": "a\"}"}),
                json!({"outcome": "error", "code": -32602, "name": "a\"}"}),
            ),
            (
                "resources/read",
                json!({"uri": "notes://s3cret"}),
                json!({"outcome": "error", "name": "notes:"}),
            ),
        ] {
            let request = peer.message(method, params);
            peer.exchange(&request);
            let line = peer.process.stderr.line().unwrap();
            assert!(!line.contains("s3cret") && parse(&line)["micros"].is_u64(), "{line}");
            (expected["method"], expected["caller"]) = (method.into(), caller.into());
            check(&parse(line), expected);
        }
        let slow = peer.hold("hold", "gate");
        peer.cancel(&slow);
        check(&parse(peer.process.stderr.find("hold")), json!({"outcome": "cancelled"}));
    }
}
