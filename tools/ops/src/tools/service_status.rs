//! Which services and containers are in trouble, or how one is doing.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, fail_about, given};
use crate::config::Config;
use crate::service::container::Containers;
use crate::service::{self, Manager, Name, State, Status};
use crate::{host, sort};
use mcplet::{Result, Schema, tool};

#[derive(Default, Schema)]
pub struct Services {
    host: &'static str,
    manager: &'static str,
    /// The one that was named.
    service: Option<Status>,
    failed: Option<Vec<Status>>,
    /// Starting, stopping, unknown, or with a note.
    other: Option<Vec<Status>>,
    /// Those that are not running though they should be come first. With a name, that service's.
    timers: Option<Vec<Status>>,
    running: Option<Vec<String>>,
    /// Started, with no process that the manager follows.
    exited: Option<Vec<String>>,
    stopped: Option<Vec<String>>,
    omitted: Option<u64>,
    /// What could not be listed.
    notes: Option<Vec<String>>,
}

/// With no name: failed units and containers, doubtful ones (enabled but stopped, restarted), timers,
/// and the names of the rest. With a name: its state, pid, exit code, restarts and timer.
#[tool(read_only, closed_world)]
pub fn service_status(
    #[state] config: &Config,
    /// A service's exact name, or container:NAME.
    name: Option<&str>,
) -> Result<Services> {
    let mut report =
        Services { host: host::name(), manager: config.manager_kind(), ..Services::default() };
    if let Some(name) = given(name) {
        let name = Name::parse(name).map_err(|why| fail_about("", name, &why))?;
        let manager = service::manager_of(name, config.manager).map_err(fail)?;
        report.manager = manager.kind();
        report.service = Some(manager.status(name).map_err(fail)?);
        report.timers = any(manager.timers(name).map_err(fail)?);
        return Ok(report);
    }

    let (mut all, mut notes) = (Vec::new(), Vec::new());
    let services = config.manager().and_then(Manager::list);
    for (what, list) in [("services", services), ("containers", Containers.list())] {
        match list {
            Ok(list) => all.extend(list),
            Err(why) => notes.push(format!("the {what} could not be listed: {why}")),
        }
    }
    if all.is_empty() && !notes.is_empty() {
        return Err(fail(notes.join("; ")));
    }
    report.notes = any(notes);
    report.sort_in(all);
    Ok(report)
}

impl Services {
    fn sort_in(&mut self, mut all: Vec<Status>) {
        // Where a list is cut, what is merely young, unknown or on schedule goes first.
        let is_minor =
            |status: &Status| status.note.is_none() || status.is_young() && !status.has_restarted();
        sort::by(&mut all, |a, b| (is_minor(a), &a.name).cmp(&(is_minor(b), &b.name)));
        let [mut failed, mut other, mut timers] = [const { Vec::new() }; 3];
        let [mut running, mut exited, mut stopped] = [const { Vec::new() }; 3];
        for status in all {
            match status.state {
                State::Failed => failed.push(status),
                _ if status.is_timer() => timers.push(status),
                _ if status.note.is_some() => other.push(status),
                State::Running => running.push(status.name),
                State::Exited => exited.push(status.name),
                State::Stopped => stopped.push(status.name),
                _ => other.push(status),
            }
        }
        let omitted = fit(&mut failed, ROOM / 4)
            + fit(&mut other, ROOM / 4)
            + fit(&mut timers, ROOM / 5)
            + fit(&mut running, ROOM / 8)
            + fit(&mut exited, ROOM / 16)
            + fit(&mut stopped, ROOM / 8);
        (self.failed, self.running, self.stopped) = (Some(failed), Some(running), Some(stopped));
        (self.other, self.timers, self.exited) = (any(other), any(timers), any(exited));
        self.omitted = nonzero(omitted);
    }
}

fn any<T>(list: Vec<T>) -> Option<Vec<T>> {
    (!list.is_empty()).then_some(list)
}
