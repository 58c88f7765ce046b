//! A call from its first poll to its reply.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::Instant;

use super::exchange::{Exchange, Outbox, Replied, Step};
use super::in_flight::{Address, Registration};
use super::reply::write_error;
use super::runtime::Runtime;
use crate::admission::{Claim, Cost, Holder, Kind, Lease, Wanted};
use crate::buffer::SMALL;
use crate::call::{Call, Event, Job, Outcome, Reply, Work};
use crate::entry::{Cache, Entry, List, tool_error_reply};
use crate::error::{Cause, Error, Result};
use crate::limits::Limit;
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind};
use crate::text::excerpt;
use crate::threads::Blocking;

/// A plain function with a longer request goes to the pool: reading its arguments alone would keep
/// the other requests waiting.
pub(super) const LONG_REQUEST: usize = 128 << 10;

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

/// How far a call that did not end at once has come.
pub(super) enum Stage {
    /// A hook's `before` is pending. The work starts if none of them refuses.
    InHooks(Job, Box<Work>),
    Working(Work),
    /// It has messages to send before its reply.
    Ended(Option<Result<Reply>>),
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
    /// The plain function. The transport runs it, and then calls [`resume`](Started::resume): on
    /// the same thread once it has ended, or on another if it lingers.
    #[inline]
    pub fn function(&self) -> Arc<dyn Blocking> {
        self.call.first_turn()
    }

    /// Replies if the function has ended. Otherwise the call goes on as an exchange.
    #[inline]
    pub fn resume(self, runtime: &Arc<Runtime>, out: &mut Outbox) -> Handled {
        if let Some((outcome, job)) = self.call.take_outcome() {
            return self.end_at_once(runtime, outcome, job, out);
        }
        let thread = self.call.holder().thread(Limit::BlockingThreads, self.entry.number());
        let work = Work::lingering(&self.call, thread);
        self.note_slow(true);
        self.into_exchange(runtime, Stage::Working(work))
    }

    /// Replies to a call that ended at its first poll, unless it has messages to send before.
    #[inline]
    pub(super) fn end_at_once(
        mut self,
        runtime: &Arc<Runtime>,
        outcome: Result<Reply>,
        job: Option<Job>,
        out: &mut Outbox,
    ) -> Handled {
        if let Some(job) = job {
            job.recycle(self.entry.number());
        }
        if !self.call.mailbox().is_unused() {
            return self.into_exchange(runtime, Stage::Ended(Some(outcome)));
        }
        self.note_slow(false);
        let replied = self.reply(runtime, outcome, out);
        self.call.recycle();
        Handled::Replied(replied)
    }

    /// Records whether the entry is slow. A long request is slow for its size alone, and must not
    /// send the entry's short calls to the pool.
    #[inline]
    pub(super) fn note_slow(&self, is_slow: bool) {
        if self.call.message().text.len() <= LONG_REQUEST {
            self.cost.note_slow(is_slow);
        }
    }

    /// Makes an exchange of the call. If it was expected to end at once, it is counted only now.
    pub(super) fn into_exchange(self, runtime: &Arc<Runtime>, stage: Stage) -> Handled {
        let (call, admission) = (&self.call, runtime.context().admission());
        let holder = call.holder();
        call.count_in_flight(holder);
        let id = call.message().id().filter(|_| self.is_addressable);
        let address = id.map(|id| Address::new(holder.session, id, admission));
        self.cost.note_start();
        Handled::Later(Box::new(Running {
            _registration: runtime.register(address, call.shared_mailbox()),
            stage,
            runtime: runtime.clone(),
            holder,
            wanted: Wanted::default(),
            may_wait: true,
            started: self,
        }))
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
    fn reply(&mut self, runtime: &Runtime, outcome: Result<Reply>, out: &mut Outbox) -> Replied {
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

    fn report(&mut self, runtime: &Runtime, outcome: Outcome) {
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

/// A call that did not end at once.
struct Running {
    // First, so that a function which is cancelled is told so before its job is dropped.
    _registration: Registration,
    stage: Stage,
    started: Started,
    runtime: Arc<Runtime>,
    holder: Holder,
    wanted: Wanted,
    may_wait: bool,
}

impl Running {
    /// Ready once the stage is `Ended`.
    fn poll_stage(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        loop {
            self.stage = match &mut self.stage {
                Stage::Ended(_) => return Poll::Ready(()),
                Stage::InHooks(hooks, _) => match (
                    ready!(Pin::new(hooks).poll(cx)),
                    std::mem::replace(&mut self.stage, Stage::Ended(None)),
                ) {
                    (Ok(_), Stage::InHooks(_, work)) => Stage::Working(*work),
                    (refusal, _) => Stage::Ended(Some(refusal)),
                },
                Stage::Working(work) => {
                    if let Some(needed) =
                        self.started.missing_reply_room().filter(|_| !work.is_on_thread())
                    {
                        // Keeping a thread while waiting for bytes could deadlock with calls that
                        // hold bytes and wait for a thread.
                        work.leave_queue();
                        self.started.reply_room = None;
                        let (admission, claim) = (
                            self.runtime.context().admission(),
                            self.holder.bytes(Kind::Reply, needed),
                        );
                        match self.wanted.poll(admission, claim, cx) {
                            Poll::Ready(room) => self.started.reply_room = Some(room.into()),
                            Poll::Pending if self.may_wait => return Poll::Pending,
                            Poll::Pending => {
                                let busy = admission.busy(Limit::BufferedBytes);
                                self.stage = Stage::Ended(Some(Err(busy.into())));
                                self.wanted = Wanted::default();
                                continue;
                            }
                        }
                    }
                    self.wanted = Wanted::default();
                    let outcome = ready!(Pin::new(&mut *work).poll(cx));
                    if let Work::Blocking(_) = work {
                        self.started.note_slow(!work.was_quick());
                    }
                    Stage::Ended(Some(outcome))
                }
            };
        }
    }
}

impl Exchange for Running {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Outbox) -> Poll<Step> {
        if !self.started.call.is_cancelled() {
            let _ = self.poll_stage(cx);
        }
        if self.started.call.mailbox().collect(cx.waker(), &mut out.text) {
            return Poll::Ready(Step::Messages);
        }
        match &mut self.stage {
            _ if self.started.call.is_cancelled() => Poll::Ready(Step::End),
            Stage::Ended(outcome) => {
                let replied =
                    outcome.take().map(|outcome| self.started.reply(&self.runtime, outcome, out));
                self.started.reply_room = None;
                Poll::Ready(replied.map_or(Step::End, Step::Reply))
            }
            Stage::InHooks(..) | Stage::Working(_) => Poll::Pending,
        }
    }

    fn has_progress(&self) -> bool {
        self.started.call.mailbox().has_progress()
    }

    fn disconnect(&mut self) -> bool {
        self.started.call.mailbox().disconnect();
        !self.started.call.info().revision.disconnect_cancels
    }

    fn forbid_waiting(&mut self) {
        self.may_wait = false;
    }

    fn gives_way(&self, wanted: &Claim) -> bool {
        let uses = match wanted.limit {
            Limit::BlockingThreads => matches!(self.stage, Stage::Working(Work::Blocking(_))),
            limit => matches!(limit, Limit::Calls | Limit::BufferedBytes),
        };
        uses && self.runtime.context().admission().gives_way(self.holder, wanted)
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.started.cost.note_end();
        self.started.report(&self.runtime, Outcome::Cancelled);
    }
}
