//! The request line and headers (RFC 9112), reduced to what this server acts on.

use std::mem::MaybeUninit;

use crate::call::Streams;
use crate::join;
use crate::rpc::{Fault, code};
use crate::server::Headers;

const MOST_HEADERS: usize = 100;

/// The headers that may stand once.
#[derive(Clone, Copy)]
pub(super) enum Name {
    Host,
    ContentType,
    ContentLength,
    Version,
    Method,
    Subject,
    Session,
    Authorization,
    Origin,
    TransferEncoding,
    ContentEncoding,
    Expect,
    RequestHeaders,
}

/// In the order of [`Name`].
const NAMES: [&str; 13] = [
    "host",
    "content-type",
    "content-length",
    "mcp-protocol-version",
    "mcp-method",
    "mcp-name",
    "mcp-session-id",
    "authorization",
    "origin",
    "transfer-encoding",
    "content-encoding",
    "expect",
    "access-control-request-headers",
];

/// What reverse proxies and tunnels add.
const FORWARDING: [&str; 4] = ["forwarded", "x-forwarded-for", "x-forwarded-host", "x-real-ip"];

/// A number that is different for each of `NAMES`, in any case.
const fn slot(name: &[u8]) -> usize {
    let [.., last] = *name else { return 0 };
    (name.len() * 12 + (last & 31) as usize) % 64
}

