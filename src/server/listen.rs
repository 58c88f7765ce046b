//! `subscriptions/listen`.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/subscriptions>

use std::sync::Arc;
use std::task::{Context, Poll};

use super::exchange::{Exchange, Handled, Outbox, Replied, Step};
use super::hub::{write_notice, write_subscription_id};
use super::in_flight::{Address, Registration};
use super::request::Request;
use super::runtime::Runtime;
use crate::admission::{Kind as Held, Lease};
use crate::call::{Mailbox, Reply, Streams};
use crate::json::{Json, JsonBuf, Kind, Writer};
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind, unique_member, write_notification};

/// Watches what a filter asks for, and writes the members of what it honours.
pub(super) type Watch = fn(&Request<'_>, Json<'_>, &mut Writer) -> Result<Box<dyn Exchange>, Fault>;

/// Acknowledges the part of the filter that this server honours. Without `watch` that is none of it.
pub(super) fn listen(request: &Request<'_>, watch: Option<Watch>) -> Result<Handled, Fault> {
    let Request { runtime, message, revision, peer, .. } = *request;
    let filter = message.param("notifications")?.filter(|filter| filter.kind() == Kind::Object);
    let filter =
        filter.ok_or_else(|| Fault::params("`params` needs `notifications`, an object"))?;
    if peer.streams == Streams::Refused {
        return Err(Fault::new(
            FaultKind::StreamRequired,
            "listening needs `Accept: text/event-stream`",
        ));
    }
    for extension in
        runtime.extensions(revision).iter().filter(|extension| !extension.listen_filter.is_empty())
    {
        if !extension.is_declared(message)
            && unique_member(Some(filter), extension.listen_filter)?.is_some()
        {
            return Err(extension.undeclared());
        }
    }
    request.refuse_if_over_limit()?;
    let (admission, holder, id) =
        (request.admission(), request.holder(), message.id().unwrap_or(Json::EMPTY_OBJECT));
    let place = runtime.sessions().take_place(admission, holder)?;
    // Of the request only the id is kept, here and by what watches.
    let bytes = admission.take(holder.bytes(Held::Listen, 2 * id.raw().len()))?;
    let mut agreed = Writer::new();
    let changes = watch.map(|watch| watch(request, filter, &mut agreed)).transpose()?;
    let mailbox = Arc::new(Mailbox::default());
    Ok(Handled::Later(Box::new(Listen {
        _registration: runtime
            .register(Some(Address::new(holder.session, id, admission)), mailbox.clone()),
        runtime: runtime.clone(),
        revision,
        id: id.to_buf(),
        mailbox,
        changes,
        agreed: Some(agreed),
        has_own_stream: peer.has_own_stream,
        _leases: [place, bytes],
    })))
}

struct Listen {
    runtime: Arc<Runtime>,
    revision: &'static Revision,
    id: JsonBuf,
    /// Where a cancellation or shutdown arrives.
    mailbox: Arc<Mailbox>,
    /// What has changed, if this server ever says.
    changes: Option<Box<dyn Exchange>>,
    /// The members of the filter to acknowledge, until that has been done.
    agreed: Option<Writer>,
    has_own_stream: bool,
    _registration: Registration,
    _leases: [Lease; 2],
}

impl Exchange for Listen {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Outbox) -> Poll<Step> {
        let id = self.id.json();
        self.mailbox.collect(cx.waker(), &mut out.text);
        if self.mailbox.is_cancelled() {
            return Poll::Ready(Step::End);
        }
        if let Some(agreed) = self.agreed.take() {
            let filter = |out: &mut Writer| {
                _ = out.key("notifications").open_object().append(&agreed).close_object()
            };
            write_notice("subscriptions/acknowledged", Some(id), &filter, &mut out.text);
            return Poll::Ready(Step::Messages);
        }
        if let Some(Poll::Ready(Step::Messages)) =
            self.changes.as_mut().map(|changes| changes.poll_next(cx, out))
        {
            return Poll::Ready(Step::Messages);
        }
        if !self.runtime.context().is_stopping() {
            return Poll::Pending;
        }
        let mut reply = Reply::default();
        write_subscription_id(id, reply.meta.insert(Box::default()));
        self.runtime.envelope(self.revision, None).write(Some(id), &mut reply, out);
        if !self.has_own_stream {
            // With no stream to close, a cancellation is required too. It goes second, since
            // clients take the first of the two as the reason, and only the reply as graceful.
            write_notification(
                "cancelled",
                &|out| _ = out.key("requestId").json(id),
                out.text.byte(b'\n'),
            );
            // The transport ends a reply's line itself.
            out.text.bytes.pop();
        }
        Poll::Ready(Step::Reply(Replied::Result))
    }

    fn is_open_ended(&self) -> bool {
        true
    }
}
