//! What is particular to HTTP: statuses, the headers that mirror a message, guards and sessions.

use serde_json::{Value, json};

use crate::check::{check, error, text};
use crate::peer::{LEGACY, MODERN, Peer, REVISIONS, http};
use crate::support::http::{Connection, Request, Response};
use crate::support::process::example;

#[track_caller]
pub fn check_http(peer: &Peer, request: &Request, status: u16, pattern: Value) -> Response {
    let response = request.send(peer.address());
    assert_eq!(response.status, status, "\n{request:?}\n{response:?}");
    check(&response.json(), pattern);
    response
}

fn echo(peer: &mut Peer) -> Request {
    let message = peer.call_message("echo", json!({"text": "hi"}));
    peer.post(&message)
}

#[test]
fn each_stateless_refusal_has_its_status_and_code() {
    let mut peer = http(MODERN).declaring(&mut example("demo"), json!({}));
    let good = echo(&mut peer);
    let future = Request { body: good.body.replace(MODERN, "2027-01-01"), ..good.clone() };
    let without_meta =
        |key: &str| Request { body: good.body.replace(key, "other"), ..good.clone() };
    let unsupported = json!({"error": {"code": -32022, "data": {"requested": "2027-01-01", "supported": REVISIONS}}});
    let incapable =
        json!({"error": {"code": -32021, "data": {"requiredCapabilities": {"elicitation": {}}}}});
    let restart = peer.call_message("restart_service", json!({"name": "web"}));
    for (request, pattern) in [
        (good.clone().without("mcp-method"), error(-32020, "*Mcp-Method*")),
        (good.clone().with("mcp-method", "tools/list"), error(-32020, "*Mcp-Method*")),
        (good.clone().without("mcp-name"), error(-32020, "*Mcp-Name*")),
        (good.clone().with("mcp-name", "wait"), error(-32020, "*Mcp-Name*")),
        (good.clone().with("mcp-name", "ECHO"), error(-32020, "*Mcp-Name*")),
        (good.clone().with("mcp-name", "=?base64?ZWNobw?="), error(-32020, "*Mcp-Name*")),
        (good.clone().without("mcp-protocol-version"), error(-32020, "*MCP-Protocol-Version*")),
        (future.clone(), error(-32020, "*MCP-Protocol-Version*")),
        (future.with("mcp-protocol-version", "2027-01-01"), unsupported),
        (without_meta("protocolVersion"), error(-32602, "*protocolVersion*")),
        (without_meta("clientCapabilities"), error(-32602, "*clientCapabilities*")),
        (peer.post(&restart), incapable),
    ] {
        let response = check_http(&peer, &request, 400, pattern);
        assert!(response.json()["id"].is_u64());
    }
    for method in ["ping", "initialize", "logging/setLevel", "resources/subscribe", "unheard/of"] {
        let message = peer.message(method, json!({}));
        check_http(&peer, &peer.post(&message), 404, error(-32601, &format!("*`{method}`*")));
    }
    check_http(&peer, &good.with("MCP-NAME", "=?base64?ZWNobw==?="), 200, text("hi"));
}

#[test]
fn a_session_hears_of_a_bad_request_in_the_body_alone() {
    let mut peer = http(LEGACY).demo();
    let (unknown, ping) = (peer.message("unheard/of", json!({})), peer.message("ping", json!({})));
    check_http(&peer, &peer.post(&unknown), 200, error(-32601, "*"));
    check_http(&peer, &peer.post(&ping), 200, json!({"result": {}}));
    let future = peer.post(&ping).with("mcp-protocol-version", "2027-01-01");
    check_http(&peer, &future, 400, error(-32022, "*2027-01-01*"));
}

#[test]
fn a_client_that_does_not_ask_for_a_stream_gets_plain_json() {
    for era in [MODERN, LEGACY] {
        let mut peer = http(era).demo();
        let params =
            json!({"name": "wait", "arguments": {"ms": 30}, "_meta": {"progressToken": 1}});
        let message = peer.message("tools/call", params);
        let request = peer.post(&message);
        assert!(check_http(&peer, &request, 200, text("waited 30 ms")).is_stream());
        for request in [
            request.clone().with("accept", "*/*"),
            request.clone().with("accept", "application/json"),
            request.without("accept"),
        ] {
            let response = check_http(&peer, &request, 200, text("waited 30 ms"));
            assert_eq!(response.header("content-type"), Some("application/json"));
        }
    }
}

