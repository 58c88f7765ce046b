//! The values that Ajv finds to break a schema.
//!
//! A keyword that is not known here passes. For that to stay safe, nothing concludes from a pass:
//! `not` and `if` are skipped, and `oneOf` is read as `anyOf`.

use serde_json::{Map, Value};

use super::{Reference, has_inner_id, regex, resolve};
use crate::text::excerpt;

/// These end the search in a schema whose references go round in a circle, or fan out.
const MAX_DEPTH: usize = 200;
const MAX_STEPS: usize = 2_000_000;

/// Patterns that everything of a `format` matches, though not only that.
const FORMATS: [(&str, &str); 5] = [
    ("date-time", r"^\d{4}-\d\d-\d\d[Tt\s]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+\-]\d\d(:?\d\d)?)$"),
    ("date", r"^\d{4}-\d\d-\d\d$"),
    ("uuid", r"[\da-fA-F]{8}(-[\da-fA-F]{4}){3}-[\da-fA-F]{12}$"),
    ("uri", r"^[A-Za-z][A-Za-z\d+.\-]*:\S*$"),
    ("email", r"^[^@\s]+@[^@\s]+$"),
];

pub fn first_violation(root: &Value, value: &Value) -> Option<String> {
    let follows_references = !has_inner_id(root);
    Validator { root, follows_references, depth: 0, steps: 0 }.check(root, value).err()
}

struct Validator<'a> {
    root: &'a Value,
    follows_references: bool,
    depth: usize,
    steps: usize,
}

/// The error is a path within the value, then what is wrong there.
type Verdict = Result<(), String>;

impl<'a> Validator<'a> {
    fn check(&mut self, schema: &'a Value, value: &Value) -> Verdict {
        self.steps += 1;
        let keywords = match schema {
            Value::Bool(false) => return Err(" is not allowed by the schema".into()),
            Value::Object(all) if self.depth < MAX_DEPTH && self.steps < MAX_STEPS => all,
            _ => return Ok(()),
        };
        self.depth += 1;
        let verdict = keywords.iter().try_for_each(|(keyword, rule)| {
            self.descend(keywords, keyword, rule, value)?;
            let is_nullable = value.is_null() && keyword == "type" && schema["nullable"] == true;
            if is_nullable || holds(keyword, rule, value) {
                return Ok(());
            }
            let [value, rule] = [value, rule].map(|json| excerpt(&json.to_string()));
            Err(format!(" is {value}, against \"{keyword}\": {rule}"))
        });
        self.depth -= 1;
        verdict
    }

    /// Applies a keyword that holds further schemas.
    fn descend(
        &mut self,
        schema: &'a Map<String, Value>,
        keyword: &str,
        rule: &'a Value,
        value: &Value,
    ) -> Verdict {
        match (keyword, rule, value) {
            ("$ref", Value::String(reference), _) if self.follows_references => {
                match resolve(self.root, reference) {
                    Reference::Found(target) => self.check(target, value),
                    Reference::Dangling | Reference::Unknown => Ok(()),
                }
            }
            ("allOf", Value::Array(all), _) => {
                all.iter().try_for_each(|one| self.check(one, value))
            }
            ("anyOf" | "oneOf", Value::Array(all), _) => {
                match all.is_empty() || all.iter().any(|one| self.check(one, value).is_ok()) {
                    true => Ok(()),
                    false => Err(format!(" fits no branch of \"{keyword}\"")),
                }
            }
            ("required", Value::Array(keys), Value::Object(members)) => {
                let mut keys = keys.iter().filter_map(Value::as_str);
                let missing = keys.find(|key| !members.contains_key(*key));
                missing.map_or(Ok(()), |key| Err(format!(".{} is missing", excerpt(key))))
            }
            ("properties", Value::Object(inner), Value::Object(members)) => {
                self.members(members, |key| inner.get(key))
            }
            ("additionalProperties", _, Value::Object(members))
                if !schema.contains_key("patternProperties") =>
            {
                let declared = schema.get("properties").unwrap_or(&Value::Null);
                self.members(members, |key| declared.get(key).is_none().then_some(rule))
            }
            // Draft 7 knows no `prefixItems`, but a client of 2026-07-28 does.
            ("items", _, Value::Array(items)) if !schema.contains_key("prefixItems") => {
                items.iter().enumerate().try_for_each(|(index, item)| {
                    let inner = if rule.is_array() { &rule[index] } else { rule };
                    self.check(inner, item).map_err(|why| format!("[{index}]{why}"))
                })
            }
            _ => Ok(()),
        }
    }

    fn members(
        &mut self,
        members: &Map<String, Value>,
        schema_of: impl Fn(&str) -> Option<&'a Value>,
    ) -> Verdict {
        members.iter().try_for_each(|(key, member)| {
            let verdict = schema_of(key).map_or(Ok(()), |inner| self.check(inner, member));
            verdict.map_err(|why| format!(".{}{why}", excerpt(key)))
        })
    }
}

/// Whether `value` keeps to a keyword that holds no further schemas.
fn holds(keyword: &str, rule: &Value, value: &Value) -> bool {
    let matches =
        |pattern, text| regex(pattern).ok().is_none_or(|regex| regex.find(text).is_some());
    let size = match (keyword, value) {
        ("type", _) => return as_list(rule).iter().any(|name| has_type(value, name)),
        ("const", _) => return is_same(rule, value),
        ("enum", _) => return as_list(rule).iter().any(|choice| is_same(choice, value)),
        ("pattern", Value::String(text)) => {
            return rule.as_str().is_none_or(|pattern| matches(pattern, text));
        }
        ("format", Value::String(text)) => {
            return FORMATS.iter().all(|(name, pattern)| rule != name || matches(pattern, text));
        }
        ("minLength" | "maxLength", Value::String(text)) => Some(text.chars().count() as f64),
        ("minItems" | "maxItems", Value::Array(items)) => Some(items.len() as f64),
        ("minProperties" | "maxProperties", Value::Object(members)) => Some(members.len() as f64),
        ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", _) => value.as_f64(),
        _ => None,
    };
    size.zip(rule.as_f64()).is_none_or(|(size, bound)| match keyword {
        "exclusiveMinimum" => size > bound,
        "exclusiveMaximum" => size < bound,
        _ if keyword.starts_with("min") => size >= bound,
        _ => size <= bound,
    })
}

fn as_list(rule: &Value) -> &[Value] {
    rule.as_array().map_or(std::slice::from_ref(rule), Vec::as_slice)
}

fn has_type(value: &Value, name: &Value) -> bool {
    match name.as_str() {
        Some("null") => value.is_null(),
        Some("boolean") => value.is_boolean(),
        Some("string") => value.is_string(),
        Some("number") => value.is_number(),
        Some("integer") => value.as_f64().is_some_and(|number| number.fract() == 0.0),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        _ => true,
    }
}

/// Equality in which `1` is `1.0`.
fn is_same(a: &Value, b: &Value) -> bool {
    match (a, b) {
        (Value::Number(a), Value::Number(b)) => a.as_f64() == b.as_f64(),
        (Value::Array(a), Value::Array(b)) => {
            a.len() == b.len() && a.iter().zip(b).all(|(a, b)| is_same(a, b))
        }
        (Value::Object(a), Value::Object(b)) => {
            a.len() == b.len() && a.iter().all(|(key, a)| b.get(key).is_some_and(|b| is_same(a, b)))
        }
        _ => a == b,
    }
}
