//! The Streamable HTTP transport, as HTTP/1.1 on raw sockets.
//!
//! A request passes through `connection` (the socket and its deadlines), `framing` (bytes to
//! requests, with no I/O), `head`, `guard` and `auth` (whether it may be served) and `route` (to
//! the server). This file listens, and shuts down. No protocol rule lives here.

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
#[cfg(feature = "oauth")]
pub(crate) mod oauth;
mod pace;
mod rate;
mod response;
mod route;
mod stream;

use std::future::{pending, poll_fn};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_io::{Async, Timer, block_on};
use smol::Executor;
use smol::future::yield_now;

pub(crate) use auth::Token;
pub use auth::Verifier;
pub(crate) use guard::Guard;

use crate::budget::Budget;
use crate::limits::Limit;
use crate::server::Runtime;
use crate::{buffer, report, sys};

const BACKLOG: i32 = 4096;
/// Descriptors left for tools, files and the reactor.
const RESERVED_DESCRIPTORS: usize = 128;
/// How many connections past the limit are kept long enough to be told so.
const REFUSING: usize = 16;
/// How many connections may have the kernel grow their receive buffers. That takes a quarter off the
/// cost of a large request, but each can then pin megabytes while its next request waits.
const WIDE: usize = 4;
/// How long open connections are still served at shutdown: a request may be on its way.
const LINGER: Duration = Duration::from_millis(250);
const TRIM_INTERVAL: Duration = Duration::from_secs(10);

/// What all connections share.
pub(crate) struct Endpoint {
    runtime: &'static Runtime,
    guard: Guard,
    verifier: Option<Box<dyn Verifier>>,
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
    ) -> &'static Endpoint {
        Box::leak(Box::new(Endpoint {
            runtime,
            guard,
            verifier,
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

    /// Takes one waiting connection, of at most `most`.
    fn accept(&'static self, listener: &TcpListener, most: usize) -> io::Result<()> {
        let (socket, client) = listener.accept()?;
        if self.connections.used() >= WIDE {
            let _ = rustix::net::sockopt::set_socket_recv_buffer_size(&socket, link::UNREAD);
        }
        let taken_over = || self.idle.evict().then(|| self.connections.charge(1));
        let place = self.connections.take(1, most).or_else(taken_over);
        let refused = place.is_none().then_some(most);
        if let Some(place) = place.or_else(|| self.refusing.take(1, REFUSING)) {
            let origin =
                route::Origin { serial: self.serial.fetch_add(1, Relaxed), ip: client.ip() };
            let served = connection::serve(self, Async::new(socket)?, origin, refused, place);
            self.spawn(Box::pin(served)).detach();
        }
        Ok(())
    }

    async fn accept_all(&'static self, listener: &Async<TcpListener>, most: usize) {
        loop {
            match self.accept(listener.get_ref(), most).map_err(|error| error.kind()) {
                Ok(()) | Err(ErrorKind::ConnectionAborted) => yield_now().await,
                Err(ErrorKind::WouldBlock) => _ = poll_fn(|cx| listener.poll_readable(cx)).await,
                // Out of descriptors or memory: the client stays in the backlog until there are some.
                Err(_) => _ = Timer::after(Duration::from_millis(50)).await,
            }
        }
    }

    /// Serves until a signal comes, then waits within a bound for what was accepted.
    async fn run(&'static self, listener: Async<TcpListener>, signal: impl Future<Output = ()>) {
        let room = sys::descriptor_room(self.limit(Limit::Connections) + RESERVED_DESCRIPTORS);
        let most = (room - RESERVED_DESCRIPTORS.min(room / 2)).min(self.limit(Limit::Connections));
        smol::future::or(signal, self.accept_all(&listener, most)).await;
        // Closing the listener would reset the connections that wait in its backlog.
        for _ in 0..BACKLOG {
            if self.accept(listener.get_ref(), most).is_err() {
                break;
            }
        }
        drop(listener);
        self.runtime.stop();
        let start = Instant::now();
        while start.elapsed() < self.duration(Limit::DrainSeconds)
            && (self.busy.used() + self.runtime.context.calls.used() > 0
                || (self.connections.used() > 0 && start.elapsed() < LINGER))
        {
            Timer::after(Duration::from_millis(5)).await;
        }
        let deadline = self.runtime.cancel_all();
        while self.runtime.context.calls.used() > 0 && Instant::now() < deadline {
            Timer::after(Duration::from_millis(5)).await;
        }
    }
}

pub(crate) fn serve(
    endpoint: &'static Endpoint,
    address: SocketAddr,
    threads: usize,
) -> io::Result<()> {
    let listener = Async::new(TcpListener::bind(address)?)?;
    rustix::net::listen(&listener, BACKLOG)?;
    // Accepted sockets inherit this.
    rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
    sys::bound_unsent(listener.get_ref(), link::UNSENT, endpoint.duration(Limit::StallSeconds));
    sys::return_large_blocks();
    let signal = sys::termination()?;
    let address = listener.get_ref().local_addr()?;

    let work = move |task| block_on(endpoint.executor.run(task));
    for _ in 1..threads {
        crate::spawn_thread(Box::new(move || work(endpoint.spawn(Box::pin(pending())))))?;
    }
    let _trimmer = endpoint.spawn(Box::pin(async {
        loop {
            Timer::after(TRIM_INTERVAL).await;
            buffer::trim();
            sys::return_free_pages();
        }
    }));
    report(&["listening on http://", &address.to_string(), "/mcp"]);
    work(endpoint.spawn(Box::pin(endpoint.run(listener, signal))));
    Ok(())
}
