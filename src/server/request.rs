//! A request on its way to an answer, and what all methods do with one.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Instant;

use super::exchange::{Handled, Outbox, Replied};
use super::peer::Peer;
use super::reply::Envelope;
use super::runtime::Runtime;
use crate::admission::{Admission, Holder};
use crate::call::{Call, CallInfo, EntryInfo, Level, Principal, ResultType, Sender};
use crate::entry::Cache;
use crate::json::{Json, Kind, Text, Writer};
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind, Member, RpcMessage};
use crate::text::excerpt;

pub(super) struct Request<'a> {
    pub runtime: &'a Arc<Runtime>,
    pub peer: &'a Peer<'a>,
    pub message: RpcMessage<'a>,
    pub method: &'a str,
    pub revision: &'static Revision,
    /// When it arrived, if there are hooks. The code that will call `Hook::after` takes this, so
    /// that it is called once.
    pub arrived: Cell<Option<Instant>>,
}

/// The text of a parameter that the method needs.
#[inline]
pub(super) fn require_text<'a>(value: Option<Json<'a>>, name: &str) -> Result<Text<'a>, Fault> {
    value
        .and_then(Json::as_str)
        .ok_or_else(|| Fault::params(format!("`params` needs `{name}`, a string")))
}

pub(super) fn read_level(value: Option<Json<'_>>) -> Result<Level, Fault> {
    let known = "a log level is debug, info, notice, warning, error, critical, alert or emergency";
    value.and_then(Level::read).ok_or_else(|| Fault::params(known))
}

impl<'a> Request<'a> {
    #[inline]
    pub fn caller(&self) -> Option<&'a Principal> {
        self.peer.sender.caller()
    }

    #[inline]
    pub fn admission(&self) -> &'a Arc<Admission> {
        self.runtime.context().admission()
    }

    /// A revision without sessions ignores the one that the transport names.
    #[inline]
    fn sender(&self) -> Sender<'a> {
        let sender = self.peer.sender;
        Sender { session: if self.revision.sessions { sender.session } else { "" }, ..sender }
    }

    pub fn holder(&self) -> Holder {
        self.sender().holder(self.admission())
    }

    #[inline]
    pub fn require_object(&self, member: Member, name: &str) -> Result<(), Fault> {
        match self.message.kind(member) {
            None | Some(Kind::Object) => Ok(()),
            _ => Err(Fault::params(format!("`{name}` must be an object"))),
        }
    }

    /// The text of the parameter that says what the request is about.
    #[inline]
    pub fn require_subject(&self, value: Option<Json<'a>>, name: &str) -> Result<Text<'a>, Fault> {
        let subject = require_text(value, name)?;
        self.peer.routing.check_subject(self.revision, &subject)?;
        Ok(subject)
    }

    /// Refuses work that would stay in flight on a connection that is over `connections`.
    pub fn refuse_if_over_limit(&self) -> Result<(), Fault> {
        self.peer.over_limit.map_or(Ok(()), |limit| Err(self.admission().busy(limit)))
    }

    #[cold]
    pub fn no_such_method(&self) -> Fault {
        let (method, revision) = (excerpt(self.method), self.revision.name);
        Fault::new(
            FaultKind::MethodNotFound,
            format!("this server has no method `{method}` in revision {revision}"),
        )
    }

    /// `variables` stand in for the arguments, for a resource or a completion.
    #[inline]
    pub fn new_call(&self, entry: EntryInfo, variables: Option<&str>) -> Result<Call, Fault> {
        let log_level = if self.runtime.declaration().logging { self.log_level()? } else { None };
        let info = CallInfo {
            revision: self.revision,
            log_level,
            streams: self.peer.streams,
            is_detached: false,
            entry,
        };
        let headers = self.peer.routing.passed_headers();
        Ok(Call::new(self.runtime.context(), info, self.message, variables, self.sender(), headers))
    }

    /// The least severe level that the client wants for this request.
    fn log_level(&self) -> Result<Option<Level>, Fault> {
        if self.revision.sessions {
            return Ok(Some(self.runtime.sessions().level(self.holder())));
        }
        let name = self.message.meta("io.modelcontextprotocol/logLevel")?;
        name.map(|name| read_level(Some(name))).transpose()
    }

    /// Replies with a complete result, whose own members `members` writes.
    pub fn reply(
        &self,
        cache: Option<Cache>,
        members: &dyn Fn(&mut Writer),
        out: &mut Outbox,
    ) -> Handled {
        Envelope::open(self.message.id(), &mut out.text);
        members(&mut out.text);
        self.runtime.envelope(self.revision, cache).close(
            ResultType::Complete,
            None,
            &mut out.text,
        );
        Handled::Replied(Replied::Result)
    }

    /// Replies with an empty result.
    pub fn acknowledge(&self, out: &mut Outbox) -> Result<Handled, Fault> {
        Ok(self.reply(None, &|_| {}, out))
    }
}
