//! Listening, admitting connections, and ceasing to at shutdown.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use async_io::{Async, Timer};
use smol::future::{or, yield_now};

use super::account::{AccountCheck, Accounts};
use super::connection;
use super::framing::Framing;
use super::link::{self, Link};
use super::shared::Shared;
use crate::call::Sender;
use crate::http::endpoint::Endpoint;
use crate::http::gate::ConnectionInfo;
use crate::limits::Limit;
use crate::sys;
use crate::threads::{Executor, Lane};

const BACKLOG: i32 = 4096;
const ACCEPTS_IN_A_TURN: usize = 64;
/// Descriptors left for tools, files, guests and the reactor.
const RESERVED_DESCRIPTORS: usize = 128;
/// How many connections past the limit are kept for one light request, such as `/healthz`.
const GUESTS: usize = 24;
/// An address's connections beyond this many wait in the crowd's lane, so that thousands
/// which open or close together do not keep another client waiting.
const CROWD: usize = 128;
/// How many connections may have the kernel grow their receive buffers. That takes a quarter off the
/// cost of a large request, but each can then pin megabytes while its next request waits.
const AUTOTUNED_CONNECTIONS: usize = 4;
/// How long open connections are still served at shutdown: a request may be on its way.
const LINGER: Duration = Duration::from_millis(500);
/// How long a connection that is being made gets to reach the backlog, at shutdown.
const HANDSHAKE: Duration = Duration::from_millis(5);
/// How often shutdown looks at what is left.
const LINGER_INTERVAL: Duration = Duration::from_millis(2);
/// How long accepting pauses when descriptors or memory have run out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(50);

/// How many of `wanted` connections the limit on descriptors allows. With `raise`, the process's
/// limit is first raised as far as is needed and allowed.
pub(crate) fn connection_room(wanted: usize, raise: bool) -> usize {
    let room = sys::descriptor_room(wanted + RESERVED_DESCRIPTORS, raise);
    (room - RESERVED_DESCRIPTORS.min(room / 2)).min(wanted)
}

/// Starts serving on `executors`, until the instance is asked to stop. `is_sole_owner` says that
/// nothing else has the listeners, as a service manager that passed them on would.
pub(crate) fn serve(
    endpoint: Arc<Endpoint>,
    listeners: Vec<TcpListener>,
    is_sole_owner: bool,
    accounts: Accounts,
    executors: &[Arc<Executor>],
) -> io::Result<()> {
    let stall = endpoint.context().duration(Limit::StallSeconds);
    let (shared, trim) = Shared::new(endpoint);
    executors.iter().try_for_each(Executor::start)?;
    executors[0].spawn(Box::pin(trim))?.detach();
    let guests = Arc::new(());
    for listener in listeners {
        rustix::net::listen(&listener, BACKLOG)?;
        // Accepted sockets inherit these.
        rustix::net::sockopt::set_tcp_nodelay(&listener, true)?;
        sys::bound_unsent(&listener, link::UNSENT, stall);
        let acceptor = Acceptor {
            shared: shared.clone(),
            accounts: AccountCheck::new(accounts, &listener),
            executors: executors.into(),
            guests: guests.clone(),
            is_sole_owner,
        };
        let (listener, busy) = (Async::new(listener)?, shared.endpoint.runtime().busy());
        let run = async move {
            acceptor.run(listener).await;
            drop(busy);
        };
        executors[0].spawn(Box::pin(run))?.detach();
    }
    Ok(())
}

struct Acceptor {
    shared: Arc<Shared>,
    accounts: Option<AccountCheck>,
    /// Connections are dealt to these in turn.
    executors: Vec<Arc<Executor>>,
    /// Each guest holds a clone, as each acceptor does.
    guests: Arc<()>,
    is_sole_owner: bool,
}

