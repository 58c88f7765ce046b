//! Facts of the wire that a client or a checker shares with the runtime. A server needs none.

pub use crate::base64::encode_header;
pub use crate::lines::{Line, Lines};
pub use crate::revision::Revision;
pub use crate::rpc::code;
pub use crate::schema::lint;
pub use crate::text::printable;
