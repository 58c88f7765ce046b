//! JSON-RPC batches, which revision 2025-03-26 alone has.

use std::mem;
use std::task::{Context, Poll};

use super::{Exchange, Handled, Peer, Runtime, Status, Step};
use crate::budget::Lease;
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, code};

#[cold]
pub(super) fn misplaced(what: &str) -> Fault {
    Fault::of(code::INVALID_REQUEST, &[what, " cannot be part of a batch"])
}

impl Runtime {
    #[inline(never)]
    pub(super) fn handle_batch(
        &'static self,
        peer: &mut Peer<'_>,
        messages: Json<'_>,
        out: &mut Writer,
    ) -> Result<Handled, Fault> {
        let revision = self.implied_revision(peer)?;
        let refuse = |parts: &[&str]| Err(Fault::of(code::INVALID_REQUEST, parts));
        match messages.items().count() {
            _ if !revision.batches => {
                return refuse(&[
                    "only revision 2025-03-26 has batches; send one message at a time",
                ]);
            }
            0 => return refuse(&["a batch must not be empty"]),
            count if count > self.context.limit(Limit::Calls) => {
                return refuse(&[&self.context.exceeded("the batch is too long", Limit::Calls)]);
            }
            _ => {}
        }
        // Half a batch cannot be offered again, and its replies are gathered in one place.
        (peer.patient, peer.rest) = (false, None);
        let (mut replies, mut running) = (Writer::new(), Vec::new());
        for message in messages.items() {
            let bytes = message.raw().as_bytes();
            if let Handled::Later(later) = self.handle_document(peer, bytes, true, &mut replies) {
                running.push(later);
            }
        }
        if running.is_empty() {
            let replied = write_replies(&replies, out);
            return Ok(if replied { Handled::Replied(Status::OK) } else { Handled::Accepted });
        }
        let _held = self.context.bytes.charge(replies.bytes.len());
        Ok(Handled::Later(Box::new(Batch { replies, running, _held })))
    }
}

/// A batch of nothing but notifications has no reply at all.
fn write_replies(replies: &Writer, out: &mut Writer) -> bool {
    if !replies.bytes.is_empty() {
        out.open_array().append(replies).close_array();
    }
    !replies.bytes.is_empty()
}

struct Batch {
    replies: Writer,
    running: Vec<Box<dyn Exchange>>,
    _held: Lease,
}

impl Exchange for Batch {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step> {
        let mut step = Poll::Pending;
        for mut exchange in mem::take(&mut self.running) {
            let mut written = Writer::new();
            match exchange.poll_next(cx, &mut written) {
                Poll::Ready(Step::Reply(_)) => {
                    self.replies.next().append(&written);
                }
                Poll::Ready(Step::End) => {}
                Poll::Ready(Step::Notices) => {
                    out.append(&written);
                    step = Poll::Ready(Step::Notices);
                    self.running.push(exchange);
                }
                Poll::Pending => self.running.push(exchange),
            }
        }
        if !self.running.is_empty() {
            return step;
        }
        let replied = write_replies(&self.replies, out);
        Poll::Ready(if replied { Step::Reply(Status::OK) } else { Step::End })
    }

    fn has_progress(&self) -> bool {
        self.running.iter().any(|exchange| exchange.has_progress())
    }

    #[cfg(feature = "http")]
    fn outlives_connection(&mut self) -> bool {
        self.running.retain_mut(|exchange| exchange.outlives_connection());
        true
    }
}
