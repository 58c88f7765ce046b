//! Checking a whole set-up: finding the files, the table, and what is never printed or started.

use serde_json::{Value, json};

use crate::Mock;
use crate::configs::{Home, samples};

fn mock(edits: Value) -> Value {
    json!({"command": "@MOCK@", "args": [edits.to_string()]})
}

fn recorder(name: &str) -> Value {
    json!({"command": "@MOCK@", "args": ["--record", name]})
}

fn write(home: &Home, file: &str, servers: Value) -> String {
    home.write(file, &json!({"mcpServers": servers}).to_string())
}

#[test]
fn files_that_were_found_are_listed_and_started_only_with_a_yes() {
    let home = Home::new("found");
    home.run(&[]).ends(2, "found no client's configuration file");
    for (file, text) in samples() {
        home.write(file, &text);
    }
    let helper = json!({"type": "http", "url": "http://127.0.0.1:1/${PLAIN}", "headersHelper": "mock --record helper"});
    write(&home, ".claude.json", json!({"remote": helper}));

    let listed = home.run(&[]);
    for words in [
        "~/.codex/config.toml (Codex)",
        ".vscode/mcp.json (VS Code)",
        "mock --record é",
        "(is sent PLAIN) (runs mock --record helper)",
        "Nothing was started",
    ] {
        listed.ends(2, words);
    }
    let servers = home.run(&["--json"]).json()["servers"].as_array().unwrap().clone();
    assert_eq!(servers.iter().filter(|server| server["status"] == "listed").count(), 7);
    assert_eq!(home.started(), [""; 0]);

    let checked = home.run(&["--yes", "--client", "Gemini CLI", "--json"]).json();
    assert_eq!(
        (&checked["servers"][0]["status"], &checked["servers"][1]),
        (&json!("sound"), &Value::Null)
    );
    assert_eq!(home.started(), ["é"]);
}

#[test]
fn the_table_says_who_gets_the_tools_and_a_broken_entry_costs_only_itself() {
    let home = Home::new("table");
    let servers = json!({
        "a": mock(json!({})),
        "b": mock(json!({"set": {"/list/tools/1/inputSchema/properties/a b": {}}})),
        "c": {"command": 7},
        "d": mock(json!({"set": {"/eras": ["modern"]}})),
        "e": {"type": "sse", "url": "http://127.0.0.1:1/sse"},
    });
    let run = home.run(&["--config", &write(&home, "project/.mcp.json", servers)]);
    let rows = run.out.lines().skip_while(|line| !line.starts_with("Server")).skip(1);
    let rows: Vec<String> =
        rows.map(|row| Vec::from_iter(row.split_whitespace()).join(" ")).collect();
    let wanted = [
        "a Claude Code 2 2 2 2 2 sound",
        "b Claude Code 2 2 1 2 2 fault: property-key",
        "c Claude Code - - - - - fault: config-entry",
        "d Claude Code 2 0 2 0 2 sound",
        "e Claude Code - - - - - not checked",
    ];
    assert_eq!((run.status, rows), (1, wanted.map(String::from).into()), "{run:?}");
    assert_eq!(run.err, "", "a pipe gets no progress");
}

#[test]
fn servers_are_checked_side_by_side() {
    // Each waits until the other has started.
    let home = Home::new("together");
    let waits = |own: &str, other: &str| {
        let script =
            format!("touch {own}; until [ -f {other} ]; do sleep 0.1; done; exec mock {{}}");
        json!({"command": "sh", "args": ["-c", script]})
    };
    let file =
        write(&home, "project/.mcp.json", json!({"a": waits("a", "b"), "b": waits("b", "a")}));
    home.run(&["--timeout", "120", "--config", &file]).ends(0, "sound");
}

#[test]
fn one_server_in_two_files_never_runs_twice_at_once() {
    let home = Home::new("turns");
    let script = "mkdir ~/lock || exit 3; sleep 0.2; mock {}; rmdir ~/lock";
    let servers = json!({"db": {"command": "sh", "args": ["-c", script]}});
    write(&home, "project/.mcp.json", servers.clone());
    write(&home, ".cursor/mcp.json", servers);
    home.run(&["--yes"]).ends(0, "sound");
}

