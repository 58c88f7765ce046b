//! One request from the host, through the gate and the endpoint, to its response.

use std::convert::Infallible;
use std::future::poll_fn;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::pin::{Pin, pin};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::task::{Context, Poll};
use std::{fmt, io};

use http::request::Parts;
use http::{Extensions, HeaderName, HeaderValue, Request, Response, StatusCode};
use http_body::Body;

use super::alarm::Alarms;
use super::body::{FRAME, HttpBody, Pieces};
use super::upload::{Failure, Reading};
use crate::call::Sender;
use crate::http::endpoint::{Answer, Carrier, Endpoint};
use crate::http::gate::{Admitted, ConnectionInfo, Verdict};
use crate::http::head::Head;
use crate::http::response::{Piece, Rejection};
use crate::http::room::unfinished;
use crate::limits::Limit;

/// A running server as a `tower_service::Service`, for axum, hyper and the like.
/// [`Setup::into_service`](crate::Setup::into_service) makes one. It is cheap to clone, and always
/// ready: the server's own limits refuse what it has no room for.
#[derive(Clone)]
#[doc(alias("axum", "hyper", "tower", "StreamableHttpService"))]
pub struct HttpService {
    shared: Arc<Shared>,
    peer: fn(&Extensions) -> Option<SocketAddr>,
}

struct Shared {
    endpoint: Arc<Endpoint>,
    alarms: Arc<Alarms>,
    /// How many requests there have been.
    serial: AtomicUsize,
}

impl HttpService {
    /// With what must run when the instance has stopped.
    pub(crate) fn start(
        endpoint: Arc<Endpoint>,
    ) -> io::Result<(HttpService, impl FnOnce() + Send + Sync)> {
        let ((alarms, ticking), runtime) = (Alarms::new(), endpoint.runtime().clone());
        let background = endpoint.context().background();
        background.spawn(Box::pin(ticking))?.detach();
        // A host that stops gracefully waits for every stream, before it waits for the instance.
        let end_listens = async move {
            poll_fn(|cx| runtime.context().shutdown().poll_requested(cx)).await;
            runtime.begin_shutdown();
        };
        background.spawn(Box::pin(end_listens))?.detach();
        let shared = Arc::new(Shared { endpoint, alarms: alarms.clone(), serial: 0.into() });
        let service = HttpService { shared, peer: |extensions| extensions.get().copied() };
        Ok((service, move || alarms.close()))
    }

    /// Says where the host puts the client's address, such as axum's `ConnectInfo`. By default it
    /// is a `SocketAddr` among the request's extensions.
    ///
    /// Callers without a subject of their own share the server's limits by address, and are all one
    /// client where there is none. Under [`local_only`](crate::Setup::local_only) without
    /// authentication, an address that is not loopback is refused.
    #[must_use]
    pub fn peer_address(self, peer: fn(&Extensions) -> Option<SocketAddr>) -> HttpService {
        HttpService { peer, ..self }
    }

    /// Where clients look for OAuth's protected resource metadata. Route each path to this service
    /// too, unchanged. There are none without OAuth.
    pub fn metadata_paths(&self) -> Vec<String> {
        self.shared.endpoint.gate().metadata_paths().map(String::from).collect()
    }
}

impl<B: Body + Send + 'static> tower_service::Service<Request<B>> for HttpService {
    type Response = Response<HttpBody>;
    type Error = Infallible;
    type Future = Pin<Box<dyn Future<Output = Result<Response<HttpBody>, Infallible>> + Send>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), Infallible>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, request: Request<B>) -> Self::Future {
        let (shared, peer) = (self.shared.clone(), (self.peer)(request.extensions()));
        let (parts, body) = request.into_parts();
        Box::pin(async move {
            let (body, spawner) = (pin!(body), &shared.endpoint.context().settings().spawner);
            let mut serving = pin!(shared.serve(&parts, body, peer));
            Ok(poll_fn(|cx| spawner.enter(|| serving.as_mut().poll(cx))).await)
        })
    }
}

