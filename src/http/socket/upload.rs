//! Reading a request that did not arrive whole: how long it may take, and what memory it may hold.

use std::time::{Duration, Instant};

use super::framing::{Framing, Need, Next};
use super::link::{Gone, Link};
use crate::buffer::{Buffer, SMALL};
use crate::http::pace::{Pace, STRIDE};
use crate::http::room::{room_for_part, unfinished, wait_for_room};
use crate::limits::Limit;

/// How long a connection waits for its client before it can lose its place to a new one.
pub(super) const GRACE: Duration = Duration::from_secs(1);

/// Reads until the request that has begun is served or refused.
pub(super) async fn read_rest(
    link: &mut Link,
    framing: &mut Framing,
    mut need: Need,
) -> Result<Next, Gone> {
    let runtime = link.shared().endpoint.runtime().clone();
    let (_busy, context, admission) =
        (runtime.busy(), runtime.context(), runtime.context().admission());
    let (request, start, stall) =
        (framing.requests, Instant::now(), context.duration(Limit::StallSeconds));
    let head_due = start + context.duration(Limit::HeadSeconds);
    let mut pace = Pace::new(start, framing.input.len());
    // A large request reserves its whole size before it is read. A small one is counted as it comes.
    let mut lease = None;
    let limit = loop {
        link.flush(framing).await?;
        let size = if let Need::RestOfBody(size) = need { size } else { 0 };
        if !framing.has_room {
            // Keep just the bytes, not a far larger buffer that they were read into.
            if framing.input.capacity() > 2 * framing.input.len() {
                framing.input = Buffer::exact(&framing.input);
            }
            // The last lease is given back first, or the same bytes would be counted twice.
            drop(lease.take());
            if size <= SMALL {
                match room_for_part(admission, framing.holder(), framing.input.len()) {
                    Ok(room) => lease = room,
                    Err(limit) => break limit,
                }
            }
        }
        if size > SMALL && !framing.has_room {
            if link.is_guest() {
                break Limit::Connections;
            }
            let due = Instant::now() + stall;
            lease =
                wait_for_room(admission, framing.holder(), size, |cx| link.poll_deadline(cx, due))
                    .await;
            if lease.is_none() {
                break Limit::BufferedBytes;
            }
            (framing.has_room, pace) = (true, Pace::new(Instant::now(), framing.input.len()));
            let missing = size.saturating_sub(framing.input.len());
            framing.input.reserve(missing + STRIDE);
            // A recycled buffer can be far larger than what was reserved.
            framing.input.shrink_to(2 * size);
            link.shared().schedule_trim();
        }
        let due = if size == 0 { head_due } else { pace.due() };
        let came = if framing.has_room {
            link.readable(due).await
        } else if link.is_guest() || start.elapsed() >= GRACE {
            link.readable_or_evicted(due).await?
        } else {
            link.readable(due.min(start + GRACE)).await
        };
        if came {
            if framing.input.len() == framing.input.capacity() {
                framing.input.reserve(STRIDE);
            }
            link.read(&mut framing.input)?;
            match framing.advance() {
                Next::Read(more) if more != Need::Request && framing.requests == request => {
                    need = more
                }
                next => {
                    framing.has_room = false;
                    return Ok(next);
                }
            }
        }
        let (now, length) = (Instant::now(), framing.input.len());
        if size == 0 {
            if need == Need::RestOfHead && now >= head_due {
                break Limit::HeadSeconds;
            }
            pace = Pace::new(now, length);
        }
        if let Some(limit) = pace.check(now, length, stall, lease.as_ref()) {
            break limit;
        }
    };
    Ok(framing.abort(unfinished(context, limit)))
}
