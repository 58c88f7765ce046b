//! From a message to the code that answers it.

use std::time::Instant;

use super::methods::Era;
use super::{Handled, Peer, Runtime, Status, batch, log};
use crate::call::session;
use crate::json::{Json, Kind, Text, Writer};
use crate::limits::Limit;
use crate::revision::Revision;
use crate::rpc::{Fault, Field, Message, Parsed, Role, Spans, code};
use crate::schema::decode::excerpt;

/// A request on its way to an answer.
pub(super) struct Request<'a, 'p> {
    pub runtime: &'static Runtime,
    pub peer: &'a mut Peer<'p>,
    pub message: Message<'a>,
    pub method: &'a str,
    pub revision: &'static Revision,
    /// When it arrived, if calls are logged. Whatever writes its line takes this.
    pub arrived: Option<Instant>,
}

impl Runtime {
    /// Serves one message or batch, which the transport has kept within `message-bytes`.
    pub fn handle(&'static self, peer: &mut Peer<'_>, bytes: &[u8], out: &mut Writer) -> Handled {
        self.handle_document(peer, bytes, false, out)
    }

    pub(super) fn handle_document(
        &'static self,
        peer: &mut Peer<'_>,
        bytes: &[u8],
        in_batch: bool,
        out: &mut Writer,
    ) -> Handled {
        let mut spans = Spans::default();
        let mut id = None;
        let handled = match Message::parse(bytes, self.context.limit(Limit::JsonDepth), &mut spans)
        {
            Ok(Parsed::One(message, repeated)) => {
                let handled =
                    self.handle_message(peer, message, repeated.as_deref(), in_batch, out);
                if handled.is_err() && repeated.as_deref() != Some("id") {
                    id = message.id();
                }
                handled
            }
            Ok(Parsed::Batch(_)) if in_batch => Err(batch::misplaced("a batch")),
            Ok(Parsed::Batch(messages)) => self.handle_batch(peer, messages, out),
            Err(fault) => Err(fault),
        };
        handled.unwrap_or_else(|fault| {
            fault.write(id, out);
            Handled::Replied(Status::of(&fault, true))
        })
    }

    /// The refusal of a message that is over `message-bytes`.
    pub fn too_long(&self) -> Fault {
        let message = self.context.exceeded("the message is too long", Limit::MessageBytes);
        Fault::new(code::INVALID_REQUEST, &message)
    }

    #[inline]
    fn handle_message(
        &'static self,
        peer: &mut Peer<'_>,
        message: Message<'_>,
        repeated: Option<&str>,
        in_batch: bool,
        out: &mut Writer,
    ) -> Result<Handled, Fault> {
        let role = message.role()?;
        let method = message.get(Field::Method).and_then(Json::as_str);
        let method = method.as_deref().unwrap_or_default();
        match (role, repeated) {
            (Role::Response, Some(_)) => return Ok(Handled::Accepted),
            (_, Some(key)) => return Err(Fault::repeated_key(key)),
            (Role::Request, None) => {}
            (Role::Notification | Role::Response, None) => {
                #[cfg(feature = "http")]
                if let Err(fault) = self.check_one_way(peer, message, method) {
                    // The id of a response is one of ours, so the refusal must not carry it.
                    fault.write(None, out);
                    return Ok(Handled::Replied(Status::of(&fault, true)));
                }
                self.take_one_way(peer, message, method);
                return Ok(Handled::Accepted);
            }
        }
        let arrived = self.context.settings.log.then(Instant::now);
        let revision = Revision::LATEST;
        let mut request = Request { runtime: self, peer, message, method, revision, arrived };
        let handled = request.serve(in_batch, out);
        if let Some(arrived) = request.arrived {
            let outcome = handled.as_ref().map(|_| "ok");
            log::write(message, request.peer.caller(), outcome, arrived);
        }
        handled.or_else(|fault| {
            fault.write(message.id(), out);
            Ok(Handled::Replied(Status::of(&fault, request.revision.stateless)))
        })
    }

    /// Takes a cancellation, or the answer to a question. Whatever else needs no reply is ignored.
    #[inline(never)]
    fn take_one_way(&self, peer: &Peer<'_>, message: Message<'_>, method: &str) {
        if method == "notifications/cancelled" {
            let Ok(Some(target)) = message.param("requestId") else { return };
            self.in_flight.each(Some(peer.scope().as_bytes()), &mut |call| {
                if call.message().id().is_some_and(|id| is_same_id(id, target)) {
                    call.0.mailbox.cancel();
                }
            });
        } else if let (None, Some(id)) =
            (message.get(Field::Method), message.id().and_then(Json::as_str))
        {
            let result = message.get(Field::Result).unwrap_or(Json::EMPTY_OBJECT);
            let answer = message.get(Field::Error).map_or(Ok(result), Err);
            self.in_flight.each(Some(peer.scope().as_bytes()), &mut |call| {
                call.0.mailbox.answer(&id, answer)
            });
        }
    }
}

