//! Showing what a server sent. Its text must not steer the terminal or forge a line of the report.

use mcplet::json::Json;
pub use mcplet::wire::printable;

const EXCERPT: usize = 200;

/// The start of `text`, on one line.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(EXCERPT) {
        Some((end, _)) => printable(&text[..end], &[]) + "...",
        None => printable(text, &[]),
    }
}

/// Bytes that came in place of a message, and where they go wrong if they were meant as JSON.
pub fn stray(bytes: &[u8]) -> String {
    let text = excerpt(String::from_utf8_lossy(bytes).trim());
    match Json::parse(bytes) {
        Err(error) if text.starts_with('{') => format!("{text} (not JSON: {error})"),
        _ => text,
    }
}

/// A member's value as it was spelt, or `missing`.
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
