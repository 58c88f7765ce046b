//! Carrying an exchange that did not end at once to the client.
//!
//! The response stays plain JSON unless there is something to stream, or the call has been silent
//! so long that the client might give up on it.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use smol::future::yield_now;

use super::framing::{Framing, Next};
use super::link::{Gone, Link};
use super::response::Form;
use crate::call::Streams;
use crate::json::Writer;
use crate::limits::Limit;
use crate::server::{Exchange, Step};

/// A client that closes only its sending side looks just like one that has left. This lets a quick
/// call answer the first before it is cancelled for the second.
const HALF_CLOSE_GRACE: Duration = Duration::from_millis(100);

enum Event {
    Step(Step),
    Silence,
    /// The client has closed its side, or else has sent more, behind which a close cannot be seen.
    Closed(bool),
}

pub(super) async fn drive(
    link: &mut Link,
    framing: &mut Framing,
    mut exchange: Box<dyn Exchange>,
    mut form: Form,
) -> Result<Next, Gone> {
    let endpoint = link.endpoint;
    let _busy = endpoint.busy.charge(1);
    let ended = relay(link, &mut framing.output, &mut *exchange, &mut form).await;
    if ended.is_ok() {
        drop(exchange);
        // While still counted as busy, or shutdown on another thread could come first.
        link.flush(&mut framing.output).await?;
    } else if exchange.outlives_connection() {
        let finish = async move {
            while let Step::Notices = poll_fn(|cx| exchange.poll_next(cx, &mut Writer::new())).await
            {
                yield_now().await;
            }
        };
        endpoint.spawn(Box::pin(finish)).detach();
    }
    ended?;
    Ok(if form.keep_alive {
        Next::Continue
    } else {
        Next::Close { unread: !framing.input.is_empty() }
    })
}

/// Leaves the last of the response in `out`.
async fn relay(
    link: &mut Link,
    out: &mut Writer,
    exchange: &mut dyn Exchange,
    form: &mut Form,
) -> Result<(), Gone> {
    let quiet = link.endpoint.duration(Limit::KeepAliveSeconds);
    let (mut streaming, mut watching, mut leaving) = (form.is_stream, true, false);
    if streaming {
        form.start_stream(out);
        form.comment(out);
    }
    let mut deadline = Instant::now() + quiet;
    loop {
        link.flush(out).await?;
        let mut messages = Writer::new();
        let event = poll_fn(|cx| {
            if let Poll::Ready(step) = exchange.poll_next(cx, &mut messages) {
                Poll::Ready(Event::Step(step))
            } else if watching && let Poll::Ready(closed) = link.poll_closed(cx) {
                Poll::Ready(Event::Closed(closed))
            } else {
                link.poll_deadline(cx, deadline).map(|()| Event::Silence)
            }
        })
        .await;
        form.keep_alive &= !link.endpoint.runtime.context.is_stopping();
        match event {
            Event::Closed(closed) => {
                (watching, leaving) = (false, closed);
                if closed {
                    deadline = Instant::now() + HALF_CLOSE_GRACE;
                }
                continue;
            }
            Event::Silence if leaving => return Err(Gone),
            Event::Silence if !streaming && form.streams != Streams::Wanted => {}
            Event::Step(Step::Reply(status)) if !streaming => {
                form.reply(status, messages.as_bytes(), out);
                return Ok(());
            }
            Event::Step(Step::End) if !streaming && form.streams != Streams::Wanted => {
                form.empty(202, out);
                return Ok(());
            }
            event => {
                if !std::mem::replace(&mut streaming, true) {
                    form.start_stream(out);
                }
                form.events(messages.as_bytes(), out);
                match event {
                    Event::Silence => form.comment(out),
                    Event::Step(Step::Notices) => {}
                    _ => {
                        form.end_stream(out);
                        return Ok(());
                    }
                }
            }
        }
        // Its buffer is not held while a slow client is waited for.
        drop(messages);
        if !leaving {
            deadline = Instant::now() + quiet;
        }
        // A call that always has more to say must not keep the thread to itself.
        link.flush(out).await?;
        yield_now().await;
    }
}
