//! A schemars schema in one plain form: each value is one of some [`Form`]s, each of one JSON type.
//!
//! References, `allOf`, `anyOf`, `oneOf`, type arrays and boolean schemas are resolved here, so that
//! neither the listing nor the decoder meets them. A recursive type makes a cycle.

use std::collections::BTreeMap;
use std::ptr;
use std::sync::{OnceLock, PoisonError, RwLock};

use schemars::generate::SchemaSettings;
use schemars::{JsonSchema, SchemaGenerator};
use serde_json::{Map, Value};

use super::node::{Form, Keywords, Link, Node, Property, Type};
use crate::schema::shape::Purpose;

type Generate = fn(SchemaGenerator) -> schemars::Schema;

/// The node of `T` as it is read, or as it is written.
pub(super) fn root<T: JsonSchema>(purpose: Purpose) -> &'static Node {
    let generate: Generate = |generator| {
        let mut schema = generator.into_root_schema_for::<T>();
        // The name of a Rust type tells a model nothing.
        if schema.get("title").is_some_and(|title| *title == *T::schema_name()) {
            schema.remove("title");
        }
        schema
    };
    cached(generate, purpose == Purpose::Output)
}

/// Rust has no static for each type, so the address of the type's function stands for it. Two types
/// share an address only if their code, and so their schema, is the same. The graphs are never
/// freed: there are only as many as the program has types.
fn cached(generate: Generate, is_output: bool) -> &'static Node {
    static ROOTS: RwLock<BTreeMap<(usize, bool), &'static Node>> = RwLock::new(BTreeMap::new());
    let key = (generate as usize, is_output);
    if let Some(root) = ROOTS.read().unwrap_or_else(PoisonError::into_inner).get(&key) {
        return root;
    }
    ROOTS.write().unwrap_or_else(PoisonError::into_inner).entry(key).or_insert_with(|| {
        let settings = SchemaSettings::draft2020_12();
        let settings =
            if is_output { settings.for_serialize() } else { settings.for_deserialize() };
        let root = generate(settings.into_generator());
        let mut builder = Builder { root: &root, is_output, nodes: BTreeMap::new() };
        builder.node(root.as_value()).get()
    })
}

struct Builder<'a> {
    root: &'a schemars::Schema,
    is_output: bool,
    /// By the address of each schema, from before it is built, which is what closes a cycle.
    nodes: BTreeMap<*const Value, Link>,
}

/// One way through the unions of a schema.
#[derive(Clone, Default)]
struct Branch<'a> {
    /// The schemas that a value must all fit, from the outside in.
    parts: Vec<&'a Keywords>,
    /// How many of them came before the first choice of a variant, once there has been one.
    shared: Option<usize>,
    /// The unions that are still to choose from.
    unions: Vec<&'a [Value]>,
}

impl<'a> Builder<'a> {
    fn node(&mut self, schema: &'a Value) -> Link {
        if let Some(&link) = self.nodes.get(&ptr::from_ref(schema)) {
            return link;
        }
        let cell = Box::leak(Box::new(OnceLock::new()));
        self.nodes.insert(schema, Link(cell));
        let (mut node, mut branch) = (Node::default(), Branch::default());
        if ptr::eq(schema, self.root.as_value()) {
            node.definition = Some("#".into());
        }
        if self.gather(schema, &mut branch) {
            self.add_forms(branch, &mut node);
        }
        cell.get_or_init(|| node);
        Link(cell)
    }

    /// Adds a schema and all that it includes to a branch. False if no value can fit.
    fn gather(&self, schema: &'a Value, branch: &mut Branch<'a>) -> bool {
        let Value::Object(part) = schema else { return *schema == true };
        if branch.parts.iter().any(|known| ptr::eq(*known, part)) {
            return true;
        }
        branch.parts.push(part);
        let list = |keyword| part.get(keyword).and_then(Value::as_array).map(Vec::as_slice);
        branch.unions.extend(list("anyOf").into_iter().chain(list("oneOf")));
        let target = part.get("$ref").and_then(|pointer| self.root.pointer(pointer.as_str()?));
        let mut included = target.into_iter().chain(list("allOf").unwrap_or_default());
        included.all(|inner| self.gather(inner, branch))
    }

