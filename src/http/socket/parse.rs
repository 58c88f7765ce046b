//! The request line and headers (RFC 9112), and how they frame the body.

use std::mem::MaybeUninit;

use crate::http::head::{Head, Name, is};
use crate::http::response::Rejection;

const MOST_HEADERS: usize = 100;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    Length(usize),
    Chunked,
}

pub(super) struct ParsedHead {
    /// In bytes.
    pub length: usize,
    pub body: Body,
    pub is_http_1_0: bool,
}

/// Fills `head`. `None` if it is not complete yet. After an error the connection must close, since the next
/// request's start is not known.
#[inline]
pub(super) fn parse<'a>(
    bytes: &'a [u8],
    passed: &[String],
    head: &mut Head<'a>,
) -> Result<Option<ParsedHead>, Rejection> {
    let mut room = [MaybeUninit::uninit(); MOST_HEADERS];
    let mut request = httparse::Request::new(&mut []);
    let length = match request.parse_with_uninit_headers(bytes, &mut room) {
        Ok(httparse::Status::Complete(length)) => length,
        Ok(httparse::Status::Partial) => return Ok(None),
        Err(httparse::Error::TooManyHeaders) => {
            return Err(Rejection::new(431, "over 100 headers"));
        }
        Err(error) => return Err(Rejection::bad_request(error)),
    };
    let headers = request.headers.iter().map(|header| (header.name, header.value));
    head.read(
        request.method.unwrap_or_default(),
        request.path.unwrap_or_default(),
        headers,
        passed,
    )?;
    let is_http_1_0 = request.version == Some(0);
    let body = framing(head, is_http_1_0).map_err(Rejection::bad_request)?;
    if head.get(Name::Host).is_none() && !is_http_1_0 {
        return Err(Rejection::bad_request("no Host header"));
    }
    Ok(Some(ParsedHead { length, body, is_http_1_0 }))
}

/// Refuses whatever a proxy in front might frame differently.
/// <https://www.rfc-editor.org/rfc/rfc9112#section-6.3>
#[inline]
fn framing(head: &Head<'_>, is_http_1_0: bool) -> Result<Body, &'static str> {
    match (head.get(Name::ContentLength), head.get(Name::TransferEncoding)) {
        (None, None) => Ok(Body::Length(0)),
        (Some(_), Some(_)) => Err("both Content-Length and Transfer-Encoding"),
        (None, Some(coding)) if is(coding, "chunked") && !is_http_1_0 => Ok(Body::Chunked),
        (None, Some(_)) => Err("the only Transfer-Encoding is chunked, in HTTP/1.1"),
        (Some(digits), None) if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) => {
            Err("Content-Length is not a number")
        }
        (Some(digits), None) => {
            let add = |length: usize, digit: &u8| {
                length.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
            };
            Ok(Body::Length(digits.iter().fold(0, add)))
        }
    }
}