fn find_name(name: &[u8]) -> Option<usize> {
    static INDEXES: [u8; 64] = {
        let (mut indexes, mut index) = ([u8::MAX; 64], 0);
        while index < NAMES.len() {
            let slot = &mut indexes[slot(NAMES[index].as_bytes())];
            assert!(*slot == u8::MAX, "two names share a slot; change the factor in `slot`");
            *slot = index as u8;
            index += 1;
        }
        indexes
    };
    let index = usize::from(INDEXES[slot(name)]);
    is(name, NAMES.get(index)?).then_some(index)
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Body {
    Length(usize),
    Chunked,
}

pub(super) struct Head<'a> {
    /// Its length in bytes.
    pub length: usize,
    pub method: &'a str,
    /// The target, without its query and closing slash.
    pub path: &'a [u8],
    pub is_http_1_0: bool,
    pub keep_alive: bool,
    /// Whether a proxy says that it sent this on for someone else.
    pub is_forwarded: bool,
    pub body: Body,
    pub takes_json: bool,
    pub streams: Streams,
    pub mcp: Headers<'a>,
    values: [Option<&'a [u8]>; NAMES.len()],
}

/// Compares with a lower-case word, in any case.
#[inline(always)]
pub(super) fn is(text: &[u8], word: &str) -> bool {
    #[inline(never)]
    fn folds_to(text: &[u8], word: &[u8]) -> bool {
        // Eight bytes at a time, ignoring the bit of case wherever the word has a letter.
        let same = |own: u64, wanted: u64| {
            (own ^ wanted) & !(wanted & wanted >> 1 & 0x2020_2020_2020_2020) == 0
        };
        let (Some(own_last), Some(last)) = (text.last_chunk(), word.last_chunk()) else {
            return text.iter().zip(word).all(|(&own, &wanted)| same(own.into(), wanted.into()));
        };
        let eights = text.as_chunks().0.iter().zip(word.as_chunks().0);
        eights.fold(
            same(u64::from_le_bytes(*own_last), u64::from_le_bytes(*last)),
            |all, (own, wanted)| all & same(u64::from_le_bytes(*own), u64::from_le_bytes(*wanted)),
        )
    }
    text.len() == word.len() && folds_to(text, word.as_bytes())
}

/// What stands before the first `mark`, trimmed, and what follows it.
pub(super) fn split(text: &[u8], mark: u8) -> (&[u8], &[u8]) {
    let end = text.iter().position(|&byte| byte == mark).unwrap_or(text.len());
    let (first, rest) = text.split_at(end);
    (first.trim_ascii(), rest.get(1..).unwrap_or_default())
}

fn items(list: &[u8]) -> impl Iterator<Item = &[u8]> {
    list.split(|&byte| byte == b',').map(<[u8]>::trim_ascii)
}

#[cold]
pub(super) fn bad(parts: &[&str]) -> Fault {
    Fault::of(400, &["bad HTTP request: ", &join(parts)])
}

impl<'a> Head<'a> {
    /// `None` if the head is not complete yet. After an error the connection must close, since the
    /// next request's start is not known.
    pub fn parse(bytes: &'a [u8]) -> Result<Option<Head<'a>>, Fault> {
        let mut room = [MaybeUninit::uninit(); MOST_HEADERS];
        let mut request = httparse::Request::new(&mut []);
        let length = match request.parse_with_uninit_headers(bytes, &mut room) {
            Ok(httparse::Status::Complete(length)) => length,
            Ok(httparse::Status::Partial) => return Ok(None),
            Err(httparse::Error::TooManyHeaders) => {
                return Err(Fault::of(431, &["over 100 headers"]));
            }
            Err(error) => return Err(bad(&[&error.to_string()])),
        };
        let mut head = Head {
            length,
            method: request.method.unwrap_or_default(),
            path: request.path.unwrap_or_default().as_bytes(),
            is_http_1_0: request.version == Some(0),
            keep_alive: request.version == Some(1),
            is_forwarded: false,
            body: Body::Length(0),
            takes_json: true,
            streams: Streams::Tolerated,
            mcp: Headers::default(),
            values: [None; NAMES.len()],
        };
        let mut any_accept = false;
        for &httparse::Header { name, value } in &*request.headers {
            let bytes = name.as_bytes();
            if let Some(index) = find_name(bytes) {
                if head.values[index].replace(value).is_some() {
                    let code =
                        if NAMES[index].starts_with("mcp") { code::HEADER_MISMATCH } else { 400 };
                    return Err(Fault::of(code, &["the header ", name, " stands twice"]));
                }
            } else if is(bytes, "accept") && !value.is_empty() {
                if !std::mem::replace(&mut any_accept, true) {
                    (head.takes_json, head.streams) = (false, Streams::Refused);
                }
                items(value).for_each(|range| head.accept(range));
            } else if is(bytes, "connection") {
                head.keep_alive &= !items(value).any(|option| is(option, "close"));
            } else if let Some((prefix, rest)) = name.split_at_checked("mcp-param-".len())
                && is(prefix.as_bytes(), "mcp-param-")
            {
                head.mcp.params.push((rest, value));
            } else {
                head.is_forwarded |= FORWARDING.iter().any(|own| is(bytes, own));
            }
        }
        head.mcp.version = head.get(Name::Version);
        head.mcp.method = head.get(Name::Method);
        head.mcp.name = head.get(Name::Subject);
        head.body = head.framing()?;
        head.read_target()?;
        Ok(Some(head))
    }

    #[inline(always)]
    pub fn get(&self, name: Name) -> Option<&'a [u8]> {
        self.values[name as usize]
    }

    fn accept(&mut self, range: &[u8]) {
        let (kind, parameters) = split(range, b';');
        let (name, weight) = split(parameters, b'=');
        if is(name, "q") && weight.iter().all(|byte| matches!(byte, b'0' | b'.')) {
            return;
        }
        let any = kind == b"*/*";
        self.takes_json |= any || is(kind, "application/json") || is(kind, "application/*");
        if is(kind, "text/event-stream") {
            self.streams = Streams::Wanted;
        } else if (any || is(kind, "text/*")) && self.streams == Streams::Refused {
            self.streams = Streams::Tolerated;
        }
    }

    /// Refuses whatever a proxy in front might frame differently.
    /// <https://www.rfc-editor.org/rfc/rfc9112#section-6.3>
    fn framing(&self) -> Result<Body, Fault> {
        match (self.get(Name::ContentLength), self.get(Name::TransferEncoding)) {
            (None, None) => Ok(Body::Length(0)),
            (Some(_), Some(_)) => Err(bad(&["both Content-Length and Transfer-Encoding"])),
            (None, Some(coding)) if is(coding, "chunked") && !self.is_http_1_0 => Ok(Body::Chunked),
            (None, Some(_)) => Err(bad(&["the only Transfer-Encoding is chunked, in HTTP/1.1"])),
            (Some(digits), None) if digits.is_empty() || !digits.iter().all(u8::is_ascii_digit) => {
                Err(bad(&["Content-Length is not a number"]))
            }
            (Some(digits), None) => {
                Ok(Body::Length(digits.iter().fold(0, |length: usize, digit| {
                    length.saturating_mul(10).saturating_add(usize::from(digit - b'0'))
                })))
            }
        }
    }

    /// A target may be a whole URL, whose host then overrides the Host header.
    fn read_target(&mut self) -> Result<(), Fault> {
        if self.get(Name::Host).is_none() && !self.is_http_1_0 {
            return Err(bad(&["no Host header"]));
        }
        let mut path = split(self.path, b'?').0;
        if let Some(rest) =
            split(path, b':').1.strip_prefix(b"//").filter(|_| !path.starts_with(b"/"))
        {
            let host = split(rest, b'/').0;
            self.values[Name::Host as usize] = Some(host);
            path = &rest[host.len()..];
        }
        self.path = path.strip_suffix(b"/").unwrap_or(path);
        Ok(())
    }
}
