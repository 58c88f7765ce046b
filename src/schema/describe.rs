//! A shape as JSON Schema for clients, and in words for refusals.
//!
//! The schemas keep to what every client takes: no `$schema`, `$ref`, type arrays, integer formats,
//! boolean property schemas or null defaults.

use super::shape::{Choice, Field, Purpose, Shape};
use crate::json::Writer;

impl Field {
    fn bounds(&self) -> (&'static str, &'static str) {
        let Shape::Integer { min, max } = *self.shape else {
            return (self.options.min, self.options.max);
        };
        let or = |own: &'static str, implied| if own.is_empty() { implied } else { own };
        (or(self.options.min, min), or(self.options.max, max))
    }

    /// Writes this field's schema.
    pub(crate) fn write_schema(&self, purpose: Purpose, out: &mut Writer) {
        let (kind, min_key, max_key) = match self.shape {
            Shape::Bool => ("boolean", "", ""),
            Shape::Integer { .. } => ("integer", "minimum", "maximum"),
            Shape::Number => ("number", "minimum", "maximum"),
            Shape::String | Shape::Parsed | Shape::Choice(_) => {
                ("string", "minLength", "maxLength")
            }
            Shape::List(_) => ("array", "minItems", "maxItems"),
            Shape::Map(_) | Shape::Object(_) => ("object", "", ""),
            Shape::Any => ("", "", ""),
            Shape::Foreign(foreign) => return (foreign.write_schema)(self, purpose, out),
            Shape::Arguments(foreign) => return (foreign.write_object_schema)(purpose, out),
            Shape::Structured(result) => return write_structured(result, out),
        };
        out.open_object().text_member("type", kind).text_member("title", self.options.title);
        out.text_member("description", &self.full_description(purpose));
        match *self.shape {
            Shape::Choice(choices) => write_choices(choices, "oneOf", purpose, out),
            Shape::List(Shape::Choice(choices)) if purpose == Purpose::Form && titled(choices) => {
                write_choices(choices, "anyOf", purpose, out.key("items").open_object());
                out.close_object();
            }
            Shape::List(item) => Field::bare(item).write_schema(purpose, out.key("items")),
            Shape::Map(value) => {
                Field::bare(value).write_schema(purpose, out.key("additionalProperties"));
            }
            Shape::Object(fields) => write_properties(fields, purpose, out),
            _ => {}
        }
        if purpose != Purpose::Output {
            let (min, max) = self.bounds();
            out.raw_member(min_key, min).raw_member(max_key, max);
            out.raw_member("default", self.options.default)
                .text_member("format", self.options.format);
        }
        if purpose == Purpose::Input {
            out.text_member("x-mcp-header", self.options.header);
        }
        out.close_object();
    }

    /// An `enum` has no place for what each value means, so that joins the description.
    fn full_description(&self, purpose: Purpose) -> String {
        let mut text = String::from(self.description);
        if let (Shape::Choice(choices), Purpose::Input | Purpose::Output) = (self.shape, purpose) {
            for choice in choices.iter().filter(|choice| !choice.description.is_empty()) {
                let space = if text.is_empty() { "" } else { "\n" };
                text = format!("{text}{space}{}: {}", choice.name, choice.description);
            }
        }
        text
    }

    /// What the field takes, such as "an integer from 1 to 100".
    pub(crate) fn in_words(&self) -> String {
        let (kind, unit) = match *self.shape {
            Shape::Bool => ("true or false", ""),
            Shape::Integer { .. } => ("an integer", ""),
            Shape::Number => ("a number", ""),
            Shape::String | Shape::Parsed => ("a string", " characters"),
            Shape::List(_) => ("an array", " items"),
            Shape::Map(_) | Shape::Object(_) | Shape::Arguments(_) | Shape::Structured(_) => {
                ("an object", "")
            }
            Shape::Foreign(foreign) => return (foreign.in_words)(),
            Shape::Any => ("any value", ""),
            Shape::Choice(choices) => {
                let quote = |choice: &Choice| format!("\"{}\"", choice.name);
                return choice_words(&choices.iter().map(quote).collect::<Vec<_>>());
            }
        };
        let (min, max) = self.bounds();
        bounded_words(kind, unit, min, max)
    }
}

pub(super) fn choice_words(values: &[String]) -> String {
    format!("one of {}", values.join(", "))
}

/// A bound that is empty is unset. `unit` is what a length counts, and is empty for a number.
pub(super) fn bounded_words(kind: &str, unit: &str, min: &str, max: &str) -> String {
    match (min, max) {
        ("", "") => kind.into(),
        (min, "") => format!("{kind} of at least {min}{unit}"),
        ("", max) => format!("{kind} of at most {max}{unit}"),
        (min, max) if unit.is_empty() => format!("{kind} from {min} to {max}"),
        (min, max) => format!("{kind} of {min} to {max}{unit}"),
    }
}

fn write_structured(result: &'static Field, out: &mut Writer) {
    match result.shape {
        _ if !result.is_object() => {
            write_properties(
                &[*result],
                Purpose::Output,
                out.open_object().text_member("type", "object"),
            );
            out.close_object();
        }
        Shape::Foreign(foreign) => (foreign.write_object_schema)(Purpose::Output, out),
        _ => result.write_schema(Purpose::Output, out),
    }
}

fn write_properties(fields: &[Field], purpose: Purpose, out: &mut Writer) {
    out.key("properties").open_object();
    for field in fields {
        field.write_schema(purpose, out.key(field.name));
    }
    out.close_object();
    let required = |field: &&Field| match purpose {
        Purpose::Output => !field.optional,
        _ => field.is_required(),
    };
    if fields.iter().any(|field| required(&field)) {
        out.key("required").strings(fields.iter().filter(required).map(|field| field.name));
    }
    if purpose == Purpose::Input {
        out.key("additionalProperties").bool(false);
    }
}

fn titled(choices: &[Choice]) -> bool {
    choices.iter().any(|choice| !choice.title.is_empty())
}

fn write_choices(choices: &[Choice], combinator: &str, purpose: Purpose, out: &mut Writer) {
    let title = |choice: &Choice| if choice.title.is_empty() { choice.name } else { choice.title };
    if purpose == Purpose::Form && titled(choices) {
        out.key(combinator).open_array();
        for choice in choices {
            out.open_object().key("const").string(choice.name);
            out.key("title").string(title(choice)).close_object();
        }
        out.close_array();
        return;
    }
    out.key("enum").strings(choices.iter().map(|choice| choice.name));
    if purpose == Purpose::OlderForm && titled(choices) {
        out.key("enumNames").strings(choices.iter().map(title));
    }
}
