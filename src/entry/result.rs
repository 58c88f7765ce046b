//! Turning what a tool returns into a result.

use super::Content;
use super::meta::Meta;
use crate::call::{Call, Reply, ResultType};
use crate::error::Cause;
use crate::error::{Error, Result};
use crate::json::{Json, Kind, Writer};
use crate::rpc::Fault;
use crate::schema::{Schema, Shape, Structured};

/// What a tool may return.
///
/// | Type | Result |
/// |---|---|
/// | `String`, `&str` | Text |
/// | A struct with `#[derive(Schema)]`, or a map | `structuredContent`, its `outputSchema` and a text copy |
/// | Any other [`Schema`] | The same, as the member `result` of an object |
/// | [`Content`], `Vec<Content>`, [`Output`] | That content |
/// | `()` | No content |
/// | `Result<T, E>` | `T`, or the error's text with `isError` |
#[diagnostic::on_unimplemented(
    message = "a tool cannot return `{Self}`",
    note = "return text, a struct with `#[derive(mcplet::Schema)]`, `Content`, `Output`, `()`, or a `Result` of one",
    note = "a type of your own needs that derive inside a `Result`, `Vec` or `Option` too, and an error needs `Display`",
    note = "for a type with serde's and schemars' derives, turn on mcplet's feature `serde` and return `mcplet::Serde<T>`"
)]
#[doc(alias("structuredContent", "outputSchema", "isError"))]
pub trait ToolResult {
    #[doc(hidden)]
    const OUTPUT: Option<&'static Shape> = None;
    #[doc(hidden)]
    const CAN_STRUCTURE: bool = Self::OUTPUT.is_some();

    #[doc(hidden)]
    fn into_reply(self, call: &Call) -> Result<Reply>;
}

const fn is_text<T: Schema>() -> bool {
    !T::OPTIONAL && matches!(T::SHAPE, Shape::String | Shape::Parsed)
}

const OPEN_TEXT: &str = r#""content":[{"type":"text","text":"#;

impl<T: Schema> ToolResult for T {
    const OUTPUT: Option<&'static Shape> =
        if is_text::<T>() { None } else { Some(Structured::<T>::SHAPE) };

    #[inline]
    fn into_reply(self, _: &Call) -> Result<Reply> {
        if const { !is_text::<T>() } {
            return structured_reply(&|out| Structured::write(&self, out));
        }
        let mut reply = Reply::default();
        self.write(reply.members.raw(OPEN_TEXT));
        reply.members.literal(b"}]");
        self.recycle();
        Ok(reply)
    }
}

fn structured_reply(write: &dyn Fn(&mut Writer)) -> Result<Reply> {
    let mut object = Writer::new();
    write(&mut object);
    let mut reply = Reply::default();
    reply.members.raw(OPEN_TEXT).quote(object.as_bytes()).raw("}]");
    add_structured(&object, reply)
}

/// Fails the call if the writer of a part of its result met a value that JSON cannot carry.
pub(super) fn check_written(failure: Option<&str>) -> Result<()> {
    failure.map_or(Ok(()), |failure| Err(format!("the result {failure}").into()))
}

fn add_structured(object: &Writer, mut reply: Reply) -> Result<Reply> {
    check_written(object.failure())?;
    reply.members.quoted_key(r#""structuredContent":"#).append(object);
    Ok(reply)
}

impl<T: ToolResult, E: Into<Error>> ToolResult for Result<T, E> {
    const OUTPUT: Option<&'static Shape> = T::OUTPUT;
    const CAN_STRUCTURE: bool = T::CAN_STRUCTURE;

    #[inline]
    fn into_reply(self, call: &Call) -> Result<Reply> {
        self.map_err(Into::into)?.into_reply(call)
    }
}

impl ToolResult for () {
    fn into_reply(self, _: &Call) -> Result<Reply> {
        let mut reply = Reply::default();
        reply.members.raw(r#""content":[]"#);
        Ok(reply)
    }
}

impl ToolResult for Content {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        vec![self].into_reply(call)
    }
}

impl ToolResult for Vec<Content> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        let mut reply = Reply::default();
        reply.members.key("content").open_array();
        self.iter().for_each(|content| content.write(call.info().revision, &mut reply.members));
        check_written(reply.members.close_array().failure())?;
        Ok(reply)
    }
}

