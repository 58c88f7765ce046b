//! Judging what a server returned. No I/O.

use std::collections::{HashMap, HashSet};

use mcplet::json::{Json, Kind};
use mcplet::wire::Revision;
use mcplet::wire::lint::{self, Flaw};

use super::shape;
use crate::client::{ListEnd, Listing, MAX_PAGES};
use crate::findings::Findings;
use crate::rules::{self, Rule};
use crate::text::{excerpt, member, shown};

/// Where Claude Code cuts instructions and descriptions, in UTF-16 units.
const MAX_TEXT: usize = 4096;
/// The largest integer that JavaScript holds exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// The results of one session.
pub struct Judge<'a> {
    pub findings: &'a Findings,
    pub revision: &'static Revision,
    pub http: bool,
    /// The result of `initialize` or `server/discover`.
    pub opening: Json<'a>,
}

impl<'a> Judge<'a> {
    /// The server's `name` and `version`.
    pub fn identity(&self) -> Option<Json<'a>> {
        let in_meta = || self.opening.get("_meta")?.get("io.modelcontextprotocol/serverInfo");
        self.opening.get("serverInfo").or_else(in_meta)
    }

    pub fn opening(&self) {
        let (method, shape) = match self.revision.stateless {
            true => ("server/discover", shape::DISCOVER),
            false => ("initialize", shape::INITIALIZE),
        };
        let note = |rule, seen| self.findings.add(rule, format!("{method}: {seen}"));
        shape.misfits(self.opening, &mut |seen| note(&rules::BAD_OPENING, seen));
        long_text(self.opening, "instructions", &note);
        self.result_fields(method, self.opening);
    }

    pub fn listing(&self, listing: &Listing) {
        let capabilities = self.opening.get("capabilities");
        let offered = capabilities.and_then(|all| all.get("tools")).is_some();
        let listed = listing.tools().next().is_some();
        let note = |rule, seen| self.findings.add(rule, format!("tools/list: {seen}"));
        if listed && !offered {
            let seen = format!("there are tools, but capabilities is {}", shown(capabilities));
            note(&rules::NO_TOOLS_CAPABILITY, seen);
        }
        match &listing.end {
            // No client asks such a server for tools, so its answer breaks nothing.
            _ if !offered && !listed => {
                return self.findings.add(&rules::NO_TOOLS, "capabilities has no tools".into());
            }
            ListEnd::Complete if listed => {}
            ListEnd::Complete => note(&rules::NO_TOOLS, "the list is empty".into()),
            ListEnd::RepeatedCursor(cursor) => {
                note(
                    &rules::REPEATED_CURSOR,
                    format!("nextCursor is \"{}\" again", excerpt(cursor)),
                );
            }
            ListEnd::TooManyPages => {
                note(&rules::TOO_MANY_PAGES, format!("page {MAX_PAGES} still has a nextCursor"));
            }
            ListEnd::Failed(failure) => {
                let seen = format!("tools/list on {}: {failure}", self.revision.name);
                self.findings.add(&rules::LIST_FAILED, seen);
            }
        }
        for page in &listing.pages {
            shape::PAGE.misfits(page.json(), &mut |seen| note(&rules::BAD_LIST, seen));
            self.result_fields("tools/list", page.json());
        }
        self.tools(listing);
    }

    /// The three members that 2026-07-28 adds to a result that may be cached.
    fn result_fields(&self, method: &str, result: Json<'_>) {
        type IsValid = fn(Json<'_>) -> bool;
        const FIELDS: [(&str, IsValid); 3] = [
            ("resultType", |value| value.is("complete")),
            ("ttlMs", |value| value.as_u64().is_some_and(|ms| ms <= MAX_SAFE_INTEGER)),
            ("cacheScope", |value| value.is("public") || value.is("private")),
        ];
        if !self.revision.stateless {
            return;
        }
        let mut missing = Vec::new();
        for (key, is_valid) in FIELDS {
            match result.get(key) {
                None => missing.push(key),
                Some(value) if is_valid(value) => {}
                value => {
                    let seen = format!("{method}: {key} is {}", shown(value));
                    self.findings.add(&rules::BAD_RESULT_FIELDS, seen);
                }
            }
        }
        if !missing.is_empty() {
            let seen = format!("{method} lacks {}", missing.join(", "));
            self.findings.add(&rules::MISSING_RESULT_FIELDS, seen);
        }
    }

    fn tools(&self, listing: &Listing) {
        // Users name a server as they like, but its own name is the likely choice.
        let server = self.identity().map(|identity| member(identity, "name")).unwrap_or_default();
        let (mut taken, mut advised) = (HashMap::new(), HashSet::new());
        for tool in listing.tools() {
            let name = member(tool, "name");
            let label = format!("tool \"{}\"", excerpt(&name));
            let note = |rule, seen| self.findings.add(rule, format!("{label}: {seen}"));
            shape::TOOL.misfits(tool, &mut |seen| note(&rules::BAD_LIST, seen));
            long_text(tool, "description", &note);
            self.schemas(tool, &note);
            // A generator writes the same keyword into every tool; one sighting says enough.
            let unportable = tool.get("inputSchema").into_iter().flat_map(unportable_keywords);
            for seen in unportable.map(spelt).filter(|seen| advised.insert(seen.clone())) {
                note(&rules::UNPORTABLE_SCHEMA, seen);
            }

            let full = ["mcp", &server, &name].join("__").replace(is_foreign, "_");
            if full.len() > 128 {
                note(
                    &rules::NAME_TOO_LONG,
                    format!("with the server's name it is {} characters", full.len()),
                );
            } else if !lint::is_tool_name(&name) {
                note(&rules::UNSAFE_NAME, format!("the model sees {full}"));
            }
            if let Some(other) = taken.insert(full, label.clone()) {
                note(&rules::NAME_COLLISION, format!("the model sees the same name for {other}"));
            }
        }
    }

    fn schemas(&self, tool: Json<'_>, note: &dyn Fn(&'static Rule, String)) {
        let schema = |key| tool.get(key).filter(|schema| schema.kind() == Kind::Object);
        let (input, output) = (schema("inputSchema"), schema("outputSchema"));
        let inputs =
            input.into_iter().flat_map(lint::input_schema).map(|flaw| ("inputSchema", flaw));
        let outputs =
            output.into_iter().flat_map(lint::output_schema).map(|flaw| ("outputSchema", flaw));
        let stateless = self.revision.stateless;
        for (key, flaw) in inputs.chain(outputs) {
            let kind =
                || format!("{key}.type is {}", shown(schema(key).and_then(|s| s.get("type"))));
            let (rule, seen) = match flaw {
                Flaw::NotAnObject if key == "inputSchema" => (&rules::INPUT_NOT_OBJECT, kind()),
                // 2026-07-28 allows both of these, and its clients take them.
                Flaw::NotAnObject | Flaw::BooleanProperty(_) if stateless => continue,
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
                Flaw::Header(_) if !(stateless && self.http) => continue,
                Flaw::Header(name) => {
                    (&rules::BAD_MIRROR_HEADER, format!("x-mcp-header is \"{name}\""))
                }
            };
            note(rule, excerpt(&seen));
        }
        for (key, rule) in
            [("inputSchema", &rules::BAD_LIST), ("outputSchema", &rules::BAD_OUTPUT_SCHEMA)]
        {
            if let Some(schema) = schema(key).filter(|_| !stateless) {
                shape::HANDSHAKE_SCHEMA
                    .misfits(schema, &mut |seen| note(rule, format!("{key}.{seen}")));
            }
        }
        for keyword in input.into_iter().flat_map(lint::invalid_keywords) {
            note(&rules::INVALID_SCHEMA, spelt(keyword));
        }
    }
}

