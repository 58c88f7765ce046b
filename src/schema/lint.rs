//! The names and schemas that make clients drop a tool, or a whole list.
//!
//! The runtime applies these rules at build time to what the macros generate and at start-up to
//! raw schemas; `mcplet-check` applies them to other servers.

use crate::json::{Json, Kind};

/// The longest tool name and property key that clients take.
pub const MAX_NAME: usize = 64;

const fn is_spelt_with(text: &str, punctuation: &[u8]) -> bool {
    let (bytes, mut at) = (text.as_bytes(), 0);
    while at < bytes.len() {
        let (mut allowed, mut mark) = (bytes[at].is_ascii_alphanumeric(), 0);
        while !allowed && mark < punctuation.len() {
            allowed = bytes[at] == punctuation[mark];
            mark += 1;
        }
        if !allowed {
            return false;
        }
        at += 1;
    }
    !bytes.is_empty()
}

/// Whether a tool's name reaches the model unchanged: 1 to 64 of `A-Z a-z 0-9 _ -`.
pub const fn is_tool_name(name: &str) -> bool {
    name.len() <= MAX_NAME && is_spelt_with(name, b"_-")
}

/// The longest [`name_for_model`] that clients take.
pub const MAX_NAME_FOR_MODEL: usize = 128;

/// What Claude Code calls a server's tool. Two tools that get the same name cannot both be used.
pub fn name_for_model(server: &str, tool: &str) -> String {
    let is_foreign = |letter: char| !is_tool_name(letter.encode_utf8(&mut [0; 4]));
    ["mcp", server, tool].join("__").replace(is_foreign, "_")
}

/// Whether clients take this key of an input schema: 1 to 64 of `A-Z a-z 0-9 _ . -`.
pub const fn is_property_key(key: &str) -> bool {
    key.len() <= MAX_NAME && is_spelt_with(key, b"_.-")
}

/// Whether this is an HTTP token, as an `x-mcp-header` name must be.
pub const fn is_header_name(name: &str) -> bool {
    is_spelt_with(name, b"!#$%&'*+-.^_`|~")
}

/// A shape that some client refuses.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Flaw {
    /// The schema is not an object with `"type": "object"`.
    NotAnObject,
    /// `anyOf`, `oneOf` or `allOf` stands at the top level.
    TopLevelCombinator(&'static str),
    /// This property's schema is `true` or `false`.
    BooleanProperty(String),
    /// This key fails [`is_property_key`].
    PropertyKey(String),
    /// This `x-mcp-header` value is not a header name, is repeated, or is not on a string, integer
    /// or boolean property that `properties` alone lead to.
    Header(String),
}

/// The flaws of a tool's `inputSchema`.
pub fn input_schema(schema: Json<'_>) -> Vec<Flaw> {
    let mut flaws = output_schema(schema);
    for keyword in ["anyOf", "oneOf", "allOf"] {
        if schema.get(keyword).is_some() {
            flaws.push(Flaw::TopLevelCombinator(keyword));
        }
    }
    for (key, _) in properties(schema).members() {
        if !is_property_key(&key) {
            flaws.push(Flaw::PropertyKey(key.into()));
        }
    }
    flaws.extend(mirrored_parameters(schema).err());
    flaws
}

/// The flaws of a tool's `outputSchema`.
pub fn output_schema(schema: Json<'_>) -> Vec<Flaw> {
    let mut flaws = Vec::new();
    if !schema.get("type").is_some_and(|kind| kind.is("object")) {
        flaws.push(Flaw::NotAnObject);
    }
    for (key, property) in properties(schema).members() {
        if property.kind() == Kind::Bool {
            flaws.push(Flaw::BooleanProperty(key.into()));
        }
    }
    flaws
}

fn properties(schema: Json<'_>) -> Json<'_> {
    schema.get("properties").unwrap_or(Json::EMPTY_OBJECT)
}

/// A parameter that clients copy into an `Mcp-Param-*` header.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Mirrored {
    /// The header's name, after `Mcp-Param-`.
    pub header: String,
    /// The keys that lead from the arguments to the value.
    pub path: Vec<String>,
}

