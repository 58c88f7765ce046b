//! The stdio transport: one message a line, on the standard streams or any reader and writer.
//!
//! One thread reads, blocking, and answers whatever ends at once. Replies are written when the
//! input read so far has been served, not one by one.

mod output;
mod reader;

pub(crate) use output::{Output, Sink, Unmeasured};
pub(crate) use reader::Reader;
