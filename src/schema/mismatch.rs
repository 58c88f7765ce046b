//! Saying where a value does not fit its type, and why.

use std::fmt;

use super::shape::{Field, Shape};
use crate::error::Error;
use crate::json;
use crate::text::excerpt;

/// A value that does not fit. It is empty until a container, which knows the field, describes it.
#[derive(Debug, Default)]
pub struct Mismatch(Option<Box<Description>>);

#[derive(Debug)]
struct Description {
    path: String,
    complaint: String,
}

impl Mismatch {
    /// A complaint about the member `key`.
    #[cold]
    pub(super) fn at(key: &str, complaint: impl fmt::Display) -> Mismatch {
        let (path, complaint) = (excerpt(key).into(), complaint.to_string());
        Mismatch(Some(Box::new(Description { path, complaint })))
    }

    pub(super) fn repeated(key: &str) -> Mismatch {
        Mismatch::at(key, "stands twice")
    }

    /// Places the mismatch under `step`, where `field` was expected and `value` was found.
    #[cold]
    pub(super) fn under(self, step: &str, field: &Field, value: &str) -> Mismatch {
        let Some(mut inner) = self.0 else {
            let (takes, got) = (field.in_words(), excerpt(value));
            return Mismatch::at(step, format_args!("takes {takes}; got {got}"));
        };
        let dot = if inner.path.starts_with('[') { "" } else { "." };
        inner.path = format!("{}{dot}{}", excerpt(step), inner.path);
        Mismatch(Some(inner))
    }

    pub(crate) fn message(&self) -> String {
        self.message_for(&Shape::Object(&[]))
    }

    /// The message when the whole value need not be an object.
    pub(super) fn message_for(&self, whole: &'static Shape) -> String {
        match &self.0 {
            Some(inner) => format!("`{}` {}", inner.path, inner.complaint),
            None => format!("{} was expected", Field::bare(whole).in_words()),
        }
    }

    /// The error of a call whose arguments do not fit.
    #[cold]
    pub fn into_error(self) -> Error {
        Error::invalid(format_args!("invalid arguments: {}", self.message()))
    }
}

impl From<json::Error> for Mismatch {
    fn from(_: json::Error) -> Mismatch {
        Mismatch::default()
    }
}
