//! Exit 2: a wrong command line, or a server that cannot be reached.

use std::fs;

use serde_json::json;

use crate::{Mock, TRANSPORTS, run, scratch};

#[test]
fn a_wrong_command_line_is_named() {
    let mock = Mock::new("http", &json!({}));
    for (options, words) in [
        (&["--verbose"][..], "unknown option --verbose"),
        (&["--timeout", "0"], "--timeout takes seconds"),
        (&["--timeout", "inf"], "--timeout takes seconds"),
        (&["--timeout=1", "--timeout=2"], "more than once"),
        (&["--header", "A: b\r\nC: d"], "--header takes"),
        (&["--header", "@no-such-file"], "no-such-file"),
        (&["--ca-file", "Cargo.toml"], "no PEM certificate"),
        (&["--args", "{}"], "belong to `call TOOL`"),
        (&["call", "echo", "--args", "{oops"], "--args is not JSON"),
        (&["call", "echo", "--args", "[]"], "must be a JSON object"),
        (&["call", "echo", "--era", "new"], "--era takes"),
        (&["call", "echo", "--answer", "yes"], "--answer takes"),
        (
            &["call", "echo", "--era", "legacy", "--retry-url", &mock.target[0]],
            "needs the modern era",
        ),
        (&["--yes"], "do not go with a URL"),
        (&["--client", "emacs"], "--client takes one of claude-code"),
        (&["python"], "a command after `--`"),
    ] {
        mock.run(options).ends(2, words);
    }
    run(&["--"]).ends(2, "give one URL");
    run(&["server.py"]).ends(2, "a command goes after `--`");
    run(&["--help"]).ends(0, "Usage:");
    Mock::new("stdio", &json!({})).run(&["--header", "A: b"]).ends(2, "need a URL");
}

#[test]
fn a_server_that_is_not_there_is_no_fault() {
    let missing = run(&["--json", "--", "no-such-program"]);
    missing.ends(2, "cannot start no-such-program");
    assert_eq!(missing.json()["ok"], false);

    let exits = json!({"set": {"/on/initialize": "exit", "/on/server~1discover": "exit"}});
    Mock::new("stdio", &exits).run(&[]).ends(2, "stderr: mock: cannot cope with initialize");
    Mock::new("http", &exits).run(&[]).ends(2, "no response from 127.0.0.1:");

    let silent = json!({"set": {"/on/initialize": "silence", "/on/server~1discover": "silence"}});
    for transport in TRANSPORTS {
        Mock::new(transport, &silent).run(&["--timeout", "0.5"]).ends(2, "no reply within 0.5 s");
    }
    for (status, words) in [
        (200, "a web page (HTML)"),
        (307, "redirects to /mcp/"),
        (404, "often /mcp"),
        (502, "HTTP 502"),
    ] {
        Mock::new("http", &json!({"set": {"/http/always": status}})).run(&[]).ends(2, words);
    }
}

#[test]
fn a_token_is_sent_and_never_shown() {
    let set = json!({"/http/require": {"authorization": "Bearer s3cret"}, "/http/lacking": 401});
    let mock = Mock::new("http", &json!({"set": set}));
    mock.run(&[]).ends(2, "give a valid token with --header");

    let file = scratch("headers");
    fs::write(&file, "\u{feff}AUTHORIZATION:  Bearer s3cret \r\n\r\nX-Other: 1\r\n").unwrap();
    for (options, status) in [
        (["--header", "Authorization: Bearer s3cret"], 0),
        (["--header", &format!("@{}", file.display())], 0),
        (["--header", "Bearer s3cret"], 2),
        (["--json", "--token=s3cret"], 2),
    ] {
        let run = mock.run(&options);
        assert!(run.status == status && !format!("{run:?}").contains("s3cret"), "{run:?}");
    }
}

#[test]
fn the_cause_of_a_failure_to_open_is_named() {
    let locked = json!({"set": {"/on/initialize": "locked", "/on/server~1discover": "silence"}});
    Mock::new("stdio", &locked).run(&["--timeout", "3"]).ends(2, "stderr: database is locked");

    for (path, words) in
        [("/mcp", "speaks only the retired HTTP+SSE"), ("/sse", "at /sse the server")]
    {
        let set = json!({"/http/always": 404, "/http/sse_at": path});
        Mock::new("http", &json!({"set": set})).run(&[]).ends(2, words);
    }

    let plain = Mock::new("http", &json!({}));
    let url = plain.target[0].replace("http:", "https:");
    run(&["--timeout", "3", &url]).ends(2, "speaks plain HTTP, not TLS");
}

#[cfg(unix)]
#[test]
fn the_checkers_own_messages_are_not_taken_for_replies() {
    run(&["--timeout", "3", "--", "cat"]).ends(2, "only sends back its input");
}
