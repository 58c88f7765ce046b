//! Carrying a response that comes in pieces, and noticing that its client has gone.

use std::future::poll_fn;
use std::task::Poll;
use std::time::{Duration, Instant};

use smol::future::yield_now;

use super::framing::{Framing, Next};
use super::link::{Gone, Link};
use crate::admission::Kind;
use crate::http::relay::Relay;
use crate::http::response::Piece;
use crate::limits::Limit;

/// A client that closes only its sending side looks just like one that has left. This lets a quick
/// call answer the first before it is cancelled for the second.
const HALF_CLOSE_GRACE: Duration = Duration::from_millis(100);

enum Event {
    Piece(Piece),
    Silence,
    /// The client has closed its side, or else has sent more, behind which a close cannot be seen.
    Closed(bool),
}

pub(super) async fn relay(
    link: &mut Link,
    framing: &mut Framing,
    mut relay: Box<Relay>,
) -> Result<Next, Gone> {
    let context = link.site().endpoint.context().clone();
    // Requests that were sent ahead wait here for as long as this one takes.
    let ahead = (!framing.input.is_empty()).then(|| {
        context.admission().take(framing.holder().bytes(Kind::Request, framing.input.capacity()))
    });
    if let Some(Err(_)) = ahead {
        framing.discard_input();
    }
    let quiet = context.duration(Limit::KeepAliveSeconds);
    let (mut deadline, mut is_watching, mut has_left) = (Instant::now() + quiet, true, false);
    link.flush(framing).await?;
    loop {
        let event = poll_fn(|cx| {
            if let Poll::Ready(piece) = relay.poll_piece(cx) {
                Poll::Ready(Event::Piece(piece))
            } else if is_watching && let Poll::Ready(closed) = link.poll_closed(cx) {
                Poll::Ready(Event::Closed(closed))
            } else {
                link.poll_deadline(cx, deadline).map(|()| Event::Silence)
            }
        });
        let piece = match event.await {
            Event::Closed(closed) => {
                (is_watching, has_left) = (false, closed);
                if closed {
                    deadline = Instant::now() + HALF_CLOSE_GRACE;
                }
                continue;
            }
            Event::Silence if has_left => return Err(Gone),
            Event::Silence => relay.on_silence(),
            Event::Piece(piece) => Some(piece),
        };
        if let Some(piece) = piece {
            let (is_last, next) = (piece.is_last, framing.write(piece));
            // Sent while the relay still counts as busy, or shutdown could come first.
            link.flush(framing).await?;
            if is_last {
                return Ok(next);
            }
        }
        if !has_left {
            deadline = Instant::now() + quiet;
        }
        // A call that always has more to say must not keep the thread to itself.
        yield_now().await;
    }
}
