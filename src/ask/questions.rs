//! What a pre-step calls to put a question, and to read its answer.

use std::fmt;
use std::time::Instant;

use super::answer::{Answer, Confirmed, Refusal};
use super::seal::{self, Asked, State};
use crate::admission::Lease;
use crate::call::{Call, Capability, Question};
use crate::error::{Error, Result};
use crate::json::{Json, JsonBuf, Kind, Writer};
use crate::rpc::{Fault, Member, unique_member};
use crate::schema::{Field, Purpose, Shape};
use crate::text::printable;

/// Asks the client questions, from a parameter marked `#[ask(|ask| …)]`.
///
/// Each method returns the answer if there is one. If not, it notes the question and returns an
/// error, which `?` passes up; the pre-step runs again once the client has answered. To ask several
/// questions in one round, call the methods first and apply `?` afterwards.
///
/// A pre-step runs once for each round, so it must change nothing, and a key must always go with
/// the same question.
///
/// A message is sent as one line, with its control characters spelt out, so that an argument within
/// it cannot hide or rewrite the rest.
#[doc(alias(
    "elicitation",
    "inputRequests",
    "input_required",
    "inputResponses",
    "requestState",
    "InputRequiredResult"
))]
pub struct Ask<'a> {
    pub(super) call: &'a Call,
    pub(super) state: State,
    pub(super) spending: Spending,
    /// This round's questions, labelled with their keys.
    pub(super) open: Vec<Question>,
    /// Whether the pre-step that is running has met a question with no answer.
    pub(super) step_waits: bool,
    /// The refusals that it has been given, which no further answer can change.
    pub(super) step_refusals: Vec<String>,
    /// The first error of a pre-step that another round cannot mend.
    pub(super) failure: Option<Error>,
    /// When a call that stays open gives up waiting.
    pub(super) deadline: Option<Instant>,
    /// The bytes of the answers that such a call has been given.
    pub(super) leases: Vec<Lease>,
    /// A fault that ends the call even if the pre-step ignores it.
    pub(super) fatal: Option<Fault>,
    /// The control characters that a message keeps.
    pub(super) kept: &'static [char],
}

/// Where the state must still be spent before the body runs.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Spending {
    /// The client presented none.
    Nothing,
    Local,
    /// In the shared store, and then locally.
    Shared,
}

impl fmt::Debug for Ask<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Ask").field("call", self.call).finish_non_exhaustive()
    }
}

