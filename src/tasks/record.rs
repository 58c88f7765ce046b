//! One task: its state, and how a client is told of it. The time is always passed in.

use std::time::Duration;

use crate::admission::{Claim, Kind, LIGHT_REPLY, Lease};
use crate::call::{Call, Reply};
use crate::entry::Entry;
use crate::json::{Json, Writer};
use crate::rpc::Fault;
use crate::server::write_kept_result;
use crate::text::rfc3339;

const POLL_MILLIS: u64 = 500;

/// Times are in milliseconds, since 1970.
pub(super) struct Record {
    tool: &'static Entry,
    caller: Option<String>,
    created: u64,
    updated: u64,
    lifetime: u64,
    state: State,
    /// Whether the client has seen how it ended, so that its place can go to another.
    is_delivered: bool,
    /// Runs the body, then waits for the task to expire. Dropping it stops both.
    driver: Option<async_task::Task<()>>,
    /// Its request while it runs, and then its result.
    bytes: Option<Lease>,
    place: Lease,
}

enum State {
    Running(Call),
    /// The status, and the members that go with it.
    Ended(&'static str, Box<[u8]>),
}

fn write_time(millis: u64, out: &mut Writer) {
    let seconds = rfc3339(millis / 1000);
    out.string(&format!("{}.{:03}Z", seconds.trim_end_matches('Z'), millis % 1000));
}

impl Record {
    pub fn new(
        tool: &'static Entry,
        call: Call,
        [place, bytes]: [Lease; 2],
        now: u64,
        lifetime: Duration,
    ) -> Record {
        Record {
            tool,
            caller: call.caller().map(String::from),
            created: now,
            updated: now,
            lifetime: lifetime.as_millis() as u64,
            state: State::Running(call),
            is_delivered: false,
            driver: None,
            bytes: Some(bytes),
            place,
        }
    }

    pub fn tool(&self) -> &'static Entry {
        self.tool
    }

    pub fn attach(&mut self, driver: async_task::Task<()>) {
        self.driver = Some(driver);
    }

    pub fn is_open_to(&self, caller: Option<&str>, now: u64) -> bool {
        self.caller.as_deref() == caller && now < self.created + self.lifetime
    }

    /// When it was made, if the client has seen its end.
    pub fn delivered(&self) -> Option<u64> {
        self.is_delivered.then_some(self.created)
    }

    /// Whether, once delivered, it should be forgotten to make room for `wanted`.
    pub fn gives_way(&self, wanted: &Claim) -> bool {
        let result = self.bytes.as_ref().filter(|_| self.result_bytes() > 0);
        self.place.gives_way(wanted) || result.is_some_and(|bytes| bytes.gives_way(wanted))
    }

    /// Whether its result has been seen, and takes room that is needed.
    pub fn is_in_the_way(&self) -> bool {
        self.is_delivered
            && self.result_bytes() > LIGHT_REPLY
            && self.bytes.as_ref().is_some_and(Lease::is_in_the_way)
    }

    pub fn result_bytes(&self) -> usize {
        if let State::Ended(_, members) = &self.state { members.len() } else { 0 }
    }

    /// Returns the call if the task was still running.
    fn end(&mut self, status: &'static str, members: &Writer, now: u64) -> Option<Call> {
        let State::Running(call) = &self.state else { return None };
        let call = call.clone();
        call.mailbox().close();
        (self.state, self.updated, self.bytes) =
            (State::Ended(status, members.as_bytes().into()), now, None);
        self.bytes = Some(
            call.context()
                .admission()
                .charge(call.holder().bytes(Kind::Detached, members.bytes.len())),
        );
        Some(call)
    }

    pub fn finish(&mut self, outcome: Result<Reply, Fault>, now: u64) {
        let mut members = Writer::new();
        match &outcome {
            Ok(reply) => write_kept_result(reply, members.key("result")),
            Err(fault) => fault.write_member(members.key("statusMessage").string(fault.message())),
        }
        self.end(if outcome.is_ok() { "completed" } else { "failed" }, &members, now);
    }

    pub fn cancel(&mut self, now: u64) {
        let Some(call) = self.end("cancelled", &Writer::new(), now) else { return };
        (self.driver, self.is_delivered) = (None, true);
        // Until its body has been dropped it counts as a call, which shutdown waits for.
        call.count_in_flight(call.holder());
    }

    pub fn answer(&mut self, key: &str, answer: Json<'_>, now: u64) {
        if matches!(&self.state, State::Running(call) if call.mailbox().answer(key, Ok(answer))) {
            self.updated = now;
        }
    }

    /// Writes the members of a `DetailedTask`.
    pub fn write(&mut self, id: &str, out: &mut Writer) {
        out.key("taskId").string(id);
        match &self.state {
            State::Ended(status, members) => {
                self.is_delivered = true;
                out.key("status").string(status);
                if !members.is_empty() {
                    out.next().bytes.append(members);
                }
            }
            State::Running(call) => {
                let mut questions = Writer::new();
                let status = call.mailbox().status(&mut questions);
                self.updated = self.updated.max(status.changed);
                out.text_member("statusMessage", &status.message);
                if questions.bytes.is_empty() {
                    out.key("status").string("working");
                } else {
                    out.key("status").string("input_required");
                    out.key("inputRequests").open_object().append(&questions).close_object();
                }
            }
        }
        write_time(self.created, out.key("createdAt"));
        write_time(self.updated, out.key("lastUpdatedAt"));
        out.key("ttlMs").unsigned(self.lifetime).key("pollIntervalMs").unsigned(POLL_MILLIS);
    }
}

/// A task that expires is cancelled.
impl Drop for Record {
    fn drop(&mut self) {
        if let State::Running(call) = &self.state {
            call.mailbox().close();
        }
    }
}
