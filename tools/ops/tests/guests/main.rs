//! Each service manager for real, in a guest of its own, with nginx as the service. The account is
//! set up by running the manual's own commands.

#[path = "../common/mod.rs"]
mod common;
mod guest;

use common::*;
use guest::Guest;
use serde_json::json;

const AS_MCPLET: &str = "setpriv --reuid mcplet --regid mcplet --init-groups";
const ALLOW: &str = "--allow-restart nginx --allow-log nginx";

fn site(ops: &mut Ops) -> serde_json::Value {
    ops.call("http_check", json!({"url": "http://127.0.0.1/"}))
}

fn unprivileged(guest: &Guest, options: &str) -> Ops {
    guest.ops(&format!("{AS_MCPLET} mcplet-ops {ALLOW} {options}"))
}

/// Kills nginx behind its manager's back.
fn crash_nginx(guest: &Guest) {
    guest.wait_for("curl -fs http://127.0.0.1/");
    guest.run("kill -KILL $(cat /run/nginx.pid) $(pgrep -P $(cat /run/nginx.pid)) || true");
}

fn assert_mends(ops: &mut Ops, manager: &str, state: &str) {
    assert_eq!(ops.call("whoami", json!({}))["service_manager"], manager);
    wait_until(state, || ops.service("nginx")["state"] == state);
    assert_eq!(site(ops)["outcome"], "refused");
    assert_mentions(ops.refusal("service_status", json!({"name": "absent"})), "no service");
    let restart = structured(ops.restart("nginx"));
    assert_eq!(restart["before"]["state"], state);
    assert_eq!(restart["after"]["state"], "running");
    wait_until("the site answers", || site(ops)["status"] == 200);
}

