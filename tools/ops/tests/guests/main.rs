//! Each service manager for real, in a guest of its own, with nginx as the service. The account is
//! one that an operator has made by hand, with polkit, sudo or runit's own permissions.

#[path = "../common/mod.rs"]
mod common;
mod guest;
mod logs;
mod services;

use common::*;
use guest::Guest;
use serde_json::json;

const AS_MCPLET: &str = "setpriv --reuid mcplet --regid mcplet --init-groups";
const ALLOW: &str = "--allow-restart nginx --allow-log nginx";

const ACCOUNT: &str = "useradd --system --shell /bin/sh mcplet";

const POLKIT: &str = r#"
usermod --append --groups systemd-journal mcplet
cat >/etc/polkit-1/rules.d/50-mcplet-ops.rules <<'EOF'
polkit.addRule(function (action, subject) {
    if (subject.user == "mcplet" && action.id == "org.freedesktop.systemd1.manage-units" &&
        action.lookup("verb") == "restart" && action.lookup("unit") == "nginx.service") {
        return polkit.Result.YES;
    }
});
EOF"#;

const SUDO: &str = "
usermod --append --groups adm mcplet
echo 'mcplet ALL=(root) NOPASSWD: /sbin/rc-service nginx restart, /etc/init.d/nginx restart' \
    >/etc/sudoers.d/mcplet-ops";

const PIPES: &str = "
cd /etc/service/nginx/supervise
chgrp mcplet . ok control; chmod g+rx .; chmod g+w ok control";

