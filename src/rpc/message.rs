//! Checking a message and noting where its members are, in one pass and without copying.

use super::fault::{Fault, FaultKind};
use crate::json::{self, Json, Kind, Reader, Text};

/// The members that are found while the message is checked. Every message pays for each, so those
/// that few servers read are looked up when they are wanted.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Member {
    JsonRpc,
    Id,
    Method,
    Params,
    Result,
    Error,
    Name,
    Uri,
    Arguments,
    InputResponses,
    RequestState,
    Meta,
    Version,
    ClientInfo,
    Capabilities,
    ProgressToken,
}

const MEMBERS: usize = Member::ProgressToken as usize + 1;

/// The member that `key` names inside `parent`, or at the top level.
#[inline(always)]
fn known_member(parent: Option<Member>, key: &str) -> Option<Member> {
    Some(match (parent, key) {
        (None, "jsonrpc") => Member::JsonRpc,
        (None, "id") => Member::Id,
        (None, "method") => Member::Method,
        (None, "params") => Member::Params,
        (None, "result") => Member::Result,
        (None, "error") => Member::Error,
        (Some(Member::Params), "name") => Member::Name,
        (Some(Member::Params), "uri") => Member::Uri,
        (Some(Member::Params), "arguments") => Member::Arguments,
        (Some(Member::Params), "inputResponses") => Member::InputResponses,
        (Some(Member::Params), "requestState") => Member::RequestState,
        (Some(Member::Params), "_meta") => Member::Meta,
        (Some(Member::Meta), "progressToken") => Member::ProgressToken,
        (Some(Member::Meta), _) => match key.strip_prefix("io.modelcontextprotocol/")? {
            "protocolVersion" => Member::Version,
            "clientInfo" => Member::ClientInfo,
            "clientCapabilities" => Member::Capabilities,
            _ => return None,
        },
        _ => return None,
    })
}

/// Where each member stands in a message's text. An absent member ends at zero.
#[derive(Default)]
pub(crate) struct Spans {
    starts: [u32; MEMBERS],
    ends: [u32; MEMBERS],
}

impl Spans {
    pub fn set(&mut self, member: Member, start: usize, end: usize) {
        (self.starts[member as usize], self.ends[member as usize]) = (start as u32, end as u32);
    }

    /// Each half is short enough to be copied with no loop.
    #[inline]
    pub fn copy_from(&mut self, other: &Spans) {
        self.starts = other.starts;
        self.ends = other.ends;
    }
}

/// A checked message and the places of its members.
#[derive(Clone, Copy)]
pub(crate) struct RpcMessage<'a> {
    pub text: &'a str,
    pub spans: &'a Spans,
}

/// What a message is to JSON-RPC.
pub(crate) enum MessageKind {
    Request,
    Notification,
    Response,
}

