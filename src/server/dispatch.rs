//! From a message to the code that answers it.

use std::time::Instant;

use super::methods::Era;
use super::reply::refuse;
use super::{Handled, Peer, Request, Runtime, batch, log};
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::revision::Revision;
use crate::rpc::{Fault, Field, Message, Parsed, Role, Spans, code};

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
        let depth = self.context.limit(Limit::JsonDepth);
        let handled = match Message::parse(bytes, depth, &mut spans) {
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
        handled.unwrap_or_else(|fault| Handled::Replied(refuse(&fault, id, true, out)))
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
                    return Ok(Handled::Replied(refuse(&fault, None, true, out)));
                }
                self.take_one_way(peer, message, method);
                return Ok(Handled::Accepted);
            }
        }
        let arrived = self.context.settings.log.then(Instant::now);
        // It stands for a refusal that comes before the request's own revision is known.
        let revision = Revision::LATEST;
        let mut request = Request { runtime: self, peer, message, method, revision, arrived };
        let handled = request.serve(in_batch, out);
        if let Some(arrived) = request.arrived {
            let outcome = handled.as_ref().map(|_| "ok");
            log::write(message, request.peer.caller(), outcome, arrived);
        }
        let stateless = request.revision.stateless;
        handled.or_else(|fault| Ok(Handled::Replied(refuse(&fault, message.id(), stateless, out))))
    }
}

impl Request<'_, '_> {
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
}
