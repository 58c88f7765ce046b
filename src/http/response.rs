//! A response, apart from how a connection frames it: plain JSON, or server-sent events.

use crate::json::Writer;
use crate::json::block::find_newline;
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind, write_error};
use crate::server::{Outbox, Replied};

/// Headers beyond those that follow from the status and the content. Names are in lower case.
pub(crate) type Headers = Vec<(&'static str, String)>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Content {
    None,
    Json,
    Events,
}

pub(crate) struct ResponseHead {
    pub status: u16,
    pub content: Content,
    pub headers: Headers,
}

/// A whole response, or the next part of a stream.
pub(crate) struct Piece {
    /// Present in the first piece.
    pub head: Option<ResponseHead>,
    pub body: Outbox,
    pub is_last: bool,
}

/// A request that is refused before the server sees its message.
pub(crate) struct Rejection(Box<(u16, Outbox, Headers)>);

/// The handshake revisions report what is wrong with a readable request in the body alone.
fn status_of(kind: FaultKind, revision: &Revision) -> u16 {
    match kind {
        FaultKind::Internal => 200,
        FaultKind::Parse | FaultKind::InvalidRequest | FaultKind::SessionRequired => 400,
        FaultKind::InsufficientScope(_) => 403,
        FaultKind::UnknownSession => 404,
        FaultKind::StreamRequired => 406,
        FaultKind::Busy => 503,
        _ if !revision.error_statuses => 200,
        FaultKind::MethodNotFound => 404,
        _ => 400,
    }
}

impl Rejection {
    /// MCP has no error codes for these, so the status serves as the code in the body.
    #[cold]
    pub fn new(status: u16, message: impl AsRef<str>) -> Rejection {
        let mut body = Outbox::default();
        write_error(None, status.into(), message.as_ref(), None, &mut body.text);
        Rejection(Box::new((status, body, Vec::new())))
    }

    #[cold]
    pub fn bad_request(why: impl std::fmt::Display) -> Rejection {
        Rejection::new(400, format!("bad HTTP request: {why}"))
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Rejection {
        self.0.2.push((name, value.into()));
        self
    }

    /// The response, with `headers` before its own.
    pub fn into_response(self, mut headers: Headers) -> Piece {
        let (status, body, own) = *self.0;
        headers.extend(own);
        Piece::json(status, headers, body)
    }
}

impl From<Fault> for Rejection {
    #[cold]
    fn from(fault: Fault) -> Rejection {
        let mut body = Outbox::default();
        fault.write(None, &mut body.text);
        Rejection(Box::new((status_of(fault.kind(), Revision::LATEST), body, Vec::new())))
    }
}

impl ResponseHead {
    /// Gives each header, except those of framing: `Content-Length`, `Connection` and the like.
    #[inline]
    pub fn each_header(&self, mut emit: impl FnMut(&'static str, &str)) {
        match self.content {
            Content::None => {}
            Content::Json => emit("content-type", "application/json"),
            Content::Events => {
                emit("content-type", "text/event-stream");
                emit("cache-control", "no-store");
                // Without this, nginx holds events back.
                emit("x-accel-buffering", "no");
            }
        }
        if self.status == 503 {
            emit("retry-after", "1");
        }
        self.headers.iter().for_each(|(name, value)| emit(name, value));
    }
}

impl Piece {
    #[inline]
    fn whole(status: u16, content: Content, headers: Headers, body: Outbox) -> Piece {
        Piece { head: Some(ResponseHead { status, content, headers }), body, is_last: true }
    }

    pub fn empty(status: u16, headers: Headers) -> Piece {
        Piece::whole(status, Content::None, headers, Outbox::default())
    }

    #[inline]
    pub fn json(status: u16, headers: Headers, body: Outbox) -> Piece {
        Piece::whole(status, Content::Json, headers, body)
    }

    pub fn document(status: u16, headers: Headers, json: &str) -> Piece {
        let mut body = Outbox::default();
        body.text.raw(json);
        Piece::json(status, headers, body)
    }

    /// A reply that is the whole response. It is plain JSON unless the client takes only streams.
    #[inline]
    pub fn reply(replied: Replied, takes_json: bool, headers: Headers, message: Outbox) -> Piece {
        match replied {
            Replied::Error(kind, revision) if status_of(kind, revision) != 200 => {
                Piece::json(status_of(kind, revision), headers, message)
            }
            _ if takes_json => Piece::json(200, headers, message),
            _ => Piece::events(Some(headers), message, true),
        }
    }

    /// An event for each line of `messages`. With `headers`, it starts the stream.
    pub fn events(headers: Option<Headers>, messages: Outbox, is_last: bool) -> Piece {
        let mut body = Outbox { text: Writer::new(), tail: messages.tail };
        let mut rest = messages.text.as_bytes();
        while !rest.is_empty() {
            let (line, after) = rest.split_at(find_newline(rest).unwrap_or(rest.len()));
            rest = after.get(1..).unwrap_or_default();
            body.text.raw("event: message\ndata: ").bytes.append(line);
            // The last line may go on in the tail.
            if rest.is_empty() { body.end() } else { &mut body.text }.raw("\n\n");
        }
        let head =
            headers.map(|headers| ResponseHead { status: 200, content: Content::Events, headers });
        Piece { head, body, is_last }
    }

    /// A comment, which keeps a quiet stream from looking dead. With `headers`, it starts the stream.
    pub fn comment(headers: Option<Headers>) -> Piece {
        let mut piece = Piece::events(headers, Outbox::default(), false);
        piece.body.text.raw(": keep-alive\n\n");
        piece
    }
}