/// What a document holds.
pub(crate) enum Parsed<'a> {
    /// One object, with a key that it repeats: `id`, if that is among them.
    One(RpcMessage<'a>, Option<String>),
    Batch(Json<'a>),
}

impl<'a> RpcMessage<'a> {
    /// Checks a document. The caller has bounded its length, so that offsets fit 32 bits.
    pub fn parse(bytes: &'a [u8], depth: usize, spans: &'a mut Spans) -> Result<Parsed<'a>, Fault> {
        let invalid = |error: json::Error| {
            let hint = if error.is_too_deep() { " (--limit json-depth)" } else { "" };
            Fault::new(FaultKind::Parse, format!("the message is not JSON: {error}{hint}"))
        };
        let text = json::decode(bytes).map_err(invalid)?;
        let mut scan = Scan { reader: Reader::new(text, depth), spans, repeated_at: None };
        if scan.reader.peek() == b'{' {
            scan.object(None).and_then(|()| scan.reader.end()).map_err(invalid)?;
            let key = |at| Json::checked(scan.reader.raw_at(at)).as_str().map(String::from);
            let repeated = scan.repeated_at.and_then(key);
            return Ok(Parsed::One(RpcMessage { text, spans: scan.spans }, repeated));
        }
        let value = scan.reader.value().map_err(invalid)?;
        scan.reader.end().map_err(invalid)?;
        match value.kind() {
            Kind::Array => Ok(Parsed::Batch(value)),
            _ => Err(Fault::request("a message must be a JSON object")),
        }
    }

    #[inline(always)]
    fn has(self, member: Member) -> bool {
        self.spans.ends[member as usize] != 0
    }

    /// A member's value; `null` is read as absent.
    #[inline(always)]
    pub fn get(self, member: Member) -> Option<Json<'a>> {
        if self.has(member) { self.value(member) } else { None }
    }

    fn value(self, member: Member) -> Option<Json<'a>> {
        let (start, end) = (self.spans.starts[member as usize], self.spans.ends[member as usize]);
        let value = Json::checked(self.text.get(start as usize..end as usize)?);
        (!value.is_null()).then_some(value)
    }

    /// A member's type, which its first byte tells; `null` is read as absent.
    #[inline(always)]
    pub fn kind(self, member: Member) -> Option<Kind> {
        let start = self.spans.starts[member as usize];
        let first = self.text.as_bytes().get(start as usize).filter(|_| self.has(member))?;
        Some(Kind::of(*first)).filter(|&kind| kind != Kind::Null)
    }

    /// A member of `params` that is not a [`Member`].
    pub fn param(self, key: &str) -> Result<Option<Json<'a>>, Fault> {
        unique_member(self.get(Member::Params), key)
    }

    /// A member of `_meta` that is not a [`Member`].
    pub fn meta(self, key: &str) -> Result<Option<Json<'a>>, Fault> {
        unique_member(self.get(Member::Meta), key)
    }

    /// The W3C trace context.
    pub fn traceparent(self) -> Option<Text<'a>> {
        self.meta("traceparent").ok()??.as_str()
    }

    /// What the request is about: the URI of a resource, or the name of a tool or a prompt.
    pub fn subject(self) -> Option<Json<'a>> {
        let method = self.get(Member::Method)?.as_str()?;
        self.get(if method.starts_with("resources/") { Member::Uri } else { Member::Name })
    }

    /// The id, if it is one that a reply may carry.
    pub fn id(self) -> Option<Json<'a>> {
        self.get(Member::Id).filter(|&id| is_identifier(id))
    }

    /// The progress token, if it is one that a notification may carry.
    pub fn progress_token(self) -> Option<Json<'a>> {
        self.get(Member::ProgressToken).filter(|&token| is_identifier(token))
    }

    pub fn classify(self) -> Result<MessageKind, Fault> {
        let invalid = |why: &str| Err(Fault::request(why));
        if !self.has(Member::Method) && (self.has(Member::Result) || self.has(Member::Error)) {
            Ok(MessageKind::Response)
        } else if !self.get(Member::JsonRpc).is_some_and(|version| version.is("2.0")) {
            invalid(r#"a message needs "jsonrpc": "2.0""#)
        } else if self.kind(Member::Method) != Some(Kind::String) {
            invalid(r#"a request needs a "method", as a string"#)
        } else if !self.has(Member::Id) {
            Ok(MessageKind::Notification)
        } else if self.id().is_none() {
            invalid(r#"an "id" must be a string or an integer"#)
        } else {
            Ok(MessageKind::Request)
        }
    }
}

/// The member of `object` with this key, refusing a key that stands twice.
pub(crate) fn unique_member<'a>(
    object: Option<Json<'a>>,
    key: &str,
) -> Result<Option<Json<'a>>, Fault> {
    let mut found = object.unwrap_or(Json::EMPTY_OBJECT).members().filter(|(name, _)| *name == key);
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(_, value)| value).filter(|value| !value.is_null())),
        _ => Err(Fault::repeated_key(key)),
    }
}

fn is_identifier(value: Json<'_>) -> bool {
    value.kind() == Kind::String
        || value.raw().bytes().all(|byte| byte.is_ascii_digit())
        || value.as_decimal().is_some_and(|number| number.exponent >= 0)
}

struct Scan<'a> {
    reader: Reader<'a>,
    spans: &'a mut Spans,
    /// Where a key stands for the second time.
    repeated_at: Option<usize>,
}

impl Scan<'_> {
    fn object(&mut self, parent: Option<Member>) -> Result<(), json::Error> {
        let mut more = self.reader.open(b'}')?;
        while more {
            let key_at = self.reader.position();
            let member = known_member(parent, &self.reader.key()?);
            let first = self.reader.peek();
            let start = self.reader.position();
            match member {
                Some(Member::Params | Member::Meta) if first == b'{' => self.object(member)?,
                _ => self.reader.skip_from(first)?,
            }
            if let Some(member) = member {
                if self.spans.ends[member as usize] != 0
                    && (member == Member::Id || self.repeated_at.is_none())
                {
                    self.repeated_at = Some(key_at);
                }
                self.spans.set(member, start, self.reader.position());
            }
            more = self.reader.more(b'}')?;
        }
        Ok(())
    }
}
