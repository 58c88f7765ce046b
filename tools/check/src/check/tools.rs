//! Judging each tool of a list: its name, its members and its schemas.

use std::collections::HashMap;

use mcplet::json::{Json, Kind};
use mcplet::wire::lint::{self, Flaw};

use super::judge::{Judge, Note, long_text};
use super::{output_schema, portability, shape};
use crate::client::Listing;
use crate::rules;
use crate::text::{excerpt, member, shown};

/// The longest `mcp__SERVER__TOOL` that Claude Code takes.
const MAX_FULL_NAME: usize = 128;

pub fn judge(judge: &Judge<'_>, listing: &Listing, server: &str) {
    let prefix = format!("mcp__{}__", as_the_model_sees(server));
    let mut taken = HashMap::new();
    for (index, tool) in listing.entries().enumerate() {
        let name = member(tool, "name");
        let label = format!("tool \"{}\"", excerpt(&name));
        let note =
            |rule, seen| judge.findings.add_for_tool(rule, index, format!("{label}: {seen}"));
        shape::TOOL.mismatches(tool, &mut |seen| bad_list(&note, seen));
        if judge.revision.sessions && tool.kind() == Kind::Object {
            shape::HANDSHAKE_TOOL.mismatches(tool, &mut |seen| bad_list(&note, seen));
        }
        long_text(tool, "description", &note);
        schemas(judge, tool, &note);

        let seen_as = as_the_model_sees(&name);
        let length = prefix.len() + seen_as.len();
        if length > MAX_FULL_NAME {
            note(
                &rules::NAME_TOO_LONG,
                format!("with the server's name it is {length} characters"),
            );
        } else if !lint::is_tool_name(&name) {
            note(
                &rules::UNSAFE_NAME,
                format!("the model sees {}", excerpt(&(prefix.clone() + &seen_as))),
            );
        }
        if let Some(other) = taken.insert(seen_as, label.clone()) {
            note(&rules::NAME_COLLISION, format!("the model sees the same name for {other}"));
        }
    }
}

fn bad_list(note: Note<'_>, mismatch: shape::Mismatch) {
    mismatch.note(note, &rules::BAD_LIST, &rules::NULL_IN_LIST);
}

fn as_the_model_sees(name: &str) -> String {
    name.replace(|letter: char| !lint::is_tool_name(letter.encode_utf8(&mut [0; 4])), "_")
}

fn schemas(judge: &Judge<'_>, tool: Json<'_>, note: Note<'_>) {
    let schema = |key| tool.get(key).filter(|schema| schema.kind() == Kind::Object);
    let stateless = !judge.revision.sessions;
    let note_flaw = |key: &str, schema: Json<'_>, flaw| {
        let kind = || format!("{key}.type is {}", shown(schema.get("type")));
        let (rule, seen) = match flaw {
            Flaw::NotAnObject if key == "inputSchema" => (&rules::INPUT_NOT_OBJECT, kind()),
            // 2026-07-28 allows both of these, and its clients take them.
            Flaw::NotAnObject | Flaw::BooleanProperty(_) if stateless => return,
            Flaw::NotAnObject => (&rules::BAD_OUTPUT_SCHEMA, kind()),
            Flaw::BooleanProperty(name) => {
                (&rules::BOOLEAN_PROPERTY, format!("{key}.properties.{name} is a boolean"))
            }
            Flaw::TopLevelCombinator(keyword) => {
                (&rules::TOP_LEVEL_COMBINATOR, format!("{key} has {keyword} at the top"))
            }
            Flaw::PropertyKey(name) => {
                (&rules::PROPERTY_KEY, format!("{key} has the property \"{name}\""))
            }
            Flaw::Header(_) if !(stateless && judge.is_http) => return,
            Flaw::Header(name) => {
                (&rules::BAD_MIRROR_HEADER, format!("x-mcp-header is \"{name}\""))
            }
        };
        note(rule, excerpt(&seen));
    };
    if let Some(input) = schema("inputSchema") {
        for flaw in lint::input_schema(input) {
            note_flaw("inputSchema", input, flaw);
        }
        if !stateless {
            let report = &mut |seen| bad_list(note, seen);
            shape::HANDSHAKE_SCHEMA.mismatches_at("inputSchema", Some(input), report);
        }
        for (keyword, value) in lint::invalid_keywords(input) {
            let seen = format!("inputSchema has \"{keyword}\": {}", shown(Some(value)));
            note(if value.is_null() { &rules::NULL_KEYWORD } else { &rules::INVALID_SCHEMA }, seen);
        }
        portability::input(input, note);
    }
    if let Some(output) = schema("outputSchema") {
        for flaw in lint::output_schema(output) {
            note_flaw("outputSchema", output, flaw);
        }
        if !stateless {
            let mut is_sound = true;
            shape::HANDSHAKE_SCHEMA.mismatches_at("outputSchema", Some(output), &mut |seen| {
                is_sound = false;
                note(&rules::BAD_OUTPUT_SCHEMA, seen.text);
            });
            if let Some(why) = output_schema::compile_error(output).filter(|_| is_sound) {
                note(&rules::INVALID_OUTPUT_SCHEMA, format!("outputSchema has {why}"));
            }
        }
        portability::output(output, note);
    }
}
