//! Pre-steps that branch, check policy or build their own forms, tested as an author would.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;

use mcplet::json::JsonBuf;
use mcplet::testing::Client;
use mcplet::{Ask, Call, Confirmed, Refusal, Result, Schema, Server, tool};
use serde_json::{Value, json};

use crate::check::{check, error, failure, parse, text};
use crate::peer::{LEGACY, MODERN, accept};

#[derive(Schema)]
struct Reason {
    why: String,
}

fn approve(ask: &mut Ask<'_>, name: &str) -> Result<String> {
    match name {
        "root" => Err("root is protected".into()),
        "scratch" => Ok("unasked".into()),
        _ => {
            let Reason { why } = ask.form("reason", "Why?")?;
            ask.confirm("sure", &format!("Delete {name} because {why}?"))?;
            Ok(why)
        }
    }
}

#[tool(destructive)]
fn delete(call: &Call, name: &str, #[ask(|ask| approve(ask, name))] why: String) -> String {
    call.progress(1.0, None, "");
    format!("deleted {name}: {why}")
}

const DISKS: &str =
    r#"{"type": "object", "properties": {"disk": {"type": "string", "enum": ["a"]}}}"#;

#[tool]
fn pick(
    #[ask(|ask| ask.raw_form("disk", "Which?", DISKS))] choice: Result<JsonBuf, Refusal>,
) -> String {
    choice.map_or_else(|refusal| format!("{refusal:?}"), |content| content.to_string())
}

/// Asks about a number that is another in each round.
#[tool]
fn purge(
    #[state] files: &AtomicU32,
    #[ask(|ask| ask.confirm("sure", &format!("Purge {}?", files.fetch_add(1, SeqCst))))]
    _sure: Confirmed,
) -> String {
    format!("purged {files:?}")
}

static SERVER: Server =
    Server::new("pre-steps", "1").tools(&[delete::TOOL, pick::TOOL, purge::TOOL]);

/// A client that gives these answers, and fails on any other question.
fn client(revision: &str, script: Value) -> Client {
    Client::new(&SERVER).revision(revision).answering_with(move |question| {
        let question = parse(question);
        script
            .get(question["message"].as_str().unwrap())
            .expect("the question is expected")
            .to_string()
    })
}

#[test]
fn a_pre_step_may_refuse_skip_its_questions_or_build_one_on_another() {
    for revision in [MODERN, LEGACY] {
        let mut client = client(
            revision,
            json!({
                "Why?": accept(json!({"why": "old"})),
                "Delete logs because old?": accept(json!({"confirm": true})),
                "Delete mail because old?": {"action": "decline"},
            }),
        );
        for (name, expected, runs) in [
            ("root", failure("root is protected"), 0),
            ("scratch", text("deleted scratch: unasked"), 1),
            ("logs", text("deleted logs: old"), 1),
            ("mail", failure("Nothing was done.*"), 0),
        ] {
            check(&parse(client.call("delete", &json!({"name": name}).to_string())), expected);
            assert_eq!(client.notifications().len(), runs, "each run reports progress once");
        }
    }
}

