//! JSON-RPC batches, which revision 2025-03-26 alone has.

use std::sync::Arc;
use std::task::{Context, Poll};

use super::exchange::{Exchange, Handled, Outbox, Replied, Step};
use super::peer::Peer;
use super::reply::LONG_RESULT;
use super::runtime::Runtime;
use crate::admission::{Admission, Claim, Holder, Kind, LIGHT_REPLY, Lease};
use crate::buffer::SMALL;
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::rpc::Fault;

#[cold]
pub(super) fn misplaced(what: &str) -> Fault {
    Fault::request(format!("{what} cannot be part of a batch"))
}

/// `serve` serves one message of the batch.
#[inline(never)]
pub(super) fn handle(
    runtime: &Runtime,
    peer: &Peer<'_>,
    messages: Json<'_>,
    serve: &dyn Fn(&Peer<'_>, &[u8], &mut Outbox) -> Handled,
    out: &mut Outbox,
) -> Result<Handled, Fault> {
    let (context, most) = (runtime.context(), runtime.context().limit(Limit::Calls));
    if !peer.routing.implied_revision(peer.sender)?.batches {
        return Err(Fault::request(
            "only revision 2025-03-26 has batches; send one message at a time",
        ));
    }
    // A connection over the limit may buffer nothing, and a batch's replies can be long.
    if let Some(limit) = peer.over_limit {
        return Err(context.admission().busy(limit));
    }
    match messages.items().take(most + 1).count() {
        0 => return Err(Fault::request("a batch must not be empty")),
        count if count > most => {
            return Err(Fault::request(context.exceeded("the batch is too long", Limit::Calls)));
        }
        _ => {}
    }
    // Half a batch cannot be offered again, and its calls run side by side.
    let peer = Peer { can_wait: false, runs_next: None, ..*peer };
    let (admission, holder) =
        (context.admission().clone(), peer.sender.holder(context.admission()));
    let mut batch =
        Batch { replies: Some(Writer::new()), running: Vec::new(), lease: None, admission, holder };
    for message in messages.items() {
        let mut reply = Outbox::default();
        if batch.is_full() {
            // The replies so far have used up the client's share, so the rest is not started.
            if let Some(id) = message.get("id").filter(|_| message.get("method").is_some()) {
                batch.admission.busy(Limit::BufferedBytes).write(Some(id), &mut reply.text);
            }
        } else if let Handled::Later(exchange) = serve(&peer, message.raw().as_bytes(), &mut reply)
        {
            batch.running.push(exchange);
        }
        batch.keep(&mut reply, SMALL);
    }
    if batch.running.is_empty() {
        return Ok(if batch.write(out) {
            Handled::Replied(Replied::Result)
        } else {
            Handled::Accepted
        });
    }
    batch.keep(&mut Outbox::default(), 0);
    Ok(Handled::Later(Box::new(batch)))
}

struct Batch {
    /// `None` once nobody will read them.
    replies: Option<Writer>,
    running: Vec<Box<dyn Exchange>>,
    /// The bytes of `replies`.
    lease: Option<Lease>,
    admission: Arc<Admission>,
    holder: Holder,
}

impl Batch {
    /// Whether its client has no room for more replies. The lease alone does not tell: a client's
    /// only reply is granted whatever its size.
    fn is_full(&self) -> bool {
        let more = self.holder.bytes(Kind::Reply, SMALL + 1);
        self.lease.as_ref().is_some_and(|it| it.is_debt() || self.admission.take(more).is_err())
    }

    /// Whether its calls must not wait for room, since it frees its own only when all have ended.
    fn holds_room(&self) -> bool {
        self.lease.as_ref().is_some_and(|lease| lease.amount() > LIGHT_REPLY)
    }

    /// Adds a reply, and counts the replies if there are more than `uncounted` bytes of them.
    fn keep(&mut self, reply: &mut Outbox, uncounted: usize) {
        let Some(replies) = &mut self.replies else { return };
        if reply.len() > 0 {
            replies.next().append(&reply.text).append(&reply.tail);
        }
        if replies.bytes.len() > uncounted {
            self.lease = None;
            self.lease = Some(
                self.admission.charge(self.holder.bytes(Kind::Reply, replies.bytes.capacity())),
            );
        }
    }

    /// A batch of nothing but notifications has no reply at all.
    fn write(&mut self, out: &mut Outbox) -> bool {
        let Some(mut replies) = self.replies.take().filter(|replies| !replies.bytes.is_empty())
        else {
            return false;
        };
        replies.close_array();
        out.text.open_array();
        (out.tail, self.lease) = (replies, None);
        if out.len() <= LONG_RESULT {
            out.join();
        }
        true
    }
}

impl Exchange for Batch {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Outbox) -> Poll<Step> {
        let (mut step, held_room) = (Poll::Pending, self.holds_room());
        for mut exchange in std::mem::take(&mut self.running) {
            let mut written = Outbox::default();
            if held_room {
                exchange.forbid_waiting();
            }
            match exchange.poll_next(cx, &mut written) {
                Poll::Ready(Step::Reply(_)) => self.keep(&mut written, 0),
                Poll::Ready(Step::End) => {}
                Poll::Ready(Step::Messages) => {
                    out.text.append(&written.text);
                    step = Poll::Ready(Step::Messages);
                    self.running.push(exchange);
                }
                Poll::Pending => self.running.push(exchange),
            }
        }
        if !self.running.is_empty() {
            if self.holds_room() && !held_room {
                // Those that wait already must be told.
                cx.waker().wake_by_ref();
            }
            return step;
        }
        Poll::Ready(if self.write(out) { Step::Reply(Replied::Result) } else { Step::End })
    }

    fn has_progress(&self) -> bool {
        self.running.iter().any(|exchange| exchange.has_progress())
    }

    fn disconnect(&mut self) -> bool {
        (self.replies, self.lease) = (None, None);
        self.running.retain_mut(|exchange| exchange.disconnect());
        true
    }

    fn gives_way(&self, wanted: &Claim) -> bool {
        self.running.iter().any(|exchange| exchange.gives_way(wanted))
    }
}
