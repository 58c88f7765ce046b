//! The keys that some clients add to the arguments of every call. The model did not write them, so
//! it could do nothing about a refusal.

use std::cell::OnceCell;

use crate::json::Json;

pub(super) struct ClientKeys<'a> {
    arguments: Json<'a>,
    /// Further keys that the server was told to ignore.
    named: &'a [String],
    /// Found once, however often the keys that depend on it are repeated.
    has_call_id: OnceCell<bool>,
}

impl<'a> ClientKeys<'a> {
    #[inline]
    pub fn new(arguments: Json<'a>, named: &'a [String]) -> ClientKeys<'a> {
        ClientKeys { arguments, named, has_call_id: OnceCell::new() }
    }

    /// Whether a key that the tool does not declare is one of them.
    pub fn contains(&self, key: &str) -> bool {
        let is_known = match key {
            // Gemini CLI adds the first, and n8n the second.
            "wait_for_previous" | "toolCallId" => true,
            // n8n adds these too. Alone, they could be a model's guess at a parameter.
            "sessionId" | "action" | "chatInput" => {
                *self.has_call_id.get_or_init(|| self.arguments.get("toolCallId").is_some())
            }
            _ => false,
        };
        is_known || self.named.iter().any(|name| name == key)
    }
}
