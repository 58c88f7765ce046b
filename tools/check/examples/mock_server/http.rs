//! The mock over HTTP: a thread and one request to each connection.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Mutex, mpsc};

use serde_json::{Value, json};

use crate::protocol::{self, Act};

const SSE: &str = "text/event-stream";

/// Where the response to the open question goes.
static ASKER: Mutex<Option<mpsc::Sender<Value>>> = Mutex::new(None);

struct Request {
    method: String,
    path: String,
    headers: HashMap<String, String>,
    body: Value,
}

pub fn serve(address: &str, plan: &Value) -> io::Result<()> {
    let listener = TcpListener::bind(address)?;
    println!("http://{}/mcp", listener.local_addr()?);
    std::thread::scope(|scope| {
        loop {
            let (stream, _) = listener.accept()?;
            scope.spawn(move || respond(plan, &read(&stream)?, &stream));
        }
    })
}

fn read(stream: &TcpStream) -> io::Result<Request> {
    let (mut stream, mut head) = (BufReader::new(stream), Vec::new());
    while !head.ends_with(b"\r\n\r\n") {
        if stream.read_until(b'\n', &mut head)? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    let mut fields = [httparse::EMPTY_HEADER; 64];
    let mut parsed = httparse::Request::new(&mut fields);
    parsed.parse(&head).map_err(io::Error::other)?;
    let fields = parsed.headers.iter();
    let headers: HashMap<String, String> =
        fields.map(|h| (h.name.to_lowercase(), String::from_utf8_lossy(h.value).into())).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |n| n.parse().unwrap())];
    stream.read_exact(&mut body)?;
    Ok(Request {
        method: parsed.method.unwrap().into(),
        path: parsed.path.unwrap().into(),
        headers,
        body: serde_json::from_slice(&body).unwrap_or_default(),
    })
}

fn head(mut stream: &TcpStream, status: &Value, kind: &str) -> io::Result<()> {
    let fields = "Connection: close\r\nMcp-Session-Id: s1\r\nLocation: /mcp/";
    let head = format!("HTTP/1.1 {status} Mock\r\nContent-Type: {kind}\r\n{fields}\r\n\r\n");
    stream.write_all(head.as_bytes())
}

/// The status and body with which to turn `request` away before it is served, if any.
fn refusal<'a>(plan: &'a Value, request: &Request) -> Option<(&'a Value, String)> {
    let (http, body) = (&plan["http"], &request.body);
    let header = |name: &str| request.headers.get(name).map(String::as_str);
    let error = |code, text| protocol::error(body, code, text).to_string();
    let version = protocol::version(body).filter(|_| protocol::speaks(plan, "modern"));
    let mut wanted = http["require"].as_object().into_iter().flatten();
    let (status, text) = if header("origin").is_some() && !http["origin"].is_null() {
        ("origin", String::new())
    } else if !header("host").is_some_and(|host| host.starts_with("127.0.0.1")) {
        ("host", String::new())
    } else if !http["always"].is_null() {
        ("always", "<html>Not here</html>".into())
    } else if http["only"].as_str().is_none_or(|method| body["method"] == method)
        && wanted.any(|(name, value)| header(name) != value.as_str())
    {
        ("lacking", error(-32020, "a header is missing"))
    } else if request.method != "POST" {
        ("get", String::new())
    } else if version.is_some()
        && (header("mcp-method") != body["method"].as_str()
            || header("mcp-protocol-version") != version)
    {
        ("mismatch", error(-32020, "the headers differ from the body"))
    } else {
        return None;
    };
    Some((http.get(status)?, text))
}

fn respond(plan: &Value, request: &Request, mut stream: &TcpStream) -> io::Result<()> {
    let (http, body) = (&plan["http"], &request.body);
    let kind = http["type"].as_str().unwrap();
    if request.method == "GET" && http["sse_at"] == *request.path {
        head(stream, &json!(200), SSE)?;
        stream.write_all(b"event: endpoint\ndata: /messages?session=1\n\n")?;
        return stream.read(&mut [0]).map(drop);
    }
    if let Some((status, text)) = refusal(plan, request) {
        head(stream, status, "application/json")?;
        return stream.write_all(text.as_bytes());
    }
    let in_session = request.headers.get("mcp-session-id").is_some_and(|id| id == "s1");
    if protocol::version(body).is_none() && body["method"] != "initialize" && !in_session {
        return head(stream, &json!(400), kind);
    }
    if body.get("method").is_none() {
        protocol::journal(plan, "response");
        if let Some(asker) = ASKER.lock().unwrap().take() {
            asker.send(body.clone()).unwrap();
        }
        return head(stream, &json!(202), kind);
    }
    let event = |text: &str| {
        format!(": comment\r\nid: 1\r\ndata:\r\n\r\nevent: message\r\ndata: {text}\r\n\r\n")
    };
    let (status, text) = match protocol::answer(plan, body) {
        _ if body.get("id").is_none() => return head(stream, &http["notification"], kind),
        Act::Send(reply) => {
            let status = match reply["error"]["code"].as_i64() {
                Some(-32022) => &http["version"],
                Some(-32601) if protocol::version(body).is_some() => &http["method"],
                _ => &json!(200),
            };
            (&status.clone(), reply.to_string())
        }
        Act::Raw(text) => (&json!(200), text),
        Act::Flood(text) => {
            head(stream, &json!(200), kind)?;
            let text = if kind == SSE && text.ends_with('\n') { event(text.trim()) } else { text };
            loop {
                stream.write_all(text.as_bytes())?;
            }
        }
        Act::Ask(question) => {
            let (sender, response) = mpsc::channel();
            *ASKER.lock().unwrap() = Some(sender);
            head(stream, &json!(200), SSE)?;
            stream.write_all(event(&question.to_string()).as_bytes())?;
            let reply = protocol::answered(body, &response.recv().unwrap());
            return stream.write_all(event(&reply.to_string()).as_bytes());
        }
        Act::Silence => return stream.read(&mut [0]).map(drop),
    };
    let streamed = kind.to_lowercase().starts_with(SSE) && *status == 200;
    head(stream, status, if *status == 200 { kind } else { "application/json" })?;
    stream.write_all(if streamed { event(&text) } else { text }.as_bytes())
}
