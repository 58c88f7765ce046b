//! The life of one connection: when it reads, how long it waits, and what memory it may hold.
//!
//! An idle connection holds no buffer. A request that arrives whole is served with no accounting.
//! One that does not is counted against `buffered-bytes` before more of it is read.

use std::future::poll_fn;
use std::net::TcpStream;
use std::task::Poll;
use std::time::Instant;

use async_io::Async;

use super::framing::{Framing, Need, Next};
use super::link::{Gone, Link, STRIDE};
use super::route::Origin;
use super::{Endpoint, stream};
use crate::budget::Lease;
use crate::buffer::{Buffer, SMALL};
use crate::limits::Limit;
use crate::rpc::Fault;

/// A part of a request up to this size is held without being counted, so that a small request is
/// served even when it comes in two packets and the budget is used up.
const UNCOUNTED: usize = 2 << 10;

pub(super) async fn serve(
    endpoint: &'static Endpoint,
    socket: Async<TcpStream>,
    origin: Origin,
    refused: bool,
    _place: Lease,
) {
    let (mut link, mut framing) = (Link::new(endpoint, socket), Framing::new(endpoint, origin));
    let first = if refused {
        framing.abort(&endpoint.runtime.busy(Limit::Connections))
    } else {
        // A new connection's request is usually there already.
        framing.input.reserve(STRIDE);
        let Ok(_) = link.read(&mut framing.input) else { return };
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
                let deadline = Instant::now() + link.endpoint.duration(Limit::IdleSeconds);
                if !poll_fn(|cx| link.poll_readable(cx, deadline)).await {
                    return Ok(());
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
    // When the body last moved a stride, and how much of the request had come by then.
    let (mut moved, mut mark) = (start, framing.input.len());
    let (mut _part, mut whole) = (None, None);
    loop {
        link.flush(&mut framing.output).await?;
        let (limit, since, size) = match need {
            Need::RestOfBody(size) => (Limit::StallSeconds, moved, size),
            _ => (Limit::HeadSeconds, start, 0),
        };
        let deadline = since + endpoint.duration(limit);
        if whole.is_none() {
            // Keep just the bytes, not the buffer that they were read into.
            framing.input = Buffer::exact(&framing.input);
            let length = framing.input.len();
            _part = None;
            _part = context.bytes.take(length, context.byte_ceiling(0));
            let mut granted = _part.is_some() || length <= UNCOUNTED;
            if granted && size > SMALL {
                whole = wait_for_room(link, size, deadline).await;
                granted = whole.is_some();
                moved = Instant::now();
            }
            if !granted {
                return Ok(framing.abort(&endpoint.runtime.busy(Limit::BufferedBytes)));
            }
            if whole.is_some() {
                continue;
            }
        }
        if !poll_fn(|cx| link.poll_readable(cx, deadline)).await {
            return Ok(
                framing.abort(&Fault::new(408, &context.exceeded("the request stalled", limit)))
            );
        }
        let missing = if whole.is_some() { size.saturating_sub(framing.input.len()) } else { 0 };
        if missing == 0 || framing.input.capacity() < size {
            framing.input.reserve(missing + STRIDE);
        }
        link.read(&mut framing.input)?;
        if framing.input.len() >= mark + STRIDE {
            (moved, mark) = (Instant::now(), framing.input.len());
        }
        match framing.advance() {
            Next::Read(more) if more != Need::Request && framing.requests == request => need = more,
            next => return Ok(next),
        }
    }
}

/// Not reading is the back-pressure: the client's writes block until there is room.
async fn wait_for_room(link: &mut Link, size: usize, deadline: Instant) -> Option<Lease> {
    let context = &link.endpoint.runtime.context;
    poll_fn(|cx| match context.bytes.poll_take(size, context.byte_ceiling(size), cx.waker()) {
        Poll::Ready(lease) => Poll::Ready(Some(lease)),
        Poll::Pending => link.poll_deadline(cx, deadline).map(|()| None),
    })
    .await
}
