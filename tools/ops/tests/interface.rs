//! What a client and an operator meet first: the lists, the options and the refusals.

mod common;

use common::*;
use serde_json::json;
use std::process::Command;

#[test]
fn at_most_20_tools_are_described_in_under_14000_characters_and_only_one_writes() {
    let reply = Ops::start(&[]).request("tools/list", json!({}));
    let tools = reply["result"]["tools"].as_array().unwrap();
    assert!(tools.len() <= 20);
    let length: usize = (tools.iter())
        .map(|tool| text(&tool["description"]).len() + tool["inputSchema"].to_string().len())
        .sum();
    println!("descriptions and input schemas: {length} characters");
    assert!(length < 14_000);

    let mut writers = (tools.iter()).filter(|tool| tool["annotations"]["readOnlyHint"] != true);
    let restart = writers.next().unwrap();
    assert_eq!(writers.next(), None);
    assert_eq!(restart["name"], "restart_service");
    assert_eq!(restart["inputSchema"]["properties"]["confirm"], json!(null));
}

#[test]
fn the_prompts_quote_their_argument_and_name_only_real_tools() {
    let mut ops = Ops::start(&[]);
    let tools = ops.request("tools/list", json!({})).to_string();
    for (name, argument) in [("diagnose_outage", "subject"), ("diagnose_disk", "path")] {
        let params = json!({"name": name, "arguments": {argument: "/srv\nx"}});
        let reply = ops.request("prompts/get", params);
        let prompt = text(&reply["result"]["messages"][0]["content"]["text"]);
        assert_mentions(prompt, "\"/srv x\"");
        let words = prompt.split(|char: char| !char.is_alphanumeric() && char != '_');
        for word in words.filter(|word| word.contains('_')) {
            assert_mentions(&tools, &format!("\"{word}\""));
        }
    }
    let bare = ops.request("prompts/get", json!({"name": "diagnose_disk"}));
    assert_mentions(bare, "On this host, a disk seems to be full");
}

#[test]
fn each_runbook_is_a_skill_with_the_steps_of_its_prompt() {
    let mut ops = Ops::start(&[]);
    for name in ["diagnose_outage", "diagnose_disk"] {
        let uri = format!("skill://{}/SKILL.md", name.replace('_', "-"));
        let read = ops.request("resources/read", json!({"uri": uri}));
        let (_, steps) =
            text(&read["result"]["contents"][0]["text"]).split_once("---\n\n").unwrap();
        assert_mentions(steps, "\n6. Tell the user");
        let prompt = ops.request("prompts/get", json!({"name": name}));
        assert!(text(&prompt["result"]["messages"][0]["content"]["text"]).ends_with(steps));
    }
}

#[test]
fn a_mistake_in_an_option_stops_start_up_and_is_named() {
    for (option, value, reason) in [
        ("--allow-restart", "web*", "exact name"),
        ("--allow-restart", "../web", "exact name"),
        ("--allow-restart", "a,b", "repeat the option"),
        ("--allow-restart", "-x", "exact name"),
        ("--allow-restart", "web", "--service-manager"),
        ("--allow-log", "logs/web.log", "absolute"),
        ("--allow-log", "/var/log/*.log", "pattern"),
        ("--allow-log", "/", "regular file"),
        ("--allow-target", "192.0.2.0/24", "host name"),
        ("--allow-target", "db.test:pg", "port"),
        ("--allow-target", "http://localhost", "not a URL"),
        ("--allow-url", "localhost/api", "URL"),
        ("--allow-url", "http://localhost/api/*", "pattern"),
        ("--allow-url", "ftp://localhost/", "http://"),
        ("--restart-via", "sh", "sudo or doas"),
        ("--service-manager", "runit", "one value"),
    ] {
        let mut command = Command::new(program());
        command.args(["--service-manager", "none", option, value]);
        let message = refused_start(&mut command);
        assert_mentions(&message, &format!("{option} \"{value}\""));
        assert_mentions(&message, reason);
    }
}

#[test]
fn a_running_runsvdir_leads_to_the_option_for_its_directory() {
    let directory = tempfile::tempdir().unwrap();
    let stand_in = directory.path().join("runsvdir");
    write_script(&stand_in, "read -r _");
    let _running = Owned::spawn(Command::new(stand_in).stdin(std::process::Stdio::piped()));
    let mut ops = Ops::start(&[]);
    let advice = "start mcplet-ops with --service-directory DIR";
    wait_until("it is seen", || ops.refusal("service_status", json!({})).contains(advice));
    assert_mentions(output_of(Command::new(program()).arg("--help")), "SVDIR");
}

#[test]
fn whoami_lists_every_repeated_option() {
    let options = "--allow-target A.test --allow-target=b.test:81 --allow-log /a --allow-log /b";
    let identity = Ops::start(&options.split(' ').collect::<Vec<_>>()).call("whoami", json!({}));
    assert_eq!(identity["allowed_targets"], json!(["localhost", "a.test", "b.test:81"]));
    assert_eq!(identity["allowed_logs"], json!(["kernel", "/a", "/b"]));
    assert_eq!(identity["client"], "tests 1");
    assert_eq!(identity["revision"], "2026-07-28");
}

#[test]
fn only_the_allowed_file_is_read_and_never_through_a_link() {
    let directory = tempfile::tempdir().unwrap();
    let [log, secret] =
        ["log", "secret"].map(|name| format!("{}/{name}", directory.path().display()));
    std::fs::write(&log, "\u{feff}one\r\n\x1b[31mTWO\x1b[0m\r\nthree").unwrap();
    std::fs::write(&secret, "hunter2\n").unwrap();
    let mut ops = Ops::start(&["--allow-log", &log]);

    let all = ops.call("read_log", json!({"source": log}));
    assert_eq!(all["lines"], json!(["one", "TWO", "three"]));
    let some = ops.call("read_log", json!({"source": log, "contains": "o", "lines": 1}));
    assert_eq!(some["lines"], json!(["TWO"]));
    for other in [secret.clone(), format!("{log}/../secret")] {
        let refusal = ops.refusal("read_log", json!({"source": other}));
        assert_mentions(refusal, &format!("--allow-log {other}"));
    }

    std::fs::write(&log, format!("{}\n", "\"".repeat(5_000)).repeat(100)).unwrap();
    let long = ops.call("read_log", json!({"source": log}));
    assert_mentions(&long["notes"], "left out for length");

    std::fs::remove_file(&log).unwrap();
    std::os::unix::fs::symlink(&secret, &log).unwrap();
    assert_mentions(ops.refusal("read_log", json!({"source": log})), "symbolic link");
}
