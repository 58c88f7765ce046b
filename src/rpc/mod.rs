//! JSON-RPC 2.0: reading a message in one pass, and the errors that a reply can carry.
//!
//! This module finds the members that MCP defines. It does not know what they mean.

mod fault;
mod message;

pub use fault::code;
#[cfg(feature = "http")]
pub(crate) use fault::write_error;
pub(crate) use fault::{Fault, FaultKind};
pub(crate) use message::{Member, MessageKind, Parsed, RpcMessage, Spans, unique_member};

use crate::json::Writer;

/// Writes `notifications/METHOD` as one line; `params` writes the members of its parameters.
pub(crate) fn write_notification(method: &str, params: &dyn Fn(&mut Writer), out: &mut Writer) {
    out.raw(r#"{"jsonrpc":"2.0","method":"notifications/"#).raw(method).raw(r#"","params":{"#);
    params(out);
    out.raw("}}\n");
}
