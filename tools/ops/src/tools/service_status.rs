//! Which services have failed, or how one is doing.

use super::rows::{ROOM, Rows, omitted};
use super::{fail, fail_about};
use crate::config::Config;
use crate::host;
use crate::service::{Name, State, Status};
use mcplet::{Encoded, Result, Schema, tool};

#[derive(Default, Schema)]
pub struct Services {
    host: &'static str,
    manager: &'static str,
    /// The one that was named.
    service: Option<Status>,
    failed: Option<Encoded<[Status]>>,
    /// Starting, stopping, unknown, or with a note.
    other: Option<Encoded<[Status]>>,
    running: Option<Encoded<[String]>>,
    stopped: Option<Encoded<[String]>>,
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
    let mut lists = [const { Rows::new(usize::MAX) }; 4];
    let [failed, other, running, stopped] = &mut lists;
    let listed = manager.list(&mut |status| {
        let rank = alphabetical(&status.name);
        match status.state {
            State::Failed => failed.offer(rank, &status),
            State::Running if status.note.is_none() => running.offer(rank, &status.name),
            State::Stopped if status.note.is_none() => stopped.offer(rank, &status.name),
            _ => other.offer(rank, &status),
        }
    });
    listed.map_err(fail)?;
    report.failed = Some(failed.list(ROOM / 4));
    report.other = (other.offered() > 0).then(|| other.list(ROOM / 4));
    report.running = Some(running.list(ROOM / 4));
    report.stopped = Some(stopped.list(ROOM / 4));
    report.omitted = omitted(lists.iter().map(|rows| rows.offered() - rows.shown).sum(), 0);
    Ok(report)
}

/// A rank that orders names by their first eight bytes.
fn alphabetical(name: &str) -> u64 {
    let padded = name.bytes().chain(std::iter::repeat(0)).take(8);
    !padded.fold(0, |rank, byte| rank << 8 | u64::from(byte))
}
