//! What a tool, a prompt, a resource or a pre-step returns when it has no result.

use std::fmt;

use crate::rpc::{Fault, FaultKind};

/// `Result` with mcplet's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call has no result.
///
/// Anything that implements `Display` converts into it, so `?` works on any error and
/// `Err("no such note".into())` on text. The message is what `{:#}` gives, which for anyhow and
/// eyre includes the causes. A tool's error reaches the model as a result with `isError`; a
/// prompt's or a resource's is a protocol error.
///
/// For that reason it cannot implement `Display` itself. Print it with `{error:?}`, or take its
/// [`message`](Error::message). `?` turns it into a `Box<dyn std::error::Error>`.
#[doc(alias = "isError")]
pub struct Error(Box<Cause>);

pub(crate) enum Cause {
    Failed(String),
    Invalid(String),
    NotFound(String),
    Protocol(Fault),
}

/// The words of an error, with its causes where `Display` has a form that gives them.
#[cold]
#[inline(never)]
fn words(error: &dyn fmt::Display) -> String {
    format!("{error:#}")
}

impl Error {
    #[cold]
    #[inline(never)]
    fn new(cause: Cause) -> Error {
        Error(Box::new(cause))
    }

    pub(crate) fn into_cause(self) -> Cause {
        *self.0
    }

    /// A standard error followed by each `source` behind it, as in `request failed: connection
    /// refused`. Use it as `.map_err(Error::with_sources)?` on errors that keep their cause out of
    /// their own message, as reqwest's do.
    pub fn with_sources(error: impl std::error::Error) -> Error {
        let mut message = error.to_string();
        for source in std::iter::successors(error.source(), |source| source.source()) {
            let source = source.to_string();
            // Some errors have their source in their own message already.
            if !message.ends_with(&source) {
                message = format!("{message}: {source}");
            }
        }
        Error::new(Cause::Failed(message))
    }

    /// The caller's arguments are at fault. For a prompt or a resource the code is -32602.
    pub fn invalid(message: impl fmt::Display) -> Error {
        Error::new(Cause::Invalid(words(&message)))
    }

    /// What was asked for does not exist. A resource reports it as its revision requires.
    pub fn not_found(message: impl fmt::Display) -> Error {
        Error::new(Cause::NotFound(words(&message)))
    }

    /// The server itself failed: protocol error -32603, even from a tool.
    pub fn internal(message: impl fmt::Display) -> Error {
        Fault::new(FaultKind::Internal, words(&message)).into()
    }

    /// What a client is told of a panic. The panic's own message may hold secrets, and goes to stderr.
    #[cold]
    pub(crate) fn panicked() -> Error {
        Error::internal("the server's handler panicked")
    }

    /// The words that the client is given.
    pub fn message(&self) -> &str {
        match &*self.0 {
            Cause::Failed(text) | Cause::Invalid(text) | Cause::NotFound(text) => text,
            Cause::Protocol(fault) => fault.message(),
        }
    }

    /// As a protocol error, for a method whose results cannot carry one.
    pub(crate) fn into_fault(self) -> Fault {
        self.into_cause().into_fault()
    }
}

impl Cause {
    pub fn into_fault(self) -> Fault {
        match self {
            Cause::Protocol(fault) => fault,
            Cause::Invalid(why) | Cause::NotFound(why) => Fault::params(why),
            Cause::Failed(why) => Fault::new(FaultKind::Internal, why),
        }
    }
}

impl<E: fmt::Display> From<E> for Error {
    fn from(error: E) -> Error {
        Error::new(Cause::Failed(words(&error)))
    }
}

impl From<Fault> for Error {
    fn from(fault: Fault) -> Error {
        Error::new(Cause::Protocol(fault))
    }
}

impl From<Error> for Box<dyn std::error::Error + Send + Sync> {
    #[inline]
    fn from(error: Error) -> Self {
        error.message().into()
    }
}

impl From<Error> for Box<dyn std::error::Error> {
    #[inline]
    fn from(error: Error) -> Self {
        error.message().into()
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())
    }
}
