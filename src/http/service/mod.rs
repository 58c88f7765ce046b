//! The endpoint as a `tower_service::Service`. The host program owns the sockets and speaks HTTP.
//!
//! `handler` takes a request, `upload` reads its body, and `body` gives the response's. Their
//! deadlines are `alarm`s, since the host's executor may have no timers.

mod alarm;
mod body;
mod handler;
mod upload;

pub use body::HttpBody;
pub use handler::HttpService;
