//! What each workload sends, and what it must get back. No I/O.

use serde_json::{Value, json};

use crate::{
    exchange::{Exchange, expect},
    request::Request,
};

const TEXT: &str = "/result/content/0/text";

/// A line of source code: a tab, four quotes, a backslash and a newline to escape in 64 bytes.
pub const CODE: &str = "\tlet path = join(\"C:\\temp\", \"report.txt\"); // kept for the user\n";

/// Whole copies of `line`, to fill `kib`.
pub fn text(line: &str, kib: usize) -> String {
    line.repeat(kib * 1024 / line.len())
}

/// Calls a tool that must send the text back.
pub fn echo(tool: &str, text: &str) -> Exchange {
    saying(Request::call(tool, &json!({ "text": text }).to_string()), text)
}

/// litemcp gives every result as structured content, and its text as JSON.
fn saying(request: Request, text: &str) -> Exchange {
    let text = Value::from(text);
    Exchange::new(request, move |response, _| {
        let is_structured = response["result"]["structuredContent"]["result"] == text
            || response["result"]["structuredContent"] == text;
        if is_structured { Ok(None) } else { expect(response, TEXT, &text).map(|()| None) }
    })
}

/// Calls a tool that blocks.
pub fn sleep(ms: u32) -> Exchange {
    saying(Request::call("sleep", &json!({ "ms": ms }).to_string()), "done")
}

/// Claude Code's own call.
pub fn hi() -> Exchange {
    echo("echo", "hi")
}

impl Exchange {
    pub fn with(mut self, change: impl FnOnce(&mut Request)) -> Self {
        change(&mut self.request);
        self
    }
}

/// Lists the tools, page by page. There must be `least` or more.
pub fn list(least: usize) -> Exchange {
    list_from(&[], least)
}

fn list_from(cursor: &[String], least: usize) -> Exchange {
    Exchange::new(Request::new("tools/list", "", cursor), move |response, _| {
        let tools = response["result"]["tools"].as_array().map_or(&[][..], Vec::as_slice);
        let whole = |tool: &&Value| tool["name"].is_string() && tool["inputSchema"].is_object();
        let missing = least.saturating_sub(tools.iter().filter(whole).count());
        match &response["result"]["nextCursor"] {
            Value::Null if missing == 0 => Ok(None),
            Value::Null => {
                Err(format!("{missing} tools are missing: {:.400}", response.to_string()).into())
            }
            cursor => Ok(Some(list_from(&[format!(r#""cursor":{cursor}"#)], missing))),
        }
    })
}

/// A structured result, with its text copy.
pub fn rows(count: u32) -> Exchange {
    giving_rows(Request::call("rows", &json!({ "count": count }).to_string()), count)
}

/// The same rows as arguments too.
pub fn table(count: u32) -> Exchange {
    let rows: Vec<_> = (0..count).map(row).collect();
    giving_rows(Request::call("table", &json!({ "rows": rows }).to_string()), count)
}

fn row(id: u32) -> Value {
    json!({"id": id, "name": format!("host-{id}"), "load": f64::from(id % 400) / 100.0, "up": !id.is_multiple_of(7)})
}

fn giving_rows(request: Request, count: u32) -> Exchange {
    Exchange::new(request, move |response, _| {
        let copy: Value =
            serde_json::from_str(response.pointer(TEXT).and_then(Value::as_str).unwrap_or("null"))?;
        expect(response, "/result/structuredContent", &copy)?;
        let rows = copy["rows"].as_array().map_or(&[][..], Vec::as_slice);
        let right = |(id, row): (u32, &Value)| {
            row["id"] == id
                && row["name"] == format!("host-{id}")
                && row["load"].as_f64() == Some(f64::from(id % 400) / 100.0)
                && row["up"] == (id % 7 != 0)
        };
        if rows.len() == count as usize && (0..).zip(rows).all(right) {
            return Ok(None);
        }
        Err(format!("wrong rows: {:.400}", response.to_string()).into())
    })
}

/// A call that reports `count` steps. Every one must arrive, in order.
pub fn progress(count: usize) -> Exchange {
    let request = Request::call("steps", &json!({ "count": count }).to_string());
    Exchange::new(request, move |response, notifications| {
        expect(response, TEXT, &"done".into())?;
        let steps = notifications.iter().map(|note| note["params"]["progress"].as_f64());
        if steps.eq((1..=count).map(|step| Some(step as f64))) {
            return Ok(None);
        }
        Err(format!("wanted {count} steps in order, got {}", notifications.len()).into())
    })
}

/// A call that asks for confirmation, and the call again with the answer.
pub fn question() -> Exchange {
    let first = Request::call("restart_service", r#"{"name":"web"}"#);
    Exchange::new(first.clone(), move |response, _| {
        expect(response, "/result/inputRequests/confirm/method", &"elicitation/create".into())?;
        let mut second = first.clone();
        second.members.extend([
            r#""inputResponses":{"confirm":{"action":"accept","content":{"confirm":true}}}"#.into(),
            format!(r#""requestState":{}"#, response["result"]["requestState"]),
        ]);
        Ok(Some(Exchange::expecting(second, TEXT, "restart of web queued")))
    })
}

pub fn tool_error() -> Exchange {
    Exchange::new(Request::call("fail", r#"{"text":"no"}"#), |response, _| {
        expect(response, "/result/isError", &true.into())?;
        expect(response, TEXT, &"no".into()).map(|()| None)
    })
}

pub fn protocol_error() -> Exchange {
    Exchange::expecting(Request::call("absent", "{}"), "/error/code", -32602)
}

pub fn resource() -> Exchange {
    let request = Request::new("resources/read", "notes://7", &[r#""uri":"notes://7""#.into()]);
    Exchange::expecting(request, "/result/contents/0/text", "note 7")
}

pub fn prompt() -> Exchange {
    let members = [r#""name":"review""#.into(), r#""arguments":{"path":"/etc"}"#.into()];
    let request = Request::new("prompts/get", "review", &members);
    Exchange::expecting(request, "/result/messages/0/content/text", "Review /etc.")
}

pub fn start_task() -> Request {
    Request { supports_tasks: true, ..Request::call("job", r#"{"text":"hi"}"#) }
}

/// Polls a task that has finished.
pub fn poll_task(id: &str) -> Exchange {
    let request = Request::new("tasks/get", id, &[format!(r#""taskId":"{id}""#)]);
    Exchange::expecting(request, "/result/result/content/0/text", "hi")
        .with(|request| request.supports_tasks = true)
}

pub fn listen() -> Request {
    Request::new(
        "subscriptions/listen",
        "",
        &[r#""notifications":{"toolsListChanged":true}"#.into()],
    )
}

/// Makes the server tell its listeners that the tools have changed.
pub fn touch() -> Exchange {
    Exchange::expecting(Request::call("touch", "{}"), TEXT, "done")
}

/// The first page of a list that is made for each request.
pub fn listed(count: usize) -> Exchange {
    let (request, last) = (Request::new("resources/list", "", &[]), count - 1);
    Exchange::new(request, move |response, _| {
        let mut uris = response["result"]["resources"].as_array().into_iter().flatten();
        let is_last = |item: &Value| item["uri"] == format!("notes://{last}");
        uris.any(is_last).then_some(None).ok_or("the last note is not listed".into())
    })
}

pub fn skills() -> Exchange {
    let request = Request::new("skills/list", "", &[]);
    Exchange::expecting(request, "/result/skills/0/frontmatter/name", "release-notes")
}
