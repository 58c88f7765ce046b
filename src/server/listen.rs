//! `subscriptions/listen`.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions>

use std::task::{Context, Poll};

use super::exchange::Ticket;
use super::hub::{write_notice, write_subscription_id};
use super::{Exchange, Handled, Request, Runtime, Status, Step};
use crate::budget::Lease;
use crate::call::{Reply, Streams};
use crate::json::{Kind, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, Field, member};

/// Ends the line of a reply, and opens the notification that follows it.
const CANCELLED: &str =
    concat!("\n", r#"{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":"#);

impl Request<'_, '_> {
    /// Acknowledges the part of the filter that this server honours, which may be none of it.
    pub(super) fn listen(&mut self) -> Result<Handled, Fault> {
        let Request { runtime, message, .. } = *self;
        let (server, context) = (runtime.server, &runtime.context);
        let filter = message.param("notifications")?.filter(|filter| filter.kind() == Kind::Object);
        if filter.is_none() {
            return Err(Fault::params(&["`params` needs `notifications`, an object"]));
        }
        if self.peer.streams == Streams::Refused {
            return Err(Fault::of(406, &["listening needs `Accept: text/event-stream`"]));
        }
        for extension in &runtime.extensions {
            let declared = extension.is_declared(message.get(Field::Capabilities));
            if !declared && member(filter, extension.filter)?.is_some() {
                return Err(extension.missing());
            }
        }

        let mut agreed = Writer::new();
        let watch = server.notifier.map(|notifier| (notifier.watch)(self, filter, &mut agreed));
        let changes = watch.transpose()?;

        let size = message.text.len();
        let place = runtime.listens.take(1, context.limit(Limit::Listeners));
        let place = place.ok_or_else(|| runtime.busy(Limit::Listeners))?;
        let bytes = context.bytes.take(size, context.byte_ceiling(size));
        let bytes = bytes.ok_or_else(|| runtime.busy(Limit::BufferedBytes))?;
        Ok(Handled::Later(Box::new(Listen {
            runtime,
            ticket: self.ticket(self.new_call(None, None)?, true),
            changes,
            agreed: Some(agreed),
            has_own_stream: self.peer.is_http(),
            _leases: (place, bytes),
        })))
    }
}

struct Listen {
    runtime: &'static Runtime,
    ticket: Ticket,
    /// What has changed, if this server ever says.
    changes: Option<Box<dyn Exchange>>,
    /// The members of the filter to acknowledge, until that has been done.
    agreed: Option<Writer>,
    has_own_stream: bool,
    _leases: (Lease, Lease),
}

impl Exchange for Listen {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step> {
        let call = &self.ticket.call;
        let id = call.message().id();
        call.0.mailbox.collect(cx.waker(), out);
        if call.is_cancelled() {
            return Poll::Ready(Step::End);
        }
        if let Some(agreed) = self.agreed.take() {
            let filter = |out: &mut Writer| {
                out.key("notifications").open_object().append(&agreed).close_object();
            };
            write_notice("subscriptions/acknowledged", id, &filter, out);
            return Poll::Ready(Step::Notices);
        }
        if let Some(Poll::Ready(Step::Notices)) =
            self.changes.as_mut().map(|changes| changes.poll_next(cx, out))
        {
            return Poll::Ready(Step::Notices);
        }
        let Some(own_id) = id.filter(|_| self.runtime.context.is_stopping()) else {
            return Poll::Pending;
        };
        let mut reply = Reply::default();
        write_subscription_id(own_id, reply.meta.insert(Box::default()));
        self.runtime.envelope(call.0.terms.revision, None).write(id, &mut reply, out, None);
        if !self.has_own_stream {
            // With no stream to close, a cancellation is required too. It goes second, since
            // clients take the first of the two as the reason, and only the reply as graceful.
            out.raw(CANCELLED).json(own_id).raw("}}");
        }
        Poll::Ready(Step::Reply(Status::OK))
    }
}
