//! Messages of every kind against the JSON Schema that the MCP project publishes for each revision.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use crate::check::parse;
use crate::peer::{MODERN, Peer, REVISIONS, modes};
use crate::support::process::example;
use crate::validator::validate;

/// Has the fixture send everything that it can. What a revision lacks comes back as an error.
fn converse(peer: &mut Peer) {
    if peer.mode.is_modern() {
        let filter = json!({"toolsListChanged": true, "promptsListChanged": true,
            "resourcesListChanged": true, "resourceSubscriptions": ["doc://readme"]});
        let listen = peer.message("subscriptions/listen", json!({"notifications": filter}));
        peer.send(listen);
        peer.receive();
    } else {
        peer.open_stream();
    }
    let meta = json!({"progressToken": "t", "io.modelcontextprotocol/logLevel": "debug"});
    let requests = json!([
        ["server/discover", {}],
        ["ping", {}],
        ["logging/setLevel", {"level": "debug"}],
        ["resources/subscribe", {"uri": "doc://readme"}],
        ["resources/unsubscribe", {"uri": "doc://logo"}],
        ["tools/list", {}],
        ["tools/list", {"cursor": "20"}],
        ["prompts/list", {}],
        ["resources/list", {}],
        ["resources/templates/list", {}],
        ["resources/read", {"uri": "doc://readme"}],
        ["resources/read", {"uri": "doc://logo"}],
        ["resources/read", {"uri": "doc://diary"}],
        ["resources/read", {"uri": "doc://nothing"}],
        ["prompts/get", {"name": "review", "arguments": {"code": "x"}}],
        ["prompts/get", {"name": "greet"}],
        ["completion/complete", {"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "tone", "value": ""}}],
        ["tools/call", {"name": "echo", "arguments": {"text": "hi"}}],
        ["tools/call", {"name": "restart", "arguments": {"name": "web"}}],
        ["tools/call", {"name": "in_turn", "arguments": {"rounds": 2}}],
        ["tools/call", {"name": "report", "_meta": meta}],
        ["tools/call", {"name": "echo", "requestState": "forged"}],
    ]);
    for request in requests.as_array().unwrap() {
        peer.request(request[0].as_str().unwrap(), request[1].clone());
    }
    for tool in "echo every_content describe_call raw crash nothing register choose visit at_once must_be_job".split(' ') {
        peer.call(tool, json!({}));
    }
    for (tool, arguments) in [
        ("touch", json!({"uri": "doc://readme"})),
        ("switch", json!({"list": "tools", "on": true})),
        ("switch", json!({"list": "prompts", "on": true})),
        ("switch", json!({"list": "resources", "on": true})),
    ] {
        peer.notices.clear();
        peer.call(tool, arguments);
        peer.notice();
    }
    if peer.mode.revision == "2025-03-26" {
        let batch = json!([peer.message("ping", json!({})), peer.message("unheard/of", json!({}))]);
        peer.send(batch);
        peer.receive();
    }
    // Earlier schemas have no form for an error whose request had no readable id.
    if peer.mode.revision >= "2025-11-25" {
        peer.send("{oops");
        peer.receive();
    }
    if peer.mode.is_modern() {
        peer.capabilities = json!({});
        peer.call("visit", json!({}));
        let mut future = peer.message("tools/list", json!({}));
        future["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2027-01-01".into();
        peer.exchange(&future);
        if !peer.mode.http {
            peer.process.close_stdin();
            peer.receive();
        }
    }
}

/// The most exact definition that a message must fit, and the part that must fit it.
fn definition<'a>(revision: &str, method: &str, message: &'a Value) -> (&'static str, &'a Value) {
    if let Some(result) = message.get("result") {
        let name = match method {
            _ if result["resultType"] == "input_required" => "InputRequiredResult",
            "initialize" => "InitializeResult",
            "server/discover" => "DiscoverResult",
            "subscriptions/listen" => "SubscriptionsListenResult",
            "tools/list" => "ListToolsResult",
            "tools/call" => "CallToolResult",
            "prompts/list" => "ListPromptsResult",
            "prompts/get" => "GetPromptResult",
            "resources/list" => "ListResourcesResult",
            "resources/templates/list" => "ListResourceTemplatesResult",
            "resources/read" => "ReadResourceResult",
            "completion/complete" => "CompleteResult",
            _ => "EmptyResult",
        };
        return (name, result);
    }
    let name = match message["error"]["code"].as_i64() {
        Some(-32020) if revision == MODERN => "HeaderMismatchError",
        Some(-32021) if revision == MODERN => "MissingRequiredClientCapabilityError",
        Some(-32022) if revision == MODERN => "UnsupportedProtocolVersionError",
        Some(_) if revision >= "2025-11-25" => "JSONRPCErrorResponse",
        Some(_) => "JSONRPCError",
        None if message.is_array() => "JSONRPCBatchResponse",
        None if message["id"].is_null() => "ServerNotification",
        None => "ServerRequest",
    };
    (name, message)
}

#[test]
#[ignore = "needs MCPLET_TEST_DATA, a directory that holds schema/REVISION.json"]
fn every_kind_of_message_fits_the_schema_of_its_revision() {
    for mode in modes(&REVISIONS) {
        let root = parse(crate::outside_data(&format!("schema/{}.json", mode.revision)));
        let definitions = root.get("$defs").unwrap_or(&root["definitions"]);
        let mut peer = mode.start(example("fixture").args(["--limit", "page-size=20"]));
        converse(&mut peer);
        let mut seen = BTreeSet::new();
        for (method, message) in &peer.transcript {
            for (name, part) in
                [("JSONRPCMessage", message), definition(mode.revision, method, message)]
            {
                if let Err(why) = validate(&root, definitions.get(name).expect(name), part) {
                    panic!("{message}\nis no {name}: {why}");
                }
                seen.insert(name);
            }
        }
        println!("{} messages fit {seen:?}", peer.transcript.len());
        assert!(seen.len() >= 14);
    }
}
