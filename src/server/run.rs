//! Running an entry for a request: admitting the call, and polling it for the first time.

use std::sync::Arc;
use std::task::Poll;

use super::exchange::{Handled, Outbox};
use super::request::Request;
use super::running::{Stage, end_at_once, into_exchange};
use super::started::{LONG_REQUEST, Started};
use crate::admission::{Cost, Kind, Lease};
use crate::buffer::SMALL;
use crate::call::{Call, Job, Work};
use crate::entry::{Cache, Entry, List};
use crate::limits::Limit;
use crate::rpc::Fault;

/// A handler of a tool, prompt or resource (its body, completion or list), and how its outcome
/// becomes a reply.
pub(super) struct Function<'a, S> {
    pub start: S,
    pub may_block: bool,
    pub cost: &'a Arc<Cost>,
    /// A JSON object used in place of `arguments`, for a resource or a completion.
    pub variables: Option<&'a str>,
    /// Decides how an error is sent: for tools as `isError`, otherwise as a JSON-RPC error.
    pub list: List,
    /// How its result may be cached, if it is of a kind that says so.
    pub cache: Option<fn(&Entry) -> Cache>,
}

/// Starts a call, and replies if it ends at once with nothing to send before its reply.
#[inline]
pub(super) fn run(
    request: &Request<'_>,
    entry: &'static Entry,
    function: Function<'_, impl FnOnce(&'static Entry, Call, Option<Job>) -> Job>,
    out: &mut Outbox,
) -> Result<Handled, Fault> {
    let Request { runtime, peer, revision, .. } = *request;
    let (length, admission) = (request.message.text.len(), request.admission());
    entry.authorize(request.caller())?;

    let is_under = |limit, times| admission.used(limit) < times * runtime.context().limit(limit);
    // A light call, one that is small and expected to end at once, skips admission. If it turns
    // out slow it is counted afterwards, so skipping stops at twice the limit.
    let is_light = length <= SMALL && function.cost.is_light() && is_under(Limit::Calls, 2);
    let leases = match (!is_light).then(|| admit(request)).transpose() {
        Ok(leases) => leases,
        Err(_) if peer.can_wait => {
            request.arrived.take();
            return Ok(Handled::Full);
        }
        Err(busy) => return Err(busy),
    };
    let call = request.new_call(entry.info(), function.variables)?;
    if let Some(leases) = leases {
        call.keep_leases(|| leases);
    }
    let mut job = (function.start)(entry, call.clone(), Job::spare(entry.number()));
    let mut started = Started {
        call,
        cost: function.cost.clone(),
        entry,
        list: function.list,
        cache: function.cache,
        arrived: request.arrived.take(),
        is_addressable: !(revision.disconnect_cancels && peer.has_own_stream),
        reply_room: None,
    };
    let work = |started: &Started, job| match function.may_block {
        true => Work::blocking(
            &started.call,
            job,
            request.holder().thread(Limit::BlockingThreads, entry.number()),
            is_light,
        ),
        false => Work::Async(job),
    };

    if let Some(start_hooks) = runtime.before_hooks() {
        let mut hooks = start_hooks(started.call.clone());
        match hooks.poll_now() {
            Poll::Ready(Ok(_)) => {}
            Poll::Ready(refusal) => {
                return Ok(end_at_once(started, runtime, refusal, Some(job), out));
            }
            Poll::Pending => {
                started.note_slow(true);
                let stage = Stage::InHooks(hooks, Box::new(work(&started, job)));
                return Ok(into_exchange(started, runtime, stage));
            }
        }
    }
    if let Some(needed) = started.missing_reply_room() {
        let room = admission.take(request.holder().bytes(Kind::Reply, needed));
        started.reply_room = room.ok().map(Box::new);
    }
    if started.missing_reply_room().is_some() {
        // The expected reply does not fit `buffered-bytes`. The job stays unpolled until it does,
        // because a reply that has been made can no longer be held back.
    } else if !function.may_block {
        match job.poll_now() {
            Poll::Ready(outcome) => {
                return Ok(end_at_once(started, runtime, outcome, Some(job), out));
            }
            Poll::Pending => started.note_slow(true),
        }
    } else if let Some(runs_next) = peer.runs_next
        && length <= LONG_REQUEST
        && !function.cost.is_slow()
        && is_under(Limit::BlockingThreads, 1)
    {
        started.call.load_job(job);
        runs_next.set(Some(started));
        return Ok(Handled::Blocking);
    }
    let stage = Stage::Working(work(&started, job));
    Ok(into_exchange(started, runtime, stage))
}

/// Takes one slot of `calls`, and `buffered-bytes` for the copy of the request.
fn admit(request: &Request<'_>) -> Result<[Lease; 2], Fault> {
    let (admission, holder) = (request.admission(), request.holder());
    request.refuse_if_over_limit()?;
    let slot = admission.take(holder.one(Limit::Calls))?;
    let bytes = holder.bytes(Kind::Request, request.message.text.len());
    Ok([
        slot,
        if request.peer.has_room {
            admission.charge_or_refuse(bytes)?
        } else {
            admission.take(bytes)?
        },
    ])
}
