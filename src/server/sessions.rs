//! The little that a handshake session can ask the server to remember: its log level, its
//! subscriptions and its stream of notifications.
//!
//! A session that asks for none of these takes no memory. The rest are bounded by `listeners`; the
//! oldest without an open stream is forgotten first.

use std::sync::{Arc, Mutex};

use super::ending::no_resource;
use super::hub::{FAMILIES, Interests, Listener, Membership};
use super::{Handled, Peer, Request, Runtime};
use crate::call::Level;
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::lock;
use crate::rpc::{Fault, Field};

#[derive(Default)]
pub(super) struct Sessions(Mutex<Vec<Memory>>);

struct Memory {
    scope: Box<[u8]>,
    level: Level,
    membership: Membership,
}

impl Memory {
    fn is_of(&self, scope: &Writer) -> bool {
        *self.scope == *scope.as_bytes()
    }
}

impl Runtime {
    /// Changes what is remembered of the peer's session, and returns its listener.
    pub(super) fn remember(
        &self,
        peer: &Peer<'_>,
        level: Option<Level>,
    ) -> Result<Arc<Listener>, Fault> {
        if peer.is_http() && peer.session.is_empty() {
            return Err(Fault::of(400, &["this needs the Mcp-Session-Id that `initialize` gave"]));
        }
        let (scope, mut memories) = (peer.scope(), lock(&self.sessions.0));
        // Taken out and pushed again, so that the list stays in order of last use.
        let mut memory = match memories.iter().position(|memory| memory.is_of(&scope)) {
            Some(index) => memories.remove(index),
            None => {
                if memories.len() >= self.context.limit(Limit::Listeners) {
                    // The hub and the memory hold the listener; a stream is a third holder.
                    let quiet =
                        |memory: &Memory| Arc::strong_count(&memory.membership.listener) <= 2;
                    let oldest = memories.iter().position(quiet);
                    memories.remove(oldest.ok_or_else(|| self.busy(Limit::Listeners))?);
                }
                let wanted =
                    |list| (self.server.list_changes && self.server.offers(list)).then_some(false);
                let interests = Interests { lists: FAMILIES.map(wanted), ..Interests::default() };
                Memory {
                    scope: scope.as_bytes().into(),
                    level: Level::Info,
                    membership: self.server.hub.add(interests),
                }
            }
        };
        memory.level = level.unwrap_or(memory.level);
        let listener = memory.membership.listener.clone();
        memories.push(memory);
        Ok(listener)
    }

    /// Drops what is remembered of the peer's session, and cancels its calls.
    #[cfg(feature = "http")]
    pub(super) fn forget(&self, peer: &Peer<'_>) {
        let scope = peer.scope();
        lock(&self.sessions.0).retain(|memory| !memory.is_of(&scope));
        self.in_flight.each(Some(scope.as_bytes()), &mut |call| call.0.mailbox.cancel());
    }
}

pub(super) type LogLevel = fn(&Request<'_, '_>) -> Result<Option<Level>, Fault>;

/// The least severe level that the client wants for this request.
pub(super) fn log_level(request: &Request<'_, '_>) -> Result<Option<Level>, Fault> {
    if request.revision.stateless {
        return request.message.get(Field::LogLevel).map(|name| read_level(Some(name))).transpose();
    }
    let (scope, memories) = (request.peer.scope(), lock(&request.runtime.sessions.0));
    let memory = memories.iter().rfind(|memory| memory.is_of(&scope));
    Ok(Some(memory.map_or(Level::Info, |memory| memory.level)))
}

fn read_level(value: Option<Json<'_>>) -> Result<Level, Fault> {
    let known = "debug, info, notice, warning, error, critical, alert or emergency";
    value.and_then(Level::read).ok_or_else(|| Fault::params(&["a log level is ", known]))
}

impl Request<'_, '_> {
    pub(super) fn set_log_level(&self, out: &mut Writer) -> Result<Handled, Fault> {
        let level = read_level(self.message.param("level")?)?;
        self.runtime.remember(self.peer, Some(level))?;
        self.acknowledge(out)
    }

    /// `resources/subscribe` if `on`, else `resources/unsubscribe`.
    pub(super) fn subscribe(&mut self, on: bool, out: &mut Writer) -> Result<Handled, Fault> {
        let uri = Request::require_text(self.message.get(Field::Uri), "uri")?;
        let listener = self.runtime.remember(self.peer, None)?;
        if !on {
            lock(&listener.0).uris.retain(|(own, _)| *own != *uri);
        } else if !self.add_subscription(&mut lock(&listener.0), &uri)? {
            return Err(no_resource(false, &uri, "no such resource"));
        }
        self.acknowledge(out)
    }
}
