//! `dns_check` against dnsmasq, and `firewall_status` against nftables and iptables, each in a
//! network that has only loopback.

mod common;

use common::sandbox::Sandbox;
use common::*;
use serde_json::json;
use std::net::{TcpListener, TcpStream, UdpSocket};
use std::time::Duration;

/// Hides this machine's resolvers, and defines `resolver ADDRESS OPTIONS`.
const OWN_ETC: &str = r#"mkdir etc; cp /etc/passwd /etc/group etc; mount --bind etc /etc
    mount -t tmpfs run /run
    resolver() {
        at=$1; shift
        dnsmasq --user=root --pid-file= --no-resolv --no-hosts --bind-interfaces --listen-address=$at "$@"
    }"#;

#[test]
#[ignore = "needs root, iproute2 and dnsmasq"]
fn each_resolver_has_its_own_answer_and_a_dead_forwarder_is_named() {
    let setup = format!(
        r"{OWN_ETC}
        printf 'nameserver 127.0.0.%s\r\n' 1 2 3 >/etc/resolv.conf; echo 'search lan test' >>/etc/resolv.conf
        echo '192.0.2.99 DB.test # moved' >/etc/hosts; echo 'server=127.0.0.9#5353' >/etc/dnsmasq.conf
        resolver 127.0.0.1
        resolver 127.0.0.2 --conf-file=/dev/null --local=/test/lan/ --local=// --log-queries --log-facility=$PWD/asked \
            --host-record=db.test,192.0.2.7 --cname=www.test,db.test --host-record=six.test,2001:db8::6"
    );
    let names = ["db.test:5432", "db", "six.test", "gone.test"];
    let options = names.map(|name| format!("--allow-target {name} ")).concat()
        + "--allow-url http://www.test/";
    let mut host = Sandbox::with_options(&setup, &options);
    host.join_network();
    let silent_forwarder = UdpSocket::bind("127.0.0.9:5353").unwrap();

    let check = host.ops.call("dns_check", json!({"name": ""}));
    assert_eq!(pick(&check, "name hosts_file"), json!(["db.test", ["192.0.2.99"]]));
    let answers = check["resolvers"].as_array().unwrap().iter();
    let expected = [
        json!(["127.0.0.1", "nameserver", "no_answer", null]),
        json!(["127.0.0.2", "nameserver", "answered", ["192.0.2.7"]]),
        json!(["127.0.0.3", "nameserver", "not_listening", null]),
        json!(["127.0.0.9#5353", "forwarder", "no_answer", null]),
    ];
    assert_eq!(
        answers.map(|it| pick(it, "server role outcome addresses")).collect::<Vec<_>>(),
        expected
    );
    assert_mentions(&check["warnings"], "the forwarder 127.0.0.9#5353 failed");
    let stale = "programs use 192.0.2.99 from /etc/hosts, but 127.0.0.2 answers 192.0.2.7";
    assert_mentions(&check["warnings"], stale);
    drop(silent_forwarder);

    std::fs::write(host.path("etc/resolv.conf"), "search lan test\nnameserver 127.0.0.2").unwrap();
    for (name, expected) in [
        ("WWW.test.", json!(["answered", ["192.0.2.7"], null])),
        ("db", json!(["answered", ["192.0.2.7"], "db.test"])),
        ("six.test", json!(["answered", ["2001:db8::6"], null])),
        ("gone.test", json!(["no_such_name", null, null])),
    ] {
        let check = host.ops.call("dns_check", json!({"name": name}));
        assert_eq!(pick(&check["resolvers"][0], "outcome addresses completed"), expected);
    }
    for agreeing in ["192.0.2.7 db.test", "2001:db8::7 db.test"] {
        std::fs::write(host.path("etc/hosts"), agreeing).unwrap();
        assert!(!host.ops.call("dns_check", json!({}))["warnings"].to_string().contains("hosts"));
    }
    for name in ["secret.db.test", "db.test.secret", "secret.localhost"] {
        let refusal = host.ops.refusal("dns_check", json!({"name": name}));
        assert_mentions(refusal, &format!("--allow-target {name}"));
    }
    assert_mentions(host.read("asked"), "gone.test");
    assert!(!host.read("asked").contains("secret"));
}

