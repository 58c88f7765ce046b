//! `install`, `doctor` and `uninstall` on each service manager's guest, through a real SSH server.

mod common;
#[path = "guests/guest.rs"]
mod guest;
#[path = "guests/installed.rs"]
mod installed;

use common::*;
use guest::Guest;
use installed::SSH;
use serde_json::json;

const POLICY: &str = "/etc/mcplet-ops/policy";

/// The name, kind, mode, owner and content of every file that an installer might touch.
fn files(guest: &Guest) -> String {
    guest.run(
        r"set -- /etc /usr/local /root /home /var/lib /var/spool /usr/libexec /usr/sbin
        find $* -name supervise -prune -o -path /var/lib/systemd -prune -o -printf '%p %y %m %U:%G %l\n' | sort
        find /etc /root -name supervise -prune -o -type f -exec cksum {} + | sort",
    )
}

#[track_caller]
fn assert_unchanged(guest: &Guest, before: &str) {
    let after = files(guest);
    let lacking = |from: &str, other: &str| -> Vec<String> {
        let other: std::collections::HashSet<_> = other.lines().collect();
        from.lines().filter(|line| !other.contains(line)).map(String::from).collect()
    };
    assert!(
        after == before,
        "lost {:?}, new {:?}",
        lacking(before, &after),
        lacking(&after, before)
    );
}

fn assert_key_starts_nothing_else(guest: &Guest) {
    assert_eq!(guest.run(&format!("{SSH} mcplet-ops@127.0.0.1 'echo a shell' </dev/null")), "");
    let forward =
        guest.fails(&format!("{SSH} -o LogLevel=INFO -W 127.0.0.1:80 mcplet-ops@127.0.0.1"));
    assert_mentions(forward, "forwarding failed");
    let terminal = guest.run(&format!("{SSH} -tt mcplet-ops@127.0.0.1 </dev/null 2>&1 || true"));
    assert_mentions(terminal, "PTY allocation request failed");
    assert_mentions(guest.fails(&format!("{SSH} root@127.0.0.1 true")), "Permission denied");
}

