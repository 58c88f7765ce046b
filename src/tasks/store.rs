//! The tasks that a server holds: bounded in number and bytes, and each bound to its caller.

use std::collections::HashMap;
use std::sync::Mutex;

use super::timestamp;
use crate::budget::{Budget, Lease};
use crate::call::{Call, Context, Reply, ResultType};
use crate::entry::Entry;
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::lock;
use crate::pool::Pool;
use crate::rpc::Fault;

const POLL_MILLIS: u64 = 500;

pub(super) struct Store {
    tasks: Mutex<HashMap<String, Record>>,
    places: Budget,
    /// Requests of running tasks, and results of finished ones.
    bytes: Budget,
    /// Apart from the threads of ordinary calls, which long tasks would otherwise hold up.
    pub threads: Pool,
}

pub(super) struct Record {
    pub tool: &'static Entry,
    caller: Option<String>,
    created: u64,
    updated: u64,
    state: State,
    /// Whether the client has seen how it ended, so that its place can go to another.
    delivered: bool,
    /// Runs the body, then waits for the task to expire. Dropping it stops both.
    driver: Option<async_task::Task<()>>,
    bytes: Lease,
    _place: Lease,
}

enum State {
    Running(Call),
    /// The status, and the members that go with it.
    Ended(&'static str, Box<[u8]>),
}

impl Store {
    pub fn of(context: &'static Context) -> &'static Store {
        context.part(|context| Store {
            tasks: Mutex::default(),
            places: Budget::default(),
            bytes: Budget::default(),
            threads: Pool::new(context.limit(Limit::BlockingThreads)),
        })
    }

    /// A place for one more task. To make room, the oldest delivered tasks go.
    pub fn reserve(&'static self, context: &Context) -> Option<Lease> {
        loop {
            if self.bytes.used() < context.limit(Limit::BufferedBytes)
                && let Some(place) = self.places.take(1, context.limit(Limit::Tasks))
            {
                return Some(place);
            }
            let tasks = lock(&self.tasks);
            let spent = tasks.iter().filter(|(_, task)| task.delivered || task.is_expired(context));
            let oldest = spent.min_by_key(|(_, task)| task.created)?.0.clone();
            drop(tasks);
            self.remove(&oldest);
        }
    }

    /// Adds a running task, and writes its handle.
    pub fn insert(
        &'static self,
        id: &str,
        tool: &'static Entry,
        call: Call,
        place: Lease,
        out: &mut Writer,
    ) {
        let (context, caller) = (call.0.context, call.caller().map(String::from));
        let (now, bytes) = (context.now(), self.bytes.charge(call.message().text.len()));
        let mut task = Record {
            tool,
            caller,
            created: now,
            updated: now,
            state: State::Running(call),
            delivered: false,
            driver: None,
            bytes,
            _place: place,
        };
        task.write(id, context, out);
        lock(&self.tasks).insert(id.into(), task);
    }

    pub fn attach(&self, id: &str, driver: async_task::Task<()>) {
        if let Some(task) = lock(&self.tasks).get_mut(id) {
            task.driver = Some(driver);
        }
    }

    pub fn finish(&'static self, id: &str, outcome: Result<Reply, Fault>, context: &Context) {
        let mut members = Writer::new();
        match &outcome {
            Ok(reply) => {
                members.key("result").open_object().append(&reply.members);
                members.key("isError").bool(reply.kind == ResultType::Failed);
                if let Some(meta) = &reply.meta {
                    members.key("_meta").open_object().append(meta).close_object();
                }
                members.key("resultType").string("complete").close_object();
            }
            Err(fault) => fault.write_member(members.key("statusMessage").string(fault.message())),
        }
        if let Some(task) = lock(&self.tasks).get_mut(id)
            && task.end(if outcome.is_ok() { "completed" } else { "failed" }, &members, context)
        {
            task.bytes = self.bytes.charge(members.bytes.len());
        }
    }

    pub fn remove(&self, id: &str) {
        let removed = lock(&self.tasks).remove(id);
        if let Some(Record { state: State::Running(call), .. }) = &removed {
            call.0.mailbox.close();
        }
    }

    pub fn cancel_all(&self, context: &'static Context) {
        for task in lock(&self.tasks).values_mut() {
            if let State::Running(call) = &task.state {
                // Counted as a call from now on, so that shutdown waits until it is dropped.
                let _ = call.0.leases.set((context.calls.charge(1), context.bytes.charge(0)));
            }
            task.cancel(context);
        }
    }

    /// Another caller's task is refused in the same words as one that never was.
    pub fn with<T>(
        &self,
        id: &str,
        request: &Call,
        act: impl FnOnce(&mut Record) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        match lock(&self.tasks).get_mut(id) {
            Some(task)
                if task.caller.as_deref() == request.caller()
                    && !task.is_expired(request.0.context) =>
            {
                act(task)
            }
            _ => Err(Fault::params(&["there is no such task; it may have expired"])),
        }
    }
}

fn lifetime(context: &Context) -> u64 {
    1000 * context.limit(Limit::TaskSeconds) as u64
}

impl Record {
    fn is_expired(&self, context: &Context) -> bool {
        context.now() >= self.created + lifetime(context)
    }

    /// Says whether the task was still running.
    fn end(&mut self, status: &'static str, members: &Writer, context: &Context) -> bool {
        let State::Running(call) = &self.state else { return false };
        call.0.mailbox.close();
        (self.state, self.updated) =
            (State::Ended(status, members.as_bytes().into()), context.now());
        true
    }

    pub fn cancel(&mut self, context: &Context) {
        if self.end("cancelled", &Writer::new(), context) {
            (self.driver, self.delivered) = (None, true);
        }
    }

    pub fn answer(&mut self, key: &str, answer: Json<'_>) {
        if let State::Running(call) = &self.state {
            call.0.mailbox.answer(key, Ok(answer));
        }
    }

    /// Writes the members of a `DetailedTask`.
    pub fn write(&mut self, id: &str, context: &Context, out: &mut Writer) {
        out.key("taskId").string(id);
        timestamp::write(self.created, out.key("createdAt"));
        timestamp::write(self.updated, out.key("lastUpdatedAt"));
        out.key("ttlMs").unsigned(lifetime(context)).key("pollIntervalMs").unsigned(POLL_MILLIS);
        match &self.state {
            State::Ended(status, members) => {
                self.delivered = true;
                out.key("status").string(status);
                if !members.is_empty() {
                    out.next().bytes.append(members);
                }
            }
            State::Running(call) => {
                let mut questions = Writer::new();
                call.0.mailbox.write_unanswered(&mut questions);
                if questions.bytes.is_empty() {
                    out.key("status").string("working");
                } else {
                    out.key("status").string("input_required");
                    out.key("inputRequests").open_object().append(&questions).close_object();
                }
            }
        }
    }
}
