//! What clients and models add to arguments without meaning anything by it, and what does count.

use mcplet::json::JsonBuf;
use mcplet::testing::Client;
use mcplet::{Confirmed, FromJson, Schema, Server, tool};
use serde_json::{Value, json};

use crate::check::{check, error, failure, parse, text};

#[derive(Schema, Debug)]
enum Order {
    Newest,
}

#[derive(Schema, Debug)]
struct Page {
    size: Option<u8>,
}

#[tool]
fn list(
    #[arg(default = 20)] limit: u32,
    all: Option<bool>,
    order: Option<Order>,
    tags: Option<Vec<String>>,
    page: Option<Page>,
    #[arg(default = "none")] word: &str,
) -> String {
    format!("{limit} {all:?} {order:?} {tags:?} {page:?} {word:?}")
}

#[tool]
fn strict(count: u8, #[arg(min = 1)] name: Option<String>, counts: Option<Vec<u8>>) -> String {
    format!("{count} {name:?} {counts:?}")
}

#[tool]
fn act(action: &str) -> String {
    action.into()
}

#[tool]
fn update(change: JsonBuf, #[ask("Apply it?")] _sure: Confirmed) -> String {
    change.to_string()
}

#[tool(input_schema = r#"{"type": "object"}"#)]
fn update_raw(#[ask("Apply it?")] _sure: Confirmed) -> &'static str {
    "applied"
}

static SERVER: Server = Server::new("leniency", "1").tools(&[
    list::TOOL,
    strict::TOOL,
    act::TOOL,
    update::TOOL,
    update_raw::TOOL,
]);

fn call(tool: &str, arguments: Value) -> Value {
    parse(Client::new(&SERVER).call(tool, &arguments.to_string()))
}

const NOTHING: &str = r#"20 None None None None "none""#;

#[test]
fn the_keys_that_n8n_and_gemini_cli_add_are_ignored() {
    let n8n =
        json!({"action": "sendMessage", "chatInput": "hi", "sessionId": "s", "toolCallId": "c1"});
    for added in [n8n, json!({"toolCallId": "c1"}), json!({"wait_for_previous": true})] {
        check(&call("list", added), text(NOTHING));
    }
    check(&call("act", json!({"action": "stop", "toolCallId": "c1"})), text("stop"));
}

#[test]
fn the_server_can_be_told_to_ignore_more_keys() {
    let mut setup = SERVER.setup();
    setup.ignore_argument("trace_id");
    let mut client = Client::with_setup(setup);
    check(&parse(client.call("list", r#"{"trace_id": [1]}"#)), text(NOTHING));
    check(
        &parse(client.call("list", r#"{"span_id": 1}"#)),
        failure("*`span_id` is not a known key*"),
    );
}

#[test]
fn any_other_unknown_key_is_still_refused() {
    for (arguments, key) in [
        (json!({"action": "stop"}), "action"),
        (json!({"sessionId": "s", "wait_for_previous": true}), "sessionId"),
        (json!({"chatInput": "hi"}), "chatInput"),
        (json!({"toolCallId": "c1", "limt": 1}), "limt"),
        (json!({"page": {"toolCallId": "c1"}}), "page.toolCallId"),
    ] {
        check(&call("list", arguments), failure(&format!("*`{key}` is not a known key*")));
    }
}

#[test]
fn an_empty_string_is_absent_where_it_cannot_be_a_value() {
    let blank = json!({"limit": "", "all": "", "order": "", "tags": "", "page": ""});
    check(&call("list", blank), text(NOTHING));
    check(&call("list", json!({"page": {"size": ""}})), text("*Some(Page { size: None })*"));
    check(&call("list", json!({"word": ""})), text(r#"20 None None None None """#));
}

#[test]
fn an_empty_string_is_refused_where_a_value_is_needed() {
    check(&call("strict", json!({"count": ""})), failure(r#"*`count` takes an integer*; got """#));
    check(&call("strict", json!({"count": 1, "name": ""})), failure("*`name` takes a string*"));
    check(&call("strict", json!({"count": 1, "counts": [""]})), failure("*`counts[0]` takes*"));
}

#[test]
fn a_saved_value_gets_neither_leniency() {
    for text in [r#"{"size": ""}"#, r#"{"toolCallId": "c1"}"#, r#"{"wait_for_previous": true}"#] {
        assert!(Page::from_json(text).is_err(), "{text}");
    }
    assert!(Option::<u8>::from_json(r#""""#).is_err());
    assert!(Vec::<Page>::from_json(r#"[{"size": ""}]"#).is_err());
}

#[test]
fn a_confirmation_does_not_cover_a_null_that_was_added_or_removed() {
    let yes = json!({"sure": {"action": "accept", "content": {"confirm": true}}});
    for (tool, asked, retried) in [
        ("update", json!({"change": {}}), json!({"change": {"owner": null}})),
        ("update", json!({"change": [{"owner": null}]}), json!({"change": [{}]})),
        ("update_raw", json!({}), json!({"owner": null})),
    ] {
        let mut client = Client::new(&SERVER);
        let mut send = |arguments: &Value, state: &Value| {
            let meta = json!({
                "io.modelcontextprotocol/protocolVersion": "2026-07-28",
                "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}},
            });
            let params = json!({"name": tool, "arguments": arguments, "requestState": state, "inputResponses": yes, "_meta": meta});
            let message =
                json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
            parse(str::from_utf8(client.send(message.to_string().as_bytes())).unwrap())
        };
        let state = send(&asked, &Value::Null)["result"]["requestState"].take();
        check(&send(&retried, &state), error(-32602, "*"));
        check(&send(&asked, &state), text("*"));
    }
}