fn install_update_and_uninstall(kind: &'static str, system_log: &str) {
    let guest = Guest::host(kind);
    let before = files(&guest);
    let options = "--allow-restart nginx --allow-log /var/log/nginx/error.log";
    let planned = guest.install(&format!("{options} --dry-run"));
    assert_unchanged(&guest, &before);
    let done = guest.install(options);
    assert!(done.starts_with(planned.split("This was a dry run").next().unwrap()), "{done}");
    let ssh = "ssh -T -i ~/.ssh/mcplet -o IdentitiesOnly=yes mcplet-ops@guest";
    assert_mentions(&done, &format!("claude mcp add guest -- {ssh}\n"));
    assert_mentions(guest.install(options), "nothing to change");
    // A guest has no kernel log of its own.
    let doctor = guest.fails("mcplet-ops doctor");
    let problems: Vec<_> = doctor.lines().filter(|line| line.starts_with("PROBLEM")).collect();
    assert!(matches!(problems[..], [only] if only.contains("kernel log")), "{doctor}");

    let mut ops = guest.connect();
    let identity = ops.call("whoami", json!({}));
    assert_eq!(identity["account"], "mcplet-ops");
    assert_eq!(identity["service_manager"], kind);
    assert_mentions(ops.call("listening_ports", json!({"port": 80})), "nginx");
    let pid = guest.run("cat /run/nginx.pid");
    assert_eq!(structured(ops.restart("nginx"))["after"]["state"], "running");
    assert_ne!(guest.run("cat /run/nginx.pid"), pid);
    let ids = guest.run("grep -E '^[UG]id' /proc/$(cat /run/nginx.pid)/status");
    assert_eq!(ids, "Uid:\t0\t0\t0\t0\nGid:\t0\t0\t0\t0\n");
    guest.wait_for(&format!("{system_log} | grep 'mcplet-ops.*\"outcome\":\"restarted\"'"));
    assert_key_starts_nothing_else(&guest);

    guest.install("--allow-log system --allow-target 127.0.0.2:80");
    let mut ops = guest.connect();
    assert_eq!(ops.call("whoami", json!({}))["allowed_logs"], json!(["kernel", "system"]));
    assert_mentions(
        ops.refusal("restart_service", json!({"name": "nginx"})),
        "add the line `allow-restart nginx` to /etc/mcplet-ops/policy",
    );

    let installed = files(&guest);
    assert_mentions(guest.run("mcplet-ops uninstall --dry-run"), "- mcplet-ops:");
    assert_unchanged(&guest, &installed);
    guest.run("/usr/local/libexec/mcplet-ops uninstall");
    assert_unchanged(&guest, &before);
    assert_mentions(guest.fails(&format!("{SSH} mcplet-ops@127.0.0.1")), "Permission denied");
    assert_mentions(guest.run("mcplet-ops uninstall"), "nothing to change");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_with_openssh_is_installed_updated_and_left_as_it_was() {
    install_update_and_uninstall("systemd", "journalctl");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn openrc_with_openssh_is_installed_updated_and_left_as_it_was() {
    install_update_and_uninstall("openrc", "cat /var/log/messages");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn initd_with_dropbear_is_installed_updated_and_left_as_it_was() {
    install_update_and_uninstall("initd", "logread");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn runit_with_openssh_is_installed_updated_and_left_as_it_was() {
    install_update_and_uninstall("runit", "cat /var/log/messages");
}

/// `ann` deploys from the guest to itself, where her own key logs in as `admin`.
fn deploy(guest: &Guest, admin: &str) {
    guest.copy("deploy", "/srv/deploy");
    guest.run(&format!(
        r"echo ann:x:1500:1500::/home/ann:/bin/sh >>/etc/passwd
        mkdir -p /home/ann/.ssh ~{admin}/.ssh; cd /home/ann/.ssh
        ssh-keygen -qt ed25519 -N '' -f id_ed25519; cp id_ed25519.pub ~{admin}/.ssh/authorized_keys
        printf 'Host pi\nHostName 127.0.0.1\nStrictHostKeyChecking accept-new\n' >config
        chown -R ann /home/ann"
    ));
    let as_ann = "HOME=/home/ann MCPLET_OPS=/usr/local/bin/mcplet-ops \
        setpriv --reuid ann --regid 1500 --clear-groups";
    let deploy = format!("{as_ann} sh /srv/deploy {admin}@pi");
    assert_mentions(guest.run(&format!("{deploy} --dry-run")), "dry run");
    guest.run("test ! -e /home/ann/.ssh/mcplet -a ! -e /etc/mcplet-ops");
    assert_mentions(guest.fails(&format!("{deploy} --allow-lgo x")), "unknown option");

    let log = "/srv/ann's $HOME; x.log";
    let done = guest.run(&format!(r#"{deploy} --allow-log "{}""#, log.replace('$', r"\$")));
    let [_, ssh] = done.split("claude mcp add pi -- ").collect::<Vec<_>>()[..] else {
        panic!("{done}")
    };
    assert!(!done.contains("PROBLEM  the keys"), "{done}");
    let identity = guest.ops(&format!("{as_ann} sh -c '{ssh}'")).call("whoami", json!({}));
    assert_eq!(identity["account"], "mcplet-ops");
    assert_eq!(identity["allowed_logs"], json!(["kernel", log]));
    assert_mentions(guest.run(&deploy), "nothing to change");
    assert_eq!(guest.run("find /tmp -name 'mcplet-ops.*' -o -name 'tmp.*'"), "");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn one_command_sets_up_a_host_through_sudo() {
    let guest = Guest::host("runit");
    guest.run("useradd -mp '*' pi; echo 'pi ALL=(root) NOPASSWD: ALL' >/etc/sudoers.d/pi");
    deploy(&guest, "pi");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn one_command_sets_up_a_router_that_has_dropbear_and_no_sudo() {
    let guest = Guest::host("initd");
    guest.run("usermod --shell /bin/ash root");
    deploy(&guest, "root");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn runit_services_in_another_directory_are_named_in_the_policy() {
    let guest = Guest::host("runit");
    guest.run("mkdir /srv/sv; ln -s /etc/service/nginx /srv/sv/web");
    let install = "SVDIR=/srv/sv mcplet-ops install --key /root/.ssh/mcplet.pub";
    assert_mentions(guest.fails(install), "give --service-directory");
    guest.install("--service-directory /srv/sv/");
    assert_eq!(guest.connect().service("web")["state"], "running");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_what_people_wrote_survives_an_update_and_an_uninstall() {
    let guest = Guest::host("systemd");
    guest.install("--allow-log nginx --allow-restart nginx");
    guest.run(&format!(
        r"printf '# for the night shift\nallow-log cron\n' >>{POLICY}
        sed -i 's/$/\r/; 1s/^/\xef\xbb\xbf/' {POLICY}
        useradd later"
    ));
    assert_mentions(guest.run("mcplet-ops install"), "nothing to change");
    assert_mentions(
        guest.install("--allow-log ssh"),
        "keep in /etc/mcplet-ops/policy: allow-log cron",
    );
    let identity = guest.connect().call("whoami", json!({}));
    assert_eq!(identity["allowed_logs"], json!(["kernel", "cron", "ssh"]));

    guest.run(
        "cd /root/.ssh; ssh-keygen -qt ed25519 -N '' -f next; mcplet-ops install --key next.pub",
    );
    assert_mentions(guest.fails(&format!("{SSH} mcplet-ops@127.0.0.1")), "Permission denied");
    let connect = format!("{SSH} -i /root/.ssh/next mcplet-ops@127.0.0.1 </dev/null");
    guest.run(&connect);

    guest.run(&format!("echo allow-logs x >>{POLICY}"));
    for command in [&connect, "mcplet-ops doctor", "mcplet-ops install --allow-firewall"] {
        assert_mentions(guest.fails(command), "policy:7: unknown setting \"allow-logs\"");
    }
    guest.run("mcplet-ops uninstall; id later; ! id mcplet-ops");
    let kept = guest.run("find /etc/mcplet-ops -type f -exec cat {} +");
    assert_eq!(kept, "# for the night shift\r\nallow-log cron\r\nallow-logs x\n");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_mistake_or_a_failure_half_way_leaves_the_host_usable() {
    let guest = Guest::host("systemd");
    guest.run(
        "cd /root/.ssh; ssh-keygen -qt ed25519 -N '' -f admin; cp admin.pub authorized_keys
        mkdir -p /usr/local/libexec; mount -t tmpfs -o size=64k,mode=755 small /usr/local/libexec",
    );
    let before = files(&guest);
    let install = "mcplet-ops install --key /root/.ssh/mcplet.pub";
    for (command, cause) in [
        ("mcplet-ops install", "give --key FILE"),
        ("mcplet-ops install --key /root/.ssh/mcplet", "is a private key"),
        (&format!("{install} --allow-restart 'web*'"), "exact name"),
        (&format!("{install} --allow-restrat nginx"), "unknown option"),
        (&format!("setpriv --reuid nobody {install}"), "as root"),
    ] {
        assert_mentions(guest.fails(command), cause);
    }
    assert_unchanged(&guest, &before);

    let administer = format!("{SSH} -i /root/.ssh/admin root@127.0.0.1 true");
    assert_mentions(guest.fails(install), "No space left");
    guest.run(&administer);
    assert_mentions(guest.fails(&format!("{SSH} mcplet-ops@127.0.0.1")), "Permission denied");
    guest.run("mcplet-ops uninstall");
    assert_unchanged(&guest, &before);

    guest.fails(install);
    guest.run("umount /usr/local/libexec");
    guest.install("");
    guest.connect().call("whoami", json!({}));
    let shared = guest.run("mcplet-ops install --key /root/.ssh/admin.pub");
    assert_mentions(shared, "also in /root/.ssh/authorized_keys");

    let misspelt = guest.install("--allow-restart ngnix --allow-log ngnix");
    assert_mentions(&misspelt, "PROBLEM  restart ngnix: systemd has no service");
    assert_mentions(&misspelt, "PROBLEM  read the log ngnix");

    guest.run("mcplet-ops uninstall; useradd mcplet-ops");
    assert_mentions(guest.fails(install), "that install did not make");
    guest.run("mcplet-ops uninstall; userdel mcplet-ops");
    guest.run("echo AllowUsers root >/etc/ssh/sshd_config.d/a.conf");
    assert_mentions(guest.install(""), "add mcplet-ops to AllowUsers");
    guest.run("mcplet-ops uninstall; echo ForceCommand /bin/sh >/etc/ssh/sshd_config.d/a.conf");
    assert_mentions(guest.fails(install), "ForceCommand none");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_the_account_gets_only_the_server_and_that_only_rights_to_read() {
    let guest = Guest::host("systemd");
    guest.install("");
    let mut ops = guest.connect();
    ops.call("whoami", json!({}));
    let status = guest.run("cat /proc/$(pgrep -u mcplet-ops -x mcplet-ops)/status");
    // CAP_DAC_READ_SEARCH and CAP_SYS_PTRACE; a guest has no CAP_SYSLOG.
    assert_mentions(&status, "CapEff:\t0000000000080004");
    assert_mentions(&status, "CapAmb:\t0000000000000000");

    let as_account = "setpriv --reuid mcplet-ops --regid mcplet-ops --clear-groups";
    let program = "/usr/local/libexec/mcplet-ops";
    for words in ["", "uninstall", "--allow-log system", "serve --allow-restart nginx"] {
        assert_mentions(guest.fails(&format!("{as_account} {program} {words}")), "may run only");
    }
    let mut ops = guest.ops(&format!("SVDIR=/absent {as_account} {program} serve"));
    assert_eq!(ops.call("whoami", json!({}))["service_manager"], "systemd");
    assert_eq!(guest.run(&format!("{as_account} find /etc/mcplet-ops {program} -writable")), "");
    let as_nobody = "setpriv --reuid nobody --regid nogroup --clear-groups";
    assert_mentions(guest.fails(&format!("{as_nobody} env {program} serve")), "Permission denied");

    let doctor = guest.fails(&format!("{as_nobody} mcplet-ops doctor --allow-firewall"));
    assert_mentions(&doctor, "PROBLEM  measure every directory");
    assert_mentions(&doctor, "CAP_NET_ADMIN; mcplet-ops install");
    guest.run(&format!("chmod o+w {POLICY}"));
    assert_mentions(guest.fails(&format!("{SSH} mcplet-ops@127.0.0.1")), "chmod go-w");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_the_manuals_unit_serves_http_with_a_token() {
    let guest = Guest::host("systemd");
    guest.install("--allow-log nginx");
    guest.follow_manual("HTTP as a service");
    guest.wait_for("curl -fs http://127.0.0.1:8700/healthz");
    let reply = guest.follow_manual("Calling it");
    assert_mentions(&reply, r#""account":"mcplet-ops""#);
    assert_mentions(&reply, r#"["kernel","nginx"]"#);
    let anonymous = guest.run("curl -so /dev/null -w '%{http_code}' --json {} 127.0.0.1:8700/mcp");
    assert_eq!(anonymous, "401");
}
