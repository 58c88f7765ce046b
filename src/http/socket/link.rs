//! A socket with deadlines.
//!
//! It waits for readiness before it reads, which saves the read that would fail, and it keeps one
//! timer that is set again only when it has fired or would fire too late.

use std::future::poll_fn;
use std::net::{Shutdown, TcpStream};
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_io::{Async, Timer};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::sockopt::set_socket_linger;
use rustix::net::{RecvFlags, SendFlags, recv, send};

use super::framing::Framing;
use super::shared::Shared;
use crate::admission::{Holder, Lease};
use crate::buffer::Buffer;
use crate::call::Remote;
use crate::http::pace::STRIDE;
use crate::http::room::HeldReply;
use crate::server::Outbox;
use crate::threads::yield_round;

/// How much the kernel takes for a client beyond what is on its way.
pub(super) const UNSENT: usize = 32 << 10;
/// How much the kernel takes from a client ahead of our reading. Linux doubles it for overhead.
pub(super) const UNREAD: usize = 64 << 10;
/// About what the kernel holds for a connection that is stuck in both directions.
const SOCKET_BYTES: usize = 256 << 10;
/// How long a client that is still sending gets to read its refusal.
const CLOSE_LINGER: Duration = Duration::from_secs(2);

/// A write to a closed socket must not raise SIGPIPE, whatever the host program does with that.
#[cfg(target_os = "linux")]
const SEND: SendFlags = SendFlags::NOSIGNAL;
#[cfg(not(target_os = "linux"))]
const SEND: SendFlags = SendFlags::empty();

/// The connection has failed, lost its place or sat unused, or the client has closed it.
pub(super) struct Gone;

pub(super) struct Link {
    shared: Arc<Shared>,
    socket: Async<TcpStream>,
    remote: Remote,
    /// `None` for a guest.
    place: Option<Lease>,
    timer: Timer,
    /// When `timer` fires, if it is set.
    alarm: Option<Instant>,
    /// How many requests to wait for before reading eagerly again.
    skip: u8,
    /// What `skip` becomes after the next miss.
    backoff: u8,
}

impl Link {
    pub fn new(
        shared: Arc<Shared>,
        socket: Async<TcpStream>,
        remote: Remote,
        place: Option<Lease>,
    ) -> Link {
        Link {
            shared,
            socket,
            remote,
            place,
            timer: Timer::never(),
            alarm: None,
            skip: 1,
            backoff: 1,
        }
    }

    pub fn shared(&self) -> &Arc<Shared> {
        &self.shared
    }

    pub fn is_guest(&self) -> bool {
        self.place.is_none()
    }

