//! The life of one connection: when it reads, how long it waits, and what memory it may hold.
//!
//! An idle connection holds no buffer. A request that arrives whole is served with no accounting.
//! One that does not is counted against `buffered-bytes` before more of it is read.

use std::future::poll_fn;
use std::net::TcpStream;
use std::task::Poll;
use std::time::{Duration, Instant};

use async_io::Async;

use super::framing::{Framing, Need, Next};
use super::link::{Gone, Link, SOCKET_BYTES, STRIDE};
use super::pace::Pace;
use super::route::Origin;
use super::{Endpoint, idle, stream};
use crate::budget::Lease;
use crate::buffer::{Buffer, SMALL};
use crate::limits::Limit;
use crate::rpc::Fault;

/// A part of a request up to this size is held without being counted, so that a small request is
/// served even when it comes in two packets and the budget is used up.
const UNCOUNTED: usize = 2 << 10;

/// `refused` is how many connections there can be, if this is one too many.
pub(super) async fn serve(
    endpoint: &'static Endpoint,
    socket: Async<TcpStream>,
    origin: Origin,
    refused: Option<usize>,
    _place: Lease,
) {
    let (mut link, mut framing) = (Link::new(endpoint, socket), Framing::new(endpoint, origin));
    let first = if let Some(most) = refused {
        framing.abort(&if most < endpoint.limit(Limit::Connections) {
            Fault::of(Fault::BUSY, &["the server has too few descriptors (ulimit -n)"])
        } else {
            endpoint.runtime.busy(Limit::Connections)
        })
    } else if endpoint.overdrafts.used() > 0 {
        Next::Read(Need::Request)
    } else {
        // A new connection's request is usually there already.
        framing.input.reserve(STRIDE);
        if link.read(&mut framing.input).is_err() {
            return;
        }
        framing.advance()
    };
    let _ = converse(&mut link, &mut framing, first).await;
}

async fn converse(link: &mut Link, framing: &mut Framing, mut next: Next) -> Result<(), Gone> {
    loop {
        next = match next {
            // It sends what is waiting itself: a call must not be lost with the connection.
            Next::Drive(exchange, form) => {
                Box::pin(stream::drive(link, framing, exchange, *form)).await?
            }
            Next::Continue => {
                link.flush(&mut framing.output).await?;
                framing.advance()
            }
            Next::Read(Need::Request) => {
                link.flush(&mut framing.output).await?;
                if link.read_eagerly(&mut framing.input).await? {
                    next = framing.advance();
                    continue;
                }
                let (endpoint, since) = (link.endpoint, Instant::now());
                if !poll_fn(|cx| link.poll_request(cx, since + idle::GRACE)).await {
                    let deadline = since + endpoint.duration(Limit::IdleSeconds);
                    if !endpoint.idle.wait(link, framing.origin.serial, deadline).await {
                        return Ok(());
                    }
                }
                framing.input.reserve(STRIDE);
                link.read(&mut framing.input)?;
                framing.advance()
            }
            Next::Read(need) => Box::pin(read_rest(link, framing, need)).await?,
            Next::Close { unread } => {
                link.flush(&mut framing.output).await?;
                return if unread { Box::pin(link.close_gently()).await } else { Ok(()) };
            }
        };
    }
}

/// Reads until the request that has begun is served or refused.
async fn read_rest(link: &mut Link, framing: &mut Framing, mut need: Need) -> Result<Next, Gone> {
    let (endpoint, context) = (link.endpoint, &link.endpoint.runtime.context);
    let _busy = endpoint.busy.charge(1);
    let (request, start) = (framing.requests, Instant::now());
    let stall = endpoint.duration(Limit::StallSeconds);
    let mut pace = Pace::new(start, framing.input.len());
    // A large request has room for all of it `granted`; a small one pays for what has come.
    let (mut share, mut granted) = (None, 0);
    let limit = loop {
        link.flush(&mut framing.output).await?;
        let size = if let Need::RestOfBody(size) = need { size } else { 0 };
        if granted < size.max(1) {
            // Keep just the bytes, not a far larger buffer that they were read into.
            if framing.input.capacity() > 2 * framing.input.len() {
                framing.input = Buffer::exact(&framing.input);
            }
            // Given back first, so that the same bytes are not counted twice.
            drop(share);
            share = context.bytes.take(framing.input.len(), context.byte_ceiling(0));
            if share.is_none() && framing.input.len() > UNCOUNTED {
                break Limit::BufferedBytes;
            }
            if size > SMALL {
                // Its own share must not be what it waits for.
                drop(share);
                let Some(room) = wait_for_room(link, size, stall).await else {
                    break Limit::BufferedBytes;
                };
                (share, granted) = (Some(room), size);
                pace = Pace::new(Instant::now(), framing.input.len());
                let missing = size.saturating_sub(framing.input.len());
                framing.input.reserve(missing + STRIDE);
                // A recycled buffer can be far larger than what is paid for.
                framing.input.shrink_to(2 * size);
            }
        }
        let head_due = start + endpoint.duration(Limit::HeadSeconds);
        let due = if size == 0 { head_due } else { pace.due() };
        let poll = if granted == 0 { Link::poll_request } else { Link::poll_readable };
        if poll_fn(|cx| poll(link, cx, due)).await {
            if framing.input.len() == framing.input.capacity() {
                framing.input.reserve(STRIDE);
            }
            link.read(&mut framing.input)?;
            match framing.advance() {
                Next::Read(more) if more != Need::Request && framing.requests == request => {
                    need = more;
                }
                next => return Ok(next),
            }
        }
        let (now, length) = (Instant::now(), framing.input.len());
        if size == 0 {
            if need == Need::RestOfHead && now >= head_due {
                break Limit::HeadSeconds;
            }
            pace = Pace::new(now, length);
        }
        let pressed = granted.max(length) > UNCOUNTED && endpoint.relieve();
        if let Some(limit) = pace.check(now, length, stall, pressed) {
            break limit;
        }
    };
    Ok(framing.abort(&match limit {
        Limit::BufferedBytes => endpoint.runtime.busy(limit),
        _ => Fault::new(408, &context.exceeded("the request stalled", limit)),
    }))
}

/// Not reading is the back-pressure: the client's writes block until there is room. Meanwhile the
/// kernel holds the start of its body, so only so many may wait.
async fn wait_for_room(link: &mut Link, size: usize, patience: Duration) -> Option<Lease> {
    let (endpoint, context) = (link.endpoint, &link.endpoint.runtime.context);
    let (deadline, mut place) = (Instant::now() + patience, None);
    poll_fn(|cx| {
        let room = context.bytes.poll_take(size, context.byte_ceiling(size), cx.waker());
        if room.is_ready() {
            return room.map(Some);
        }
        let most = endpoint.limit(Limit::BufferedBytes) / (2 * SOCKET_BYTES);
        place = place.take().or_else(|| endpoint.waiting.take(1, most));
        if place.is_none() {
            Poll::Ready(None)
        } else {
            link.poll_deadline(cx, deadline).map(|()| None)
        }
    })
    .await
}
