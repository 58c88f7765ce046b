//! One call, as the function that serves it sees it.
//!
//! A call owns a copy of its request, so it can outlive the connection's buffer and cross threads.
//! Nothing here knows the registry or a transport.

mod client;
mod context;
mod job;
mod level;
mod mailbox;
mod principal;
pub(crate) mod session;

use std::cell::Cell;
use std::sync::{Arc, OnceLock};

pub(crate) use client::Capabilities;
pub use client::{Capability, ClientInfo};
pub(crate) use context::{Context, Settings};
pub use job::{Job, Reply};
pub(crate) use job::{ResultType, Work};
pub use level::Level;
pub(crate) use mailbox::{Mailbox, Posted};
pub use principal::Principal;

use crate::budget::Lease;
use crate::buffer::{SMALL, TextBuffer};
use crate::json::{Json, Reader, Text};
use crate::revision::Revision;
use crate::rpc::{Field, Message, Spans, member};
use crate::{Error, Result, base64};

/// The call being served: who made it, and how to report on it.
///
/// A tool, prompt or resource gets it by declaring a parameter of type `&Call`.
#[derive(Clone)]
pub struct Call(pub(crate) Arc<Frame>);

pub(crate) struct Frame {
    pub context: &'static Context,
    pub terms: Terms,
    text: TextBuffer,
    spans: Spans,
    principal: Option<Arc<Principal>>,
    /// The handshake session's id, or empty.
    session: String,
    pub mailbox: Mailbox,
    /// The idempotency key, once something has asked for it.
    pub key: OnceLock<String>,
    /// This call's shares of the calls in flight and of the buffered bytes.
    pub leases: OnceLock<(Lease, Lease)>,
}

/// What dispatch has settled about a call.
#[derive(Clone, Copy)]
pub(crate) struct Terms {
    pub revision: &'static Revision,
    /// The least severe log level that the client wants.
    pub log_level: Option<Level>,
    pub streams: Streams,
    /// Whether running the body twice does no harm.
    pub repeatable: bool,
    /// Whether the request has been answered already, and the work goes on by itself.
    pub detached: bool,
    /// Whether a tool lists an output schema of its author's own.
    pub has_output_schema: bool,
    /// The declared MIME type of a resource.
    pub mime_type: &'static str,
}

/// Whether messages can reach the client before the reply.
#[derive(Clone, Copy, Default, PartialEq)]
#[cfg_attr(not(feature = "http"), expect(dead_code, reason = "stdio always streams"))]
pub(crate) enum Streams {
    #[default]
    Wanted,
    /// The client takes anything, so it is sent a stream only where nothing else will do.
    Tolerated,
    Refused,
}

thread_local! {
    static SPARE: Cell<Option<Arc<Frame>>> = const { Cell::new(None) };
}

impl Call {
    /// `variables` stand in for the arguments, for a resource template.
    pub(crate) fn new(
        context: &'static Context,
        terms: Terms,
        message: Message<'_>,
        variables: Option<&str>,
        principal: Option<&Arc<Principal>>,
        session: &str,
    ) -> Call {
        let mut spare = SPARE.take().unwrap_or_else(|| Frame::blank(context, terms));
        // The spare is never shared, so this always succeeds.
        if let Some(frame) = Arc::get_mut(&mut spare) {
            (frame.context, frame.terms) = (context, terms);
            frame.text.set(message.text);
            frame.spans.clone_from(message.spans);
            if let Some(variables) = variables {
                frame.text.push_str(variables);
                frame.spans.set(Field::Arguments, message.text.len(), frame.text.len());
            }
            frame.principal = principal.cloned();
            frame.session.clear();
            frame.session.push_str(session);
        }
        Call(spare)
    }

    /// Keeps the memory of a call that ended at once for this thread's next call.
    pub(crate) fn recycle(mut self) {
        let Some(frame) = Arc::get_mut(&mut self.0) else { return };
        if frame.text.capacity() > SMALL {
            frame.text = TextBuffer::default();
        }
        if frame.mailbox.is_unused() && frame.key.get().is_none() {
            SPARE.set(Some(self.0));
        }
    }

