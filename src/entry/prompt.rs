//! Declaring a prompt.

use super::result::check_written;
use super::{Content, Entry, List, Role, Start, common_options};
use crate::call::{Call, Reply};
use crate::constant::fail;
use crate::error::{Error, Result};
use crate::json::Writer;
use crate::revision::Revision;
use crate::schema::Shape;

/// Messages that a user can choose to send. [`#[prompt]`](macro@crate::prompt) makes one as
/// `NAME::PROMPT`, and each of its options calls the method of that name.
#[derive(Clone, Copy)]
pub struct Prompt(pub(crate) Entry);

common_options!(Prompt);

impl Prompt {
    #[doc(hidden)]
    pub const fn declare(name: &'static str, start: Start) -> Prompt {
        Prompt(Entry::new(List::Prompts, name, start, describe))
    }

    #[doc(hidden)]
    pub const fn inputs(mut self, inputs: &'static Shape) -> Prompt {
        if inputs.count_headers("") > 0 {
            fail(&["`header` applies only to the parameters of tools"]);
        }
        self.0.inputs = inputs;
        self
    }

    #[doc(hidden)]
    pub const fn completes(mut self, start: Start) -> Prompt {
        self.0.complete = Some(start);
        self
    }
}

fn describe(prompt: &Entry, out: &mut Writer) {
    out.key("arguments").open_array();
    for field in prompt.fields() {
        out.open_object().key("name").string(field.name).text_member("title", field.options.title);
        out.text_member("description", field.description);
        out.key("required").bool(field.is_required()).close_object();
    }
    out.close_array();
}

/// One message of a prompt.
#[doc(alias = "PromptMessage")]
#[derive(Clone, Debug)]
pub struct Message {
    role: Role,
    pub(crate) content: Content,
}

impl Message {
    /// A message from the user: text, or any [`Content`].
    pub fn user(content: impl Into<Content>) -> Message {
        Message { role: Role::User, content: content.into() }
    }

    /// A message from the model.
    pub fn assistant(content: impl Into<Content>) -> Message {
        Message { role: Role::Assistant, content: content.into() }
    }

    /// Writes the `messages` member.
    pub(crate) fn write_all(messages: &[Message], revision: &Revision, out: &mut Writer) {
        out.key("messages").open_array();
        for message in messages {
            out.open_object().key("role").string(message.role.name());
            message.content.write(revision, out.key("content"));
            out.close_object();
        }
        out.close_array();
    }
}

/// What a prompt may return: text for one message from the user, a [`Message`], a `Vec` of them,
/// or a `Result` of one of these.
#[diagnostic::on_unimplemented(
    message = "a prompt cannot return `{Self}`",
    note = "return `String`, `&str`, `Message`, `Vec<Message>`, or a `Result` of one whose error has `Display`"
)]
#[doc(alias = "GetPromptResult")]
pub trait PromptResult {
    #[doc(hidden)]
    fn into_reply(self, call: &Call) -> Result<Reply>;
}

impl PromptResult for &str {
    fn into_reply(self, _: &Call) -> Result<Reply> {
        let mut reply = Reply::default();
        reply.members.raw(r#""messages":[{"role":"user","content":{"type":"text","text":"#);
        reply.members.string(self).raw("}}]");
        Ok(reply)
    }
}

impl PromptResult for String {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        self.as_str().into_reply(call)
    }
}

impl PromptResult for Message {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        vec![self].into_reply(call)
    }
}

impl PromptResult for Vec<Message> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        let mut reply = Reply::default();
        Message::write_all(&self, call.info().revision, &mut reply.members);
        check_written(reply.members.failure())?;
        Ok(reply)
    }
}

impl<T: PromptResult, E: Into<Error>> PromptResult for Result<T, E> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        self.map_err(Into::into)?.into_reply(call)
    }
}
