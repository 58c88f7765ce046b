//! How a request can end.

use std::fmt;

use mcplet::json::{Json, JsonBuf};

use crate::link::{Head, Loss};
use crate::text::{excerpt, member, shown, stray};

/// A check makes more requests than a client does, so this status may be its own doing.
pub const TOO_MANY_REQUESTS: u16 = 429;

/// What came of a request, with the HTTP head if there was one.
pub struct Reply {
    pub head: Option<Head>,
    pub outcome: Result<JsonBuf, Failure>,
}

/// Why there is no result.
#[derive(Clone, Debug)]
pub enum Failure {
    /// The server's JSON-RPC `error`.
    Error(JsonBuf),
    /// An answer that is not the protocol's, such as a proxy's page or a demand for a token.
    Other(String),
    /// On stdio, a `Content-Length` header came and no line with a reply.
    Framed,
    Lost(Loss),
}

impl Failure {
    pub fn code(&self) -> Option<i32> {
        let Failure::Error(error) = self else { return None };
        error.json().get("code").and_then(Json::as_i64)?.try_into().ok()
    }

    pub fn is_silence(&self) -> bool {
        matches!(self, Failure::Lost(Loss::Silent(..)))
    }

    pub fn is_limit(&self) -> bool {
        matches!(self, Failure::Lost(Loss::Limit(_)))
    }

    pub(super) fn http(head: &Head, body: &[u8]) -> Failure {
        let hint = match (head.status, &head.location) {
            (TOO_MANY_REQUESTS, _) => {
                return Loss::Limit("HTTP 429: the server wants fewer requests".into()).into();
            }
            (300..=399, Some(location)) => {
                format!(" (redirects to {}; check that URL)", excerpt(location))
            }
            (401, _) => " (it wants a login; give a valid token with --header 'Authorization: Bearer TOKEN')".into(),
            (404 | 405, _) => " (is this the Streamable HTTP endpoint, often /mcp?)".into(),
            _ => String::new(),
        };
        let body = stray(body);
        Failure::Other(format!("HTTP {}{hint} {body}", head.status).trim_end().into())
    }
}

impl From<Loss> for Failure {
    fn from(loss: Loss) -> Failure {
        Failure::Lost(loss)
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Failure::Error(error) => {
                let error = error.json();
                write!(
                    f,
                    "error {}: {}",
                    shown(error.get("code")),
                    excerpt(&member(error, "message"))
                )?;
                error.get("data").map_or(Ok(()), |data| write!(f, " {}", shown(Some(data))))
            }
            Failure::Other(text) => f.write_str(text),
            Failure::Framed => f.write_str("its messages come after a Content-Length header"),
            Failure::Lost(loss) => loss.fmt(f),
        }
    }
}
