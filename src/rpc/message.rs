//! Checking a message and noting where its members are, in one pass and without copying.

use super::{Fault, code};
use crate::json::{self, Json, Kind, Reader};

/// The members that are found while the message is checked.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Field {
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
    LogLevel,
    ProgressToken,
    TraceParent,
}

const FIELDS: usize = Field::TraceParent as usize + 1;

/// The field that `key` names inside `parent`, or at the top level.
#[inline(always)]
fn field(parent: Option<Field>, key: &str) -> Option<Field> {
    Some(match (parent, key) {
        (None, "jsonrpc") => Field::JsonRpc,
        (None, "id") => Field::Id,
        (None, "method") => Field::Method,
        (None, "params") => Field::Params,
        (None, "result") => Field::Result,
        (None, "error") => Field::Error,
        (Some(Field::Params), "name") => Field::Name,
        (Some(Field::Params), "uri") => Field::Uri,
        (Some(Field::Params), "arguments") => Field::Arguments,
        (Some(Field::Params), "inputResponses") => Field::InputResponses,
        (Some(Field::Params), "requestState") => Field::RequestState,
        (Some(Field::Params), "_meta") => Field::Meta,
        (Some(Field::Meta), "progressToken") => Field::ProgressToken,
        (Some(Field::Meta), "traceparent") => Field::TraceParent,
        (Some(Field::Meta), _) => match key.strip_prefix("io.modelcontextprotocol/")? {
            "protocolVersion" => Field::Version,
            "clientInfo" => Field::ClientInfo,
            "clientCapabilities" => Field::Capabilities,
            "logLevel" => Field::LogLevel,
            _ => return None,
        },
        _ => return None,
    })
}

/// Where each field stands in a message's text. An absent field ends at zero.
#[derive(Clone, Default)]
pub(crate) struct Spans([(u32, u32); FIELDS]);

impl Spans {
    pub fn set(&mut self, field: Field, start: usize, end: usize) {
        self.0[field as usize] = (start as u32, end as u32);
    }
}

/// A checked message and the places of its fields.
#[derive(Clone, Copy)]
pub(crate) struct Message<'a> {
    pub text: &'a str,
    pub spans: &'a Spans,
}

/// What a message is to JSON-RPC.
pub(crate) enum Role {
    Request,
    Notification,
    Response,
}