const SYSTEMD: &str = r#"
cd /etc/systemd/system
unit() { printf '[Service]\nEnvironment=KEY=hunter2\nExecStart=/bin/sh -c "%s"\n%b\n' "$2" "${3-}" >"$1.service"; }
unit broken 'echo said first; echo said second; sleep 1; exit 7'
unit killed 'sleep 600'
unit flood 'seq -f %%04000g 3000; sleep 600'
unit looping 'exit 1' 'Restart=always\nRestartSec=600'
rm -r ./*.wants /lib/systemd/system/getty.target.wants
printf '[Unit]\nWants=nginx.service broken.service killed.service looping.service dbus.service ssh.service systemd-user-sessions.service\n' >guest.target
exec /lib/systemd/systemd --unit=guest.target"#;

fn systemd() -> Guest {
    let guest = Guest::boot("systemd", SYSTEMD);
    guest.wait_for("systemctl is-failed broken && systemctl is-active nginx");
    guest.follow_manual("An account of its own");
    guest
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_through_ssh_and_polkit() {
    let guest = systemd();
    guest.run("systemctl kill --signal=KILL killed");
    guest.wait_for("systemctl is-failed killed");
    guest.record("list", "systemctl list-units --type=service --all --plain --full --no-legend");
    for name in ["nginx", "broken", "killed", "looping", "absent"] {
        let properties = "LoadState,ActiveState,SubState,Result,MainPID,ExecMainCode,\
            ExecMainStatus,NRestarts,StateChangeTimestampMonotonic";
        let show = format!("systemctl show --property={properties} {name}.service");
        guest.record(&format!("show-{name}"), &show);
    }
    let journal = "journalctl -u broken.service -n 50 -r -o short-iso";
    guest.record("journal", journal);
    guest.record("journal-denied", &format!("{AS_MCPLET} {journal}"));

    let mut ops = unprivileged(&guest, "--allow-log broken --allow-restart broken");
    let failed = &ops.call("service_status", json!({}))["failed"];
    assert_eq!(failed.as_array().unwrap().len(), 3, "{failed}");
    assert_eq!(ops.service("broken.service")["exit_code"], 7);
    assert!(!ops.service("broken").to_string().contains("hunter2"));
    assert_mentions(ops.refusal("read_log", json!({"source": "broken"})), "systemd-journal");
    assert_mentions(error_text(ops.restart("nginx")), "exited with");

    guest.follow_manual("systemd");
    guest.wait_for(&format!("{AS_MCPLET} systemctl restart nginx"));
    assert_mentions(error_text(ops.restart("broken")), "exited with");
    guest.run("cd /root; ssh-keygen -qt ed25519 -N '' -f mcplet");
    guest.follow_manual("SSH with a forced command");
    let ssh = "ssh -T -i /root/mcplet -o StrictHostKeyChecking=no -o LogLevel=ERROR";
    let mut ops = guest.ops(&format!("{ssh} mcplet@127.0.0.1 the command is ignored"));
    crash_nginx(&guest);
    assert_mends(&mut ops, "systemd", "failed");
    let log = ops.call("read_log", json!({"source": "nginx", "contains": "killed"}));
    assert_mentions(&log["lines"], "status=9/KILL");
    guest.wait_for("journalctl -t mcplet-ops | grep '\"outcome\":\"restarted\"'");

    guest.run("sed -i s/--allow-log/--allow-logs/ /usr/local/bin/mcplet-ops-ssh");
    let mistake = guest.run(&format!("{ssh} mcplet@127.0.0.1 </dev/null 2>&1 || echo status $?"));
    assert_mentions(&mistake, "unknown option --allow-logs");
    assert_mentions(&mistake, "status 2");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_search_of_a_journal_too_large_to_fetch_shows_the_newest_matches() {
    let guest = systemd();
    guest.run("systemctl start flood");
    guest.wait_for("journalctl -u flood -n 1 | grep 3000$");
    let arguments = json!({"source": "flood", "contains": "00003000"});
    let log = guest.ops("mcplet-ops --allow-log flood").call("read_log", arguments);
    assert_eq!(log["lines"].as_array().unwrap().len(), 1);
    assert_mentions(&log["notes"], "only the end");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn the_manuals_unit_serves_http_with_a_token() {
    let guest = systemd();
    guest.follow_manual("HTTP as a service");
    guest.wait_for("curl -fs http://127.0.0.1:8700/healthz");
    let reply = guest.follow_manual("Calling it");
    assert_mentions(reply, r#""failed":[{"name":"broken""#);
    let anonymous = guest.run("curl -so /dev/null -w '%{http_code}' --json {} 127.0.0.1:8700/mcp");
    assert_eq!(anonymous, "401");
}

const OPENRC: &str = r#"
service() { printf '#!/sbin/openrc-run\ncommand=/bin/sleep\ncommand_args=600\npidfile=/run/%s.pid\n%s\n' "$1" "$2" >"/etc/init.d/$1"; chmod +x "/etc/init.d/$1"; }
service broken command_background=yes
service idle command_background=yes
service watched supervisor=supervise-daemon
printf '#!/sbin/openrc-run\ncommand=/usr/sbin/nginx\npidfile=/run/nginx.pid\nstop() { start-stop-daemon -K -o -R 5 -p $pidfile; }\n' >/etc/init.d/nginx
printf 'rc_sys=lxc\nrc_cgroup_mode=none\n' >>/etc/rc.conf
rm -f /etc/runlevels/*/*
for name in nginx broken watched; do rc-update add "$name" default >/dev/null; done
printf 'id:2:initdefault:\nsi::sysinit:/sbin/openrc sysinit\nrc:2:wait:/sbin/openrc default\n' >/etc/inittab
exec /sbin/init"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn openrc_through_sudo() {
    let guest = Guest::boot("openrc", OPENRC);
    guest.wait_for("rc-service broken status && rc-service watched status");
    guest.wait_for("kill $(cat /run/broken.pid /run/openrc/options/watched/child_pid)");
    guest.wait_for("rc-status --servicelist | grep 'watched.*(1)'");
    guest.record("list", "rc-status --nocolor --servicelist");
    guest.follow_manual("An account of its own");
    guest.follow_manual("OpenRC and init scripts");

    let mut ops = unprivileged(&guest, "--restart-via sudo");
    row(&ops.call("service_status", json!({}))["failed"], "name", "broken");
    assert_eq!(ops.service("watched")["restarts"], 1);
    crash_nginx(&guest);
    assert_mends(&mut ops, "openrc", "failed");
    let log = ops.call("read_log", json!({"source": "nginx"}));
    assert_eq!(log["source"], "/var/log/nginx/error.log");
}

