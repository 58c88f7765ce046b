//! Carrying a response that comes in pieces, and noticing that its client has gone.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::Poll;
use std::time::{Duration, Instant};

use smol::future::yield_now;

use super::framing::{Framing, Next};
use super::link::{Gone, Link};
use crate::admission::{Admission, Kind, Lease};
use crate::http::pace::STRIDE;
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

/// Room for the requests that were sent ahead, which wait for as long as this one takes. Without
/// room they are dropped.
fn keep_input(admission: &Arc<Admission>, framing: &mut Framing) -> Option<Lease> {
    if framing.input.is_empty() {
        return None;
    }
    let lease = admission.take(framing.holder().bytes(Kind::Request, framing.input.capacity()));
    lease.inspect_err(|_| framing.discard_input()).ok()
}

pub(super) async fn relay(
    link: &mut Link,
    framing: &mut Framing,
    mut relay: Box<Relay>,
) -> Result<Next, Gone> {
    let context = link.shared().endpoint.context().clone();
    let mut _ahead = keep_input(context.admission(), framing);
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
            // Reading a little more, such as a stray line break, keeps a close in sight.
            Event::Closed(false) if framing.input.len() < STRIDE && framing.is_kept_alive() => {
                framing.input.reserve(STRIDE);
                link.read(&mut framing.input)?;
                _ahead = None;
                _ahead = keep_input(context.admission(), framing);
                continue;
            }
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
        if let Some(mut piece) = piece {
            let (is_last, next) = (piece.is_last, framing.write(&mut piece));
            drop(piece);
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
