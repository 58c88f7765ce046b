//! Whether a request is served, decided from its head before its body is read.

use std::net::IpAddr;
use std::sync::Arc;
use std::time::Instant;

use smol::future::Boxed;

use super::auth::{Authenticator, NEEDS_AUTHENTICATION, Verification, bearer, challenge};
use super::cors;
use super::guard::Guard;
use super::head::{Head, Name, has_type, is};
use super::rate::Limiter;
use super::response::{Headers, Piece, Rejection};
use crate::call::{Context, Principal, Remote, Sender, Streams};
use crate::error::Result;
use crate::limits::Limit;

/// What the author and the command line chose.
pub(crate) struct GateSettings {
    pub guard: Guard,
    /// Where MCP is served, without a closing slash. With none, it is served at any path.
    pub paths: Vec<String>,
    pub authenticator: Option<Authenticator>,
    #[cfg(feature = "oauth")]
    pub metadata: Option<super::oauth::Metadata>,
    /// The names of the headers that calls can read, in lower case.
    pub passed_headers: Vec<String>,
}

/// The connection that a request came on.
#[derive(Clone, Copy)]
pub(crate) struct ConnectionInfo {
    pub remote: Remote,
    /// Why it gets 403 when there is no authentication, such as being another local account's.
    pub barred: Option<&'static str>,
    /// Whether it is a guest: accepted over the `connections` limit, for one small request.
    pub is_guest: bool,
}

pub(crate) struct Gate {
    context: Arc<Context>,
    settings: GateSettings,
    rate: Limiter,
}

/// A request whose body may be read.
pub(crate) struct Admitted {
    /// For its response.
    pub headers: Headers,
    pub(super) route: Route,
    pub(super) takes_json: bool,
    pub(super) streams: Streams,
    /// The longest body that it may have.
    pub most_bytes: usize,
}

impl Admitted {
    /// Whether it is MCP, and not something that HTTP answers by itself.
    #[cfg(feature = "tower")]
    pub fn is_for_server(&self) -> bool {
        matches!(self.route, Route::Mcp(_))
    }

    pub fn principal(&self) -> Option<Arc<Principal>> {
        if let Route::Mcp(principal) = &self.route { principal.clone() } else { None }
    }
}

pub(super) enum Route {
    Health,
    Preflight,
    #[cfg(feature = "oauth")]
    Metadata,
    Mcp(Option<Arc<Principal>>),
}

pub(crate) enum Verdict {
    /// The request goes on, or gets this response.
    Now(Result<Admitted, Piece>),
    /// Its token is being verified.
    Later(Boxed<Result<Admitted, Piece>>),
}

#[cold]
pub(super) fn only_post(message: &str) -> Rejection {
    Rejection::new(405, message).with("allow", "POST")
}

impl Gate {
    pub fn new(context: Arc<Context>, settings: GateSettings) -> Arc<Gate> {
        Arc::new(Gate { context, settings, rate: Limiter::default() })
    }

    pub(super) fn settings(&self) -> &GateSettings {
        &self.settings
    }

    pub fn metadata_paths(&self) -> impl Iterator<Item = &str> {
        #[cfg(feature = "oauth")]
        return self.settings.metadata.iter().flat_map(super::oauth::Metadata::paths);
        #[cfg(not(feature = "oauth"))]
        std::iter::empty()
    }

    /// Tells one connection from another. A host can have a whole /64 of IPv6, so that is one client.
    pub fn remote(&self, address: IpAddr, connection: u64) -> Remote {
        let network = match address.to_canonical() {
            IpAddr::V4(address) => (4, address.to_bits().into()),
            IpAddr::V6(address) => (6, (address.to_bits() >> 64) as u64),
        };
        Remote { address: self.context.admission().number_for(network), connection }
    }

