//! Judging what a server returned. No I/O.

use mcplet::json::{Json, Kind};
use mcplet::wire::Revision;

use super::shape::Mismatch;
use super::{output_schema, shape, tools};
use crate::client::{Failure, ListEnd, Listing, MAX_PAGES};
use crate::findings::Findings;
use crate::rules::{self, Rule};
use crate::text::{excerpt, member, shown};

/// Where Claude Code 2.1.286 cuts instructions and descriptions, in UTF-16 units.
const MAX_TEXT: usize = 2048;
/// The pages that Claude Code reads in a session opened with `initialize`.
const MAX_HANDSHAKE_PAGES: usize = 20;
/// The largest integer that JavaScript holds exactly.
const MAX_SAFE_INTEGER: u64 = (1 << 53) - 1;

/// Records a sighting of a rule.
pub type Note<'a> = &'a dyn Fn(&'static Rule, String);

/// The results of one session.
pub struct Judge<'a> {
    pub findings: &'a Findings,
    pub revision: &'static Revision,
    pub is_http: bool,
    /// The result of `initialize` or `server/discover`.
    pub opening: Json<'a>,
}

impl<'a> Judge<'a> {
    /// The server's `name` and `version`.
    pub fn identity(&self) -> Option<Json<'a>> {
        let in_meta = || self.opening.get("_meta")?.get("io.modelcontextprotocol/serverInfo");
        self.opening.get("serverInfo").or_else(in_meta)
    }

    pub fn capability(&self, name: &str) -> Option<Json<'a>> {
        self.opening.get("capabilities")?.get(name)
    }

    pub fn opening(&self) {
        let (method, shape, rule, if_null) = match !self.revision.sessions {
            true => {
                ("server/discover", shape::DISCOVER, &rules::BAD_DISCOVERY, &rules::BAD_DISCOVERY)
            }
            false => {
                ("initialize", shape::INITIALIZE, &rules::BAD_OPENING, &rules::NULL_IN_INITIALIZE)
            }
        };
        let note = |rule, seen| self.findings.add(rule, format!("{method}: {seen}"));
        let mut is_sound = true;
        shape.mismatches(self.opening, &mut |seen| {
            is_sound = false;
            seen.note(&note, rule, if_null);
        });
        if is_sound && self.revision.sessions {
            let all = self.opening.get("capabilities");
            shape::CAPABILITY_DETAILS.mismatches_at("capabilities", all, &mut |seen| {
                seen.note(&note, &rules::BAD_CAPABILITIES, &rules::NULL_IN_CAPABILITIES);
            });
        }
        long_text(self.opening, "instructions", &note);
        // Clients are strict about these only in a list.
        self.findings.aside(|| self.result_fields(method, self.opening));
    }

    /// Judges the tool list. `server` is the name that the client has for the server.
    pub fn tool_list(&self, listing: &Listing, server: &str) {
        let offered = self.capability("tools").is_some();
        let listed = listing.entries().next().is_some();
        let note = |rule, seen| self.findings.add(rule, format!("tools/list: {seen}"));
        if listed && !offered {
            let capabilities = shown(self.opening.get("capabilities"));
            note(
                &rules::NO_TOOLS_CAPABILITY,
                format!("there are tools, but capabilities is {capabilities}"),
            );
        }
        match &listing.end {
            // No client asks such a server for tools, so its answer breaks nothing.
            _ if !offered && !listed => {
                return self.findings.add(&rules::NO_TOOLS, "capabilities has no tools".into());
            }
            ListEnd::Complete if listed => {}
            ListEnd::Complete => note(&rules::NO_TOOLS, "the list is empty".into()),
            ListEnd::RepeatedCursor(cursor) => note(&rules::REPEATED_CURSOR, repeated(cursor)),
            ListEnd::TooManyPages => {
                let rule = if !self.revision.sessions {
                    &rules::TOO_MANY_PAGES
                } else {
                    &rules::UNREAD_PAGES
                };
                note(rule, format!("page {MAX_PAGES} still has a nextCursor"));
            }
            ListEnd::Failed(failure) => {
                let seen = format!("tools/list on {}: {failure}", self.revision.name);
                let is_garbled = matches!(failure, Failure::Other(_))
                    || self.findings.first(&rules::STDOUT_NOISE).is_some();
                self.findings.add(
                    if is_garbled { &rules::LIST_NOT_JSON } else { &rules::LIST_FAILED },
                    seen,
                );
            }
        }
        for page in &listing.pages {
            page_shape(page.json(), "tools", &mut |seen| {
                seen.note(&note, &rules::BAD_PAGE, &rules::NULL_IN_LIST)
            });
            self.result_fields("tools/list", page.json());
            if let Some(unit) = lone_surrogate(page.json().raw()) {
                note(
                    &rules::LONE_SURROGATE,
                    format!("a string has \\u{unit:x} without its other half"),
                );
            }
        }
        if self.revision.sessions {
            let read = listing.entries_in_first(MAX_HANDSHAKE_PAGES).count();
            for index in read..listing.entries().count() {
                let seen = format!("tools/list: there are tools after page {MAX_HANDSHAKE_PAGES}");
                self.findings.add_for_tool(&rules::AFTER_THE_LAST_PAGE_READ, index, seen);
            }
        }
        tools::judge(self, listing, server);
    }

    /// The three members that 2026-07-28 adds to a result that may be cached.
    pub fn result_fields(&self, method: &str, result: Json<'_>) {
        type IsValid = fn(Json<'_>) -> bool;
        const FIELDS: [(&str, IsValid); 3] = [
            ("resultType", |value| value.is("complete")),
            ("ttlMs", |value| value.as_u64().is_some_and(|ms| ms <= MAX_SAFE_INTEGER)),
            ("cacheScope", |value| value.is("public") || value.is("private")),
        ];
        if self.revision.sessions {
            return;
        }
        let (note, mut missing) = (|rule, seen| self.findings.add(rule, seen), Vec::new());
        for (key, is_valid) in FIELDS {
            match result.get(key) {
                None => missing.push(key),
                Some(value) if is_valid(value) => {}
                value => {
                    note(&rules::BAD_RESULT_FIELDS, format!("{method}: {key} is {}", shown(value)))
                }
            }
        }
        if !missing.is_empty() {
            note(&rules::MISSING_RESULT_FIELDS, format!("{method} lacks {}", missing.join(", ")));
        }
    }
}