impl<'a> Ask<'a> {
    /// The call that the questions belong to.
    pub fn call(&self) -> &'a Call {
        self.call
    }

    /// Lets this call's messages hold line breaks. Put what the model wrote in them with `{:?}`,
    /// or it can add lines that look like yours.
    pub fn keep_line_breaks(&mut self) -> &mut Self {
        self.kept = &['\n'];
        self
    }

    /// Asks the user for yes or no. Anything but yes ends the call with an error.
    #[doc(alias = "elicitation")]
    pub fn confirm(&mut self, key: &str, message: &str) -> Result<Confirmed> {
        self.form(key, message)
    }

    /// Asks the user to fill in a form (`elicitation/create` with a `requestedSchema`): [`Confirmed`], or a flat struct that derives `Schema`.
    /// Never ask for a secret this way; use [`url`](Ask::url).
    ///
    /// A refusal is an error, unless `T` is a `Result<_, Refusal>`.
    #[doc(alias(
        "elicitation",
        "elicitation/create",
        "inputRequests",
        "inputResponses",
        "input_required"
    ))]
    pub fn form<T: Answer>(&mut self, key: &str, message: &str) -> Result<T> {
        const { Ask::check_form::<T>() };
        T::from_form(self.shaped_form(key, message, T::FORM)?)
            .map_err(|error| self.note_refusal(error))
    }

    fn shaped_form(
        &mut self,
        key: &str,
        message: &str,
        shape: &'static Shape,
    ) -> Result<Result<JsonBuf, Refusal>> {
        let modern = self.call.info().revision.question_modes;
        let is_list = |field: &Field| matches!(field.shape, Shape::List(_));
        if !modern && shape.fields().iter().any(is_list) {
            return Err(self.unsupported(Capability::Form));
        }
        let purpose = if modern { Purpose::Form } else { Purpose::OlderForm };
        self.elicit(key, message, Capability::Form, &|out| {
            Field::bare(shape).write_schema(purpose, out.key("requestedSchema"));
        })
    }

    /// Asks with a `requestedSchema` of your own, such as one whose choices are known only at run
    /// time. It must be flat, like any form. The content that comes back is not checked against it.
    #[doc(alias = "requestedSchema")]
    pub fn raw_form(
        &mut self,
        key: &str,
        message: &str,
        schema: &str,
    ) -> Result<Result<JsonBuf, Refusal>> {
        let schema = Json::parse_text(schema).map_err(|error| {
            Error::internal(format_args!("a form's schema is not JSON: {error}"))
        })?;
        let Some(has_list) = read_raw_form(schema) else {
            let lack = "a flat object of strings, numbers, booleans and lists of choices";
            return Err(unaskable(key, lack));
        };
        if has_list && !self.call.info().revision.question_modes {
            return Err(self.unsupported(Capability::Form));
        }
        self.elicit(key, message, Capability::Form, &|out| {
            out.key("requestedSchema").json(schema);
        })
    }

    /// Asks the user to visit a web page, for what must not pass through the client. `Ok` means
    /// that they agreed to go there, not that they finished; check that on your side.
    ///
    /// `url` must be `https:` or `http:`, and must hold no secret: the client sees it.
    #[doc(alias("elicitation", "elicitationId"))]
    pub fn url(&mut self, key: &str, message: &str, url: &str) -> Result<Result<(), Refusal>> {
        if !crate::uri::is_web_url(url) {
            return Err(unaskable(key, "an https: or http: URL, with spaces percent-encoded"));
        }
        let call = self.call;
        let answer = self.elicit(key, message, Capability::Url, &|out| {
            out.key("mode").string("url").key("url").string(url);
            if call.info().revision.elicitation_ids {
                out.key("elicitationId").string(&format!("{}-{key}", call.idempotency_key()));
            }
        })?;
        Ok(answer.map(drop))
    }

    /// The `content` of an accepted elicitation, or `{}` if it has none.
    fn elicit(
        &mut self,
        key: &str,
        message: &str,
        mode: Capability,
        params: &dyn Fn(&mut Writer),
    ) -> Result<Result<JsonBuf, Refusal>> {
        let message = printable(message, self.kept);
        let answer = self.put(key, mode, &|out| params(out.key("message").string(&message)))?;
        let content = unique_member(Some(answer), "content")?
            .filter(|content| content.kind() == Kind::Object);
        match unique_member(Some(answer), "action")?.and_then(Json::as_str).as_deref() {
            Some("accept") => Ok(Ok(content.unwrap_or(Json::EMPTY_OBJECT).to_buf())),
            Some("decline") => Ok(Err(Refusal::Declined)),
            Some("cancel") => Ok(Err(Refusal::Dismissed)),
            _ => Err(malformed(key, "an `action` of accept, decline or cancel")),
        }
    }

    /// The client's answer to a question, or an error once the question has been noted.
    pub(super) fn put(
        &mut self,
        key: &str,
        kind: Capability,
        params: &dyn Fn(&mut Writer),
    ) -> Result<Json<'_>> {
        let mut request = Writer::new();
        request.key("method").string(method(kind)).key("params").open_object();
        params(&mut request);
        if let Some(failure) = request.close_object().failure() {
            return Err(Error::internal(format!("the question `{key}` {failure}")));
        }
        let question = seal::digest(request.as_bytes());

        let index = self.state.asked.iter().position(|asked| asked.key == key);
        if index.is_some_and(|index| self.state.asked[index].question != question) {
            self.fatal = Some(if self.spending != Spending::Nothing {
                Fault::bad_state()
            } else {
                Fault::params(format!("the question `{key}` changed while it was being answered"))
            });
            return Err(format!("the question `{key}` has changed").into());
        }
        if index.is_none() && !self.call.supports(kind) {
            return Err(self.unsupported(kind));
        }
        let index = index.unwrap_or_else(|| {
            let answer = self.unsolicited(key);
            self.state.asked.push(Asked { key: key.into(), question, answer });
            self.state.asked.len() - 1
        });
        if let Some(answer) = &self.state.asked[index].answer {
            return Ok(Json::checked(answer));
        }
        if !self.open.iter().any(|open| open.id == key) {
            let admission = self.call.context().admission().clone();
            self.open.push(Question::new(key.into(), request, admission, self.call.holder()));
        }
        self.step_waits = true;
        Err(format!("the question `{key}` has not been answered yet").into())
    }

    /// An answer that came without a state. Nothing shows that its question was ever asked, so it
    /// counts only where running the body does no harm.
    fn unsolicited(&self, key: &str) -> Option<String> {
        let info = self.call.info();
        let trusted = info.entry.is_repeatable
            && info.revision.input_required
            && self.spending == Spending::Nothing;
        let answers = self.call.message().get(Member::InputResponses).filter(|_| trusted)?;
        Some(answers.get(key)?.raw().into())
    }

    fn note_refusal(&mut self, error: Error) -> Error {
        self.step_refusals.push(error.message().into());
        error
    }

    fn unsupported(&mut self, kind: Capability) -> Error {
        let (what, required) = match kind {
            Capability::Form => ("show this form to the user", r#"{"elicitation":{"form":{}}}"#),
            Capability::Url => ("send the user to a web page", r#"{"elicitation":{"url":{}}}"#),
            Capability::Sampling => ("sample its model", r#"{"sampling":{}}"#),
            Capability::Roots => ("list its roots", r#"{"roots":{}}"#),
        };
        let (name, method) = (self.call.name(), method(kind));
        let message = format!("`{name}` did not run: it needs a client that can {what} ({method})");
        self.note_refusal(Fault::missing_capability(message, required).into())
    }
}

/// Whether a form has a list among its fields, or `None` if it is not a form.
fn read_raw_form(schema: Json<'_>) -> Option<bool> {
    schema.get("type").filter(|kind| kind.is("object"))?;
    let fields = schema.get("properties").filter(|fields| fields.kind() == Kind::Object)?;
    fields.members().try_fold(false, |has_list, (_, field)| {
        match &*field.get("type")?.as_str()? {
            "string" | "number" | "integer" | "boolean" => Some(has_list),
            "array" => {
                let items = field.get("items")?;
                items.get("enum").or(items.get("anyOf")).map(|_| true)
            }
            _ => None,
        }
    })
}

fn method(kind: Capability) -> &'static str {
    match kind {
        Capability::Form | Capability::Url => "elicitation/create",
        Capability::Sampling => "sampling/createMessage",
        Capability::Roots => "roots/list",
    }
}

/// The author's mistake: a question that the protocol does not allow.
pub(super) fn unaskable(key: &str, lack: &str) -> Error {
    Error::internal(format!("the server's question `{key}` needs {lack}"))
}

pub(super) fn malformed(key: &str, lack: &str) -> Error {
    Fault::params(format!("the answer to `{key}` needs {lack}")).into()
}