#[test]
fn the_endpoint_is_served_under_its_usual_spellings_without_a_redirect() {
    for era in [MODERN, LEGACY] {
        let mut peer = http(era).demo();
        for path in ["/mcp", "/mcp/", "/mcp?x=1", "/mcp/?x=1"] {
            let request = Request { path: path.into(), ..echo(&mut peer) };
            check_http(&peer, &request, 200, text("hi"));
        }
        let request = Request { path: "/mcpx".into(), ..echo(&mut peer) };
        check_http(&peer, &request, 404, error(404, "*/mcp*"));
    }
}

#[test]
fn a_notification_gets_202_and_no_body() {
    for era in [MODERN, LEGACY] {
        let peer = http(era).demo();
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        let response = peer.post(&notice).send(peer.address());
        assert_eq!((response.status, &*response.body), (202, ""));
    }
}

#[test]
fn pipelined_requests_are_answered_in_order_wherever_the_bytes_are_cut() {
    let mut peer = http(MODERN).demo();
    let slow = peer.call_message("wait", json!({"ms": 1}));
    let bytes = [peer.post(&slow).bytes(), echo(&mut peer).bytes()].concat();
    let mut connection = Connection::open(peer.address());
    for cut in (0..bytes.len()).step_by(7) {
        connection.write(&bytes[..cut]);
        std::thread::sleep(std::time::Duration::from_millis(1));
        connection.write(&bytes[cut..]);
        check(&connection.response().json(), text("waited 1 ms"));
        check(&connection.response().json(), text("hi"));
    }
}

#[test]
fn a_disconnection_cancels_a_stateless_call_but_not_a_sessions() {
    let mut peer = http(MODERN).fixture();
    let request = peer.hold("hold", "gate");
    peer.disconnect(&request);
    peer.await_count("gate stopped");

    // A stateless call that is cut off later shows when the server has seen both disconnections.
    peer.mode.revision = LEGACY;
    peer.initialize();
    let request = peer.hold("hold", "kept");
    peer.disconnect(&request);
    (peer.mode.revision, peer.session) = (MODERN, None);
    let request = peer.hold("hold", "later");
    peer.disconnect(&request);
    peer.await_count("later stopped");
    peer.call("count", json!({"name": "kept"}));
    peer.await_count("kept finished");
}

