//! What is decided about a call before it starts.

use super::level::Level;
use crate::revision::Revision;

/// What dispatch has decided about a call.
#[derive(Clone, Copy)]
pub(crate) struct CallInfo {
    pub revision: &'static Revision,
    /// The least severe log level that the client wants.
    pub log_level: Option<Level>,
    pub streams: Streams,
    /// Whether the request has been answered already, and the client polls for the rest.
    pub is_detached: bool,
    pub entry: EntryInfo,
}

/// What a call needs to know of the tool, prompt or resource that serves it.
#[derive(Clone, Copy, Default)]
pub(crate) struct EntryInfo {
    pub name: &'static str,
    pub is_read_only: bool,
    /// Whether running the body twice does no harm.
    pub is_repeatable: bool,
    /// Whether a tool lists an output schema of its author's own.
    pub has_output_schema: bool,
    /// The declared MIME type of a resource.
    pub mime_type: &'static str,
}

/// Whether messages can reach the client before the reply: over HTTP, whether it accepts SSE.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum Streams {
    #[default]
    Wanted,
    /// The client takes anything, so it is sent a stream only where nothing else will do.
    Tolerated,
    Refused,
}