const INITD: &str = r#"
printf '#!/bin/sh\ntouch /ran\n' >/etc/init.d/quiet
chmod +x /etc/init.d/quiet
ln -s /bin/busybox /usr/bin/logread
printf 'id:2:initdefault:\nlg:2:respawn:/bin/busybox syslogd -n -C16\nng:2:once:/etc/init.d/nginx start\n' >/etc/inittab
exec /sbin/init"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn sysv_scripts_through_sudo() {
    let guest = Guest::boot("initd", INITD);
    guest.wait_for("/etc/init.d/nginx status && logread");
    guest.run("logger -t quiet --id=7 its own line; logger -t other about quiet: not its line");
    guest.record("logread", "logread");
    guest.record("running", "/etc/init.d/nginx status");
    guest.follow_manual("An account of its own");
    guest.follow_manual("OpenRC and init scripts");

    let mut root = guest.ops("mcplet-ops --allow-log quiet");
    let services = root.call("service_status", json!({}));
    assert_mentions(&services["running"], "nginx");
    assert_eq!(row(&services["other"], "name", "halt")["detail"], "no status action");
    assert_eq!(root.service("quiet")["state"], "unknown");
    guest.run("test ! -e /ran");
    let log = root.call("read_log", json!({"source": "quiet"}));
    assert_eq!(log["lines"].as_array().unwrap().len(), 1, "{log}");

    let mut ops = unprivileged(&guest, "--restart-via sudo");
    assert_eq!(ops.service("nginx")["state"], "running");
    crash_nginx(&guest);
    guest.wait_for("! /etc/init.d/nginx status");
    guest.record("dead", "/etc/init.d/nginx status");
    assert_mends(&mut ops, "initd", "failed");
    guest.run("/etc/init.d/nginx stop");
    guest.record("stopped", "/etc/init.d/nginx status");
    assert_eq!(ops.service("nginx")["state"], "stopped");
}

const RUNIT: &str = r#"
rm -rf /etc/service/*
service() { mkdir -p "/etc/service/$1"; printf '#!/bin/sh\n%s\n' "$2" >"/etc/service/$1/run"; chmod +x "/etc/service/$1/run"; }
service nginx 'echo serving; exec nginx -g "daemon off;"'
service nginx/log 'mkdir -p /var/log/runit/nginx; exec svlogd /var/log/runit/nginx'
service broken 'exit 1'
service deaf 'trap "" TERM; exec sleep 600'
service deaf/log 'mkdir -p /srv/deaf; exec svlogd /srv/deaf'
service idle 'exec sleep 600'
touch /etc/service/idle/down
exec runsvdir /etc/service"#;

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn runit_through_its_own_permissions() {
    let guest = Guest::boot("runit", RUNIT);
    guest.wait_for("curl -fs http://127.0.0.1/ && sv status broken idle deaf");
    guest.follow_manual("An account of its own");
    for name in ["nginx", "broken", "idle"] {
        guest.record(name, &format!("sv status /etc/service/{name}"));
    }
    guest.record("denied", &format!("{AS_MCPLET} sv status /etc/service/idle"));

    let mut ops = unprivileged(&guest, "");
    assert_mentions(&ops.service("nginx")["detail"], "access denied");
    assert_mentions(ops.refusal("restart_service", json!({"name": "nginx"})), "supervise/control");
    guest.follow_manual("runit");
    guest.run("sv -w 60 stop nginx");
    assert_mends(&mut ops, "runit", "stopped");
    assert_mentions(&ops.call("read_log", json!({"source": "nginx"}))["lines"], "serving");
    let hidden =
        unprivileged(&guest, "--allow-log deaf").refusal("read_log", json!({"source": "deaf"}));
    assert_mentions(hidden, "may not see where the logger writes");

    let mut root = guest.ops("mcplet-ops --allow-restart deaf");
    wait_until("the crash loop shows", || root.service("broken")["state"] == "failed");
    let restart = structured(root.restart("deaf"));
    assert_ne!(restart["after"]["pid"], restart["before"]["pid"]);
    assert_mentions(&restart["note"], "killed after 30 s");
}