    #[inline]
    pub fn admit(self: &Arc<Gate>, head: &Head<'_>, connection: ConnectionInfo) -> Verdict {
        let most_bytes =
            if head.method == "POST" { self.context.limit(Limit::MessageBytes) } else { 0 };
        let mut admitted = Admitted {
            headers: Vec::new(),
            route: Route::Health,
            takes_json: head.takes_json,
            streams: head.streams,
            most_bytes,
        };
        admitted.route = match self.route(head, connection, &mut admitted.headers) {
            Ok(Route::Mcp(_)) => return self.authenticate(head, connection.remote, admitted),
            Ok(route) => route,
            Err(rejection) => return Verdict::Now(Err(rejection.into_response(admitted.headers))),
        };
        Verdict::Now(Ok(admitted))
    }

    /// Everything that does not depend on who is calling. The headers of CORS go into `headers`.
    #[inline]
    fn route(
        &self,
        head: &Head<'_>,
        connection: ConnectionInfo,
        headers: &mut Headers,
    ) -> Result<Route, Rejection> {
        let GateSettings { guard, paths, .. } = &self.settings;
        let (is_preflight, is_read) =
            (head.method == "OPTIONS", matches!(head.method, "GET" | "HEAD"));
        if let Some(sender) = head.get(Name::Origin)
            && let Some(listed) = guard.check_origin(sender, is_preflight)?
        {
            cors::allow(listed, headers);
        }
        if head.path == b"/healthz" && is_read {
            // Load balancers probe by address, with no token. It tells them nothing else.
            return Ok(Route::Health);
        }
        head.get(Name::Host).map_or(Ok(()), |host| guard.check_host(host))?;
        let is_metadata = self.metadata_paths().any(|path| path.as_bytes() == head.path);
        #[cfg(feature = "oauth")]
        if is_metadata && (is_read || is_preflight) {
            return Ok(if is_read { Route::Metadata } else { Route::Preflight });
        }
        // A router leaves these open, while its own authentication may guard the endpoint's path.
        if paths.is_empty() && (is_metadata || head.path == b"/healthz") {
            return Err(Rejection::new(404, "this is not the MCP endpoint"));
        }
        if let Some(first) =
            paths.first().filter(|_| paths.iter().all(|path| path.as_bytes() != head.path))
        {
            return Err(Rejection::new(
                404,
                format!("the MCP endpoint is {}", if first.is_empty() { "/" } else { first }),
            ));
        }
        if is_preflight {
            return Ok(Route::Preflight);
        }
        if head.is_forwarded && !self.context.settings().is_authenticated {
            // A proxy that rewrites Host passes the guard, and would bring the network with it.
            return Err(Rejection::new(
                403,
                format!("a proxy sent this request. {NEEDS_AUTHENTICATION}"),
            ));
        }
        connection.barred.map_or(Ok(Route::Mcp(None)), |why| {
            Err(Rejection::new(403, format!("{why}. {NEEDS_AUTHENTICATION}")))
        })
    }

    #[inline]
    fn authenticate(
        self: &Arc<Gate>,
        head: &Head<'_>,
        remote: Remote,
        admitted: Admitted,
    ) -> Verdict {
        let media = if head.method == "POST" { check_media_types(head) } else { Ok(()) };
        let Some(authenticator) = &self.settings.authenticator else {
            return Verdict::Now(self.finish(Ok(None), remote, media, admitted));
        };
        let principal = match head
            .get(Name::Authorization)
            .and_then(bearer)
            .map(|token| authenticator.verify(token))
        {
            None => Err(self.unauthorized("", "this server needs `Authorization: Bearer TOKEN`")),
            Some(Verification::Now(verified)) => self.principal(verified),
            // Nothing is known of the caller yet, so the wait counts against their address.
            Some(Verification::Later(verifying)) => {
                let (gate, admission) = (self.clone(), self.context.admission());
                let sender = Sender { remote: Some(remote), ..Sender::default() };
                let take = || admission.take(sender.holder(admission).one(Limit::Calls));
                let place = authenticator.waits().then(take).transpose();
                return Verdict::Later(Box::pin(async move {
                    let principal = match place {
                        Ok(_place) => gate.principal(verifying.await),
                        Err(busy) => Err(busy.into()),
                    };
                    gate.finish(principal, remote, media, admitted)
                }));
            }
        };
        Verdict::Now(self.finish(principal, remote, media, admitted))
    }