#[test]
fn two_clients_that_use_one_id_each_get_their_own_reply_and_cancel_their_own_call() {
    for era in [MODERN, LEGACY] {
        let mut peer = http(era).fixture();
        let [mut theirs, mut ours] =
            ["theirs", "ours"].map(|gate| peer.call_message("hold", json!({"gate": gate})));
        (theirs["id"], ours["id"]) = ("same".into(), "same".into());
        let mut other = Connection::open(peer.address());
        other.write(peer.post(&theirs).bytes());
        if era == LEGACY {
            peer.initialize();
        }
        peer.send(&ours);
        peer.await_count("theirs started");
        peer.await_count("ours started");
        peer.send(json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": "same"}}));
        peer.cancel(&ours);
        peer.await_count("ours stopped");
        peer.call("count", json!({"name": "theirs"}));
        check(&other.response().json(), text("passed theirs"));
    }
}

#[cfg(target_os = "linux")]
#[test]
fn ten_thousand_sessions_that_are_never_ended_take_no_memory() {
    let peer = http(LEGACY).fixture();
    let params = json!({"protocolVersion": LEGACY, "capabilities": {}, "clientInfo": {"name": "n", "version": "1"}});
    let request =
        Request::post(json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": params}));
    let (mut connection, mut ids) =
        (Connection::open(peer.address()), std::collections::HashSet::new());
    let mut open = |count: usize| {
        for _ in 0..count / 20 {
            connection.write(request.bytes().repeat(20));
            for _ in 0..20 {
                assert!(
                    ids.insert(connection.response().header("mcp-session-id").unwrap().to_owned())
                );
            }
        }
        peer.process.status("RssAnon")
    };
    let (before, after) = (open(500), open(10_000));
    assert!(after <= before + 128, "grew from {before} to {after} KiB");
}

#[test]
fn a_session_outlives_a_restart_with_its_revision_and_capabilities() {
    let first = http("2025-06-18").demo();
    let session = first.session.clone();
    drop(first);
    let mut peer = http(LEGACY).declaring(&mut example("demo"), json!({}));
    (peer.mode.revision, peer.session) = ("2025-06-18", session);
    check(&peer.call("restart_service", json!({"name": "web"})), text("restart of web queued"));
}

#[test]
fn a_session_that_was_ended_or_never_given_is_not_found() {
    let mut peer = http(LEGACY).fixture();
    let request = echo(&mut peer);
    check_http(
        &peer,
        &request.clone().with("mcp-session-id", "made-up"),
        404,
        error(404, "*initialize*"),
    );
    peer.hold("hold", "gate");
    assert_eq!(peer.identify(Request::new("DELETE", "/mcp")).send(peer.address()).status, 204);
    check_http(&peer, &request, 404, error(404, "*initialize*"));
    let answer = peer.post(&json!({"jsonrpc": "2.0", "id": "late", "result": {}}));
    check_http(&peer, &answer, 404, json!({"id": null, "error": {"code": 404}}));
    peer.initialize();
    peer.await_count("gate stopped");
}

#[test]
fn a_quiet_call_becomes_a_stream_that_proxies_neither_buffer_nor_time_out() {
    for era in [MODERN, LEGACY] {
        let mut peer =
            http(era).start(example("fixture").args(["--limit", "keep-alive-seconds=1"]));
        let message = peer.call_message("hold", json!({"gate": "gate"}));
        let mut connection = Connection::open(peer.address());
        connection.write(peer.post(&message).bytes());
        let head = connection.head();
        assert!(head.is_stream());
        assert_eq!(head.header("x-accel-buffering"), Some("no"));
        for _ in 0..2 {
            assert!(connection.chunk().unwrap().starts_with(':'));
        }
        peer.call("count", json!({"name": "gate"}));
        let rest: String = std::iter::from_fn(|| connection.chunk()).collect();
        check(&crate::support::http::events(&rest).into(), json!([text("passed gate")]));
    }
}

#[test]
fn a_foreign_host_a_foreign_origin_and_plain_text_run_nothing() {
    for era in [MODERN, LEGACY] {
        let mut peer = http(era).fixture();
        let message = peer.call_message("count", json!({"name": "ran"}));
        for (header, value, status, words) in [
            ("host", "pi.test:8080", 403, "*--allow-host*"),
            ("host", "localhost.other.test", 403, "*--allow-host*"),
            ("origin", "http://localhost.other.test", 403, "*--allow-origin*"),
            ("origin", "null", 403, "*--allow-origin*"),
            ("content-type", "text/plain", 415, "*application/json*"),
        ] {
            let request = peer.post(&message).with(header, value);
            check_http(&peer, &request, status, error(status.into(), words));
        }
        assert_eq!(peer.counts(), json!({}));
        for (header, value) in [
            ("host", "[::1]:8080"),
            ("host", "[::1]"),
            ("host", "LocalHost:1"),
            ("origin", "http://localhost:6274"),
            ("content-type", "Application/JSON; charset=utf-8"),
        ] {
            let request = echo(&mut peer).with(header, value);
            check_http(&peer, &request, 200, text("hi"));
        }
    }
}

const TOKEN: &str = "0123456789abcdef0123456789abcdef";

/// The demo behind a token, with a name and an origin allowed.
fn published(era: &'static str) -> Peer {
    let options = ["--allow-host", "pi.test", "--allow-origin", "https://app.test"];
    let mut peer = http(MODERN).start(example("demo").args(options).env("MCP_AUTH_TOKEN", TOKEN));
    (peer.token, peer.mode.revision) = (TOKEN, era);
    if era != MODERN {
        peer.initialize();
    }
    peer
}

#[test]
fn a_proxys_host_is_served_once_it_is_allowed_and_the_caller_authenticated() {
    for era in [MODERN, LEGACY] {
        let mut peer = published(era);
        let request = echo(&mut peer).with("host", "pi.test:8080");
        check_http(&peer, &request, 200, text("hi"));
        check_http(&peer, &request.without("authorization"), 401, error(401, "*"));
    }
}

#[test]
fn a_preflight_from_an_allowed_origin_needs_no_token() {
    let peer = published(MODERN);
    let request = Request::new("OPTIONS", "/mcp")
        .with("origin", "https://app.test")
        .with("access-control-request-method", "POST")
        .with("access-control-request-headers", "mcp-param-region");
    let response = request.send(peer.address());
    assert_eq!(response.status, 204);
    assert_eq!(response.header("access-control-allow-origin"), Some("https://app.test"));
    let allowed: Vec<_> =
        response.header("access-control-allow-headers").unwrap().split(", ").collect();
    for name in "authorization content-type mcp-method mcp-name mcp-protocol-version mcp-session-id mcp-param-region".split(' ') {
        assert!(allowed.contains(&name), "{name} is not among {allowed:?}");
    }
    check_http(&peer, &request.with("origin", "https://other.test"), 403, error(403, "*"));
}

#[test]
fn a_parameter_header_must_agree_with_its_argument() {
    let mut peer = http(MODERN).fixture();
    let cases = json!([
        ["query", {"region": "eu"}, {"Region": "eu"}, true],
        ["query", {"region": "eu", "rows": 1u64 << 53}, {"Region": "eu", "Rows": "9007199254740992"}, false],
        ["query", {"region": "eu", "rows": u64::MAX}, {"Region": "eu", "Rows": "18446744073709551615"}, false],
        ["query", {"region": "eu"}, {"REGION": "eu", "Unknown": "x"}, true],
        ["query", {"region": "é "}, {"Region": "=?base64?w6kg?="}, true],
        ["query", {"region": "eu", "rows": -5, "dry": true}, {"Region": "eu", "Rows": "-5", "Dry": "true"}, true],
        ["query", {"region": "eu", "rows": null}, {"Region": "eu"}, true],
        ["query", {"region": "eu", "place": {"zone": "b"}}, {"Region": "eu", "Zone": "b"}, true],
        ["raw", {"shard": "s"}, {"Shard": "s"}, true],
        ["query", {"region": "eu"}, {}, false],
        ["query", {"region": "eu"}, {"Region": "EU"}, false],
        ["query", {"region": "eu"}, {"Region": "=?base64?ZX!=?="}, false],
        ["query", {"region": "eu"}, {"Region": "eu", "Rows": "5"}, false],
        ["query", {"region": "eu", "rows": 6}, {"Region": "eu", "Rows": "5"}, false],
        ["query", {"region": "eu", "dry": true}, {"Region": "eu", "Dry": "false"}, false],
        ["query", {"region": "eu", "place": {"zone": "b"}}, {"Region": "eu"}, false],
        ["raw", {"shard": "s"}, {"Shard": "t"}, false],
    ]);
    for case in cases.as_array().unwrap() {
        let message = peer.call_message(case[0].as_str().unwrap(), case[1].clone());
        let mut request = peer.post(&message);
        for (name, value) in case[2].as_object().unwrap() {
            request = request.with(&format!("Mcp-Param-{name}"), value.as_str().unwrap());
        }
        match case[3] == true {
            true => check_http(&peer, &request, 200, text("*")),
            false => check_http(&peer, &request, 400, error(-32020, "*Mcp-Param-*")),
        };
    }
    let hidden = peer.call_message("query", json!({"region": "eu", "place": r#"{"zone":"b"}"#}));
    let request = peer.post(&hidden).with("mcp-param-region", "eu");
    check_http(&peer, &request, 400, error(-32602, "*quoted*"));
    check(&http(LEGACY).fixture().call("query", json!({"region": "eu"})), text("eu *"));
}

#[test]
fn the_name_header_mirrors_a_prompts_name_and_a_resources_uri() {
    let mut peer = http(MODERN).fixture();
    for (method, params) in [
        ("prompts/get", json!({"name": "review", "arguments": {"code": "x"}})),
        ("resources/read", json!({"uri": "doc://readme"})),
    ] {
        let message = peer.message(method, params);
        check_http(&peer, &peer.post(&message), 200, json!({"result": {}}));
        check_http(
            &peer,
            &peer.post(&message).with("mcp-name", "other"),
            400,
            error(-32020, "*Mcp-Name*"),
        );
    }
}

#[test]
fn a_sessions_stream_ends_when_another_replaces_it_or_the_session_ends() {
    let peer = http(LEGACY).fixture();
    let get = peer.identify(Request::new("GET", "/mcp").with("accept", "text/event-stream"));
    let [mut first, mut second] = [(); 2].map(|()| {
        let mut connection = Connection::open(peer.address());
        connection.write(get.bytes());
        assert!(connection.head().is_stream());
        connection
    });
    // An open stream has a comment every five seconds, so ten chunks would take too long.
    let ends = |stream: &mut Connection| (0..10).any(|_| stream.chunk().is_none());
    assert!(ends(&mut first));
    peer.identify(Request::new("DELETE", "/mcp")).send(peer.address());
    assert!(ends(&mut second));

    let fixed = http(LEGACY).demo();
    check_http(&fixed, &fixed.identify(get), 405, error(405, "*POST*"));
}

#[test]
fn a_head_request_that_is_refused_before_its_body_gets_no_body() {
    let peer = http(MODERN).fixture();
    let mut connection = Connection::open(peer.address());
    connection.write("HEAD /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n");
    let response = std::io::read_to_string(connection.0).unwrap();
    assert!(response.starts_with("HTTP/1.1 405 ") && response.ends_with("\r\n\r\n"), "{response}");
}
