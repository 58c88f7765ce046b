//! `http_check` against real servers, each in a network that has only loopback.

mod common;

use common::sandbox::Sandbox;
use common::*;
use serde_json::{Value, json};
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

#[test]
#[ignore = "needs root and iproute2"]
fn an_http_check_gives_the_status_and_nothing_else_that_was_sent() {
    let prefixes = "--allow-url http://localhost --allow-url http://site.test";
    let mut host = Sandbox::with_options("true", prefixes);
    host.join_network();
    let listener = TcpListener::bind("127.0.0.1:80").unwrap();
    let moved = "HTTP/1.1 302 secret\r\nLocation: /secret\r\nSet-Cookie: secret\r\n\r\nsecret";
    let server = std::thread::spawn(move || {
        [moved, "SSH-2.0-secret\r\n", ""].map(|reply| {
            let (mut stream, _) = listener.accept().unwrap();
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let head: Vec<String> = lines.take_while(|line| !line.is_empty()).collect();
            stream.write_all(reply.as_bytes()).unwrap();
            head
        })
    });
    let url = "http://localhost/a b";
    let arguments = json!({"url": url, "host_header": "a.test\r\nX: y"});
    assert_mentions(host.ops.refusal("http_check", arguments), "host_header");
    for (name, expected) in [
        ("site.test", json!(["answered", 302])),
        ("", json!(["not_http", null])),
        (" ", json!(["closed", null])),
    ] {
        let result =
            host.ops.call("http_check", json!({"url": url, "host_header": name, "timeout": 30}));
        assert_eq!(pick(&result, "outcome status"), expected);
        assert!(!result.to_string().contains("secret"));
    }
    let heads = server.join().unwrap();
    assert_eq!(heads[0][..2], ["GET /a%20b HTTP/1.1", "Host: site.test"]);
    assert_eq!(heads[1][1], "Host: localhost");
}

const SUPERVISOR: &str = "printf '%s\\n' [supervisord] nodaemon=true [inet_http_server] port=127.0.0.1:9001 \\
        [rpcinterface:supervisor] supervisor.rpcinterface_factory=supervisor.rpcinterface:make_main_rpcinterface \\
        [program:worker] 'command=sleep 600' startsecs=0 >supervisord.conf
    TMPDIR=$PWD supervisord -c supervisord.conf & await_port 9001
    until grep -q 'worker entered RUNNING' supervisord.log; do sleep 0.1; done";
const STOP: &str = "http://localhost:9001/index.html?processname=worker&action=stop";

fn worker_runs(ops: &mut Ops) -> bool {
    ops.call("list_processes", json!({"name": "sleep"}))["matching"] == 1
}

#[test]
#[ignore = "needs root, iproute2 and supervisor"]
fn supervisors_worker_is_stopped_only_after_a_yes() {
    let ops = &mut Sandbox::new(SUPERVISOR).ops;
    ops.capabilities = json!({});
    let reply =
        ops.request("tools/call", json!({"name": "http_check", "arguments": {"url": STOP}}));
    assert_mentions(error_text(reply), &format!("--allow-url {STOP}"));
    for url in ["?processname=worker&action=stop", "/health/../index.html", "/index.html"] {
        let arguments = json!({"url": format!("http://localhost:9001{url}")});
        assert_mentions(ops.refusal("http_check", arguments), "nothing was sent");
    }
    let front_page = json!({"url": "http://localhost:9001", "timeout": 30});
    assert_eq!(ops.call("http_check", front_page)["status"], 200);

    ops.capabilities = json!({"elicitation": {}});
    let (question, no) = ops.propose("http_check", json!({"url": STOP}), false);
    assert_mentions(question, &format!("GET {STOP} from"));
    assert_mentions(error_text(ops.request("tools/call", no)), "did not confirm");
    assert!(worker_runs(ops));

    let (_, yes) = ops.propose("http_check", json!({"url": STOP, "timeout": 30}), true);
    assert_eq!(structured(ops.request("tools/call", yes))["outcome"], "answered");
    wait_until("the worker has stopped", || !worker_runs(ops));
}

