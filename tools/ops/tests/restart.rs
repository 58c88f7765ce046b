//! The rules around services and restarts, against a stand-in for `sv` that records its calls.

mod common;

use common::*;
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// The status is that in the file `status`, if there is one. A restart waits while `hold` exists,
/// and fails while `broken` does.
const SV: &str = r#"cd "${0%/*}"
echo "$*" >>calls
[ "$1" = status ] && [ -e status ] && eval "exec echo \"$(cat status)\""
[ "$1" = status ] && exec echo "run: $2: (pid 7) 50s"
while [ -e hold ]; do sleep 0.05; done
[ -e broken ] && echo "fail: no luck" && exit 1
echo "$*" >>restarts"#;

struct Host(tempfile::TempDir);

impl Host {
    fn start() -> (Self, Ops) {
        let host = Self(tempfile::tempdir().unwrap());
        let root = host.0.path();
        write_script(&root.join("sv"), SV);
        // So that no test reaches this machine's own engines or log.
        for program in ["docker", "podman"] {
            write_script(&root.join(program), "");
        }
        write_script(&root.join("logread"), "echo 'Jan  2 09:33:38 pi other: a line'");
        for service in ["web", "db"] {
            std::fs::create_dir(root.join(service)).unwrap();
        }
        let mut command = Command::new(program());
        command.env("PATH", root).env("SVDIR", root).process_group(0);
        command.args([
            "--service-manager",
            "runit",
            "--allow-restart",
            "web",
            "--allow-log",
            "web",
        ]);
        (host, Ops::spawn(&mut command))
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.path().join(file)).unwrap_or_default()
    }

    fn plant(&self, file: &str) {
        self.write(file, "");
    }

    fn write(&self, file: &str, content: &str) {
        let path = self.0.path().join(file);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
}

#[test]
fn a_name_off_the_list_is_refused_before_any_question_or_program() {
    let (host, mut ops) = Host::start();
    let refusal = ops.refusal("restart_service", json!({"name": "db"}));
    assert_mentions(refusal, "--allow-restart db");
    for name in ["--help", "web*", "../web", "web\n{}", "container:-f"] {
        ops.refusal("restart_service", json!({"name": name}));
        ops.refusal("service_status", json!({"name": name}));
    }
    ops.refusal("restart_service", json!({"name": "WEB"}));
    assert_eq!(host.read("calls"), "");
    assert_eq!(ops.audit(), ["refused"; 7]);
}

#[test]
fn without_consent_nothing_restarts() {
    let (host, mut ops) = Host::start();
    let (_, declined) = ops.propose_restart("web", false);
    assert_mentions(error_text(ops.request("tools/call", declined)), "not restarted");

    ops.capabilities = json!({});
    let params = json!({"name": "restart_service", "arguments": {"name": "web"}});
    assert_eq!(ops.request("tools/call", params)["error"]["code"], -32021);
    assert_eq!(host.read("restarts"), "");
    assert_eq!(ops.audit(), ["refused"; 2]);
}

#[test]
fn a_failed_restart_is_an_error_with_the_managers_words() {
    let (host, mut ops) = Host::start();
    host.plant("broken");
    assert_mentions(error_text(ops.restart("web")), "exited with 1: fail: no luck");
    assert_eq!(ops.audit(), ["started", "failed"]);
}

#[test]
fn a_restart_is_not_doubled_and_outlives_its_cancellation_and_the_server() {
    let (host, mut ops) = Host::start();
    host.plant("hold");
    let (_, confirmed) = ops.propose_restart("web", true);
    ops.begin("tools/call", confirmed);
    wait_until("it begins", || host.read("calls").contains("restart"));
    let params = json!({"requestId": 1});
    ops.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": params}));
    assert_mentions(error_text(ops.restart("web")), "under way");

    let group = rustix::process::Pid::from_child(&ops.process.0);
    rustix::process::kill_process_group(group, rustix::process::Signal::KILL).unwrap();
    drop(ops);
    std::fs::remove_file(host.0.path().join("hold")).unwrap();
    wait_until("it ends", || host.read("restarts").lines().count() == 1);
}

#[test]
fn a_restart_into_a_crash_loop_is_a_failure() {
    let (host, mut ops) = Host::start();
    host.write("status", "run: $2: (pid $$) 1s");
    assert_mentions(error_text(ops.restart("web")), "started and then failed");
    assert_eq!(ops.audit(), ["started", "failed"]);
}

#[test]
fn a_restart_that_leaves_the_old_process_is_a_failure() {
    let (_host, mut ops) = Host::start();
    assert_mentions(error_text(ops.restart("web")), "the old process still runs");
    assert_eq!(ops.audit(), ["started", "failed"]);
}

#[test]
fn an_old_process_that_outlasts_the_command_is_not_taken_for_a_crash() {
    let (host, mut ops) = Host::start();
    // The first look after the restart still finds the old process.
    let pid = "$([ -e seen ] && echo 8 || echo 7; [ ! -e restarts ] || : >seen)";
    host.write("status", &format!("run: $2: (pid {pid}) 50s"));
    assert_eq!(structured(ops.restart("web"))["after"]["pid"], 8);
}

