//! Comparing a message with a pattern.

use mcplet::testing::Client;
use serde_json::{Value, json};

/// Fails unless `actual` fits `pattern`.
///
/// An object may have more members than its pattern, and `null` there means that a member is
/// absent. In a string, `*` stands for any text. Everything else must be equal.
#[track_caller]
pub fn check(actual: &Value, pattern: Value) {
    assert!(fits(actual, &pattern), "\n     got: {actual}\nexpected: {pattern}");
}

pub fn fits(actual: &Value, pattern: &Value) -> bool {
    match (actual, pattern) {
        (Value::Object(actual), Value::Object(pattern)) => {
            pattern.iter().all(|(key, pattern)| match actual.get(key) {
                Some(actual) => !pattern.is_null() && fits(actual, pattern),
                None => pattern.is_null(),
            })
        }
        (Value::Array(actual), Value::Array(pattern)) => {
            actual.len() == pattern.len() && actual.iter().zip(pattern).all(|(a, p)| fits(a, p))
        }
        (Value::String(actual), Value::String(pattern)) => fits_text(actual, pattern),
        _ => actual == pattern,
    }
}

fn fits_text(text: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return text == pattern };
    text.strip_prefix(start).is_some_and(|text| {
        (0..=text.len()).filter_map(|at| text.get(at..)).any(|tail| fits_text(tail, rest))
    })
}

/// A tool's successful result of one text.
pub fn text(text: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text}], "isError": null}})
}

/// A tool's result with `isError`.
pub fn failure(text: &str) -> Value {
    json!({"result": {"content": [{"type": "text", "text": text}], "isError": true}})
}

/// A tool's successful result, with this `structuredContent`.
pub fn structured(content: Value) -> Value {
    json!({"result": {"structuredContent": content, "isError": null}})
}

/// A protocol error.
pub fn error(code: i32, message: &str) -> Value {
    json!({"error": {"code": code, "message": message}, "result": null})
}

#[track_caller]
pub fn parse(text: impl ToString) -> Value {
    let text = text.to_string();
    serde_json::from_str(&text).unwrap_or_else(|error| panic!("{error} in {text}"))
}

/// The reply to a request made in process.
pub fn ask(client: &mut Client, method: &str, params: Value) -> Value {
    parse(client.request(method, &params.to_string()))
}

/// One member of each item of a list.
pub fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}
