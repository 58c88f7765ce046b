//! The mock on standard input and output.

use std::io::{self, BufRead, Read, Write};

use serde_json::Value;

use crate::protocol::{self, Act};

pub fn serve(plan: &Value) -> io::Result<()> {
    for name in plan["needs"].as_array().into_iter().flatten().filter_map(Value::as_str) {
        if std::env::var_os(name).is_none() {
            eprintln!("mock: not configured");
            std::process::exit(3);
        }
    }
    if plan["framing"] == "both" {
        return framed(plan);
    }
    let mut out = io::stdout().lock();
    if let Some(banner) = plan["banner"].as_str() {
        write!(out, "{banner}")?;
    }
    let delay = plan["start_ms"].as_u64().unwrap_or(0);
    std::thread::sleep(std::time::Duration::from_millis(delay));
    let end = plan["line_end"].as_str().unwrap_or("\n");
    let mut messages = io::stdin().lock().lines().map_while(Result::ok);
    let mut next = || Some(serde_json::from_str::<Value>(&messages.next()?).unwrap());
    let mut probed = false;
    while let Some(request) = next() {
        probed |= request["method"] == "server/discover";
        let act = if probed && plan["deaf_after_probe"] == true && request["method"] == "initialize"
        {
            Act::Send(protocol::error(&request, -32600, "initialize must come first"))
        } else {
            protocol::answer(plan, &request)
        };
        match act {
            Act::Send(reply) if plan["framing"] == "replies" => write_frame(&reply, &mut out)?,
            Act::Send(reply) => write!(out, "{reply}{end}")?,
            Act::Raw(text) => write!(out, "{text}{end}")?,
            Act::Flood(text) => loop {
                out.write_all(text.as_bytes())?;
            },
            Act::Ask(question) => {
                write!(out, "{question}{end}")?;
                let response = next().expect("the question is answered");
                write!(out, "{}{end}", protocol::answered(&request, &response))?;
            }
            Act::Silence => {}
        }
    }
    Ok(())
}

/// Speaks as a language server does: each message comes after a `Content-Length` header.
fn framed(plan: &Value) -> io::Result<()> {
    let (mut input, mut line, mut length) = (io::stdin().lock(), String::new(), 0);
    while input.read_line(&mut line)? > 0 {
        if let Some(number) = line.strip_prefix("Content-Length:") {
            length = number.trim().parse().unwrap();
        } else if line == "\r\n" {
            let request = serde_json::from_reader(input.by_ref().take(length))?;
            if let Act::Send(reply) = protocol::answer(plan, &request) {
                write_frame(&reply, &mut io::stdout())?;
            }
        }
        line.clear();
    }
    Ok(())
}

fn write_frame(message: &Value, out: &mut impl Write) -> io::Result<()> {
    let body = message.to_string();
    write!(out, "Content-Length: {}\r\n\r\n{body}", body.len())?;
    out.flush()
}
