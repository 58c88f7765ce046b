//! A configuration file as a tree that knows its lines, from JSON with comments or from TOML.
//!
//! No message here quotes the file, since the line with a mistake may hold a token.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use jsonc_parser::ast::Value as JsonValue;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::{ParseError, ParseErrorKind};
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};
use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::app::Liberty;

/// Claude Code keeps its history beside its servers, so its file can be large.
const MAX_FILE: u64 = 64 << 20;

/// What comes along with text that is copied from a page, and is easily overlooked.
const PASTED: [(&str, &str); 3] = [
    ("\u{a0}", "a no-break space"),
    ("\u{201c}", "a curly quotation mark"),
    ("```", "a Markdown fence"),
];

pub struct Node {
    /// For a member, the line of its key.
    pub line: usize,
    pub value: Value,
}

pub enum Value {
    Null,
    Bool(bool),
    /// As it was written.
    Number(String),
    Text(String),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
}

impl Node {
    /// The last member with this key, which is the one that JavaScript keeps.
    pub fn get(&self, key: &str) -> Option<&Node> {
        self.members().iter().rfind(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn members(&self) -> &[(String, Node)] {
        if let Value::Table(members) = &self.value { members } else { &[] }
    }

    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    pub fn text(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    pub fn is(&self, wanted: bool) -> bool {
        matches!(self.value, Value::Bool(value) if value == wanted)
    }

    /// Whether this is a list with `text` in it.
    pub fn lists(&self, text: &str) -> bool {
        self.items().iter().any(|item| item.text() == Some(text))
    }

    /// Whether any string within has `part` in it.
    pub fn mentions(&self, part: &str) -> bool {
        let mut inner = self.items().iter().chain(self.members().iter().map(|(_, node)| node));
        self.text().is_some_and(|text| text.contains(part)) || inner.any(|node| node.mentions(part))
    }

    pub fn kind(&self) -> &'static str {
        match self.value {
            Value::Null => "null",
            Value::Bool(_) => "true or false",
            Value::Number(_) => "a number",
            Value::Text(_) => "a string",
            Value::List(_) => "a list",
            Value::Table(_) => "an object",
        }
    }
}

pub struct Document {
    pub root: Node,
    /// The first line of each liberty that the file takes.
    pub liberties: Vec<(Liberty, usize)>,
}

pub struct SyntaxError {
    pub line: usize,
    pub why: String,
}

pub fn read(path: &Path) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    match File::open(path).and_then(|file| file.take(MAX_FILE + 1).read_to_end(&mut bytes)) {
        Ok(size) if size as u64 > MAX_FILE => Err(format!("it is over {} MiB", MAX_FILE >> 20)),
        Ok(_) => Ok(bytes),
        Err(error) => Err(error.to_string()),
    }
}

pub fn parse(bytes: &[u8], is_toml: bool) -> Result<Document, SyntaxError> {
    let lines = Lines::of(bytes);
    let whole = str::from_utf8(bytes).map_err(|error| SyntaxError {
        line: lines.at(error.valid_up_to()),
        why: "the text is not UTF-8; save it as UTF-8, not as UTF-16 or a Windows code page".into(),
    })?;
    let text = whole.trim_start_matches('\u{feff}');
    let lines = Lines::of(text.as_bytes());
    let parsed = if is_toml { from_toml(text, &lines) } else { from_json(text, &lines) };
    let mut document = parsed.map_err(|mut error| {
        let line = text.lines().nth(error.line - 1).unwrap_or_default();
        if let Some((_, what)) = PASTED.iter().find(|(mark, _)| line.contains(mark)) {
            error.why += &format!(" (the line has {what})");
        }
        error
    })?;
    if text.len() < whole.len() {
        document.liberties.insert(0, (Liberty::ByteOrderMark, 1));
    }
    Ok(document)
}

/// The offsets of a text's line feeds.
struct Lines(Vec<usize>);

impl Lines {
    fn of(bytes: &[u8]) -> Lines {
        Lines((0..bytes.len()).filter(|&offset| bytes[offset] == b'\n').collect())
    }

