//! Saying where a value does not fit its type, and why.

use std::fmt;

use super::shape::{Field, Shape};
use crate::error::Error;
use crate::json;
use crate::text::excerpt;

/// How much of a reason is kept. A type's own error may quote all of the value.
const LONGEST_REASON: usize = 400;

/// A value that does not fit. It is empty until a container, which knows the field, describes it.
#[derive(Debug, Default)]
pub struct Mismatch(Option<Box<Flaw>>);

#[derive(Debug)]
enum Flaw {
    /// The words of the type that refused the value.
    Reason(String),
    At {
        path: String,
        complaint: String,
    },
}

impl Mismatch {
    /// A complaint about the member `key`.
    #[cold]
    pub(super) fn at(key: &str, complaint: impl Into<String>) -> Mismatch {
        let (path, complaint) = (excerpt(key).into(), complaint.into());
        Mismatch(Some(Box::new(Flaw::At { path, complaint })))
    }

    /// A value of the right kind that its type refused.
    #[cold]
    pub(super) fn because(reason: impl fmt::Display) -> Mismatch {
        let mut reason = reason.to_string();
        if let Some((end, _)) = reason.char_indices().nth(LONGEST_REASON) {
            reason.replace_range(end.., "…");
        }
        Mismatch(Some(Box::new(Flaw::Reason(reason))))
    }

    pub(super) fn repeated(key: &str) -> Mismatch {
        Mismatch::at(key, "stands twice")
    }

    /// `known` gives each of the object's keys, and what it takes.
    #[cold]
    pub(super) fn unknown<'a>(key: &str, known: impl Iterator<Item = (&'a str, String)>) -> Self {
        let known: Vec<_> = known.map(|(name, takes)| format!("`{name}` ({takes})")).collect();
        let known = if known.is_empty() { "none".into() } else { known.join(", ") };
        Mismatch::at(key, format!("is not a known key; the keys are {known}"))
    }

    /// Places the mismatch under `step`, which `takes` something and was given `value`.
    #[cold]
    pub(super) fn under(self, step: &str, takes: &str, value: &str) -> Mismatch {
        let got = excerpt(value);
        match self.0.map(|flaw| *flaw) {
            None => Mismatch::at(step, format!("takes {takes}; got {got}")),
            Some(Flaw::Reason(why)) => {
                Mismatch::at(step, format!("is not valid: {why}; got {got}"))
            }
            Some(Flaw::At { path, complaint }) => {
                let dot = if path.starts_with('[') { "" } else { "." };
                let path = format!("{}{dot}{path}", excerpt(step));
                Mismatch(Some(Box::new(Flaw::At { path, complaint })))
            }
        }
    }

    /// The mismatch of a map's key.
    #[cfg(feature = "serde")]
    #[cold]
    pub(super) fn of_key(self, key: &str) -> Mismatch {
        match self.0 {
            Some(_) => Mismatch::at(key, format!("is not a valid key: {self}")),
            None => Mismatch::at(key, "is not a valid key"),
        }
    }

    pub(crate) fn message(&self) -> String {
        self.message_for(&Shape::Object(&[]))
    }

    /// The message when the whole value need not be an object.
    pub(super) fn message_for(&self, whole: &'static Shape) -> String {
        match self.0.as_deref() {
            None => format!("{} was expected", Field::bare(whole).in_words()),
            Some(Flaw::Reason(why)) => why.clone(),
            Some(Flaw::At { path, complaint }) => format!("`{path}` {complaint}"),
        }
    }

    /// The error of a call whose arguments do not fit.
    #[cold]
    pub fn into_error(self) -> Error {
        Error::invalid(format_args!("invalid arguments: {self}"))
    }
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message())
    }
}

impl std::error::Error for Mismatch {}

impl From<json::Error> for Mismatch {
    fn from(_: json::Error) -> Mismatch {
        Mismatch::default()
    }
}
