//! Logs as the real programs write and rotate them.

use super::*;

#[track_caller]
fn assert_a_cut_follows_a_shutdown(changes: serde_json::Value) {
    let events = changes["events"].as_array().unwrap().iter().map(|event| text(&event["what"]));
    let boots: Vec<_> = events.filter(|what| what.starts_with("booted ")).collect();
    let is_so =
        matches!(boots[..], [cut, clean] if cut.contains("power cut") && clean.contains("clean"));
    assert!(is_so, "{changes}");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn nginxs_own_files_are_its_log_masked_and_through_their_rotations() {
    let guest = systemd();
    guest.run(
        "echo 'server { listen 81; location / { proxy_pass http://127.0.0.1:9; } }' >/etc/nginx/conf.d/up.conf
         systemctl restart nginx; curl -s 'http://127.0.0.1:81/first?token=hunter2'",
    );
    let mut ops = guest.ops("mcplet-ops --allow-log nginx");
    let log = ops.call("read_log", json!({"source": "nginx"}));
    assert_mentions(&log, "Connection refused");
    assert_mentions(&log["lines"], "Started nginx");
    assert_mentions(row(&log["files"], "source", "/var/log/nginx/error.log"), "/first?token=***");
    assert!(!log.to_string().contains("hunter2"), "{log}");

    for path in ["second", "third"] {
        guest.run("logrotate --force /etc/logrotate.d/nginx; nginx -s reopen");
        guest.wait_for(&format!(
            "curl -s http://127.0.0.1:81/{path}; grep {path} /var/log/nginx/error.log"
        ));
    }
    let packed = "/var/log/nginx/error.log.2.gz";
    let expected = guest.run(&format!("zgrep -c /first {packed}"));
    for source in ["/var/log/nginx/error.log", packed] {
        let arguments =
            json!({"source": source, "contains": "/first", "since": "1h", "priority": "error"});
        let lines = ops.call("read_log", arguments)["lines"].take();
        assert_eq!(lines.as_array().unwrap().len().to_string(), expected.trim());
    }
    let earlier = ops.call("read_log", json!({"source": packed, "until": "1h"}));
    assert_eq!(earlier["lines"], json!([]));
    assert_mentions(ops.refusal("read_log", json!({"source": "/var/log/dpkg.log"})), "not allowed");

    // An account that may write in a log's directory must not be able to choose what is read.
    guest.run("mkdir /srv/a /srv/b; echo private >/srv/b/log; chown mcplet /srv/a");
    guest.run(&format!("{AS_MCPLET} ln -s /srv/b /srv/a/logs"));
    let path = "/srv/a/logs/log";
    let planted = guest
        .ops(&format!("mcplet-ops --allow-log {path}"))
        .refusal("read_log", json!({"source": path}));
    assert_mentions(planted, "another account's symbolic link");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn an_allowed_gzip_file_is_searched_and_its_secrets_are_masked_first() {
    let guest = systemd();
    guest.run("printf 'a\\nconnect() failed\\nGET /?token=hunter2\\n' | tee /srv/plain | gzip >/srv/error.log.2.gz");
    let mut ops = guest.ops("mcplet-ops --allow-log /srv/error.log.2.gz --allow-log /srv/plain");
    let mut find = |source, contains| {
        ops.call("read_log", json!({"source": source, "contains": contains}))["lines"].take()
    };
    let found = [find("/srv/error.log.2.gz", "failed"), find("/srv/plain", "hunter")];
    assert_eq!(found, [json!(["connect() failed"]), json!([])]);
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn the_system_log_is_filtered_by_time_and_priority_in_the_hosts_own_zone() {
    let guest = systemd();
    guest.run("logger -i -t job -p err it broke; logger -i -t job -p info it ran");
    guest.wait_for("journalctl -t job | grep 'it ran'");
    let mut ops = guest.ops("mcplet-ops --allow-log system");
    let mut count = |mut arguments: serde_json::Value| {
        (arguments["source"], arguments["contains"]) = (json!("system"), json!("job["));
        ops.call("read_log", arguments)["lines"].as_array().unwrap().len()
    };
    assert_eq!(count(json!({"since": "1h", "until": ""})), 2);
    assert_eq!(count(json!({"priority": "error"})), 1);
    assert_eq!(count(json!({"until": "1h"})), 0);
    let earlier = ops.refusal("read_log", json!({"source": "system", "previous_boot": true}));
    assert_mentions(earlier, "no earlier boot");

    guest.run(
        "ln -sf /usr/share/zoneinfo/Asia/Tokyo /etc/localtime; test $(date +%z) = +0900
         for age in 3 0; do date -d \"$age hours ago\" \"+%b %e %T guest app: $age\"; done >/srv/log",
    );
    let arguments = json!({"source": "/srv/log", "since": "1h"});
    let log = guest.ops("mcplet-ops --allow-log /srv/log").call("read_log", arguments);
    assert!(
        matches!(&log["lines"].as_array().unwrap()[..], [line] if text(line).ends_with(": 0")),
        "{log}"
    );
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_search_of_the_journal_finds_the_same_lines_with_and_without_its_grep() {
    let guest = systemd();
    guest.run(
        r#"logger -t zebra 'Quagga Timed out'; logger -t app 'GET /?token=hunter2'
        printf 'qua\033[1mgga\tlate\n' | systemd-cat -t app
        logger -t app "$(printf 'first\nsecond quagga')""#,
    );
    guest.wait_for("test $(journalctl -qa -t app -t zebra | grep -c -e gga -e hunter) = 4");
    let mut ops = guest.ops("mcplet-ops --allow-log system");
    let mut find =
        |contains| ops.call("read_log", json!({"source": "system", "contains": contains}));
    let cases = [("quagga", 3), ("ZEBRA", 1), ("guest zebra", 1), ("token=***", 1), ("hunter2", 0)];
    let filtered = cases.map(|(contains, _)| find(contains));
    // A count of the lines that journalctl passed would confirm a guess at a secret.
    assert_eq!(find("hunter2")["notes"], find("hunter3")["notes"]);
    assert_mentions(&find("hunter2")["notes"], "no line matched");

    // With a damaged file, journalctl has a remark for every search, and still 1 for no match.
    guest.run(
        r#"printf '#!/bin/sh\necho "Journal file a.journal is truncated, ignoring file." >&2\nexec /usr/bin/journalctl "$@"' >/usr/local/bin/journalctl
        chmod +x /usr/local/bin/journalctl"#,
    );
    assert_eq!(find("hunter2")["notes"], find("hunter3")["notes"]);
    assert_mentions(&find("hunter3")["notes"], "is damaged");

    // As where PCRE2 is missing.
    guest.run(
        r#"printf '#!/bin/sh\ncase $1 in --grep) echo no >&2; exit 1; esac\nexec /usr/bin/journalctl "$@"' >/usr/local/bin/journalctl
        chmod +x /usr/local/bin/journalctl"#,
    );
    assert_mentions(&find("hunter2")["notes"], "no line matched");
    for ((contains, count), filtered) in cases.into_iter().zip(filtered) {
        assert_eq!(filtered["lines"].as_array().unwrap().len(), count, "{filtered}");
        assert_eq!(filtered["lines"], find(contains)["lines"]);
    }
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn a_missing_journal_is_not_a_log_line() {
    let guest = systemd();
    guest.run("mount -t tmpfs empty /run/log/journal; mkdir -p /var/log/journal; mount -t tmpfs empty /var/log/journal");
    let refusal =
        guest.ops("mcplet-ops --allow-log broken").refusal("read_log", json!({"source": "broken"}));
    assert_mentions(refusal, "there is no journal");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn busyboxs_file_is_read_where_it_keeps_no_ring_buffer() {
    let guest = Guest::boot("initd", &INITD.replace(" -C16", ""));
    guest.wait_for(
        "logger -t quiet its own line; logger -t other not
        grep quiet: /var/log/messages; grep other: /var/log/messages",
    );
    let mut ops = guest.ops("mcplet-ops --allow-log quiet");
    let log = ops.call("read_log", json!({"source": "quiet"}));
    assert_eq!(log["source"], "/var/log/messages");
    let lines = log["lines"].as_array().unwrap();
    assert!(
        !lines.is_empty() && lines.iter().all(|line| text(line).ends_with("quiet: its own line")),
        "{log}"
    );
    let all = guest
        .ops("mcplet-ops --allow-log system")
        .call("read_log", json!({"source": "system", "since": "1h"}));
    assert_mentions(&all["lines"], "other: not");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn without_a_journal_wtmp_tells_a_shutdown_from_a_power_cut() {
    let guest = Guest::boot("initd", INITD);
    guest.wait_for("/etc/init.d/nginx status");
    // The last two boots are in the same second, and must still come newest first.
    guest.run(
        r#"now=$(date +%s)
           entry() { printf '[%s] [00000] [~~  ] [%s] [~ ] [k ] [0.0.0.0 ] [%s,000000+00:00]\n' $1 $2 $(date -ud @$((now - $3 * 60)) +%FT%T); }
           { entry 2 reboot 90; entry 1 shutdown 50; entry 2 reboot 20; entry 2 reboot 20; } | utmpdump -r >/var/log/wtmp"#,
    );
    assert_a_cut_follows_a_shutdown(
        guest.ops("mcplet-ops").call("recent_changes", json!({"since": "1h"})),
    );
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn the_journal_tells_a_shutdown_from_a_power_cut() {
    let journal = tempfile::tempdir().unwrap();
    let boot = |words: &str| {
        let guest = Guest::boot_with("systemd", SYSTEMD, Some(journal.path()));
        guest.wait_for("systemctl is-active nginx; systemctl is-active systemd-journal-flush");
        guest.run(&format!("logger {words}; journalctl --flush; journalctl --sync"));
        guest
    };
    boot("the first boot").power_off();
    drop(boot("the lights flicker"));
    let guest = boot("the third boot");
    let mut ops = guest.ops("mcplet-ops --allow-log system");
    assert_a_cut_follows_a_shutdown(ops.call("recent_changes", json!({})));
    let last = ops.call("read_log", json!({"source": "system", "previous_boot": true}));
    assert_mentions(&last["lines"], "the lights flicker");
    assert!(!last.to_string().contains("the third boot"), "{last}");
}

#[test]
#[ignore = "needs root and tests/guests/install.sh"]
fn many_full_files_share_one_result_with_the_errors_first() {
    let guest = systemd();
    guest.run("cd /var/log/nginx; for name in a b c d access z-error; do seq -f %0900g 60 >$name.log; done");
    let mut ops = guest.ops("mcplet-ops --allow-log nginx");
    let log = ops.call("read_log", json!({"source": "nginx"}));
    assert_mentions(&row(&log["files"], "source", "/var/log/nginx/z-error.log")["lines"], "060");
    assert_mentions(&row(&log["files"], "source", "/var/log/nginx/c.log")["lines"], "060");
    assert_mentions(&log["notes"], "/var/log/nginx/d.log, /var/log/nginx/access.log");
}