/// A tool's result put together by hand.
#[doc(alias = "CallToolResult")]
#[derive(Debug, Default)]
pub struct Output {
    content: Vec<Content>,
    structured: Option<Writer>,
    meta: Meta,
    failed: bool,
}

impl Output {
    /// A result of one text.
    pub fn text(text: impl Into<String>) -> Output {
        Output::default().with(Content::text(text))
    }

    /// A result of `structuredContent` and its text copy.
    #[doc(alias = "structuredContent")]
    pub fn structured(value: &impl Schema) -> Output {
        let mut object = Writer::new();
        Structured::write(value, &mut object);
        Output::of_object(object)
    }

    /// Like [`structured`](Output::structured), for a type with nanoserde's `SerJson`. What that
    /// writes is checked: it fails unless it is a valid JSON object, which a NaN or a map with
    /// integer keys is not.
    pub fn serialized(value: &impl nanoserde::SerJson) -> Result<Output> {
        Output::json(Json::parse(&value.serialize_json())?)
    }

    /// Like [`structured`](Output::structured), for JSON from elsewhere. It must be an object.
    pub fn json(value: Json<'_>) -> Result<Output> {
        if value.kind() != Kind::Object {
            return Err("structured content must be a JSON object".into());
        }
        let mut object = Writer::new();
        object.json(value);
        Ok(Output::of_object(object))
    }

    fn of_object(object: Writer) -> Output {
        let copy = Output::text(object.to_text());
        Output { structured: Some(object), ..copy }
    }

    /// Adds content.
    pub fn with(mut self, content: Content) -> Output {
        self.content.push(content);
        self
    }

    /// Adds a member to the result's `_meta`. A NaN or an infinity in it fails the call.
    ///
    /// # Panics
    ///
    /// If the key is not of the form `name` or `com.example/name`, stands already, or is the
    /// runtime's own `io.modelcontextprotocol/serverInfo`.
    #[doc(alias = "_meta")]
    #[track_caller]
    pub fn meta(mut self, key: &str, value: &(impl Schema + ?Sized)) -> Output {
        self.meta.add(key, value);
        self
    }

    /// Sets `isError`.
    #[doc(alias = "isError")]
    pub fn failed(self) -> Output {
        Output { failed: true, ..self }
    }
}

impl ToolResult for Output {
    const CAN_STRUCTURE: bool = true;

    fn into_reply(self, call: &Call) -> Result<Reply> {
        let kind = if self.failed { ResultType::Failed } else { ResultType::Complete };
        let mut reply = Reply { kind, ..self.content.into_reply(call)? };
        check_written(self.meta.failure.as_deref())?;
        if !self.meta.members.is_empty() {
            reply.meta.get_or_insert_default().raw(&self.meta.members);
        }
        match &self.structured {
            Some(object) => add_structured(object, reply),
            None if call.info().entry.has_output_schema && !self.failed => Err(Error::internal(
                "the tool has an output schema, but gave no structured content",
            )),
            None => Ok(reply),
        }
    }
}

/// How a tool's error reaches the client: as a result that the model reads, where it can.
#[cold]
pub(crate) fn tool_error_reply(error: Error) -> Result<Reply, Fault> {
    let mut reply = Reply { kind: ResultType::Failed, ..Reply::default() };
    reply.members.raw(OPEN_TEXT).string(error.message()).raw("}]");
    match error.into_cause() {
        Cause::Protocol(fault) => Err(fault),
        _ => Ok(reply),
    }
}
