//! Running an entry for a request: admitting the call, starting it, and replying when it ends.

use std::cell::Cell;
use std::pin::Pin;
use std::task::{Context, Poll, Waker};
use std::time::Instant;

use super::dispatch::Request;
use super::exchange::Ticket;
use super::{Exchange, Handled, Runtime, Status, Step, log};
use crate::buffer::SMALL;
use crate::call::{Call, Job, Reply, Terms, Work};
use crate::entry::{Cache, Entry, List, Start, completion, settle_tool};
use crate::error::Cause;
use crate::json::{Json, Kind, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, Field, code, member};
use crate::schema::decode::excerpt;
use crate::{Error, Result};

thread_local! {
    /// Jobs that ended at once, kept for their memory under a hash of their entry's address.
    static SPARE_JOBS: [Cell<Option<Job>>; 16] = const { [const { Cell::new(None) }; 16] };
}

/// How the outcome of a call becomes its reply.
#[derive(Clone, Copy)]
struct Ending {
    /// The list whose rules for errors apply.
    list: List,
    cache: Option<Cache>,
    arrived: Option<Instant>,
}

impl Request<'_, '_> {
    /// `tools/call` and `prompts/get`.
    #[inline]
    pub(super) fn call_named(&mut self, list: List, out: &mut Writer) -> Result<Handled, Fault> {
        let name = Request::require_text(self.message.get(Field::Name), "name")?;
        #[cfg(feature = "http")]
        self.check_name_header(&name)?;
        let found = self.runtime.find(list, &name, self.peer.caller());
        let item = found.ok_or_else(|| self.unknown(list, &name))?;
        self.require_object(Field::Arguments, "arguments")?;
        #[cfg(feature = "http")]
        if !item.mirrored.is_empty() {
            self.check_parameter_headers(&item.mirrored)?;
        }
        self.run_body(item.entry, None, out)
    }

    pub(super) fn read_resource(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let uri = Request::require_text(self.message.get(Field::Uri), "uri")?;
        #[cfg(feature = "http")]
        self.check_name_header(&uri)?;
        let found = self.runtime.find_resource(&uri, self.peer.caller());
        let (entry, variables) = found.ok_or_else(|| self.unknown(List::Resources, &uri))?;
        self.run_body(entry, Some(variables.as_deref().unwrap_or("{}")), out)
    }

    pub(super) fn complete(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let (runtime, message) = (self.runtime, self.message);
        let reference = message.param("ref")?;
        let (list, key) = match &*Request::require_text(member(reference, "type")?, "ref.type")? {
            "ref/prompt" => (List::Prompts, "name"),
            "ref/resource" => (List::Templates, "uri"),
            _ => return Err(Fault::params(&["`ref.type` must be ref/prompt or ref/resource"])),
        };
        let key = Request::require_text(member(reference, key)?, key)?;
        let find = |list| runtime.find(list, &key, self.peer.caller());
        let found =
            find(list).or_else(|| find(List::Resources).filter(|_| list == List::Templates));
        let unknown =
            || Fault::params(&["there is nothing to complete at `", excerpt(&key).0, "`"]);
        let entry = found.ok_or_else(unknown)?.entry;
        let Some(start) = entry.complete else {
            let none = completion::reply(&[]);
            return self.reply(None, &mut |out| _ = out.append(&none.members), out);
        };
        let chosen = member(message.param("context")?, "arguments")?;
        if chosen.is_some_and(|chosen| chosen.kind() != Kind::Object) {
            return Err(Fault::params(&["`context.arguments` must be an object"]));
        }
        let chosen = chosen.map_or("{}", Json::raw);
        let ending = Ending { list: List::Prompts, cache: None, arrived: None };
        self.run(entry, start, true, Some(chosen), ending, out)
    }

    /// A method that is not in the core protocol, or not in this revision.
    #[inline(never)]
    pub(super) fn serve_extension(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let mut extensions = self.runtime.extensions.iter().filter(|_| self.revision.stateless);
        let found = extensions.find(|extension| extension.methods.contains(&self.method));
        let extension = found.ok_or_else(|| self.no_such_method())?;
        if !extension.is_declared(self.message.get(Field::Capabilities)) {
            return Err(extension.missing());
        }
        let subject =
            Request::require_text(self.message.param(extension.subject)?, extension.subject)?;
        #[cfg(feature = "http")]
        self.check_name_header(&subject)?;
        let call = self.new_call(None, None)?;
        #[cfg(feature = "tasks")]
        if let Some(entry) = (extension.source)(&call, &subject) {
            self.authorize(entry)?;
        }
        let reply = (extension.serve)(&call, &subject);
        call.recycle();
        let reply = reply?;
        self.reply(None, &mut |out| _ = out.append(&reply.members), out)
    }

    #[cold]
    fn unknown(&self, list: List, key: &str) -> Fault {
        let (start, cut) = excerpt(key);
        match list {
            List::Tools => Fault::params(&["there is no tool named `", start, cut, "`"]),
            List::Prompts => Fault::params(&["there is no prompt named `", start, cut, "`"]),
            _ => no_resource(self.revision.stateless, key, "no such resource"),
        }
    }

    #[inline]
    fn run_body(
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
        let lacks = |scope: &&&str| self.peer.caller().is_some_and(|it| !it.has_scope(scope));
        let Some(scope) = entry.scopes.iter().find(lacks) else { return Ok(()) };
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

    fn run(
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

        let spare = std::ptr::from_ref(entry).addr() / size_of::<Entry>() % 16;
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

    /// If `reachable`, later messages and shutdown can find the call.
    pub(super) fn ticket(&self, call: Call, reachable: bool) -> Ticket {
        let ticket = self
            .runtime
            .in_flight
            .enter(reachable.then(|| self.peer.scope().as_bytes().into()), call);
        if self.runtime.context.is_stopping() {
            ticket.call.0.mailbox.hang_up();
        }
        ticket
    }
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
    #[cold]
    pub(crate) fn busy(&self, limit: Limit) -> Fault {
        Fault::new(Fault::BUSY, &self.context.exceeded("the server is busy; try again soon", limit))
    }

    #[inline]
    fn finish(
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
            Err(fault) => fault.write(id, out),
        }
        settled.map_or_else(|fault| Status::of(&fault, revision.stateless), |_| Status::OK)
    }
}

/// A call that did not end at once, or that has notices to send before its reply.
struct Running {
    runtime: &'static Runtime,
    ticket: Ticket,
    work: Work,
    outcome: Option<Result<Reply>>,
    ending: Ending,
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
