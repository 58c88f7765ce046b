//! The Streamable HTTP transport.
//!
//! The files here hold its rules, and touch no socket: [`Endpoint`] decides from a [`head`] whether
//! a request is served, hands its body to the server, and gives the [`response`] in pieces.
//! [`socket`] speaks HTTP/1.1 around those rules, and `service` lets a host program carry them.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http>

mod auth;
mod cors;
mod endpoint;
mod gate;
mod guard;
mod head;
mod mirror;
#[cfg(feature = "oauth")]
pub(crate) mod oauth;
mod pace;
mod rate;
mod relay;
mod response;
mod room;
#[cfg(feature = "tower")]
mod service;
mod session_id;
pub(crate) mod socket;

pub use auth::Verifier;
pub(crate) use auth::{Authenticator, NEEDS_AUTHENTICATION, Token};
pub(crate) use endpoint::Endpoint;
pub(crate) use gate::GateSettings;
pub(crate) use guard::Guard;
#[cfg(feature = "tower")]
pub use service::{HttpBody, HttpService};
