//! What a call gives back.

use crate::json::Writer;

/// The members of a result, before a revision's envelope goes around them.
#[derive(Default)]
pub struct Reply {
    pub(crate) members: Writer,
    /// Members for `_meta`.
    pub(crate) meta: Option<Box<Writer>>,
    pub(crate) kind: ResultType,
}

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) enum ResultType {
    #[default]
    Complete,
    /// Complete, with `isError`.
    Failed,
    /// The `resultType` of a result that is not the last word, such as `input_required`.
    Interim(&'static &'static str),
}
