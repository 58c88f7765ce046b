//! The blocks that tool results and prompt messages are made of, and the contents of resources.

use super::meta::Meta;
use crate::json::Writer;
use crate::revision::Revision;
use crate::schema::Schema;

/// A side of the conversation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The person.
    User,
    /// The model.
    Assistant,
}

impl Role {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Role::User => "user",
            Role::Assistant => "assistant",
        }
    }
}

/// Hints on how a client should use some content or a resource.
#[derive(Clone, Copy, Debug, Default)]
pub struct Annotations<'a> {
    audience: &'a [Role],
    percent: Option<u8>,
    last_modified: &'a str,
}

impl<'a> Annotations<'a> {
    /// No hints.
    pub const fn new() -> Annotations<'a> {
        Annotations { audience: &[], percent: None, last_modified: "" }
    }

    /// Whom it is for.
    pub const fn audience(self, audience: &'a [Role]) -> Annotations<'a> {
        Annotations { audience, ..self }
    }

    /// How much it matters, from 0 (optional) to 1 (required), kept to two decimals.
    pub const fn priority(self, priority: f64) -> Annotations<'a> {
        Annotations { percent: Some((priority.clamp(0.0, 1.0) * 100.0 + 0.5) as u8), ..self }
    }

    /// When it last changed, in ISO 8601, such as `2027-01-02T15:00:00Z`.
    #[doc(alias = "lastModified")]
    pub const fn last_modified(self, last_modified: &'a str) -> Annotations<'a> {
        Annotations { last_modified, ..self }
    }

    pub(crate) fn write_member(&self, out: &mut Writer) {
        out.key("annotations").open_object();
        if !self.audience.is_empty() {
            out.key("audience").strings(self.audience.iter().map(|role| role.name()));
        }
        if let Some(percent) = self.percent {
            out.key("priority").number(f64::from(percent) / 100.0);
        }
        out.text_member("lastModified", self.last_modified).close_object();
    }
}

/// The text or bytes of a resource.
#[doc(alias = "ResourceContents")]
#[derive(Clone, Debug)]
pub struct Contents {
    body: Body,
    uri: String,
    mime_type: String,
    meta: Meta,
}

#[derive(Clone, Debug)]
enum Body {
    Text(String),
    Bytes(Vec<u8>),
    /// What was wrong with a value that JSON could not carry.
    Failed(String),
}

impl Contents {
    /// Text.
    pub fn text(text: impl Into<String>) -> Contents {
        Contents {
            body: Body::Text(text.into()),
            uri: String::new(),
            mime_type: String::new(),
            meta: Meta::default(),
        }
    }

    /// Bytes.
    #[doc(alias = "blob")]
    pub fn bytes(bytes: impl Into<Vec<u8>>) -> Contents {
        Contents { body: Body::Bytes(bytes.into()), ..Contents::text("") }
    }

    /// A value as JSON text, of type `application/json`. A NaN or an infinity in it fails the call.
    pub fn json(value: &impl Schema) -> Contents {
        let mut text = Writer::new();
        value.write(&mut text);
        let body = match text.failure() {
            Some(failure) => Body::Failed(failure.into()),
            None => Body::Text(text.to_text()),
        };
        Contents { body, ..Contents::text("") }.mime_type("application/json")
    }

    /// Its URI, where that is not the one that was read.
    pub fn uri(self, uri: impl Into<String>) -> Contents {
        Contents { uri: uri.into(), ..self }
    }

    /// Its MIME type, where that is not the one that the resource declares.
    #[doc(alias = "mimeType")]
    pub fn mime_type(self, mime_type: impl Into<String>) -> Contents {
        Contents { mime_type: mime_type.into(), ..self }
    }

    /// Adds a member to its `_meta`, such as the `ui` of an MCP App.
    ///
    /// # Panics
    ///
    /// On a key that [`Output::meta`](crate::Output::meta) would refuse.
    #[doc(alias = "_meta")]
    #[track_caller]
    pub fn meta(mut self, key: &str, value: &(impl Schema + ?Sized)) -> Contents {
        self.meta.add(key, value);
        self
    }

    /// `uri` and `mime_type` are used where it has none of its own.
    pub(crate) fn write(&self, uri: &str, mime_type: &str, out: &mut Writer) {
        out.open_object().key("uri").string(if self.uri.is_empty() { uri } else { &self.uri });
        let mime_type = if self.mime_type.is_empty() { mime_type } else { &self.mime_type };
        out.text_member("mimeType", mime_type);
        match &self.body {
            Body::Text(text) => out.key("text").string(text),
            Body::Bytes(bytes) => out.key("blob").base64(bytes),
            Body::Failed(failure) => out.key("text").fail(failure.clone()),
        };
        self.meta.write_member(out);
        out.close_object();
    }
}

