//! The error member of a reply.

use crate::json::{Json, Writer};

/// The error codes that JSON-RPC and MCP define.
pub mod code {
    /// The message is not JSON.
    pub const PARSE_ERROR: i32 = -32700;
    /// The message is not a JSON-RPC request.
    pub const INVALID_REQUEST: i32 = -32600;
    /// The method does not exist in this server or this revision.
    pub const METHOD_NOT_FOUND: i32 = -32601;
    /// The parameters are wrong.
    pub const INVALID_PARAMS: i32 = -32602;
    /// The server failed.
    pub const INTERNAL_ERROR: i32 = -32603;
    /// No resource has that URI, in the handshake revisions.
    pub const RESOURCE_NOT_FOUND: i32 = -32002;
    /// An HTTP header is missing or differs from the body.
    pub const HEADER_MISMATCH: i32 = -32020;
    /// The request needs a capability that the client did not declare.
    pub const MISSING_CAPABILITY: i32 = -32021;
    /// The server does not speak the revision.
    pub const UNSUPPORTED_VERSION: i32 = -32022;
}

/// What went wrong. A transport may report it in its own terms too, such as an HTTP status.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(not(feature = "http"), allow(dead_code, reason = "stdio has no headers or session ids"))]
pub(crate) enum FaultKind {
    Parse,
    InvalidRequest,
    MethodNotFound,
    InvalidParams,
    Internal,
    ResourceNotFound,
    HeaderMismatch,
    MissingCapability,
    UnsupportedVersion,
    /// The method needs a session, and the request has none.
    SessionRequired,
    /// The session has ended, or is another caller's.
    UnknownSession,
    /// The method needs a stream, and the client takes none.
    StreamRequired,
    /// The caller lacks one of these scopes.
    InsufficientScope(&'static [&'static str]),
    /// A limit leaves no room now.
    Busy,
}

impl FaultKind {
    /// The code on the wire. MCP has none for the last five, so on every transport they borrow the
    /// number that HTTP has for the same thing.
    pub fn code(self) -> i32 {
        match self {
            FaultKind::Parse => code::PARSE_ERROR,
            FaultKind::InvalidRequest => code::INVALID_REQUEST,
            FaultKind::MethodNotFound => code::METHOD_NOT_FOUND,
            FaultKind::InvalidParams => code::INVALID_PARAMS,
            FaultKind::Internal => code::INTERNAL_ERROR,
            FaultKind::ResourceNotFound => code::RESOURCE_NOT_FOUND,
            FaultKind::HeaderMismatch => code::HEADER_MISMATCH,
            FaultKind::MissingCapability => code::MISSING_CAPABILITY,
            FaultKind::UnsupportedVersion => code::UNSUPPORTED_VERSION,
            FaultKind::SessionRequired => 400,
            FaultKind::InsufficientScope(_) => 403,
            FaultKind::UnknownSession => 404,
            FaultKind::StreamRequired => 406,
            FaultKind::Busy => 503,
        }
    }
}

/// A protocol error.
pub(crate) struct Fault(Box<Detail>);

struct Detail {
    kind: FaultKind,
    message: String,
    data: Option<Writer>,
}

impl Fault {
    #[cold]
    #[inline(never)]
    pub fn new(kind: FaultKind, message: impl Into<String>) -> Fault {
        Fault(Box::new(Detail { kind, message: message.into(), data: None }))
    }

    #[cold]
    pub fn params(message: impl Into<String>) -> Fault {
        Fault::new(FaultKind::InvalidParams, message)
    }

    #[cold]
    pub fn request(message: impl Into<String>) -> Fault {
        Fault::new(FaultKind::InvalidRequest, message)
    }

    /// One refusal for every flaw in a request state, so that it tells a forger nothing.
    pub fn bad_state() -> Fault {
        Fault::params("the requestState is invalid, expired or already used; call again without it")
    }

    /// Readers disagree on which of two equal keys counts, so a proxy could be shown one call and
    /// the server run another.
    pub fn repeated_key(key: &str) -> Fault {
        Fault::request(format!("the key \"{key}\" stands twice"))
    }

    /// A request that needs more of the client; `required` is a `ClientCapabilities` object.
    pub fn missing_capability(message: String, required: &str) -> Fault {
        let mut fault = Fault::new(FaultKind::MissingCapability, message);
        fault.data().key("requiredCapabilities").raw(required);
        fault
    }

    /// The members of the `data` object.
    pub fn data(&mut self) -> &mut Writer {
        self.0.data.get_or_insert_default()
    }

    pub fn kind(&self) -> FaultKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Writes the `error` member.
    #[cfg_attr(not(feature = "tasks"), allow(dead_code, reason = "only extensions keep errors"))]
    pub fn write_member(&self, out: &mut Writer) {
        write_member(self.kind().code(), self.message(), self.0.data.as_ref(), out);
    }

    /// Writes the whole reply. An id that could not be read is left out.
    pub fn write(&self, id: Option<Json<'_>>, out: &mut Writer) {
        write_error(id, self.kind().code(), self.message(), self.0.data.as_ref(), out);
    }
}

fn write_member(code: i32, message: &str, data: Option<&Writer>, out: &mut Writer) {
    out.quoted_key(r#""error":{"code":"#).integer(code.into()).key("message").string(message);
    if let Some(data) = data {
        out.raw(r#","data":{"#).append(data).close_object();
    }
    out.close_object();
}

/// Writes an error reply. `data` holds the members of its `data` object.
pub(crate) fn write_error(
    id: Option<Json<'_>>,
    code: i32,
    message: &str,
    data: Option<&Writer>,
    out: &mut Writer,
) {
    out.next().raw(r#"{"jsonrpc":"2.0""#);
    if let Some(id) = id {
        out.key("id").json(id);
    }
    write_member(code, message, data, out);
    out.close_object();
}
