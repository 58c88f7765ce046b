//! JSON-RPC itself: ids, malformed messages, batches, and the choice of a revision.

use serde_json::{Value, json};

use crate::check::{check, error, parse, structured, text};
use crate::peer::{LEGACY, MODERN, Peer, REVISIONS, everywhere, modes};
use crate::support::http::Request;

/// Sends `body` under the headers of `request`, and returns the reply as it was spelt.
fn exchange_text(peer: &mut Peer, request: &Value, body: String) -> String {
    if peer.mode.http {
        return Request { body, ..peer.post(request) }.send(peer.address()).body;
    }
    peer.send(body);
    peer.process.stdout.line().unwrap()
}

#[test]
fn a_string_id_and_a_number_id_are_two_requests() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        let [quoted, number] = [(json!("7000"), "a"), (json!(7000), "b")].map(|(id, gate)| {
            let mut request = peer.call_message("hold", json!({"gate": gate}));
            request["id"] = id;
            peer.send(&request);
            peer.await_count(&format!("{gate} started"));
            request
        });
        peer.cancel(&number);
        peer.await_count("b stopped");
        let reply = peer.release("a");
        check(&reply, text("passed a"));
        assert_eq!(reply["id"], quoted["id"]);
    }
}

#[test]
fn an_id_comes_back_as_it_was_spelt() {
    let ids = ["0", "-1", "7", r#""7""#, r#""""#, "1.0", "1e2", r#""\u0041\n""#, &"9".repeat(40)];
    for mode in everywhere() {
        let mut peer = mode.demo();
        let mut request = peer.call_message("echo", json!({"text": "hi"}));
        request["id"] = "ID".into();
        for id in ids {
            let body = request.to_string().replace(r#""ID""#, id);
            let reply = exchange_text(&mut peer, &request, body);
            assert!(reply.contains(&format!(r#""id":{id},"#)), "{id} in {reply}");
            check(&parse(reply), text("hi"));
        }
    }
}

#[test]
fn a_malformed_call_is_refused_and_runs_nothing() {
    let id = r#""id":"ID""#;
    let cases = [
        (id, r#""id":null"#, -32600, "*id*string or an integer*"),
        (id, r#""id":1.5"#, -32600, "*id*string or an integer*"),
        (id, r#""id":[1]"#, -32600, "*id*string or an integer*"),
        (id, r#""id":1,"id":2"#, -32600, "*\"id\" stands twice*"),
        (r#""jsonrpc":"2.0""#, r#""jsonrpc":"1.0""#, -32600, "*jsonrpc*"),
        (r#""method""#, r#""Method""#, -32600, "*needs a \"method\"*"),
        (r#""name":"count""#, r#""name":"echo","name":"count""#, -32600, "*\"name\" stands twice*"),
        (r#""name":"count""#, r#""n\u0061me":"echo","name":"count""#, -32600, "*stands twice*"),
        (r#""name":"count""#, r#""Name":"count""#, -32602, "*needs `name`*"),
        (r#""arguments":"#, r#""arguments":{},"arguments":"#, -32600, "*stands twice*"),
        (r#"{"name":"ran"}"#, "[]", -32602, "`arguments` must be an object"),
        (r#""ran""#, "'ran'", -32700, "*not JSON*"),
        (r#""ran""#, &"[".repeat(100_000), -32700, "*json-depth*"),
    ];
    for mode in everywhere() {
        let mut peer = mode.fixture();
        let mut request = peer.call_message("count", json!({"name": "ran"}));
        request["id"] = "ID".into();
        for (part, replacement, code, message) in cases {
            peer.send(request.to_string().replace(part, replacement));
            check(&peer.receive(), error(code, message));
        }
        assert_eq!(peer.counts(), json!({}));
    }
}

#[test]
fn absent_and_null_parameters_are_read_as_empty() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        for params in [json!({"name": "counts"}), json!({"name": "counts", "arguments": null})] {
            check(&peer.request("tools/call", params), structured(json!({})));
        }
        let touched = peer.call("touch", json!({"uri": "doc://readme", "times": null}));
        check(&touched, json!({"result": {"content": [], "isError": null}}));
        if !mode.is_modern() {
            for params in ["", r#","params":null"#, r#","params":{"cursor":null,"_meta":null}"#] {
                peer.send(format!(r#"{{"jsonrpc":"2.0","id":1,"method":"tools/list"{params}}}"#));
                assert!(peer.receive()["result"]["tools"].is_array());
            }
        }
    }
}

#[test]
fn responses_and_unknown_notifications_get_no_reply() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        peer.send(r#"{"jsonrpc":"2.0","id":5,"result":{}}"#);
        peer.send(r#"{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"no"}}"#);
        peer.send(r#"{"jsonrpc":"2.0","method":"notifications/unheard_of"}"#);
        peer.send(
            r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}"#,
        );
        peer.send(r#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"count","arguments":{"name":"x"}}}"#);
        assert_eq!(peer.counts(), json!({}));
    }
}

#[test]
fn unknown_methods_and_names_are_named_in_their_errors() {
    for mode in everywhere() {
        let mut peer = mode.demo();
        check(&peer.request("tools/cull", json!({})), error(-32601, "*`tools/cull`*"));
        check(&peer.call("Echo", json!({})), error(-32602, "*no tool named `Echo`"));
    }
}

#[test]
fn a_batch_is_served_only_on_the_revision_that_has_them() {
    for mode in modes(&REVISIONS) {
        let mut peer = mode.demo();
        let quick = peer.call_message("echo", json!({"text": "hi"}));
        let slow = peer.call_message("wait", json!({"ms": 20}));
        let notice = json!({"jsonrpc": "2.0", "method": "notifications/initialized"});
        peer.send(json!([quick, notice, slow, 5]));
        let mut reply = peer.receive();
        if mode.revision == "2025-03-26" {
            reply.as_array_mut().unwrap().sort_by_key(|reply| reply["id"].to_string());
            check(&reply, json!([text("hi"), text("waited 20 ms"), error(-32600, "*")]));
            peer.send(json!([notice]));
            peer.send("[]");
            reply = peer.receive();
        }
        check(&reply, error(-32600, "*batch*"));
        check(&peer.call("echo", json!({"text": "next"})), text("next"));
    }
}

#[test]
fn discovery_and_then_a_handshake_both_work_on_one_process() {
    for mode in modes(&[MODERN]) {
        let mut peer = mode.demo();
        let offer = json!({"supportedVersions": REVISIONS, "capabilities": {"tools": {}}});
        check(&peer.request("server/discover", json!({})), json!({"result": offer}));
        peer.mode.revision = LEGACY;
        peer.initialize();
        let legacy = peer.call("echo", json!({"text": "old"}));
        assert_eq!(legacy["result"], json!({"content": [{"type": "text", "text": "old"}]}));
        (peer.mode.revision, peer.session) = (MODERN, None);
        check(
            &peer.call("echo", json!({"text": "new"})),
            json!({"result": {"resultType": "complete"}}),
        );
    }
}

#[test]
fn a_handshake_never_agrees_on_a_revision_without_one() {
    for mode in modes(&[LEGACY]) {
        let mut peer = mode.demo();
        for wanted in [MODERN, "2027-01-01", "2024-01-01", ""] {
            let reply = peer.request("initialize", json!({"protocolVersion": wanted}));
            check(&reply, json!({"result": {"protocolVersion": LEGACY}}));
        }
    }
}

#[test]
fn the_opening_describes_the_server_and_what_it_offers() {
    let info = json!({"name": "fixture", "version": "1.2.3", "title": "Fixture",
        "description": "A server for tests.", "websiteUrl": "https://fixture.test/",
        "icons": [{"src": "https://fixture.test/i.png"}]});
    let changing = json!({"tools": {"listChanged": true}, "prompts": {"listChanged": true},
        "resources": {"listChanged": true, "subscribe": true}, "completions": {}, "logging": {}});
    for mode in everywhere() {
        let [fixture, demo] =
            [mode.fixture(), mode.demo()].map(|mut peer| match mode.is_modern() {
                true => peer.request("server/discover", json!({}))["result"].take(),
                false => peer.initialize()["result"].take(),
            });
        assert_eq!(demo["capabilities"], json!({"tools": {}}));
        check(&fixture, json!({"capabilities": changing, "instructions": "Try everything."}));
        check(
            &fixture,
            match mode.is_modern() {
                true => json!({"_meta": {"io.modelcontextprotocol/serverInfo": info}, "ttlMs": 0}),
                false => json!({"serverInfo": info, "resultType": null, "ttlMs": null}),
            },
        );
    }
}

#[test]
fn a_tool_sees_its_revision_its_client_and_its_trace() {
    let trace = "00-0af7651916cd43dd8448eb211c80319c-00f067aa0ba902b7-01";
    for mode in modes(&REVISIONS) {
        let params =
            json!({"name": "describe_call", "_meta": {"traceparent": trace, "baggage": "k=v"}});
        let seen = json!({"revision": mode.revision, "client": "tester 1.0", "caller": Value::Null,
            "trace": trace, "baggage": "k=v"});
        check(&mode.fixture().request("tools/call", params), structured(seen));
    }
}

#[test]
fn any_text_survives_the_trip_and_no_line_reader_can_split_it() {
    let awkward = "\0\u{1f}\"\\/\n\r\u{7f}\u{85}\u{2028}\u{2029}\u{feff}é😀".repeat(20_000);
    for mode in everywhere() {
        let mut peer = mode.demo();
        let request = peer.call_message("echo", json!({"text": awkward}));
        let reply = exchange_text(&mut peer, &request, request.to_string());
        assert!(!reply.contains(['\n', '\r', '\u{85}', '\u{2028}', '\u{2029}']));
        assert!(parse(reply)["result"]["content"][0]["text"] == awkward);

        let request = peer.call_message("echo", json!({"text": "LONE"}));
        let body = request.to_string().replace("LONE", r"a\ud83db");
        check(&parse(exchange_text(&mut peer, &request, body)), text("a\u{fffd}b"));
    }
}

#[test]
fn an_id_that_stands_twice_is_left_out_of_the_refusal_whatever_else_is_repeated() {
    static SERVER: mcplet::Server = mcplet::Server::new("bare", "1");
    let mut client = mcplet::testing::Client::new(&SERVER);
    for members in [r#""method":"ping","id":1,"id":2"#, r#""id":1,"id":2,"method":"ping""#] {
        let message = format!(r#"{{"jsonrpc":"2.0","method":"ping",{members}}}"#);
        let reply: serde_json::Value =
            serde_json::from_slice(client.send(message.as_bytes())).unwrap();
        assert_eq!((reply.get("id"), &reply["error"]["code"]), (None, &json!(-32600)));
    }
}

#[test]
fn lists_that_a_server_lacks_are_empty_in_the_handshake_era_and_unknown_after_it() {
    for mode in everywhere() {
        let mut peer = mode.demo();
        for (method, key) in [
            ("prompts/list", "prompts"),
            ("resources/list", "resources"),
            ("resources/templates/list", "resourceTemplates"),
        ] {
            let reply = peer.request(method, json!({}));
            if mode.is_modern() {
                check(&reply, error(-32601, &format!("*`{method}`*")));
            } else {
                assert_eq!(reply["result"], json!({key: []}));
            }
        }
    }
}
