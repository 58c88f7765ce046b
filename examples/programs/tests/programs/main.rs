//! The example programs as real processes, and the features `tokio` and `tower` with the libraries
//! that they are for.

#[path = "../../../../tests/runtime/check.rs"]
#[allow(dead_code, reason = "the runtime's tests use the rest")]
mod check;
#[path = "../../../../tests/runtime/peer.rs"]
#[allow(dead_code, reason = "the runtime's tests use the rest")]
mod peer;
#[path = "../../../../tests/support/mod.rs"]
mod support;
mod upstream;

#[cfg(unix)]
mod hosts;
mod rest;
mod service;
mod sqlite;
mod tokio_tools;

use std::process::{Command, Stdio};

/// The command that runs a program, with piped streams and none of the caller's secrets or proxies.
fn program(path: &str) -> Command {
    let mut command = Command::new(path);
    command.env_clear().envs(std::env::var_os("SystemRoot").map(|root| ("SystemRoot", root)));
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    command
}