impl<'a> Request<'a, '_> {
    #[inline]
    fn serve(&mut self, in_batch: bool, out: &mut Writer) -> Result<Handled, Fault> {
        self.require_object(Field::Params, "params")?;
        self.require_object(Field::Meta, "_meta")?;
        let method = self.runtime.server.methods.find(self.method);
        self.revision = self.choose_revision(method.map(|(_, era, _)| era))?;
        if in_batch && (self.revision.stateless || self.method == "initialize") {
            return Err(batch::misplaced("this request"));
        }
        let other_era = if self.revision.stateless { Era::Handshake } else { Era::Stateless };
        match method {
            Some((_, era, serve)) if *era != other_era => serve(self, out),
            _ => self.serve_extension(out),
        }
    }

    /// The era is chosen for each request: `_meta` names a revision, or else the session does.
    /// <https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning>
    #[inline]
    fn choose_revision(&self, era: Option<&Era>) -> Result<&'static Revision, Fault> {
        const MISSING: &str = "`params._meta` needs io.modelcontextprotocol/";
        let capabilities = self.message.get(Field::Capabilities);
        if let Some(name) = self.message.get(Field::Version).and_then(Json::as_str) {
            #[cfg(feature = "http")]
            self.check_version_header(&name)?;
            let revision = Revision::find(&*name).ok_or_else(|| unsupported(&name))?;
            if revision.stateless && capabilities.is_none_or(|it| it.kind() != Kind::Object) {
                return Err(Fault::params(&[MISSING, "clientCapabilities, an object"]));
            }
            #[cfg(feature = "http")]
            self.check_headers(revision)?;
            return Ok(revision);
        }
        let revision = match self.method {
            "initialize" => return Ok(Revision::LATEST_HANDSHAKE),
            _ => self.runtime.implied_revision(self.peer)?,
        };
        if revision.stateless || capabilities.is_some() || era == Some(&Era::Stateless) {
            return Err(Fault::params(&[MISSING, "protocolVersion, a string"]));
        }
        Ok(revision)
    }

    #[inline]
    pub fn require_object(&self, field: Field, name: &str) -> Result<(), Fault> {
        match self.message.get(field) {
            Some(value) if value.kind() != Kind::Object => {
                Err(Fault::params(&["`", name, "` must be an object"]))
            }
            _ => Ok(()),
        }
    }

    /// The text of a parameter that the method needs.
    #[inline]
    pub fn require_text(value: Option<Json<'a>>, name: &str) -> Result<Text<'a>, Fault> {
        let missing = || Fault::params(&["`params` needs `", name, "`, a string"]);
        value.and_then(Json::as_str).ok_or_else(missing)
    }

    #[cold]
    pub fn no_such_method(&self) -> Fault {
        let (method, cut) = excerpt(self.method);
        let parts =
            ["this server has no method `", method, cut, "` in revision ", self.revision.name];
        Fault::of(code::METHOD_NOT_FOUND, &parts)
    }
}

impl Runtime {
    /// The revision of a message that does not name one in `_meta`.
    pub(super) fn implied_revision(&self, peer: &Peer<'_>) -> Result<&'static Revision, Fault> {
        #[cfg(feature = "http")]
        if let Some(headers) = peer.http {
            let named = headers.version.map(|name| {
                Revision::find(name).ok_or_else(|| unsupported(&String::from_utf8_lossy(name)))
            });
            return match named.transpose()? {
                Some(revision) if revision.stateless => Ok(revision),
                named if peer.session.is_empty() => Ok(named.unwrap_or(Revision::HEADERLESS)),
                _ => super::session_id::check(peer).map(|(revision, _)| revision),
            };
        }
        Ok(session::revision(peer.session).unwrap_or(Revision::LATEST_HANDSHAKE))
    }
}

/// `"7"` and `7` are two ids, but `"\u0037"` is the first and `7.0` the second.
fn is_same_id(one: Json<'_>, other: Json<'_>) -> bool {
    let integer = |id: Json<'_>| id.as_decimal()?.integer();
    one.raw() == other.raw()
        || one.as_str().is_some_and(|text| other.is(&text))
        || integer(one).is_some_and(|number| integer(other) == Some(number))
}

#[cold]
fn unsupported(requested: &str) -> Fault {
    let requested = excerpt(requested).0;
    let parts = [
        "this server does not speak revision ",
        requested,
        "; its newest is ",
        Revision::LATEST.name,
    ];
    let mut fault = Fault::of(code::UNSUPPORTED_VERSION, &parts);
    Revision::write_all(fault.data().key("requested").string(requested).key("supported"));
    fault
}
