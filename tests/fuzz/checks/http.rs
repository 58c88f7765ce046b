//! The responses to a connection's bytes do not depend on where those bytes are cut.

use std::sync::LazyLock;

use mcplet::fuzzing::Http;
use mcplet::{Limit, Server};

use crate::message::echo;

/// The limits are within reach of short inputs.
static SERVER: Server = Server::new("fuzz", "1")
    .tools(&[echo::TOOL])
    .limit(Limit::HeadBytes, 400)
    .limit(Limit::MessageBytes, 400);

static HTTP: LazyLock<Http> = LazyLock::new(|| Http::new(&SERVER));

/// The responses, less the random session ids and the 100s, which are sent only to a client that
/// is seen to wait. Bodies hold no CRLF.
fn responses(input: &[u8], step: usize) -> String {
    let output = String::from_utf8(HTTP.serve(input.chunks(step))).unwrap();
    let output = output.replace("HTTP/1.1 100 Continue\r\n\r\n", "");
    output.split_inclusive("\r\n").filter(|line| !line.starts_with("mcp-session-id: ")).collect()
}

pub fn check(input: &[u8]) {
    const CLOSE: &str = "connection: close\r\n";
    let mut whole = responses(input, usize::MAX);
    if whole.contains("HTTP/1.1 204") {
        // It may have ended a session, which cannot be done twice.
        whole = responses(input, usize::MAX);
    }
    let sum: usize = input.iter().map(|&byte| usize::from(byte)).sum();
    for step in [1, 2 + sum % 7, 1 + sum % (input.len() + 1)] {
        let cut = responses(input, step);
        // A request that is refused before its body has come ends the connection.
        let ended_early = cut.rsplit_once(CLOSE).is_some_and(|(before, after)| {
            let status = before.rsplit_once("HTTP/1.1 ").unwrap().1;
            status.starts_with('4') && whole.starts_with(&[before, after].concat())
        });
        assert!(cut == whole || ended_early, "whole:\n{whole}\nin pieces of {step}:\n{cut}");
    }
}