    pub fn poll_deadline(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<()> {
        loop {
            if self.alarm.is_none_or(|alarm| alarm > deadline) {
                self.timer.set_at(deadline);
                self.alarm = Some(deadline);
            }
            ready!(Pin::new(&mut self.timer).poll(cx));
            if self.alarm.take() == Some(deadline) {
                return Poll::Ready(());
            }
        }
    }

    fn poll_readable(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<bool> {
        if self.socket.poll_readable(cx).is_ready() {
            return Poll::Ready(true);
        }
        self.poll_deadline(cx, deadline).map(|()| false)
    }

    /// Whether there may be something to read before the deadline.
    pub async fn readable(&mut self, deadline: Instant) -> bool {
        poll_fn(|cx| self.poll_readable(cx, deadline)).await
    }

    /// Like `readable`, but meanwhile a new connection may take this one's place.
    pub async fn readable_or_evicted(&mut self, deadline: Instant) -> Result<bool, Gone> {
        let (shared, remote, mut has_joined) = (self.shared.clone(), self.remote, false);
        let list = if self.is_guest() { &shared.guests } else { &shared.idle };
        let came = poll_fn(|cx| {
            if !std::mem::replace(&mut has_joined, true) {
                list.join(remote, cx.waker());
            }
            if list.has(remote) { self.poll_readable(cx, deadline) } else { Poll::Ready(false) }
        });
        let came = came.await;
        if list.leave(remote) { Ok(came) } else { Err(Gone) }
    }

    /// Reads what has come into the spare room of `buffer`, and returns how much that was.
    pub fn read(&self, buffer: &mut Vec<u8>) -> Result<usize, Gone> {
        match recv(&self.socket, spare_capacity(buffer), RecvFlags::empty()) {
            Err(Errno::WOULDBLOCK | Errno::INTR) => Ok(0),
            Ok((0, _)) | Err(_) => Err(Gone),
            Ok((count, _)) => Ok(count),
        }
    }

    /// Gives the other connections their turn, then reads without asking whether there is anything.
    /// Under load there is, which saves the system call that waiting takes. After a miss it is not
    /// tried for a while. Says whether `input`, which was empty, now holds something.
    pub async fn read_eagerly(&mut self, input: &mut Buffer) -> Result<bool, Gone> {
        if self.skip > 0 {
            self.skip -= 1;
            return Ok(false);
        }
        yield_round().await;
        input.reserve(STRIDE);
        let came = self.read(input)? > 0;
        if came {
            self.backoff = 0;
        } else {
            self.skip = self.backoff;
            self.backoff = self.backoff.saturating_mul(2) | 1;
            *input = Buffer::new();
        }
        Ok(came)
    }

    /// Ready with `true` once the client has closed its side, or with `false` once it has sent
    /// more, behind which a close cannot be seen.
    pub fn poll_closed(&self, cx: &mut Context<'_>) -> Poll<bool> {
        loop {
            let _ = ready!(self.socket.poll_readable(cx));
            match recv(&self.socket, &mut [0; 1], RecvFlags::PEEK) {
                Err(Errno::WOULDBLOCK | Errno::INTR) => {}
                peeked => return Poll::Ready(!matches!(peeked, Ok((1, _)))),
            }
        }
    }

    /// Sends what the socket takes of `output` after its first `written` bytes. Returns how many
    /// have been sent in all.
    fn write(&self, output: &Outbox, mut written: usize) -> Result<usize, Gone> {
        while written < output.len() {
            let rest = output.part_from(written);
            match send(&self.socket, rest, SEND) {
                Ok(count) if count == rest.len() => written += count,
                Ok(count) => return Ok(written + count),
                Err(Errno::WOULDBLOCK | Errno::INTR) => break,
                Err(_) => return Err(Gone),
            }
        }
        Ok(written)
    }

    /// Sends all of the framing's output and empties it.
    pub async fn flush(&mut self, framing: &mut Framing) -> Result<(), Gone> {
        let written = self.write(&framing.output, 0)?;
        if framing.output.has_tail() {
            self.shared.schedule_trim();
        }
        if written < framing.output.len() {
            // Boxed, so that an idle connection does not carry room for it.
            let (holder, input_bytes) = (framing.holder(), framing.input.capacity());
            Box::pin(self.flush_slowly(&mut framing.output, written, holder, input_bytes)).await?;
        }
        framing.output = Outbox::default();
        Ok(())
    }

    /// A reply that is kept waiting is counted, with the requests behind it and what the kernel holds.
    async fn flush_slowly(
        &mut self,
        output: &mut Outbox,
        mut written: usize,
        holder: Holder,
        input_bytes: usize,
    ) -> Result<(), Gone> {
        let length = output.len();
        output.shrink();
        let bytes = length + input_bytes + SOCKET_BYTES;
        let held = HeldReply::new(self.shared.endpoint.runtime(), holder, bytes, written);
        // A socket refuses a short write only if its client has left earlier replies unread.
        let mut held = Some(held).filter(|held| !held.is_debt() || length > UNSENT);
        while let Some(reply) = held.take_if(|_| written < length) {
            poll_fn(|cx| match self.socket.poll_writable(cx) {
                Poll::Ready(_) => Poll::Ready(()),
                Poll::Pending => self.poll_deadline(cx, reply.due()),
            })
            .await;
            written = self.write(output, written)?;
            held = reply.check(written);
        }
        if written < length {
            // A reset, unlike a close, frees at once what the kernel holds.
            let _ = set_socket_linger(&self.socket, Some(Duration::ZERO));
            return Err(Gone);
        }
        Ok(())
    }

    /// Closing a socket with unread input resets it, and the client may lose the response. So this
    /// says that nothing more will be sent, and drops what arrives for a moment.
    pub async fn close_gently(&mut self) -> Result<(), Gone> {
        self.socket.get_ref().shutdown(Shutdown::Write).map_err(|_| Gone)?;
        let (_busy, deadline) =
            (self.shared.endpoint.runtime().busy(), Instant::now() + CLOSE_LINGER);
        while self.readable_or_evicted(deadline).await? && Instant::now() < deadline {
            let mut dropped = Buffer::new();
            dropped.reserve(2 * STRIDE);
            self.read(&mut dropped)?;
        }
        Ok(())
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        self.shared.schedule_trim();
    }
}
