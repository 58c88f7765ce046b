//! A socket with deadlines.
//!
//! It waits for readiness before it reads, which saves the read that would fail, and it keeps one
//! timer that is set again only when it has fired or would fire too late.

use std::future::poll_fn;
use std::net::{Shutdown, TcpStream};
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use async_io::{Async, Timer};
use rustix::buffer::spare_capacity;
use rustix::io::Errno;
use rustix::net::sockopt::set_socket_linger;
use rustix::net::{RecvFlags, SendFlags, recv, send};
use smol::future::yield_now;

use super::Endpoint;
use super::pace::Pace;
use crate::buffer::Buffer;
use crate::json::Writer;
use crate::limits::Limit;

/// How much one read takes, and how far a body or a reply must move to earn a new deadline.
pub(super) const STRIDE: usize = 16 << 10;
/// How much the kernel takes for a client beyond what is on its way.
pub(super) const UNSENT: usize = 32 << 10;
/// How much the kernel takes from a client ahead of our reading. Linux doubles it for overhead.
pub(super) const UNREAD: usize = 64 << 10;
/// About what the kernel holds for a connection that is stuck in both directions.
pub(super) const SOCKET_BYTES: usize = 256 << 10;
/// How long a client that is still sending gets to read its refusal.
const CLOSE_LINGER: Duration = Duration::from_secs(2);

/// The connection has failed, or the client has closed it.
pub(super) struct Gone;

pub(super) struct Link {
    pub endpoint: &'static Endpoint,
    socket: Async<TcpStream>,
    timer: Timer,
    /// When `timer` fires, if it is set.
    alarm: Option<Instant>,
    /// How many requests to wait for before reading eagerly again.
    skip: u8,
    /// What `skip` becomes after the next miss.
    penalty: u8,
}

impl Link {
    pub fn new(endpoint: &'static Endpoint, socket: Async<TcpStream>) -> Link {
        Link { endpoint, socket, timer: Timer::never(), alarm: None, skip: 1, penalty: 1 }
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

    /// Ready with `true` once there may be something to read, or `false` at the deadline.
    pub fn poll_readable(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<bool> {
        if self.socket.poll_readable(cx).is_ready() {
            return Poll::Ready(true);
        }
        self.poll_deadline(cx, deadline).map(|()| false)
    }

    /// Like `poll_readable`, for input that would lead to another reply. That is left unread while
    /// there is no room for the replies already made.
    #[inline]
    pub fn poll_request(&mut self, cx: &mut Context<'_>, deadline: Instant) -> Poll<bool> {
        let overdrafts = &self.endpoint.overdrafts;
        if overdrafts.used() > 0 && overdrafts.poll_take(0, 0, cx.waker()).is_pending() {
            return self.poll_deadline(cx, deadline).map(|()| false);
        }
        self.poll_readable(cx, deadline)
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
        if self.skip > 0 || self.endpoint.overdrafts.used() > 0 {
            self.skip = self.skip.saturating_sub(1);
            return Ok(false);
        }
        yield_now().await;
        input.reserve(STRIDE);
        let came = self.read(input)? > 0;
        if came {
            self.penalty = 0;
        } else {
            self.skip = self.penalty;
            self.penalty = self.penalty.saturating_mul(2) | 1;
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

    fn write(&self, bytes: &[u8]) -> Result<usize, Gone> {
        match send(&self.socket, bytes, SendFlags::empty()) {
            Err(Errno::WOULDBLOCK | Errno::INTR) => Ok(0),
            written => written.map_err(|_| Gone),
        }
    }

    /// Sends all of `output` and empties it.
    pub async fn flush(&mut self, output: &mut Writer) -> Result<(), Gone> {
        let bytes = std::mem::take(&mut output.bytes);
        let written = if bytes.is_empty() { 0 } else { self.write(&bytes)? };
        // Boxed, so that an idle connection does not carry room for it.
        if written < bytes.len() {
            Box::pin(self.flush_slowly(bytes, written)).await
        } else {
            Ok(())
        }
    }

    async fn flush_slowly(&mut self, mut bytes: Buffer, mut written: usize) -> Result<(), Gone> {
        let (endpoint, context) = (self.endpoint, &self.endpoint.runtime.context);
        let (stall, all) = (endpoint.duration(Limit::StallSeconds), context.byte_ceiling(0));
        // A recycled buffer can be far larger than what it holds.
        let length = bytes.len();
        bytes.shrink_to(2 * length);
        // One reply, however large, must not stop the reading of requests.
        let cost = (length + SOCKET_BYTES).min(all / 4);
        let (_busy, mut pace) = (endpoint.busy.charge(1), Pace::new(Instant::now(), written));
        let (mut share, mut overdraft) = (None, None);
        while written < length {
            poll_fn(|cx| {
                if share.is_none() {
                    if let Poll::Ready(lease) =
                        context.bytes.poll_take(cost, all - all / 4, cx.waker())
                    {
                        (share, overdraft) = (Some(lease), None);
                    } else if overdraft.is_none() {
                        overdraft = Some(endpoint.overdrafts.charge(1));
                    }
                }
                match self.socket.poll_writable(cx) {
                    Poll::Ready(_) => Poll::Ready(()),
                    Poll::Pending => self.poll_deadline(cx, pace.due()),
                }
            })
            .await;
            written += self.write(&bytes[written..])?;
            let slow = pace.check(Instant::now(), written, stall, endpoint.relieve());
            if slow.is_some() && written < length {
                // A reset, unlike a close, frees at once what the kernel holds.
                let _ = set_socket_linger(&self.socket, Some(Duration::ZERO));
                return Err(Gone);
            }
        }
        Ok(())
    }

    /// Closing a socket with unread input resets it, and the client may lose the response. So this
    /// says that nothing more will be sent, and drops what arrives for a moment.
    pub async fn close_gently(&mut self) -> Result<(), Gone> {
        self.socket.get_ref().shutdown(Shutdown::Write).map_err(|_| Gone)?;
        let (_busy, deadline) = (self.endpoint.busy.charge(1), Instant::now() + CLOSE_LINGER);
        while poll_fn(|cx| self.poll_readable(cx, deadline)).await && Instant::now() < deadline {
            let mut dropped = Buffer::new();
            dropped.reserve(2 * STRIDE);
            self.read(&mut dropped)?;
        }
        Ok(())
    }
}
