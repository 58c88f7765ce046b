//! The headers that let a web page of a listed origin call.

use super::head::{Head, Name};
use super::response::{Headers, Piece};

const ALLOWED_HEADERS: &str = "authorization, content-type, last-event-id, mcp-method, mcp-name, mcp-protocol-version, mcp-session-id";

/// Adds what every response to `origin` needs.
pub(super) fn allow(origin: &str, headers: &mut Headers) {
    let exposed = "mcp-session-id, www-authenticate, retry-after";
    let cors = [
        ("access-control-allow-origin", origin),
        ("vary", "origin"),
        ("access-control-expose-headers", exposed),
    ];
    headers.extend(cors.map(|(name, value)| (name, value.into())));
}

/// The answer to a CORS preflight. The names of the `Mcp-Param` headers depend on the tool, so what
/// is asked for is allowed.
pub(super) fn preflight(head: &Head<'_>, mut headers: Headers) -> Piece {
    let asked = head.get(Name::RequestHeaders).and_then(|names| str::from_utf8(names).ok());
    let allowed =
        asked.map_or(ALLOWED_HEADERS.into(), |asked| format!("{ALLOWED_HEADERS}, {asked}"));
    headers.push(("access-control-allow-methods", "GET, POST, DELETE".into()));
    headers.push(("access-control-max-age", "600".into()));
    headers.push(("access-control-allow-headers", allowed));
    Piece::empty(204, headers)
}