/// The first `\u` escape in a JSON text that is only half of a surrogate pair.
fn lone_surrogate(json: &str) -> Option<u16> {
    let mut bytes = json.bytes();
    // Only the escaped units matter, so everything else counts as a zero.
    let units = std::iter::from_fn(|| {
        if bytes.next()? != b'\\' || bytes.next()? != b'u' {
            return Some(0);
        }
        let digits: String = bytes.by_ref().take(4).map(char::from).collect();
        u16::from_str_radix(&digits, 16).ok()
    });
    char::decode_utf16(units).find_map(Result::err).map(|error| error.unpaired_surrogate())
}

pub fn repeated(cursor: &str) -> String {
    format!("nextCursor is \"{}\" again", excerpt(cursor))
}

/// Checks a page of a list whose entries are under `key`.
pub fn page_shape(page: Json<'_>, key: &str, report: &mut dyn FnMut(Mismatch)) {
    shape::PAGE.mismatches(page, report);
    shape::ENTRIES.mismatches_at(key, page.get(key), report);
}

pub fn long_text(object: Json<'_>, key: &str, note: Note<'_>) {
    let length = member(object, key).encode_utf16().count();
    if length > MAX_TEXT {
        note(&rules::LONG_TEXT, format!("{key} has {length} characters"));
    }
}

/// Judges the final result of `tools/call`. `tool` is its entry in the list.
pub fn call_result(
    findings: &Findings,
    revision: &Revision,
    tool: Option<Json<'_>>,
    result: Json<'_>,
) {
    let note = |rule, seen| findings.add(rule, format!("tools/call: {seen}"));
    shape::CALL_RESULT.mismatches(result, &mut |seen| note(&rules::BAD_CALL_RESULT, seen.text));
    let kind = result.get("resultType");
    if !revision.sessions && !kind.is_some_and(|kind| kind.is("complete")) {
        note(&rules::BAD_CALL_RESULT, format!("resultType is {}", shown(kind)));
    }

    let blocks = result.get("content").into_iter().flat_map(Json::items).enumerate();
    for (index, block) in blocks.filter(|(_, block)| block.kind() == Kind::Object) {
        for shape in [shape::BLOCK, shape::BLOCK_EXTRAS] {
            let report = &mut |seen: Mismatch| note(&rules::BAD_CONTENT, seen.text);
            shape.mismatches_at(&format!("content[{index}]"), Some(block), report);
        }
    }

    let schema = tool.and_then(|tool| tool.get("outputSchema")).filter(|schema| !schema.is_null());
    let is_error = result.get("isError").and_then(Json::as_bool) == Some(true);
    let problem = match (result.get("structuredContent"), schema) {
        (None, Some(_)) if !is_error => {
            Some(" is missing, but the tool has an outputSchema".into())
        }
        // 2026-07-28 allows any value that the schema does.
        (Some(value), _) if value.kind() != Kind::Object && revision.sessions => {
            Some(format!(" is {}; it must be an object", shown(Some(value))))
        }
        (Some(value), Some(schema)) => output_schema::violation(schema, value),
        _ => None,
    };
    if let Some(problem) = problem {
        note(&rules::BAD_STRUCTURED_CONTENT, format!("structuredContent{problem}"));
    }
}
