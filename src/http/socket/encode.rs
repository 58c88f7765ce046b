//! Writing the pieces of a response as HTTP/1.1.

use std::cell::RefCell;

use crate::http::response::{Content, Piece, ResponseHead};
use crate::json::Writer;
use crate::server::Outbox;
use crate::text::DateTime;

/// How a request wants its response framed.
#[derive(Clone, Copy, Default)]
pub(super) struct Encoding {
    pub keep_alive: bool,
    pub is_http_1_0: bool,
    /// The method is HEAD, so no body is sent.
    pub is_head: bool,
}

thread_local! {
    /// A second, and its `Date` header line.
    static DATE: RefCell<(u64, String)> = const { RefCell::new((u64::MAX, String::new())) };
}

/// <https://www.rfc-editor.org/rfc/rfc9110#section-5.6.7>
fn date_line(seconds: u64) -> String {
    let DateTime { year, month, day, hour, minute, second } = DateTime::from_unix(seconds);
    let weekday =
        ["Thu", "Fri", "Sat", "Sun", "Mon", "Tue", "Wed"][(seconds / 86_400 % 7) as usize];
    let months =
        ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let month = months[usize::from(month) - 1];
    format!("date: {weekday}, {day:02} {month} {year} {hour:02}:{minute:02}:{second:02} GMT\r\n")
}

#[inline]
fn status_line(status: u16) -> &'static str {
    match status {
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
        503 => "HTTP/1.1 503 Service Unavailable\r\n",
        _ => "HTTP/1.1 400 Bad Request\r\n",
    }
}

impl Encoding {
    /// Moves a piece to the end of `out`, which has no tail. `now` is in milliseconds since 1970.
    ///
    /// The length of a stream is not known, so HTTP/1.1 gets chunks and HTTP/1.0 a close.
    #[inline]
    pub fn write(self, piece: &mut Piece, now: u64, out: &mut Outbox) {
        let Piece { head, body, is_last } = piece;
        out.text.bytes.reserve(body.text.bytes.len() + 512);
        let is_stream = head.as_ref().is_none_or(|head| head.content == Content::Events);
        let is_chunked = is_stream && !self.is_http_1_0;
        if let Some(head) = &head {
            self.write_head(head, now, &mut out.text);
            if is_chunked {
                out.text.raw("transfer-encoding: chunked\r\n");
            } else if !is_stream && head.status != 204 {
                out.text.literal(b"content-length: ").digits(body.len() as u64).literal(b"\r\n");
            }
            out.text.literal(b"\r\n");
        }
        if self.is_head {
            return;
        }
        let is_chunk = is_chunked && body.len() > 0;
        if is_chunk {
            out.text.raw(&format!("{:x}\r\n", body.len()));
        }
        out.text.append(&body.text);
        std::mem::swap(&mut out.tail, &mut body.tail);
        if is_chunk {
            out.end().raw("\r\n");
        }
        if is_chunked && *is_last {
            out.end().raw("0\r\n\r\n");
        }
    }

    #[inline]
    fn write_head(self, head: &ResponseHead, now: u64, out: &mut Writer) {
        out.raw(status_line(head.status));
        DATE.with_borrow_mut(|(second, line)| {
            if *second != now / 1000 {
                (*second, *line) = (now / 1000, date_line(now / 1000));
            }
            out.raw(line);
        });
        if !self.keep_alive {
            out.raw("connection: close\r\n");
        }
        head.each_header(|name, value| {
            out.raw(name).literal(b": ").raw(value).literal(b"\r\n");
        });
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_date_is_spelt_as_rfc_9110_has_it() {
        assert_eq!(super::date_line(784_111_777), "date: Sun, 06 Nov 1994 08:49:37 GMT\r\n");
    }
}
