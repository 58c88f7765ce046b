//! The little that a handshake session can ask the server to remember: its log level, its
//! subscriptions and its stream of notifications.
//!
//! A session that asks for none of these takes no memory. The rest are bounded by `listeners`; the
//! oldest without an open stream is forgotten first.

use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};

use super::dispatch::Request;
use super::hub::{FAMILIES, Interests, Listener, Membership};
use super::run::no_resource;
use super::{Exchange, Handled, Peer, Runtime, Step};
use crate::call::Level;
use crate::json::Writer;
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

impl Runtime {
    /// Changes what is remembered of the peer's session, and returns its listener.
    fn remember(&self, peer: &Peer<'_>, level: Option<Level>) -> Result<Arc<Listener>, Fault> {
        if peer.is_http() && peer.session.is_empty() {
            return Err(Fault::of(400, &["this needs the Mcp-Session-Id that `initialize` gave"]));
        }
        let (scope, mut memories) = (peer.scope(), lock(&self.sessions.0));
        let mut memory = match memories.iter().position(|memory| memory.scope == scope) {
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
                    |list| (self.server.list_changes && self.offers(list)).then_some(false);
                let interests = Interests { lists: FAMILIES.map(wanted), ..Interests::default() };
                Memory { scope, level: Level::Info, membership: self.server.hub.add(interests) }
            }
        };
        memory.level = level.unwrap_or(memory.level);
        let listener = memory.membership.listener.clone();
        memories.push(memory);
        Ok(listener)
    }

    /// Whether this server ever has anything to tell a session outside a call.
    pub fn notifies(&self) -> bool {
        self.server.list_changes || self.server.resource_updates
    }

    /// The stream of a session's notifications. It replaces any earlier one.
    pub fn session_stream(&'static self, peer: &Peer<'_>) -> Result<Box<dyn Exchange>, Fault> {
        let listener = self.remember(peer, None)?;
        Ok(Box::new(Stream { runtime: self, number: listener.take_over(), listener }))
    }

    /// Drops what is remembered of the peer's session, and cancels its calls.
    #[cfg(feature = "http")]
    pub(super) fn forget(&self, peer: &Peer<'_>) {
        let scope = peer.scope();
        lock(&self.sessions.0).retain(|memory| memory.scope != scope);
        self.in_flight.each(Some(&scope), &mut |call| call.0.mailbox.cancel());
    }
}

impl Request<'_, '_> {
    /// The least severe level that the client wants for this request.
    pub(super) fn log_level(&self) -> Result<Option<Level>, Fault> {
        if self.revision.stateless {
            let level = self.message.get(Field::LogLevel);
            return level.map(|_| Request::require_level(level)).transpose();
        }
        let (scope, memories) = (self.peer.scope(), lock(&self.runtime.sessions.0));
        let memory = memories.iter().rfind(|memory| memory.scope == scope);
        Ok(Some(memory.map_or(Level::Info, |memory| memory.level)))
    }

    pub(super) fn set_log_level(&self, out: &mut Writer) -> Result<Handled, Fault> {
        if !self.runtime.server.logging {
            return Err(self.no_such_method());
        }
        let level = Request::require_level(self.message.param("level")?)?;
        self.runtime.remember(self.peer, Some(level))?;
        self.acknowledge(out)
    }

    /// `resources/subscribe` if `on`, else `resources/unsubscribe`.
    pub(super) fn subscribe(&mut self, on: bool, out: &mut Writer) -> Result<Handled, Fault> {
        if !self.runtime.server.resource_updates {
            return Err(self.no_such_method());
        }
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

struct Stream {
    runtime: &'static Runtime,
    listener: Arc<Listener>,
    number: u32,
}

impl Exchange for Stream {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step> {
        let mut interests = lock(&self.listener.0);
        if interests.stream != self.number {
            Poll::Ready(Step::End)
        } else if interests.collect(None, cx.waker(), out) {
            Poll::Ready(Step::Notices)
        } else if self.runtime.context.is_stopping() {
            Poll::Ready(Step::End)
        } else {
            Poll::Pending
        }
    }
}
