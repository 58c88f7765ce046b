//! What has been found so far: one finding for each rule, with a bounded list of sightings.

use std::cell::{Cell, RefCell};
use std::collections::HashSet;

use crate::rules::{Cost, Level, Rule};

/// The sightings kept for one rule.
const MAX_SEEN: usize = 12;

/// The part of a check in which something was seen, which decides the clients that meet it.
#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub enum Stage {
    /// `initialize` for the newest handshake revision, and its tool list.
    Handshake,
    /// `server/discover`, and the tool list or the fallback after it.
    Probe,
    /// Anything that no current client does on its way to the tools.
    #[default]
    Aside,
}

#[derive(Clone)]
pub struct Finding {
    pub rule: &'static Rule,
    pub seen: Vec<String>,
    /// Whether there were more sightings than are kept.
    pub more: bool,
    pub effects: HashSet<Effect>,
}

/// What a sighting costs the clients that go through its stage.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Effect {
    pub stage: Stage,
    /// The tool's place in the list, if it is about one.
    pub tool: Option<usize>,
    pub costs: [Cost; 4],
}

/// Shared by every connection to one server.
#[derive(Default)]
pub struct Findings {
    all: RefCell<Vec<Finding>>,
    pub stage: Cell<Stage>,
}

impl Findings {
    /// Notes a sighting. Several revisions often show the same one, which counts once.
    pub fn add(&self, rule: &'static Rule, seen: String) {
        self.record(rule, None, Some(seen));
    }

    /// Notes a sighting in the tool at this place in the list.
    pub fn add_for_tool(&self, rule: &'static Rule, index: usize, seen: String) {
        self.record(rule, Some(index), Some(seen));
    }

    /// Notes something that recurs with every message. Only its first sighting is kept.
    pub fn add_once(&self, rule: &'static Rule, seen: String) {
        self.record(rule, None, self.first(rule).is_none().then_some(seen));
    }

    fn record(&self, rule: &'static Rule, tool: Option<usize>, seen: Option<String>) {
        let mut all = self.all.borrow_mut();
        let index = all.iter().position(|known| known.rule.id == rule.id).unwrap_or_else(|| {
            all.push(Finding { rule, seen: Vec::new(), more: false, effects: HashSet::new() });
            all.len() - 1
        });
        let finding = &mut all[index];
        finding.effects.insert(Effect { stage: self.stage.get(), tool, costs: rule.costs });
        match seen.filter(|seen| !finding.seen.contains(seen)) {
            Some(_) if finding.seen.len() == MAX_SEEN => finding.more = true,
            seen => finding.seen.extend(seen),
        }
    }

    /// Runs `work`, whose findings cost no client its tools.
    pub fn aside<T>(&self, work: impl FnOnce() -> T) -> T {
        let (stage, outcome) = (self.stage.replace(Stage::Aside), work());
        self.stage.set(stage);
        outcome
    }

    pub fn first(&self, rule: &Rule) -> Option<String> {
        let all = self.all.borrow();
        all.iter().find(|finding| finding.rule.id == rule.id).map(|finding| finding.seen[0].clone())
    }

    /// The faults, then the advice.
    pub fn take(&self) -> Vec<Finding> {
        let mut all = self.all.take();
        faults_first(&mut all);
        all
    }
}

pub fn faults_first(findings: &mut [Finding]) {
    findings.sort_by_key(|finding| finding.rule.level == Level::Advice);
}

pub fn count(findings: &[Finding], level: Level) -> usize {
    findings.iter().filter(|finding| finding.rule.level == level).count()
}

pub fn has_fault(findings: &[Finding]) -> bool {
    count(findings, Level::Fault) > 0
}
