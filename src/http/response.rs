//! Writing responses: whole, or as a stream of server-sent events.

use super::head::Head;
use crate::base64::hex_digit;
use crate::call::Streams;
use crate::json::Writer;
use crate::json::block::find_newline;
use crate::rpc::Fault;
use crate::server::Status;

/// What a request settled about the form of its response.
pub(super) struct Form {
    pub keep_alive: bool,
    pub is_http_1_0: bool,
    pub is_head: bool,
    /// Whether the response is a stream from the start.
    pub is_stream: bool,
    pub takes_json: bool,
    pub streams: Streams,
    /// The origin to give CORS headers to.
    pub cors: Option<&'static str>,
    /// Further header lines, each with its CRLF.
    pub headers: String,
    /// The end of a JSON body that is long enough to be sent from where it lies.
    pub rest: Writer,
}

impl Form {
    /// For a request that could not be read.
    pub const CLOSING: Form = Form {
        keep_alive: false,
        is_http_1_0: false,
        is_head: false,
        is_stream: false,
        takes_json: true,
        streams: Streams::Refused,
        cors: None,
        headers: String::new(),
        rest: Writer::new(),
    };

    #[inline]
    pub fn of(head: &Head<'_>) -> Form {
        let Head { keep_alive, is_http_1_0, takes_json, streams, .. } = *head;
        let is_head = head.method == "HEAD";
        Form { keep_alive, is_http_1_0, is_head, takes_json, streams, ..Form::CLOSING }
    }

    #[inline]
    fn start(&self, status: u16, out: &mut Writer) {
        out.raw(match status {
            200 => "HTTP/1.1 200 OK\r\n",
            202 => "HTTP/1.1 202 Accepted\r\n",
            204 => "HTTP/1.1 204 No Content\r\n",
            401 => "HTTP/1.1 401 Unauthorized\r\n",
            403 => "HTTP/1.1 403 Forbidden\r\n",
            404 => "HTTP/1.1 404 Not Found\r\n",
            405 => "HTTP/1.1 405 Method Not Allowed\r\n",
            406 => "HTTP/1.1 406 Not Acceptable\r\n",
            408 => "HTTP/1.1 408 Request Timeout\r\n",
            413 => "HTTP/1.1 413 Content Too Large\r\n",
            415 => "HTTP/1.1 415 Unsupported Media Type\r\n",
            429 => "HTTP/1.1 429 Too Many Requests\r\n",
            431 => "HTTP/1.1 431 Request Header Fields Too Large\r\n",
            503 => "HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\n",
            _ => "HTTP/1.1 400 Bad Request\r\n",
        });
        if !self.keep_alive {
            out.raw("connection: close\r\n");
        }
        if let Some(origin) = self.cors {
            out.raw("access-control-allow-origin: ").raw(origin).raw("\r\nvary: origin\r\n");
            out.raw(
                "access-control-expose-headers: mcp-session-id, www-authenticate, retry-after\r\n",
            );
        }
        if !self.headers.is_empty() {
            out.raw(&self.headers);
        }
    }

    pub fn empty(&self, status: u16, out: &mut Writer) {
        self.start(status, out);
        out.raw(if status == 204 { "\r\n" } else { "content-length: 0\r\n\r\n" });
    }

    #[inline]
    pub fn json(&self, Status(status): Status, body: &[u8], out: &mut Writer) {
        out.bytes.reserve(body.len() + 512);
        self.start(status, out);
        out.raw("content-type: application/json\r\ncontent-length: ")
            .digits((body.len() + self.rest.bytes.len()) as u64);
        out.bytes.append_part(*b"\r\n\r\n", 4);
        if !self.is_head {
            out.bytes.append(body);
        }
    }

    #[cold]
    pub fn refuse(&self, fault: &Fault, out: &mut Writer) {
        let mut body = Writer::new();
        fault.write(None, &mut body);
        self.json(Status::of(fault, true), body.as_bytes(), out);
    }

    /// A reply that is the whole response. It is plain JSON unless the client takes only streams.
    #[inline]
    pub fn reply(&self, status: Status, message: &[u8], out: &mut Writer) {
        if self.takes_json || status != Status::OK {
            return self.json(status, message, out);
        }
        self.start_stream(out);
        self.events(message, out);
        self.end_stream(out);
    }

    /// The length of a stream is not known, so HTTP/1.1 gets chunks and HTTP/1.0 a close.
    pub fn start_stream(&self, out: &mut Writer) {
        self.start(200, out);
        // Without the last of these, nginx holds events back.
        out.raw("content-type: text/event-stream\r\ncache-control: no-store\r\nx-accel-buffering: no\r\n");
        out.raw(if self.is_http_1_0 { "\r\n" } else { "transfer-encoding: chunked\r\n\r\n" });
    }

    /// An event for each line of `messages`.
    pub fn events(&self, mut messages: &[u8], out: &mut Writer) {
        let mut events = Writer::new();
        while !messages.is_empty() {
            let (line, rest) = messages.split_at(find_newline(messages).unwrap_or(messages.len()));
            events.raw("event: message\ndata: ").bytes.append(line);
            events.raw("\n\n");
            messages = rest.get(1..).unwrap_or_default();
        }
        if !events.bytes.is_empty() {
            self.chunk(events.as_bytes(), out);
        }
    }

    /// A comment, which keeps a quiet stream from looking dead.
    pub fn comment(&self, out: &mut Writer) {
        self.chunk(b": keep-alive\n\n", out);
    }

    pub fn end_stream(&self, out: &mut Writer) {
        self.chunk(b"", out);
    }

    fn chunk(&self, data: &[u8], out: &mut Writer) {
        if self.is_http_1_0 {
            return out.bytes.append(data);
        }
        // The length in hexadecimal, with no leading zero.
        for shift in (0..=data.len().checked_ilog2().unwrap_or(0) / 4).rev() {
            out.byte(hex_digit(data.len() >> (4 * shift)));
        }
        out.raw("\r\n").bytes.append(data);
        out.raw("\r\n");
    }
}