fn is_foreign(letter: char) -> bool {
    !lint::is_tool_name(letter.encode_utf8(&mut [0; 4]))
}

fn unportable_keywords(schema: Json<'_>) -> impl Iterator<Item = lint::Keyword<'_>> {
    let keywords = lint::subschemas(schema).flat_map(Json::members);
    keywords.map(|(key, value)| (String::from(key), value)).filter(|(key, value)| match &**key {
        "$schema" => true,
        "format" => value.as_str().is_some_and(|format| format.starts_with("uint")),
        "type" => value.kind() == Kind::Array,
        "default" => value.is_null(),
        _ => false,
    })
}

fn spelt((keyword, value): lint::Keyword<'_>) -> String {
    format!("inputSchema has \"{keyword}\": {}", shown(Some(value)))
}

fn long_text(object: Json<'_>, key: &str, note: &dyn Fn(&'static Rule, String)) {
    let length = member(object, key).encode_utf16().count();
    if length > MAX_TEXT {
        note(&rules::LONG_TEXT, format!("{key} has {length} characters"));
    }
}

/// Judges the final result of `tools/call`.
pub fn call_result(findings: &Findings, revision: &Revision, result: Json<'_>) {
    let mut note = |seen| findings.add(&rules::BAD_CALL_RESULT, format!("tools/call: {seen}"));
    shape::CALL_RESULT.misfits(result, &mut note);
    let kind = result.get("resultType");
    if revision.stateless && !kind.is_some_and(|kind| kind.is("complete")) {
        note(format!("resultType is {}", shown(kind)));
    }
}
