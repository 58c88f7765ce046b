//! JSON-RPC 2.0: reading a message in one pass, and the errors that a reply can carry.
//!
//! This module finds the members that MCP defines. It does not know what they mean.

mod fault;
mod message;

pub(crate) use fault::Fault;
pub use fault::code;
pub(crate) use message::{Field, Message, Parsed, Role, Spans, member};
