//! What is wrong among the services and containers, in a few sentences for `host_status`.

use super::container::Containers;
use super::status::{SHOULD_RUN, TIMER_STOPPED};
use super::{Manager, State, Status};
use crate::deadline;
use std::time::Duration;

/// The first tool to be called must answer soon, even if a manager does not.
const WAIT: Duration = Duration::from_secs(2);
const MAX_NAMED: usize = 5;

/// A warning's subject, and which services it is about.
type Kind = (&'static str, fn(&Status) -> bool);

const KINDS: [Kind; 5] = [
    ("failed services", |status| status.state == State::Failed),
    ("services that are enabled but stopped", |status| status.note == Some(SHOULD_RUN)),
    ("timers that are not running", |status| status.note == Some(TIMER_STOPPED)),
    ("services that died and were started again", |status| {
        status.state != State::Failed && status.has_restarted()
    }),
    ("services that have been starting or stopping for over 2 minutes", |status| {
        matches!(status.state, State::Starting | State::Stopping)
            && status.seconds_in_state > Some(120)
    }),
];

/// Both lists are empty only if every manager answered and shows no trouble.
#[derive(Debug)]
pub struct Troubles {
    pub warnings: Vec<String>,
    pub not_checked: Vec<String>,
}

pub fn troubles(host: Option<&'static dyn Manager>) -> Troubles {
    let (mut not_checked, mut all) = (Vec::new(), Vec::new());
    if host.is_none() {
        not_checked.push("services: no service manager is in use".into());
    }
    for (what, manager) in [("services", host), ("containers", Some(&Containers))] {
        let Some(manager) = manager else { continue };
        match deadline::within(what, WAIT, move || Ok(manager.list())) {
            Ok(Ok(list)) => all.extend(list),
            Ok(Err(_)) => {
                not_checked.push(format!("{what}: could not be listed; see service_status"))
            }
            Err(_) => not_checked.push(format!("{what}: not listed in time; see service_status")),
        }
    }
    if !all.is_empty() && all.iter().all(|status| status.state == State::Unknown) {
        not_checked.push("services: no state could be read; see service_status".into());
    }
    Troubles { warnings: warnings(&all), not_checked }
}

fn warnings(all: &[Status]) -> Vec<String> {
    let mut warnings = Vec::new();
    for (subject, applies) in KINDS {
        let names: Vec<_> = all.iter().filter(|it| applies(it)).map(|it| &*it.name).collect();
        if !names.is_empty() {
            let (count, first) = (names.len(), names[..names.len().min(MAX_NAMED)].join(", "));
            warnings.push(format!("{subject}: {count} ({first}); see service_status"));
        }
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_service_that_never_finishes_starting_is_named() {
        let all = [
            ("migrate", State::Starting, 121),
            ("fresh", State::Starting, 5),
            ("web", State::Running, 900),
        ];
        let all = all.map(|(name, state, age)| Status {
            seconds_in_state: Some(age),
            ..Status::new(name, state, "")
        });
        let [warning] = &warnings(&all)[..] else { panic!("expected one warning") };
        assert!(warning.contains("2 minutes: 1 (migrate)"), "{warning}");
    }
}
