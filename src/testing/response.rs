//! Looking into a reply from a test.

use std::fmt;

use crate::json::{Json, JsonBuf};

/// The reply to a request. It displays as its JSON.
#[derive(Clone)]
pub struct Response(pub(super) JsonBuf);

impl Response {
    /// The whole JSON-RPC message.
    pub fn json(&self) -> Json<'_> {
        self.0.json()
    }

    /// The `result`.
    ///
    /// # Panics
    ///
    /// If the reply is a protocol error.
    #[track_caller]
    pub fn result(&self) -> Json<'_> {
        match self.json().get("result") {
            Some(result) => result,
            None => panic!("no result in {self}"),
        }
    }

    /// The code of a protocol error.
    pub fn error_code(&self) -> Option<i64> {
        self.json().get("error")?.get("code")?.as_i64()
    }

    fn member(&self, key: &str) -> Option<Json<'_>> {
        self.json().get("result")?.get(key)
    }

    /// Whether it is a protocol error, or a tool's result with `isError`.
    pub fn is_error(&self) -> bool {
        self.error_code().is_some() || self.member("isError").and_then(Json::as_bool) == Some(true)
    }

    /// A tool's `structuredContent`.
    pub fn structured(&self) -> Option<Json<'_>> {
        self.member("structuredContent")
    }

    /// The texts of a tool's content, a prompt's messages or a resource's contents, joined by line
    /// feeds; or the message of a protocol error.
    pub fn text(&self) -> String {
        let lists =
            ["content", "messages", "contents"].into_iter().filter_map(|key| self.member(key));
        let blocks = lists.flat_map(Json::items).map(|item| item.get("content").unwrap_or(item));
        let message = self.json().get("error").and_then(|error| error.get("message"));
        let texts = blocks.filter_map(|block| block.get("text")).chain(message);
        texts.filter_map(Json::as_str).map(String::from).collect::<Vec<_>>().join("\n")
    }
}

impl fmt::Display for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for Response {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
