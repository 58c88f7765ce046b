//! A call that has been admitted, and how its outcome becomes a reply.

use std::sync::Arc;
use std::time::Instant;

use super::exchange::{Outbox, Replied};
use super::reply::write_error;
use super::runtime::Runtime;
use crate::admission::{Cost, Lease};
use crate::buffer::SMALL;
use crate::call::{Call, Event, Outcome, Reply};
use crate::entry::{Cache, Entry, List, tool_error_reply};
use crate::error::{Cause, Error, Result};
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind};
use crate::text::excerpt;
use crate::threads::Blocking;

/// A plain function with a longer request goes to the pool: reading its arguments alone would keep
/// the other requests waiting.
pub(super) const LONG_REQUEST: usize = 128 << 10;

/// A call that has been admitted, and what is needed to reply to it.
pub(crate) struct Started {
    pub(super) call: Call,
    pub(super) cost: Arc<Cost>,
    pub(super) entry: &'static Entry,
    /// Decides how an error is sent: for tools as `isError`, otherwise as a JSON-RPC error.
    pub(super) list: List,
    pub(super) cache: Option<fn(&Entry) -> Cache>,
    /// When it arrived, until the hooks have been told of its end.
    pub(super) arrived: Option<Instant>,
    /// Whether later messages, `notifications/cancelled` and answers to questions, can reach it.
    pub(super) is_addressable: bool,
    /// `buffered-bytes` reserved for the reply, going by the size of the entry's recent replies.
    pub(super) reply_room: Option<Box<Lease>>,
}

#[cold]
pub(super) fn no_resource(revision: &Revision, uri: &str, why: &str) -> Fault {
    let kind = if revision.resource_error_code {
        FaultKind::ResourceNotFound
    } else {
        FaultKind::InvalidParams
    };
    let mut fault = Fault::new(kind, format!("{}: {why}", excerpt(uri)));
    fault.data().key("uri").string(uri);
    fault
}

impl Started {
    /// The plain function. The transport runs it, and then calls `Dispatcher::resume`: on
    /// the same thread once it has ended, or on another if it lingers.
    #[inline]
    pub fn function(&self) -> Arc<dyn Blocking> {
        self.call.first_turn()
    }

    /// Records whether the entry is slow. A long request is slow for its size alone, and must not
    /// send the entry's short calls to the pool.
    #[inline]
    pub(super) fn note_slow(&self, is_slow: bool) {
        if self.call.message().text.len() <= LONG_REQUEST {
            self.cost.note_slow(is_slow);
        }
    }

    /// How many bytes must be reserved for the reply before the job may run. None for a large
    /// request: it holds bytes already, and calls that hold some and wait for more could deadlock.
    #[inline]
    pub(super) fn missing_reply_room(&self) -> Option<usize> {
        let needed = self.cost.reply_room(|| self.call.holder());
        let held = self.reply_room.as_deref().map_or(0, Lease::amount);
        (needed > 2 * held && self.call.message().text.len() <= SMALL).then_some(needed)
    }

    /// Writes the reply, and tells the hooks.
    #[inline]
    pub(super) fn reply(
        &mut self,
        runtime: &Runtime,
        outcome: Result<Reply>,
        out: &mut Outbox,
    ) -> Replied {
        let mut result = outcome.or_else(|error| self.error_reply(error));
        if self.arrived.is_some() {
            self.report(runtime, Outcome::of(result.as_ref().map(|reply| reply.kind)));
        }
        let (message, revision) = (self.call.message(), self.call.info().revision);
        match &mut result {
            Ok(reply) => {
                // Only the excess over the request's size predicts the next reply. Otherwise a
                // tool that echoes its input would reserve bytes for every later call.
                if message.text.len() <= SMALL {
                    self.cost.note_reply(
                        reply.members.bytes.len().saturating_sub(2 * message.text.len()),
                        || self.call.holder(),
                    );
                }
                let cache = self.cache.map(|cache| cache(self.entry));
                runtime.envelope(revision, cache).write(message.id(), reply, out);
                Replied::Result
            }
            Err(fault) => write_error(fault, message.id(), revision, out),
        }
    }

    /// How an error reaches the client.
    #[cold]
    fn error_reply(&self, error: Error) -> Result<Reply, Fault> {
        match self.list {
            List::Tools => tool_error_reply(error),
            List::Prompts => Err(error.into_fault()),
            List::Resources | List::Templates => Err(match error.into_cause() {
                Cause::NotFound(why) => {
                    no_resource(self.call.info().revision, &self.call.name(), &why)
                }
                cause => cause.into_fault(),
            }),
        }
    }

    pub(super) fn report(&mut self, runtime: &Runtime, outcome: Outcome) {
        if let Some(arrived) = self.arrived.take() {
            let (call, elapsed) = (&self.call, arrived.elapsed());
            runtime.report(&Event {
                message: call.message(),
                principal: call.principal(),
                call: Some(call),
                outcome,
                elapsed,
            });
        }
    }
}
