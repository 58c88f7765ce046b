//! One connection's bytes in and bytes out, with no socket and no timer.

use std::cell::Cell;
use std::sync::Arc;

use smol::future::Boxed;

use super::chunked::Decoder;
use super::encode::Encoding;
use super::parse::{Body, ParsedHead, parse};
use crate::admission::Holder;
use crate::buffer::{Buffer, SMALL};
use crate::call::{Principal, Sender};
use crate::http::endpoint::{Answer, Carrier, Endpoint};
use crate::http::gate::{Admitted, ConnectionInfo, Verdict};
use crate::http::head::{Head, Name, is};
use crate::http::relay::{Format, Relay};
use crate::http::response::{Piece, Rejection};
use crate::limits::Limit;
use crate::server::{Outbox, Started};
use crate::threads::Blocking;

/// Once this many bytes of responses are unsent, they are flushed before the next pipelined request.
const BATCH: usize = 16 << 10;

pub(super) struct Framing {
    endpoint: Arc<Endpoint>,
    connection: ConnectionInfo,
    pub input: Buffer,
    /// How much of `input` has been served.
    served: usize,
    /// How many requests have been read whole.
    pub requests: u64,
    /// Whether `buffered-bytes` are reserved for all of the request that is being read.
    pub has_room: bool,
    pub output: Outbox,
    /// Whoever sent the last request that was admitted, if that is known.
    principal: Option<Arc<Principal>>,
    /// Of the request that is being answered.
    encoding: Encoding,
    /// The request whose head has been judged and whose body is still coming.
    waiting: Option<Box<Waiting>>,
    /// The call whose plain function is running, and the format of its response.
    started: Cell<Option<Started>>,
    format: Option<Format>,
}

struct Waiting {
    verdict: Result<Admitted, Piece>,
    /// Where the body starts and how it is framed, once any `100 Continue` has been written.
    body: Option<(usize, Body)>,
    decoder: Decoder,
}

/// What the connection does next.
pub(super) enum Next {
    /// Send `output`, and call `advance` again.
    Continue,
    /// Send `output`, and add to `input`.
    Read(Need),
    /// Await this, and give it to `admit`.
    Verify(Boxed<Result<Admitted, Piece>>),
    /// Run this plain function, and call `advance` again.
    Run(Arc<dyn Blocking>),
    /// Give each piece of this to `write`.
    Relay(Box<Relay>),
    /// Send `output`, and close.
    Close,
    /// The same, while the client may still be sending.
    CloseGently,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Request,
    RestOfHead,
    /// The whole request will take at most this many bytes, as far as is known.
    RestOfBody(usize),
}

impl Framing {
    pub fn new(endpoint: Arc<Endpoint>, connection: ConnectionInfo) -> Framing {
        Framing {
            endpoint,
            connection,
            input: Buffer::new(),
            served: 0,
            requests: 0,
            has_room: false,
            output: Outbox::default(),
            principal: None,
            encoding: Encoding::default(),
            waiting: None,
            started: Cell::new(None),
            format: None,
        }
    }

    /// The client that this connection's buffers are counted against.
    pub fn holder(&self) -> Holder {
        let sender = Sender {
            principal: self.principal.as_ref(),
            session: "",
            remote: Some(self.connection.remote),
        };
        sender.holder(self.endpoint.context().admission())
    }

    /// Goes on after [`Next::Verify`].
    pub fn admit(&mut self, verdict: Result<Admitted, Piece>) -> Next {
        self.waiting = Some(Box::new(Waiting { verdict, body: None, decoder: Decoder::default() }));
        self.advance()
    }

    /// Serves the requests in `input`, as far as they go.
    pub fn advance(&mut self) -> Next {
        let next = loop {
            let next = if let Some(format) = self.format.take()
                && let Some(started) = self.started.take()
            {
                Ok(self.take_answer(self.endpoint.resume(started, format)))
            } else {
                self.serve_one()
            };
            match next {
                Ok(Next::Continue) if self.output.len() < BATCH => {}
                Ok(next) => break next,
                Err(rejection) => break self.abort(rejection),
            }
        };
        if self.served == self.input.len() {
            (self.input, self.served) = (Buffer::new(), 0);
        } else if self.served > 0 && !matches!(next, Next::Run(..)) {
            // What is left is copied, so that it does not keep a large buffer.
            let whole = std::mem::take(&mut self.input);
            self.input.append(&whole[std::mem::take(&mut self.served)..]);
        }
        next
    }

    /// Refuses the request that is being read, and gives up the connection.
    pub fn abort(&mut self, rejection: Rejection) -> Next {
        let headers = self.waiting.take().and_then(|waiting| Some(waiting.verdict.ok()?.headers));
        // It may still be that of the request before.
        self.encoding = Encoding::default();
        self.close_with(rejection.into_response(headers.unwrap_or_default()))
    }

    fn close_with(&mut self, mut response: Piece) -> Next {
        self.discard_input();
        self.write(&mut response);
        Next::CloseGently
    }

    /// Drops the requests that the client has sent ahead, so the connection must close after this
    /// response. None of them has been started.
    pub fn discard_input(&mut self) {
        (self.input, self.served, self.encoding.keep_alive) = (Buffer::new(), 0, false);
    }

    /// Whether another request may follow the one that is being answered.
    pub fn is_kept_alive(&self) -> bool {
        self.encoding.keep_alive
    }