#[test]
fn a_restart_after_which_the_service_ends_quietly_is_a_failure() {
    let (host, mut ops) = Host::start();
    let stops = "$([ -e restarts ] && echo down: $2: 1s || echo run: $2: '(pid 7)' 50s)";
    host.write("status", stops);
    assert_mentions(error_text(ops.restart("web")), "is not running");
    assert_eq!(ops.audit(), ["started", "failed"]);
}

#[test]
fn a_doubtful_service_is_listed_apart_with_the_reason() {
    let (host, mut ops) = Host::start();
    assert_eq!(ops.call("service_status", json!({}))["running"], json!(["db", "web"]));
    for (status, note) in [
        ("run: $2: (pid 7) 2s", "crash-looping"),
        ("run: $2: (pid 7) 50s; down: log: 1s, normally up, want up", "logger is down"),
        ("down: $2: 50s, normally up", "enabled, but stopped"),
    ] {
        host.write("status", status);
        let services = ops.call("service_status", json!({}));
        assert_mentions(&row(&services["other"], "name", "web")["note"], note);
        assert_eq!([&services["running"], &services["stopped"]], [&json!([]); 2]);
    }
    assert_mentions(ops.propose_restart("web", true).0, "web is stopped. Start it on ");
}

#[test]
fn host_status_names_the_failed_services() {
    let (host, mut ops) = Host::start();
    host.write("status", "down: $2: 0s, normally up, want up");
    wait_until("the manager answers in time", || {
        ops.call("host_status", json!({}))["warnings"].to_string().contains("failed services: 2 (")
    });
}

#[test]
fn a_refusal_recommends_only_what_would_work() {
    let (host, mut ops) = Host::start();
    let unit = ops.refusal("restart_service", json!({"name": "web.service"}));
    assert_mentions(unit, "was allowed as web");
    assert_mentions(ops.refusal("read_log", json!({"source": "logs/x"})), "an absolute path");
    assert_mentions(&ops.call("read_log", json!({"source": "web"}))["notes"], "has no log service");
    let reload = ops.refusal("restart_service", json!({"name": "web", "reload": true}));
    assert_mentions(reload, "has no reload action");
    assert_mentions(ops.refusal("read_log", json!({"source": "System"})), "--allow-log system");

    host.write("web/log/current", "its own\n");
    host.write("db/log/current", "another's\n");
    let [own, other] = ["web", "db"].map(|name| host.0.path().join(name).join("log/current"));
    assert_eq!(ops.call("read_log", json!({"source": own}))["lines"], json!(["its own"]));
    assert_mentions(ops.refusal("read_log", json!({"source": other})), "is not allowed");
}

#[test]
fn a_rotated_log_is_continued_and_an_empty_answer_is_explained() {
    let (host, mut ops) = Host::start();
    let mut read = |contains| ops.call("read_log", json!({"source": "web", "contains": contains}));
    host.plant("web/log/current");
    assert_mentions(&read("")["notes"], "the log is empty");
    assert_mentions(&read("")["notes"], "logger is down");

    host.write("web/log/@400000006b37000100000000.s", "oldest\n");
    host.write("web/log/@400000006b37000200000000.s", "[emerg] older\n");
    host.write("web/log/current", "newest\n");
    let log = read("");
    assert_eq!(log["lines"], json!(["oldest", "[emerg] older", "newest"]));
    assert!(text(&log["modified"]).ends_with('Z'));
    assert_mentions(&read("emerg|error")["notes"], "0 of 3 lines matched");
}

#[test]
fn a_restart_whose_audit_line_cannot_be_written_does_not_start() {
    let (host, _) = Host::start();
    let mut command = Command::new("/bin/sh");
    command.args(["-c", "exec \"$0\" --allow-restart web 2>/dev/full", &program()]);
    let mut ops = Ops::spawn(command.env("PATH", host.0.path()).env("SVDIR", host.0.path()));
    assert_mentions(error_text(ops.restart("web")), "audit line could not be written");
    assert_eq!(host.read("restarts"), "");
}

#[test]
fn a_wrong_svdir_stops_start_up_and_a_right_one_is_shown() {
    let (host, _) = Host::start();
    let root = host.0.path().canonicalize().unwrap();
    std::os::unix::fs::symlink(&root, root.join("link")).unwrap();
    for (given, shown) in [(root.join("link/"), root.join("link")), (".".into(), root.clone())] {
        let mut command = Command::new(program());
        command.env("PATH", &root).env("SVDIR", given).current_dir(&root);
        let identity = Ops::spawn(&mut command).call("whoami", json!({}));
        assert_eq!(identity["service_directory"], json!(shown));
    }
    write_script(&root.join("web/run"), "");
    for (directory, flaw) in [("nope", "no such directory"), ("web", "this is one service")] {
        let message = refused_start(Command::new(program()).env("SVDIR", root.join(directory)));
        assert_mentions(message, &format!("SVDIR \"{}/{directory}\": {flaw}", root.display()));
    }
}
