//! Incidents planted with real software, on a host that `mcplet-ops install` has set up. Each test
//! calls the tools over SSH as a model would, and must reach the evidence within five calls.

mod common;
#[path = "guests/guest.rs"]
mod guest;
#[path = "guests/installed.rs"]
mod installed;

use common::*;
use guest::Guest;
use installed::SSH;
use serde_json::{Value, json};

/// The options that the manual recommends.
const POLICY: &str = "--allow-log system --allow-log nginx --allow-config /etc/nginx \
    --allow-firewall --allow-restart nginx";

/// For the planting scripts. `unit NAME COMMAND [LINES]` enables and starts a service, and
/// `site DIRECTIVES` gives nginx a new site.
const HELPERS: &str = r#"
unit() {
    printf '[Service]\nExecStart=%s\n%b\n[Install]\nWantedBy=multi-user.target\n' "$2" "${3-}" \
        >"/etc/systemd/system/$1.service"
    systemctl --quiet enable --now "$1"
}
site() {
    printf 'server {\n    %s\n}\n' "$1" >/etc/nginx/sites-available/default
    systemctl restart nginx
}
"#;

fn plant(script: &str) -> Guest {
    let guest = Guest::host("systemd");
    guest.run(&format!("{HELPERS}{script}"));
    guest
}

/// A connection to the installed server that counts its calls.
struct Diagnosis {
    ops: Ops,
    calls: u32,
}

impl Diagnosis {
    fn begin(guest: &Guest, more_options: &str) -> Self {
        guest.install(&format!("{POLICY} {more_options}"));
        Self { ops: guest.connect(), calls: 0 }
    }

    #[track_caller]
    fn count(&mut self) -> &mut Ops {
        self.calls += 1;
        assert!(self.calls <= 5, "the evidence must come within five calls");
        &mut self.ops
    }

    #[track_caller]
    fn call(&mut self, tool: &str, arguments: Value) -> Value {
        let result = self.count().call(tool, arguments);
        println!("{tool}: {result}");
        result
    }

    /// On an overloaded machine the service manager misses its deadline; that call does not count.
    fn status(&mut self) -> Value {
        let (ops, mut status) = (self.count(), Value::Null);
        wait_until("host_status is complete", || {
            status = ops.call("host_status", json!({}));
            !status.to_string().contains(" in time")
        });
        println!("host_status: {status}");
        status
    }

    /// Asks `host_status`, which must point toward the cause with a warning that has all `parts`.
    #[track_caller]
    fn is_warned(&mut self, parts: &[&str]) {
        assert_line(&self.status()["warnings"], parts);
    }
}

