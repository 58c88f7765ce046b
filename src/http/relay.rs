//! Turning an exchange that did not end at once into the pieces of a response.
//!
//! The response stays plain JSON unless there is something to stream, or the call has been silent
//! so long that the client might give up on it.

use std::sync::Arc;
use std::task::{Context, Poll, ready};
use std::time::{Duration, Instant};

use smol::future::Boxed;

use super::auth::{Authenticator, Verification};
use super::gate::Gate;
use super::response::{Headers, Piece};
use crate::call::{Principal, Streams};
use crate::error::Result;
use crate::server::{Busy, Exchange, Outbox, Runtime, Step, abandon};

/// How often a verifier that waits, and so probably asks another server, is asked about a stream.
const SLOW_RECHECK: Duration = Duration::from_secs(60);

/// The response's headers so far, and whether the client accepts JSON, SSE or both.
pub(crate) struct Format {
    pub(super) headers: Headers,
    pub(super) takes_json: bool,
    pub(super) streams: Streams,
}

/// The carrier polls it, and calls [`on_silence`](Relay::on_silence) after each
/// `keep-alive-seconds` in which it gave nothing. Dropping it early means that the client has gone.
pub(crate) struct Relay {
    runtime: Arc<Runtime>,
    /// `None` once it has ended.
    exchange: Option<Box<dyn Exchange>>,
    /// `None` once the head has been given.
    headers: Option<Headers>,
    takes_json: bool,
    streams: Streams,
    starts_at_once: bool,
    token: Option<Box<Token>>,
    _busy: Busy,
}

/// The token of a stream that has no end of its own. The stream ends when it stops being valid.
struct Token {
    gate: Arc<Gate>,
    text: String,
    next_check: Instant,
    check: Option<Boxed<Result<Arc<Principal>>>>,
}

fn next_check(authenticator: &Authenticator) -> Instant {
    Instant::now() + if authenticator.waits() { SLOW_RECHECK } else { Duration::ZERO }
}

impl Token {
    /// Ready with whether it still holds, as far as is known.
    fn poll_valid(&mut self, cx: &mut Context<'_>) -> Poll<bool> {
        if let Some(authenticator) = &self.gate.settings().authenticator
            && self.check.is_none()
            && Instant::now() >= self.next_check
        {
            match authenticator.verify(&self.text) {
                Verification::Now(verified) => return Poll::Ready(verified.is_ok()),
                Verification::Later(check) => {
                    (self.check, self.next_check) = (Some(check), next_check(authenticator))
                }
            }
        }
        let Some(check) = &mut self.check else { return Poll::Ready(true) };
        let is_valid = ready!(check.as_mut().poll(cx)).is_ok();
        self.check = None;
        Poll::Ready(is_valid)
    }
}

impl Relay {
    pub(super) fn new(
        runtime: Arc<Runtime>,
        gate: &Arc<Gate>,
        exchange: Box<dyn Exchange>,
        format: Format,
        token: Option<&str>,
    ) -> Relay {
        let authenticator =
            gate.settings().authenticator.as_ref().filter(|_| exchange.is_open_ended());
        let token = authenticator.zip(token).map(|(authenticator, text)| {
            let next_check = next_check(authenticator);
            Box::new(Token { gate: gate.clone(), text: text.into(), next_check, check: None })
        });
        let Format { headers, takes_json, streams } = format;
        Relay {
            _busy: runtime.busy(),
            runtime,
            exchange: Some(exchange),
            headers: Some(headers),
            takes_json,
            streams,
            starts_at_once: false,
            token,
        }
    }

    /// Has the response be a stream from the start.
    pub(super) fn starting_at_once(mut self) -> Relay {
        self.starts_at_once = true;
        self
    }

    /// The next piece. It must not be polled after the last.
    pub fn poll_piece(&mut self, cx: &mut Context<'_>) -> Poll<Piece> {
        if std::mem::take(&mut self.starts_at_once) {
            return Poll::Ready(Piece::comment(self.headers.take()));
        }
        let mut messages = Outbox::default();
        let is_valid =
            ready!(self.token.as_mut().map_or(Poll::Ready(true), |token| token.poll_valid(cx)));
        let step = match &mut self.exchange {
            Some(exchange) if is_valid => ready!(exchange.poll_next(cx, &mut messages)),
            _ => Step::End,
        };
        let is_last = !matches!(step, Step::Messages);
        if is_last {
            self.exchange = None;
        }
        Poll::Ready(match (step, self.headers.take()) {
            (Step::Reply(replied), Some(headers)) => {
                Piece::reply(replied, self.takes_json, headers, messages)
            }
            (Step::End, Some(headers)) if self.streams != Streams::Wanted => {
                Piece::empty(202, headers)
            }
            (_, headers) => Piece::events(headers, messages, is_last),
        })
    }

    /// An SSE comment as a keep-alive, if the client accepts a stream.
    pub fn on_silence(&mut self) -> Option<Piece> {
        (self.headers.is_none() || self.streams == Streams::Wanted)
            .then(|| Piece::comment(self.headers.take()))
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        if let Some(exchange) = self.exchange.take() {
            abandon(&self.runtime, exchange);
        }
    }
}
