//! What a value of a serde type may be, and which of those a given value is.

use std::sync::{LazyLock, OnceLock};

use serde_json::{Map, Number, Value};

use crate::json::{Json, Kind, Reader};
use crate::schema::describe::{bounded_words, choice_words};
use crate::schema::mismatch::Mismatch;

pub(super) type Keywords = Map<String, Value>;

#[derive(Default)]
pub(super) struct Node {
    /// A value has one of these.
    pub forms: Vec<Form>,
    /// Keywords that are listed as they came, such as `description`.
    pub notes: Keywords,
    /// The reference that the node came from, which tells a type that holds itself.
    pub definition: Option<String>,
}

/// An edge of the graph. It may be made before its node, which is there once the graph is built.
#[derive(Clone, Copy)]
pub(super) struct Link(pub &'static OnceLock<Node>);

pub(super) struct Form {
    pub kind: Type,
    pub notes: Keywords,
    /// If there are any, the value is one of them.
    pub values: Vec<Value>,
    /// The bounds of a number, or of the length of a string or an array.
    pub min: Option<Number>,
    pub max: Option<Number>,
    pub properties: Vec<Property>,
    /// The items of a tuple.
    pub prefix: Vec<Link>,
    /// Every other item or member, if there may be any.
    pub rest: Option<Link>,
}

pub(super) struct Property {
    pub name: String,
    pub value: Link,
    pub is_required: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Type {
    Boolean,
    Integer,
    Number,
    String,
    Array,
    Object,
    Null,
    Any,
}

impl Type {
    pub const NAMED: [Type; 7] = {
        use Type::{Array, Boolean, Integer, Null, Number, Object, String};
        [Boolean, Integer, Number, String, Array, Object, Null]
    };

    /// Its name in JSON Schema.
    pub fn name(self) -> &'static str {
        ["boolean", "integer", "number", "string", "array", "object", "null", ""][self as usize]
    }

    pub fn bound_keywords(self) -> Option<[&'static str; 2]> {
        match self {
            Type::Integer | Type::Number => Some(["minimum", "maximum"]),
            Type::String => Some(["minLength", "maxLength"]),
            Type::Array => Some(["minItems", "maxItems"]),
            _ => None,
        }
    }

    pub fn holds(self, value: &Value) -> bool {
        match value {
            Value::Null => self == Type::Null,
            Value::Bool(_) => self == Type::Boolean,
            Value::Number(number) => {
                self == Type::Number || self == Type::Integer && !number.is_f64()
            }
            Value::String(_) => self == Type::String,
            Value::Array(_) => self == Type::Array,
            Value::Object(_) => self == Type::Object,
        }
    }

    fn admits(self, kind: Kind) -> bool {
        matches!(
            (self, kind),
            (Type::Any, _)
                | (Type::Null, Kind::Null)
                | (Type::Boolean, Kind::Bool)
                | (Type::Integer | Type::Number, Kind::Number)
                | (Type::String, Kind::String)
                | (Type::Array, Kind::Array)
                | (Type::Object, Kind::Object)
        )
    }
}

impl Link {
    #[inline]
    pub fn get(self) -> &'static Node {
        self.0.get().unwrap_or_else(Node::any)
    }
}

