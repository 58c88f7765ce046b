//! The types of the members that clients validate, as tables.

use mcplet::json::{Json, Kind};

use crate::text::shown;

#[derive(Clone, Copy)]
pub enum Shape {
    Plain(Kind),
    Object(&'static [Member]),
    Array(&'static Shape),
}

/// A key, whether it is required, and its value's shape.
type Member = (&'static str, bool, Shape);

const REQUIRED: bool = true;
const OPTIONAL: bool = false;
const TEXT: Shape = Shape::Plain(Kind::String);
const FLAG: Shape = Shape::Plain(Kind::Bool);
const OBJECT: Shape = Shape::Object(&[]);
const ICONS: Shape = Shape::Array(&Shape::Object(&[("src", REQUIRED, TEXT)]));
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

pub const PAGE: Shape = Shape::Object(&[
    ("tools", REQUIRED, Shape::Plain(Kind::Array)),
    ("nextCursor", OPTIONAL, TEXT),
    ("_meta", OPTIONAL, OBJECT),
]);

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

/// What the handshake revisions fix about the inside of either schema.
pub const HANDSHAKE_SCHEMA: Shape =
    Shape::Object(&[("properties", OPTIONAL, OBJECT), ("required", OPTIONAL, Shape::Array(&TEXT))]);

pub const CALL_RESULT: Shape = Shape::Object(&[
    ("content", REQUIRED, Shape::Array(&Shape::Object(&[("type", REQUIRED, TEXT)]))),
    ("isError", OPTIONAL, FLAG),
]);

impl Shape {
    /// Describes each place where `value` departs from this shape.
    pub fn misfits(self, value: Json<'_>, report: &mut dyn FnMut(String)) {
        self.visit(Some(value), "", report);
    }

    fn visit(self, value: Option<Json<'_>>, path: &str, report: &mut dyn FnMut(String)) {
        let kind = match self {
            Shape::Plain(kind) => kind,
            Shape::Object(_) => Kind::Object,
            Shape::Array(_) => Kind::Array,
        };
        let Some(value) = value.filter(|value| value.kind() == kind) else {
            let wanted = match kind {
                Kind::Object => "an object",
                Kind::Array => "an array",
                Kind::Bool => "true or false",
                _ => "a string",
            };
            let place = path.strip_prefix('.').unwrap_or("it");
            return report(format!("{place} is {}; it must be {wanted}", shown(value)));
        };
        match self {
            Shape::Plain(_) => {}
            Shape::Array(item) => {
                for (index, value) in value.items().enumerate() {
                    item.visit(Some(value), &format!("{path}[{index}]"), report);
                }
            }
            Shape::Object(members) => {
                for &(key, required, shape) in members {
                    let member = value.get(key);
                    if required || member.is_some() {
                        shape.visit(member, &format!("{path}.{key}"), report);
                    }
                }
            }
        }
    }
}
