//! Running an entry for a request: admitting the call, and starting it.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

use super::ending::{Ending, Running};
use super::exchange::Ticket;
use super::{Handled, Request};
use crate::buffer::SMALL;
use crate::call::{Call, Job, Terms, Work};
use crate::entry::{Entry, Start};
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::{Fault, Field};

const SPARES: usize = 16;

thread_local! {
    /// Jobs that ended at once, kept for their memory under a hash of their entry's address.
    static SPARE_JOBS: [Cell<Option<Job>>; SPARES] = const { [const { Cell::new(None) }; SPARES] };
}

impl Request<'_, '_> {
    /// `variables` are present for a resource, whose result alone may be cached.
    #[inline]
    pub(super) fn run_body(
        &mut self,
        entry: &'static Entry,
        variables: Option<&str>,
        out: &mut Writer,
    ) -> Result<Handled, Fault> {
        if !entry.asks && self.revision.stateless && self.message.get(Field::RequestState).is_some()
        {
            return Err(Fault::bad_state());
        }
        let cache = variables.map(|_| entry.read_cache());
        let ending = Ending { list: entry.list, cache, arrived: None };
        self.run(entry, entry.start, entry.blocking, variables, ending, out)
    }

    /// Checks that the caller holds an entry's scopes.
    #[inline]
    pub(super) fn authorize(&mut self, entry: &'static Entry) -> Result<(), Fault> {
        let lacks = |scope: &str| self.peer.caller().is_some_and(|caller| !caller.has_scope(scope));
        let Some(scope) = entry.scopes.iter().find(|scope| lacks(scope)) else { return Ok(()) };
        self.peer.needed_scopes = entry.scopes;
        Err(Fault::of(Fault::FORBIDDEN, &["`", entry.name, "` needs the scope `", scope, "`"]))
    }

    #[inline]
    pub(super) fn new_call(
        &self,
        entry: Option<&'static Entry>,
        variables: Option<&str>,
    ) -> Result<Call, Fault> {
        let Request { runtime, revision, message, .. } = *self;
        let terms = Terms {
            revision,
            log_level: runtime.server.log_level.map_or(Ok(None), |of| of(self))?,
            streams: self.peer.streams,
            repeatable: entry.is_some_and(Entry::is_repeatable),
            detached: false,
            has_output_schema: entry.is_some_and(|entry| !entry.output_schema.is_empty()),
            mime_type: entry.map_or("", |entry| entry.mime_type),
        };
        let session = if revision.stateless { "" } else { self.peer.session };
        Ok(Call::new(&runtime.context, terms, message, variables, self.peer.principal, session))
    }

    /// Starts a call, and replies if it ends at once with nothing to send before its reply.
    pub(super) fn run(
        &mut self,
        entry: &'static Entry,
        start: Start,
        blocking: bool,
        variables: Option<&str>,
        mut ending: Ending,
        out: &mut Writer,
    ) -> Result<Handled, Fault> {
        let (runtime, context) = (self.runtime, &self.runtime.context);
        self.authorize(entry)?;
        if let Some(limit) = self.exhausted() {
            if self.peer.patient {
                self.arrived = None;
                return Ok(Handled::Full);
            }
            return Err(runtime.busy(limit));
        }
        let call = self.new_call(Some(entry), variables)?;
        ending.arrived = self.arrived.take();

        let spare = std::ptr::from_ref(entry).addr() / size_of::<Entry>() % SPARES;
        let mut job = start(entry, call.clone(), SPARE_JOBS.with(|jobs| jobs[spare].take()));
        let mut outcome = None;
        if !blocking
            && let Poll::Ready(ended) =
                Pin::new(&mut job).poll(&mut Context::from_waker(Waker::noop()))
        {
            if call.0.mailbox.is_unused() {
                SPARE_JOBS.with(|jobs| jobs[spare].set(Some(job)));
                let status = runtime.finish(&call, ending, ended, out, self.peer.rest.as_mut());
                call.recycle();
                return Ok(Handled::Replied(status));
            }
            outcome = Some(ended);
        }
        let leases = (context.calls.charge(1), context.bytes.charge(self.message.text.len()));
        let _ = call.0.leases.set(leases);
        let work = if blocking { Work::on(&context.blocking, job) } else { Work::Here(job) };
        // A stateless HTTP call ends with its connection, so no later message needs to find it.
        let ticket = self.ticket(call, !(self.revision.stateless && self.peer.is_http()));
        Ok(Handled::Later(Box::new(Running { runtime, ticket, work, outcome, ending })))
    }

    /// The limit that leaves no room for this call. Over HTTP its bytes were counted as they came.
    #[inline]
    fn exhausted(&self) -> Option<Limit> {
        let (context, size) = (&self.runtime.context, self.message.text.len());
        if !self.runtime.has_room() {
            return Some(Limit::Calls);
        }
        let counts = size > SMALL && !self.peer.is_http();
        let fits = || context.bytes.take(size, context.byte_ceiling(size)).is_some();
        (counts && !fits()).then_some(Limit::BufferedBytes)
    }

    /// Shutdown can find every call. Later messages can find one that is `reachable`.
    pub(super) fn ticket(&self, call: Call, reachable: bool) -> Ticket {
        let scope = reachable.then(|| self.peer.scope().as_bytes().into());
        let ticket = self.runtime.in_flight.enter(scope, call);
        if self.runtime.context.is_stopping() {
            ticket.call.0.mailbox.hang_up();
        }
        ticket
    }
}
