//! What an admitted request gets: an answer of HTTP's own, or the server's.

use std::cell::Cell;
use std::sync::Arc;

use super::auth::bearer;
use super::cors::preflight;
use super::gate::{Admitted, ConnectionInfo, Gate, GateSettings, Route, only_post};
use super::head::{Head, Name};
use super::mirror::Mirror;
use super::relay::{Format, Relay};
use super::response::{Piece, Rejection};
use super::session_id::SessionIds;
use crate::call::{Context, Sender, Streams};
use crate::limits::Limit;
use crate::rpc::{FaultKind, Parsed, RpcMessage, Spans};
use crate::server::{
    Dispatcher, Exchange, Handled, Outbox, Peer, Replied, Routing, Runtime, Started,
};

/// One instance's MCP endpoint, whatever carries HTTP to it.
pub(crate) struct Endpoint {
    dispatcher: Dispatcher,
    gate: Arc<Gate>,
    session_ids: SessionIds,
}

/// What the HTTP server underneath, `socket` or `service`, can do for a request.
#[derive(Clone, Copy)]
pub(crate) struct Carrier<'a> {
    /// Where it takes the function of [`Answer::Blocking`]. Without this, they run on the pool.
    pub runs_next: Option<&'a Cell<Option<Started>>>,
    /// It reserved `buffered-bytes` for the body before reading it.
    pub has_room: bool,
}

pub(crate) enum Answer {
    Now(Piece),
    /// Run the function in `runs_next`, and give both to [`Endpoint::resume`].
    Blocking(Format),
    Later(Box<Relay>),
}

impl Endpoint {
    pub fn new(dispatcher: Dispatcher, settings: GateSettings) -> Arc<Endpoint> {
        let gate = Gate::new(dispatcher.context().clone(), settings);
        Arc::new(Endpoint { dispatcher, gate, session_ids: SessionIds::default() })
    }

    #[inline]
    pub fn gate(&self) -> &Arc<Gate> {
        &self.gate
    }

    #[inline]
    pub fn runtime(&self) -> &Arc<Runtime> {
        self.dispatcher.runtime()
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        self.dispatcher.context()
    }

    /// The names of the headers that a [`Head`] must keep for calls.
    #[inline]
    pub fn passed_headers(&self) -> &[String] {
        &self.gate.settings().passed_headers
    }