#[test]
fn names_choose_the_servers_even_those_that_are_off() {
    let home = Home::new("names");
    let mut off = recorder("off");
    off["disabled"] = true.into();
    let file = write(
        &home,
        ".cursor/mcp.json",
        json!({"a": recorder("a"), "b": recorder("b"), "off": off}),
    );
    home.run(&["--config", &file, "c"]).ends(2, "there are: a, b, off");
    home.run(&["call", "echo", "--config", &file]).ends(2, "name it");
    home.run(&["call", "echo", "--args", r#"{"x":1}"#, "--config", &file, "b"])
        .ends(0, r#"{"x":1}"#);
    assert_eq!(home.started(), ["b"]);
    home.run(&["--config", &file]).ends(0, "off: disabled");
    assert_eq!(home.started(), ["a", "b"]);
    home.run(&["--config", &file, "off"]).ends(0, "sound");
    assert_eq!(home.started(), ["a", "b", "off"]);
}

#[test]
fn a_files_shape_tells_its_client_and_a_guess_is_said() {
    let home = Home::new("shape");
    let client = |args: &[&str]| {
        home.run(&[&["--json", "--config", "x.json"], args].concat()).json()["files"][0]["client"]
            .clone()
    };
    home.write("project/x.json", &json!({"servers": {"a": recorder("a")}}).to_string());
    assert_eq!(client(&[]), "vscode");
    let mut filtered = recorder("a");
    filtered["excludeTools"] = json!(["other"]);
    write(&home, "project/x.json", json!({"a": filtered}));
    assert_eq!(client(&[]), "gemini");
    assert_eq!(
        home.run(&["--json", "--config", "x.json"]).json()["servers"][0]["clients"]["typescript-sdk-1"],
        1
    );
    write(&home, "project/x.json", json!({"a": recorder("a")}));
    assert_eq!(client(&["--client", "cursor"]), "cursor");
    home.run(&["--config", "x.json"]).ends(0, "is read as a file of Claude Code");
    home.run(&["--config", "y.json"]).ends(2, "cannot read y.json");
}

#[test]
fn what_only_vs_code_can_do_is_left_unchecked() {
    let home = Home::new("vscode");
    let mut boxed = recorder("boxed");
    boxed["sandboxEnabled"] = true.into();
    let servers = json!({"servers": {"boxed": boxed, "asks": recorder("${input:api-key}")}});
    let run =
        home.run(&["--config", &home.write("project/.vscode/mcp.json", &servers.to_string())]);
    run.ends(2, "give it in MCPLET_INPUT_API_KEY");
    run.ends(2, "in a sandbox");
    assert_eq!(home.started(), [""; 0]);
}

#[test]
fn each_clients_headers_are_sent() {
    let home = Home::new("headers");
    let set = json!({"/http/require": {"authorization": "Bearer t0ken-of-the-shell"}, "/http/lacking": 401});
    let server = Mock::new("http", &json!({"set": set}));
    let url = &server.target[0];
    let helper = r#"printf '{"Authorization":\n"Bearer %s"}' "$MY_TOKEN""#;
    let headers = |value| json!({"Authorization": value});
    write(
        &home,
        "project/.mcp.json",
        json!({
            "a": {"type": "http", "url": url, "headers": headers("Bearer ${MY_TOKEN}")},
            "b": {"type": "http", "url": url, "headers": headers("stale"), "headersHelper": helper},
        }),
    );
    write(
        &home,
        ".cursor/mcp.json",
        json!({"c": {"url": url, "headers": headers("Bearer ${env:MY_TOKEN}")}}),
    );
    write(
        &home,
        ".gemini/settings.json",
        json!({"d": {"httpUrl": url, "headers": headers("Bearer $MY_TOKEN")}}),
    );
    home.write(
        ".codex/config.toml",
        &format!("[mcp_servers.e]\nurl = '{url}'\nbearer_token_env_var = 'MY_TOKEN'"),
    );
    let run = home.run(&["--yes"]);
    assert_eq!((run.status, run.out.matches("sound").count()), (0, 5), "{run:?}");
}

#[test]
fn a_value_is_never_printed_even_when_the_server_repeats_it() {
    let home = Home::new("secrets");
    // The padding puts one value across the place where a long line is cut.
    let script =
        r#"printf '%0195d%s\n' 0 "$A" >&2; echo "$B $C ${D#*:} $MY_TOKEN $0 $1" >&2; echo "$A""#;
    let env = json!({"A": "s3cret-of-the-file", "B": "${MY_TOKEN}", "C": "s3cret\"quoted\ns3cret-second", "D": "db://u:s3cret@h"});
    let leaky = json!({"command": "sh", "args": ["-c", script, "--api-key", "s3cret-argument"], "env": env});
    let mut named = mock(
        json!({"set": {"/list/tools/1/name": "s3cret-of-the-file", "/call": {"_meta": {"a": "s3cret-of-the-file"}}}}),
    );
    named["env"] = env;
    let remote = json!({"type": "http", "url": "http://u:s3cret-url@127.0.0.1:1/?k=s3cret-query", "headers": {"X": "s3cret\nheader"}});
    let file = write(
        &home,
        "project/.mcp.json",
        json!({"leaky": leaky, "named": named, "remote": remote}),
    );
    home.run(&["--config", &file, "leaky"]).ends(2, "[A]");
    for args in [
        &[][..],
        &["--yes"],
        &["--yes", "--json"],
        &["call", "echo", "--config", &file, "leaky"],
        &["call", "echo", "--json", "--config", &file, "named"],
    ] {
        let said = format!("{:?}", home.run(args));
        assert!(!said.contains("s3cr") && !said.contains("t0ken"), "{args:?}: {said}");
    }
}

#[test]
fn an_entry_that_stops_codex_is_shown_though_another_is_named() {
    let home = Home::new("codex");
    let text = "[mcp_servers.a]\ncommand = '@MOCK@'\nargs = ['{}']\n[mcp_servers.b]\nargs = []";
    let run = home.run(&["--config", &home.write(".codex/config.toml", text), "a"]);
    run.ends(1, "config.toml:4: it has neither a command nor a url");
    run.ends(1, "Codex does not load this file");
}