#[test]
fn a_raw_form_is_sent_as_it_is_and_its_answer_comes_back_unchecked() {
    for revision in [MODERN, LEGACY] {
        let mut client = Client::new(&SERVER).revision(revision).answering_with(|question| {
            assert_eq!(parse(question)["requestedSchema"], parse(DISKS));
            accept(json!({"disk": 5})).to_string()
        });
        assert_eq!(client.call("pick", "{}").text(), r#"{"disk":5}"#);
        assert_eq!(Client::new(&SERVER).revision(revision).call("pick", "{}").text(), "Dismissed");
    }
}

#[test]
fn a_yes_does_not_carry_over_to_a_question_that_has_changed() {
    for revision in [MODERN, LEGACY] {
        let client = Client::new(&SERVER).revision(revision).answering(r#"{"confirm": true}"#);
        check(&parse(client.state(AtomicU32::new(0)).call("purge", "{}")), error(-32602, "*"));
    }
}

fn serving(tool: mcplet::Tool) -> Client {
    Client::new(Box::leak(Box::new(Server::new("one", "1").tools(vec![tool].leak()))))
}

#[test]
fn the_user_is_sent_only_to_a_web_page() {
    #[tool]
    fn visit(
        url: &str,
        #[ask(|ask| ask.url("go", "Go?", url))] went: Result<(), Refusal>,
    ) -> String {
        format!("{url} {went:?}")
    }
    let visit = |url| parse(serving(visit::TOOL).call("visit", &json!({"url": url}).to_string()));
    for url in ["https://a.test/in?x=%20#y", "http://localhost:8080", "HTTPS://a.test/é?a={b}"] {
        check(&visit(url), text("* Err(Dismissed)"));
    }
    for url in ["", "/in", "a.test", "https://", "https:///in", "https://a b", "javascript:go()"] {
        check(&visit(url), error(-32603, "*`go`*URL*"));
    }
}

#[test]
fn a_raw_form_must_be_one_that_the_client_can_show() {
    #[tool]
    fn fill(
        schema: &str,
        #[ask(|ask| ask.raw_form("form", "Fill?", schema))] filled: Result<JsonBuf, Refusal>,
    ) -> String {
        format!("{schema} {}", filled.is_ok())
    }
    let of = |field: Value| json!({"type": "object", "properties": {"a": field}});
    let list = of(json!({"type": "array", "items": {"type": "string", "enum": ["x"]}}));
    let unfit = error(-32603, "*`form`*flat*");
    for (revision, schema, expected) in [
        (LEGACY, list.clone(), text("* false")),
        ("2025-06-18", list, error(-32021, "*")),
        ("2025-06-18", of(json!({"type": "integer"})), text("* false")),
        (MODERN, json!([]), unfit.clone()),
        (MODERN, json!({"type": "object"}), unfit.clone()),
        (MODERN, of(json!({"type": "object"})), unfit.clone()),
        (MODERN, of(json!({"type": "array", "items": {"type": "object"}})), unfit),
    ] {
        let arguments = json!({"schema": schema.to_string()}).to_string();
        check(&parse(serving(fill::TOOL).revision(revision).call("fill", &arguments)), expected);
    }
}

#[test]
#[expect(deprecated)]
fn a_model_is_sent_no_link_and_no_embedded_resource() {
    use mcplet::{Content, Contents, Message, Sampling};
    fn sample(ask: &mut Ask<'_>, link: bool) -> Result<String> {
        let content = match link {
            true => Content::link("doc://a", "a", "", ""),
            false => Content::resource("doc://a", Contents::text("a")),
        };
        Ok(ask.sample("model", &Sampling::new([Message::user(content)], 9))?.text)
    }
    #[tool]
    fn consult(link: bool, #[ask(|ask| sample(ask, link))] said: String) -> String {
        format!("{link} {said}")
    }
    for arguments in [r#"{"link": true}"#, r#"{"link": false}"#] {
        let reply = serving(consult::TOOL).call("consult", arguments);
        check(&parse(reply), error(-32603, "*`model`*text, images or audio*"));
    }
}

#[test]
fn an_answer_that_both_accepts_and_declines_is_not_consent() {
    for answer in [
        r#"{"action": "accept", "action": "decline", "content": {}}"#,
        r#"{"action": "decline", "action": "accept", "content": {}}"#,
        r#"{"action": "accept", "content": {}, "content": {"disk": "a"}}"#,
    ] {
        let mut client = Client::new(&SERVER).answering_with(move |_| answer.into());
        check(&parse(client.call("pick", "{}")), error(-32600, "*stands twice"));
    }
}

#[test]
fn a_pre_step_can_keep_its_line_breaks_and_no_other_control() {
    #[tool]
    fn wipe(
        #[ask(|ask| ask.keep_line_breaks().confirm("all", "Wipe?\n- a\r"))] _sure: Confirmed,
    ) -> &'static str {
        "wiped"
    }
    let mut client = serving(wipe::TOOL).answering_with(|question| {
        assert_eq!(parse(question.raw())["message"], "Wipe?\n- a\\r");
        accept(json!({"confirm": true})).to_string()
    });
    assert_eq!(client.call("wipe", "{}").text(), "wiped");
}
