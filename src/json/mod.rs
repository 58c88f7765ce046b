//! Strict JSON (RFC 8259) that borrows what it reads and writes straight into the reply.
//!
//! There is no tree. A [`Json`] is a checked slice of its document, and a [`Writer`] only appends.
//! This module knows nothing of MCP.
//!
//! ```
//! use mcplet::json::{Json, Writer};
//!
//! let document = Json::parse(r#"{"port": 8080}"#)?;
//! let port = document.get("port").and_then(Json::as_u64).unwrap_or(80);
//!
//! let mut out = Writer::new();
//! out.open_object().key("next").unsigned(port + 1).close_object();
//! assert_eq!(out.as_bytes(), br#"{"next":8081}"#);
//! # Ok::<(), mcplet::json::Error>(())
//! ```

pub(crate) mod block;
mod canonical;
mod escape;
mod number;
mod reader;
mod text;
mod value;
mod writer;

pub(crate) use canonical::write_canonical;
pub use reader::Error;
#[doc(hidden)]
pub use reader::Reader;
pub(crate) use reader::{MAX_DEPTH, decode};
pub use text::Text;
pub use value::{Json, JsonBuf, Kind};
pub use writer::Writer;
