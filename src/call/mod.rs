//! One call, as the function that serves it sees it, and what all the calls of an instance share.
//!
//! Nothing here knows the registry or a transport.

mod client;
mod context;
mod frame;
mod handle;
mod hook;
mod info;
mod job;
mod level;
mod log;
mod mailbox;
mod principal;
mod reply;
mod sender;
pub(crate) mod session;
mod turn;
mod work;

pub(crate) use client::Capabilities;
pub use client::{Capability, ClientInfo};
pub(crate) use context::{Context, Settings, States};
pub use handle::Call;
pub(crate) use hook::{BeforeHooks, Hooks};
pub use hook::{Event, Hook, Outcome};
pub(crate) use info::{CallInfo, EntryInfo, Streams};
pub use job::Job;
pub use level::Level;
pub(crate) use log::Log;
pub(crate) use mailbox::{Mailbox, Question, Unanswerable};
pub use principal::Principal;
pub use reply::Reply;
pub(crate) use reply::ResultType;
pub(crate) use sender::{Remote, Sender};
pub(crate) use work::Work;
