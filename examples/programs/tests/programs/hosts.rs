//! `example-cli` and `example-axum` keep their own options, routes and signal handlers.

use serde_json::json;

use crate::check::{check, text};
use crate::peer::{LEGACY, MODERN, stdio};
use crate::program;
use crate::service::{call, modern};
use crate::support::http::{Connection, Request, events};
use crate::support::process::Process;

const CLI: &str = env!("CARGO_BIN_EXE_example-cli");
const AXUM: &str = env!("CARGO_BIN_EXE_example-axum");

#[test]
fn a_subcommand_serves_with_its_programs_own_options() {
    for revision in [MODERN, LEGACY] {
        let mut peer =
            stdio(revision).start(program(CLI).args(["--threads", "2", "mcp", "--limit", "3"]));
        check(&peer.call("echo", json!({"text": "abcdef"})), text("abc"));
        peer.process.close_stdin();
        assert!(peer.process.wait().success());
    }
    let help =
        String::from_utf8(program(CLI).args(["mcp", "--help"]).output().unwrap().stdout).unwrap();
    assert!(help.contains("characters to repeat") && !help.contains("--http"), "{help}");
}

#[test]
fn a_subcommand_leaves_signals_as_its_program_has_set_them() {
    use std::os::unix::process::ExitStatusExt;
    let after = |signal| {
        let mut peer = stdio(MODERN).start(program(CLI).arg("mcp"));
        check(&peer.call("echo", json!({"text": "up"})), text("up"));
        // `wait` would close stdin, which also ends the server.
        peer.process.signal(signal);
        (peer.process.stderr.rest(), peer.process.wait())
    };
    let (said, status) = after("INT");
    assert_eq!((said, status.code()), (vec!["example-cli: interrupted".into()], Some(0)));
    assert_eq!(after("TERM").1.signal(), Some(15), "the program has no handler for this one");
}

#[test]
fn an_application_keeps_its_page_and_at_its_own_signal_ends_listens_and_finishes_calls() {
    let mut process = Process::start(program(AXUM).args(["--http", "127.0.0.1:0", "--log"]));
    let address = process.address();
    assert!(Request::new("GET", "/").send(address).body.contains("own page"));

    let [mut listen, mut slow] = [(); 2].map(|()| Connection::open(address));
    listen.write(modern("subscriptions/listen", json!({"notifications": {}})).bytes());
    let params = json!({"name": "wait", "arguments": {"ms": 1000}, "_meta": {"progressToken": 1}});
    slow.write(modern("tools/call", params).bytes());
    assert!(listen.head().is_stream() && slow.head().is_stream());
    process.signal("TERM");

    while listen.chunk().is_some() {}
    let messages = events(&std::iter::from_fn(|| slow.chunk()).collect::<String>());
    check(messages.last().unwrap(), text("waited 1000 ms"));
    assert!(process.wait().success());
    let log = process.stderr.rest().join("\n");
    assert!(log.contains("the application is stopping"), "{log}");
    assert!(log.contains(r#"entry="wait" outcome=ok"#), "{log}");
}

#[test]
fn an_application_takes_a_token_and_needs_one_beyond_loopback() {
    // The refusal comes before anything is bound.
    let open = program(AXUM).args(["--http", "0.0.0.0:0"]).output().unwrap();
    assert!(!open.status.success() && String::from_utf8_lossy(&open.stderr).contains("`token`"));

    let mut command = program(AXUM);
    let process =
        Process::start(command.args(["--http", "127.0.0.1:0"]).env("MCP_AUTH_TOKEN", "key"));
    let (address, echo) = (process.address(), call("echo", json!({"text": "hi"})));
    assert_eq!(echo.send(address).status, 401);
    check(&echo.with("authorization", "Bearer key").send(address).json(), text("hi"));
}