/// One block of a tool's result or a prompt's message.
///
/// A client whose revision lacks audio or links is sent a line of text in their place.
#[doc(alias = "ContentBlock")]
#[derive(Clone, Debug)]
pub struct Content {
    block: Block,
    /// The `annotations` member as JSON, or empty.
    annotations: String,
    meta: Meta,
}

#[derive(Clone, Debug)]
enum Block {
    Text(String),
    Image(Vec<u8>, String),
    Audio(Vec<u8>, String),
    Link { uri: String, name: String, description: String, mime_type: String },
    Embedded(Contents),
}

impl Content {
    fn new(block: Block) -> Content {
        Content { block, annotations: String::new(), meta: Meta::default() }
    }

    /// Text.
    pub fn text(text: impl Into<String>) -> Content {
        Content::new(Block::Text(text.into()))
    }

    /// An image, from the bytes of its file.
    #[doc(alias = "ImageContent")]
    pub fn image(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Content {
        Content::new(Block::Image(bytes.into(), mime_type.into()))
    }

    /// A sound, from the bytes of its file.
    #[doc(alias = "AudioContent")]
    pub fn audio(bytes: impl Into<Vec<u8>>, mime_type: impl Into<String>) -> Content {
        Content::new(Block::Audio(bytes.into(), mime_type.into()))
    }

    /// A link to a resource that the client can read. The last two may be empty.
    #[doc(alias("resource_link", "ResourceLink"))]
    pub fn link(uri: &str, name: &str, description: &str, mime_type: &str) -> Content {
        let [uri, name, description, mime_type] =
            [uri, name, description, mime_type].map(Into::into);
        Content::new(Block::Link { uri, name, description, mime_type })
    }

    /// A resource, with its contents. Their MIME type defaults to `text/plain` or
    /// `application/octet-stream`.
    #[doc(alias = "EmbeddedResource")]
    pub fn resource(uri: impl Into<String>, contents: Contents) -> Content {
        Content::new(Block::Embedded(contents.uri(uri)))
    }

    /// Sets its annotations.
    pub fn annotations(self, annotations: Annotations<'_>) -> Content {
        let mut member = Writer::new();
        annotations.write_member(&mut member);
        Content { annotations: member.to_text(), ..self }
    }

    /// Adds a member to its `_meta`.
    ///
    /// # Panics
    ///
    /// On a key that [`Output::meta`](crate::Output::meta) would refuse.
    #[track_caller]
    #[doc(alias = "_meta")]
    pub fn meta(mut self, key: &str, value: &(impl Schema + ?Sized)) -> Content {
        self.meta.add(key, value);
        self
    }

    pub(crate) fn is_resource(&self) -> bool {
        matches!(self.block, Block::Link { .. } | Block::Embedded(_))
    }

    pub(crate) fn write(&self, revision: &Revision, out: &mut Writer) {
        fn text<'a>(text: &str, out: &'a mut Writer) -> &'a mut Writer {
            out.string("text").key("text").string(text)
        }
        out.open_object().key("type");
        match &self.block {
            Block::Text(own) => text(own, out),
            Block::Audio(_, mime_type) if !revision.audio => {
                text(&format!("({mime_type} audio, which this client cannot take)"), out)
            }
            Block::Link { uri, name, .. } if !revision.links => {
                text(&format!("{name}: {uri}"), out)
            }
            Block::Image(bytes, mime_type) | Block::Audio(bytes, mime_type) => {
                out.string(if let Block::Image(..) = self.block { "image" } else { "audio" });
                out.key("data").base64(bytes).key("mimeType").string(mime_type)
            }
            Block::Link { uri, name, description, mime_type } => {
                out.string("resource_link").key("uri").string(uri).key("name").string(name);
                out.text_member("description", description).text_member("mimeType", mime_type)
            }
            Block::Embedded(contents) => {
                let mime_type = match contents.body {
                    Body::Text(_) | Body::Failed(_) => "text/plain",
                    Body::Bytes(_) => "application/octet-stream",
                };
                contents.write("", mime_type, out.string("resource").key("resource"));
                &mut *out
            }
        };
        if !self.annotations.is_empty() {
            out.next().raw(&self.annotations);
        }
        self.meta.write_member(out);
        out.close_object();
    }
}

impl From<String> for Content {
    fn from(text: String) -> Content {
        Content::text(text)
    }
}

impl From<&str> for Content {
    fn from(text: &str) -> Content {
        Content::text(text)
    }
}
