//! "The site is down": a real web server under a runit of the test's own.

mod common;

use common::*;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use std::path::PathBuf;
use std::process::Command;

/// Ends the supervised service, and `runsv` with it.
struct Supervised(PathBuf, #[allow(dead_code, reason = "held for its drop")] Owned);

impl Drop for Supervised {
    fn drop(&mut self) {
        let _ = Command::new("sv").arg("force-shutdown").arg(&self.0).output();
    }
}

#[test]
#[ignore = "needs runit and busybox"]
fn the_tools_find_a_hung_site_show_its_log_and_restart_it_once() {
    let directory = tempfile::tempdir().unwrap();
    let (root, site) = (directory.path(), directory.path().join("service/site"));
    let free = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let port = free.local_addr().unwrap().port();
    drop(free);
    std::fs::create_dir(root.join("logs")).unwrap();
    std::fs::write(root.join("index.html"), "hello").unwrap();
    let run = format!(
        "echo started >>../../starts\necho 'warning: the pool is nearly exhausted'\n\
         exec busybox httpd -f -p 127.0.0.1:{port} -h ../.. 2>&1"
    );
    write_script(&site.join("run"), &run);
    write_script(&site.join("log/run"), "exec svlogd -tt ../../../logs");
    output_of(Command::new("busybox").arg("true"));
    let _runsv = Supervised(site.clone(), Owned::spawn(Command::new("runsv").arg(&site)));
    let starts = || std::fs::read_to_string(root.join("starts")).unwrap().lines().count();

    let mut command = Command::new(program());
    command.env("SVDIR", root.join("service")).args(["--service-manager", "runit"]);
    let mut ops = Ops::spawn(command.args(["--allow-restart", "site", "--allow-log", "site"]));
    let check = json!({"url": format!("http://127.0.0.1:{port}/"), "timeout": 2});
    let answers = |ops: &mut Ops| ops.call("http_check", check.clone())["status"] == 200;
    wait_until("the site answers", || answers(&mut ops));

    let pid = || std::fs::read_to_string(site.join("supervise/pid")).ok()?.trim().parse().ok();
    wait_until("runsv has written the pid", || pid().is_some());
    let pid: i32 = pid().unwrap();
    kill_process(Pid::from_raw(pid).unwrap(), Signal::STOP).unwrap();
    wait_until("the process shows as stopped", || {
        let list = ops.call("list_processes", json!({"name": "busybox", "sort": "newest"}));
        row(&list["processes"], "pid", pid)["state"] == "stopped"
    });

    assert_eq!(ops.call("http_check", check.clone())["outcome"], "no_answer");
    let ports = ops.call("listening_ports", json!({"port": port}));
    assert!(row(&ports["listeners"], "pid", pid)["queue"].as_u64().unwrap() >= 1);
    wait_until("the service is old enough to be trusted", || {
        ops.call("service_status", json!({}))["running"].to_string().contains("\"site\"")
    });
    assert_eq!(ops.service("site")["pid"], pid);
    wait_until("the log shows the warning", || {
        let log = ops.call("read_log", json!({"source": "site", "contains": "WARNING"}));
        log["lines"].to_string().contains("the pool is nearly exhausted")
    });

    let (question, confirmed) = ops.propose_restart("site", true);
    assert_eq!(starts(), 1);
    let restart = structured(ops.request("tools/call", confirmed.clone()));
    assert_eq!(question, format!("Restart site on {}?", text(&restart["host"])));
    assert_eq!(restart["before"]["pid"], pid);
    assert_eq!(restart["after"]["state"], "running");
    assert_ne!(restart["after"]["pid"], pid);
    assert_eq!(ops.request("tools/call", confirmed)["error"]["code"], -32602);

    wait_until("the site answers again", || answers(&mut ops));
    assert_eq!(starts(), 2);
    assert_eq!(ops.audit(), ["started", "restarted"]);
}
