//! States and restarts that once looked fine while the service was down.

use super::*;

/// Root's server, which may restart `name`.
fn restarter(guest: &Guest, name: &str) -> Ops {
    guest.ops(&format!("exec mcplet-ops --allow-restart {name} --allow-log {name}"))
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn an_umbrella_fails_with_the_database_behind_it() {
    let guest = systemd();
    guest.run("systemctl start postgresql");
    guest.wait_for("pg_isready");
    let mut ops = restarter(&guest, "postgresql");
    guest.run("echo 'max_conections = 9' >>$(echo /etc/postgresql/*/main/postgresql.conf)");
    let before = ops.service("postgresql");
    assert_mentions(error_text(ops.restart("postgresql")), "-main: loaded, failed");
    assert!(before["state"] == "running" && before["pid"].is_u64(), "{before}");
    assert_eq!(ops.service("postgresql")["state"], "failed");
    row(&ops.call("service_status", json!({}))["failed"], "name", "postgresql");
    assert_mentions(ops.call("read_log", json!({"source": "postgresql"})), "max_conections");

    guest.run("sed -i /max_conections/d /etc/postgresql/*/main/postgresql.conf");
    assert_eq!(structured(ops.restart("postgresql"))["after"]["state"], "running");
    guest.run("pg_isready");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_typo_stops_the_restart_and_the_site_stays_up() {
    let guest = systemd();
    let mut root = restarter(&guest, "nginx");
    let pid = root.service("nginx")["pid"].clone();
    // The typo comes between the question and its answer.
    let (question, confirmed) = root.propose_restart("nginx", true);
    guest.run("echo 'lisen 81;' >/etc/nginx/conf.d/typo.conf");
    let refusal = error_text(root.request("tools/call", confirmed));
    assert_eq!(site(&mut root)["status"], 200);
    assert_mentions(refusal, "unknown directive \"lisen\" in /etc/nginx/conf.d/typo.conf:1");
    assert_mentions(question, "configuration test passed");

    guest.run(POLKIT);
    let mut ops = unprivileged(&guest, "");
    record(&guest, "nginx-typo", &format!("{AS_MCPLET} nginx -t"));
    wait_until("polkit has read its rules", || {
        ops.refusal("restart_service", json!({"name": "nginx"})).contains("lisen")
    });
    guest.run("rm /etc/nginx/conf.d/typo.conf");
    record(&guest, "nginx-denied", &format!("{AS_MCPLET} nginx -t"));
    assert_mentions(ops.propose_restart("nginx", true).0, "not tested: this account lacks");
    assert_eq!(root.service("nginx")["pid"], pid, "asking about the right must restart nothing");

    guest.run("echo 'server { listen 81; return 204; }' >/etc/nginx/conf.d/new.conf");
    let (question, params) =
        root.propose("restart_service", json!({"name": "nginx", "reload": true}), true);
    assert_mentions(question, "Reload nginx on guest?");
    assert_eq!(structured(root.request("tools/call", params))["after"]["pid"], pid);
    guest.wait_for("curl -fs http://127.0.0.1:81/");
    assert_eq!(root.audit(), ["refused", "started", "reloaded"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_missing_right_is_said_before_the_question_with_its_remedy() {
    let guest = systemd();
    for (via, remedy) in
        [("", "polkit rule"), ("--restart-via sudo", "systemctl restart nginx.service")]
    {
        let mut ops = unprivileged(&guest, via);
        assert_mentions(ops.refusal("restart_service", json!({"name": "nginx"})), remedy);
        assert_mentions(ops.call("whoami", json!({})), remedy);
    }
}

const QUIET_TROUBLES: &str = r#"
cd /etc/systemd/system
unit() { printf '[Service]\n%b\n[Install]\nWantedBy=multi-user.target\n' "$2" >"$1.service"; }
unit upstream 'ExecStart=/bin/sleep 600'
unit phoenix 'ExecStart=/bin/sleep 600\nRestart=always'
unit setup 'Type=oneshot\nRemainAfterExit=yes\nExecStart=/bin/true'
for job in backup report; do
    unit $job 'Type=oneshot\nExecStart=/bin/true'
    printf '[Timer]\nOnCalendar=2099-01-01 03:00 UTC\n' >$job.timer
done
printf '[Timer]\nOnActiveSec=1ms\nAccuracySec=1ms\n' >>report.timer
systemctl --quiet enable upstream setup
systemctl start phoenix setup report.timer
systemctl kill --signal=KILL phoenix"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn troubles_that_no_running_service_shows_are_listed() {
    let guest = systemd();
    guest.run(QUIET_TROUBLES);
    guest.wait_for("systemctl is-active phoenix; systemctl show phoenix | grep NRestarts=1");
    guest.wait_for("journalctl -u report | grep Finished");
    let mut ops = unprivileged(&guest, "");
    let list = ops.call("service_status", json!({}));
    row(&list["failed"], "name", "mnt-usb.mount");
    assert_eq!(ops.service("mnt-usb.mount")["state"], "failed");
    assert_eq!(ops.service("setup")["state"], "exited");
    assert_mentions(&list["exited"], "\"setup\"");
    assert_eq!(row(&list["other"], "name", "upstream")["note"], "enabled, but stopped");
    assert_eq!(row(&list["other"], "name", "phoenix")["restarts"], 1);
    let timer = row(&list["timers"], "name", "report.timer");
    assert_eq!(timer["next_run"], "2099-01-01T03:00:00Z");
    assert!(timer["last_run"].is_string(), "{timer}");
    assert_mentions(row(&list["timers"], "name", "backup.timer"), "not running");
    assert_mentions(
        &ops.call("service_status", json!({"name": "backup"}))["timers"],
        "not running",
    );
    wait_until("the manager answers in time", || {
        let warnings = ops.call("host_status", json!({}))["warnings"].to_string();
        ["mnt-usb.mount", "upstream", "backup.timer", "phoenix"]
            .iter()
            .all(|it| warnings.contains(it))
    });

    guest.run(
        "touch /etc/nginx/nginx.conf; date '+%F %T upgrade nginx:amd64 1 2' >>/var/log/dpkg.log",
    );
    let events =
        guest.ops("mcplet-ops").call("recent_changes", json!({"since": "10m"}))["events"].take();
    row(&events, "what", "phoenix.service: Main process exited, code=killed, status=9/KILL");
    assert_eq!(row(&events, "what", "/etc/nginx/nginx.conf")["kind"], "file");
    assert_eq!(row(&events, "what", "upgrade nginx:amd64 1 2")["kind"], "package");
    let blind = ops.call("recent_changes", json!({}));
    assert_mentions(&blind["notes"], "service deaths may be missing: this account may not read");
}

const CONTAINERS: &str = r#"
printf '[storage]\ndriver="vfs"\nrunroot="/run/containers"\ngraphroot="/var/lib/containers/storage"\n' >/etc/containers/storage.conf
printf '[containers]\ndefault_sysctls=[]\ndefault_capabilities=[]\nnetns="none"\ncgroups="disabled"\n' >/etc/containers/containers.conf
cd /
tar -ch bin/busybox $(ldd /bin/busybox | grep -o '/lib[^ ]*' | cut -c2-) | podman import --quiet - box
run() { systemd-run --quiet --wait -p KillMode=process podman run -d -v /dev:/dev -e KEY=hunter2 --stop-timeout 1 --name "$1" $2 box /bin/busybox sh -c "$3"; }
run steady '' 'exec /bin/busybox sleep 600'
run dying --restart=always 'echo starting; echo no database: password=hunter2 >&2; /bin/busybox sleep 3; exit 3'"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_dying_container_is_failed_and_a_container_is_known_by_its_name_only() {
    let guest = systemd();
    guest.run(CONTAINERS);
    let mut ops =
        guest.ops("mcplet-ops --allow-restart container:steady --allow-log container:dying");
    let mut list = json!(null);
    // While it runs again, only the engine's events hold its exit code.
    wait_until("the crash loop shows", || {
        list = ops.call("service_status", json!({}));
        let failed = list["failed"].as_array().unwrap();
        failed.iter().any(|it| {
            it["name"] == "container:dying"
                && it["restarts"].as_u64() > Some(1)
                && it["pid"].is_u64()
                && it["exit_code"] == 3
        })
    });
    assert!(!list.to_string().contains("hunter2"), "{list}");
    let log = ops.call("read_log", json!({"source": "container:dying", "since": "1h"}));
    assert_mentions(&log["lines"], "no database: password=***");
    guest.wait_for("podman rm --force --time 0 dying");

    let id = guest.run("podman ps --quiet");
    let by_id = ops.refusal("service_status", json!({"name": format!("container:{}", &id[..4])}));
    assert_mentions(by_id, "found no container:");
    let restart = structured(ops.restart("container:steady"));
    assert_eq!(restart["after"]["state"], "running");
    assert_ne!(restart["after"]["pid"], restart["before"]["pid"]);
    let blind = unprivileged(&guest, "").call("service_status", json!({}));
    assert_mentions(&blind["notes"], "only root may see Podman's containers");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_service_that_openrc_keeps_respawning_fails_its_restart() {
    let guest = Guest::boot("openrc", OPENRC);
    guest.wait_for("rc-service broken status && rc-service watched status");
    guest.run("busybox syslogd; sed -i 's/=600/=0.7/; $a respawn_max=0' /etc/init.d/watched");
    let mut ops = restarter(&guest, "watched");
    assert_mentions(error_text(ops.restart("watched")), "started and then failed");
    assert_mentions(
        &ops.call("recent_changes", json!({}))["events"],
        "/bin/sleep: exited with return code 0",
    );
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn what_openrc_says_while_it_rebuilds_its_cache_is_not_a_service() {
    let guest = Guest::boot("openrc", OPENRC);
    guest.wait_for("rc-service broken status && rc-service watched status");
    guest.run("rm /run/openrc/deptree");
    let list = guest.ops("mcplet-ops").call("service_status", json!({}));
    assert!(!list.to_string().contains("Caching"), "{list}");
    assert_mentions(list, "nginx");
}

/// Its daemon keeps the script's output, and writes 50 MB to it once /go exists.
const CHATTY: &str = r#"
cat >/etc/init.d/chatty <<'EOF'
#!/bin/sh
case $1 in
status) test -e /started || exit 3 ;;
restart) touch /started; (until [ -e /go ]; do sleep 0.1; done; head -c 50000000 /dev/zero && touch /alive) & ;;
esac
EOF
chmod +x /etc/init.d/chatty"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_daemon_can_write_to_its_scripts_output_after_the_server_has_gone() {
    let guest = Guest::boot("initd", INITD);
    guest.run(CHATTY);
    let mut ops = restarter(&guest, "chatty");
    assert_eq!(structured(ops.restart("chatty"))["after"]["state"], "running");
    drop(ops);
    guest.wait_for("! pgrep -r S,R -x mcplet-ops");
    guest.run("touch /go");
    guest.wait_for("test -e /alive");
    guest.wait_for("! pgrep -x cat");
}
