#![doc = include_str!("../docs/writing-a-server.md")]

mod ask;
mod base64;
mod budget;
mod buffer;
mod call;
mod cli;
mod constant;
mod entry;
mod error;
#[cfg(feature = "http")]
mod http;
pub mod json;
mod limits;
mod lines;
mod pool;
mod revision;
mod rpc;
mod schema;
mod server;
pub mod stderr;
mod stdio;
mod sync;
mod sys;
#[cfg(feature = "tasks")]
mod tasks;
pub mod testing;
pub mod text;
mod uri;
pub mod wire;

pub use ask::{Answer, Ask, Confirmed, Refusal, Root, Sampled, Sampling};
pub use call::{Call, Capability, ClientInfo, Level, Principal};
pub use cli::Setup;
pub use entry::{
    Annotations, Cache, Content, Contents, Icon, Message, Output, Prompt, PromptResult, Resource,
    ResourceResult, Role, Tool, ToolResult,
};
pub use error::{Error, Result};
#[cfg(feature = "http")]
pub use http::Verifier;
#[cfg(all(fuzzing, feature = "http"))]
#[doc(hidden)]
pub use http::fuzzing;
pub use limits::Limit;
pub use mcplet_macros::{Schema, prompt, resource, tool};
#[cfg(feature = "serde")]
pub use schema::serde::Serde;
pub use schema::{Encoded, FromJson, Parsed, Schema};
pub use server::Server;
/// The async runtime, for timers, sockets and processes in an `async fn`.
#[doc(no_inline)]
pub use smol;

/// What the macros' output names. It is not part of the API.
#[doc(hidden)]
pub mod __private {
    pub use crate::call::{Job, Reply};
    pub use crate::entry::Entry;
    pub use crate::entry::completion::start as complete;
    #[cfg(feature = "serde")]
    pub use crate::schema::serde;
    pub use crate::schema::{Choice, Digits, Field, Options, Shape, decode, whole};
    #[cfg(feature = "tasks")]
    pub use crate::tasks::Task;
}

use ring::rand::{SecureRandom, SystemRandom};

use sync::lock;

/// Joins the parts of a message. It is a fraction of the code of `format!` at each use.
#[inline(never)]
fn join(parts: &[&str]) -> String {
    let mut text = String::with_capacity(parts.iter().map(|part| part.len()).sum());
    parts.iter().for_each(|part| text.push_str(part));
    text
}

/// The start of something that a client sent, short enough to quote, and a mark if it was cut.
fn excerpt(text: &str) -> (&str, &'static str) {
    let start = text::truncate(text);
    (start, if text::excerpt(text) == text { "" } else { "…" })
}

/// Writes a line to stderr in one piece. Unlike `eprintln!`, it survives a closed stderr.
fn report(parts: &[&str]) {
    stderr::report(join(parts));
}

/// Starts a thread that nobody waits for. The box keeps this to one copy of the library's code.
fn spawn_thread(job: Box<dyn FnOnce() + Send>) -> std::io::Result<()> {
    std::thread::Builder::new().spawn(job).map(drop)
}

/// Unguessable bytes.
fn random<const N: usize>() -> [u8; N] {
    let mut bytes = [0; N];
    assert!(SystemRandom::new().fill(&mut bytes).is_ok(), "the system gave no random bytes");
    bytes
}

/// Compiles and runs the examples in the README and the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/asking.md")]
#[doc = include_str!("../docs/types.md")]
#[doc = include_str!("../docs/porting.md")]
#[doc = include_str!("../docs/oauth.md")]
#[cfg_attr(feature = "tasks", doc = include_str!("../docs/tasks.md"))]
struct Manual;