    /// Adds a piece of the current response to `output`, and says what follows the last.
    #[inline]
    pub fn write(&mut self, piece: &mut Piece) -> Next {
        let context = self.endpoint.context();
        self.encoding.keep_alive &= !context.is_stopping();
        self.encoding.write(piece, context.now(), &mut self.output);
        if self.encoding.keep_alive {
            Next::Continue
        } else if self.served < self.input.len() {
            Next::CloseGently
        } else {
            Next::Close
        }
    }

    #[inline]
    fn take_answer(&mut self, mut answer: Answer) -> Next {
        match answer {
            Answer::Now(ref mut response) => self.write(response),
            Answer::Blocking(format) => {
                self.format = Some(format);
                self.started
                    .get_mut()
                    .as_ref()
                    .map_or(Next::Continue, |it| Next::Run(it.function()))
            }
            Answer::Later(relay) => Next::Relay(relay),
        }
    }

    /// What is still needed of the body that is coming, if anything. A chunked one is decoded.
    fn missing_body(&mut self) -> Result<Option<Need>, Rejection> {
        let Some(Waiting { verdict: Ok(admitted), body: Some((head_length, body)), decoder }) =
            self.waiting.as_deref_mut()
        else {
            return Ok(None);
        };
        let start = self.served + *head_length;
        if let Body::Length(length) = *body {
            return Ok((self.input.len() - start < length)
                .then_some(Need::RestOfBody(*head_length + length)));
        }
        // The limit comes before a later fault, as it would if the bytes came slowly.
        let is_complete = decoder.feed(&mut self.input, start);
        Ok(match decoder.promised() {
            length if length > admitted.most_bytes || is_complete? => {
                *body = Body::Length(length);
                None
            }
            // Bytes are reserved only once, and a chunked body's length is unknown, so a large one
            // reserves the maximum.
            length if length.max(self.input.len() - self.served) > SMALL => {
                Some(Need::RestOfBody(admitted.most_bytes))
            }
            _ => Some(Need::RestOfBody(self.input.len() - self.served)),
        })
    }

    #[inline]
    fn serve_one(&mut self) -> Result<Next, Rejection> {
        if let Some(need) =
            self.waiting.is_some().then(|| self.missing_body()).transpose()?.flatten()
        {
            return Ok(Next::Read(need));
        }
        let (endpoint, rest) = (&self.endpoint, &self.input[self.served..]);
        if rest.is_empty() {
            return Ok(Next::Read(Need::Request));
        }
        // Some clients send a line break after a body. That is no part of the next request.
        if let [b'\r', b'\n', after @ ..] | [b'\n', after @ ..] = rest {
            self.served += rest.len() - after.len();
            return Ok(Next::Continue);
        }
        let head_bytes = endpoint.context().limit(Limit::HeadBytes);
        let mut head = Head::empty();
        let Some(ParsedHead { length, mut body, is_http_1_0 }) =
            parse(&rest[..rest.len().min(head_bytes)], endpoint.passed_headers(), &mut head)?
        else {
            if rest.len() >= head_bytes {
                return Err(endpoint.gate().head_too_long());
            }
            return Ok(Next::Read(Need::RestOfHead));
        };
        let verdict = match self.waiting.take() {
            Some(waiting) => {
                body = waiting.body.map_or(body, |(_, body)| body);
                waiting.verdict
            }
            None => match endpoint.gate().admit(&head, self.connection) {
                Verdict::Now(verdict) => verdict,
                Verdict::Later(verifying) => return Ok(Next::Verify(verifying)),
            },
        };
        let declared = if let Body::Length(length) = body { Some(length) } else { None };
        let verdict = verdict.and_then(|admitted| match declared {
            Some(length) if length > admitted.most_bytes => Err(endpoint.gate().too_long(admitted)),
            _ => Ok(admitted),
        });
        let is_within_limit =
            |&length: &usize| length <= endpoint.context().limit(Limit::MessageBytes);
        let arrived =
            declared.filter(is_within_limit).and_then(|declared| rest[length..].get(..declared));
        let keep_alive = !is_http_1_0 && !head.asks_to_close && !self.connection.is_guest;
        self.encoding = Encoding { keep_alive, is_http_1_0, is_head: head.method == "HEAD" };

        self.principal = verdict.as_ref().ok().and_then(Admitted::principal);

        let answer = match (verdict, arrived) {
            (Ok(admitted), Some(body)) => {
                let carrier = Carrier {
                    runs_next: Some(&self.started),
                    has_room: std::mem::take(&mut self.has_room),
                };
                endpoint.respond(admitted, &head, body, self.connection, carrier)
            }
            (Ok(admitted), None) => {
                if head.get(Name::Expect).is_some_and(|value| is(value, "100-continue"))
                    && !is_http_1_0
                {
                    self.output.text.raw("HTTP/1.1 100 Continue\r\n\r\n");
                }
                self.waiting = Some(Box::new(Waiting {
                    verdict: Ok(admitted),
                    body: Some((length, body)),
                    decoder: Decoder::default(),
                }));
                return Ok(Next::Continue);
            }
            (Err(refusal), Some(_)) if head.get(Name::TransferEncoding).is_none() => {
                Answer::Now(refusal)
            }
            // Where the next request starts is not known.
            (Err(refusal), _) => return Ok(self.close_with(refusal)),
        };
        self.requests += 1;
        self.served += length + arrived.map_or(0, <[u8]>::len);
        Ok(self.take_answer(answer))
    }
}
