//! The author's code around every call.

use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::pin::Pin;
use std::time::Duration;

use super::handle::Call;
use super::job::Job;
use super::principal::Principal;
use super::reply::{Reply, ResultType};
use crate::error::Result;
use crate::json::{Json, Text};
use crate::rpc::{Fault, Member, RpcMessage};

/// Code around every call, for audit, quotas and metrics. Give one to
/// [`Setup::hook`](crate::Setup::hook). Both methods run on the thread that serves connections, so
/// neither may block.
///
/// ```
/// use mcplet::{Call, Event, Hook, Result};
///
/// struct ReadOnlyGuests;
///
/// impl Hook for ReadOnlyGuests {
///     async fn before(&self, call: &Call) -> Result<()> {
///         if call.caller() == Some("guest") && !call.is_read_only() {
///             return Err("guests may only read".into());
///         }
///         Ok(())
///     }
///
///     fn after(&self, event: &Event<'_>) {
///         let _ = mcplet::stderr::write_line(&format!("{:?} {}", event.entry(), event.outcome()));
///     }
/// }
/// ```
#[doc(alias("middleware", "interceptor"))]
pub trait Hook: Send + Sync + 'static {
    /// Runs before a tool, a prompt, a resource, its list or a completion, and before its questions.
    /// It may wait. An error refuses the call, and reaches the client as the function's own would.
    ///
    /// Each round of questions on 2026-07-28 is a request, so it comes here again.
    fn before(&self, call: &Call) -> impl Future<Output = Result<()>> + Send {
        let _ = call;
        async { Ok(()) }
    }

    /// Runs once at the end of every request: lists, refusals and cancelled calls too. It does not
    /// see malformed JSON-RPC, nor what HTTP refuses first, such as a bad token.
    fn after(&self, event: &Event<'_>) {
        let _ = event;
    }
}

/// A [`Hook`] of any type.
trait DynHook: Send + Sync {
    fn before<'a>(
        &'a self,
        call: &'a Call,
    ) -> Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>>;
    fn after(&self, event: &Event<'_>);
}

impl<H: Hook> DynHook for H {
    fn before<'a>(
        &'a self,
        call: &'a Call,
    ) -> Pin<Box<dyn Future<Output = Result<()>> + Send + 'a>> {
        Box::pin(Hook::before(self, call))
    }

    fn after(&self, event: &Event<'_>) {
        Hook::after(self, event);
    }
}

/// Starts the job that runs each hook's `before`. Only a server with hooks links it.
pub(crate) type BeforeHooks = fn(Call) -> Job;

/// An instance's hooks, which it keeps among its states.
#[derive(Default)]
pub(crate) struct Hooks(Vec<Box<dyn DynHook>>);

impl Hooks {
    pub fn add(&mut self, hook: impl Hook) {
        self.0.push(Box::new(hook));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn before(call: Call) -> Job {
        Job::new(None, async move {
            for hook in &call.state::<Hooks>()?.0 {
                hook.before(&call).await?;
            }
            Ok(Reply::default())
        })
    }

    /// A hook that panics costs neither the reply nor the other hooks.
    pub fn after(&self, event: &Event<'_>) {
        for hook in &self.0 {
            let _ = catch_unwind(AssertUnwindSafe(|| hook.after(event)));
        }
    }
}

/// How a request ended. It displays as the word that `--log` writes.
#[doc(alias = "resultType")]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Outcome {
    /// A complete result.
    Ok,
    /// A tool's result with `isError`.
    ToolError,
    /// A result that is not the last word, with its `resultType`: `input_required` or `task`.
    Interim(&'static str),
    /// The client gave up, or the server stopped.
    Cancelled,
    /// A protocol error, with its code.
    Error(i32),
}

impl Outcome {
    pub(crate) fn of(ended: Result<ResultType, &Fault>) -> Outcome {
        match ended {
            Ok(ResultType::Complete) => Outcome::Ok,
            Ok(ResultType::Failed) => Outcome::ToolError,
            Ok(ResultType::Interim(name)) => Outcome::Interim(name),
            Err(fault) => Outcome::Error(fault.kind().code()),
        }
    }

    pub(super) fn word(self) -> &'static str {
        match self {
            Outcome::Ok => "ok",
            Outcome::ToolError => "tool_error",
            Outcome::Interim(name) => name,
            Outcome::Cancelled => "cancelled",
            Outcome::Error(_) => "error",
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.word())
    }
}

/// A request that has ended, as [`Hook::after`] sees it.
pub struct Event<'a> {
    pub(crate) message: RpcMessage<'a>,
    pub(crate) principal: Option<&'a Principal>,
    pub(crate) call: Option<&'a Call>,
    pub(crate) outcome: Outcome,
    pub(crate) elapsed: Duration,
}

impl<'a> Event<'a> {
    fn text(&self, member: Member) -> Option<Text<'a>> {
        self.message.get(member).and_then(Json::as_str)
    }

    /// The method, as the client sent it.
    pub fn method(&self) -> String {
        self.text(Member::Method).map(String::from).unwrap_or_default()
    }

    /// The name or the URI that the client asked for, whether or not there is such a thing.
    pub fn name(&self) -> Option<Text<'a>> {
        self.message.subject()?.as_str()
    }

    /// The call, if the request got as far as [`Hook::before`].
    pub fn call(&self) -> Option<&'a Call> {
        self.call
    }

    /// The call's [`entry`](Call::entry).
    pub fn entry(&self) -> Option<&'static str> {
        self.call.map(Call::entry)
    }

    /// The name of whoever the transport authenticated.
    pub fn caller(&self) -> Option<&'a str> {
        self.principal.map(Principal::name)
    }

    /// How it ended.
    #[doc(alias = "resultType")]
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// The time from its arrival to its reply.
    pub fn elapsed(&self) -> Duration {
        self.elapsed
    }

    /// The W3C `traceparent` that the client sent.
    pub fn traceparent(&self) -> Option<Text<'a>> {
        self.message.traceparent()
    }
}

impl fmt::Debug for Event<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut event = f.debug_struct("Event");
        event
            .field("method", &self.method())
            .field("entry", &self.entry())
            .field("caller", &self.caller());
        event.field("outcome", &self.outcome).field("elapsed", &self.elapsed).finish()
    }
}
