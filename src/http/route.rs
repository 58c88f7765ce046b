//! What a request gets: a refusal before its body is read, an answer of HTTP's own, or the server.

use std::net::IpAddr;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use super::Endpoint;
use super::auth::{NEEDS_AUTHENTICATION, bearer, challenge};
use super::head::{Body, Head, Name, is, split};
use super::response::Form;
use crate::call::{Principal, Streams};
use crate::join;
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::{Fault, Message, Parsed, Spans};
use crate::server::{Exchange, Handled, Peer, Status};

const ALLOWED_HEADERS: &str = "authorization, content-type, last-event-id, mcp-method, mcp-name, \
                               mcp-protocol-version, mcp-session-id";

/// The connection that a request came on.
#[derive(Clone, Copy)]
pub(super) struct Origin {
    pub serial: u64,
    pub ip: IpAddr,
    /// Why its account may not call.
    pub refusal: Option<&'static &'static str>,
}

/// Where an admitted request goes.
pub(super) enum Route {
    Health,
    Preflight,
    #[cfg(feature = "oauth")]
    Metadata(&'static str),
    Mcp(Option<Arc<Principal>>),
}

impl Endpoint {
    /// Everything that can be decided from the head. A refusal's own headers go into `form`.
    pub(super) fn admit(
        &'static self,
        head: &Head<'_>,
        origin: Origin,
        form: &mut Form,
    ) -> Result<Route, Fault> {
        let is_preflight = head.method == "OPTIONS";
        if let Some(sender) = head.get(Name::Origin) {
            form.cors = self.guard.check_origin(sender, is_preflight)?;
        }
        let is_read = matches!(head.method, "GET" | "HEAD");
        if head.path == b"/healthz" && is_read && head.body == Body::Length(0) {
            // Load balancers probe by address, with no token. It tells them nothing else.
            return Ok(Route::Health);
        }
        head.get(Name::Host).map_or(Ok(()), |host| self.guard.check_host(host))?;
        if head.method != "POST" && head.body != Body::Length(0) {
            form.headers.push_str("allow: POST\r\n");
            return Err(Fault::of(405, &["only POST takes a body"]));
        }
        if head.path != b"/mcp" {
            #[cfg(feature = "oauth")]
            if let Some(metadata) = self.verifier.as_ref().and_then(|verifier| verifier.metadata())
                && metadata.is_at(head.path)
                && (is_read || is_preflight)
            {
                let document = Route::Metadata(&metadata.document);
                return Ok(if is_read { document } else { Route::Preflight });
            }
            return Err(Fault::of(404, &["the MCP endpoint is /mcp"]));
        }
        if is_preflight {
            return Ok(Route::Preflight);
        }
        if head.is_forwarded && !self.runtime.context.settings.authenticated {
            // A proxy that rewrites Host passes the guard, and would bring the network with it.
            return Err(Fault::of(403, &["a proxy sent this request. ", NEEDS_AUTHENTICATION]));
        }
        if let Some(why) = origin.refusal {
            return Err(Fault::of(403, &[why, NEEDS_AUTHENTICATION]));
        }
        let principal = self.authenticate(head, form)?;
        if self.limit(Limit::RequestsPerMinute) > 0 {
            self.count(principal.as_deref(), origin.ip, form)?;
        }
        if head.method == "POST" {
            check_media_types(head)?;
        }
        Ok(Route::Mcp(principal))
    }

    #[inline]
    fn authenticate(
        &self,
        head: &Head<'_>,
        form: &mut Form,
    ) -> Result<Option<Arc<Principal>>, Fault> {
        let Some(verifier) = self.verifier.as_deref() else { return Ok(None) };
        let verify = |token| {
            let verified = catch_unwind(AssertUnwindSafe(|| verifier.verify(token)));
            verified.unwrap_or_else(|_| Err("the token could not be verified".into()))
        };
        let (error, fault) = match head.get(Name::Authorization).and_then(bearer).map(verify) {
            Some(Ok(principal)) => return Ok(Some(principal)),
            Some(Err(why)) => ("invalid_token", Fault::of(401, &[why.message()])),
            None => ("", Fault::of(401, &["this server needs `Authorization: Bearer TOKEN`"])),
        };
        form.headers = challenge(verifier, error, &[]);
        Err(fault)
    }

    /// A caller is a principal, or else an address.
    fn count(&self, caller: Option<&Principal>, ip: IpAddr, form: &mut Form) -> Result<(), Fault> {
        let caller = caller.map_or_else(|| ip.to_string(), |caller| caller.name().into());
        let per_minute = self.limit(Limit::RequestsPerMinute) as u32;
        self.rate.admit(caller.as_bytes(), per_minute, Instant::now()).map_err(|wait| {
            form.headers = format!("retry-after: {}\r\n", wait.as_secs() + 1);
            let why = self.runtime.context.exceeded("too many requests", Limit::RequestsPerMinute);
            Fault::new(429, &why)
        })
    }

