//! What a transport knows about the sender of a message.

use std::sync::Arc;

use crate::call::{Principal, Streams};
use crate::json::Writer;

#[derive(Default)]
pub(crate) struct Peer<'a> {
    pub principal: Option<&'a Arc<Principal>>,
    /// The handshake session that the message belongs to, or empty.
    pub session: &'a str,
    pub streams: Streams,
    /// Whether to return [`Handled::Full`](super::Handled::Full) rather than refuse a call.
    pub patient: bool,
    #[cfg(feature = "http")]
    pub http: Option<&'a super::Headers<'a>>,
    /// If present, the end of a long reply may be left here instead of being copied.
    pub rest: Option<Writer>,
    /// Set by `initialize`: the session that later messages belong to.
    pub opened: Option<String>,
    /// Set with a 403: the scopes that the call needs.
    pub needed_scopes: &'static [&'static str],
}

impl Peer<'_> {
    pub(super) fn caller(&self) -> Option<&Principal> {
        self.principal.map(|principal| &**principal)
    }

    pub(super) fn is_http(&self) -> bool {
        #[cfg(feature = "http")]
        return self.http.is_some();
        #[cfg(not(feature = "http"))]
        false
    }

    /// What request ids are unique within, and what session memory is kept under: the caller's
    /// session, or else the connection. stdio has one client, so there it is empty.
    pub(super) fn scope(&self) -> Writer {
        #[cfg_attr(not(feature = "http"), expect(unused_mut))]
        let mut scope = Writer::new();
        #[cfg(feature = "http")]
        if let Some(http) = self.http {
            match self.session {
                "" => scope.unsigned(http.connection),
                session => scope.string(session),
            };
            scope.string(self.caller().map_or("", Principal::name));
        }
        scope
    }
}
