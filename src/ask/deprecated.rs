//! Sampling and roots: questions for the client rather than the user. Revision 2026-07-28
//! deprecates both.

use super::questions::{Ask, malformed, unaskable};
use crate::call::Capability;
use crate::entry::Message;
use crate::error::Result;
use crate::json::{Json, JsonBuf, Kind};

/// A request for a reply from the client's model.
#[doc(alias("CreateMessageRequest", "maxTokens"))]
#[derive(Clone, Debug)]
pub struct Sampling {
    messages: Vec<Message>,
    max_tokens: u32,
    system_prompt: String,
}

impl Sampling {
    /// A conversation to continue. Its content may be text, images or audio.
    pub fn new(messages: impl Into<Vec<Message>>, max_tokens: u32) -> Sampling {
        Sampling { messages: messages.into(), max_tokens, system_prompt: String::new() }
    }

    /// The system prompt to ask for.
    #[doc(alias = "systemPrompt")]
    pub fn system_prompt(self, system_prompt: impl Into<String>) -> Sampling {
        Sampling { system_prompt: system_prompt.into(), ..self }
    }
}

/// The reply of the client's model.
#[doc(alias("CreateMessageResult", "stopReason"))]
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Sampled {
    /// The text of its content.
    pub text: String,
    /// The model's name.
    pub model: String,
    /// The whole `CreateMessageResult`.
    pub result: JsonBuf,
}

/// A directory that the client works in.
#[doc(alias = "roots")]
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Root {
    /// A `file:` URI.
    pub uri: String,
    /// A name for people to read.
    pub name: Option<String>,
}

fn text(object: Json<'_>, key: &str) -> Option<String> {
    object.get(key)?.as_str().map(String::from)
}

impl Ask<'_> {
    /// Asks the client's model, with `sampling/createMessage`.
    #[doc(alias("sampling", "sampling/createMessage", "maxTokens", "stopReason"))]
    #[deprecated(note = "revision 2026-07-28 deprecates sampling; call a model's own API instead")]
    pub fn sample(&mut self, key: &str, sampling: &Sampling) -> Result<Sampled> {
        if sampling.messages.iter().any(|message| message.content.is_resource()) {
            return Err(unaskable(
                key,
                "text, images or audio; sampling takes no link or resource",
            ));
        }
        let revision = self.call.info().revision;
        let result = self.put(key, Capability::Sampling, &|out| {
            Message::write_all(&sampling.messages, revision, out);
            out.key("maxTokens").unsigned(sampling.max_tokens.into());
            out.text_member("systemPrompt", &sampling.system_prompt);
        })?;
        let content = result.get("content").ok_or_else(|| malformed(key, "`content`"))?;
        Ok(Sampled {
            text: content
                .items()
                .chain([content])
                .filter_map(|block| text(block, "text"))
                .collect(),
            model: text(result, "model").unwrap_or_default(),
            result: result.to_buf(),
        })
    }

    /// Asks for the client's roots, with `roots/list`.
    #[doc(alias = "roots/list")]
    #[deprecated(note = "revision 2026-07-28 deprecates roots; take paths as arguments instead")]
    pub fn roots(&mut self, key: &str) -> Result<Vec<Root>> {
        let roots = self.put(key, Capability::Roots, &|_| {})?.get("roots");
        let root = |root| Some(Root { uri: text(root, "uri")?, name: text(root, "name") });
        let list = roots.filter(|roots| roots.kind() == Kind::Array);
        list.and_then(|roots| roots.items().map(root).collect())
            .ok_or_else(|| malformed(key, "`roots`, each with a `uri`"))
    }
}
