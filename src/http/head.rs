//! A request's method, path and headers, reduced to what this server acts on.

use super::response::Rejection;
use crate::call::Streams;
use crate::rpc::{Fault, FaultKind};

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

pub(crate) struct Head<'a> {
    pub method: &'a str,
    /// The target, without its query and closing slash.
    pub(super) path: &'a [u8],
    /// Whether `Connection` says `close`.
    pub(super) asks_to_close: bool,
    /// Whether a proxy says that it sent this on for someone else.
    pub(super) is_forwarded: bool,
    has_accept: bool,
    pub(super) takes_json: bool,
    pub(super) streams: Streams,
    /// Each `Mcp-Param-*` header: the rest of its name, and its value.
    pub(super) params: Vec<(&'a str, &'a [u8])>,
    /// The headers that the author has asked to see.
    pub(super) passed: Vec<(&'a str, &'a str)>,
    values: [Option<&'a [u8]>; NAMES.len()],
}

/// Compares with a lower-case word, in any case.
#[inline(always)]
pub(super) fn is(text: &[u8], word: &str) -> bool {
    #[inline(never)]
    fn folds_to(text: &[u8], word: &[u8]) -> bool {
        // Several bytes at a time, ignoring the bit of case wherever the word has a letter.
        let same = |own: u64, wanted: u64| {
            (own ^ wanted) & !(wanted & wanted >> 1 & 0x2020_2020_2020_2020) == 0
        };
        let eights = |own: &[u8; 8], wanted: &[u8; 8]| {
            same(u64::from_le_bytes(*own), u64::from_le_bytes(*wanted))
        };
        let (Some(own_last), Some(last)) = (text.last_chunk(), word.last_chunk()) else {
            return text.iter().zip(word).all(|(&own, &wanted)| same(own.into(), wanted.into()));
        };
        let (own, wanted) = (&text[..text.len() - 1], &word[..word.len() - 1]);
        eights(own_last, last)
            && own.as_chunks().0.iter().zip(wanted.as_chunks().0).all(|(a, b)| eights(a, b))
    }
    // Most words of one length differ in their first byte already.
    let initial = |bytes: &[u8]| bytes.first().map(|byte| byte | 0x20);
    let word = word.as_bytes();
    text.len() == word.len() && initial(text) == initial(word) && folds_to(text, word)
}

/// Whether a `Content-Type`, or an item of `Accept`, is of this type, whatever its parameters.
#[inline(always)]
pub(super) fn has_type(value: &[u8], kind: &str) -> bool {
    value.split_at_checked(kind.len()).is_some_and(|(own, rest)| {
        is(own, kind) && matches!(rest.trim_ascii_start(), [] | [b';', ..])
    })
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

/// Whether an item of `Accept` has the weight zero.
fn is_refused(range: &[u8]) -> bool {
    let weight = range.iter().rev().take_while(|byte| matches!(byte, b'0' | b'.')).count();
    let Some(rest) = range[..range.len() - weight].trim_ascii_end().strip_suffix(b"=") else {
        return false;
    };
    matches!(rest.trim_ascii_end(), [rest @ .., b'q' | b'Q'] if rest.trim_ascii_end().ends_with(b";"))
}

#[cold]
fn repeated(name: &str) -> Rejection {
    let message = format!("the header {name} stands twice");
    match name.get(..4) {
        Some(start) if start.eq_ignore_ascii_case("mcp-") => {
            Fault::new(FaultKind::HeaderMismatch, message).into()
        }
        _ => Rejection::new(400, message),
    }
}

impl<'a> Head<'a> {
    /// A head with nothing in it. It is large, so it is [read](Head::read) in place.
    #[inline]
    pub fn empty() -> Head<'a> {
        Head {
            method: "",
            path: b"",
            asks_to_close: false,
            is_forwarded: false,
            has_accept: false,
            takes_json: true,
            streams: Streams::Tolerated,
            params: Vec::new(),
            passed: Vec::new(),
            values: [None; NAMES.len()],
        }
    }

    /// `target` may have a query, and may be a whole URL, whose host then overrides `Host`.
    /// `passed` are the names of the headers to keep for calls, in lower case.
    #[inline]
    pub fn read(
        &mut self,
        method: &'a str,
        target: &'a str,
        headers: impl Iterator<Item = (&'a str, &'a [u8])>,
        passed: &[String],
    ) -> Result<(), Rejection> {
        for (name, value) in headers {
            self.add(name, value)?;
            if passed.iter().any(|wanted| name.eq_ignore_ascii_case(wanted)) {
                self.pass(name, value)?;
            }
        }
        let mut path = split(target.as_bytes(), b'?').0;
        if !path.starts_with(b"/")
            && let Some(rest) = split(path, b':').1.strip_prefix(b"//")
        {
            let host = split(rest, b'/').0;
            self.set_host(host);
            path = &rest[host.len()..];
        }
        (self.method, self.path) = (method, path.strip_suffix(b"/").unwrap_or(path));
        Ok(())
    }

    /// The host that the target names, which overrides `Host`.
    pub(super) fn set_host(&mut self, host: &'a [u8]) {
        self.values[Name::Host as usize] = Some(host);
    }

    #[inline]
    fn add(&mut self, name: &'a str, value: &'a [u8]) -> Result<(), Rejection> {
        let bytes = name.as_bytes();
        if let Some(index) = find_name(bytes) {
            if self.values[index].replace(value).is_some() {
                return Err(repeated(name));
            }
        } else if is(bytes, "accept") && !value.is_empty() {
            if !std::mem::replace(&mut self.has_accept, true) {
                (self.takes_json, self.streams) = (false, Streams::Refused);
            }
            items(value).for_each(|range| self.accept(range));
        } else if is(bytes, "connection") {
            self.asks_to_close |= items(value).any(|option| is(option, "close"));
        } else if let Some((prefix, rest)) = name.split_at_checked("mcp-param-".len())
            && is(prefix.as_bytes(), "mcp-param-")
        {
            self.params.push((rest, value));
        } else {
            self.is_forwarded |= FORWARDING.iter().any(|own| is(bytes, own));
        }
        Ok(())
    }

    /// One that stands twice is refused, since a proxy may have checked the other.
    #[cold]
    fn pass(&mut self, name: &'a str, value: &'a [u8]) -> Result<(), Rejection> {
        if self.passed.iter().any(|(other, _)| other.eq_ignore_ascii_case(name)) {
            return Err(repeated(name));
        }
        let value = str::from_utf8(value)
            .map_err(|_| Rejection::bad_request(format!("the header {name} is not UTF-8")))?;
        self.passed.push((name, value));
        Ok(())
    }

    #[inline(always)]
    pub(super) fn get(&self, name: Name) -> Option<&'a [u8]> {
        self.values[name as usize]
    }

    fn accept(&mut self, range: &[u8]) {
        if is_refused(range) {
            return;
        }
        if has_type(range, "application/json") || has_type(range, "application/*") {
            self.takes_json = true;
        } else if has_type(range, "text/event-stream") {
            self.streams = Streams::Wanted;
        } else if has_type(range, "*/*") || has_type(range, "text/*") {
            self.takes_json |= range.starts_with(b"*");
            if self.streams == Streams::Refused {
                self.streams = Streams::Tolerated;
            }
        }
    }
}
