//! What a transport gets from the server: messages to send, and requests that are still going on.

use std::task::{Context, Poll};

use crate::admission::Claim;
use crate::json::Writer;
use crate::revision::Revision;
use crate::rpc::FaultKind;

/// Messages to send: all of `text`, and then all of `tail`.
///
/// A long result is not copied behind its envelope. Its own buffer becomes `tail`, and until that
/// has been sent or [joined](Outbox::join), nothing more may be written.
#[derive(Default)]
pub(crate) struct Outbox {
    pub text: Writer,
    pub tail: Writer,
}

impl Outbox {
    #[inline]
    pub fn len(&self) -> usize {
        self.text.bytes.len() + self.tail.bytes.len()
    }

    #[inline]
    pub fn has_tail(&self) -> bool {
        !self.tail.bytes.is_empty()
    }

    /// The part to append to.
    #[inline]
    pub fn end(&mut self) -> &mut Writer {
        if self.has_tail() { &mut self.tail } else { &mut self.text }
    }

    /// The bytes from `offset` to the end of the part that it lies in.
    #[inline]
    pub fn part_from(&self, offset: usize) -> &[u8] {
        match offset.checked_sub(self.text.bytes.len()) {
            Some(at) => &self.tail.bytes[at..],
            None => &self.text.bytes[offset..],
        }
    }

    /// Frees spare capacity before a long wait: a recycled buffer can be far larger than what it holds.
    pub fn shrink(&mut self) {
        for part in [&mut self.text.bytes, &mut self.tail.bytes] {
            let length = part.len();
            part.shrink_to(length + length / 2);
        }
    }

    /// Moves everything into `text`.
    pub fn join(&mut self) -> &mut Writer {
        let tail = std::mem::take(&mut self.tail);
        self.text.append(&tail)
    }
}

/// What kind of reply has been written.
#[derive(Clone, Copy)]
pub(crate) enum Replied {
    Result,
    /// An error, under the rules of this revision.
    Error(FaultKind, &'static Revision),
}

/// What has become of a message.
// A whole word for the tag, because copying a value around a narrow one stalls the processor.
#[repr(usize)]
pub(crate) enum Handled {
    /// A notification or a response, which gets no reply.
    Accepted,
    /// One message has been written.
    Replied(Replied),
    /// The reply to `initialize` has been written. Later messages belong to this session.
    Initialized(String),
    /// A plain function is ready to run on this thread, and has been put in `Peer::runs_next`.
    Blocking,
    /// The request is still in flight. The transport polls this for its messages.
    Later(Box<dyn Exchange>),
    /// There is no room for the call now. Nothing has happened, so it can be offered again.
    Full,
}

pub(crate) enum Step {
    /// Messages that come before the reply have been written, each ending in a line feed.
    Messages,
    /// The reply has been written, which ends the exchange.
    Reply(Replied),
    /// The exchange has ended without a reply.
    End,
}

/// A request that is still being served. The transport pulls from it, so a client that reads
/// slowly holds up only its own messages. Dropping it cancels the work.
pub(crate) trait Exchange: Send {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Outbox) -> Poll<Step>;

    /// Whether its messages so far include progress.
    fn has_progress(&self) -> bool {
        false
    }

    /// Whether it has no end of its own, as a listen has none.
    fn is_open_ended(&self) -> bool {
        false
    }

    /// Tells it that its client has gone. Returns whether it must still be polled to its end: in
    /// the handshake revisions, a disconnection is not a cancellation.
    fn disconnect(&mut self) -> bool {
        false
    }

    /// Makes it fail as busy where it would wait for `buffered-bytes` for its reply.
    fn forbid_waiting(&mut self) {}

    /// Whether, having run on after its client has gone, it should end for `wanted`.
    fn gives_way(&self, _wanted: &Claim) -> bool {
        false
    }
}
