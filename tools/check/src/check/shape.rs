//! The types of the members that clients validate, as tables.

use base64::Engine;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use mcplet::json::{Json, Kind};

use super::judge::Note;
use crate::rules::Rule;
use crate::text::{excerpt, shown};

#[derive(Clone, Copy)]
pub enum Shape {
    Plain(Kind),
    /// A value that passes a test, and the words for what the test wants.
    Such(fn(Json<'_>) -> bool, &'static str),
    Object(&'static [Member]),
    Array(&'static Shape),
    /// An object with any keys, whose values all have one shape.
    Map(&'static Shape),
    /// An object whose `type` picks its shape.
    Tagged(&'static [(&'static str, Shape)]),
}

/// One place where a value departs from its shape.
pub struct Mismatch {
    pub text: String,
    /// Whether it is `null` for a member that could have been left out. Some clients forgive that.
    pub is_optional_null: bool,
}

impl Mismatch {
    pub fn note(self, note: Note<'_>, rule: &'static Rule, if_null: &'static Rule) {
        note(if self.is_optional_null { if_null } else { rule }, self.text);
    }
}

/// A key, whether it is required, and its value's shape.
type Member = (&'static str, bool, Shape);

const REQUIRED: bool = true;
const OPTIONAL: bool = false;
const TEXT: Shape = Shape::Plain(Kind::String);
const FLAG: Shape = Shape::Plain(Kind::Bool);
const OBJECT: Shape = Shape::Object(&[]);
const NUMBER: Shape = Shape::Plain(Kind::Number);
const BASE64: Shape = Shape::Such(|value| decode_base64(value).is_some(), "Base64");
const ICONS: Shape = Shape::Array(&Shape::Object(&[
    ("src", REQUIRED, TEXT),
    ("mimeType", OPTIONAL, TEXT),
    ("sizes", OPTIONAL, Shape::Array(&TEXT)),
    (
        "theme",
        OPTIONAL,
        Shape::Such(|theme| theme.is("light") || theme.is("dark"), "light or dark"),
    ),
]));
const LIST_CAPABILITY: Shape = Shape::Object(&[("listChanged", OPTIONAL, FLAG)]);

const CAPABILITIES: Shape = Shape::Object(&[
    ("tools", OPTIONAL, LIST_CAPABILITY),
    ("prompts", OPTIONAL, LIST_CAPABILITY),
    ("resources", OPTIONAL, LIST_CAPABILITY),
    ("logging", OPTIONAL, OBJECT),
    ("completions", OPTIONAL, OBJECT),
    ("experimental", OPTIONAL, OBJECT),
    ("extensions", OPTIONAL, OBJECT),
]);

/// What the handshake revisions add to [`CAPABILITIES`].
pub const CAPABILITY_DETAILS: Shape = Shape::Object(&[
    ("resources", OPTIONAL, Shape::Object(&[("subscribe", OPTIONAL, FLAG)])),
    ("experimental", OPTIONAL, Shape::Map(&OBJECT_OR_ARRAY)),
    ("extensions", OPTIONAL, Shape::Map(&OBJECT_OR_ARRAY)),
    ("tasks", OPTIONAL, TASKS),
]);

/// PHP writes an empty object as `[]`, and the TypeScript SDK lets that pass in these places.
const OBJECT_OR_ARRAY: Shape =
    Shape::Such(|value| matches!(value.kind(), Kind::Object | Kind::Array), "an object");

const TASKS: Shape = Shape::Object(&[
    ("list", OPTIONAL, OBJECT_OR_ARRAY),
    ("cancel", OPTIONAL, OBJECT_OR_ARRAY),
    ("requests", OPTIONAL, Shape::Object(&[("tools", OPTIONAL, TOOL_TASKS)])),
]);
const TOOL_TASKS: Shape = Shape::Object(&[("call", OPTIONAL, OBJECT_OR_ARRAY)]);

const IMPLEMENTATION: Shape = Shape::Object(&[
    ("name", REQUIRED, TEXT),
    ("version", REQUIRED, TEXT),
    ("title", OPTIONAL, TEXT),
    ("description", OPTIONAL, TEXT),
    ("websiteUrl", OPTIONAL, TEXT),
    ("icons", OPTIONAL, ICONS),
]);

pub const INITIALIZE: Shape = Shape::Object(&[
    ("capabilities", REQUIRED, CAPABILITIES),
    ("serverInfo", REQUIRED, IMPLEMENTATION),
    ("instructions", OPTIONAL, TEXT),
]);

pub const DISCOVER: Shape = Shape::Object(&[
    ("supportedVersions", REQUIRED, Shape::Array(&TEXT)),
    ("capabilities", REQUIRED, CAPABILITIES),
    ("instructions", OPTIONAL, TEXT),
]);

/// A page of any list, but for its entries.
pub const PAGE: Shape =
    Shape::Object(&[("nextCursor", OPTIONAL, TEXT), ("_meta", OPTIONAL, OBJECT)]);
pub const ENTRIES: Shape = Shape::Plain(Kind::Array);

const ANNOTATIONS: Shape = Shape::Object(&[
    ("title", OPTIONAL, TEXT),
    ("readOnlyHint", OPTIONAL, FLAG),
    ("destructiveHint", OPTIONAL, FLAG),
    ("idempotentHint", OPTIONAL, FLAG),
    ("openWorldHint", OPTIONAL, FLAG),
]);

pub const TOOL: Shape = Shape::Object(&[
    ("name", REQUIRED, TEXT),
    ("title", OPTIONAL, TEXT),
    ("description", OPTIONAL, TEXT),
    ("inputSchema", REQUIRED, OBJECT),
    ("outputSchema", OPTIONAL, OBJECT),
    ("annotations", OPTIONAL, ANNOTATIONS),
    ("icons", OPTIONAL, ICONS),
    ("_meta", OPTIONAL, OBJECT),
]);

/// What only the handshake revisions say of a tool.
pub const HANDSHAKE_TOOL: Shape = Shape::Object(&[(
    "execution",
    OPTIONAL,
    Shape::Object(&[("taskSupport", OPTIONAL, TASK_SUPPORT)]),
)]);

const TASK_SUPPORT: Shape = Shape::Such(
    |value| ["required", "optional", "forbidden"].iter().any(|word| value.is(word)),
    "required, optional or forbidden",
);

/// What the handshake revisions fix about the inside of either schema.
pub const HANDSHAKE_SCHEMA: Shape =
    Shape::Object(&[("properties", OPTIONAL, OBJECT), ("required", OPTIONAL, Shape::Array(&TEXT))]);

const PROMPT_ARGUMENT: Shape = Shape::Object(&[
    ("name", REQUIRED, TEXT),
    ("description", OPTIONAL, TEXT),
    ("required", OPTIONAL, FLAG),
]);

/// What prompts, resources and templates have in common.
pub const DESCRIBED: Shape = Shape::Object(&[
    ("name", REQUIRED, TEXT),
    ("title", OPTIONAL, TEXT),
    ("description", OPTIONAL, TEXT),
    ("icons", OPTIONAL, ICONS),
    ("_meta", OPTIONAL, OBJECT),
]);

pub const PROMPT: Shape = Shape::Object(&[("arguments", OPTIONAL, Shape::Array(&PROMPT_ARGUMENT))]);

const ROLE: Shape =
    Shape::Such(|role| role.is("user") || role.is("assistant"), "user or assistant");
const PRIORITY: Shape =
    Shape::Such(|value| value.as_f64().is_some_and(|n| (0.0..=1.0).contains(&n)), "from 0 to 1");
const CONTENT_ANNOTATIONS: Shape = Shape::Object(&[
    ("audience", OPTIONAL, Shape::Array(&ROLE)),
    ("priority", OPTIONAL, PRIORITY),
    ("lastModified", OPTIONAL, TEXT),
]);

pub const RESOURCE: Shape = Shape::Object(&[
    ("uri", REQUIRED, TEXT),
    ("mimeType", OPTIONAL, TEXT),
    ("size", OPTIONAL, NUMBER),
    ("annotations", OPTIONAL, CONTENT_ANNOTATIONS),
]);

pub const TEMPLATE: Shape = Shape::Object(&[
    ("uriTemplate", REQUIRED, TEXT),
    ("mimeType", OPTIONAL, TEXT),
    ("annotations", OPTIONAL, CONTENT_ANNOTATIONS),
]);

pub const SKILL: Shape = Shape::Object(&[
    ("uri", REQUIRED, TEXT),
    (
        "frontmatter",
        REQUIRED,
        Shape::Object(&[("name", REQUIRED, TEXT), ("description", REQUIRED, TEXT)]),
    ),
    (
        "resources",
        REQUIRED,
        Shape::Such(
            |files| files.kind() == Kind::Array || files.is("dynamic"),
            "an array or \"dynamic\"",
        ),
    ),
]);

pub const SKILL_FILE: Shape = Shape::Object(&[
    ("uri", REQUIRED, TEXT),
    ("digest", REQUIRED, TEXT),
    ("size", REQUIRED, NUMBER),
]);

/// What Claude Code needs of the result of `tools/call`.
pub const CALL_RESULT: Shape =
    Shape::Object(&[("content", REQUIRED, Shape::Array(&OBJECT)), ("isError", OPTIONAL, FLAG)]);

const MEDIA: Shape = Shape::Object(&[("data", REQUIRED, BASE64), ("mimeType", REQUIRED, TEXT)]);

const CONTENTS: Shape = Shape::Such(
    |contents| {
        let is_text = |key| contents.get(key).is_some_and(|value| value.kind() == Kind::String);
        is_text("uri")
            && (is_text("text") || contents.get("blob").and_then(decode_base64).is_some())
    },
    "an object with a uri, and a text or a Base64 blob",
);

/// A block of a result's `content`, by its type.
pub const BLOCK: Shape = Shape::Tagged(&[
    ("text", Shape::Object(&[("text", REQUIRED, TEXT)])),
    ("image", MEDIA),
    ("audio", MEDIA),
    ("resource_link", Shape::Object(&[("uri", REQUIRED, TEXT), ("name", REQUIRED, TEXT)])),
    ("resource", Shape::Object(&[("resource", REQUIRED, CONTENTS)])),
]);

/// What a block of any type may have.
pub const BLOCK_EXTRAS: Shape =
    Shape::Object(&[("annotations", OPTIONAL, CONTENT_ANNOTATIONS), ("_meta", OPTIONAL, OBJECT)]);

/// Decodes as leniently as JavaScript's `atob`.
pub fn decode_base64(value: Json<'_>) -> Option<Vec<u8>> {
    let config = GeneralPurposeConfig::new()
        .with_decode_padding_mode(DecodePaddingMode::Indifferent)
        .with_decode_allow_trailing_bits(true);
    let text: String = value.as_str()?.split_ascii_whitespace().collect();
    GeneralPurpose::new(&base64::alphabet::STANDARD, config).decode(text).ok()
}

impl Shape {
    /// Describes each place where `value` departs from this shape.
    pub fn mismatches(self, value: Json<'_>, report: &mut dyn FnMut(Mismatch)) {
        self.mismatches_at("", Some(value), report);
    }

    /// The same for a value that may be missing, and that the report calls `path`.
    pub fn mismatches_at(
        self,
        path: &str,
        value: Option<Json<'_>>,
        report: &mut dyn FnMut(Mismatch),
    ) {
        let Some(value) = value.filter(|value| self.has_right_kind(*value)) else {
            let place = if path.is_empty() { "it" } else { path };
            let text = format!("{place} is {}; it must be {}", shown(value), self.wanted());
            return report(Mismatch { text, is_optional_null: false });
        };
        let inner = |key: &str| if path.is_empty() { key.into() } else { format!("{path}.{key}") };
        match self {
            Shape::Plain(_) | Shape::Such(..) => {}
            Shape::Array(shape) => {
                for (index, item) in value.items().enumerate() {
                    shape.mismatches_at(&format!("{path}[{index}]"), Some(item), report);
                }
            }
            Shape::Map(shape) => {
                for (key, member) in value.members() {
                    shape.mismatches_at(&inner(&excerpt(&key)), Some(member), report);
                }
            }
            Shape::Object(members) => {
                for &(key, required, shape) in members {
                    let member = value.get(key);
                    if required || member.is_some() {
                        let is_null = !required && member.is_some_and(Json::is_null);
                        shape.mismatches_at(&inner(key), member, &mut |mut mismatch| {
                            mismatch.is_optional_null |= is_null;
                            report(mismatch);
                        });
                    }
                }
            }
            Shape::Tagged(variants) => {
                let tag = value.get("type");
                match variants.iter().find(|(name, _)| tag.is_some_and(|tag| tag.is(name))) {
                    Some((_, shape)) => shape.mismatches_at(path, Some(value), report),
                    None => {
                        let names: Vec<&str> = variants.iter().map(|(name, _)| *name).collect();
                        let (place, names) = (inner("type"), names.join(", "));
                        let text = format!("{place} is {}; it must be one of {names}", shown(tag));
                        report(Mismatch { text, is_optional_null: false });
                    }
                }
            }
        }
    }

    fn has_right_kind(self, value: Json<'_>) -> bool {
        match self {
            Shape::Plain(kind) => value.kind() == kind,
            Shape::Such(passes, _) => passes(value),
            Shape::Array(_) => value.kind() == Kind::Array,
            Shape::Object(_) | Shape::Map(_) | Shape::Tagged(_) => value.kind() == Kind::Object,
        }
    }

    fn wanted(self) -> &'static str {
        match self {
            Shape::Such(_, words) => words,
            Shape::Plain(Kind::String) => "a string",
            Shape::Plain(Kind::Bool) => "true or false",
            Shape::Plain(Kind::Number) => "a number",
            Shape::Plain(Kind::Array) | Shape::Array(_) => "an array",
            _ => "an object",
        }
    }
}