impl Acceptor {
    async fn run(&self, listener: Async<TcpListener>) {
        let context = self.shared.endpoint.context();
        or(poll_fn(|cx| context.shutdown().poll_requested(cx)), self.accept_all(&listener)).await;
        // Closing the listener would reset the connections that wait in its backlog, or are about to.
        if self.is_sole_owner {
            sys::drop_new_connections(listener.get_ref());
            Timer::after(HANDSHAKE).await;
        }
        let _ = (0..BACKLOG).try_for_each(|_| self.accept(listener.get_ref()));
        drop(listener);
        let start = Instant::now();
        while context.admission().used(Limit::Connections) > 0 && start.elapsed() < LINGER {
            Timer::after(LINGER_INTERVAL).await;
        }
    }

    async fn accept_all(&self, listener: &Async<TcpListener>) {
        loop {
            match self.accept_some(listener.get_ref()).map_err(|error| error.kind()) {
                Ok(()) | Err(ErrorKind::ConnectionAborted) => yield_now().await,
                Err(ErrorKind::WouldBlock) => {
                    // The next `accept` reports any error.
                    let _ = poll_fn(|cx| listener.poll_readable(cx)).await;
                }
                // The client stays in the backlog meanwhile.
                Err(_) => drop(Timer::after(ACCEPT_PAUSE).await),
            }
        }
    }

    /// Takes one turn's connections. They are many, since the kernel's queue is first come, first
    /// served, and one client can fill it. But guests have few places, so each few must be served first.
    fn accept_some(&self, listener: &TcpListener) -> io::Result<()> {
        for count in 1..=ACCEPTS_IN_A_TURN {
            self.accept(listener)?;
            if count >= GUESTS / 3 && Arc::strong_count(&self.guests) > GUESTS / 3 {
                break;
            }
        }
        Ok(())
    }

    /// Takes one waiting connection. With no place for it, an idle one gives way, or it is a guest.
    fn accept(&self, listener: &TcpListener) -> io::Result<()> {
        let (socket, address) = listener.accept()?;
        let Shared { endpoint, idle, guests, serial, .. } = &*self.shared;
        let (admission, serial) = (endpoint.context().admission(), serial.fetch_add(1, Relaxed));
        if admission.used(Limit::Connections) >= AUTOTUNED_CONNECTIONS {
            let _ = rustix::net::sockopt::set_socket_recv_buffer_size(&socket, link::UNREAD);
        }
        let remote = endpoint.gate().remote(address.ip(), serial as u64);
        let claim = Sender { remote: Some(remote), ..Sender::default() }
            .holder(admission)
            .one(Limit::Connections);
        let held = |address| admission.held_by(Limit::Connections, Some(address));
        let place = admission
            .try_take(claim)
            .or_else(|| idle.evict(held, held(remote.address)).then(|| admission.take_over(claim)));
        let guest = place.is_none().then(|| self.guests.clone());
        if guest.is_some()
            && Arc::strong_count(&self.guests) > GUESTS
            && !guests.evict(|_| 0, 0)
            && Arc::strong_count(&self.guests) > 2 * GUESTS
        {
            return Ok(());
        }
        // Guests are few, and must leave soon.
        let is_crowd = guest.is_none()
            && admission.used(Limit::Connections) > CROWD
            && held(remote.address) > CROWD;
        let lane = if is_crowd { Lane::Crowd } else { Lane::Main };
        let barred = self.accounts.as_ref().and_then(|accounts| accounts.refusal(&socket));
        let mut framing = Framing::new(
            endpoint.clone(),
            ConnectionInfo { remote, barred, is_guest: guest.is_some() },
        );
        let mut link = Link::new(self.shared.clone(), Async::new(socket)?, remote, place);
        let served = async move {
            let _ = connection::serve(&mut link, &mut framing).await;
            drop(guest);
        };
        self.executors[serial % self.executors.len()].spawn_in(lane, Box::pin(served))?.detach();
        Ok(())
    }
}
