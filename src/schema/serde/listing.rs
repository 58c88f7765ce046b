//! A serde type's schema as every client takes it.
//!
//! There is no `$ref`: each type is written where it is used, and one that holds itself is
//! described in words where it recurs. Unions are `anyOf`, and never stand at the top.

use std::ptr;

use serde_json::{Value, json};

use super::node::{Form, Keywords, Node, Type};
use crate::json::{Json, Kind, Writer};
use crate::schema::shape::{Field, Purpose};

/// Types that refer to one another many times over would not fit a model's context if each were
/// written out in full. Past this many schemas, the deepest levels are left open.
const MOST_SCHEMAS: usize = 2000;
const DEEPEST: usize = 24;

/// Writes the schema of a parameter or a member.
pub(super) fn write(node: &'static Node, field: &Field, purpose: Purpose, out: &mut Writer) {
    let mut schema = list(purpose, |listing| listing.nodes(&[node], true));
    let own = schema.remove("description");
    describe(
        [field.description].into_iter().chain(own.as_ref().and_then(Value::as_str)),
        &mut schema,
    );
    if !field.options.title.is_empty() {
        schema.insert("title".into(), field.options.title.into());
    }
    if let (Ok(default), Purpose::Input) = (field.options.default.parse(), purpose) {
        schema.insert("default".into(), default);
    }
    emit(schema, out);
}

/// Writes a whole `inputSchema` or `outputSchema`.
pub(super) fn write_object(node: &'static Node, purpose: Purpose, out: &mut Writer) {
    let forms: Vec<_> = node.forms.iter().filter(|form| form.kind == Type::Object).collect();
    let schema = list(purpose, |listing| {
        listing.path.push(node);
        let mut schema = listing.object(&forms);
        // A type that is never an object is listed without, and so stops the start-up.
        if node.admits(Kind::Object) {
            schema.insert("type".into(), "object".into());
        }
        schema
    });
    emit(schema, out);
}

fn emit(schema: Keywords, out: &mut Writer) {
    out.json(Json::checked(&Value::Object(schema).to_string()));
}

/// The deepest listing that is not too long.
fn list(purpose: Purpose, make: impl Fn(&mut Listing) -> Keywords) -> Keywords {
    let mut depth = DEEPEST;
    loop {
        let is_input = purpose != Purpose::Output;
        let mut listing = Listing { is_input, path: Vec::new(), depth, count: 0 };
        let schema = make(&mut listing);
        if listing.count <= MOST_SCHEMAS || depth == 1 {
            return schema;
        }
        depth -= depth.div_ceil(4);
    }
}

struct Listing {
    is_input: bool,
    /// The nodes around the one being written.
    path: Vec<&'static Node>,
    depth: usize,
    count: usize,
}

