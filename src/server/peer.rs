//! What a transport tells the server about a message, beyond its bytes.

use std::cell::Cell;

use super::started::Started;
use crate::call::{Sender, Streams, session};
use crate::limits::Limit;
use crate::revision::Revision;
use crate::rpc::{Fault, RpcMessage};
use crate::schema::lint::Mirrored;

#[derive(Clone, Copy)]
pub(crate) struct Peer<'a> {
    pub sender: Sender<'a>,
    pub streams: Streams,
    /// Whether each request has a stream of its own, which the client can close.
    pub has_own_stream: bool,
    /// Whether the transport can apply back-pressure: it stops reading, and offers the call again.
    pub can_wait: bool,
    /// Where the transport takes a plain function, if it can run one on the thread that read the
    /// message.
    pub runs_next: Option<&'a Cell<Option<Started>>>,
    /// Whether the transport has already reserved `buffered-bytes` for the message.
    pub has_room: bool,
    /// A limit of the transport's that this peer is past. Only what ends at once is served then.
    pub over_limit: Option<Limit>,
    pub routing: &'a dyn Routing,
}

impl<'a> Peer<'a> {
    /// The one client of a transport that carries nothing but messages.
    pub fn sole(sender: Sender<'a>) -> Peer<'a> {
        Peer {
            sender,
            streams: Streams::Wanted,
            has_own_stream: false,
            can_wait: false,
            runs_next: None,
            has_room: false,
            over_limit: None,
            routing: &Bare,
        }
    }
}

/// What travels beside a message for proxies to route by, such as HTTP's headers. As the server
/// learns each fact from the message, it has the transport check that the two agree. The defaults
/// are for a transport that carries nothing of the kind.
pub(crate) trait Routing {
    /// The revision of a message that does not name one in `_meta`.
    fn implied_revision(&self, sender: Sender<'_>) -> Result<&'static Revision, Fault> {
        Ok(session::revision(sender.session).unwrap_or(Revision::LATEST_HANDSHAKE))
    }

    /// The message names this revision in `_meta`, which may be unknown.
    fn check_version(&self, _name: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// The message is a request for this method, and names its revision.
    fn check_request(&self, _: &Revision, _method: &str, _: Sender<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// The message is a notification of this method, or else a response.
    fn check_one_way(&self, _method: Option<&str>, _: Sender<'_>) -> Result<(), Fault> {
        Ok(())
    }

    /// The request is about this tool, prompt or resource, which HTTP repeats in `Mcp-Name`.
    fn check_subject(&self, _: &Revision, _subject: &str) -> Result<(), Fault> {
        Ok(())
    }

    /// The request is for a tool with these `x-mcp-header` arguments, repeated in `Mcp-Param-*`.
    fn check_parameters(
        &self,
        _: &Revision,
        _: &[Mirrored],
        _: RpcMessage<'_>,
    ) -> Result<(), Fault> {
        Ok(())
    }

    /// The request headers that were named to `Setup::pass_header`.
    fn passed_headers(&self) -> Vec<(String, String)> {
        Vec::new()
    }
}

struct Bare;

impl Routing for Bare {}
