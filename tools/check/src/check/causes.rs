//! Naming the cause when nothing opened: the server may speak something near to MCP's transports.

use std::time::{Duration, Instant};

use mcplet::wire::Revision;

use crate::client::{Failure, Request, is_frame_header};
use crate::link::{Endpoint, Event, Link, Loss, Target, Verb};

/// The wait for each of these second looks.
const PATIENCE: Duration = Duration::from_secs(5);

/// Whether a stdio server that did not answer a line does answer in the framing of LSP.
pub fn wants_content_length(target: &Target, timeout: Duration) -> bool {
    let body = Request::initialize(Revision::LATEST_HANDSHAKE.name).body(Some(1));
    let framed = [format!("Content-Length: {}\r\n\r\n", body.len()).into_bytes(), body].concat();
    let is_header = |event: &Event| matches!(event, Event::Payload(line) if is_frame_header(line));
    matches!(target, Target::Command(_)) && provokes(target, Verb::Post(framed), timeout, is_header)
}

/// Why an HTTP server answered `initialize` with this failure, if the cause is a known one.
pub fn of_http_failure(
    endpoint: &Endpoint,
    failure: &Failure,
    timeout: Duration,
) -> Option<String> {
    const SSE: &str = "the retired HTTP+SSE transport, which this checker does not speak. A client \
        needs \"type\": \"sse\" for it; better, move the server to Streamable HTTP";
    let speaks_sse = |endpoint: Endpoint| {
        let is_opening = |event: &Event| matches!(event, Event::SseEndpoint);
        provokes(&Target::Url(endpoint), Verb::Get, timeout, is_opening)
    };
    if let Some(scheme) = endpoint.scheme_spoken_instead(PATIENCE.min(timeout)) {
        let speaks = if scheme == "http" { "plain HTTP, not TLS" } else { "TLS, not plain HTTP" };
        Some(format!("this port speaks {speaks}: write {scheme}:// in the URL"))
    } else if matches!(failure, Failure::Lost(Loss::Unreachable(_) | Loss::Limit(_))) {
        None
    } else if speaks_sse(endpoint.clone()) {
        Some(format!("this URL speaks only {SSE}"))
    } else if endpoint.at("/sse").is_some_and(speaks_sse) {
        Some(format!("this URL is no MCP endpoint, but at /sse the server speaks {SSE}"))
    } else {
        None
    }
}

/// Whether sending `verb` brings an event that `is_wanted`.
fn provokes(target: &Target, verb: Verb, timeout: Duration, is_wanted: fn(&Event) -> bool) -> bool {
    let Ok(mut link) = Link::open(target) else { return false };
    link.send(verb, Vec::new());
    let deadline = Instant::now() + PATIENCE.min(timeout);
    let events = std::iter::from_fn(|| link.next(deadline)).map(|(_, event)| event);
    events.take_while(|event| !matches!(event, Event::End(_))).any(|event| is_wanted(&event))
}
