//! What one caller began is that caller's alone, under any of their tokens.

use serde_json::{Value, json};

use crate::support::http::Request;
use crate::{Protected, call, handshake_request, request, text};

/// A server, and tokens for alice, for alice again, and for bob.
fn start() -> (Protected, [String; 3]) {
    let (server, key) = Protected::with_key(&[]);
    let tokens = [("alice", "1"), ("alice", "2"), ("bob", "3")].map(|(name, id)| {
        key.token(json!({"sub": name, "jti": id, "scope": "notes:read notes:write"}))
    });
    (server, tokens)
}

#[test]
fn a_request_state_opens_only_for_its_caller() {
    let (server, [alice, renewed, bob]) = start();
    let asked = server.send(&alice, call("erase")).json()["result"].take();
    let key = asked["inputRequests"].as_object().unwrap().keys().next().unwrap();
    let answers = json!({ key: {"action": "accept", "content": {"confirm": true}} });
    let retry = request(
        "tools/call",
        json!({"name": "erase", "requestState": asked["requestState"], "inputResponses": answers}),
    );
    assert_eq!(server.send(&bob, retry.clone()).json()["error"]["code"], -32602);
    assert_eq!(text(&server.send(&renewed, retry)), "erased");
}

#[test]
fn a_session_serves_only_its_caller() {
    let (server, [alice, renewed, bob]) = start();
    let client = json!({"name": "test", "version": "1"});
    let params = json!({"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client});
    let opened = server.send(&alice, handshake_request("initialize", params));
    let session = opened.header("mcp-session-id").unwrap();
    let whoami = handshake_request("tools/call", json!({"name": "whoami"}));
    let [whoami, end] =
        [whoami, Request::new("DELETE", "/mcp")].map(|it| it.with("mcp-session-id", session));
    assert_eq!(server.send(&bob, whoami.clone()).status, 404);
    assert_eq!(server.send(&bob, end).status, 404);
    assert_eq!(text(&server.send(&renewed, whoami)), "alice");
}

#[test]
fn a_task_exists_only_for_its_caller() {
    let (server, [alice, renewed, bob]) = start();
    let id = server.send(&alice, call("watch")).json()["result"]["taskId"].take();
    let about = |token, method| -> Value {
        server.send(token, request(method, json!({"taskId": id, "inputResponses": {}}))).json()
    };
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(about(&bob, method)["error"]["code"], -32602, "{method}");
    }
    assert_eq!(about(&renewed, "tasks/get")["result"]["status"], "working");
}

#[test]
fn a_client_that_acts_for_itself_is_never_the_user_of_the_same_name() {
    let (server, key) = Protected::with_key(&[]);
    let alice = key.token(json!({"client_id": "editor"}));
    server.accepts(&alice);
    let id = server.send(&alice, call("watch")).json()["result"]["taskId"].take();
    for claims in [
        json!({"sub": null, "client_id": "alice"}),
        json!({"sub": "alice", "client_id": "alice"}),
        json!({"sub": null, "azp": "alice"}),
    ] {
        let token = key.token(claims);
        assert_eq!(server.caller(&token).as_deref(), Ok("client_id:alice"));
        let reply = server.send(&token, request("tasks/get", json!({"taskId": id}))).json();
        assert_eq!(reply["error"]["code"], -32602);
    }
    server.refuses(&key.token(json!({"sub": "client_id:alice"})), "kept for clients");
}
