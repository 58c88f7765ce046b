//! `mcplet-check call`. The mock's `echo` returns its arguments, and `other` the answer it got.

use std::fs;

use serde_json::json;

use crate::{Mock, TRANSPORTS, scratch};

const YES: &str = r#"{"confirm":true}"#;

#[test]
fn a_question_is_answered_in_each_era_on_each_transport() {
    for transport in TRANSPORTS {
        let mock = Mock::new(transport, &json!({}));
        for era in ["modern", "legacy"] {
            let call = |answer| mock.run(&["call", "other", "--era", era, "--answer", answer]);
            call(YES).ends(0, r#"{"action":"accept","content":{"confirm":true}}"#);
            call("decline").ends(0, r#"{"action":"decline"}"#);
            let unanswered = mock.run(&["call", "other", "--era", era]);
            unanswered.ends(2, r#"{"action":"cancel"}"#);
            unanswered.ends(2, "give an --answer");
        }
    }
}

#[test]
fn auto_takes_the_newest_era_that_opens() {
    let legacy = |probe| json!({"/eras": ["legacy"], "/on/server~1discover": probe});
    for (transport, set, revision) in [
        ("stdio", json!({"/eras": ["modern"], "/start_ms": 3200}), "2026-07-28"),
        ("stdio", legacy(""), "2025-11-25"),
        ("stdio", legacy("error"), "2025-11-25"),
        ("stdio", legacy("exit"), "2025-11-25"),
        ("stdio", legacy("silence"), "2025-11-25"),
        ("stdio", json!({"/eras": ["legacy"], "/revisions": ["2024-11-05"]}), "2024-11-05"),
        ("http", json!({}), "2026-07-28"),
        ("http", legacy(""), "2025-11-25"),
        ("http", legacy("html"), "2025-11-25"),
    ] {
        let mock = Mock::new(transport, &json!({"set": set}));
        let report = mock.run(&["call", "echo", "--json", "--args", "{\"text\":\r\n\"é\"}"]).json();
        assert_eq!(report["revision"], revision, "{set} over {transport}: {report}");
        assert_eq!(report["result"]["content"][0]["text"], r#"{"text":"é"}"#);
    }
}

#[test]
fn a_modern_error_rules_out_the_fallback() {
    let journal = scratch("no-fallback");
    let set = json!({"/journal": journal, "/on/server~1discover": "only-later"});
    Mock::new("stdio", &json!({"set": set})).run(&["call", "echo"]).ends(2, "2031-01-01");
    assert_eq!(fs::read_to_string(journal).unwrap(), "server/discover\n");
}

#[test]
fn a_chosen_era_is_kept_to() {
    for (spoken, chosen) in [("legacy", "modern"), ("modern", "legacy")] {
        let mock = Mock::new("stdio", &json!({"set": {"/eras": [spoken]}}));
        mock.run(&["call", "echo", "--era", chosen]).ends(2, "-32601");
    }
}

#[test]
fn the_second_round_goes_to_the_replica() {
    let journal = scratch("replica");
    let first = Mock::new("http", &json!({}));
    let replica = Mock::new("http", &json!({"set": {"/journal": journal}}));
    let call =
        |tool| first.run(&["call", tool, "--answer", YES, "--retry-url", &replica.target[0]]);
    call("other").ends(0, "accept");
    call("echo").ends(2, "nothing was sent to --retry-url");
    assert_eq!(fs::read_to_string(journal).unwrap(), "tools/call\n");
}

#[test]
fn marked_arguments_are_mirrored_into_headers() {
    let mock = Mock::new(
        "http",
        &json!({"set": {
            "/list/tools/0/inputSchema/properties": {
                "text": {"type": "string", "x-mcp-header": "Text"},
                "in": {"properties": {"n": {"type": "integer", "x-mcp-header": "N"}}},
                "unset": {"type": "boolean", "x-mcp-header": "Unset"},
            },
            "/http/only": "tools/call",
            "/http/lacking": 400,
            "/http/require": {
                "mcp-name": "echo",
                "mcp-param-text": "=?base64?bGluZTEKbGluZTI=?=",
                "mcp-param-n": "42",
                "mcp-param-unset": null,
            },
        }}),
    );
    let arguments = r#"{"text": "line1\nline2", "in": {"n": 42.0}, "unset": null}"#;
    mock.run(&["call", "echo", "--args", arguments]).ends(0, "line1");
    mock.run(&["call", "echo"]).ends(1, "-32020");
}

#[test]
fn a_failed_call_exits_1_and_is_not_repeated() {
    for (set, words) in [
        (json!({"/call": {"isError": true}}), "{}"),
        (json!({"/on/tools~1call": "error"}), "the database is away"),
        (json!({"/on/tools~1call": "exit"}), "cannot cope with tools/call"),
        (
            json!({"/on/tools~1call": "panic", "/call": {"isError": true}}),
            "stderr: index out of bounds",
        ),
    ] {
        let (journal, mut edits) = (scratch("failed-call"), json!({"set": set}));
        edits["set"]["/journal"] = json!(journal);
        Mock::new("stdio", &edits).run(&["call", "echo"]).ends(1, words);
        assert_eq!(fs::read_to_string(journal).unwrap().matches("tools/call").count(), 1);
    }
}

#[test]
fn a_misspelt_tool_is_shown_the_names() {
    let mock = Mock::new("stdio", &json!({"set": {"/on/tools~1call": "error"}}));
    mock.run(&["call", "eccho"]).ends(2, "it has: echo, other");
}

#[test]
fn a_server_that_never_stops_asking_is_given_up() {
    let mock = Mock::new("stdio", &json!({"set": {"/nag": true}}));
    mock.run(&["call", "other", "--answer", YES]).ends(2, "still asks after 32 rounds");
}
