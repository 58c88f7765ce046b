//! What a transport gets back for a message, and the table of what is still going on.

#![cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP reads a status"))]

use std::sync::Mutex;
use std::task::{Context, Poll};

use crate::call::Call;
use crate::json::Writer;
use crate::lock;

/// The HTTP status that goes with a reply. Other transports ignore it.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Status(pub u16);

impl Status {
    pub const OK: Status = Status(200);
}

pub(crate) enum Handled {
    /// Nothing answers this message.
    Accepted,
    /// One message has been written.
    Replied(Status),
    Later(Box<dyn Exchange>),
    /// There is no room for the call now. Nothing has happened, so it can be offered again.
    Full,
}

pub(crate) enum Step {
    /// Messages that come before the reply have been written, each ending in a line feed.
    Notices,
    /// The reply has been written, which ends the exchange.
    Reply(Status),
    /// The exchange has ended without a reply.
    End,
}

/// A request that is still being served. The transport pulls from it, so a client that reads
/// slowly holds up only its own messages. Dropping it cancels the work.
pub(crate) trait Exchange: Send {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step>;

    /// Whether its notices so far include progress.
    fn has_progress(&self) -> bool {
        false
    }

    /// Tells it that the connection is gone. Returns whether it must still be polled to its end:
    /// in the handshake revisions, a disconnection is not a cancellation.
    #[cfg(feature = "http")]
    fn outlives_connection(&mut self) -> bool {
        false
    }
}

/// The calls that a later message can cancel or answer, each under its sender's scope.
#[derive(Default)]
pub(super) struct InFlight(Mutex<Table>);

/// `None` where no message can reach the call, but only shutdown.
type Scope = Option<Box<[u8]>>;

#[derive(Default)]
struct Table {
    slots: Vec<Option<(Scope, Call)>>,
    free: Vec<usize>,
}

/// A call's place in the table. Dropping it cancels the call.
pub(super) struct Ticket {
    pub call: Call,
    in_flight: &'static InFlight,
    index: usize,
}

impl InFlight {
    pub fn enter(&'static self, scope: Scope, call: Call) -> Ticket {
        let mut table = lock(&self.0);
        let index = table.free.pop().unwrap_or_else(|| {
            table.slots.push(None);
            table.slots.len() - 1
        });
        table.slots[index] = Some((scope, call.clone()));
        Ticket { call, in_flight: self, index }
    }

    /// Visits the calls in `scope`, or all of them.
    pub fn each(&self, scope: Option<&[u8]>, visit: &mut dyn FnMut(&Call)) {
        let mut calls = Vec::new();
        for (own, call) in lock(&self.0).slots.iter().flatten() {
            if scope.is_none() || own.as_deref() == scope {
                calls.push(call.clone());
            }
        }
        calls.iter().for_each(visit);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        let mut table = lock(&self.in_flight.0);
        table.slots[self.index] = None;
        table.free.push(self.index);
        drop(table);
        self.call.0.mailbox.close();
    }
}
