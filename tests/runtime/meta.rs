//! `_meta` on a tool and on a resource's contents.

use mcplet::testing::Client;
use mcplet::{Content, Contents, Message, Output, Schema, Server, prompt, resource, tool};
use serde_json::json;

use crate::check::{ask, each, parse};
use crate::peer::REVISIONS;

#[test]
fn claude_code_s_options_merge_with_the_author_s_meta_in_any_order() {
    #[tool(always_load, meta = r#"{ "a": [1] }"#, max_result_size_chars = 80_000)]
    fn merged() {}
    #[tool(requires_user_interaction, meta = "")]
    fn alone() {}
    #[tool]
    fn plain() {}
    static SERVER: Server =
        Server::new("meta", "1").tools(&[merged::TOOL, alone::TOOL, plain::TOOL]);

    let list = ask(&mut Client::new(&SERVER), "tools/list", json!({}));
    let expected = json!([
        {"a": [1], "anthropic/alwaysLoad": true, "anthropic/maxResultSizeChars": 80_000},
        {"anthropic/requiresUserInteraction": true},
        null,
    ]);
    assert_eq!(each(&list["result"]["tools"], "_meta"), expected);
}

#[test]
#[should_panic = "`anthropic/alwaysLoad` stands twice"]
fn a_key_in_both_an_option_and_meta_stops_start_up() {
    #[tool(always_load, meta = r#"{"anthropic/alwaysLoad": false}"#)]
    fn torn() {}
    static SERVER: Server = Server::new("meta", "1").tools(&[torn::TOOL]);
    Client::new(&SERVER).request("tools/list", "{}");
}

#[test]
fn contents_carry_their_meta_when_read_and_when_embedded() {
    #[derive(Schema)]
    #[arg(rename_all = "camelCase")]
    struct Ui {
        prefers_border: bool,
    }
    #[resource("ui://chart", mime_type = "text/html;profile=mcp-app")]
    fn chart() -> Contents {
        Contents::text("<p>").meta("ui", &Ui { prefers_border: true })
    }
    #[tool]
    fn show() -> Content {
        Content::resource("ui://chart", chart()).meta("outer", &1)
    }
    static SERVER: Server =
        Server::new("app", "1").tools(&[show::TOOL]).resources(&[chart::RESOURCE]);

    let meta = json!({"ui": {"prefersBorder": true}});
    for revision in REVISIONS {
        let mut client = Client::new(&SERVER).revision(revision);
        assert_eq!(parse(client.read("ui://chart"))["result"]["contents"][0]["_meta"], meta);
        let block = parse(client.call("show", "{}"))["result"]["content"][0].take();
        assert_eq!((&block["resource"]["_meta"], &block["_meta"]), (&meta, &json!({"outer": 1})));
    }
}

#[test]
fn a_nan_in_meta_or_in_json_contents_fails_the_call() {
    #[tool]
    fn call(place: &str) -> Output {
        let output = Output::text("done");
        match place {
            "result" => output.meta("score", &f64::NAN).meta("later", &1),
            "block" => output.with(Content::text("a").meta("score", &vec![f32::INFINITY])),
            _ => output.with(Content::resource("a://b", read(place))),
        }
    }
    #[resource("a://{place}")]
    fn read(place: &str) -> Contents {
        match place {
            "body" => Contents::json(&f64::NAN),
            _ => Contents::text("a").meta("score", &f64::NAN),
        }
    }
    #[prompt]
    fn say() -> Message {
        Message::user(Content::text("a").meta("score", &f64::NAN))
    }
    static SERVER: Server = Server::new("nan", "1")
        .tools(&[call::TOOL])
        .resources(&[read::RESOURCE])
        .prompts(&[say::PROMPT]);

    let words = "the result holds a NaN or an infinity, which JSON cannot carry";
    let mut client = Client::new(&SERVER);
    for place in ["result", "block", "body", "contents"] {
        let reply = client.call("call", &json!({"place": place}).to_string());
        assert!(reply.is_error(), "{place}: {reply}");
        assert_eq!(reply.text(), words);
    }
    for reply in [client.read("a://body"), client.read("a://contents"), client.prompt("say", "{}")]
    {
        assert_eq!(parse(reply)["error"], json!({"code": -32603, "message": words}));
    }
}