    #[inline]
    fn principal(
        &self,
        verified: Result<Arc<Principal>>,
    ) -> Result<Option<Arc<Principal>>, Rejection> {
        verified.map(Some).map_err(|why| self.unauthorized("invalid_token", why.message()))
    }

    #[cold]
    fn unauthorized(&self, error: &str, message: &str) -> Rejection {
        Rejection::new(401, message).with("www-authenticate", self.challenge(error, &[], None))
    }

    /// The value of `WWW-Authenticate`. `error` is empty when no token was sent. `keeping` is a
    /// caller whose present scopes are listed too, so that their next token does not lose them.
    #[cfg_attr(not(feature = "oauth"), expect(unused_variables))]
    pub(super) fn challenge(
        &self,
        error: &str,
        scopes: &[&str],
        keeping: Option<&Principal>,
    ) -> String {
        #[cfg(feature = "oauth")]
        if let Some(metadata) = &self.settings.metadata {
            return challenge(error, &metadata.scopes_to_ask(scopes, keeping), &metadata.url);
        }
        challenge(error, scopes, "")
    }

    /// The checks that come once the caller is known.
    #[inline]
    fn finish(
        &self,
        principal: Result<Option<Arc<Principal>>, Rejection>,
        remote: Remote,
        media: Result<(), Rejection>,
        admitted: Admitted,
    ) -> Result<Admitted, Piece> {
        let checked = principal.and_then(|principal| {
            self.count(Sender {
                principal: principal.as_ref(),
                session: "",
                remote: Some(remote),
            })?;
            media.map(|()| principal)
        });
        match checked {
            Ok(principal) => Ok(Admitted { route: Route::Mcp(principal), ..admitted }),
            Err(rejection) => Err(rejection.into_response(admitted.headers)),
        }
    }

    #[inline]
    pub(super) fn limits_rate(&self) -> bool {
        self.context.limit(Limit::RequestsPerMinute) > 0
    }

    /// Counts one message against `requests-per-minute`.
    #[inline]
    pub(super) fn count(&self, sender: Sender<'_>) -> Result<(), Rejection> {
        if !self.limits_rate() {
            return Ok(());
        }
        let client = sender.holder(self.context.admission()).client.unwrap_or_default();
        let per_minute = self.context.limit(Limit::RequestsPerMinute) as u32;
        self.rate.admit(client, per_minute, Instant::now()).map_err(|wait| {
            let why = self.context.exceeded("too many requests", Limit::RequestsPerMinute);
            Rejection::new(429, why).with("retry-after", (wait.as_secs() + 1).to_string())
        })
    }

    #[cold]
    pub fn head_too_long(&self) -> Rejection {
        Rejection::new(431, self.context.exceeded("the head is too long", Limit::HeadBytes))
    }

    /// The refusal of a body that is longer than [`Admitted::most_bytes`].
    #[cold]
    pub fn too_long(&self, admitted: Admitted) -> Piece {
        let rejection = match admitted.most_bytes {
            0 => only_post("only POST takes a body"),
            _ => Rejection::new(
                413,
                self.context.exceeded("the message is too long", Limit::MessageBytes),
            ),
        };
        rejection.into_response(admitted.headers)
    }
}

/// A web page can POST `text/plain` with no CORS preflight, so only JSON is accepted.
#[inline]
fn check_media_types(head: &Head<'_>) -> Result<(), Rejection> {
    if !head.get(Name::ContentType).is_some_and(|kind| has_type(kind, "application/json")) {
        Err(Rejection::new(415, "send `Content-Type: application/json`"))
    } else if head.get(Name::ContentEncoding).is_some_and(|coding| !is(coding, "identity")) {
        Err(Rejection::new(415, "send the body without a Content-Encoding"))
    } else if !head.takes_json && head.streams == Streams::Refused {
        Err(Rejection::new(406, "accept application/json or text/event-stream"))
    } else {
        Ok(())
    }
}
