//! A call after its first poll: it ends at once, or goes on as an exchange.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use super::exchange::{Exchange, Handled, Outbox, Step};
use super::in_flight::{Address, Registration};
use super::runtime::Runtime;
use super::started::Started;
use crate::admission::{Claim, Holder, Kind, Wanted};
use crate::call::{Job, Outcome, Reply, Work};
use crate::error::Result;
use crate::limits::Limit;

/// How far a call that did not end at once has come.
pub(super) enum Stage {
    /// A hook's `before` is pending. The work starts if none of them refuses.
    InHooks(Job, Box<Work>),
    Working(Work),
    /// It has messages to send before its reply.
    Ended(Option<Result<Reply>>),
}

/// Replies if the function has ended. Otherwise the call goes on as an exchange.
#[inline]
pub(super) fn resume(started: Started, runtime: &Arc<Runtime>, out: &mut Outbox) -> Handled {
    if let Some((outcome, job)) = started.call.take_outcome() {
        return end_at_once(started, runtime, outcome, job, out);
    }
    let thread = started.call.holder().thread(Limit::BlockingThreads, started.entry.number());
    let work = Work::lingering(&started.call, thread);
    started.note_slow(true);
    into_exchange(started, runtime, Stage::Working(work))
}

/// Replies to a call that ended at its first poll, unless it has messages to send before.
#[inline]
pub(super) fn end_at_once(
    mut started: Started,
    runtime: &Arc<Runtime>,
    outcome: Result<Reply>,
    job: Option<Job>,
    out: &mut Outbox,
) -> Handled {
    if let Some(job) = job {
        job.recycle(started.entry.number());
    }
    if !started.call.mailbox().is_unused() {
        return into_exchange(started, runtime, Stage::Ended(Some(outcome)));
    }
    started.note_slow(false);
    let replied = started.reply(runtime, outcome, out);
    started.call.recycle();
    Handled::Replied(replied)
}

/// Makes an exchange of the call. If it was expected to end at once, it is counted only now.
pub(super) fn into_exchange(started: Started, runtime: &Arc<Runtime>, stage: Stage) -> Handled {
    let (call, admission) = (&started.call, runtime.context().admission());
    let holder = call.holder();
    call.count_in_flight(holder);
    let id = call.message().id().filter(|_| started.is_addressable);
    let address = id.map(|id| Address::new(holder.session, id, admission));
    started.cost.note_start();
    Handled::Later(Box::new(Running {
        _registration: runtime.register(address, call.shared_mailbox()),
        stage,
        runtime: runtime.clone(),
        holder,
        wanted: Wanted::default(),
        may_wait: true,
        started,
    }))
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
