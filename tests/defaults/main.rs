//! Ordinary use under default settings, where a wrong answer would look like a right one.

#![cfg(target_os = "linux")]

#[path = "../faults/client.rs"]
mod client;
#[path = "../support/mod.rs"]
mod support;

mod accounts;
mod authors;
mod program_life;
mod wire;

use serde_json::Value;
use support::process::Process;

/// Sends a message on stdio, and returns the reply.
#[track_caller]
fn ask(server: &mut Process, message: Value) -> Value {
    server.write(format!("{message}\n"));
    serde_json::from_str(&server.stdout.find(r#""id":"#)).unwrap()
}
