//! Rules that the runtime and `mcplet-check` must agree on, so that each is written once.
//!
//! This is not part of the API. It changes with any release, and `mcplet-check` pins the version.
#![doc(hidden)]

// For the fuzz targets, which are a package of their own.
pub use crate::lines::{Line, Lines};
pub use crate::revision::Revision;
pub use crate::rpc::code;
pub use crate::schema::lint;
pub use crate::text::printable;
