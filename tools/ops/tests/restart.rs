//! The rules around a restart, against a stand-in for `sv` that records how it was called.

mod common;

use common::*;
use serde_json::json;
use std::os::unix::process::CommandExt;
use std::process::Command;

/// A restart waits while `hold` exists, and fails while `broken` does.
const SV: &str = r#"cd "${0%/*}"
echo "$*" >>calls
[ "$1" = status ] && exec echo "run: $2: (pid 7) 5s"
while [ -e hold ]; do sleep 0.05; done
[ -e broken ] && echo "fail: no luck" && exit 1
echo "$*" >>restarts"#;

struct Host(tempfile::TempDir);

impl Host {
    fn start() -> (Self, Ops) {
        let host = Self(tempfile::tempdir().unwrap());
        let root = host.0.path();
        write_script(&root.join("sv"), SV);
        for service in ["web", "db"] {
            std::fs::create_dir(root.join(service)).unwrap();
        }
        let mut command = Command::new(program());
        command.env("PATH", root).env("SVDIR", root).process_group(0);
        command.args(["--service-manager", "runit", "--allow-restart", "web"]);
        (host, Ops::spawn(&mut command))
    }

    fn read(&self, file: &str) -> String {
        std::fs::read_to_string(self.0.path().join(file)).unwrap_or_default()
    }

    fn plant(&self, file: &str) {
        std::fs::write(self.0.path().join(file), "").unwrap();
    }
}

#[test]
fn a_name_off_the_list_is_refused_before_any_question_or_program() {
    let (host, mut ops) = Host::start();
    let refusal = ops.refusal("restart_service", json!({"name": "db"}));
    assert_mentions(refusal, "--allow-restart db");
    for name in ["--help", "web*", "../web", "web\n{}", ""] {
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
