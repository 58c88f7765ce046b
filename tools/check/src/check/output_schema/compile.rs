//! The schemas on which Ajv's `compile` throws.

use std::collections::HashSet;

use serde_json::{Map, Value};

use super::{Reference, has_inner_id, regex, resolve};
use crate::text::excerpt;

const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];

/// Ajv compiles only what the top of the schema leads to, so an unused definition may be anything.
pub fn first_error(root: &Value) -> Option<String> {
    let follows_references = !has_inner_id(root);
    let (mut pending, mut followed) = (vec![root], HashSet::new());
    while let Some(schema) = pending.pop() {
        let Value::Object(schema) = schema else { continue };
        for (keyword, value) in schema {
            let error =
                |why: &str| Some(format!("\"{keyword}\": {}, {why}", excerpt(&value.to_string())));
            if let Some(why) = keyword_error(schema, keyword, value) {
                return error(&why);
            }
            match (&**keyword, value) {
                ("$ref", Value::String(reference)) if follows_references => {
                    match resolve(root, reference) {
                        Reference::Found(target) if followed.insert(reference) => {
                            pending.push(target)
                        }
                        Reference::Dangling => return error("which leads nowhere"),
                        Reference::Unknown if is_foreign(root, reference) => {
                            return error("which is in another document");
                        }
                        _ => {}
                    }
                }
                ("properties" | "patternProperties", Value::Object(inner)) => {
                    pending.extend(inner.values());
                }
                // One branch that takes anything makes Ajv skip the others.
                ("anyOf", Value::Array(inner)) if inner.iter().any(takes_anything) => {}
                ("anyOf" | "oneOf" | "allOf" | "items", Value::Array(inner)) => {
                    pending.extend(inner)
                }
                ("items" | "additionalProperties" | "propertyNames" | "contains" | "not", _) => {
                    pending.push(value);
                }
                _ => {}
            }
        }
    }
    None
}

fn takes_anything(schema: &Value) -> bool {
    let is_note = |key: &String| matches!(&**key, "title" | "description" | "default" | "examples");
    *schema == true || schema.as_object().is_some_and(|schema| schema.keys().all(is_note))
}

/// Whether a reference names a document that Ajv does not have. It has the draft 7 meta-schema.
fn is_foreign(root: &Value, reference: &str) -> bool {
    let is_built_in = ["http://json-schema.org/draft-07/", "http://json-schema.org/schema"]
        .iter()
        .any(|start| reference.starts_with(start));
    !reference.is_empty() && !reference.starts_with('#') && !is_built_in && root["$id"].is_null()
}

fn keyword_error(schema: &Map<String, Value>, keyword: &str, value: &Value) -> Option<String> {
    let is_type = |name: &Value| TYPES.iter().any(|known| name == known);
    let is_schema = value.is_object() || value.is_boolean();
    let pattern_error = |pattern: &str| {
        regex(pattern).err().map(|error| format!("which JavaScript cannot compile: {error}"))
    };
    let (is_right, wanted) = match (keyword, value) {
        ("pattern", Value::String(pattern)) => return pattern_error(pattern),
        ("type", Value::Array(names)) => (names.iter().all(is_type), "JSON Schema's types"),
        ("type", Value::String(name)) => (name.is_empty() || is_type(value), "a JSON Schema type"),
        ("id", _) => (false, "written $id"),
        ("nullable", _) => (schema.contains_key("type"), "beside a type"),
        ("enum", _) => (value.as_array().is_some_and(|all| !all.is_empty()), "a list of values"),
        ("required" | "anyOf" | "oneOf" | "allOf", _) => (value.is_array(), "an array"),
        ("properties" | "patternProperties", _) => (value.is_object(), "an object"),
        ("additionalProperties" | "not", _) => (is_schema, "a schema"),
        ("items", _) => (is_schema || value.is_array(), "a schema"),
        ("pattern" | "format" | "$ref", _) => (value.is_string(), "a string"),
        ("uniqueItems", _) => (value.is_boolean(), "true or false"),
        (
            "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf"
            | "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties"
            | "maxProperties",
            _,
        ) => (value.is_number(), "a number"),
        _ => return None,
    };
    (!is_right).then(|| format!("which must be {wanted}"))
}