impl Shared {
    async fn serve<B: Body>(
        &self,
        parts: &Parts,
        body: Pin<&mut B>,
        peer: Option<SocketAddr>,
    ) -> Response<HttpBody> {
        let (gate, runtime) = (self.endpoint.gate(), self.endpoint.runtime());
        let connection = self.connection(peer.map(|peer| peer.ip().to_canonical()));
        let mut sender = Sender { remote: Some(connection.remote), ..Sender::default() };
        let head = match self.head(parts) {
            Ok(head) => head,
            Err(rejection) => {
                return self.respond(rejection.into_response(Vec::new()), None, sender);
            }
        };
        let verdict = match gate.admit(&head, connection) {
            Verdict::Now(verdict) => verdict,
            Verdict::Later(verifying) => verifying.await,
        };
        let admitted = match verdict {
            Ok(admitted) => admitted,
            Err(refusal) => return self.respond(refusal, None, sender),
        };
        let principal = admitted.principal();
        sender.principal = principal.as_ref();

        // No listener closes when the instance stops, so new work is turned away here.
        let upload = if admitted.is_for_server() && runtime.context().is_stopping() {
            Err(Failure::Stopped)
        } else {
            let (alarms, most_bytes) = (&self.alarms, admitted.most_bytes);
            Reading { runtime, alarms, sender, most_bytes }.read(body).await
        };
        let answer = match upload {
            Ok(upload) => {
                let carrier = Carrier { runs_next: None, has_room: upload.room.is_some() };
                self.endpoint.respond(admitted, &head, &upload.bytes, connection, carrier)
            }
            Err(failure) => Answer::Now(self.refusal(failure, admitted)),
        };
        match answer {
            Answer::Now(response) => self.respond(response, None, sender),
            Answer::Later(relay) => {
                let (mut pieces, mut alarm) = (Pieces::new(relay, runtime), self.alarms.alarm());
                let first = poll_fn(|cx| pieces.poll(cx, &mut alarm)).await;
                let rest = (!first.is_last).then_some(pieces);
                self.respond(first, rest, sender)
            }
            Answer::Blocking(_) => unreachable!("this carrier cannot block"),
        }
    }

    /// Each request counts as a connection of its own. With HTTP/2 a proxy puts many users on one,
    /// and none of them may cancel or answer another's request by its id.
    fn connection(&self, peer: Option<IpAddr>) -> ConnectionInfo {
        let is_open = !self.endpoint.context().settings().is_authenticated;
        let is_foreign = peer.is_some_and(|peer| !peer.is_loopback());
        let address = peer.unwrap_or(Ipv4Addr::UNSPECIFIED.into());
        ConnectionInfo {
            remote: self.endpoint.gate().remote(address, self.serial.fetch_add(1, Relaxed) as u64),
            barred: (is_open && is_foreign).then_some("this server is for its own machine only"),
            is_guest: false,
        }
    }

    fn head<'a>(&self, parts: &'a Parts) -> Result<Head<'a>, Rejection> {
        let target = parts.uri.path_and_query().map_or("", |target| target.as_str());
        let mut length = target.len();
        let headers = parts.headers.iter().map(|(name, value)| {
            length += name.as_str().len() + ": \r\n".len() + value.len();
            (name.as_str(), value.as_bytes())
        });
        let mut head = Head::empty();
        head.read(parts.method.as_str(), target, headers, self.endpoint.passed_headers())?;
        if length > self.endpoint.context().limit(Limit::HeadBytes) {
            return Err(self.endpoint.gate().head_too_long());
        }
        // HTTP/2 has no Host header.
        if let Some(authority) = parts.uri.authority() {
            head.set_host(authority.as_str().as_bytes());
        }
        Ok(head)
    }

    #[cold]
    fn refusal(&self, failure: Failure, admitted: Admitted) -> Piece {
        let rejection = match failure {
            Failure::TooLong => return self.endpoint.gate().too_long(admitted),
            Failure::Unfinished(limit) => unfinished(self.endpoint.context(), limit),
            Failure::Broken => Rejection::bad_request("the body could not be read"),
            Failure::Stopped => Rejection::new(503, "the server has been stopped"),
        };
        rejection.into_response(admitted.headers)
    }

    fn respond(&self, first: Piece, rest: Option<Pieces>, to: Sender<'_>) -> Response<HttpBody> {
        let mut response = Response::new(if rest.is_none() && first.body.len() <= FRAME {
            HttpBody::whole(first.body)
        } else {
            let runtime = self.endpoint.runtime().clone();
            let holder = to.holder(runtime.context().admission());
            HttpBody::frames(runtime, holder, self.alarms.alarm(), first.body, rest)
        });
        if let Some(head) = first.head {
            *response.status_mut() =
                StatusCode::from_u16(head.status).unwrap_or(StatusCode::BAD_REQUEST);
            head.each_header(|name, value| {
                if let Ok(value) = HeaderValue::from_str(value) {
                    response.headers_mut().append(HeaderName::from_static(name), value);
                }
            });
        }
        response
    }
}

impl fmt::Debug for HttpService {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let server = self.shared.endpoint.context().server_name();
        f.debug_struct("HttpService").field("server", &server).finish_non_exhaustive()
    }
}
