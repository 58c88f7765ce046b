//! What a tool, a prompt, a resource or a pre-step returns when it has no result.

use std::fmt;

use crate::call::Reply;
use crate::rpc::{Fault, code};

/// `Result` with mcplet's [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call has no result.
///
/// Anything that implements `Display` converts into it, so `?` works on any error and
/// `Err("no such note".into())` on text. A tool's error reaches the model as a result with
/// `isError`; a prompt's or a resource's is a protocol error.
///
/// For that reason it cannot implement `Display` itself. Print it with `{error:?}`, or take its
/// [`message`](Error::message). `?` turns it into a `Box<dyn std::error::Error>`.
pub struct Error(pub(crate) Box<Cause>);

pub(crate) enum Cause {
    Failed(String),
    Invalid(String),
    NotFound(String),
    Protocol(Fault),
    /// A question in a pre-step has no answer yet.
    Unanswered,
    /// The call ends here with this result, such as a round of questions.
    Early(Reply),
}

impl Error {
    #[cold]
    #[inline(never)]
    pub(crate) fn new(cause: Cause) -> Error {
        Error(Box::new(cause))
    }

    #[cold]
    #[inline(never)]
    fn displaying(error: &dyn fmt::Display) -> Error {
        Error::new(Cause::Failed(error.to_string()))
    }

    /// A failure whose message is the parts joined.
    #[cold]
    #[inline(never)]
    pub(crate) fn of(parts: &[&str]) -> Error {
        Error::new(Cause::Failed(crate::join(parts)))
    }

    /// The caller's arguments are at fault. For a prompt or a resource the code is -32602.
    pub fn invalid(message: impl fmt::Display) -> Error {
        Error::new(Cause::Invalid(message.to_string()))
    }

    /// What was asked for does not exist. A resource reports it as its revision requires.
    pub fn not_found(message: impl fmt::Display) -> Error {
        Error::new(Cause::NotFound(message.to_string()))
    }

    /// The server itself failed: protocol error -32603, even from a tool.
    pub fn internal(message: impl fmt::Display) -> Error {
        Fault::new(code::INTERNAL_ERROR, &message).into()
    }

    /// The words that the client is given.
    pub fn message(&self) -> &str {
        match &*self.0 {
            Cause::Failed(text) | Cause::Invalid(text) | Cause::NotFound(text) => text,
            Cause::Protocol(fault) => fault.message(),
            Cause::Unanswered | Cause::Early(_) => "a question has not been answered",
        }
    }
}

impl<E: fmt::Display> From<E> for Error {
    fn from(error: E) -> Error {
        Error::displaying(&error)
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
