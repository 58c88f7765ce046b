//! A server on Streamable HTTP: one thread for each exchange.

use std::io::Read;
use std::net::IpAddr;
use std::thread;
use std::time::Duration;

use ureq::http::{HeaderMap, HeaderName, HeaderValue, Method, Request, Response, Uri, header};
use ureq::tls::TlsConfig;
use ureq::unversioned::resolver::DefaultResolver;
use ureq::unversioned::transport::{ConnectProxyConnector, Connector, TcpConnector};
use ureq::{Agent, Body, Proxy};

use super::{Event, Events, Loss, MAX_MESSAGE, Ticket, Trust, sse, tls};
use crate::secrets;
use crate::text::excerpt;

const JSON: &str = "application/json";
const SSE: &str = "text/event-stream";

/// Headers that the protocol adds to one request. A later one replaces an earlier of its name.
pub type Headers = Vec<(String, String)>;

pub enum Verb {
    Post(Vec<u8>),
    Get,
    Delete,
}

/// What matters of a response's head.
#[derive(Clone)]
pub struct Head {
    pub status: u16,
    /// In lower case, without parameters.
    pub media_type: String,
    pub session: Option<String>,
    pub location: Option<String>,
}

impl Head {
    pub fn is_success(&self) -> bool {
        (200..300).contains(&self.status)
    }

    pub fn is_stream(&self) -> bool {
        self.media_type == SSE
    }

    pub fn carries_messages(&self) -> bool {
        self.is_stream() || self.media_type == JSON
    }
}

pub fn parse_url(text: &str) -> Option<Uri> {
    let url: Uri = text.trim().parse().ok()?;
    let has_host = url.host().is_some_and(|host| !host.is_empty());
    (has_host && matches!(url.scheme_str(), Some("http" | "https"))).then_some(url)
}

/// One of the user's headers. Its value is masked from here on.
pub fn parse_header(name: &str, value: &str) -> Option<(HeaderName, HeaderValue)> {
    let parsed = name.trim().parse().ok()?;
    secrets::hide(name.trim(), value);
    let mut value: HeaderValue = value.trim().parse().ok()?;
    value.set_sensitive(true);
    Some((parsed, value))
}

#[derive(Clone)]
pub struct Endpoint {
    url: Uri,
    agent: Agent,
    /// The user's headers.
    headers: HeaderMap,
}

impl Endpoint {
    /// Without `trust`, Mozilla's authorities are trusted.
    pub fn new(url: Uri, headers: HeaderMap, trust: Option<&Trust>) -> Endpoint {
        let tls = TlsConfig::builder().unversioned_rustls_crypto_provider(tls::provider());
        let config = Agent::config_builder()
            .tls_config(tls.build())
            .proxy(if is_loopback(&url) { None } else { Proxy::try_from_env() })
            .user_agent(concat!("mcplet-check/", env!("CARGO_PKG_VERSION")))
            .http_status_as_error(false)
            // A redirect could carry the user's token to another host.
            .max_redirects(0)
            // A kept connection that the server has just closed would look like its fault.
            .max_idle_connections(0)
            .build();
        let agent = match trust {
            None => config.new_agent(),
            Some(trust) => {
                let socket = ().chain(ConnectProxyConnector::default());
                let connector = socket.chain(TcpConnector::default()).chain(trust.clone());
                Agent::with_parts(config, connector, DefaultResolver::default())
            }
        };
        Endpoint { url, agent, headers }
    }

    /// The same server, at another path.
    pub fn at(&self, path: &'static str) -> Option<Endpoint> {
        let mut parts = self.url.clone().into_parts();
        parts.path_and_query = path.parse().ok();
        Some(Endpoint { url: Uri::from_parts(parts).ok()?, ..self.clone() })
    }

