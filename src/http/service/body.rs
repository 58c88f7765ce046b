//! The body of a response: all at once, or in frames for as long as the host goes on taking them.

use std::pin::Pin;
use std::sync::{Arc, Mutex, Weak};
use std::task::{Context, Poll, Wake, Waker, ready};
use std::time::{Duration, Instant};
use std::{fmt, io};

use bytes::Bytes;
use http_body::{Body, Frame, SizeHint};

use super::alarm::Alarm;
use crate::admission::Holder;
use crate::http::relay::Relay;
use crate::http::response::Piece;
use crate::http::room::HeldReply;
use crate::limits::Limit;
use crate::server::{Outbox, Runtime};
use crate::sync::lock;

/// The longest frame. Frames are copies, so what the host keeps of a stalled reply does not keep
/// the rest in memory.
pub(super) const FRAME: usize = 64 << 10;

/// The body of an [`HttpService`](crate::HttpService)'s response. Dropping it before its end tells
/// the server that the client has gone.
pub struct HttpBody(Form);

enum Form {
    /// `None` once it has been given, or if there is none.
    Whole(Option<Bytes>),
    Frames {
        outgoing: Arc<Mutex<Option<Outgoing>>>,
        /// What is left, unless it is a stream.
        length: Option<u64>,
        has_ended: bool,
    },
}

/// A relay with its keep-alive comments.
pub(super) struct Pieces {
    relay: Box<Relay>,
    quiet: Duration,
    /// When the silence that has begun will have lasted `quiet`.
    due: Option<Instant>,
}

/// What has not been given to the host yet.
struct Outgoing {
    runtime: Arc<Runtime>,
    holder: Holder,
    unsent: Outbox,
    /// How much of `unsent` has been given.
    sent: usize,
    /// Kept until the host comes back for more.
    held: Option<HeldReply>,
    rest: Option<Pieces>,
    alarm: Alarm,
    watchdog: Waker,
}

/// A host whose client does not read stops polling the body, so a stall is found from outside.
struct Watchdog(Weak<Mutex<Option<Outgoing>>>);

impl Pieces {
    pub fn new(relay: Box<Relay>, runtime: &Runtime) -> Pieces {
        Pieces { relay, quiet: runtime.context().duration(Limit::KeepAliveSeconds), due: None }
    }

    pub fn poll(&mut self, cx: &mut Context<'_>, alarm: &mut Alarm) -> Poll<Piece> {
        if let Poll::Ready(piece) = self.relay.poll_piece(cx) {
            self.due = None;
            return Poll::Ready(piece);
        }
        loop {
            let due = *self.due.get_or_insert_with(|| Instant::now() + self.quiet);
            ready!(alarm.poll_until(cx, due));
            self.due = None;
            if let Some(comment) = self.relay.on_silence() {
                return Poll::Ready(comment);
            }
        }
    }
}

/// A copy of the frame that starts at `from`.
fn frame_at(bytes: &Outbox, from: usize) -> Bytes {
    let rest = bytes.part_from(from);
    Bytes::copy_from_slice(&rest[..rest.len().min(FRAME)])
}

impl HttpBody {
    /// `bytes` are at most a [`FRAME`].
    #[inline]
    pub(super) fn whole(mut bytes: Outbox) -> HttpBody {
        bytes.join();
        HttpBody(Form::Whole((bytes.len() > 0).then(|| frame_at(&bytes, 0))))
    }

    /// `first`, and then whatever `rest` gives.
    pub(super) fn frames(
        runtime: Arc<Runtime>,
        holder: Holder,
        alarm: Alarm,
        first: Outbox,
        rest: Option<Pieces>,
    ) -> HttpBody {
        let length = rest.is_none().then_some(first.len() as u64);
        let outgoing = Arc::new(Mutex::new(None));
        let watchdog = Waker::from(Arc::new(Watchdog(Arc::downgrade(&outgoing))));
        let unsent = Outbox::default();
        let state =
            Outgoing { runtime, holder, unsent, sent: 0, held: None, rest, alarm, watchdog };
        lock(&outgoing).insert(state).hold(first);
        HttpBody(Form::Frames { outgoing, length, has_ended: false })
    }
}

impl Outgoing {
    fn hold(&mut self, mut bytes: Outbox) {
        bytes.shrink();
        let held = HeldReply::new(&self.runtime, self.holder, bytes.len(), 0);
        self.alarm.set(held.due(), &self.watchdog);
        (self.unsent, self.sent, self.held) = (bytes, 0, Some(held));
    }

    fn poll_frame(&mut self, cx: &mut Context<'_>) -> Poll<Option<Bytes>> {
        while self.sent == self.unsent.len() {
            (self.unsent, self.sent, self.held) = (Outbox::default(), 0, None);
            let Some(rest) = &mut self.rest else { return Poll::Ready(None) };
            let spawner = &self.runtime.context().settings().spawner;
            let piece = ready!(spawner.enter(|| rest.poll(cx, &mut self.alarm)));
            self.hold(piece.body);
            if piece.is_last {
                self.rest = None;
            }
        }
        let frame = frame_at(&self.unsent, self.sent);
        self.sent += frame.len();
        Poll::Ready(Some(frame))
    }

    /// Whether the host is taking frames fast enough.
    fn keeps_pace(&mut self) -> bool {
        let Some(held) = self.held.take() else { return true };
        self.held = held.check(self.sent).filter(|_| !self.alarm.is_closed());
        self.held.as_ref().map(|held| self.alarm.set(held.due(), &self.watchdog)).is_some()
    }
}

impl Wake for Watchdog {
    fn wake(self: Arc<Watchdog>) {
        let Some(outgoing) = self.0.upgrade() else { return };
        let _stalled = lock(&outgoing).take_if(|outgoing| !outgoing.keeps_pace());
    }
}

impl Body for HttpBody {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let frame = match &mut self.0 {
            Form::Whole(bytes) => bytes.take(),
            Form::Frames { has_ended: true, .. } => None,
            Form::Frames { outgoing, length, has_ended } => {
                let Some(outgoing) = &mut *lock(outgoing) else {
                    *has_ended = true;
                    let why = "the client did not take the response within stall-seconds";
                    return Poll::Ready(Some(Err(io::Error::new(io::ErrorKind::TimedOut, why))));
                };
                let frame = ready!(outgoing.poll_frame(cx));
                if let (Some(length), Some(frame)) = (length.as_mut(), &frame) {
                    *length -= frame.len() as u64;
                }
                *has_ended = frame.is_none();
                frame
            }
        };
        Poll::Ready(frame.map(|bytes| Ok(Frame::data(bytes))))
    }

    fn is_end_stream(&self) -> bool {
        matches!(self.0, Form::Whole(None) | Form::Frames { has_ended: true, .. })
    }

    fn size_hint(&self) -> SizeHint {
        match &self.0 {
            Form::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Form::Frames { length, .. } => length.map(SizeHint::with_exact).unwrap_or_default(),
        }
    }
}

impl fmt::Debug for HttpBody {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("HttpBody").field("length", &self.size_hint().exact()).finish()
    }
}