impl Node {
    /// The node of a value that nothing is known about.
    pub fn any() -> &'static Node {
        static ANY: LazyLock<Node> =
            LazyLock::new(|| Node { forms: vec![Form::new(Type::Any)], ..Node::default() });
        &ANY
    }

    pub fn is_object(&self) -> bool {
        !self.forms.is_empty() && self.forms.iter().all(|form| form.kind == Type::Object)
    }

    #[inline]
    pub fn admits(&self, kind: Kind) -> bool {
        self.forms.iter().any(|form| form.kind.admits(kind))
    }

    /// Whether `""` is a value: for plain text it is, and for a date or a variant it is not.
    pub fn takes_empty_text(&self) -> bool {
        self.forms.iter().any(|form| match form.kind {
            Type::String if form.values.is_empty() => !form.notes.contains_key("format"),
            Type::String => form.values.iter().any(|value| value == ""),
            kind => kind == Type::Any,
        })
    }

    /// The form of the value that `reader` is at. If that is in doubt, it is left to serde.
    #[inline]
    pub fn form_of(
        &'static self,
        kind: Kind,
        reader: &Reader<'_>,
    ) -> Result<&'static Form, Mismatch> {
        let mut fitting = self.forms.iter().filter(|form| form.kind.admits(kind));
        match (fitting.next(), fitting.next()) {
            (None, _) => Err(Mismatch::default()),
            (Some(only), None) => Ok(only),
            _ => Ok(self.variant(reader.clone().value()?).unwrap_or(&Node::any().forms[0])),
        }
    }

    /// Tells the variants of an enum apart: by a tag or a name, then by the keys that they need,
    /// then by the keys that they have.
    fn variant(&'static self, value: Json<'_>) -> Option<&'static Form> {
        let members: Vec<_> = value.members().collect();
        let member = |name: &str| members.iter().find(|(key, _)| *key == name).map(|&(_, it)| it);
        let has_tags = |form: &Form| {
            let is_other_tag = |property: &Property| match &*property.value.get().forms {
                [tag] if tag.values.len() == 1 && property.is_required => {
                    member(&property.name).is_some_and(|sent| !tag.lists(sent))
                }
                _ => false,
            };
            form.lists(value) && !form.properties.iter().any(is_other_tag)
        };
        let has_required = |form: &Form| {
            form.properties.iter().all(|it| !it.is_required || member(&it.name).is_some())
        };
        let has_no_others = |form: &Form| {
            form.rest.is_some() || members.iter().all(|(key, _)| form.property(key).is_some())
        };
        let mut left: Vec<_> =
            self.forms.iter().filter(|it| it.kind.admits(value.kind())).collect();
        left.retain(|form| has_tags(form));
        if left.len() > 1 {
            left.retain(|form| has_required(form));
        }
        let first = left.first().copied();
        left.retain(|form| has_no_others(form));
        match *left {
            // No variant has all of the keys, and the first will say which it lacks.
            [] => first,
            [only] => Some(only),
            _ => None,
        }
    }

    /// What it takes, such as "an integer from 1 to 100".
    pub fn in_words(&self) -> String {
        let values = self.forms.iter().flat_map(|form| &form.values);
        let values: Vec<_> =
            values.filter(|value| !value.is_null()).map(Value::to_string).collect();
        let mut words = Vec::from_iter((!values.is_empty()).then(|| choice_words(&values)));
        for form in self.forms.iter().filter(|form| form.values.is_empty()) {
            let own = form.in_words();
            if !words.contains(&own) && (form.kind != Type::Null || self.forms.len() == 1) {
                words.push(own);
            }
        }
        words.join(", or ")
    }
}

impl Form {
    pub fn new(kind: Type) -> Form {
        let (notes, values, properties, prefix) = Default::default();
        Form { kind, notes, values, min: None, max: None, properties, prefix, rest: None }
    }

    #[inline]
    pub fn property(&self, name: &str) -> Option<&Property> {
        self.properties.iter().find(|property| property.name == name)
    }

    /// False if the form names its values, and this is none of them.
    pub fn lists(&self, value: Json<'_>) -> bool {
        let is_same = |listed: &Value| match listed {
            Value::String(text) => value.is(text),
            Value::Number(number) => number.as_f64() == value.as_f64(),
            Value::Bool(flag) => Some(*flag) == value.as_bool(),
            _ => true,
        };
        self.values.is_empty() || self.values.iter().any(is_same)
    }

    /// Checks a number, or the length of a string or an array.
    #[inline]
    pub fn check_size(&self, size: impl FnOnce() -> f64) -> Result<(), Mismatch> {
        if self.min.is_none() && self.max.is_none() {
            return Ok(());
        }
        let [min, max] = [&self.min, &self.max].map(|bound| bound.as_ref()?.as_f64());
        let range = min.unwrap_or(f64::MIN)..=max.unwrap_or(f64::MAX);
        if range.contains(&size()) { Ok(()) } else { Err(Mismatch::default()) }
    }

    fn in_words(&self) -> String {
        let (kind, unit) = match self.kind {
            Type::Boolean => ("true or false", ""),
            Type::Integer => ("an integer", ""),
            Type::Number => ("a number", ""),
            Type::String => ("a string", " characters"),
            Type::Array => ("an array", " items"),
            Type::Object => ("an object", ""),
            Type::Null => ("null", ""),
            Type::Any => ("any value", ""),
        };
        let text =
            |bound: &Option<Number>| bound.as_ref().map(Number::to_string).unwrap_or_default();
        let words = bounded_words(kind, unit, &text(&self.min), &text(&self.max));
        match self.notes.get("format").and_then(Value::as_str) {
            Some(format) => format!("{words} ({format})"),
            None => words,
        }
    }
}