    /// The other of `http` and `https`, if the URL names a port and that port answers to it.
    /// The request that finds out carries none of the user's headers, path or credentials.
    pub fn scheme_spoken_instead(&self, patience: Duration) -> Option<&'static str> {
        let other = if self.url.scheme_str() == Some("http") { "https" } else { "http" };
        let url = format!("{other}://{}:{}/", self.url.host()?, self.url.port()?);
        let request = self.agent.get(url).config().timeout_global(Some(patience)).build();
        // The agent's own TLS has no timeouts, so the wait is bounded from outside it.
        let (sender, outcome) = std::sync::mpsc::channel();
        thread::spawn(move || sender.send(request.call().map(|response| response.status())));
        match outcome.recv_timeout(patience).ok()? {
            // This is how nginx, Apache and Go say that a port wants TLS.
            Ok(status) if other == "http" && status == 400 => None,
            Ok(_) => Some(other),
            Err(error) => is_about_certificate(&error).then_some(other),
        }
    }

    pub(super) fn send(&self, verb: Verb, headers: Headers, ticket: Ticket, events: Events) {
        let endpoint = self.clone();
        thread::spawn(move || {
            let report = |event| events.send((ticket, event)).is_ok();
            let loss = match endpoint.run(verb, headers) {
                Ok(response) => relay(response, report),
                Err(error) => {
                    let hint = match is_about_certificate(&error) {
                        true => {
                            " (if you trust its certificate or authority, give it with --ca-file)"
                        }
                        false => "",
                    };
                    let (url, error) = (&endpoint.url, excerpt(&error.to_string()) + hint);
                    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
                    let host = excerpt(url.host().unwrap_or_default());
                    Loss::Unreachable(format!("no response from {host}{port}: {error}"))
                }
            };
            report(Event::End(loss));
        });
    }

    fn run(&self, verb: Verb, own: Headers) -> Result<Response<Body>, ureq::Error> {
        let request = Request::builder().uri(&self.url);
        let (request, body) = match verb {
            Verb::Post(body) => {
                let request = request.method(Method::POST).header(header::CONTENT_TYPE, JSON);
                (request.header(header::ACCEPT, format!("{JSON}, {SSE}")), Some(body))
            }
            Verb::Get => (request.method(Method::GET).header(header::ACCEPT, SSE), None),
            Verb::Delete => (request.method(Method::DELETE), None),
        };
        let mut request = request.body(())?;
        request.headers_mut().extend(self.headers.clone());
        for (name, value) in own {
            let name = HeaderName::try_from(name).map_err(ureq::http::Error::from)?;
            request.headers_mut().insert(name, value.try_into().map_err(ureq::http::Error::from)?);
        }
        match body {
            Some(body) => self.agent.run(request.map(|()| body)),
            None => self.agent.run(request),
        }
    }
}

fn is_about_certificate(error: &ureq::Error) -> bool {
    let tls = match error {
        ureq::Error::Rustls(error) => Some(error),
        ureq::Error::Io(error) => error.get_ref().and_then(|inner| inner.downcast_ref()),
        _ => None,
    };
    matches!(tls, Some(rustls::Error::InvalidCertificate(_)))
}

fn is_loopback(url: &Uri) -> bool {
    let host = url.host().unwrap_or_default().trim_matches(['[', ']']);
    host.eq_ignore_ascii_case("localhost") || host.parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
}

/// Reports the head and each payload, for as long as `report` says that someone listens.
fn relay(response: Response<Body>, report: impl Fn(Event) -> bool) -> Loss {
    let field = |name| Some(response.headers().get(name)?.to_str().ok()?.to_owned());
    let head = Head {
        status: response.status().as_u16(),
        media_type: response.body().mime_type().unwrap_or_default().trim().to_lowercase(),
        session: field("mcp-session-id"),
        location: field("location"),
    };
    let mut stream = head.is_stream().then(sse::Decoder::default);
    let mut listened = report(Event::Head(head));
    let (mut reader, mut chunk, mut body) =
        (response.into_body().into_reader(), [0; 16 << 10], vec![]);
    while listened {
        let bytes = match reader.read(&mut chunk) {
            Ok(0) => break,
            Ok(count) => &chunk[..count],
            Err(error) => return Loss::Closed(format!("the response broke off: {error}")),
        };
        match stream.as_mut().map(|stream| stream.push(bytes, MAX_MESSAGE)) {
            Some(Ok(events)) => listened = events.into_iter().map(Event::Payload).all(&report),
            None if body.len() + bytes.len() <= MAX_MESSAGE => body.extend(bytes),
            _ => return Loss::too_long(),
        }
        if stream.as_ref().is_some_and(|stream| stream.saw_endpoint) {
            report(Event::SseEndpoint);
            return Loss::Closed("the stream is one of the HTTP+SSE transport".into());
        }
    }
    if !body.is_empty() {
        report(Event::Payload(body));
    }
    Loss::Closed("the response ended without a reply".into())
}
