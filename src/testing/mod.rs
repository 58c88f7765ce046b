//! Testing a server in process, with no port and no child.
//!
//! ```
//! use mcplet::testing::Client;
//! use mcplet::{Confirmed, Server, tool};
//!
//! /// Empty the bin.
//! #[tool(destructive)]
//! fn empty_bin(#[ask("Empty the bin?")] _sure: Confirmed) -> &'static str {
//!     "emptied"
//! }
//!
//! static SERVER: Server = Server::new("bin", "1.0.0").tools(&[empty_bin::TOOL]);
//!
//! let mut agreeing = Client::new(&SERVER).answering(r#"{"confirm": true}"#);
//! assert_eq!(agreeing.call("empty_bin", "{}").text(), "emptied");
//!
//! let mut absent = Client::new(&SERVER).revision("2025-06-18");
//! assert!(absent.call("empty_bin", "{}").is_error());
//! ```

mod response;

use std::any::Any;
use std::fmt;
use std::future::poll_fn;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

pub use response::Response;

use crate::call::{Principal, Sender};
use crate::clock::{Clock, SystemClock};
use crate::instance::{Instance, Setup};
use crate::json::{Json, JsonBuf, Writer};
use crate::revision::Revision;
use crate::server::{Dispatcher, Exchange, Handled, Outbox, Peer, Server, Step};
use crate::sync::lock;

const EVERY_QUESTION: &str = r#"{"elicitation":{"form":{},"url":{}},"sampling":{},"roots":{}}"#;

/// A client joined directly to a server. Its methods block until the reply, answer questions on the
/// way, and panic if they are given text that is not JSON.
///
/// Each has an instance of its own, which stops when the client is dropped. The methods that take
/// `self` set it up, and must come before the first request.
pub struct Client {
    /// Taken when the instance starts.
    setup: Option<Setup>,
    clock: Arc<ShiftedClock>,
    revision: &'static Revision,
    capabilities: String,
    principal: Option<Arc<Principal>>,
    answer: Box<dyn FnMut(Json<'_>) -> String + Send>,
    session: String,
    last_id: u64,
    reply: Outbox,
    notifications: Vec<JsonBuf>,
    listens: Vec<Box<dyn Exchange>>,
    /// Last, so that the listens are gone before it stops.
    running: Option<(Dispatcher, Instance)>,
}

/// The system's clock, moved by this many milliseconds.
#[derive(Default)]
struct ShiftedClock(Mutex<i64>);

impl Clock for ShiftedClock {
    fn now(&self) -> u64 {
        SystemClock.now().saturating_add_signed(*lock(&self.0))
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client").field("revision", &self.revision.name).finish_non_exhaustive()
    }
}

#[track_caller]
fn json(text: &(impl AsRef<[u8]> + ?Sized)) -> Json<'_> {
    Json::parse(text)
        .unwrap_or_else(|error| panic!("{error} in {}", String::from_utf8_lossy(text.as_ref())))
}

impl Client {
    /// A client of the newest revision, which can take every kind of question and dismisses each.
    pub fn new(server: &'static Server) -> Client {
        Client::with_setup(server.setup())
    }