#[test]
#[ignore = "needs root, iproute2 and dnsmasq"]
fn with_no_allowed_name_the_root_is_asked_for() {
    let setup = format!("{OWN_ETC}; resolver 127.0.0.1 --log-queries --log-facility=$PWD/asked");
    let mut host = Sandbox::new(&setup);
    let check = host.ops.call("dns_check", json!({}));
    assert_eq!(check["name"], ".");
    assert_eq!(pick(&check["resolvers"][0], "server outcome"), json!(["127.0.0.1", "refused"]));
    assert_mentions(&check["warnings"], "cannot read /etc/resolv.conf");
    wait_until("the question is logged", || host.read("asked").contains("query[NS] . from"));
}

#[test]
#[ignore = "needs root, iproute2, nftables and iptables"]
fn a_rule_that_drops_a_listeners_port_is_shown_with_its_count() {
    let nft = "nft 'add table inet t; add chain inet t in { type filter hook input priority 0; }
        add rule inet t in tcp dport 22 accept; add rule inet t in tcp dport { 80, 443 } counter drop'";
    let iptables = |kind| {
        format!("for port in 22 80; do iptables-{kind} -A INPUT -p tcp --dport $port -j DROP; done")
    };
    let without_nft = iptables("nft") + "; mount --bind /dev/null /usr/sbin/nft";
    for (setup, source) in [
        (nft.into(), "nft"),
        (iptables("nft"), "nft"),
        (without_nft, "iptables-save"),
        (iptables("legacy"), "iptables-legacy-save"),
    ] {
        let mut host = Sandbox::with_options(&setup, "--allow-firewall");
        host.join_network();
        let _listener = TcpListener::bind("0.0.0.0:80").unwrap();
        TcpStream::connect_timeout(&([127, 0, 0, 1], 80).into(), Duration::from_millis(100))
            .unwrap_err();

        let all = host.ops.call("firewall_status", json!({"port": 0}));
        assert_mentions(&all["sources"], &format!("\"{source}\""));
        assert_eq!(all["chains"][0]["rules"].as_array().map(Vec::len), Some(2), "{all}");
        let web = host.ops.call("firewall_status", json!({"port": 80}));
        let [rule] = &web["chains"][0]["rules"].as_array().unwrap()[..] else { panic!("{web}") };
        assert_mentions(rule, "packets ");
        assert!(!text(rule).contains("packets 0"), "{rule}");
        assert_mentions(&web["warnings"], "port 80 has a listener");
        wait_until("host_status points at it", || {
            host.ops.call("host_status", json!({}))["warnings"]
                .to_string()
                .contains("see firewall_status")
        });
    }
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn a_huge_ruleset_is_cut_and_still_shows_the_input_chain() {
    let setup = r#"{ echo 'table inet t { set banned { type ipv4_addr; }; chain other {'
        seq -f 'tcp dport %g accept' 1000 1500
        echo '}; chain in { type filter hook input priority 0; policy drop; ip saddr @banned drop; }; }'; } | nft -f -
        awk 'BEGIN { for (i = 0; i < 70000; i++)
            printf "add element inet t banned { 10.%d.%d.%d }\n", 100 + i / 10000, 100 + i / 100 % 100, 100 + i % 100 }' | nft -f -"#;
    let firewall =
        Sandbox::with_options(setup, "--allow-firewall").ops.call("firewall_status", json!({}));
    assert_eq!(
        pick(&firewall["chains"][0], "name policy rules"),
        json!(["in", "drop", ["ip saddr @banned drop"]])
    );
    let shown = firewall["chains"][1]["rules"].as_array().unwrap().len() as u64;
    assert_eq!(shown + firewall["omitted_rules"].as_u64().unwrap(), 501);
    assert_mentions(&firewall["not_checked"], "elements of sets are left out");
}

#[test]
#[ignore = "needs root, iproute2 and nftables"]
fn rules_that_may_not_be_listed_are_an_error_and_not_an_empty_list() {
    let refusal = Sandbox::new("true").ops.refusal("firewall_status", json!({}));
    assert_mentions(refusal, "--allow-firewall");
    let launcher = "setpriv --bounding-set -net_admin \"$0\"";
    let ops = &mut Sandbox::with_launcher("true", launcher, "--allow-firewall").ops;
    assert_mentions(ops.refusal("firewall_status", json!({})), "not permitted");
    assert_mentions(&ops.call("host_status", json!({}))["not_checked"], "the firewall: ");
}
