//! Reserving `buffered-bytes` ("room") for a request that is still arriving, and for a reply that
//! its client has not taken yet.

use std::future::poll_fn;
use std::sync::Arc;
use std::task::{self, Poll};
use std::time::{Duration, Instant};

use super::pace::Pace;
use super::response::Rejection;
use crate::admission::{Admission, Holder, Kind, Lease, Wanted};
use crate::buffer::{self, SMALL};
use crate::call::Context;
use crate::limits::Limit;
use crate::server::{Busy, Runtime};

/// A part of a request up to this size is held without being counted, so that a small request is
/// served even when it comes in two packets and its client has used its share.
const UNCOUNTED: usize = 2 << 10;
/// `stall-seconds` for a reply that its client has no room for.
const STALL_IN_DEBT: Duration = Duration::from_secs(5);

/// Room for the `length` bytes that have come of a small request.
pub(super) fn room_for_part(
    admission: &Arc<Admission>,
    holder: Holder,
    length: usize,
) -> Result<Option<Lease>, Limit> {
    let lease = (length > UNCOUNTED).then(|| admission.take(holder.bytes(Kind::Request, length)));
    lease.transpose().map_err(|_| Limit::BufferedBytes)
}

/// Room for all of a large request, unless the deadline comes first. Not reading is the
/// back-pressure: the client's writes block until there is room.
pub(super) async fn wait_for_room(
    admission: &Arc<Admission>,
    holder: Holder,
    size: usize,
    mut poll_deadline: impl FnMut(&mut task::Context<'_>) -> Poll<()>,
) -> Option<Lease> {
    let (mut wanted, mut in_line) = (Wanted::default(), None);
    poll_fn(|cx| {
        if let Poll::Ready(lease) = wanted.poll(admission, holder.bytes(Kind::Request, size), cx) {
            return Poll::Ready(Some(lease));
        }
        // The kernel buffers the start of each waiting body. Counting some of it bounds the queue.
        if in_line.is_none() {
            buffer::trim();
            in_line = admission.try_take(holder.bytes(Kind::Queue, SMALL));
        }
        if in_line.is_none() { Poll::Ready(None) } else { poll_deadline(cx).map(|()| None) }
    })
    .await
}

/// The refusal of a request that `limit` has kept from arriving whole.
#[cold]
pub(super) fn unfinished(context: &Context, limit: Limit) -> Rejection {
    match limit {
        Limit::BufferedBytes | Limit::Connections => context.admission().busy(limit).into(),
        _ => Rejection::new(408, context.exceeded("the request stalled", limit)),
    }
}

/// The account of a reply that waits for its client. Shutdown waits for it too.
pub(super) struct HeldReply {
    lease: Lease,
    pace: Pace,
    stall: Duration,
    _busy: Busy,
}

impl HeldReply {
    /// `bytes` are held, and `sent` have gone already.
    pub fn new(runtime: &Runtime, holder: Holder, bytes: usize, sent: usize) -> HeldReply {
        let context = runtime.context();
        HeldReply {
            lease: context.admission().charge(holder.bytes(Kind::Reply, bytes)),
            pace: Pace::new(Instant::now(), sent),
            stall: context.duration(Limit::StallSeconds),
            _busy: runtime.busy(),
        }
    }

    /// Whether it is more than its client has room for.
    pub fn is_debt(&self) -> bool {
        self.lease.is_debt()
    }

    /// When to [`check`](HeldReply::check) again, if nothing is sent before.
    pub fn due(&self) -> Instant {
        self.pace.due()
    }

    /// `None` if the client is too slow, having taken `sent` bytes by now.
    pub fn check(mut self, sent: usize) -> Option<HeldReply> {
        if self.is_debt() {
            self.lease = self.lease.recharged();
        }
        let stall = if self.is_debt() { self.stall.min(STALL_IN_DEBT) } else { self.stall };
        self.pace.check(Instant::now(), sent, stall, None).is_none().then_some(self)
    }
}
