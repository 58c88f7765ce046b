//! The outcome of a check, for people and as JSON.

use std::env;
use std::fmt::Write;
use std::io::IsTerminal;
use std::time::Duration;

use mcplet::json::Writer;
use mcplet::wire::Revision;

use crate::findings::{Finding, Stage, count, has_fault};
use crate::peers::{PEERS, ToolFilter};
use crate::rules::Level;
use crate::secrets::mask;
use crate::text::{excerpt, plural};

const WIDTH: usize = 100;
/// The indent and the label before each line of a finding.
const LABEL_WIDTH: usize = 10;

/// A generator writes the same keyword into every tool, so advice names only a few of them.
const ADVISED_TOOLS: usize = 3;

#[derive(Default)]
pub struct Report {
    /// The name and version that the server gives.
    pub server: Option<(String, String)>,
    pub is_http: bool,
    pub filter: ToolFilter,
    /// Newest first.
    pub sessions: Vec<Session>,
    pub findings: Vec<Finding>,
}

/// What a client of one revision saw.
pub struct Session {
    pub revision: &'static Revision,
    pub stage: Stage,
    pub tools: Vec<String>,
    /// The other lists that were read, such as `prompts`, and their lengths.
    pub others: Vec<(&'static str, usize)>,
    /// From starting the server, or the first request, to the end of the list.
    pub time: Duration,
}

/// Whether to write terminal colours.
#[derive(Clone, Copy)]
pub struct Colour(pub bool);

impl Colour {
    pub fn of(stream: &impl IsTerminal) -> Colour {
        Colour(
            takes_escapes(stream) && env::var_os("NO_COLOR").is_none_or(|value| value.is_empty()),
        )
    }

    pub fn paint(self, code: u8, text: &str) -> String {
        if self.0 { format!("\x1b[1;{code}m{text}\x1b[0m") } else { text.into() }
    }
}

pub fn takes_escapes(stream: &impl IsTerminal) -> bool {
    stream.is_terminal() && env::var_os("TERM").is_none_or(|term| term != "dumb")
}

pub const RED: u8 = 31;
pub const GREEN: u8 = 32;
pub const YELLOW: u8 = 33;

impl Report {
    /// The longest list of tools that any revision gets.
    pub fn tools(&self) -> &[String] {
        let lists = self.sessions.iter().map(|session| &*session.tools);
        lists.max_by_key(|tools| tools.len()).unwrap_or_default()
    }

    pub fn to_text(&self, colour: Colour) -> String {
        let mut out = String::new();
        if let Some((name, version)) = &self.server {
            let _ = writeln!(out, "{}", format!("{name} {version}").trim());
        }
        let mut previous: &[String] = &[];
        for revision in Revision::ALL {
            let session = self.sessions.iter().find(|session| session.revision == revision);
            let Some(Session { tools, time, .. }) = session else {
                let _ = writeln!(out, "  {}  not seen", revision.name);
                continue;
            };
            let (count, ms) = (plural(tools.len(), "tool"), time.as_secs_f64() * 1e3);
            let _ = write!(out, "  {}  {count} in {ms:.1} ms", revision.name);
            let _ = match &**tools {
                [] => writeln!(out),
                same if same == previous => writeln!(out, ", the same"),
                names => writeln!(out, ": {}", excerpt(&names.join(", "))),
            };
            previous = tools;
        }
        let others = self.sessions.first().map(|session| &*session.others).unwrap_or_default();
        if !others.is_empty() {
            let counts: Vec<String> =
                others.iter().map(|(key, count)| format!("{key} {count}")).collect();
            let _ = writeln!(out, "  also listed: {}", counts.join(", "));
        }
        let verdict = match count(&self.findings, Level::Fault) {
            0 => colour.paint(GREEN, "No faults."),
            count => colour.paint(RED, &(plural(count, "fault") + ".")),
        };
        format!("{out}{}\n{verdict}\n", findings_text(&self.findings, colour, &mut Vec::new()))
    }

    pub fn to_json(&self) -> String {
        let mut out = Writer::new();
        self.write_members(out.open_object().key("ok").bool(!has_fault(&self.findings)));
        findings_json(&mut out, &self.findings).close_object().to_text() + "\n"
    }

    /// Writes `server`, `revisions` and `clients`.
    pub fn write_members(&self, out: &mut Writer) {
        if let Some((name, version)) = &self.server {
            out.key("server").open_object().key("name").string(name);
            out.key("version").string(version).close_object();
        }
        out.key("revisions").open_array();
        for Session { revision, tools, time, others, .. } in &self.sessions {
            out.open_object().key("revision").string(revision.name);
            out.key("era").string(if revision.sessions { "legacy" } else { "modern" });
            out.key("listMs").number(time.as_micros() as f64 / 1e3).key("tools").open_array();
            for name in tools {
                out.string(&mask(name));
            }
            out.close_array();
            for &(key, count) in others {
                out.key(key).unsigned(count as u64);
            }
            out.close_object();
        }
        out.close_array().key("clients").open_object();
        for (column, peer) in PEERS.iter().enumerate() {
            match self.tools_for(column) {
                Some(count) => out.key(peer.id).unsigned(count as u64),
                None => out.key(peer.id).null(),
            };
        }
        out.close_object();
    }
}

/// What a rule breaks, and its fix, are left out if its id is among those `explained` already.
pub fn findings_text(
    findings: &[Finding],
    colour: Colour,
    explained: &mut Vec<&'static str>,
) -> String {
    let mut out = String::new();
    for Finding { rule, seen, more, effects } in findings {
        let code = if rule.level == Level::Fault { RED } else { YELLOW };
        let _ = writeln!(out, "\n{} {}", colour.paint(code, rule.level.name()), rule.id);
        let is_about_tools = effects.iter().any(|effect| effect.tool.is_some());
        let is_brief = rule.level == Level::Advice && is_about_tools;
        let shown = if is_brief { ADVISED_TOOLS } else { seen.len() };
        let more = (*more || seen.len() > shown).then_some("and more");
        let sightings = seen.iter().take(shown).flat_map(|seen| seen.lines()).chain(more);
        let mut parts = vec![("seen", sightings.collect())];
        if !explained.contains(&rule.id) {
            parts.extend([("breaks", wrap(rule.breaks)), ("fix", wrap(rule.fix))]);
            explained.push(rule.id);
        }
        for (label, lines) in parts {
            for (index, line) in lines.iter().enumerate() {
                let _ = writeln!(out, "  {:8}{line}", if index == 0 { label } else { "" });
            }
        }
    }
    out
}

/// Breaks one of the rules' own ASCII sentences into lines that fit beside a label.
fn wrap(mut text: &str) -> Vec<&str> {
    let mut lines = Vec::new();
    while let Some(space) = text.get(..WIDTH - LABEL_WIDTH).and_then(|line| line.rfind(' ')) {
        lines.push(&text[..space]);
        text = &text[space + 1..];
    }
    lines.push(text);
    lines
}

/// Writes the `findings` member.
pub fn findings_json<'w>(out: &'w mut Writer, findings: &[Finding]) -> &'w mut Writer {
    out.key("findings").open_array();
    for Finding { rule, seen, more, .. } in findings {
        out.open_object().key("id").string(rule.id).key("level").string(rule.level.name());
        out.key("seen").strings(seen.iter().map(String::as_str)).key("more").bool(*more);
        out.key("breaks").string(rule.breaks).key("fix").string(rule.fix).close_object();
    }
    out.close_array()
}