    fn add_forms(&mut self, mut branch: Branch<'a>, node: &mut Node) {
        if let Some(union) = branch.unions.pop() {
            // What `Option` wraps is the value itself, and not one of its variants.
            let is_option = union.len() == 2 && union.iter().any(|it| it["type"] == "null");
            if !is_option {
                branch.shared.get_or_insert(branch.parts.len());
            }
            for alternative in union {
                let mut branch = branch.clone();
                if self.gather(alternative, &mut branch) {
                    self.add_forms(branch, node);
                }
            }
            return;
        }
        let (shared, own) = branch.parts.split_at(branch.shared.unwrap_or(branch.parts.len()));
        if node.forms.is_empty() {
            node.notes = self.notes(shared);
            let definition = find(shared, "$ref").and_then(Value::as_str).map(String::from);
            node.definition = node.definition.take().or(definition);
        }
        let parts = &*branch.parts;
        let values = (find(parts, "const").map(std::slice::from_ref))
            .or_else(|| find(parts, "enum")?.as_array().map(Vec::as_slice));
        for kind in types(parts, values) {
            let mut form = Form::new(kind);
            form.notes = self.notes(own);
            if let Some(values) = values {
                form.values = values.iter().filter(|value| kind.holds(value)).cloned().collect();
                if form.values.is_empty() {
                    continue;
                }
            }
            self.add_constraints(parts, &mut form);
            self.add_children(parts, &mut form);
            node.forms.push(form);
        }
    }

    fn notes(&self, parts: &[&Keywords]) -> Keywords {
        let mut notes = pick(parts, &["title", "description", "deprecated"]);
        if !self.is_output {
            notes.extend(pick(parts, &["default", "examples"]));
        }
        notes
    }

    /// A result gets none: it is not checked against them here, and clients would check it.
    fn add_constraints(&self, parts: &[&Keywords], form: &mut Form) {
        if self.is_output {
            return;
        }
        // A number's `format`, such as `uint32`, is not JSON Schema's, and some clients refuse it.
        form.notes.extend(match form.kind {
            Type::String => pick(parts, &["format", "pattern", "contentEncoding"]),
            Type::Array => pick(parts, &["uniqueItems"]),
            _ => Map::new(),
        });
        if let Some(keywords) = form.kind.bound_keywords() {
            let bounds = keywords.map(|keyword| find(parts, keyword)?.as_number().cloned());
            [form.min, form.max] = bounds;
        }
    }

    fn add_children(&mut self, parts: &[&'a Keywords], form: &mut Form) {
        let all = |keyword| parts.iter().filter_map(move |part| part.get(keyword));
        let (rest, is_closed) = match form.kind {
            Type::Array => {
                let prefix = all("prefixItems").filter_map(Value::as_array).next();
                form.prefix = prefix.into_iter().flatten().map(|item| self.node(item)).collect();
                (find(parts, "items"), false)
            }
            Type::Object => {
                for (name, schema) in all("properties").filter_map(Value::as_object).flatten() {
                    if form.property(name).is_none() {
                        let mut required = all("required").filter_map(Value::as_array).flatten();
                        let is_required = required.any(|key| key == name);
                        let (name, value) = (name.clone(), self.node(schema));
                        form.properties.push(Property { name, value, is_required });
                    }
                }
                // The keys of a map from integers are given by a pattern.
                let patterned = all("patternProperties").filter_map(Value::as_object).flatten();
                let rest = (patterned.map(|(_, schema)| schema))
                    .chain(all("additionalProperties"))
                    .chain(all("unevaluatedProperties"))
                    .next();
                (rest, !form.properties.is_empty())
            }
            _ => return,
        };
        form.rest = match rest {
            Some(Value::Bool(false)) => None,
            None if is_closed => None,
            rest => Some(self.node(rest.unwrap_or(&Value::Bool(true)))),
        };
    }
}

/// The outermost value of a keyword.
fn find<'a>(parts: &[&'a Keywords], keyword: &str) -> Option<&'a Value> {
    parts.iter().find_map(|part| part.get(keyword))
}

/// Those of `keywords` that are set to anything but `null`.
fn pick(parts: &[&Keywords], keywords: &[&str]) -> Keywords {
    let value = |keyword: &str| find(parts, keyword).filter(|value| !value.is_null()).cloned();
    keywords.iter().filter_map(|&keyword| Some((keyword.into(), value(keyword)?))).collect()
}

/// The types that every part allows.
fn types(parts: &[&Keywords], values: Option<&[Value]>) -> Vec<Type> {
    let declared: Vec<_> = parts.iter().filter_map(|part| part.get("type")).collect();
    if declared.is_empty() && values.is_none() {
        return vec![if find(parts, "properties").is_some() { Type::Object } else { Type::Any }];
    }
    let allows = |names: &&Value, kind: Type| match names {
        Value::Array(names) => names.iter().any(|name| name == kind.name()),
        name => **name == kind.name(),
    };
    Type::NAMED.into_iter().filter(|&kind| declared.iter().all(|it| allows(it, kind))).collect()
}
