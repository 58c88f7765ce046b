//! Showing what a server or a file said. Its text must not steer the terminal, forge a line of the
//! report or give away a secret.

use mcplet::json::Json;
pub use mcplet::text::printable;

use crate::secrets::mask;

const EXCERPT: usize = 200;

/// All of `text`, safe to print. Control characters become escapes, but for those in `keep`.
pub fn safe(text: &str, keep: &[char]) -> String {
    printable(&mask(text), keep)
}

/// The start of `text`, on one line.
pub fn excerpt(text: &str) -> String {
    // Masked first, since the cut could leave half of a secret.
    let text = mask(text);
    match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => printable(&text[..end], &[]) + "...",
        None => printable(&text, &[]),
    }
}

/// Bytes that came in place of a message, and what they seem to be.
pub fn stray(bytes: &[u8]) -> String {
    let text = excerpt(String::from_utf8_lossy(bytes).trim());
    let start = text.to_ascii_lowercase();
    match Json::parse(bytes) {
        Err(error) if text.starts_with('{') => format!("{text} (not JSON: {error})"),
        _ if start.starts_with("<!doctype html") || start.starts_with("<html") => {
            format!("a web page (HTML), not an MCP reply: {text}")
        }
        Ok(json) if is_log_record(json) => format!("a JSON log line, not a message: {text}"),
        _ => text,
    }
}

/// Whether this has the members that structured loggers write.
pub fn is_log_record(json: Json<'_>) -> bool {
    const MARKS: [&str; 7] = ["level", "levelname", "severity", "msg", "time", "timestamp", "ts"];
    json.get("jsonrpc").is_none() && json.members().any(|(key, _)| MARKS.contains(&&*key))
}

/// A member's value as it was written, or `missing`.
pub fn shown(value: Option<Json<'_>>) -> String {
    value.map_or("missing".into(), |value| excerpt(value.raw()))
}

/// The text of an object's member, or nothing if it is not a string.
pub fn member(object: Json<'_>, key: &str) -> String {
    object.get(key).and_then(Json::as_str).map(String::from).unwrap_or_default()
}

pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
