//! Any bytes, as a message in each era, get one well-formed reply with the request's id, or none.

use std::cell::RefCell;

use mcplet::json::{Json, Kind};
use mcplet::testing::Client;
use mcplet::{Call, Confirmed, Limit, Schema, Server, prompt, resource, tool};

#[derive(Schema)]
enum Shade {
    Light,
    Dark,
}

#[derive(Schema)]
struct Dot {
    x: f64,
    shade: Option<Shade>,
    tags: Vec<String>,
}

/// Say the text back.
#[tool(read_only)]
pub async fn echo(#[arg(header = "Text")] text: &str) -> &str {
    text
}

/// Return the first dot.
#[tool(read_only)]
async fn first(
    call: &Call,
    #[arg(min = 1, max = 3)] dots: Vec<Dot>,
    #[arg(default = 2, max = 9)] steps: u8,
) -> Dot {
    call.progress(0.0, Some(steps.into()), "begun");
    dots.into_iter().next().unwrap()
}

/// Ask first.
#[tool(idempotent)]
async fn erase(name: &str, #[ask("Erase {name}?")] _sure: Confirmed) -> String {
    format!("erased {name}")
}

#[prompt]
async fn paint(shade: Shade, coats: Option<i32>) -> String {
    format!("{} {coats:?}", matches!(shade, Shade::Dark))
}

#[resource("notes://{id}")]
async fn note(id: u32) -> String {
    id.to_string()
}

#[expect(deprecated, reason = "logging has a method to fuzz")]
static SERVER: Server = Server::new("fuzz", "1")
    .tools(&[echo::TOOL, first::TOOL, erase::TOOL])
    .prompts(&[paint::PROMPT])
    .resources(&[note::RESOURCE])
    .resource_updates()
    .logging()
    .limit(Limit::PageSize, 2)
    .limit(Limit::Listeners, 64);

/// A session with batches and one with questions. A stateless message needs neither.
const REVISIONS: [&str; 2] = ["2025-03-26", "2025-11-25"];

fn open(client: &mut Client, revision: &str) {
    let params = format!(
        r#"{{"protocolVersion":"{revision}","capabilities":{{"elicitation":{{}}}},"clientInfo":{{"name":"fuzz","version":"1"}}}}"#
    );
    assert!(!client.request("initialize", &params).is_error());
}

thread_local! {
    static CLIENTS: RefCell<[Client; 2]> = RefCell::new(REVISIONS.map(|revision| {
        let mut client = Client::new(&SERVER).revision(revision).answering(r#"{"confirm":true}"#);
        open(&mut client, revision);
        client
    }));
}

pub fn check(input: &[u8]) {
    CLIENTS.with_borrow_mut(|clients| {
        for (client, revision) in clients.iter_mut().zip(REVISIONS) {
            let reply = String::from_utf8(client.send(input).to_vec()).unwrap();
            check_reply(Json::parse(input).ok(), reply.trim_end());
            client.notifications();
            if reply.contains("protocolVersion\":") {
                open(client, revision);
            }
        }
    });
}

fn check_reply(message: Option<Json<'_>>, reply: &str) {
    let member = |key| message.and_then(|message| message.get(key));
    let is_response = member("result").or(member("error")).is_some();
    let id = member("id").filter(|id| matches!(id.kind(), Kind::String | Kind::Number));
    if reply.is_empty() {
        let is_request = id.is_some() && member("method").is_some_and(|it| !it.is_null());
        return assert!(message.is_some() && (is_response || !is_request), "no reply");
    }
    assert!(!reply.contains(['\n', '\r']), "{reply}");
    let reply = Json::parse(reply).unwrap();
    for reply in reply.items().chain(Some(reply).filter(|it| it.kind() != Kind::Array)) {
        assert!(reply.get("jsonrpc").unwrap().is("2.0"));
        let parts = ["result", "error", "method"].map(|key| reply.get(key));
        assert_eq!(parts.iter().flatten().count(), 1, "{reply}");
        assert!(parts[1].is_none_or(|it| it.get("code").unwrap().as_i64().unwrap() != -32603));
    }
    if let (Some(id), Some(echoed)) = (id, reply.get("id").filter(|it| !it.is_null())) {
        assert!(
            id.raw() == echoed.raw() || id.as_str().is_some_and(|id| echoed.is(&id)),
            "{reply}"
        );
    } else {
        assert!(reply.get("result").is_none(), "a result for no id: {reply}");
    }
}
