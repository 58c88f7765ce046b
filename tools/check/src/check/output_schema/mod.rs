//! An `outputSchema` as the TypeScript SDK 1 treats it.
//!
//! That SDK hands the schema to Ajv as draft 7, whatever it declares, without checking it against a
//! meta-schema. So it takes many schemas that a standard validator refuses, and refuses some that
//! one takes. Both halves here report only what Ajv is certain to refuse, and
//! `interop/schemas.py` compares them with it.

mod compile;
mod validate;

use mcplet::json::Json;
use serde_json::Value;

/// Why Ajv throws on this schema, which makes the SDK lose the whole list.
pub fn compile_error(schema: Json<'_>) -> Option<String> {
    compile::first_error(&serde_json::from_str(schema.raw()).ok()?)
}

/// The first place where `value` breaks `schema`, as the end of a sentence about the value.
pub fn violation(schema: Json<'_>, value: Json<'_>) -> Option<String> {
    let parse = |json: Json<'_>| serde_json::from_str::<Value>(json.raw()).ok();
    validate::first_violation(&parse(schema)?, &parse(value)?)
}

/// What a `$ref` leads to.
enum Reference<'a> {
    Found(&'a Value),
    Dangling,
    /// An anchor or an `$id`, which is not followed here.
    Unknown,
}

fn resolve<'a>(root: &'a Value, reference: &str) -> Reference<'a> {
    let pointer = reference.strip_prefix('#').map(percent_encoding::percent_decode_str);
    match pointer.map(|pointer| pointer.decode_utf8_lossy()).as_deref() {
        Some("" | "/") => Reference::Found(root),
        Some(pointer) if pointer.starts_with('/') => {
            root.pointer(pointer).map_or(Reference::Dangling, Reference::Found)
        }
        _ => Reference::Unknown,
    }
}

/// Whether a schema below the top has an `$id`, which changes what references mean.
fn has_inner_id(schema: &Value) -> bool {
    let is_named = |inner: &Value| inner["$id"].is_string() || has_inner_id(inner);
    match schema {
        Value::Object(members) => members.values().any(is_named),
        Value::Array(items) => items.iter().any(is_named),
        _ => false,
    }
}

/// Compiles a `pattern` as JavaScript does with the `u` flag.
fn regex(pattern: &str) -> Result<regress::Regex, regress::Error> {
    regress::Regex::with_flags(pattern, "u")
}