    /// Like [`new`](Client::new), for an instance with hooks, limits or a [`Handle`](crate::Handle).
    pub fn with_setup(mut setup: Setup) -> Client {
        let clock = Arc::new(ShiftedClock::default());
        setup.settings.clock = clock.clone();
        Client {
            setup: Some(setup),
            clock,
            running: None,
            revision: Revision::LATEST,
            capabilities: EVERY_QUESTION.into(),
            principal: None,
            answer: Box::new(|_| r#"{"action":"cancel"}"#.into()),
            session: String::new(),
            last_id: 0,
            reply: Outbox::default(),
            notifications: Vec::new(),
            listens: Vec::new(),
        }
    }

    /// Gives the server application state, as [`Setup::state`](crate::Setup::state) does.
    #[track_caller]
    pub fn state(mut self, state: impl Any + Send + Sync) -> Client {
        self.setup.as_mut().expect("state comes before the first request").state(state);
        self
    }

    /// Speaks this revision, such as `2025-11-25`.
    #[track_caller]
    pub fn revision(self, name: &str) -> Client {
        Client { revision: Revision::find(name).expect("the revision is known"), ..self }
    }

    /// Declares this `ClientCapabilities` object.
    #[track_caller]
    pub fn capabilities(self, capabilities: &str) -> Client {
        Client { capabilities: json(capabilities).raw().into(), ..self }
    }

    /// Calls as this authenticated caller.
    pub fn principal(mut self, principal: Principal) -> Client {
        self.setup.iter_mut().for_each(|setup| setup.settings.is_authenticated = true);
        Client { principal: Some(Arc::new(principal)), ..self }
    }

    /// Accepts every form with this content, such as `{"confirm": true}`.
    #[track_caller]
    pub fn answering(self, content: &str) -> Client {
        let result = format!(r#"{{"action":"accept","content":{}}}"#, json(content));
        self.answering_with(move |_| result.clone())
    }

    /// Answers each question with `answer`, which is given its `params` and returns the whole
    /// result, such as `{"action": "decline"}`.
    pub fn answering_with(self, answer: impl FnMut(Json<'_>) -> String + Send + 'static) -> Client {
        Client { answer: Box::new(answer), ..self }
    }

    /// Calls a tool. `arguments` is a JSON object.
    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: &str) -> Response {
        self.request_named("tools/call", tool, arguments)
    }

    /// Gets a prompt. `arguments` is a JSON object.
    #[track_caller]
    pub fn prompt(&mut self, prompt: &str, arguments: &str) -> Response {
        self.request_named("prompts/get", prompt, arguments)
    }

    /// Reads a resource.
    pub fn read(&mut self, uri: &str) -> Response {
        let params = Writer::new().open_object().key("uri").string(uri).close_object().to_text();
        self.request("resources/read", &params)
    }

    /// Subscribes to a resource in the way of its revision. Updates come as
    /// [`notifications`](Client::notifications).
    ///
    /// # Panics
    ///
    /// If the server does not agree to it.
    #[track_caller]
    pub fn subscribe(&mut self, uri: &str) {
        let uri = Writer::new().string(uri).to_text();
        let (response, agreed);
        if !self.revision.sessions {
            let filter = format!(r#"{{"notifications":{{"resourceSubscriptions":[{uri}]}}}}"#);
            response = self.request("subscriptions/listen", &filter);
            let path = ["params", "notifications", "resourceSubscriptions"];
            let uris = path.into_iter().try_fold(response.json(), Json::get);
            agreed = uris.is_some_and(|uris| uris.items().next().is_some());
        } else {
            response = self.request("resources/subscribe", &format!(r#"{{"uri":{uri}}}"#));
            agreed = !response.is_error();
        }
        assert!(agreed, "{uri} needs a resource and `Server::resource_updates`; got {response}");
    }

    #[track_caller]
    fn request_named(&mut self, method: &str, name: &str, arguments: &str) -> Response {
        let mut params = Writer::new();
        params.open_object().key("name").string(name).key("arguments").json(json(arguments));
        self.request(method, &params.close_object().to_text())
    }

    /// Sends any request, through all its rounds of questions. `params` is a JSON object; what the
    /// revision requires of `_meta` is added to it, with a progress token unless it has one. For
    /// `subscriptions/listen` the response is its acknowledgement.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: &str) -> Response {
        if self.revision.sessions && self.session.is_empty() && method != "initialize" {
            let mut params = Writer::new();
            params.open_object().key("protocolVersion").string(self.revision.name);
            self.request("initialize", &self.introduce("", &mut params).close_object().to_text());
        }
        let mut retry = Writer::new();
        loop {
            let message = self.message(method, json(params), &retry);
            let response = Response(json(self.send(message.as_bytes())).to_buf());
            let result = response.json().get("result").unwrap_or(Json::EMPTY_OBJECT);
            let Some(state) = result.get("requestState") else { return response };
            retry = Writer::new();
            retry.key("requestState").json(state).key("inputResponses").open_object();
            for (key, question) in result.get("inputRequests").into_iter().flat_map(Json::members) {
                let answer = (self.answer)(question.get("params").unwrap_or(question));
                retry.key(&key).json(json(&answer));
            }
            retry.close_object();
        }
    }

    /// Writes who the client is, under keys that start with `prefix`.
    fn introduce<'a>(&self, prefix: &str, out: &'a mut Writer) -> &'a mut Writer {
        let key = if prefix.is_empty() { "capabilities" } else { "clientCapabilities" };
        out.key(&format!("{prefix}{key}")).json(json(&self.capabilities));
        out.key(&format!("{prefix}clientInfo")).raw(r#"{"name":"mcplet-testing","version":"1"}"#)
    }

    fn message(&mut self, method: &str, params: Json<'_>, retry: &Writer) -> Writer {
        self.last_id += 1;
        let mut out = Writer::new();
        out.raw(r#"{"jsonrpc":"2.0","id":"#).unsigned(self.last_id).key("method").string(method);
        out.key("params").open_object().append(retry);
        for (key, value) in params.members().filter(|(key, _)| *key != "_meta") {
            out.key(&key).json(value);
        }
        let meta = params.get("_meta").unwrap_or(Json::EMPTY_OBJECT);
        out.key("_meta").open_object();
        if meta.get("progressToken").is_none() {
            out.key("progressToken").unsigned(self.last_id);
        }
        for (key, value) in meta.members() {
            out.key(&key).json(value);
        }
        if !self.revision.sessions {
            out.key("io.modelcontextprotocol/protocolVersion").string(self.revision.name);
            self.introduce("io.modelcontextprotocol/", &mut out);
        }
        out.raw("}}}");
        out
    }

    /// Sends one message exactly as it is, and returns the reply, or nothing if there is none.
    pub fn send(&mut self, message: &[u8]) -> &[u8] {
        if let Some(mut exchange) = self.deliver(message) {
            loop {
                let mut lines = Outbox::default();
                let spawner = &self.dispatcher().context().settings().spawner;
                let step = spawner.enter(|| {
                    smol::future::block_on(poll_fn(|cx| exchange.poll_next(cx, &mut lines)))
                });
                if matches!(step, Step::Messages) && !exchange.is_open_ended() {
                    self.receive(&lines.text);
                    continue;
                }
                self.listens.extend(matches!(step, Step::Messages).then_some(exchange));
                self.reply = lines;
                break;
            }
        }
        self.reply.join().as_bytes()
    }

    fn dispatcher(&mut self) -> &Dispatcher {
        if let Some(setup) = self.setup.take() {
            let (dispatcher, handle) = setup.start().unwrap_or_else(|why| panic!("{why:?}"));
            let instance = Instance::new(handle, dispatcher.runtime().clone());
            self.running = Some((dispatcher, instance));
        }
        &self.running.as_ref().expect("the server started").0
    }

    fn deliver(&mut self, message: &[u8]) -> Option<Box<dyn Exchange>> {
        self.dispatcher();
        let (dispatcher, _) = self.running.as_ref()?;
        self.reply.text.bytes.clear();
        let peer = Peer::sole(Sender {
            principal: self.principal.as_ref(),
            session: &self.session,
            remote: None,
        });
        match dispatcher
            .context()
            .settings()
            .spawner
            .enter(|| dispatcher.handle(&peer, message, &mut self.reply))
        {
            Handled::Later(exchange) => return Some(exchange),
            Handled::Initialized(session) => {
                self.session = session;
                self.listens
                    .extend(dispatcher.session_stream(Sender::default()).and_then(Result::ok));
            }
            _ => {}
        }
        None
    }

    /// Keeps the notifications among `lines`, and answers the requests.
    fn receive(&mut self, lines: &Writer) {
        for message in lines.to_text().lines().map(json) {
            let (Some(id), Some(params)) = (message.get("id"), message.get("params")) else {
                self.notifications.push(message.to_buf());
                continue;
            };
            let result = (self.answer)(params);
            self.deliver(format!(r#"{{"jsonrpc":"2.0","id":{id},"result":{result}}}"#).as_bytes());
        }
    }

    /// Takes the notifications that have come so far: progress, logs, and what listens heard.
    pub fn notifications(&mut self) -> Vec<JsonBuf> {
        let (mut lines, mut cx) = (Outbox::default(), Context::from_waker(Waker::noop()));
        self.listens.retain_mut(|listen| {
            loop {
                match listen.poll_next(&mut cx, &mut lines) {
                    Poll::Ready(Step::Messages) => {}
                    step => break step.is_pending(),
                }
            }
        });
        self.receive(&lines.text);
        std::mem::take(&mut self.notifications)
    }

    /// Moves the server's clock on, so that request states and tasks expire.
    pub fn skip(&mut self, time: Duration) {
        *lock(&self.clock.0) += time.as_millis() as i64;
    }

    /// Moves the server's clock back, as setting it right does.
    pub fn rewind(&mut self, time: Duration) {
        *lock(&self.clock.0) -= time.as_millis() as i64;
    }
}
