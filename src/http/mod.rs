//! The Streamable HTTP transport, as HTTP/1.1 on raw sockets.
//!
//! A request passes through `connection` (the socket and its deadlines), `framing` (bytes to
//! requests, with no I/O), `head`, `guard` and `auth` (whether it may be served) and `route` (to
//! the server). `listener` accepts connections and shuts down, and this file holds what they share.
//! No protocol rule lives here.

mod account;
mod auth;
mod chunked;
mod connection;
mod framing;
#[cfg(any(fuzzing, test))]
pub mod fuzzing;
mod guard;
mod head;
mod idle;
mod link;
mod listener;
#[cfg(feature = "oauth")]
pub(crate) mod oauth;
mod pace;
mod rate;
mod response;
mod route;
mod stream;

use std::sync::atomic::AtomicU64;
use std::time::Duration;

use smol::Executor;

pub(crate) use account::{Screen, own_or_root};
pub use auth::Verifier;
pub(crate) use auth::{NEEDS_AUTHENTICATION, Token};
pub(crate) use guard::Guard;
pub(crate) use listener::serve;

use crate::budget::Budget;
use crate::buffer;
use crate::limits::Limit;
use crate::server::Runtime;

/// What all connections share.
pub(crate) struct Endpoint {
    runtime: &'static Runtime,
    guard: Guard,
    verifier: Option<Box<dyn Verifier>>,
    screen: Option<Screen>,
    rate: rate::Limiter,
    executor: Executor<'static>,
    connections: Budget,
    refusing: Budget,
    idle: idle::Idle,
    /// Connections in the middle of a request or a reply, which shutdown waits for.
    busy: Budget,
    /// Bodies that wait for their share of the buffered bytes.
    waiting: Budget,
    /// Unsent replies for which there was no share. No request is read while there is one.
    overdrafts: Budget,
    serial: AtomicU64,
}

impl Endpoint {
    pub fn new(
        runtime: &'static Runtime,
        guard: Guard,
        verifier: Option<Box<dyn Verifier>>,
        screen: Option<Screen>,
    ) -> &'static Endpoint {
        Box::leak(Box::new(Endpoint {
            runtime,
            guard,
            verifier,
            screen,
            rate: rate::Limiter::default(),
            executor: Executor::new(),
            connections: Budget::default(),
            refusing: Budget::default(),
            idle: idle::Idle::default(),
            busy: Budget::default(),
            waiting: Budget::default(),
            overdrafts: Budget::default(),
            serial: AtomicU64::new(0),
        }))
    }

    #[inline]
    fn limit(&self, limit: Limit) -> usize {
        self.runtime.context.limit(limit)
    }

    #[inline]
    fn duration(&self, limit: Limit) -> Duration {
        self.runtime.context.settings.limits.duration(limit)
    }

    /// Frees the spare buffers if the buffered bytes have run short, and says whether they have.
    fn relieve(&self) -> bool {
        let context = &self.runtime.context;
        let pressed = self.waiting.used() + self.overdrafts.used() > 0
            || context.bytes.used() > context.byte_ceiling(usize::MAX);
        if pressed {
            buffer::trim();
        }
        pressed
    }

    /// Boxed, so that the executor is compiled for one type of future.
    fn spawn(&self, future: smol::future::Boxed<()>) -> smol::Task<()> {
        self.executor.spawn(future)
    }
}