/// Asserts that one text somewhere in `result` has all `parts`.
#[track_caller]
fn assert_line(result: &Value, parts: &[&str]) {
    fn has(value: &Value, parts: &[&str]) -> bool {
        match value {
            Value::String(line) => parts.iter().all(|part| line.contains(part)),
            Value::Array(items) => items.iter().any(|item| has(item, parts)),
            Value::Object(members) => members.values().any(|member| has(member, parts)),
            _ => false,
        }
    }
    assert!(has(result, parts), "no line has {parts:?} in {result}");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_nginx_gives_502_because_its_upstream_was_stopped() {
    let guest = plant(
        "unit shop '/bin/busybox httpd -f -p 127.0.0.1:8080 -h /var/www/html'
        site 'listen 80; location / { proxy_pass http://127.0.0.1:8080; }'
        systemctl stop shop",
    );
    let mut host = Diagnosis::begin(&guest, "--allow-restart shop");
    host.is_warned(&["shop", "stopped"]);
    assert_eq!(host.call("http_check", json!({"url": "http://localhost/"}))["status"], 502);
    let log = host.call("read_log", json!({"source": "nginx"}));
    assert_line(&log, &["Connection refused", "127.0.0.1:8080"]);
    let services = host.call("service_status", json!({}));
    assert_mentions(&row(&services["other"], "name", "shop")["note"], "enabled");

    assert_eq!(structured(host.count().restart("shop"))["after"]["state"], "running");
    guest.wait_for("curl -fs http://127.0.0.1/index.nginx-debian.html");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_typo_in_nginxs_configuration_is_shown_and_the_site_stays_up() {
    let file = "/etc/nginx/conf.d/shop.conf";
    let guest = plant(&format!(r"printf 'server {{\n    lisen 8081;\n}}\n' >{file}"));
    let mut host = Diagnosis::begin(&guest, "");
    let changes = host.call("recent_changes", json!({}));
    assert_line(&changes["events"], &[file]);
    let refusal = host.count().refusal("restart_service", json!({"name": "nginx"}));
    assert_mentions(refusal, &format!("unknown directive \"lisen\" in {file}:2"));
    assert_line(&host.call("read_config", json!({"path": file})), &["2: ", "lisen 8081;"]);
    assert_eq!(host.call("http_check", json!({"url": "http://localhost/"}))["status"], 200);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_certificate_has_expired() {
    let guest = plant(
        "cd /etc/nginx
        openssl genpkey -algorithm ed25519 -out shop.key
        openssl req -new -key shop.key -subj /CN=shop.test \
            -addext subjectAltName=DNS:shop.test,DNS:localhost |
            openssl x509 -req -key shop.key -copy_extensions copy -days -1 -out shop.crt
        site 'listen 443 ssl; ssl_certificate shop.crt; ssl_certificate_key shop.key; return 200;'",
    );
    let expiry = guest.run(
        r#"date -u +%FT%TZ -d "$(openssl x509 -in /etc/nginx/shop.crt -noout -enddate | cut -d= -f2)""#,
    );
    let mut host = Diagnosis::begin(&guest, "");
    let check = host.call("http_check", json!({"url": "https://localhost/"}));
    assert_eq!(check["status"], 200);
    let certificate = &check["certificate"];
    assert_eq!(certificate["names"], json!(["shop.test", "localhost"]));
    assert_mentions(&certificate["issuer"], "shop.test");
    assert_eq!(certificate["expires"], expiry.trim());
    assert_mentions(&certificate["problems"], "expired");
    let key = host.count().refusal("read_config", json!({"path": "/etc/nginx/shop.key"}));
    assert_mentions(key, "never shown");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_the_local_resolver_runs_but_its_forwarder_is_dead() {
    let guest = plant(
        r"printf '%s\n' no-resolv bind-interfaces listen-address=127.0.0.1 server=127.0.0.9#5353 \
            >/etc/dnsmasq.d/site.conf
        systemctl start dnsmasq
        unit spare '/usr/sbin/dnsmasq -k -R -z -x /run/spare.pid -a 127.0.0.2 --host-record=db.test,127.0.0.7'
        printf 'nameserver 127.0.0.1\nnameserver 127.0.0.2\n' >/etc/resolv.conf",
    );
    guest.wait_for("test $(ss -Hlun 'sport = 53' | wc -l) = 2");
    let mut host = Diagnosis::begin(&guest, "--allow-target db.test");
    let check = host.call("dns_check", json!({"name": "db.test"}));
    assert_eq!(row(&check["resolvers"], "server", "127.0.0.1")["outcome"], "no_answer");
    let forwarder = row(&check["resolvers"], "role", "forwarder");
    assert_mentions(&forwarder["server"], "127.0.0.9");
    assert_ne!(forwarder["outcome"], "answered");
    let spare = row(&check["resolvers"], "server", "127.0.0.2");
    assert_eq!(spare["addresses"], json!(["127.0.0.7"]));
    assert!(spare["milliseconds"].is_number());
    assert_line(&host.call("listening_ports", json!({"port": 53})), &["dnsmasq"]);
    let log = host.call("read_log", json!({"source": "system", "contains": "dnsmasq"}));
    assert_line(&log, &["using nameserver 127.0.0.9#5353"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_root_only_directory_and_a_deleted_file_fill_the_disk() {
    let guest = plant(
        r#"mkdir /srv/data; mount -t tmpfs -o size=100m data /srv/data; cd /srv/data
        mkdir -m 700 backups; mkdir public
        head -c 10M /dev/zero >public/a; head -c 60M /dev/zero >backups/b; head -c 30M /dev/zero >old.log
        unit holder '/bin/sleep 600' 'Type=exec\nStandardOutput=append:/srv/data/old.log'
        rm old.log"#,
    );
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["/srv/data", "100%"]);
    let hogs = host.call("disk_hogs", json!({"path": "/srv/data"}));
    assert_eq!(row(&hogs["files"], "path", "/srv/data/backups/b")["bytes"], 60 << 20);
    let deleted = host.call("deleted_open_files", json!({}));
    let file = row(&deleted["files"], "path", "/srv/data/old.log");
    assert_eq!(file["bytes"], 30 << 20);
    assert_mentions(file, "sleep");
}

/// This guest has no memory controller, so the test sends the OOM killer's signal itself.
#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_service_was_killed_and_has_been_restarted() {
    let guest = plant(
        "unit cache '/bin/sleep 600' 'Restart=always'
        kill -KILL $(systemctl show -P MainPID cache)",
    );
    guest.wait_for("test $(systemctl show -P NRestarts cache) = 1; systemctl is-active cache");
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["cache", "died"]);
    let services = host.call("service_status", json!({}));
    assert_eq!(row(&services["other"], "name", "cache")["restarts"], 1);
    assert_line(&host.call("recent_changes", json!({}))["events"], &["cache", "KILL"]);
}

/// Boots User-mode Linux on the guest's files. Its second console carries the SSH session.
const OWN_KERNEL: &str = "TMPDIR=/tmp HOME=/tmp exec linux.uml mem=384M rootfstype=hostfs rw quiet \
    con=null con1=fd:3,fd:4 systemd.show_status=0 3<&0 4>&1 </dev/null >&2";

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn uml_the_kernel_killed_a_service_for_memory_and_it_was_restarted() {
    let guest = Guest::boot("uml", "exec sleep 600");
    guest.run(&format!(
        r#"cd /etc/systemd/system
        rm -r ./*.wants /lib/systemd/system/getty.target.wants /var/log/journal
        systemctl --quiet mask getty.target systemd-logind systemd-remount-fs
        mkdir -p /root/.ssh; ssh-keygen -qt ed25519 -N '' -f /root/.ssh/mcplet
        echo '[ -e /run/leaked ] && exec sleep 600; touch /run/leaked; exec tail /dev/zero' >/srv/cache
        printf '[Service]\nExecStart=/bin/sh /srv/cache\nMemoryMax=16M\nRestart=always\n' >cache.service
        cat >/srv/session <<'END'
until systemctl show -P NRestarts cache | grep 1 && systemctl is-active cache; do sleep 1; done
exec <>/dev/tty1 >&0; stty raw -echo; touch /srv/ready
exec {SSH} mcplet-ops@127.0.0.1
END
        printf '[Unit]\nAfter=ssh.service\n[Service]\nExecStart=/bin/sh /srv/session\n' >session.service
        systemctl --quiet add-wants multi-user.target cache.service session.service ssh.service"#
    ));
    guest.install(POLICY);
    let mut host = Diagnosis { ops: guest.ops(OWN_KERNEL), calls: 0 };
    guest.wait_for("test -e /srv/ready");
    let status = host.status();
    assert_eq!(status["oom_kills"], 1);
    assert_line(&status["warnings"], &["cache", "died"]);
    assert_line(&host.call("recent_changes", json!({}))["events"], &["cache", "OOM killer"]);
    let log = host.call("read_log", json!({"source": "kernel", "contains": "killed"}));
    assert_line(&log, &["out of memory: Killed process", "(tail)"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_daemon_that_never_closes_connections_runs_out_of_descriptors() {
    let guest = plant(
        r#"cat >/srv/leaky.py <<'END'
import socket, time
server, kept = socket.create_server(("127.0.0.1", 8080), backlog=128), []
while True:
    try:
        kept.append(server.accept())
    except OSError:
        time.sleep(1)
END
        unit leaky '/usr/bin/python3 /srv/leaky.py' LimitNOFILE=64"#,
    );
    guest.wait_for("ss -Hltn 'sport = 8080' | grep .");
    guest.run(
        r#"python3 -c 'import socket
for _ in range(65): socket.create_connection(("127.0.0.1", 8080)).close()'"#,
    );
    guest.wait_for("test $(ls /proc/$(systemctl show -P MainPID leaky)/fd | wc -l) = 64");
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["python3", "64"]);
    let connections = host.call("connections", json!({"port": 8080}));
    assert_eq!(connections["by_state"]["CLOSE_WAIT"], 65);
    let pid = &row(&connections["groups"], "program", "python3")["pid"];
    let process = host.call("inspect_process", json!({"pid": pid}));
    assert_eq!([&process["descriptors"], &process["descriptor_limit"]], [64, 64]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_backup_writes_2_gb() {
    let guest = plant(
        r#"cat >/srv/backup.py <<'END'
import time
with open("/srv/backup.img", "wb", buffering=0) as image:
    for number in range(4000):
        image.seek(0)
        image.write(bytes(1 << 20))
        time.sleep(0.1 if number >= 2000 else 0)
END
        unit nightly-backup '/usr/bin/python3 /srv/backup.py'"#,
    );
    let written = "$(sed -n 's/^wchar: //p' /proc/$(systemctl show -P MainPID nightly-backup)/io)";
    guest.wait_for(&format!("test {written} -gt 2000000000"));
    let mut host = Diagnosis::begin(&guest, "");
    // The guest writes to memory, so a process that loads a page from the real disk ranks higher.
    let (ops, mut first) = (host.count(), Value::Null);
    wait_until("the backup is first", || {
        first = ops.call("list_processes", json!({"sort": "io"}))["processes"][0].take();
        first["name"] == "python3"
    });
    assert_mentions(&first["unit"], "nightly-backup");
    let process = host.call("inspect_process", json!({"pid": first["pid"]}));
    assert!(process["any_written_bytes"].as_u64().unwrap() > 2_000_000_000);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_timer_is_not_running_and_a_cron_job_fails() {
    let guest = plant(
        r"cd /etc/systemd/system
        for name in backup report; do
            printf '[Service]\nType=oneshot\nExecStart=/bin/true\n' >$name.service
            printf '[Timer]\nOnActiveSec=0\nOnUnitActiveSec=1d\nAccuracySec=1ms\n[Install]\nWantedBy=timers.target\n' >$name.timer
        done
        systemctl --quiet enable backup.timer
        systemctl --quiet enable --now report.timer
        echo '@reboot root /usr/local/bin/prune-uploads' >/etc/cron.d/prune
        echo EXTRA_OPTS=\'-L 15\' >>/etc/default/cron
        systemctl start cron",
    );
    guest.wait_for("journalctl | grep 'exit status 127'; journalctl -u report | grep Finished");
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["backup.timer"]);
    let services = host.call("service_status", json!({}));
    let timers = &services["timers"];
    let [stopped, working] = ["backup.timer", "report.timer"].map(|it| row(timers, "name", it));
    assert_eq!((&stopped["state"], &stopped["next_run"]), (&json!("stopped"), &Value::Null));
    assert!(text(&working["last_run"]) < text(&working["next_run"]));
    let log = host.call("read_log", json!({"source": "system", "contains": "cron"}));
    assert_line(&log, &["CMD", "prune-uploads"]);
    assert_line(&log, &["exit status 127"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_last_nights_errors_are_in_rotated_logs() {
    // nginx writes each line, and then it is moved back in time.
    let guest = plant(
        r#"site 'listen 80; location / { proxy_pass http://127.0.0.1:8080; }'
        cd /var/log/nginx
        for hours in 40 14 9; do
            until grep -q "/at-$hours " error.log; do curl -so /dev/null "127.0.0.1/at-$hours"; done
            moved=$(sed "/at-$hours /s|^[0-9/]* [0-9:]*|$(date -d "-$hours hours" '+%Y/%m/%d %T')|" error.log)
            echo "$moved" >error.log
            [ $hours = 40 ] && continue
            touch -d "-$hours hours" error.log
            logrotate --force /etc/logrotate.d/nginx
            systemctl restart nginx
        done
        test -e error.log.1 -a -e error.log.2.gz"#,
    );
    let mut host = Diagnosis::begin(&guest, "");
    let night = json!({"source": "nginx", "since": "20h", "until": "6h", "contains": "refused"});
    let log = host.call("read_log", night).to_string();
    let [before, compressed, plain] = ["/at-40", "/at-14", "/at-9"].map(|path| log.find(path));
    assert!(before.is_none() && compressed.is_some() && compressed < plain, "{log}");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_nftables_drops_port_80() {
    let guest = plant(
        "nft -f - <<'END'
table inet filter {
    chain input {
        type filter hook input priority 0
        iif lo ip saddr 127.0.0.1 accept
        tcp dport 80 counter drop
    }
}
END",
    );
    // Another loopback address stands for a visitor.
    guest.fails("curl -m 1 --interface 127.0.0.2 http://127.0.0.1/");
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["firewall", "80"]);
    assert_eq!(host.call("http_check", json!({"url": "http://127.0.0.1/"}))["status"], 200);
    let firewall = host.call("firewall_status", json!({"port": 80}));
    assert_line(&firewall, &["tcp dport 80 counter packets", "drop"]);
    assert!(!firewall.to_string().contains("packets 0 "));
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_the_power_was_cut() {
    let journal = tempfile::tempdir().unwrap();
    let boot = || Guest::host_with("systemd", Some(journal.path()));
    boot().power_off();
    let doomed = boot();
    doomed.run("logger -t ups battery at 2%");
    doomed.wait_for("journalctl --sync; journalctl -t ups | grep battery");
    drop(doomed);

    let guest = boot();
    let mut host = Diagnosis::begin(&guest, "");
    let changes = host.call("recent_changes", json!({}));
    let events = changes["events"].as_array().unwrap().iter();
    let boots: Vec<_> = events.filter(|event| event["kind"] == "boot").collect();
    assert_eq!(boots.len(), 3);
    assert_mentions(boots[0], "a power cut");
    assert_mentions(boots[1], "after a clean shutdown");
    let log = host.call("read_log", json!({"source": "system", "previous_boot": true}));
    assert_line(&log, &["ups", "battery at 2%"]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn systemd_a_podman_container_dies_every_3_s() {
    let guest = plant(
        r#"tar -ch /bin/busybox $(ldd /bin/busybox | grep -o '/[^ ]*') | podman import - localhost/box
        systemd-run --wait --property KillMode=process podman run --detach --name worker \
            --volume /dev:/dev --restart always --env PASSWORD=hunter2 localhost/box \
            /bin/busybox sh -c 'echo fatal: no queue; /bin/busybox sleep 3; exit 3'"#,
    );
    guest.wait_for("test $(podman inspect --format '{{.RestartCount}}' worker) -gt 1");
    let mut host = Diagnosis::begin(&guest, "--allow-log container:worker");
    host.is_warned(&["container:worker"]);
    // Nearly every look finds it running again, when Podman's own status has lost the exit code.
    let (ops, mut status) = (host.count(), Value::Null);
    wait_until("it is seen running", || {
        status = ops.service("container:worker");
        status["detail"] == "running"
    });
    assert!(status["restarts"].as_u64().unwrap() > 1);
    assert_eq!(status["exit_code"], 3);
    assert!(!status.to_string().contains("hunter2"));
    assert_line(
        &host.call("read_log", json!({"source": "container:worker"})),
        &["fatal: no queue"],
    );
}

/// BusyBox's log is real. Its lines are written here in the manner of netifd and pppd.
#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn initd_a_routers_wan_is_down() {
    let guest = Guest::host("initd");
    guest.run(
        r#"logger -p daemon.warn -t pppd --id=812 Timeout waiting for PADO packets
        logger -p daemon.notice -t netifd "Interface 'wan' is now down""#,
    );
    let mut host = Diagnosis::begin(&guest, "");
    host.is_warned(&["no default route"]);
    let log = host.call("read_log", json!({"source": "system"}));
    assert_line(&log, &["pppd", "Timeout waiting for PADO"]);
    assert_line(&log, &["netifd", "'wan' is now down"]);
}
