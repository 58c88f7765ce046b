//! A Model Context Protocol server runtime.
#![allow(dead_code, unused_imports)]

mod base64;
mod buffer;
pub mod json;
mod lines;
mod revision;
mod rpc;
mod schema;
pub mod wire;

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Locks a mutex. A panic costs one call, so it must not poison what other calls share.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Joins the parts of a message. It is a fraction of the code of `format!` at each use.
#[inline(never)]
fn join(parts: &[&str]) -> String {
    let mut text = String::new();
    parts.iter().for_each(|part| text.push_str(part));
    text
}
