#![doc = include_str!("../docs/writing-a-server.md")]
// The core does not know which transports and extensions a build has. The linker drops the rest.
#![cfg_attr(not(all(feature = "http", feature = "tasks")), allow(dead_code, unused_imports))]

#[cfg(test)]
extern crate self as mcplet;

mod admission;
mod ask;
mod base64;
mod buffer;
mod call;
mod cli;
mod clock;
mod constant;
mod entry;
mod error;
#[cfg(feature = "http")]
mod http;
mod instance;
pub mod json;
mod limits;
mod lines;
mod random;
mod revision;
mod rpc;
mod schema;
mod server;
mod shutdown;
#[cfg(all(test, feature = "http", feature = "tasks"))]
mod simulation;
#[cfg(feature = "skills")]
mod skills;
pub mod stderr;
mod stdio;
mod sync;
mod sys;
#[cfg(feature = "tasks")]
mod tasks;
pub mod testing;
pub mod text;
mod threads;
mod uri;
pub mod wire;

pub use ask::{
    Answer, Ask, Confirmed, Refusal, Root, Sampled, Sampling, SpentDirectory, SpentStore,
};
pub use call::{Call, Capability, ClientInfo, Event, Hook, Level, Outcome, Principal};
pub use entry::{
    Annotations, Cache, Content, Contents, Extension, Icon, Listed, Message, Method, MethodRequest,
    Output, Page, Prompt, PromptResult, Resource, ResourceResult, Role, Tool, ToolResult,
};
pub use error::{Error, Result};
#[cfg(feature = "http")]
pub use http::Verifier;
#[cfg(feature = "oauth")]
pub use http::oauth::OAuth;
#[cfg(all(fuzzing, feature = "http"))]
#[doc(hidden)]
pub use http::socket::fuzzing;
#[cfg(feature = "tower")]
pub use http::{HttpBody, HttpService};
pub use instance::{Handle, Instance, Setup};
pub use limits::Limit;
pub use mcplet_macros::Schema;
#[doc(alias("prompts/get", "completion/complete", "completions"))]
pub use mcplet_macros::prompt;
#[doc(alias(
    "resources/read",
    "resources/templates/list",
    "uriTemplate",
    "completion/complete"
))]
pub use mcplet_macros::resource;
#[cfg(feature = "skills")]
#[doc(alias("skills/list", "skills/get"))]
pub use mcplet_macros::skill;
#[doc(alias("tools/call", "inputSchema", "ToolAnnotations", "x-mcp-header", "Mcp-Param"))]
#[doc(alias("tasks/get", "tasks/update", "tasks/cancel", "taskId"))]
pub use mcplet_macros::tool;
#[cfg(feature = "serde")]
pub use schema::serde::Serde;
pub use schema::{Encoded, FromJson, Parsed, Schema};
pub use server::Server;
#[cfg(feature = "skills")]
pub use skills::Skill;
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
    #[cfg(feature = "skills")]
    pub use crate::skills::{Manifest, all_files, count_files, extension as skills_extension};
    #[cfg(feature = "tasks")]
    pub use crate::tasks::Task;
}

/// Compiles and runs the examples in the README and the manual.
#[cfg(doctest)]
#[doc = include_str!("../README.md")]
#[doc = include_str!("../docs/asking.md")]
#[doc = include_str!("../docs/types.md")]
#[doc = include_str!("../docs/porting.md")]
#[doc = include_str!("../docs/examples.md")]
#[cfg_attr(feature = "http", doc = include_str!("../docs/embedding.md"))]
#[cfg_attr(feature = "oauth", doc = include_str!("../docs/oauth.md"))]
#[cfg_attr(feature = "tasks", doc = include_str!("../docs/tasks.md"))]
struct Manual;
