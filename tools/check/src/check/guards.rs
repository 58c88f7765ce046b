//! Requests that a server should turn away, and what the HTTP transport asks beside the messages.
//! None of them calls a tool.

use mcplet::wire::{Revision, code};

use super::UNKNOWN_VERSION;
use crate::client::{Client, PROBE_PATIENCE, Reply, Request, TOO_MANY_REQUESTS};
use crate::findings::Findings;
use crate::link::Loss;
use crate::rules::{self, Rule};

/// A reserved name (RFC 2606), which is on nobody's list. It is only ever sent as a header's value.
const FOREIGN_HOST: &str = "mcplet-check.invalid";

/// Ends the handshake as clients do.
pub fn initialized(client: &mut Client<'_>, findings: &Findings) {
    let what = "notifications/initialized";
    match client.initialized() {
        None => {}
        Some(Ok(head)) if head.status == TOO_MANY_REQUESTS => {}
        Some(Ok(head)) if head.is_success() => status(findings, what, head.status, 202),
        Some(Ok(head)) => {
            findings.add(&rules::INITIALIZED_REFUSED, format!("{what} got HTTP {}", head.status))
        }
        Some(Err(loss)) => findings.add(&rules::INITIALIZED_REFUSED, format!("{what}: {loss}")),
    }
}

/// The GET with which handshake-era clients open a stream.
pub fn stream(client: &mut Client<'_>, findings: &Findings) {
    match client.listen() {
        // Some sound servers send no head until the first event.
        None | Some(Err(Loss::Silent(..))) => {}
        Some(Ok(head)) if head.status == TOO_MANY_REQUESTS => {}
        Some(Ok(head)) if head.is_success() && head.is_stream() => {}
        Some(Ok(head)) if head.is_success() || head.status == 405 => {
            status(findings, "GET with no stream", head.status, 405)
        }
        Some(Ok(head)) => {
            findings.add(&rules::GET_REFUSED, format!("GET got HTTP {}", head.status))
        }
        Some(Err(loss)) => findings.add(&rules::GET_REFUSED, format!("GET: {loss}")),
    }
}

/// Opens `revision` again over HTTP as a page on a foreign site would, and if that is served, as
/// such a page would after DNS rebinding.
pub fn origin<'a>(
    connect: impl Fn() -> Result<Client<'a>, Loss>,
    findings: &Findings,
    revision: &Revision,
) {
    let origin = format!("https://{FOREIGN_HOST}");
    let opening = || match !revision.sessions {
        true => Request::new("server/discover", revision).header("origin", &origin),
        false => Request::initialize(revision.name).header("origin", &origin),
    };
    let send = |request: Request<'_>| {
        let mut client = connect().ok()?;
        client.is_provoking = true;
        Some(if revision.sessions { client.initialize(&request) } else { client.send(&request) })
    };
    let what = format!("{} with Origin: {origin}", opening().method);
    match send(opening()) {
        Some(Reply { outcome: Ok(_), .. }) => {}
        Some(Reply { head: Some(head), .. }) => return status(findings, &what, head.status, 403),
        _ => return,
    }
    if send(opening().header("host", FOREIGN_HOST)).is_some_and(|reply| reply.outcome.is_ok()) {
        findings.add(&rules::FOREIGN_ORIGIN, format!("{what} was served, also with that Host"));
    } else {
        findings
            .add(&rules::ORIGIN_UNCHECKED, format!("{what} was served, but not with that Host"));
    }
}

/// The refusals that 2026-07-28 defines.
pub fn refusals(client: &mut Client<'_>, findings: &Findings) {
    let (http, revision) = (client.is_http(), client.revision);
    client.is_provoking = true;
    let mut send = |request: Request<'_>| client.send_within(&request, PROBE_PATIENCE);
    let discover = || Request::new("server/discover", revision);

    let reply = send(discover().naming(UNKNOWN_VERSION));
    let what = format!("a request for version {UNKNOWN_VERSION}");
    refused(findings, &what, &reply, code::UNSUPPORTED_VERSION, &rules::VERSION_UNCHECKED);
    if http {
        let reply = send(discover().header("mcp-method", "tools/list"));
        let what = "server/discover with Mcp-Method: tools/list";
        refused(findings, what, &reply, code::HEADER_MISMATCH, &rules::HEADER_UNCHECKED);
        if let Some(head) = send(Request::new("mcplet-check/unknown", revision)).head {
            status(findings, "an unknown method", head.status, 404);
        }
    }
}

fn refused(findings: &Findings, what: &str, reply: &Reply, code: i32, otherwise: &'static Rule) {
    match (&reply.outcome, &reply.head) {
        (Ok(_), _) => findings.add(otherwise, format!("{what} was served")),
        (Err(failure), _) if failure.is_limit() => {}
        (Err(failure), _) if failure.code() != Some(code) => {
            findings.add(otherwise, format!("{what} got {failure}"));
        }
        (Err(_), Some(head)) => status(findings, what, head.status, 400),
        (Err(_), None) => {}
    }
}

fn status(findings: &Findings, what: &str, seen: u16, wanted: u16) {
    if seen != wanted && seen != TOO_MANY_REQUESTS {
        findings.add(&rules::HTTP_STATUS, format!("{what} got HTTP {seen}, not {wanted}"));
    }
}
