//! What a user's answer to a form becomes.

use std::fmt;

use crate::error::{Error, Result};
use crate::json::{Json, JsonBuf, Writer};
use crate::schema::{Field, FromJson, Options, Shape};

/// Proof that the user said yes. Only an answer makes one.
#[derive(Debug)]
pub struct Confirmed(());

/// The ways in which a user does not agree. It displays as a sentence for the model.
#[doc(alias("ElicitResult", "decline"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Refusal {
    /// The form came back without a yes.
    NotConfirmed,
    /// The client declined the question.
    Declined,
    /// The question was dismissed without a choice.
    Dismissed,
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const UNSEEN: &str =
            " Some clients do that without showing it, so the user may not have seen it.";
        let (what, note) = match self {
            Refusal::NotConfirmed => ("The user did not confirm.", ""),
            Refusal::Declined => ("The question was declined.", UNSEEN),
            Refusal::Dismissed => ("The question was dismissed.", UNSEEN),
        };
        f.write_str(what).and_then(|()| f.write_str(note))
    }
}

impl std::error::Error for Refusal {}

/// What a form can be read as: [`Confirmed`], a flat struct that derives `Schema`, or
/// `Result<either, Refusal>` for a body that handles a refusal itself.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the answer to a form",
    note = "use `Confirmed`, a flat struct with `#[derive(mcplet::Schema)]`, or `Result<_, Refusal>` of either"
)]
#[doc(alias = "requestedSchema")]
pub trait Answer: Sized {
    #[doc(hidden)]
    const FORM: &'static Shape;

    /// Reads the content of an accepted form.
    #[doc(hidden)]
    fn accept(content: Json<'_>) -> Result<Result<Self, Refusal>>;

    #[doc(hidden)]
    fn refuse(refusal: Refusal) -> Result<Self> {
        Err(Error::from(format!("Nothing was done. {refusal}")))
    }

    #[doc(hidden)]
    fn from_form(form: Result<JsonBuf, Refusal>) -> Result<Self> {
        match form {
            Ok(content) => Self::accept(content.json())?.or_else(Self::refuse),
            Err(refusal) => Self::refuse(refusal),
        }
    }
}

impl Answer for Confirmed {
    const FORM: &'static Shape = &Shape::Object(&[Field {
        options: &Options { title: "Confirm", ..Options::NONE },
        ..Field::new::<bool>("confirm")
    }]);

    fn accept(content: Json<'_>) -> Result<Result<Confirmed, Refusal>> {
        let confirm = crate::rpc::unique_member(Some(content), "confirm")?.and_then(Json::as_bool);
        Ok(if confirm == Some(true) { Ok(Confirmed(())) } else { Err(Refusal::NotConfirmed) })
    }
}

impl<T: FromJson> Answer for T {
    const FORM: &'static Shape = T::SHAPE;

    fn accept(content: Json<'_>) -> Result<Result<T, Refusal>> {
        let known = known_members(content, T::SHAPE);
        let read = T::read(&mut Json::checked(&known).reader());
        read.map(Ok).map_err(|flaw| {
            Error::from(format!("the answer does not fit the form: {}", flaw.message()))
        })
    }
}

/// Clients add members that the form did not ask for. Unlike a model's, those are not mistakes.
fn known_members(content: Json<'_>, form: &Shape) -> String {
    let mut out = Writer::new();
    out.open_object();
    for (key, value) in content.members() {
        if form.fields().iter().any(|field| key == field.name) {
            out.key(&key).json(value);
        }
    }
    out.close_object().to_text()
}

impl<T: Answer> Answer for Result<T, Refusal> {
    const FORM: &'static Shape = T::FORM;

    fn accept(content: Json<'_>) -> Result<Result<Self, Refusal>> {
        T::accept(content).map(Ok)
    }

    fn refuse(refusal: Refusal) -> Result<Self> {
        Ok(Err(refusal))
    }
}
