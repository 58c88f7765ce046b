//! What the mock says to each message, whatever the transport.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::{Value, json};

const MODERN: &str = "2026-07-28";

/// Whether the method with the `once` quirk has had its turn.
static SERVED: AtomicBool = AtomicBool::new(false);

/// What the transport should do about a message.
pub enum Act {
    Send(Value),
    /// Text that need not be a message.
    Raw(String),
    /// Writes this again and again.
    Flood(String),
    /// Sends this request; the client's response becomes the result of the call.
    Ask(Value),
    Silence,
}

/// The revision that a modern request names.
pub fn version(message: &Value) -> Option<&str> {
    message["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"].as_str()
}

pub fn speaks(plan: &Value, era: &str) -> bool {
    plan["eras"].as_array().unwrap().contains(&era.into())
}

pub fn error(request: &Value, code: i64, text: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": request["id"], "error": {"code": code, "message": text}})
}

fn unsupported(request: &Value, supported: &str) -> Value {
    let mut reply = error(request, -32022, "unsupported protocol version");
    reply["error"]["data"] = json!({"supported": [supported], "requested": version(request)});
    reply
}

/// The reply to a call whose question got `response`.
pub fn answered(call: &Value, response: &Value) -> Value {
    json!({"jsonrpc": "2.0", "id": call["id"], "result": text(&response["result"])})
}

/// Notes what has arrived, if the plan names a file for it.
pub fn journal(plan: &Value, method: &str) {
    if let Some(path) = plan["journal"].as_str() {
        let journal = std::fs::File::options().create(true).append(true).open(path);
        let line = format!("{method}\n");
        journal.unwrap().write_all(line.as_bytes()).unwrap();
    }
}

/// Answers `request`, misbehaving where the plan's `on` names its method.
pub fn answer(plan: &Value, request: &Value) -> Act {
    let method = request["method"].as_str().unwrap_or_default();
    journal(plan, method);
    let quirk = plan["on"][method].as_str().unwrap_or_default();
    let mut request = request.clone();
    match quirk {
        "exit" => {
            eprintln!("mock: cannot cope with {method}");
            std::process::exit(3)
        }
        "locked" => {
            eprint!("database is locked");
            return Act::Silence;
        }
        "panic" => eprintln!("thread 'tool' panicked at src/main.rs:7:9:\nindex out of bounds"),
        "silence" => return Act::Silence,
        "error" => return Act::Send(error(&request, -32603, "the database is away")),
        "only-later" => return Act::Send(unsupported(&request, "2031-01-01")),
        "html" => return Act::Raw("<html>Welcome</html>".into()),
        "endless-line" => return Act::Flood("x".repeat(1 << 16)),
        "endless-notices" => {
            let notice = json!({"jsonrpc": "2.0", "method": "notifications/tools/list_changed"});
            return Act::Flood(format!("{notice}\n"));
        }
        "endless-pings" => {
            return Act::Flood(format!(
                "{}\n",
                json!({"jsonrpc": "2.0", "id": 1, "method": "ping"})
            ));
        }
        "id-as-text" => request["id"] = request["id"].to_string().into(),
        "once" if SERVED.swap(true, Ordering::Relaxed) => {
            return Act::Send(error(&request, -32600, "already initialized"));
        }
        "" | "once" | "pretty" | "after-print" | "nan" | "half-emoji" => {}
        unknown => panic!("no such quirk: {unknown}"),
    }
    match (soundly(plan, &request), quirk) {
        (Act::Send(reply), "pretty") => Act::Raw(format!("{reply:#}")),
        (Act::Send(reply), "after-print") => Act::Raw(format!("working...{reply}")),
        (Act::Send(reply), "nan") => Act::Raw(reply.to_string().replace(r#""string""#, "NaN")),
        (Act::Send(reply), "half-emoji") => Act::Raw(reply.to_string().replace("Says", r"\ud83d")),
        (act, _) => act,
    }
}

fn soundly(plan: &Value, request: &Value) -> Act {
    if request.get("id").is_none() {
        return Act::Silence;
    }
    let refuse = |code, text| Act::Send(error(request, code, text));
    let params = &request["params"];
    let version = version(request).filter(|_| speaks(plan, "modern"));
    let modern = version.is_some();
    if version.is_some_and(|version| version != MODERN) && plan["any_version"] != true {
        return Act::Send(unsupported(request, MODERN));
    }
    if !modern && !speaks(plan, "legacy") {
        return refuse(-32601, "this server speaks only 2026-07-28");
    }
    let result = match request["method"].as_str().unwrap_or_default() {
        "server/discover" if modern => plan["discover"].clone(),
        "initialize" => {
            let (known, wanted) =
                (plan["revisions"].as_array().unwrap(), &params["protocolVersion"]);
            let chosen = known.iter().find(|r| *r == wanted || *r == "any");
            if chosen.is_none() && plan["exact"] == true {
                return refuse(-32602, "unsupported protocol version");
            }
            let chosen = chosen.map_or(&known[0], |_| wanted);
            merged(json!({"protocolVersion": chosen}), &plan["initialize"])
        }
        // MCP Inspector sends this before it lists, so the pause decides its race with the GET.
        "logging/setLevel" => {
            std::thread::sleep(std::time::Duration::from_secs(1));
            json!({})
        }
        "tools/list" if modern => {
            let list = merged(page(plan, params), &plan["cache"]);
            merged(list, &plan["modern_list"])
        }
        "tools/list" => page(plan, params),
        "tools/call" => {
            let result = match (params["name"].as_str(), modern) {
                (Some("other"), false) => {
                    return Act::Ask(question(plan, json!({"jsonrpc": "2.0", "id": "q"})));
                }
                (Some("other"), true)
                    if params["requestState"].is_null() || plan["nag"] == true =>
                {
                    json!({
                        "resultType": "input_required",
                        "inputRequests": {"q": question(plan, json!({}))},
                        "requestState": plan["key"],
                    })
                }
                (Some("other"), true) if params["requestState"] != plan["key"] => {
                    return refuse(-32602, "invalid requestState");
                }
                (Some("other"), true) => text(&params["inputResponses"]["q"]),
                _ => merged(text(&params["arguments"]), &plan["call"]),
            };
            let complete = plan["cache"].get("resultType").filter(|_| modern);
            merged(complete.map_or(json!({}), |kind| json!({"resultType": kind})), &result)
        }
        method => match (plan["results"].get(method), modern) {
            (Some(result), true) => merged(plan["cache"].clone(), result),
            (Some(result), false) => result.clone(),
            (None, _) => return refuse(-32601, "method not found"),
        },
    };
    let reply = json!({"id": request["id"], "result": result});
    Act::Send(merged(reply, &plan["envelope"]))
}

/// One page of the list. The tools are all on the last.
fn page(plan: &Value, params: &Value) -> Value {
    let number: u64 = params["cursor"].as_str().map_or(1, |c| c.parse().unwrap_or(1));
    if number < plan["pages"].as_u64().unwrap() {
        return json!({"tools": [], "nextCursor": (number + 1).to_string()});
    }
    plan["list"].clone()
}

fn question(plan: &Value, envelope: Value) -> Value {
    let request = json!({"method": "elicitation/create", "params": plan["question"]});
    merged(envelope, &request)
}

fn text(value: &Value) -> Value {
    json!({"content": [{"type": "text", "text": value.to_string()}]})
}

fn merged(mut base: Value, over: &Value) -> Value {
    for (key, value) in over.as_object().into_iter().flatten() {
        base[key] = value.clone();
    }
    base
}
