//! The call being served, as its function and the server use it.

use std::fmt;
use std::sync::Arc;

use super::client::{Capabilities, Capability, ClientInfo};
use super::context::Context;
use super::frame::Frame;
use super::info::{CallInfo, Streams};
use super::job::Job;
use super::level::Level;
use super::mailbox::{Mailbox, Status};
use super::principal::Principal;
use super::reply::Reply;
use super::sender::Sender;
use super::session;
use super::turn::{JobState, Turn};
use crate::admission::{Holder, Kind, Lease};
use crate::base64;
use crate::error::{Error, Result};
use crate::json::{Json, Text, Writer};
use crate::limits::Limit;
use crate::random::random;
use crate::rpc::{Member, RpcMessage};
use crate::schema::Schema;
use crate::threads::Blocking;

/// The longest status that a call which is polled for keeps.
const STATUS_BYTES: usize = 1024;

/// The call being served: who made it, and how to report on it.
///
/// A tool, prompt or resource gets it by declaring a parameter of type `&Call`.
#[derive(Clone)]
pub struct Call(Arc<Frame>);

impl Call {
    /// `variables` stand in for the arguments, for a resource template.
    pub(crate) fn new(
        context: &Arc<Context>,
        info: CallInfo,
        message: RpcMessage<'_>,
        variables: Option<&str>,
        sender: Sender<'_>,
        headers: Vec<(String, String)>,
    ) -> Call {
        Call(Frame::new(context, info, message, variables, sender, headers))
    }

    /// Keeps the memory of a call that ended at once for this thread's next call.
    pub(crate) fn recycle(self) {
        self.0.recycle();
    }

    /// A copy that no longer belongs to the request, for work that outlives its reply.
    pub(crate) fn detach(&self) -> Call {
        let info = CallInfo { streams: Streams::Refused, is_detached: true, ..self.0.info };
        let copy = Call::new(
            self.context(),
            info,
            self.message(),
            None,
            self.sender(),
            self.0.headers.clone(),
        );
        if let Some(key) = self.0.key.get() {
            copy.continue_under(key);
        }
        copy
    }

    #[inline]
    pub(crate) fn context(&self) -> &Arc<Context> {
        &self.0.context
    }

    #[inline]
    pub(crate) fn info(&self) -> &CallInfo {
        &self.0.info
    }

