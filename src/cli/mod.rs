//! A server as a whole program: the command line, the environment and the signals, around an
//! instance. Nothing else in the crate touches those.

mod arguments;
mod failure;
mod help;
#[cfg(feature = "http")]
mod http;
#[cfg(feature = "oauth")]
mod oauth;
mod program;
mod secret;