    fn at(&self, offset: usize) -> usize {
        self.0.partition_point(|&end| end < offset) + 1
    }
}

fn from_json(text: &str, lines: &Lines) -> Result<Document, SyntaxError> {
    let parse = |allow_comments, allow_trailing_commas| {
        let options = ParseOptions {
            allow_comments,
            allow_trailing_commas,
            allow_loose_object_property_names: false,
            allow_missing_commas: false,
            allow_single_quoted_strings: false,
            allow_hexadecimal_numbers: false,
            allow_unary_plus_numbers: false,
            allow_bare_decimal_point_numbers: false,
            allow_non_finite_numbers: false,
            allow_extended_string_escapes: false,
        };
        parse_to_ast(text, &CollectOptions::default(), &options).map(|parsed| parsed.value)
    };
    let line = |error: &ParseError| lines.at(error.range().start);
    let root = parse(true, true).map_err(|error| {
        let is_in_string = matches!(error.kind(), ParseErrorKind::String(_));
        let hint = if is_in_string { " (a backslash in a path must be doubled)" } else { "" };
        SyntaxError { line: line(&error), why: format!("{}{hint}", error.kind()) }
    })?;
    let Some(root) = root else {
        let root = Node { line: 1, value: Value::Table(Vec::new()) };
        return Ok(Document { root, liberties: vec![(Liberty::Empty, 1)] });
    };
    let stricter =
        [(Liberty::Comment, parse(false, true)), (Liberty::TrailingComma, parse(true, false))];
    let taken = stricter
        .iter()
        .filter_map(|(liberty, parsed)| Some((*liberty, line(parsed.as_ref().err()?))));
    Ok(Document { liberties: taken.collect(), root: json_node(root.start(), root, lines) })
}

fn json_node(offset: usize, value: JsonValue<'_>, lines: &Lines) -> Node {
    let value = match value {
        JsonValue::NullKeyword(_) => Value::Null,
        JsonValue::BooleanLit(flag) => Value::Bool(flag.value),
        JsonValue::NumberLit(number) => Value::Number(number.value.into()),
        JsonValue::StringLit(text) => Value::Text(text.value.into()),
        JsonValue::Array(array) => {
            let items = array.elements.into_iter();
            Value::List(items.map(|item| json_node(item.start(), item, lines)).collect())
        }
        JsonValue::Object(object) => {
            let members = object.properties.into_iter().map(|member| {
                let node = json_node(member.name.start(), member.value, lines);
                (member.name.into_string(), node)
            });
            Value::Table(members.collect())
        }
    };
    Node { line: lines.at(offset), value }
}

fn from_toml(text: &str, lines: &Lines) -> Result<Document, SyntaxError> {
    let table = DeTable::parse(text).map_err(|error| SyntaxError {
        line: lines.at(error.span().map_or(0, |span| span.start)),
        why: error.message().into(),
    })?;
    let root = toml_node(0, &DeValue::Table(table.into_inner()), lines);
    Ok(Document { root, liberties: Vec::new() })
}

fn toml_node(offset: usize, value: &DeValue<'_>, lines: &Lines) -> Node {
    let inner = |offset, value: &Spanned<DeValue<'_>>| toml_node(offset, value.get_ref(), lines);
    let value = match value {
        DeValue::Boolean(flag) => Value::Bool(*flag),
        DeValue::Integer(number) => Value::Number(number.as_str().into()),
        DeValue::Float(number) => Value::Number(number.as_str().into()),
        DeValue::Datetime(time) => Value::Number(time.to_string()),
        DeValue::String(text) => Value::Text(text.to_string()),
        DeValue::Array(items) => {
            Value::List(items.iter().map(|item| inner(item.span().start, item)).collect())
        }
        DeValue::Table(table) => {
            let mut members: Vec<(String, Node)> = table
                .iter()
                .map(|(key, value)| (key.get_ref().to_string(), inner(key.span().start, value)))
                .collect();
            members.sort_by_key(|(_, node)| node.line);
            Value::Table(members)
        }
    };
    Node { line: lines.at(offset), value }
}
