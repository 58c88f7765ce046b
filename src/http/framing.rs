//! One connection's bytes in and bytes out, with no socket and no clock.

use super::Endpoint;
use super::chunked::Decoder;
use super::head::{Body, Head, Name, is};
use super::response::Form;
use super::route::{Origin, Route};
use crate::buffer::{Buffer, SMALL};
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::Fault;
use crate::server::Exchange;

/// Pipelined requests wait once this many bytes of responses do.
const BATCH: usize = 16 << 10;

pub(super) struct Framing {
    endpoint: &'static Endpoint,
    pub origin: Origin,
    pub input: Buffer,
    /// How much of `input` has been served.
    served: usize,
    /// How many requests have been served.
    pub requests: u64,
    pub output: Writer,
    /// The request whose head has been admitted and whose body is still coming.
    waiting: Option<Box<Waiting>>,
    /// The rest of the response that `output` begins, and what to do after it.
    rest: Option<Box<(Writer, Next)>>,
}

struct Waiting {
    route: Route,
    form: Form,
    head_length: usize,
    body: Body,
    decoder: Decoder,
}

/// What to do once `output` has been sent.
pub(super) enum Next {
    /// Call `advance` again.
    Continue,
    /// Add to `input`.
    Read(Need),
    /// Carry this exchange to its end, then call `advance` again.
    Drive(Box<dyn Exchange>, Box<Form>),
    /// `unread` says that the client may still be sending.
    Close { unread: bool },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Need {
    Request,
    RestOfHead,
    /// The whole request will take at most this many bytes, as far as is known.
    RestOfBody(usize),
}

impl Framing {
    pub fn new(endpoint: &'static Endpoint, origin: Origin) -> Framing {
        let (input, output) = (Buffer::new(), Writer::new());
        Framing {
            endpoint,
            origin,
            input,
            served: 0,
            requests: 0,
            output,
            waiting: None,
            rest: None,
        }
    }

    /// Serves the requests in `input`, as far as they go.
    pub fn advance(&mut self) -> Next {
        if let Some((rest, next)) = self.rest.take().map(|rest| *rest) {
            self.output = rest;
            return next;
        }
        let next = loop {
            match self.serve_one() {
                Ok(Next::Continue) if self.output.bytes.len() < BATCH && self.rest.is_none() => {}
                Ok(next) => break next,
                Err(fault) => break self.abort(&fault),
            }
        };
        if self.served == self.input.len() {
            self.input = Buffer::new();
        } else if self.input.capacity() > SMALL && self.waiting.is_none() {
            let whole = std::mem::take(&mut self.input);
            self.input.append(&whole[self.served..]);
        } else if self.served > 0 {
            self.input.drain(..self.served);
        }
        self.served = 0;
        next
    }

    /// Refuses the request that is being read, and gives up the connection.
    pub fn abort(&mut self, fault: &Fault) -> Next {
        let cors = self.waiting.take().and_then(|waiting| waiting.form.cors);
        Form { cors, ..Form::CLOSING }.refuse(fault, &mut self.output);
        self.served = 0;
        self.input = Buffer::new();
        Next::Close { unread: true }
    }

    fn serve_one(&mut self) -> Result<Next, Fault> {
        let endpoint = self.endpoint;
        let most = endpoint.limit(Limit::MessageBytes);
        if let Some(waiting) = &mut self.waiting {
            let start = self.served + waiting.head_length;
            if waiting.body == Body::Chunked {
                // The limit comes before a later fault, as it would if the bytes came slowly.
                let complete = waiting.decoder.feed(&mut self.input, start);
                match waiting.decoder.promised() {
                    length if length > most => return Err(endpoint.body_too_long()),
                    length if complete? => waiting.body = Body::Length(length),
                    length if length > SMALL => {
                        return Ok(Next::Read(Need::RestOfBody(most)));
                    }
                    _ => return Ok(Next::Read(Need::RestOfBody(self.input.len() - self.served))),
                }
            } else if let Body::Length(length) = waiting.body
                && self.input.len() - start < length
            {
                return Ok(Next::Read(Need::RestOfBody(waiting.head_length + length)));
            }
        }

        let rest = &self.input[self.served..];
        if rest.is_empty() {
            return Ok(Next::Read(Need::Request));
        }
        // Some clients send a line break after a body. That is no part of the next request.
        if let [b'\r', b'\n', after @ ..] | [b'\n', after @ ..] = rest {
            self.served += rest.len() - after.len();
            return Ok(Next::Continue);
        }
        let head_bytes = endpoint.limit(Limit::HeadBytes);
        let Some(mut head) = Head::parse(&rest[..rest.len().min(head_bytes)])? else {
            if rest.len() >= head_bytes {
                let why =
                    endpoint.runtime.context.exceeded("the head is too long", Limit::HeadBytes);
                return Err(Fault::new(431, &why));
            }
            return Ok(Next::Read(Need::RestOfHead));
        };
        head.mcp.connection = self.origin.serial;

        let (admitted, mut form, body) = match self.waiting.take() {
            Some(waiting) => (Ok(waiting.route), waiting.form, waiting.body),
            None => {
                let mut form = Form::of(&head);
                let admitted = endpoint.admit(&head, self.origin, &mut form);
                (admitted, form, head.body)
            }
        };
        let (admitted, arrived) = match body {
            Body::Length(length) if length > most => {
                (admitted.and(Err(endpoint.body_too_long())), None)
            }
            Body::Length(length) => (admitted, rest[head.length..].get(..length)),
            Body::Chunked => (admitted, None),
        };
        form.keep_alive &= !endpoint.runtime.context.is_stopping();

        let exchange = match (admitted, arrived) {
            (Ok(route), Some(body)) => {
                endpoint.respond(&route, &head, body, self.origin, &mut form, &mut self.output)
            }
            (Ok(route), None) => {
                if head.get(Name::Expect).is_some_and(|value| is(value, "100-continue"))
                    && !head.is_http_1_0
                {
                    self.output.raw("HTTP/1.1 100 Continue\r\n\r\n");
                }
                let (head_length, decoder) = (head.length, Decoder::default());
                self.waiting = Some(Box::new(Waiting { route, form, head_length, body, decoder }));
                return Ok(Next::Continue);
            }
            (Err(fault), _) => {
                form.keep_alive &= arrived.is_some();
                form.refuse(&fault, &mut self.output);
                None
            }
        };
        self.requests += 1;
        self.served += arrived.map_or(rest.len(), |body| head.length + body.len());
        let next = match exchange {
            Some(exchange) => return Ok(Next::Drive(exchange, Box::new(form))),
            None if form.keep_alive => Next::Continue,
            None => Next::Close { unread: arrived.is_none() || self.served < self.input.len() },
        };
        if form.rest.bytes.is_empty() {
            return Ok(next);
        }
        self.rest = Some(Box::new((form.rest, next)));
        Ok(Next::Continue)
    }
}