    #[inline]
    pub fn respond(
        &self,
        admitted: Admitted,
        head: &Head<'_>,
        body: &[u8],
        connection: ConnectionInfo,
        carrier: Carrier<'_>,
    ) -> Answer {
        let Admitted { headers, route, takes_json, streams, .. } = admitted;
        let principal = match route {
            Route::Mcp(principal) => principal,
            Route::Preflight => return Answer::Now(preflight(head, headers)),
            Route::Health if self.context().is_stopping() => {
                return Answer::Now(Piece::document(503, headers, r#"{"status":"stopping"}"#));
            }
            Route::Health => {
                return Answer::Now(Piece::document(200, headers, r#"{"status":"ok"}"#));
            }
            #[cfg(feature = "oauth")]
            Route::Metadata => {
                let document = self
                    .gate
                    .settings()
                    .metadata
                    .as_ref()
                    .map_or("{}", |metadata| &metadata.document);
                return Answer::Now(Piece::document(200, headers, document));
            }
        };
        // An id that is not text is an unknown session, not an absent one.
        let session = head.get(Name::Session).map_or("", |id| str::from_utf8(id).unwrap_or("?"));
        let peer = Peer {
            sender: Sender {
                principal: principal.as_ref(),
                session,
                remote: Some(connection.remote),
            },
            streams,
            has_own_stream: true,
            can_wait: false,
            runs_next: carrier.runs_next,
            has_room: carrier.has_room,
            over_limit: connection.is_guest.then_some(Limit::Connections),
            routing: &Mirror { head, session_ids: &self.session_ids },
        };
        let (mut format, mut reply) = (Format { headers, takes_json, streams }, Outbox::default());
        let handled = match head.method {
            "POST" => self
                .count_batch(body, peer.sender)
                .map(|()| self.dispatcher.handle(&peer, body, &mut reply)),
            method => match self.serve_session(method, &peer) {
                Ok(Some(stream)) => {
                    return Answer::Later(Box::new(
                        self.relay(stream, format, Some(head)).starting_at_once(),
                    ));
                }
                Ok(None) => return Answer::Now(Piece::empty(204, format.headers)),
                Err(rejection) => Err(rejection),
            },
        };
        if let Ok(Handled::Initialized(description)) = &handled {
            format.headers.push(("mcp-session-id", SessionIds::make(description, peer.sender)));
        }
        if let Ok(Handled::Replied(Replied::Error(
            FaultKind::InsufficientScope(needed),
            revision,
        ))) = &handled
        {
            let keeping = principal.as_deref().filter(|_| revision.sessions);
            let challenge = self.gate.challenge("insufficient_scope", needed, keeping);
            format.headers.push(("www-authenticate", challenge));
        }
        match handled {
            Ok(handled) => self.answer(handled, reply, format, Some(head)),
            Err(rejection) => Answer::Now(rejection.into_response(format.headers)),
        }
    }

    /// Goes on after the function of [`Answer::Blocking`] has ended, or has been found to linger.
    #[inline]
    pub fn resume(&self, started: Started, format: Format) -> Answer {
        let mut reply = Outbox::default();
        let handled = self.dispatcher.resume(started, &mut reply);
        self.answer(handled, reply, format, None)
    }

    #[inline]
    fn answer(
        &self,
        handled: Handled,
        reply: Outbox,
        format: Format,
        head: Option<&Head<'_>>,
    ) -> Answer {
        let replied = match handled {
            Handled::Replied(replied) => replied,
            Handled::Initialized(_) => Replied::Result,
            Handled::Blocking => return Answer::Blocking(format),
            Handled::Later(exchange) => {
                return Answer::Later(Box::new(self.relay(exchange, format, head)));
            }
            Handled::Accepted | Handled::Full => {
                return Answer::Now(Piece::empty(202, format.headers));
            }
        };
        Answer::Now(Piece::reply(replied, format.takes_json, format.headers, reply))
    }

    fn relay(&self, exchange: Box<dyn Exchange>, format: Format, head: Option<&Head<'_>>) -> Relay {
        let token = head.and_then(|head| head.get(Name::Authorization)).and_then(bearer);
        Relay::new(self.runtime().clone(), &self.gate, exchange, format, token)
    }

    /// Counts the messages of a batch after the first, which was counted with the head.
    #[inline]
    fn count_batch(&self, body: &[u8], sender: Sender<'_>) -> Result<(), Rejection> {
        if !self.gate.limits_rate() || body.starts_with(b"{") {
            return Ok(());
        }
        match RpcMessage::parse(body, self.context().limit(Limit::JsonDepth), &mut Spans::default())
        {
            Ok(Parsed::Batch(all)) => all.items().skip(1).try_for_each(|_| self.gate.count(sender)),
            _ => Ok(()),
        }
    }

    /// GET, which gives a handshake session's stream, and DELETE, which ends the session.
    #[inline(never)]
    fn serve_session(
        &self,
        method: &str,
        peer: &Peer<'_>,
    ) -> Result<Option<Box<dyn Exchange>>, Rejection> {
        let Peer { sender, routing, .. } = *peer;
        let in_session = matches!(method, "GET" | "DELETE")
            && Routing::implied_revision(routing, sender)?.sessions
            && !sender.session.is_empty();
        if in_session && method == "DELETE" {
            self.session_ids.end(sender)?;
            self.runtime().end_session(sender);
            return Ok(None);
        }
        if let Some(limit) = peer.over_limit.filter(|_| in_session) {
            return Err(self.context().admission().busy(limit).into());
        }
        let stream = (in_session && peer.streams != Streams::Refused)
            .then(|| self.dispatcher.session_stream(sender))
            .flatten();
        // 405, because MCP Inspector shows no tools after a 400 here.
        Ok(Some(stream.ok_or_else(|| only_post("send MCP messages with POST"))??))
    }
}
