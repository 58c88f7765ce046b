//! The names and schemas that make clients drop a tool, or a whole list.
//!
//! The runtime applies these rules at build time to what the macros generate and at start-up to
//! raw schemas; `mcplet-check` applies them to other servers.

use std::collections::HashSet;

pub use super::keywords::{Keyword, invalid_keywords, subschemas};
use crate::json::{Json, Kind};

/// The longest tool name and property key that clients take.
const MAX_NAME: usize = 64;

/// Whether `text` is not empty, and has only ASCII letters, digits and this `punctuation`.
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

/// Whether clients take this key of an input schema: 1 to 64 of `A-Z a-z 0-9 _ . -`.
pub(super) const fn is_property_key(key: &str) -> bool {
    key.len() <= MAX_NAME && is_spelt_with(key, b"_.-")
}

/// Whether this is an HTTP token, as an `x-mcp-header` name must be.
pub(super) const fn is_header_name(name: &str) -> bool {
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
    /// This key is not 1 to 64 of `A-Z a-z 0-9 _ . -`.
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
    flaws.extend(HeaderSearch::run(schema, &mut |_, _| {}).err());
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
    HeaderSearch::run(schema, &mut |header, path| {
        found.push(Mirrored { header, path: path.to_vec() });
    })?;
    Ok(found)
}

/// A walk through a schema that reports each `x-mcp-header` with the keys that lead to it.
struct HeaderSearch<'a> {
    path: Vec<String>,
    /// The names so far, in lower case.
    taken: HashSet<String>,
    report: &'a mut dyn FnMut(String, &[String]),
}

impl HeaderSearch<'_> {
    fn run(schema: Json<'_>, report: &mut dyn FnMut(String, &[String])) -> Result<(), Flaw> {
        HeaderSearch { path: Vec::new(), taken: HashSet::new(), report }.visit(schema, true)
    }

    /// `direct` is whether `properties` alone lead to `schema`.
    fn visit(&mut self, schema: Json<'_>, direct: bool) -> Result<(), Flaw> {
        for item in schema.items() {
            self.visit(item, false)?;
        }
        let kind = schema.get("type").and_then(Json::as_str);
        let is_scalar = matches!(kind.as_deref(), Some("string" | "integer" | "boolean"));
        for (keyword, value) in schema.members() {
            match &*keyword {
                "x-mcp-header" => {
                    let header = value.as_str().map_or_else(|| value.raw().into(), String::from);
                    let is_placed = direct && is_scalar && !self.path.is_empty();
                    let is_name = value.kind() == Kind::String && is_header_name(&header);
                    if !(is_placed && is_name && self.taken.insert(header.to_ascii_lowercase())) {
                        return Err(Flaw::Header(header));
                    }
                    (self.report)(header, &self.path);
                }
                "properties" => {
                    for (key, property) in value.members() {
                        self.path.push(key.into());
                        self.visit(property, direct)?;
                        self.path.pop();
                    }
                }
                // These hold values, not schemas.
                "default" | "const" | "enum" | "examples" => {}
                _ => self.visit(value, false)?,
            }
        }
        Ok(())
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