    #[inline]
    pub(crate) fn message(&self) -> RpcMessage<'_> {
        RpcMessage { text: &self.0.text, spans: &self.0.spans }
    }

    #[inline]
    pub(crate) fn mailbox(&self) -> &Mailbox {
        &self.0.mailbox
    }

    pub(crate) fn shared_mailbox(&self) -> Arc<dyn AsRef<Mailbox> + Send + Sync> {
        self.0.clone()
    }

    pub(super) fn turn(&self) -> &Turn {
        &self.0.turn
    }

    /// Takes the job of a plain function that the thread which read the request will run.
    #[inline]
    pub(crate) fn load_job(&self, job: Job) {
        self.0.turn.load(job, true);
    }

    /// What the transport runs to poll the [loaded](Call::load_job) job for the first time.
    #[inline]
    pub(crate) fn first_turn(&self) -> Arc<dyn Blocking> {
        self.0.clone()
    }

    /// The outcome of that turn and its spent job, if the job has ended.
    #[inline]
    pub(crate) fn take_outcome(&self) -> Option<(Result<Reply>, Option<Job>)> {
        match self.0.turn.job_state(None) {
            JobState::Ended(outcome, job) => Some((outcome, job)),
            JobState::OnThread | JobState::Parked => None,
        }
    }

    fn sender(&self) -> Sender<'_> {
        Sender {
            principal: self.0.principal.as_ref(),
            session: &self.0.session,
            remote: self.0.remote,
        }
    }

    pub(crate) fn holder(&self) -> Holder {
        self.sender().holder(self.context().admission())
    }

    /// Keeps leases for as long as anything holds the call, such as a function that was cancelled
    /// and has not returned. Only the first are kept.
    pub(crate) fn keep_leases(&self, leases: impl FnOnce() -> [Lease; 2]) {
        self.0.leases.get_or_init(leases);
    }

    /// Counts a call that is running already, and so cannot be refused, unless it holds leases.
    pub(crate) fn count_in_flight(&self, holder: Holder) {
        let claims =
            [holder.one(Limit::Calls), holder.bytes(Kind::Request, self.message().text.len())];
        self.keep_leases(|| claims.map(|claim| self.context().admission().charge(claim)));
    }

    /// Takes the idempotency key of an earlier round of this call.
    pub(crate) fn continue_under(&self, key: &str) {
        self.0.key.get_or_init(|| key.into());
    }

    /// The method, such as `tools/call`.
    pub fn method(&self) -> String {
        self.message()
            .get(Member::Method)
            .and_then(Json::as_str)
            .map(String::from)
            .unwrap_or_default()
    }

    /// The name of the tool or prompt, or the URI of the resource.
    pub fn name(&self) -> String {
        self.message().subject().and_then(Json::as_str).map(String::from).unwrap_or_default()
    }

    /// The name that the tool, prompt or resource was declared under. Unlike a URI, it holds
    /// nothing that the client chose, so it is safe as a label in logs and metrics.
    pub fn entry(&self) -> &'static str {
        self.0.info.entry.name
    }

    /// Whether the entry is a prompt, a resource, or a tool with `readOnlyHint`.
    pub fn is_read_only(&self) -> bool {
        self.0.info.entry.is_read_only
    }

    /// The `arguments` as they were sent: always an object. In a completion, those chosen so far.
    #[inline]
    pub fn arguments(&self) -> Json<'_> {
        self.message().get(Member::Arguments).unwrap_or(Json::EMPTY_OBJECT)
    }

    #[doc(hidden)]
    #[inline]
    pub fn ignored_arguments(&self) -> &[String] {
        &self.context().settings().ignored_arguments
    }

    /// A member of the request's `_meta`, such as `tracestate` or `baggage`.
    #[doc(alias = "_meta")]
    pub fn meta(&self, key: &str) -> Option<Json<'_>> {
        self.message().meta(key).ok()?
    }

    /// The W3C `traceparent` that the client sent.
    pub fn traceparent(&self) -> Option<Text<'_>> {
        self.message().traceparent()
    }

    /// The value of an HTTP request header that was named to `Setup::pass_header`, in any case.
    pub fn header(&self, name: &str) -> Option<&str> {
        let found = self.0.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name));
        found.map(|(_, value)| value.as_str())
    }

    /// Who the transport authenticated. There is nobody on stdio, or on HTTP without a token.
    pub fn principal(&self) -> Option<&Principal> {
        self.0.principal.as_deref()
    }

    /// The name of the [`principal`](Call::principal).
    pub fn caller(&self) -> Option<&str> {
        self.principal().map(Principal::name)
    }

    /// The protocol revision of this call, such as `2026-07-28`.
    #[doc(alias("protocolVersion", "MCP-Protocol-Version"))]
    pub fn revision(&self) -> &'static str {
        self.0.info.revision.name
    }

    /// The program that the client says it is. Nothing checks that, so do not decide by it.
    #[doc(alias = "clientInfo")]
    pub fn client(&self) -> Option<ClientInfo> {
        match self.message().get(Member::ClientInfo) {
            Some(info) => ClientInfo::read(info),
            None => session::client(&self.0.session),
        }
    }

    /// Whether this kind of question can be put to the client in this call.
    #[doc(alias = "clientCapabilities")]
    pub fn supports(&self, capability: Capability) -> bool {
        let CallInfo { revision, streams, .. } = self.0.info;
        let declared = match self.message().get(Member::Capabilities) {
            Some(declared) => Capabilities::read(declared, revision),
            None => session::capabilities(&self.0.session),
        };
        (revision.input_required || streams != Streams::Refused) && declared.has(capability)
    }

    /// A random key that names this call through all its rounds of questions, on every replica.
    /// Give it to systems that must not do the same thing twice.
    pub fn idempotency_key(&self) -> &str {
        self.0.key.get_or_init(|| base64::hex(&random::<16>()))
    }

    /// Whether the client has given up on this call. An `async fn` is then dropped at its next
    /// `await`. A plain `fn` is never interrupted, so a long one should check this.
    #[doc(alias = "notifications/cancelled")]
    pub fn is_cancelled(&self) -> bool {
        self.0.mailbox.is_cancelled()
    }

    /// The application state of type `T`, as a `#[state]` parameter gets it. It is borrowed from
    /// the call, so to use it on another thread, move a clone of the call there.
    pub fn state<T: 'static>(&self) -> Result<&T> {
        let states = self.0.states.get_or_init(|| self.context().states());
        states
            .as_ref()
            .and_then(|states| states.get())
            .ok_or_else(|| no_state(std::any::type_name::<T>()))
    }

    /// Sends `notifications/progress`, if the client gave a `progressToken`. In a task it sets the
    /// `statusMessage` instead. `message` may be empty.
    ///
    /// A report that does not go beyond the last is dropped, as the protocol requires, and so are
    /// reports to a client that has fallen 128 KiB behind.
    #[doc(alias("progressToken", "statusMessage", "notifications/progress"))]
    pub fn progress(&self, done: f64, total: Option<f64>, message: &str) {
        let total = total.filter(|total| total.is_finite());
        if self.0.info.is_detached {
            let status = Status {
                message: status_message(done, total, message),
                changed: self.context().now(),
            };
            return self.0.mailbox.set_status(done, status);
        }
        let Some(token) = self.message().progress_token() else { return };
        self.notify("progress", Some(done), &|out| {
            out.quoted_key(r#""progressToken":"#).json(token);
            out.quoted_key(r#""progress":"#).number(done);
            if let Some(total) = total {
                out.quoted_key(r#""total":"#).number(total);
            }
            out.text_member("message", message);
        });
    }

    /// Sends the client `notifications/message`, if the server declares
    /// [`logging`](crate::Server::logging) and the client wants this level.
    #[doc(alias = "notifications/message")]
    #[deprecated(note = "revision 2026-07-28 deprecates logging; write to stderr instead")]
    pub fn log(&self, level: Level, data: impl Schema) {
        if self.0.info.log_level.is_some_and(|least| level >= least) {
            self.notify("message", None, &|out| {
                data.write(out.key("level").string(level.name()).key("data"));
            });
        }
    }

    fn notify(&self, method: &str, progress: Option<f64>, params: &dyn Fn(&mut Writer)) {
        if self.0.info.streams == Streams::Wanted && !self.is_cancelled() {
            let room = |bytes| {
                self.context().admission().try_take(self.holder().bytes(Kind::Reply, bytes))
            };
            self.0.mailbox.notify(method, progress, params, &room);
        }
    }
}

/// The author's own words, or else the figures.
fn status_message(done: f64, total: Option<f64>, message: &str) -> String {
    let spell = |number| Writer::new().number(number).to_text();
    match (message, total) {
        ("", Some(total)) => format!("{} of {}", spell(done), spell(total)),
        ("", None) => spell(done),
        _ => (STATUS_BYTES..message.len())
            .find_map(|end| message.get(..end))
            .unwrap_or(message)
            .into(),
    }
}

#[cold]
fn no_state(name: &str) -> Error {
    Error::internal(format!(
        "the server has no state of type `{name}`; give one to `Setup::state`, or in a test to `Client::state`"
    ))
}

/// Arguments and headers may be secret, so they are left out.
impl fmt::Debug for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Call")
            .field("entry", &self.entry())
            .field("caller", &self.caller())
            .finish_non_exhaustive()
    }
}
