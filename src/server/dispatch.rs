//! From a message to the code that answers it.

use std::cell::Cell;
use std::sync::Arc;

use super::exchange::{Exchange, Handled, Outbox};
use super::hub::Hub;
use super::methods::{Methods, Revisions};
use super::peer::Peer;
use super::registry::Server;
use super::reply::write_error;
use super::request::Request;
use super::runtime::Runtime;
use super::started::Started;
use super::version::choose_revision;
use super::{batch, extensions, one_way, running};
use crate::call::{BeforeHooks, Context, Event, Outcome, ResultType, Sender};
use crate::json::Json;
use crate::limits::Limit;
use crate::revision::Revision;
use crate::rpc::{Fault, Member, MessageKind, Parsed, RpcMessage, Spans};

/// The way into an instance, which every transport uses.
#[derive(Clone)]
pub(crate) struct Dispatcher {
    runtime: Arc<Runtime>,
    methods: &'static Methods,
}

impl Dispatcher {
    pub fn new(
        server: &'static Server,
        context: Arc<Context>,
        hub: Arc<Hub>,
        before_hooks: Option<BeforeHooks>,
    ) -> Result<Dispatcher, String> {
        Ok(Dispatcher {
            runtime: Runtime::new(server.declaration(), context, hub, before_hooks)?,
            methods: server.methods(),
        })
    }

    #[inline]
    pub fn runtime(&self) -> &Arc<Runtime> {
        &self.runtime
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        self.runtime.context()
    }

    /// Serves one message or batch, which the transport has kept within `message-bytes`.
    pub fn handle(&self, peer: &Peer<'_>, bytes: &[u8], out: &mut Outbox) -> Handled {
        self.handle_document(peer, bytes, false, out)
    }

    /// Goes on after the function of [`Handled::Blocking`] has ended, or has been found to linger.
    #[inline]
    pub fn resume(&self, started: Started, out: &mut Outbox) -> Handled {
        running::resume(started, &self.runtime, out)
    }

    /// The stream of a session's notifications, if this server ever has any.
    pub fn session_stream(&self, sender: Sender<'_>) -> Option<Result<Box<dyn Exchange>, Fault>> {
        self.methods.session_stream.map(|open| open(&self.runtime, sender))
    }

    /// The refusal of a message that is over `message-bytes`.
    pub fn too_long(&self) -> Fault {
        Fault::request(self.context().exceeded("the message is too long", Limit::MessageBytes))
    }

    fn handle_document(
        &self,
        peer: &Peer<'_>,
        bytes: &[u8],
        in_batch: bool,
        out: &mut Outbox,
    ) -> Handled {
        let (mut spans, mut id) = (Spans::default(), None);
        let handled =
            match RpcMessage::parse(bytes, self.context().limit(Limit::JsonDepth), &mut spans) {
                Ok(Parsed::One(message, repeated)) => {
                    let handled =
                        self.handle_message(peer, message, repeated.as_deref(), in_batch, out);
                    if handled.is_err() && repeated.as_deref() != Some("id") {
                        id = message.id();
                    }
                    handled
                }
                Ok(Parsed::Batch(_)) if in_batch => Err(batch::misplaced("a batch")),
                Ok(Parsed::Batch(messages)) => {
                    let serve = |peer: &Peer<'_>, bytes: &[u8], out: &mut Outbox| {
                        self.handle_document(peer, bytes, true, out)
                    };
                    batch::handle(&self.runtime, peer, messages, &serve, out)
                }
                Err(fault) => Err(fault),
            };
        handled.unwrap_or_else(|fault| {
            Handled::Replied(write_error(&fault, id, Revision::LATEST, out))
        })
    }

    #[inline]
    fn handle_message(
        &self,
        peer: &Peer<'_>,
        message: RpcMessage<'_>,
        repeated: Option<&str>,
        in_batch: bool,
        out: &mut Outbox,
    ) -> Result<Handled, Fault> {
        let kind = message.classify()?;
        let method = message.get(Member::Method).and_then(Json::as_str);
        match (kind, repeated) {
            (MessageKind::Response, Some(_)) => Ok(Handled::Accepted),
            (_, Some(key)) => Err(Fault::repeated_key(key)),
            (MessageKind::Request, None) => Ok(self.handle_request(
                peer,
                message,
                method.as_deref().unwrap_or_default(),
                in_batch,
                out,
            )),
            (MessageKind::Notification | MessageKind::Response, None) => {
                if let Err(fault) = peer.routing.check_one_way(method.as_deref(), peer.sender) {
                    // The id of a response is one of ours, so the refusal must not carry it.
                    return Ok(Handled::Replied(write_error(&fault, None, Revision::LATEST, out)));
                }
                one_way::receive(&self.runtime, peer, message, method.as_deref());
                Ok(Handled::Accepted)
            }
        }
    }

    #[inline]
    fn handle_request(
        &self,
        peer: &Peer<'_>,
        message: RpcMessage<'_>,
        method: &str,
        in_batch: bool,
        out: &mut Outbox,
    ) -> Handled {
        let (runtime, arrived) = (&self.runtime, Cell::new(self.runtime.arrival()));
        // A refusal that comes before the request's own revision is known follows the newest.
        let mut request =
            Request { runtime, peer, message, method, revision: Revision::LATEST, arrived };
        let handled = self.serve(&mut request, in_batch, out);
        if let Some(arrived) = request.arrived.take() {
            let outcome = Outcome::of(handled.as_ref().map(|_| ResultType::Complete));
            runtime.report(&Event {
                message,
                principal: request.caller(),
                call: None,
                outcome,
                elapsed: arrived.elapsed(),
            });
        }
        handled.unwrap_or_else(|fault| {
            Handled::Replied(write_error(&fault, message.id(), request.revision, out))
        })
    }

    #[inline]
    fn serve(
        &self,
        request: &mut Request<'_>,
        in_batch: bool,
        out: &mut Outbox,
    ) -> Result<Handled, Fault> {
        request.require_object(Member::Params, "params")?;
        request.require_object(Member::Meta, "_meta")?;
        let method = self.methods.find(request.method);
        let needs_meta = matches!(method, Some((_, Revisions::WithoutSessions, _)));
        request.revision =
            choose_revision(request.peer, request.message, request.method, needs_meta)?;
        if in_batch && (!request.revision.sessions || request.method == "initialize") {
            return Err(batch::misplaced("this request"));
        }
        match method {
            Some((_, revisions, serve)) if revisions.include(request.revision) => {
                serve(request, out)
            }
            _ => extensions::serve(request, out),
        }
    }
}
