//! The mock on standard input and output.

use std::io::{self, BufRead, Write};

use serde_json::Value;

use crate::protocol::{self, Act};

pub fn serve(plan: &Value) -> io::Result<()> {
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
