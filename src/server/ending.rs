//! The end of a call: its reply and its line in the log, at once or after an exchange.

use std::pin::Pin;
use std::task::{Context, Poll};
use std::time::Instant;

use super::exchange::Ticket;
use super::reply::refuse;
use super::{Exchange, Runtime, Status, Step, log};
use crate::call::{Call, Reply, Work};
use crate::entry::{Cache, List, settle_tool};
use crate::error::Cause;
use crate::json::Writer;
use crate::rpc::{Fault, code};
use crate::{Error, Result, excerpt};

/// How the outcome of a call becomes its reply.
#[derive(Clone, Copy)]
pub(super) struct Ending {
    /// The list whose rules for errors apply.
    pub list: List,
    pub cache: Option<Cache>,
    pub arrived: Option<Instant>,
}

#[cold]
pub(super) fn no_resource(stateless: bool, uri: &str, why: &str) -> Fault {
    let code = if stateless { code::INVALID_PARAMS } else { code::RESOURCE_NOT_FOUND };
    let (start, cut) = excerpt(uri);
    let mut fault = Fault::of(code, &[start, cut, ": ", why]);
    fault.data().key("uri").string(uri);
    fault
}

/// How an error reaches the client.
#[cold]
fn settle(call: &Call, list: List, error: Error) -> Result<Reply, Fault> {
    if list == List::Tools {
        return settle_tool(error);
    }
    Err(match *error.0 {
        Cause::Early(reply) => return Ok(reply),
        Cause::Protocol(fault) => fault,
        Cause::NotFound(why) if list != List::Prompts => {
            no_resource(call.0.terms.revision.stateless, &call.name(), &why)
        }
        Cause::Invalid(why) | Cause::NotFound(why) => Fault::params(&[&why]),
        _ => Fault::of(code::INTERNAL_ERROR, &[error.message()]),
    })
}

impl Runtime {
    /// Writes the reply, and the line for `--log`.
    #[inline]
    pub(super) fn finish(
        &self,
        call: &Call,
        ending: Ending,
        outcome: Result<Reply>,
        out: &mut Writer,
        rest: Option<&mut Writer>,
    ) -> Status {
        let (id, revision) = (call.message().id(), call.0.terms.revision);
        let mut settled = outcome.or_else(|error| settle(call, ending.list, error));
        if let Some(arrived) = ending.arrived {
            log::write(
                call.message(),
                call.principal(),
                settled.as_ref().map(log::outcome),
                arrived,
            );
        }
        match &mut settled {
            Ok(reply) => self.envelope(revision, ending.cache).write(id, reply, out, rest),
            Err(fault) => return refuse(fault, id, revision.stateless, out),
        }
        Status::OK
    }
}

/// A call that did not end at once, or that has notices to send before its reply.
pub(super) struct Running {
    pub runtime: &'static Runtime,
    pub ticket: Ticket,
    pub work: Work,
    pub outcome: Option<Result<Reply>>,
    pub ending: Ending,
}

impl Exchange for Running {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step> {
        let call = &self.ticket.call;
        if self.outcome.is_none()
            && !call.is_cancelled()
            && let Poll::Ready(outcome) = Pin::new(&mut self.work).poll(cx)
        {
            self.outcome = Some(outcome);
        }
        if call.0.mailbox.collect(cx.waker(), out) {
            return Poll::Ready(Step::Notices);
        }
        if call.is_cancelled() {
            return Poll::Ready(Step::End);
        }
        let Some(outcome) = self.outcome.take() else { return Poll::Pending };
        let status = self.runtime.finish(call, self.ending, outcome, out, None);
        self.ending.arrived = None;
        Poll::Ready(Step::Reply(status))
    }

    fn has_progress(&self) -> bool {
        self.ticket.call.0.mailbox.has_progress()
    }

    #[cfg(feature = "http")]
    fn outlives_connection(&mut self) -> bool {
        let frame = &self.ticket.call.0;
        frame.mailbox.hang_up();
        !frame.terms.revision.stateless
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(arrived) = self.ending.arrived {
            let call = &self.ticket.call;
            log::write(call.message(), call.principal(), Ok("cancelled"), arrived);
        }
    }
}
