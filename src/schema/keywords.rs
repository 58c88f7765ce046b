//! The keywords of a JSON Schema, at any depth, and which of them are invalid.

use crate::json::{Json, Kind};

/// A keyword, at any depth of a schema, and its value.
pub type Keyword<'a> = (String, Json<'a>);

/// The keywords whose values JSON Schema 2020-12 does not allow. Clients leave a schema that
/// declares another dialect unchecked, and so does this.
pub fn invalid_keywords(schema: Json<'_>) -> Vec<Keyword<'_>> {
    let dialect = schema.get("$schema").and_then(Json::as_str);
    if dialect.is_some_and(|dialect| !dialect.contains("2020-12")) {
        return Vec::new();
    }
    let keywords = subschemas(schema).flat_map(Json::members);
    let invalid = keywords.filter(|(keyword, value)| !is_valid(keyword, *value));
    invalid.map(|(keyword, value)| (keyword.into(), value)).collect()
}

/// How a keyword's value holds further schemas.
enum Holds {
    One,
    List,
    Map,
}

fn holds(keyword: &str) -> Option<Holds> {
    Some(match keyword {
        "items"
        | "contains"
        | "additionalProperties"
        | "propertyNames"
        | "not"
        | "if"
        | "then"
        | "else"
        | "unevaluatedItems"
        | "unevaluatedProperties" => Holds::One,
        "anyOf" | "oneOf" | "allOf" | "prefixItems" => Holds::List,
        "properties" | "patternProperties" | "dependentSchemas" | "$defs" | "definitions" => {
            Holds::Map
        }
        _ => return None,
    })
}

/// The schema itself, and every schema within it.
pub fn subschemas(schema: Json<'_>) -> impl Iterator<Item = Json<'_>> {
    let mut pending = vec![schema];
    std::iter::from_fn(move || {
        let schema = pending.pop()?;
        for (keyword, value) in schema.members() {
            match holds(&keyword) {
                Some(Holds::One) => pending.push(value),
                Some(Holds::List) => pending.extend(value.items()),
                Some(Holds::Map) => pending.extend(value.members().map(|(_, inner)| inner)),
                None => {}
            }
        }
        Some(schema)
    })
}

/// Whether the value has the type that the keyword takes. An unknown keyword takes any.
fn is_valid(keyword: &str, value: Json<'_>) -> bool {
    const TYPES: [&str; 7] = ["array", "boolean", "integer", "null", "number", "object", "string"];
    let is_type = |name: Json<'_>| TYPES.iter().any(|known| name.is(known));
    let is_schema = |value: Json<'_>| matches!(value.kind(), Kind::Object | Kind::Bool);
    let (kind, has_items) = (value.kind(), value.items().next().is_some());
    match (holds(keyword), keyword) {
        (Some(Holds::One), _) => is_schema(value),
        (Some(Holds::List), _) => has_items && value.items().all(is_schema),
        (Some(Holds::Map), _) => {
            kind == Kind::Object && value.members().all(|(_, inner)| is_schema(inner))
        }
        (_, "type") => is_type(value) || has_items && value.items().all(is_type),
        (_, "required") => {
            kind == Kind::Array && value.items().all(|key| key.kind() == Kind::String)
        }
        (_, "enum" | "examples") => kind == Kind::Array,
        (_, "title" | "description" | "format" | "pattern" | "$ref") => kind == Kind::String,
        (_, "uniqueItems" | "deprecated" | "readOnly" | "writeOnly") => kind == Kind::Bool,
        (_, "minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum" | "multipleOf") => {
            kind == Kind::Number
        }
        (
            _,
            "minLength" | "maxLength" | "minItems" | "maxItems" | "minProperties" | "maxProperties",
        ) => value.as_f64().is_some_and(|count| count >= 0.0 && count.fract() == 0.0),
        _ => true,
    }
}
