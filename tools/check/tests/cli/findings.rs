//! Each server in `cases.json` is broken in one way, and gets just that finding.
//!
//! A case has the mock's `edits`; the `fault` or `advice` expected, with what is `seen` and any
//! finding that `also` follows from it; and the transport that it is limited to, as `over`. With
//! `call` it goes through that command. `clients` is what real clients get, and `list` a further
//! list that they are asked for; `interop/` checks those.

use std::sync::Mutex;
use std::{fs, thread};

use serde_json::{Value, json};

use crate::{Mock, TRANSPORTS, scratch};

fn check(case: &Value, transport: &str) -> Result<(), String> {
    let timeout = case.get("timeout").map_or("120".into(), Value::to_string);
    let replica = case.get("replica").map(|edits| Mock::new(transport, edits));
    let mut options = vec!["--json", "--timeout", &timeout];
    if let Some(words) = case["call"].as_array() {
        options.push("call");
        options.extend(words.iter().map(|word| word.as_str().unwrap()));
    }
    options.extend(replica.iter().flat_map(|replica| ["--retry-url", &replica.target[0]]));
    let run = Mock::new(transport, &case["edits"]).run(&options);

    let findings = run.json()["findings"].as_array().cloned().unwrap_or_default();
    let right = run.has_findings(&findings, case);
    right.then_some(()).ok_or_else(|| format!("{} over {transport}: {}", case["name"], run.out))
}

#[test]
fn each_broken_server_gets_its_own_finding_and_no_other() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../cases.json")).unwrap();
    let runs = cases.iter().flat_map(|case| TRANSPORTS.map(|transport| (case, transport)));
    let runs =
        runs.filter(|(case, transport)| case.get("over").is_none_or(|only| only == transport));
    let (runs, failures) = (Mutex::new(runs), Mutex::new(Vec::new()));
    let next = || runs.lock().unwrap().next();
    // Several cases only wait for a timeout, so they overlap.
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                while let Some((case, transport)) = next() {
                    let failure = check(case, transport).err();
                    failures.lock().unwrap().extend(failure);
                }
            });
        }
    });
    let failures = failures.into_inner().unwrap();
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn the_report_names_each_revision_and_its_tools() {
    let edits = json!({"set": {"/revisions": ["2025-06-18", "2024-11-05"], "/modern_list": {"tools": [
        {"name": "new", "inputSchema": {"type": "object"}},
    ]}}});
    for transport in TRANSPORTS {
        let report = Mock::new(transport, &edits).run(&["--json"]).json();
        let sessions = report["revisions"].as_array().unwrap().iter();
        let seen: Vec<_> = sessions.map(|s| json!([s["revision"], s["era"], s["tools"]])).collect();
        let wanted = [
            json!(["2026-07-28", "modern", ["new"]]),
            json!(["2025-06-18", "legacy", ["echo", "other"]]),
            json!(["2024-11-05", "legacy", ["echo", "other"]]),
        ];
        assert_eq!(seen, wanted);
        assert_eq!(report["server"], json!({"name": "mock", "version": "1.0"}));
    }
}

#[test]
fn a_check_calls_no_tool() {
    for transport in TRANSPORTS {
        let journal = scratch(&format!("journal-{transport}"));
        Mock::new(transport, &json!({"set": {"/journal": journal}})).run(&[]).ends(0, "No faults.");
        let methods = fs::read_to_string(journal).unwrap();
        assert!(methods.contains("tools/list") && !methods.contains("tools/call"), "{methods}");
    }
}

#[test]
fn a_slow_start_is_not_taken_for_an_ignored_probe() {
    let edits = json!({"set": {"/eras": ["modern"], "/start_ms": 3200}});
    Mock::new("stdio", &edits).run(&[]).ends(0, "2026-07-28  2 tools");
}

#[test]
fn a_pipe_gets_no_colour_and_none_of_the_servers_escapes() {
    let name = "a\u{1b}[31m\nfault forged";
    let edits = json!({"set": {"/list/tools/1/name": name, "/list/tools/1/title": null,
        "/discover/_meta": {"io.modelcontextprotocol/serverInfo": {"name": name, "version": name}}}});
    let run = Mock::new("stdio", &edits).run(&[]);
    run.ends(1, "\nfault bad-list\n  seen    tool \"a\\u{1b}[31m\\nfault forged\": title is null");
    assert!(!run.out.contains('\u{1b}') && !run.out.contains("\nfault forged"), "{run:?}");
}

#[test]
fn a_fault_in_many_tools_is_one_short_finding() {
    let tools: Vec<_> =
        (0..200).map(|n| json!({"name": format!("t{n}"), "inputSchema": {}})).collect();
    let report =
        Mock::new("stdio", &json!({"set": {"/list/tools": tools}})).run(&["--json"]).json();
    let [finding] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((finding["seen"].as_array().unwrap().len(), &finding["more"]), (12, &json!(true)));
}

#[test]
fn a_flood_of_requests_gets_only_a_few_answers() {
    let journal = scratch("pings");
    let set = json!({"/eras": ["legacy"], "/journal": journal,
        "/on/tools~1list": "endless-pings", "/http/type": "text/event-stream"});
    Mock::new("http", &json!({"set": set})).run(&["--timeout", "3"]).ends(2, "answers only 64");
    let answers = fs::read_to_string(journal).unwrap().matches("response").count();
    assert!((1..=64).contains(&answers), "{answers}");
}

#[test]
fn the_checkers_own_limits_are_no_fault_of_the_servers() {
    let deep = (0..70).fold(json!({}), |inner, _| json!({"not": inner}));
    for (set, words) in [
        (json!({"/on/tools~1list": "endless-line"}), "over the checker's limit of 16 MiB"),
        (json!({"/list/tools/0/inputSchema/not": deep}), "cannot read a valid reply"),
    ] {
        for transport in TRANSPORTS {
            Mock::new(transport, &json!({"set": set})).run(&[]).ends(2, words);
        }
    }
    Mock::new("http", &json!({"set": {"/http/always": 429}})).run(&[]).ends(2, "not judged");
    let limited = json!({"set": {"/http/get": 429, "/http/origin": 429, "/http/mismatch": 429}});
    assert_eq!(Mock::new("http", &limited).run(&["--json"]).json()["findings"], json!([]));
}

/// With quadratic work, either of these takes many minutes or gigabytes.
#[test]
fn a_huge_list_is_judged_whole() {
    let tool =
        |n| json!({"name": format!("t{n}"), "inputSchema": {"type": "object", "properties": {}}});
    let marked = |n| (format!("p{n}"), json!({"type": "string", "x-mcp-header": format!("H{n}")}));
    let mut tools: Vec<Value> = (0..5000).map(tool).collect();
    tools[0]["inputSchema"]["properties"] = (0..30_000).map(marked).collect();
    let set = json!({"/eras": ["modern"], "/list/tools": tools,
        "/discover/_meta/io.modelcontextprotocol~1serverInfo/name": "n".repeat(100_000)});
    let file = scratch("huge");
    fs::write(&file, json!({"set": set}).to_string()).unwrap();
    let edits = format!("@{}", file.display());
    let run = crate::run(&["--json", "--timeout", "120", "--", &crate::mock_program(), &edits]);
    assert_eq!(run.json()["findings"][0]["id"], "name-too-long");
    assert_eq!(run.json()["revisions"][0]["tools"].as_array().unwrap().len(), 5000);
}
