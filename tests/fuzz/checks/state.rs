//! A request state carries any answer intact, opens once, and only unaltered and for its own call.

use std::cell::RefCell;

use mcplet::testing::Client;
use mcplet::{Ask, Confirmed, Result, Schema, Server, tool};
use serde_json::{Value, json};

#[derive(Schema)]
struct Reason {
    why: String,
}

/// Two rounds, so that the first answer travels in the second state.
fn ask_twice(ask: &mut Ask) -> Result<String> {
    let Reason { why } = ask.form("first", "Why?")?;
    let _: Confirmed = ask.form("second", "Sure?")?;
    Ok(why)
}

/// Say the name and the reason back.
#[tool(destructive)]
async fn erase(name: &str, #[ask(|ask| ask_twice(ask))] why: String) -> String {
    format!("{name}{why}")
}

static SERVER: Server = Server::new("fuzz", "1").tools(&[erase::TOOL]);

thread_local!(static CLIENT: RefCell<Client> = RefCell::new(Client::new(&SERVER)));

fn send(name: &str, state: Option<&str>, answers: &Value) -> Value {
    let meta = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {"elicitation": {"form": {}}},
    });
    let params = json!({
        "name": "erase",
        "arguments": {"name": name},
        "requestState": state,
        "inputResponses": answers,
        "_meta": meta,
    });
    let message = json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
    CLIENT.with_borrow_mut(|client| {
        serde_json::from_slice(client.send(message.to_string().as_bytes())).unwrap()
    })
}

/// The input is how far from the end to edit the token, how much to cut, and a text. The text is
/// the argument, the answer, a token of its own, and what the edit puts in.
pub fn check(input: &[u8]) {
    let [back, cut, text @ ..] = input else { return };
    let text = &*String::from_utf8_lossy(text);
    let state = |reply: Value| reply["result"]["requestState"].as_str().unwrap().to_owned();
    let first = state(send(text, None, &Value::Null));
    let reason = json!({"first": {"action": "accept", "content": {"why": text}}});
    let token = state(send(text, Some(&first), &reason));

    let yes = json!({"second": {"action": "accept", "content": {"confirm": true}}});
    let refused = |name, state| assert_eq!(send(name, Some(state), &yes)["error"]["code"], -32602);
    let end = token.len() - token.len() * usize::from(*back).pow(2) / 255usize.pow(2);
    let (before, after) = (&token[..end.saturating_sub(usize::from(cut % 4))], &token[end..]);
    let put: String = text.chars().take(usize::from(cut / 4 % 4)).collect();
    let (edited, other_name) = ([before, &put, after].concat(), format!("{text}."));
    for wrong in [text, before, &edited].into_iter().filter(|wrong| *wrong != token) {
        refused(text, wrong);
    }
    refused(&other_name, &token);
    assert_eq!(send(text, Some(&token), &yes)["result"]["content"][0]["text"], text.repeat(2));
    refused(text, &token);
    refused(text, &first);
}