/// With `RECORD=1`, saves what `command` prints, with its standard error apart.
fn record(guest: &Guest, name: &str, command: &str) {
    let script = "2>/run/stderr || code=$?; echo --- stderr; cat /run/stderr; exit ${code-0}";
    guest.record(name, &format!("{command} {script}"));
}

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
    wait_until("the workers have gone too", || site(ops)["outcome"] == "refused");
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
unit flood 'echo the oldest; seq -f %%04000g 1000; sleep 600'
unit looping 'exit 1' 'Restart=always\nRestartSec=600'
printf '[Mount]\nWhat=absent\nWhere=/mnt/usb\nType=absent\n' >mnt-usb.mount
rm -r ./*.wants /lib/systemd/system/getty.target.wants
printf '[Unit]\nWants=nginx.service broken.service killed.service looping.service dbus.service mnt-usb.mount\n' >guest.target
exec /lib/systemd/systemd --unit=guest.target"#;

fn systemd() -> Guest {
    let guest = Guest::boot("systemd", SYSTEMD);
    guest.wait_for("systemctl is-failed broken && systemctl is-failed mnt-usb.mount && systemctl is-active nginx");
    guest.run(ACCOUNT);
    guest
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_through_polkit() {
    let guest = systemd();
    guest.run("systemctl kill --signal=KILL killed");
    guest.wait_for("systemctl is-failed killed");
    record(
        &guest,
        "list",
        "systemctl list-units --type=service,mount --all --plain --full --no-legend",
    );
    for name in ["nginx", "broken", "killed", "looping", "absent"] {
        let properties = "Id,LoadState,ActiveState,SubState,Result,MainPID,ExecMainCode,\
            ExecMainStatus,NRestarts,StateChangeTimestampMonotonic";
        let show = format!("systemctl show --property={properties} {name}.service");
        record(&guest, &format!("show-{name}"), &show);
    }
    let journal = "journalctl -u broken.service -n 50 -r -o short-iso";
    record(&guest, "journal", journal);
    record(&guest, "journal-denied", &format!("{AS_MCPLET} {journal}"));
    record(&guest, "journal-absent", "journalctl --directory /srv");

    let mut ops = unprivileged(&guest, "--allow-log broken --allow-restart broken");
    let failed = &ops.call("service_status", json!({}))["failed"];
    for name in ["broken", "killed", "looping"] {
        row(failed, "name", name);
    }
    assert_eq!(ops.service("broken.service")["exit_code"], 7);
    assert!(!ops.service("broken").to_string().contains("hunter2"));
    assert_mentions(ops.refusal("read_log", json!({"source": "broken"})), "systemd-journal");
    let drop_in = "/etc/systemd/system/nginx.service.d/nice.conf";
    guest.run(&format!(
        "printf '[Service]\\nNice=1\\n' | install -D -m 644 /dev/stdin {drop_in}; systemctl daemon-reload"
    ));
    assert_mentions(&ops.service("nginx")["drop_ins"], drop_in);

    guest.run(POLKIT);
    guest.wait_for(&format!("{AS_MCPLET} systemctl restart nginx"));
    let mut ops = unprivileged(&guest, "");
    crash_nginx(&guest);
    assert_mends(&mut ops, "systemd", "failed");
    let log = ops.call("read_log", json!({"source": "nginx", "contains": "killed"}));
    assert_mentions(&log["lines"], "status=9/KILL");
    assert_eq!(ops.audit(), ["started", "restarted"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_search_reaches_the_oldest_line_of_a_large_journal() {
    let guest = systemd();
    guest.run("systemctl start flood");
    guest.wait_for("journalctl -u flood -n 5 | grep 1000$");
    let arguments = json!({"source": "flood", "contains": "the oldest"});
    let log = guest.ops("mcplet-ops --allow-log flood").call("read_log", arguments);
    assert_eq!(log["lines"].as_array().unwrap().len(), 1);
    assert_eq!(log["notes"], json!([]));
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
    for file in ["/run/broken.pid", "/run/openrc/options/watched/child_pid"] {
        guest.wait_for(&format!("kill $(cat {file})"));
    }
    guest.wait_for("rc-status --servicelist | grep 'watched.*(1)'");
    record(&guest, "list", "rc-status --nocolor --servicelist");
    guest.run(ACCOUNT);
    guest.run(SUDO);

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
    record(&guest, "logread", "logread");
    record(&guest, "running", "/etc/init.d/nginx status");
    guest.run(ACCOUNT);
    guest.run(SUDO);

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
    record(&guest, "dead", "/etc/init.d/nginx status");
    assert_mends(&mut ops, "initd", "failed");
    guest.run("/etc/init.d/nginx stop");
    record(&guest, "stopped", "/etc/init.d/nginx status");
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
    guest.run(ACCOUNT);
    for name in ["nginx", "broken", "idle"] {
        record(&guest, name, &format!("sv status /etc/service/{name}"));
    }
    record(&guest, "denied", &format!("{AS_MCPLET} sv status /etc/service/idle"));

    let mut ops = unprivileged(&guest, "");
    assert_mentions(&ops.service("nginx")["detail"], "access denied");
    assert_mentions(ops.refusal("restart_service", json!({"name": "nginx"})), "supervise/control");
    guest.run(PIPES);
    guest.run("sv -w 60 stop nginx");
    assert_mends(&mut ops, "runit", "stopped");
    assert_mentions(&ops.call("read_log", json!({"source": "nginx"}))["lines"], "serving");
    let hidden =
        unprivileged(&guest, "--allow-log deaf").refusal("read_log", json!({"source": "deaf"}));
    assert_mentions(hidden, "may not see where the logger writes");

    let mut root = guest.ops("mcplet-ops --allow-restart deaf");
    wait_until("the crash loop shows", || root.service("broken")["state"] == "failed");
    // In the second in which it started, `sv` takes the old process for the new one.
    let (_, confirmed) = root.propose_restart("deaf", true);
    guest.run(
        "sv -w 0 force-stop deaf || true
        sleep $(date +%N | awk '{print 2 - $1 / 1e9}'); sv -w 60 up deaf",
    );
    let restart = structured(root.request("tools/call", confirmed));
    assert_ne!(restart["after"]["pid"], restart["before"]["pid"]);
    assert_mentions(&restart["note"], "killed after 30 s");
}
