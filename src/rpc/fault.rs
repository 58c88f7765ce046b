//! The error member of a reply.

use std::fmt;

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

/// A protocol error. A refusal for which MCP has no code uses its HTTP status as the code.
pub(crate) struct Fault(Box<Detail>);

struct Detail {
    code: i32,
    message: String,
    data: Option<Writer>,
}

impl Fault {
    pub const FORBIDDEN: i32 = 403;
    pub const BUSY: i32 = 503;

    #[cold]
    #[inline(never)]
    pub fn new(code: i32, message: &dyn fmt::Display) -> Fault {
        Fault(Box::new(Detail { code, message: message.to_string(), data: None }))
    }

    /// A fault whose message is the parts joined.
    #[cold]
    #[inline(never)]
    pub fn of(code: i32, parts: &[&str]) -> Fault {
        Fault::new(code, &crate::join(parts))
    }

    pub fn params(parts: &[&str]) -> Fault {
        Fault::of(code::INVALID_PARAMS, parts)
    }

    /// One refusal for every flaw in a request state, so that it tells a forger nothing.
    pub fn bad_state() -> Fault {
        Fault::params(&[
            "the requestState is invalid, expired or already used; call again without it",
        ])
    }

    /// A request that needs more of the client; `required` is a `ClientCapabilities` object.
    pub fn missing_capability(message: &str, required: &str) -> Fault {
        let mut fault = Fault::new(code::MISSING_CAPABILITY, &message);
        fault.data().key("requiredCapabilities").raw(required);
        fault
    }

    /// The members of the `data` object.
    pub fn data(&mut self) -> &mut Writer {
        self.0.data.get_or_insert_default()
    }

    pub fn code(&self) -> i32 {
        self.0.code
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Writes the `error` member.
    pub fn write_member(&self, out: &mut Writer) {
        out.quoted_key(r#""error":{"code":"#).integer(self.code().into());
        out.key("message").string(self.message());
        if let Some(data) = &self.0.data {
            out.raw(r#","data":{"#).append(data).close_object();
        }
        out.close_object();
    }

    /// Writes the whole reply. An id that could not be read is left out.
    pub fn write(&self, id: Option<Json<'_>>, out: &mut Writer) {
        out.next().raw(r#"{"jsonrpc":"2.0""#);
        if let Some(id) = id {
            out.key("id").json(id);
        }
        self.write_member(out);
        out.close_object();
    }
}