#[test]
#[ignore = "needs root, iproute2 and supervisor"]
fn a_prefix_allows_what_lies_under_it_and_no_other_spelling() {
    let options = "--allow-url http://localhost:9001/stylesheets --allow-url http://127.0.0.1:9001";
    let ops = &mut Sandbox::with_options(SUPERVISOR, options).ops;
    let inside = "http://localhost:9001/stylesheets/supervisor.css";
    assert_eq!(ops.call("http_check", json!({"url": inside, "timeout": 30}))["status"], 200);
    for up in ["..", "%2e%2e"] {
        let url = STOP.replace("/index", &format!("/stylesheets/{up}/index"));
        ops.propose("http_check", json!({"url": url}), false);
    }
    let (question, _) =
        ops.propose("http_check", json!({"url": inside, "host_header": "a.test"}), false);
    assert_mentions(question, "Host header a.test");
    assert!(worker_runs(ops));

    ops.call("http_check", json!({"url": STOP.replace("localhost", "127.0.0.1"), "timeout": 30}));
    wait_until("the worker has stopped", || !worker_runs(ops));
}

/// nginx with a good and an expired certificate, from an issuer that this host trusts.
const SITES: &str = r#"key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes'
    openssl req -x509 $key -keyout ca.key -out ca.crt -subj '/CN=Test CA' -days 90
    printf '%s\n' [ca] default_ca=a [a] database=index serial=serial new_certs_dir=. default_md=sha256 \
        policy=p copy_extensions=copy [p] commonName=supplied >ca.conf; : >index; echo 01 >serial
    issue() {
        name=$1; shift
        openssl req -new $key -keyout $name.key -out request -subj /CN=$name -addext subjectAltName=DNS:$name,DNS:www.$name
        openssl ca -batch -config ca.conf -cert ca.crt -keyfile ca.key -in request -out $name.crt "$@"
    }
    issue good.test -days 30
    issue old.test -startdate 20200101000000Z -enddate 20200304050607Z; cat ca.crt >>old.test.crt
    mount -t tmpfs certs /etc/ssl/certs; cp ca.crt /etc/ssl/certs/ca-certificates.crt
    cp ca.crt "/etc/ssl/certs/$(openssl x509 -hash -noout -in ca.crt).0"
    truncate -s 5G index.html; mkdir temp
    site() { echo "server { listen 443 ssl; server_name $1; ssl_certificate $1.crt; ssl_certificate_key $1.key; $2; }"; }
    echo "user root; pid pid; events {} http { access_log off; client_body_temp_path temp;
        $(site good.test "root $PWD") $(site old.test 'return 503 secret')
        server { listen 80; return 200; } }" >nginx.conf
    nginx -p "$PWD" -e stderr -c "$PWD/nginx.conf"; await_port 443"#;

#[test]
#[ignore = "needs root, iproute2, nginx, openssl and curl"]
fn https_gives_the_certificate_and_the_status_through_openssl_or_curl() {
    for hide in ["", "mount --bind /dev/null /usr/bin/openssl"] {
        let mut host = Sandbox::new(&format!("{SITES}\n{hide}"));
        let mut check = |url: &str, name: &str| -> Value {
            let result = host
                .ops
                .call("http_check", json!({"url": url, "host_header": name, "timeout": 30}));
            assert!(!result.to_string().contains("secret"));
            result
        };
        let good = check("https://localhost", "good.test");
        assert_eq!(pick(&good, "outcome status"), json!(["answered", 200]), "{good}");
        assert_eq!(good["certificate"]["problems"], json!([]));
        assert!(matches!(good["certificate"]["days_left"].as_i64(), Some(29 | 30)), "{good}");

        let old = check("https://127.0.0.1/health", "old.test");
        assert_eq!(pick(&old, "outcome status"), json!(["bad_certificate", 503]), "{old}");
        let facts = json!([["old.test", "www.old.test"], "2020-03-04T05:06:07Z"]);
        assert_eq!(pick(&old["certificate"], "names expires"), facts);
        assert_mentions(&old["certificate"]["issuer"], "Test CA");
        assert_mentions(&old["certificate"]["problems"], "expired");
        assert_eq!([&good, &old].map(|it| &it["certificate"]["chain_length"]), [1, 2]);

        for other_name in ["https://localhost", "https://127.0.0.1"] {
            assert_eq!(check(other_name, "")["outcome"], "bad_certificate");
        }
        let plain = check("https://localhost:80", "");
        assert_eq!(plain["outcome"], "tls_failed", "{plain}");

        host.join_network();
        let _silent = TcpListener::bind("127.0.0.1:8443").unwrap();
        let hung =
            host.ops.call("http_check", json!({"url": "https://localhost:8443", "timeout": 1}));
        assert_eq!(hung["outcome"], "no_answer", "{hung}");
    }
}