    /// Counts the messages of a batch after the first, which was counted with the head.
    #[inline(never)]
    fn count_batch(
        &self,
        body: &[u8],
        caller: Option<&Principal>,
        ip: IpAddr,
        form: &mut Form,
    ) -> Result<(), Fault> {
        match Message::parse(body, self.limit(Limit::JsonDepth), &mut Spans::default()) {
            Ok(Parsed::Batch(all)) => {
                all.items().skip(1).try_for_each(|_| self.count(caller, ip, form))
            }
            _ => Ok(()),
        }
    }

    /// Writes the response, or returns the exchange that will give it.
    pub(super) fn respond(
        &'static self,
        route: &Route,
        head: &Head<'_>,
        body: &[u8],
        origin: Origin,
        form: &mut Form,
        out: &mut Writer,
    ) -> Option<Box<dyn Exchange>> {
        let principal = match route {
            Route::Mcp(principal) => principal.as_ref(),
            own => {
                self.respond_alone(own, head, form, out);
                return None;
            }
        };
        // An id that is not text is an unknown session, not an absent one.
        let session = head.get(Name::Session).map_or("", |id| str::from_utf8(id).unwrap_or("?"));
        let (streams, http) = (head.streams, Some(&head.mcp));
        let rest = head.takes_json.then(Writer::new);
        let mut peer = Peer { principal, session, streams, http, rest, ..Peer::default() };
        if head.method != "POST" {
            return self.serve_session(head.method, &peer, form, out).unwrap_or_else(|fault| {
                form.refuse(&fault, out);
                None
            });
        }
        if self.limit(Limit::RequestsPerMinute) > 0
            && !body.starts_with(b"{")
            && let Err(fault) = self.count_batch(body, principal.map(|it| &**it), origin.ip, form)
        {
            form.refuse(&fault, out);
            return None;
        }
        let mut reply = Writer::new();
        match self.runtime.handle(&mut peer, body, &mut reply) {
            Handled::Later(exchange) => return Some(exchange),
            Handled::Accepted | Handled::Full => form.empty(202, out),
            Handled::Replied(status) => {
                if let Some(id) = &peer.opened {
                    form.headers = join(&["mcp-session-id: ", id, "\r\n"]);
                } else if let (Some(verifier), [_, ..]) = (&self.verifier, peer.needed_scopes) {
                    form.headers = challenge(&**verifier, "insufficient_scope", peer.needed_scopes);
                }
                form.rest = peer.rest.unwrap_or_default();
                form.reply(status, reply.as_bytes(), out);
            }
        }
        None
    }

    #[inline(never)]
    fn respond_alone(&self, route: &Route, head: &Head<'_>, form: &mut Form, out: &mut Writer) {
        match route {
            #[cfg(feature = "oauth")]
            Route::Metadata(document) => form.json(Status::OK, document.as_bytes(), out),
            Route::Health if self.runtime.context.is_stopping() => {
                form.json(Status(503), br#"{"status":"stopping"}"#, out);
            }
            Route::Health => form.json(Status::OK, br#"{"status":"ok"}"#, out),
            _ => {
                // The names of the Mcp-Param headers depend on the tool, so what is asked is allowed.
                let asked =
                    head.get(Name::RequestHeaders).and_then(|names| str::from_utf8(names).ok());
                form.headers = join(&[
                    "access-control-allow-methods: GET, POST, DELETE\r\n\
                     access-control-max-age: 600\r\naccess-control-allow-headers: ",
                    ALLOWED_HEADERS,
                    if asked.is_some() { ", " } else { "" },
                    asked.unwrap_or_default(),
                    "\r\n",
                ]);
                form.empty(204, out);
            }
        }
    }

    /// GET and DELETE, which belong to a handshake session.
    #[inline(never)]
    fn serve_session(
        &self,
        method: &str,
        peer: &Peer<'_>,
        form: &mut Form,
        out: &mut Writer,
    ) -> Result<Option<Box<dyn Exchange>>, Fault> {
        let runtime = self.runtime;
        let in_session = matches!(method, "GET" | "DELETE") && runtime.has_sessions(peer)?;
        if in_session && method == "DELETE" {
            runtime.end_session(peer)?;
            form.empty(204, out);
            return Ok(None);
        }
        if in_session
            && peer.streams != Streams::Refused
            && let Some(stream) = runtime.session_stream(peer)
        {
            form.is_stream = true;
            return stream.map(Some);
        }
        // Not 400: after that, Inspector shows no tools.
        form.headers.push_str("allow: POST\r\n");
        Err(Fault::of(405, &["send MCP messages with POST"]))
    }

    #[cold]
    pub(super) fn body_too_long(&self) -> Fault {
        Fault::of(413, &[self.runtime.too_long().message()])
    }
}

/// A page can send `text/plain` anywhere without asking, so only JSON is taken.
#[inline]
fn check_media_types(head: &Head<'_>) -> Result<(), Fault> {
    if !head.get(Name::ContentType).is_some_and(|kind| is(split(kind, b';').0, "application/json"))
    {
        Err(Fault::of(415, &["send `Content-Type: application/json`"]))
    } else if head.get(Name::ContentEncoding).is_some_and(|coding| !is(coding, "identity")) {
        Err(Fault::of(415, &["send the body without a Content-Encoding"]))
    } else if !head.takes_json && head.streams == Streams::Refused {
        Err(Fault::of(406, &["accept application/json or text/event-stream"]))
    } else {
        Ok(())
    }
}
