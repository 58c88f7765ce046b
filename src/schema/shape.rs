//! What a type looks like in JSON, and the checks on it that run at build time.
//!
//! Numbers are kept as their JSON text, so that a server without floats links no float code.

#![allow(missing_docs, reason = "only the macros name these")]

use super::lint;
use crate::constant::{fail, same};
use crate::json::Writer;

#[derive(Debug)]
pub enum Shape {
    Bool,
    Integer {
        min: &'static str,
        max: &'static str,
    },
    Number,
    String,
    /// A string that a parser judges.
    Parsed,
    Choice(&'static [Choice]),
    List(&'static Shape),
    Map(&'static Shape),
    Object(&'static [Field]),
    Any,
    Foreign(&'static Foreign),
    /// All of a tool's arguments as one foreign type.
    Arguments(&'static Foreign),
    /// A tool's result: this field if it is an object, or else an object of this one field.
    Structured(&'static Field),
}

/// A type whose schema another library gives, and only at run time.
#[derive(Debug)]
pub struct Foreign {
    pub(super) write_schema: fn(&Field, Purpose, &mut Writer),
    /// Writes it as the top of a schema, where clients take only a plain object.
    pub(super) write_object_schema: fn(Purpose, &mut Writer),
    pub(super) in_words: fn() -> String,
    pub(super) takes_empty_text: fn() -> bool,
    /// Whether it is always written as an object.
    pub(super) is_object: fn() -> bool,
}

/// What a schema is for.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    Input,
    /// Bounds are left out: results are not checked against them, and clients would be.
    Output,
    Form,
    /// A form for a revision that titles choices with `enumNames`.
    OlderForm,
}

#[derive(Debug)]
pub struct Choice {
    pub name: &'static str,
    pub title: &'static str,
    pub description: &'static str,
}

/// A parameter, or a member of a struct. Text that is empty is unset.
#[derive(Clone, Copy, Debug)]
pub struct Field {
    pub name: &'static str,
    pub shape: &'static Shape,
    pub optional: bool,
    pub description: &'static str,
    pub options: &'static Options,
}

/// What `#[arg(…)]` sets. Most fields set nothing, and share one of these.
#[derive(Debug)]
pub struct Options {
    pub title: &'static str,
    /// JSON.
    pub default: &'static str,
    pub min: &'static str,
    pub max: &'static str,
    pub format: &'static str,
    pub header: &'static str,
}

impl Options {
    pub const NONE: Options =
        Options { title: "", default: "", min: "", max: "", format: "", header: "" };
}

impl Field {
    /// A field with no options, for the items of a list or the top of a schema.
    pub(crate) const fn bare(shape: &'static Shape) -> Field {
        Field { name: "", shape, optional: false, description: "", options: &Options::NONE }
    }

    pub(crate) const fn is_required(&self) -> bool {
        !self.optional && self.options.default.is_empty()
    }

    /// Whether its value is always an object.
    #[inline(always)]
    pub(super) fn is_object(&self) -> bool {
        match self.shape {
            _ if self.optional => false,
            Shape::Foreign(foreign) => (foreign.is_object)(),
            shape => matches!(shape, Shape::Object(_) | Shape::Map(_)),
        }
    }

    /// Fails the build unless the bounds, and the size of the default, are in order.
    pub const fn ordered(self, min: f64, default: Option<f64>, max: f64) -> Field {
        let flaw = match default {
            _ if min > max => "`min` is above `max`",
            Some(size) if size < min || size > max => "the default is outside `min` and `max`",
            _ => return self,
        };
        fail(&["`", self.name, "`: ", flaw])
    }

    /// Fails the build unless the options suit the type.
    pub const fn checked(self) -> Field {
        use Shape::{Bool, Choice, Foreign, Integer, List, Number, Parsed, String};
        let bounded = !self.options.min.is_empty() || !self.options.max.is_empty();
        let flaw = if !lint::is_property_key(self.name) {
            "clients drop a tool unless each key is 1 to 64 of A-Z a-z 0-9 _ . -"
        } else if bounded && matches!(self.shape, Foreign(_)) {
            "bound a serde type where it is declared, with `#[schemars(range(…))]` or `length(…)`"
        } else if bounded && !matches!(self.shape, Integer { .. } | Number | String | List(_)) {
            "`min` and `max` apply to numbers, strings and lists"
        } else if !self.shape.admits_bound(self.options.min)
            || !self.shape.admits_bound(self.options.max)
        {
            "a bound is not a value of its type, or not a length"
        } else if !self.options.default.is_empty()
            && !self.shape.admits(self.options.default.as_bytes())
        {
            match self.shape {
                Choice(_) => {
                    "the default is not a value of its type; `FileCount` is \"file_count\""
                }
                _ => "the default is not a value of its type",
            }
        } else if !self.options.format.is_empty() && !matches!(self.shape, String | Parsed) {
            "`format` applies to strings"
        } else if self.options.header.is_empty() {
            return self;
        } else if !lint::is_header_name(self.options.header) {
            "`header` must be an HTTP header name"
        } else if !matches!(self.shape, Bool | Integer { .. } | String | Parsed | Choice(_)) {
            "`header` applies to strings, integers and booleans"
        } else {
            return self;
        };
        fail(&["`", self.name, "`: ", flaw])
    }
}

impl Shape {
    /// The fields of an object. Any other shape has none.
    pub const fn fields(&self) -> &'static [Field] {
        if let Shape::Object(fields) = self { fields } else { &[] }
    }

    /// Whether a JSON string is read as itself, rather than as the value that it spells.
    pub(crate) const fn is_text(&self) -> bool {
        use Shape::{Any, Choice, Foreign, Parsed, String};
        // A foreign type's decoder decides for itself.
        matches!(self, String | Parsed | Choice(_) | Any | Foreign(_))
    }

    /// Whether `""` is a value, and not a placeholder for one.
    pub(super) fn takes_empty_text(&self) -> bool {
        match self {
            Shape::Choice(choices) => choices.iter().any(|choice| choice.name.is_empty()),
            Shape::Foreign(foreign) => (foreign.takes_empty_text)(),
            shape => matches!(shape, Shape::String | Shape::Any),
        }
    }

    /// Whether a literal, as the macros spell it, has this shape.
    const fn admits(&self, json: &[u8]) -> bool {
        match (self, json) {
            (Shape::Choice(choices), [b'"', name @ .., b'"']) => {
                let mut at = 0;
                while at < choices.len() && !same(choices[at].name.as_bytes(), name) {
                    at += 1;
                }
                at < choices.len()
            }
            (Shape::Integer { min, max }, _) => {
                match (integer(min.as_bytes()), integer(json), integer(max.as_bytes())) {
                    (_, None, _) => false,
                    (Some(min), Some(value), _) if value < min => false,
                    (_, Some(value), Some(max)) => value <= max,
                    _ => true,
                }
            }
            (Shape::List(item), [b'[', items @ .., b']']) => item.admits_each(items),
            (Shape::Bool, b"true" | b"false")
            | (Shape::Number, [b'-' | b'0'..=b'9', ..])
            | (Shape::String | Shape::Parsed, [b'"', ..])
            | (Shape::Any | Shape::Foreign(_), _) => true,
            _ => false,
        }
    }

    /// Whether each of some literals, parted by commas, has this shape.
    const fn admits_each(&self, json: &[u8]) -> bool {
        let (mut at, mut depth, mut quoted) = (0, 0, false);
        while at < json.len() {
            match (json[at], quoted) {
                (b'\\', true) => at += 1,
                (b'"', _) => quoted = !quoted,
                (b'[', false) => depth += 1,
                (b']', false) => depth -= 1,
                (b',', false) if depth == 0 => {
                    let (first, rest) = json.split_at(at);
                    return self.admits(first) && self.admits_each(rest.split_at(1).1);
                }
                _ => {}
            }
            at += 1;
        }
        json.is_empty() || self.admits(json)
    }

    /// Whether `min` or `max` is unset, or else a value of a number and a length of anything else.
    const fn admits_bound(&self, bound: &str) -> bool {
        const LENGTH: &Shape = &Shape::Integer { min: "0", max: "" };
        let size = if let Shape::Integer { .. } | Shape::Number = self { self } else { LENGTH };
        bound.is_empty() || size.admits(bound.as_bytes())
    }

    /// Fails the build unless a client can show this as a form.
    pub(crate) const fn check_form(&self) {
        let Shape::Object(mut fields) = *self else {
            fail(&["a form is `Confirmed` or a struct with `#[derive(Schema)]`"]);
        };
        while let [field, rest @ ..] = fields {
            if let Shape::Object(_) | Shape::Map(_) | Shape::Any = field.shape {
                fail(&["form field `", field.name, "` is nested; clients show only flat forms"]);
            }
            if let Shape::Foreign(_) = field.shape {
                fail(&["form field `", field.name, "` cannot be `Serde`; use `Parsed` for text"]);
            }
            if matches!(field.shape, Shape::List(item) if !matches!(item, Shape::Choice(_))) {
                fail(&["form field `", field.name, "` is a list, so its items must be an enum"]);
            }
            if !matches!(
                field.options.format.as_bytes(),
                b"" | b"email" | b"uri" | b"date" | b"date-time"
            ) {
                fail(&["form field `", field.name, "`: formats are email, uri, date, date-time"]);
            }
            fields = rest;
        }
    }

    /// How many fields within are mirrored in the header `name`, or in any if it is empty.
    pub(crate) const fn count_headers(&self, name: &str) -> usize {
        match *self {
            Shape::List(item) | Shape::Map(item) if item.count_headers("") > 0 => {
                fail(&["a `header` field cannot stand inside a list or a map"])
            }
            Shape::Object(mut fields) => {
                let mut count = 0;
                while let [field, rest @ ..] = fields {
                    let named = name.is_empty() || field.options.header.eq_ignore_ascii_case(name);
                    count += (!field.options.header.is_empty() && named) as usize;
                    count += field.shape.count_headers(name);
                    fields = rest;
                }
                count
            }
            _ => 0,
        }
    }

    /// Fails the build if two fields of `root` share a header.
    pub(crate) const fn check_headers(&self, root: &Shape) {
        let Shape::Object(mut fields) = *self else { return };
        while let [field, rest @ ..] = fields {
            if !field.options.header.is_empty() && root.count_headers(field.options.header) > 1 {
                fail(&["two parameters share the header `", field.options.header, "`"]);
            }
            field.shape.check_headers(root);
            fields = rest;
        }
    }
}

const fn integer(json: &[u8]) -> Option<i128> {
    let Ok(text) = str::from_utf8(json) else { return None };
    if let Ok(value) = i128::from_str_radix(text, 10) { Some(value) } else { None }
}
