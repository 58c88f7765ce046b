//! Which services have failed, or how one is doing.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, fail_about};
use crate::config::Config;
use crate::host;
use crate::service::{Name, State, Status};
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
    running: Option<Vec<String>>,
    stopped: Option<Vec<String>>,
    omitted: Option<u64>,
}

/// With no name: the failed and the doubtful services, and the names of the rest. With a name: its state, pid,
/// exit code and restarts, as far as the service manager records them.
#[tool(read_only, closed_world)]
pub fn service_status(
    #[state] config: &Config,
    /// A service's exact name.
    name: Option<&str>,
) -> Result<Services> {
    let manager = config.manager().map_err(fail)?;
    let mut report =
        Services { host: host::name(), manager: manager.kind(), ..Services::default() };
    if let Some(name) = name {
        let name = Name::parse(name).map_err(|why| fail_about("", name, &why))?;
        report.service = Some(manager.status(name).map_err(fail)?);
        return Ok(report);
    }
    let mut all = Vec::new();
    manager.list(&mut |status| all.push(status)).map_err(fail)?;
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let (mut failed, mut other, mut running, mut stopped) = (vec![], vec![], vec![], vec![]);
    for status in all {
        match status.state {
            State::Failed => failed.push(status),
            State::Running if status.note.is_none() => running.push(status.name),
            State::Stopped if status.note.is_none() => stopped.push(status.name),
            _ => other.push(status),
        }
    }
    let room = ROOM / 4;
    let cut = fit(&mut failed, room) + fit(&mut other, room);
    report.omitted = nonzero(cut + fit(&mut running, room) + fit(&mut stopped, room));
    report.failed = Some(failed);
    report.other = Some(other).filter(|other| !other.is_empty());
    (report.running, report.stopped) = (Some(running), Some(stopped));
    Ok(report)
}