/// The parameters that an input schema marks with `x-mcp-header`.
pub fn mirrored_parameters(schema: Json<'_>) -> Result<Vec<Mirrored>, Flaw> {
    let mut found = Vec::new();
    find_mirrored(schema, Some(&[]), &mut found).map(|()| found)
}

/// `path` is `None` once the way to `schema` has passed through anything but `properties`.
fn find_mirrored(
    schema: Json<'_>,
    path: Option<&[String]>,
    found: &mut Vec<Mirrored>,
) -> Result<(), Flaw> {
    for item in schema.items() {
        find_mirrored(item, None, found)?;
    }
    for (keyword, value) in schema.members() {
        match &*keyword {
            "x-mcp-header" => {
                let header = value.as_str().map_or_else(|| value.raw().into(), String::from);
                let kind = schema.get("type").and_then(Json::as_str);
                let sound = value.kind() == Kind::String
                    && is_header_name(&header)
                    && matches!(kind.as_deref(), Some("string" | "integer" | "boolean"))
                    && !found.iter().any(|other| other.header.eq_ignore_ascii_case(&header));
                match path {
                    Some(path @ [_, ..]) if sound => {
                        found.push(Mirrored { header, path: path.to_vec() });
                    }
                    _ => return Err(Flaw::Header(header)),
                }
            }
            "properties" => {
                for (key, property) in value.members() {
                    let path = path.map(|path| [path, &[key.into()]].concat());
                    find_mirrored(property, path.as_deref(), found)?;
                }
            }
            // These hold values, not schemas.
            "default" | "const" | "enum" | "examples" => {}
            _ => find_mirrored(value, None, found)?,
        }
    }
    Ok(())
}

/// A keyword, at any depth of a schema, and its value.
pub type Keyword<'a> = (String, Json<'a>);

/// The keywords whose values JSON Schema 2020-12 does not allow. Clients leave a schema that
/// declares another dialect unchecked, and so does this.
pub fn invalid_keywords(schema: Json<'_>) -> Vec<Keyword<'_>> {
    let dialect = schema.get("$schema").and_then(Json::as_str);
    if dialect.is_some_and(|dialect| !dialect.contains("2020-12")) {
        return Vec::new();
    }
    find_keywords(schema, |keyword, value| !is_valid(keyword, value))
}

/// The keywords that are valid, but that some clients are reported to refuse.
pub fn unportable_keywords(schema: Json<'_>) -> Vec<Keyword<'_>> {
    find_keywords(schema, |keyword, value| match keyword {
        "$schema" => true,
        "format" => value.as_str().is_some_and(|format| format.starts_with("uint")),
        "type" => value.kind() == Kind::Array,
        "default" => value.is_null(),
        _ => false,
    })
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

fn find_keywords(schema: Json<'_>, wanted: fn(&str, Json<'_>) -> bool) -> Vec<Keyword<'_>> {
    let (mut found, mut pending) = (Vec::new(), vec![schema]);
    while let Some(schema) = pending.pop() {
        for (keyword, value) in schema.members() {
            match holds(&keyword) {
                Some(Holds::One) => pending.push(value),
                Some(Holds::List) => pending.extend(value.items()),
                Some(Holds::Map) => pending.extend(value.members().map(|(_, inner)| inner)),
                None => {}
            }
            if wanted(&keyword, value) {
                found.push((keyword.into(), value));
            }
        }
    }
    found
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
        (Some(Holds::Map), _) => kind == Kind::Object && value.members().all(|(_, v)| is_schema(v)),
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

impl std::fmt::Display for Flaw {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Flaw::NotAnObject => f.write_str(r#"the top level needs "type": "object""#),
            Flaw::TopLevelCombinator(keyword) => {
                write!(f, "a top-level {keyword} makes some clients drop the tool")
            }
            Flaw::BooleanProperty(key) => write!(f, "the schema of `{key}` must be an object"),
            Flaw::PropertyKey(key) => {
                write!(f, "the key `{key}` is not 1 to 64 of A-Z a-z 0-9 _ . -")
            }
            Flaw::Header(name) => write!(
                f,
                "x-mcp-header `{name}` must be a header name, used once, on a string, integer or \
                 boolean that only `properties` lead to"
            ),
        }
    }
}
