//! What has been found so far: one finding for each rule, with a bounded list of sightings.

use std::cell::RefCell;

use crate::rules::{Level, Rule};

/// The sightings kept for one rule.
const MAX_SEEN: usize = 12;

pub struct Finding {
    pub rule: &'static Rule,
    pub seen: Vec<String>,
    /// Whether there were more sightings than are kept.
    pub more: bool,
}

/// Shared by every client of one run.
#[derive(Default)]
pub struct Findings(RefCell<Vec<Finding>>);

impl Findings {
    /// Notes a sighting. Several revisions often show the same one, which counts once.
    pub fn add(&self, rule: &'static Rule, seen: String) {
        let mut all = self.0.borrow_mut();
        match all.iter_mut().find(|finding| finding.rule.id == rule.id) {
            None => all.push(Finding { rule, seen: vec![seen], more: false }),
            Some(finding) if finding.seen.contains(&seen) => {}
            Some(finding) if finding.seen.len() == MAX_SEEN => finding.more = true,
            Some(finding) => finding.seen.push(seen),
        }
    }

    /// Notes the first sighting of something that recurs with every message.
    pub fn add_once(&self, rule: &'static Rule, seen: String) {
        if self.first(rule).is_none() {
            self.add(rule, seen);
        }
    }

    pub fn first(&self, rule: &Rule) -> Option<String> {
        let all = self.0.borrow();
        all.iter().find(|finding| finding.rule.id == rule.id).map(|finding| finding.seen[0].clone())
    }

    /// The faults, then the advice.
    pub fn take(&self) -> Vec<Finding> {
        let mut all = self.0.take();
        all.sort_by_key(|finding| finding.rule.level == Level::Advice);
        all
    }
}