    /// A copy that no longer belongs to the request, for work that outlives its reply.
    #[cfg(feature = "tasks")]
    pub(crate) fn detach(&self) -> Call {
        let Frame { context, terms, principal, session, key, .. } = &*self.0;
        let terms = Terms { streams: Streams::Refused, detached: true, ..*terms };
        let copy = Call::new(context, terms, self.message(), None, principal.as_ref(), session);
        if let Some(key) = key.get() {
            let _ = copy.0.key.set(key.clone());
        }
        copy
    }

    #[inline]
    pub(crate) fn message(&self) -> Message<'_> {
        Message { text: &self.0.text, spans: &self.0.spans }
    }

    /// The name of the tool or prompt, or the URI of the resource.
    pub fn name(&self) -> String {
        self.message().subject().and_then(Json::as_str).map(String::from).unwrap_or_default()
    }

    /// The arguments as they were sent: always an object. In a completion, those chosen so far.
    #[inline]
    pub fn arguments(&self) -> Json<'_> {
        self.message().get(Field::Arguments).unwrap_or(Json::EMPTY_OBJECT)
    }

    #[doc(hidden)]
    #[inline]
    pub fn argument_reader(&self) -> Reader<'_> {
        self.arguments().reader()
    }

    /// A member of the request's `_meta`, such as `tracestate` or `baggage`.
    pub fn meta(&self, key: &str) -> Option<Json<'_>> {
        member(self.message().get(Field::Meta), key).ok()?
    }

    /// The W3C `traceparent` that the client sent.
    pub fn traceparent(&self) -> Option<Text<'_>> {
        self.message().get(Field::TraceParent)?.as_str()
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
    pub fn revision(&self) -> &'static str {
        self.0.terms.revision.name
    }

    /// The program that the client says it is. Nothing checks that, so do not decide by it.
    pub fn client(&self) -> Option<ClientInfo> {
        match self.message().get(Field::ClientInfo) {
            Some(info) => ClientInfo::read(info),
            None => session::client(&self.0.session),
        }
    }

    /// Whether this kind of question can be put to the client in this call.
    pub fn supports(&self, capability: Capability) -> bool {
        let Terms { revision, streams, .. } = self.0.terms;
        let declared = match self.message().get(Field::Capabilities) {
            Some(declared) => Capabilities::read(declared, revision),
            None => session::capabilities(&self.0.session),
        };
        (revision.stateless || streams != Streams::Refused) && declared.has(capability)
    }

    /// A random key that names this call through all its rounds of questions, on every replica.
    /// Give it to systems that must not do the same thing twice.
    pub fn idempotency_key(&self) -> &str {
        self.0.key.get_or_init(|| base64::hex(&crate::random::<16>()))
    }

    /// Whether the client has given up on this call. An `async fn` is then dropped at its next
    /// `await`. A plain `fn` is never interrupted, so a long one should check this.
    pub fn is_cancelled(&self) -> bool {
        self.0.mailbox.is_cancelled()
    }

    /// The application state of type `T`, as a `#[state]` parameter gets it.
    pub fn state<T: 'static>(&self) -> Result<&'static T> {
        let found = self.0.context.settings.states.iter().find_map(|state| state.downcast_ref());
        found.ok_or_else(|| no_state(std::any::type_name::<T>()))
    }
}

#[cold]
fn no_state(name: &str) -> Error {
    let hint = "`; give one to `Setup::state`, or in a test to `Client::state`";
    Error::internal(crate::join(&["the server has no state of type `", name, hint]))
}

impl Frame {
    #[inline(never)]
    fn blank(context: &'static Context, terms: Terms) -> Arc<Frame> {
        Arc::new(Frame {
            context,
            terms,
            text: TextBuffer::default(),
            spans: Spans::default(),
            principal: None,
            session: String::new(),
            mailbox: Mailbox::default(),
            key: OnceLock::new(),
            leases: OnceLock::new(),
        })
    }
}
