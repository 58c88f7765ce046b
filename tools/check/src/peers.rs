//! Which tools each known client is left with, given what a check found.
//!
//! `interop/verdicts.py` holds these answers against the real clients, for every mock server.

use std::collections::HashSet;

use crate::findings::Stage;
use crate::report::Report;
use crate::rules::Cost;

/// A client whose behaviour has been observed.
pub struct Peer {
    /// Its key in the JSON report.
    pub id: &'static str,
    /// The two lines of its column's heading.
    pub heading: [&'static str; 2],
    /// Whether it opens with `server/discover` by default, on stdio and over HTTP.
    probes: [bool; 2],
}

/// In the order of the columns of [`Rule::costs`](crate::rules::Rule::costs).
pub const PEERS: [Peer; 4] = [
    Peer { id: "claude-code-2.1.286", heading: ["Claude Code", "2.1.286"], probes: [false, true] },
    Peer { id: "claude-code-2.1.358", heading: ["Claude Code", "2.1.358"], probes: [true, true] },
    Peer { id: "typescript-sdk-1", heading: ["TypeScript", "SDK 1"], probes: [false, false] },
    Peer { id: "python-sdk-2", heading: ["Python", "SDK 2"], probes: [true, true] },
];

impl Report {
    /// How many tools the client in column `peer` gets. `None` where that depends on details that
    /// the rules do not tell apart.
    pub fn tools_for(&self, peer: usize) -> Option<usize> {
        let session = |stage| self.sessions.iter().find(|session| session.stage == stage);
        let effects = || self.findings.iter().flat_map(|finding| &finding.effects);
        let falls_back = effects().any(|effect| effect.costs[peer] == Cost::Fallback);
        let route: &[Stage] = match PEERS[peer].probes[usize::from(self.is_http)] && !falls_back {
            true if session(Stage::Probe).is_some() => &[Stage::Probe],
            true => &[Stage::Probe, Stage::Handshake],
            false => &[Stage::Handshake],
        };
        let Some(session) = route.last().copied().and_then(session) else { return Some(0) };
        let (mut dropped, mut is_known) = (HashSet::new(), true);
        for effect in effects().filter(|effect| route.contains(&effect.stage)) {
            match (effect.costs[peer], effect.tool) {
                (Cost::Nothing | Cost::Fallback, _) => {}
                (Cost::Varies, _) => is_known = false,
                (Cost::Tool, Some(index)) => drop(dropped.insert(index)),
                (Cost::All | Cost::Tool, _) => return Some(0),
            }
        }
        let tools = session.tools.iter().enumerate();
        let kept =
            tools.filter(|(index, name)| !dropped.contains(index) && self.filter.keeps(name));
        is_known.then_some(kept.count())
    }
}

/// The tools that a configuration file lets through.
#[derive(Clone, Default)]
pub struct ToolFilter {
    pub only: Option<Vec<String>>,
    pub except: Vec<String>,
}

impl ToolFilter {
    pub fn keeps(&self, tool: &str) -> bool {
        let is_in = |names: &Vec<String>| names.iter().any(|name| name == tool);
        self.only.as_ref().is_none_or(is_in) && !is_in(&self.except)
    }
}