impl Listing {
    /// The schema of a value that fits any of `nodes`. Where an argument `may_be_absent`, `null`
    /// says no more than leaving it out, and is not listed.
    fn nodes(&mut self, nodes: &[&'static Node], may_be_absent: bool) -> Keywords {
        self.count += 1;
        let mut forms: Vec<_> = nodes.iter().flat_map(|node| &node.forms).collect();
        if self.is_input && may_be_absent && forms.iter().any(|form| form.kind != Type::Null) {
            forms.retain(|form| form.kind != Type::Null);
        }
        let recurs = nodes.iter().any(|node| self.is_on_path(node));
        let is_cut = recurs || self.path.len() >= self.depth || self.count > MOST_SCHEMAS;

        self.path.extend(nodes);
        let mut alternatives = Vec::from_iter(choices(&forms));
        for form in forms.iter().filter(|form| !is_choice(form)) {
            let schema = if is_cut { outline(form) } else { self.form(form) };
            if !alternatives.contains(&schema) {
                alternatives.push(schema);
            }
        }
        self.path.truncate(self.path.len() - nodes.len());

        let mut schema = match alternatives.len() {
            0 => Keywords::from_iter([("not".into(), json!({}))]),
            1 => alternatives.remove(0),
            _ => Keywords::from_iter([("anyOf".into(), alternatives.into())]),
        };
        let mut notes = nodes[0].notes.clone();
        let recurrence =
            recurs.then(|| "It is recursive: it has the same form as a value around it.".into());
        let lines = [notes.remove("description"), schema.remove("description"), recurrence];
        describe(lines.iter().flatten().filter_map(Value::as_str), &mut schema);
        schema.extend(notes);
        schema
    }

    fn is_on_path(&self, node: &Node) -> bool {
        let is_same = |outer: &&Node| {
            ptr::eq(*outer, node)
                || node.definition.is_some() && node.definition == outer.definition
        };
        self.path.iter().any(is_same)
    }

    fn form(&mut self, form: &'static Form) -> Keywords {
        let mut schema = outline(form);
        schema.extend(form.notes.clone());
        if let Some(keywords) = form.kind.bound_keywords() {
            for (keyword, bound) in keywords.into_iter().zip([&form.min, &form.max]) {
                schema.extend(bound.clone().map(|bound| (keyword.into(), bound.into())));
            }
        }
        if form.kind == Type::Object {
            schema.extend(self.object(&[form]));
        } else if !form.prefix.is_empty() {
            let items = form.prefix.iter().map(|item| self.nodes(&[item.get()], false));
            schema.insert("prefixItems".into(), items.collect());
        } else if let Some(item) = form.rest {
            schema.insert("items".into(), self.nodes(&[item.get()], false).into());
        }
        schema
    }

    /// One object that any of `forms` fits: all of their keys, of which it needs those that all do.
    fn object(&mut self, forms: &[&'static Form]) -> Keywords {
        let (mut schema, mut properties, mut required) = (Keywords::new(), Keywords::new(), vec![]);
        // The values of a map may stand under any key, so the other forms' keys tell nothing.
        let is_mixed = forms.len() != 1 && forms.iter().any(|form| form.rest.is_some());
        for name in forms.iter().flat_map(|form| &form.properties).map(|it| &it.name) {
            if is_mixed || properties.contains_key(name) {
                continue;
            }
            let found: Vec<_> = forms.iter().filter_map(|form| form.property(name)).collect();
            let is_required = found.len() == forms.len() && found.iter().all(|it| it.is_required);
            let nodes: Vec<_> = found.iter().map(|property| property.value.get()).collect();
            properties.insert(name.clone(), self.nodes(&nodes, !is_required).into());
            required.extend(is_required.then_some(&**name));
        }
        schema.insert("properties".into(), properties.into());
        if !required.is_empty() {
            schema.insert("required".into(), required.into());
        }
        let rest = match forms {
            [Form { rest: Some(rest), .. }] => Some(self.nodes(&[rest.get()], false).into()),
            [_, ..] if self.is_input && !is_mixed => Some(false.into()),
            _ => None,
        };
        schema.extend(rest.map(|rest| ("additionalProperties".into(), rest)));
        schema
    }
}

/// A form's type, and nothing about what it holds.
fn outline(form: &Form) -> Keywords {
    let mut schema = Keywords::new();
    if form.kind != Type::Any {
        schema.insert("type".into(), form.kind.name().into());
    }
    if !form.values.is_empty() && form.kind != Type::Null {
        schema.insert("enum".into(), form.values.clone().into());
    }
    // VS Code refuses an array with no `items`, and OpenAI an object with no `properties`.
    match form.kind {
        Type::Array => schema.insert("items".into(), json!({})),
        Type::Object => schema.insert("properties".into(), json!({})),
        _ => None,
    };
    schema
}

fn is_choice(form: &Form) -> bool {
    form.kind == Type::String && !form.values.is_empty()
}

/// The plain variants as one `enum`. That has no place for what each means, so the description says.
fn choices(forms: &[&Form]) -> Option<Keywords> {
    let (mut names, mut lines) = (Vec::new(), Vec::new());
    for form in forms.iter().filter(|form| is_choice(form)) {
        for name in form.values.iter().filter_map(Value::as_str) {
            if !names.contains(&name) {
                names.push(name);
                let meaning = form.notes.get("description").and_then(Value::as_str);
                lines.extend(meaning.map(|meaning| format!("{name}: {meaning}")));
            }
        }
    }
    (!names.is_empty()).then(|| {
        let members = [("type".into(), "string".into()), ("enum".into(), names.into())];
        let mut schema = Keywords::from_iter(members);
        describe(lines.iter().map(String::as_str), &mut schema);
        schema
    })
}

fn describe<'a>(lines: impl Iterator<Item = &'a str>, schema: &mut Keywords) {
    let text = lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
    if !text.is_empty() {
        schema.insert("description".into(), text.into());
    }
}
