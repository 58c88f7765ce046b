//! Which services have failed, or how one is doing.

use super::{ROOM, fail, fit, omitted};
use crate::config::Config;
use crate::service::{Name, State, Status};
use crate::top::Top;
use crate::{host, text};
use mcplet::{Result, Schema, tool};

#[derive(Default, Schema)]
pub struct Services {
    host: String,
    manager: &'static str,
    /// The one that was named.
    service: Option<Status>,
    failed: Option<Vec<Status>>,
    /// Starting, stopping or unknown.
    other: Option<Vec<Status>>,
    running: Option<Vec<String>>,
    stopped: Option<Vec<String>>,
    omitted: Option<u64>,
}

/// With no name: the failed services, and the names of the others. With a name: its state, pid,
/// exit code and restarts, as far as the service manager records them.
#[tool(read_only, closed_world)]
pub fn service_status(
    #[state] config: &Config,
    /// A service's exact name.
    name: Option<&str>,
) -> Result<Services> {
    let manager = config.manager().map_err(fail)?;
    let report = Services { host: host::name(), manager: manager.kind(), ..Services::default() };
    if let Some(name) = name {
        let name =
            Name::parse(name).map_err(|why| fail(format!("{}: {why}", text::quoted(name))))?;
        let service = Some(manager.status(name).map_err(fail)?);
        return Ok(Services { service, ..report });
    }
    let mut all = Top::new(usize::MAX);
    for status in manager.list().map_err(fail)? {
        all.offer(alphabetical(&status.name), || status);
    }
    let total = all.offered;
    let (mut failed, mut other) = (Vec::new(), Vec::new());
    let (mut running, mut stopped) = (Vec::new(), Vec::new());
    for status in all.into_items() {
        match status.state {
            State::Failed => failed.push(status),
            State::Running => running.push(status.name),
            State::Stopped => stopped.push(status.name),
            _ => other.push(status),
        }
    }
    for statuses in [&mut failed, &mut other] {
        fit(statuses, ROOM / 4);
    }
    for names in [&mut running, &mut stopped] {
        fit(names, ROOM / 4);
    }
    Ok(Services {
        omitted: omitted(total, failed.len() + other.len() + running.len() + stopped.len()),
        failed: Some(failed),
        other: Some(other).filter(|other| !other.is_empty()),
        running: Some(running),
        stopped: Some(stopped),
        ..report
    })
}

/// A rank that orders names by their first eight bytes.
fn alphabetical(name: &str) -> u64 {
    let padded = name.bytes().chain(std::iter::repeat(0)).take(8);
    !padded.fold(0, |rank, byte| rank << 8 | u64::from(byte))
}
