//! Listening, admitting connections, and shutting down.

use std::future::{pending, poll_fn};
use std::io::{self, ErrorKind};
use std::net::{SocketAddr, TcpListener};
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_io::{Async, Timer, block_on};
use smol::future::yield_now;

use super::{Endpoint, connection, link, route};
use crate::limits::Limit;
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
/// How often shutdown looks at what is left.
const DRAIN_INTERVAL: Duration = Duration::from_millis(5);
/// How long accepting pauses when descriptors or memory have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);
/// How often spare memory goes back to the system.
const TRIM_INTERVAL: Duration = Duration::from_secs(10);

impl Endpoint {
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
            let origin = route::Origin {
                serial: self.serial.fetch_add(1, Relaxed),
                ip: client.ip(),
                refusal: self.screen.and_then(|screen| screen(&socket)),
            };
            let served = connection::serve(self, Async::new(socket)?, origin, refused, place);
            self.spawn(Box::pin(served)).detach();
        }
        Ok(())
    }

    async fn accept_all(&'static self, listener: &Async<TcpListener>, most: usize) {
        loop {
            match self.accept(listener.get_ref(), most).map_err(|error| error.kind()) {
                Ok(()) | Err(ErrorKind::ConnectionAborted) => yield_now().await,
                Err(ErrorKind::WouldBlock) => {
                    // The next `accept` reports any error.
                    let _ = poll_fn(|cx| listener.poll_readable(cx)).await;
                }
                // The client stays in the backlog meanwhile.
                Err(_) => {
                    Timer::after(ACCEPT_PAUSE).await;
                }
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
            Timer::after(DRAIN_INTERVAL).await;
        }
        let deadline = self.runtime.cancel_all();
        while self.runtime.context.calls.used() > 0 && Instant::now() < deadline {
            Timer::after(DRAIN_INTERVAL).await;
        }
    }
}

/// Serves on `threads` threads, of which this is one, until a signal comes.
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
