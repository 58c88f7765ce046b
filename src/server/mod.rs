//! The protocol's rules: which revision a message speaks, what answers it, and in what envelope.
//!
//! Nothing here knows a transport or an extension. A transport hands a message and its [`Peer`] to
//! [`Dispatcher::handle`], and gets a reply at once or an [`Exchange`] to poll.

mod batch;
mod calls;
mod catalog;
mod declaration;
mod dispatch;
mod exchange;
mod extensions;
mod hub;
mod in_flight;
mod lifecycle;
mod listen;
mod listing;
mod lists;
mod methods;
mod one_way;
mod orphan;
mod peer;
mod registry;
mod reply;
mod request;
mod resources;
mod run;
mod running;
mod runtime;
mod sessions;
mod started;
mod subscriptions;
mod version;

pub(crate) use declaration::Declaration;
pub(crate) use dispatch::Dispatcher;
pub(crate) use exchange::{Exchange, Handled, Outbox, Replied, Step};
pub(crate) use hub::Hub;
pub(crate) use peer::{Peer, Routing};
pub use registry::Server;
pub(crate) use reply::write_kept_result;
pub(crate) use runtime::{Busy, Runtime};
pub(crate) use started::Started;
pub(crate) use {orphan::abandon, version::unsupported};