/// What a document holds.
pub(crate) enum Parsed<'a> {
    /// One object, with a key that it repeats: `id`, if that is among them.
    One(Message<'a>, Option<String>),
    Batch(Json<'a>),
}

impl<'a> Message<'a> {
    /// Checks a document. The caller has bounded its length, so that offsets fit 32 bits.
    pub fn parse(bytes: &'a [u8], depth: usize, spans: &'a mut Spans) -> Result<Parsed<'a>, Fault> {
        let invalid = |error: json::Error| {
            let hint = if error.is_too_deep() { " (--limit json-depth)" } else { "" };
            Fault::new(code::PARSE_ERROR, &format_args!("the message is not JSON: {error}{hint}"))
        };
        let text = json::decode(bytes).map_err(invalid)?;
        let mut scan = Scan { reader: Reader::new(text, depth), spans, repeated: None };
        if scan.reader.peek() == b'{' {
            scan.object(None).and_then(|()| scan.reader.end()).map_err(invalid)?;
            return Ok(Parsed::One(Message { text, spans: scan.spans }, scan.repeated));
        }
        let value = scan.reader.value().map_err(invalid)?;
        scan.reader.end().map_err(invalid)?;
        match value.kind() {
            Kind::Array => Ok(Parsed::Batch(value)),
            _ => Err(Fault::new(code::INVALID_REQUEST, &"a message must be a JSON object")),
        }
    }

    #[inline(always)]
    fn has(self, field: Field) -> bool {
        self.spans.0[field as usize].1 != 0
    }

    /// A field's value; `null` is read as absent.
    #[inline(always)]
    pub fn get(self, field: Field) -> Option<Json<'a>> {
        if self.has(field) { self.value(field) } else { None }
    }

    fn value(self, field: Field) -> Option<Json<'a>> {
        let (start, end) = self.spans.0[field as usize];
        let value = Json::checked(self.text.get(start as usize..end as usize)?);
        (!value.is_null()).then_some(value)
    }

    /// A field's type, which its first byte tells; `null` is read as absent.
    #[inline(always)]
    pub fn kind(self, field: Field) -> Option<Kind> {
        let (start, _) = self.spans.0[field as usize];
        let first = self.text.as_bytes().get(start as usize).filter(|_| self.has(field))?;
        Some(Kind::of(*first)).filter(|&kind| kind != Kind::Null)
    }

    /// A member of `params` that is not among the fields.
    pub fn param(self, key: &str) -> Result<Option<Json<'a>>, Fault> {
        member(self.get(Field::Params), key)
    }

    /// What the request is about: the URI of a resource, or the name of a tool or a prompt.
    pub fn subject(self) -> Option<Json<'a>> {
        let method = self.get(Field::Method)?.as_str()?;
        self.get(if method.starts_with("resources/") { Field::Uri } else { Field::Name })
    }

    /// The id, if it is one that a reply may carry.
    pub fn id(self) -> Option<Json<'a>> {
        self.get(Field::Id).filter(|&id| is_identifier(id))
    }

    /// The progress token, if it is one that a notification may carry.
    pub fn progress_token(self) -> Option<Json<'a>> {
        self.get(Field::ProgressToken).filter(|&token| is_identifier(token))
    }

    pub fn role(self) -> Result<Role, Fault> {
        let invalid = |why: &str| Err(Fault::new(code::INVALID_REQUEST, &why));
        if !self.has(Field::Method) && (self.has(Field::Result) || self.has(Field::Error)) {
            Ok(Role::Response)
        } else if !self.get(Field::JsonRpc).is_some_and(|version| version.is("2.0")) {
            invalid(r#"a message needs "jsonrpc": "2.0""#)
        } else if self.kind(Field::Method) != Some(Kind::String) {
            invalid(r#"a request needs a "method", as a string"#)
        } else if !self.has(Field::Id) {
            Ok(Role::Notification)
        } else if self.id().is_none() {
            invalid(r#"an "id" must be a string or an integer"#)
        } else {
            Ok(Role::Request)
        }
    }
}

/// The member of `object` with this key, refusing a key that stands twice.
pub(crate) fn member<'a>(object: Option<Json<'a>>, key: &str) -> Result<Option<Json<'a>>, Fault> {
    let mut found = object.unwrap_or(Json::EMPTY_OBJECT).members().filter(|(name, _)| *name == key);
    match (found.next(), found.next()) {
        (first, None) => Ok(first.map(|(_, value)| value).filter(|value| !value.is_null())),
        _ => Err(Fault::repeated_key(key)),
    }
}

impl Fault {
    /// Readers disagree on which of two equal keys counts, so a proxy could be shown one call and
    /// the server run another.
    pub fn repeated_key(key: &str) -> Fault {
        Fault::of(code::INVALID_REQUEST, &["the key \"", key, "\" stands twice"])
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
    repeated: Option<String>,
}

impl Scan<'_> {
    fn object(&mut self, parent: Option<Field>) -> Result<(), json::Error> {
        let mut more = self.reader.open(b'}')?;
        while more {
            let key_at = self.reader.position();
            let field = field(parent, &self.reader.key()?);
            let first = self.reader.peek();
            let start = self.reader.position();
            match field {
                Some(Field::Params | Field::Meta) if first == b'{' => self.object(field)?,
                _ => self.reader.skip_from(first)?,
            }
            if let Some(field) = field {
                if self.spans.0[field as usize].1 != 0 {
                    self.note_repeated(key_at);
                }
                self.spans.set(field, start, self.reader.position());
            }
            more = self.reader.more(b'}')?;
        }
        Ok(())
    }

    #[cold]
    fn note_repeated(&mut self, key_at: usize) {
        if self.repeated.as_deref() != Some("id") {
            self.repeated = Json::checked(self.reader.raw_at(key_at)).as_str().map(String::from);
        }
    }
}
