//! The transports under bad input, slow clients, scarce resources and signals, against the server in
//! `fixture.rs`. `tests/soak` has the long runs.

#![cfg(all(unix, feature = "http"))]

#[path = "../support/mod.rs"]
mod support;

mod auth;
mod client;
mod cuts;
mod framing;
mod limits;
mod neighbours;
mod pressure;
mod sharing;
mod shutdown;
mod stdio;
