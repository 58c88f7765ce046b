//! What happens before `main` serves, when its output fails, and after it returns.

use std::fs::File;

use serde_json::json;

use crate::ask;
use crate::client::{call, post, text};
use crate::support::TempFile;
use crate::support::http::Connection;
use crate::support::process::{Process, example};

fn hosted(host: &str) -> std::process::Command {
    let mut command = example("ordinary");
    command.env("ORDINARY_HOST", host);
    command
}

#[test]
fn buffered_state_is_written_out_at_every_orderly_end() {
    let ends: [fn(&mut Process); 3] =
        [Process::close_stdin, |it| it.signal("TERM"), |it| it.signal("INT")];
    for (end, is_http) in ends.into_iter().zip([false; 3]).chain([(ends[1], true)]) {
        let (journal, mut command) = (TempFile::new(""), example("ordinary"));
        command.arg("--journal").arg(&journal.0);
        let mut server = if is_http {
            let (server, address) = Process::listen(&mut command);
            assert_eq!(post("note", json!({"text": "kept"})).send(address).status, 200);
            server
        } else {
            let mut server = Process::start(&mut command);
            ask(&mut server, call(1, "note", json!({"text": "kept"})));
            server
        };
        end(&mut server);
        assert!(server.wait().success());
        assert_eq!(std::fs::read_to_string(&journal.0).unwrap(), "kept\n");
    }
}

#[test]
fn code_after_main_is_not_cut_off_by_the_signals_that_claude_code_sends() {
    let mut server = Process::start(&mut hosted("lingering"));
    ask(&mut server, call(1, "echo", json!({"text": "hi"})));
    server.signal("INT");
    server.stderr.find("after main");
    server.signal("TERM");
    server.stderr.find("the end");
    assert!(server.wait().success());
}

#[test]
fn under_tokio_every_call_works_or_every_one_fails_at_once() {
    let (_server, address) = Process::listen(&mut hosted("tokio"));
    let mut connection = Connection::open(address);
    let mut works = || connection.exchange(&post("tokio_nap", json!({}))).body.contains("awake");
    let working = (0..200).filter(|_| works()).count();
    assert_eq!(working, if cfg!(feature = "tokio") { 200 } else { 0 });
}

#[test]
fn an_output_that_cannot_be_written_is_a_failure_with_its_cause() {
    let full = File::options().write(true).open("/dev/full").unwrap();
    let mut server = Process::start(example("ordinary").stdout(full));
    server.write(format!("{}\n", call(1, "echo", json!({"text": "hi"}))));
    assert_eq!(server.wait().code(), Some(1));
    server.stderr.find("cannot write replies: No space left on device");
}

#[test]
fn a_secret_is_blanked_only_while_no_other_thread_could_be_reading_it() {
    let key = "k".repeat(32);
    for (host, seen) in [("", ""), ("thread", &*key)] {
        let mut server = Process::start(hosted(host).env("MCP_STATE_KEY", &key));
        assert_eq!(
            text(&ask(&mut server, call(1, "variable", json!({"name": "MCP_STATE_KEY"})))),
            seen
        );
        server.close_stdin();
        assert_eq!(
            server.stderr.rest().concat().contains("use MCP_STATE_KEY_FILE"),
            host == "thread"
        );
    }
}

#[test]
fn a_bad_name_in_a_tool_built_at_start_up_is_an_error_that_says_so() {
    let mut server = Process::start(&mut hosted("bad-name"));
    assert_eq!(server.wait().code(), Some(2));
    server.stderr.find("ordinary: clients alter or drop the tool name `get issue`");
}

#[test]
fn switching_a_tool_that_the_server_lacks_is_reported() {
    let mut server = Process::start(&mut example("ordinary"));
    ask(&mut server, call(1, "switch_stranger", json!({})));
    server.close_stdin();
    server.stderr.find("cannot switch `stranger`");
}
