//! A client of either era, with one request in flight at a time.
//! What the results say is judged elsewhere.

mod list;
mod receive;
mod reply;
mod request;

use std::time::{Duration, Instant};

use mcplet::json::{Json, JsonBuf, Kind};
use mcplet::wire::Revision;

pub use list::{ListEnd, Listing, MAX_PAGES};
pub use receive::is_frame_header;
pub use reply::{Failure, Reply, TOO_MANY_REQUESTS};
pub use request::{Request, header_value, known_json};

use crate::findings::Findings;
use crate::link::{Event, Head, Headers, Link, Loss, Target, Verb};
use crate::text::{member, shown};

/// How long Claude Code waits for the answer to `server/discover` before it sends `initialize`.
pub const PROBE_PATIENCE: Duration = Duration::from_secs(3);
/// How long to wait for a head that a sound server may hold back, or that nothing depends on.
const BRIEFLY: Duration = Duration::from_secs(1);

/// Turns the parameters of `elicitation/create` into its result.
pub type Answerer<'a> = &'a dyn Fn(Json<'_>) -> JsonBuf;

pub struct Client<'a> {
    link: Link,
    findings: &'a Findings,
    pub timeout: Duration,
    pub answerer: Option<Answerer<'a>>,
    /// The revision in which requests are spelt.
    pub revision: &'static Revision,
    /// What `initialize` settled, for every later HTTP request.
    session: Headers,
    last_id: u64,
    served: usize,
    /// Whether a reply came to a request that had been given up.
    pub answered_late: bool,
    /// Set for requests that no real client sends. What they provoke is no fault of the server's.
    pub is_provoking: bool,
}

impl<'a> Client<'a> {
    pub fn open(target: &Target, timeout: Duration, findings: &'a Findings) -> Result<Self, Loss> {
        let (link, revision) = (Link::open(target)?, Revision::LATEST);
        Ok(Client {
            link,
            findings,
            timeout,
            answerer: None,
            revision,
            session: vec![],
            last_id: 0,
            served: 0,
            answered_late: false,
            is_provoking: false,
        })
    }

    pub fn is_http(&self) -> bool {
        self.link.is_http()
    }

    /// A request in the current revision.
    pub fn request<'m>(&self, method: &'m str) -> Request<'m> {
        Request::new(method, self.revision)
    }

    /// Sends `server/discover`. A result that does not even look like its answer is a refusal,
    /// since some older servers answer every unknown method with `{}`.
    pub fn probe(&mut self, patience: Duration) -> Result<JsonBuf, Failure> {
        self.revision = Revision::LATEST;
        let reply = self.send_within(&self.request("server/discover"), patience.min(self.timeout));
        let result = reply.outcome?;
        let versions = result.json().get("supportedVersions");
        let ours = match versions.filter(|versions| versions.kind() == Kind::Array) {
            Some(versions) => versions.items().any(|version| version.is(self.revision.name)),
            None => result.json().get("resultType").is_some(),
        };
        if ours {
            return Ok(result);
        }
        Err(Failure::Other(format!("supportedVersions is {}", shown(versions))))
    }

    /// Sends `initialize`, and adopts the session and any handshake revision that comes back.
    pub fn initialize(&mut self, request: &Request<'_>) -> Reply {
        self.revision = Revision::LATEST_HANDSHAKE;
        let reply = self.send(request);
        if let Ok(result) = &reply.outcome {
            self.revision = handshake_revision(result.json()).unwrap_or(self.revision);
            self.session = vec![("mcp-protocol-version".into(), self.revision.name.into())];
            let id = reply.head.as_ref().and_then(|head| head.session.clone());
            self.session.extend(id.map(|id| ("mcp-session-id".into(), id)));
        }
        reply
    }

    /// Ends the handshake. Over HTTP, returns the head of the response.
    pub fn initialized(&mut self) -> Option<Result<Head, Loss>> {
        let body = self.request("notifications/initialized").body(None);
        self.head_of(Verb::Post(body), self.timeout)
    }

    /// Opens the stream on which a handshake-era HTTP server may send its own requests.
    pub fn listen(&mut self) -> Option<Result<Head, Loss>> {
        self.head_of(Verb::Get, BRIEFLY)
    }

    pub fn send(&mut self, request: &Request<'_>) -> Reply {
        self.send_within(request, self.timeout)
    }

    pub fn send_within(&mut self, request: &Request<'_>, patience: Duration) -> Reply {
        self.last_id += 1;
        let headers = [self.session.clone(), request.headers.clone()].concat();
        let body = request.body(Some(self.last_id));
        let ticket = self.link.send(Verb::Post(body), headers);
        let mut head = None;
        let outcome = self.receive(ticket, patience, &mut head);
        Reply { head, outcome }
    }

    fn head_of(&mut self, verb: Verb, patience: Duration) -> Option<Result<Head, Loss>> {
        let (ticket, deadline) =
            (self.link.send(verb, self.session.clone()), Instant::now() + patience);
        while self.is_http() {
            match self.link.next(deadline) {
                None => return Some(Err(self.link.silence(patience))),
                Some((from, Event::Head(head))) if from == ticket => return Some(Ok(head)),
                Some((from, Event::End(loss))) if from == ticket => return Some(Err(loss)),
                Some(_) => {}
            }
        }
        None
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        if self.session.iter().any(|(name, _)| name == "mcp-session-id") {
            self.head_of(Verb::Delete, BRIEFLY);
        }
    }
}

/// The revision that an `initialize` result names, if it is one that has a handshake.
pub fn handshake_revision(result: Json<'_>) -> Option<&'static Revision> {
    Revision::find(member(result, "protocolVersion")).filter(|revision| revision.sessions)
}
