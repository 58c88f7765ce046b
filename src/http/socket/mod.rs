//! HTTP/1.1 on raw sockets, around the rules of the endpoint.
//!
//! `listener` accepts. A `connection` reads and writes through its `link`, and its `framing` turns
//! bytes into requests (`parse`, `chunked`) and responses into bytes (`encode`), with no I/O.

mod account;
mod chunked;
mod connection;
mod encode;
mod framing;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod idle;
mod link;
mod listener;
mod parse;
mod shared;
mod stream;
mod upload;

pub(crate) use account::Accounts;
pub(crate) use listener::{connection_room, serve};
