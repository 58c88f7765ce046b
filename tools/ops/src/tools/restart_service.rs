//! The one tool that changes the host. The list is checked first, then the user is asked, and every
//! way out leaves an audit line.

use super::fail;
use crate::config::Config;
use crate::deadline::lock;
use crate::service::{Manager, Name, State, Status};
use crate::text::Quoted;
use crate::{audit, host};
use mcplet::{Ask, Call, Capability, Confirmed, Error, Refusal, Result, Schema, tool};
use std::sync::Mutex;
use std::time::Duration;

/// How many seconds a restarted service is watched for. nginx takes 2.5 to give up on a taken port.
const WATCH: u32 = 5;

/// The services that are being restarted now.
static UNDER_WAY: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Answer = std::result::Result<Confirmed, Refusal>;

#[derive(Schema)]
pub struct Restart {
    host: &'static str,
    before: Status,
    /// Five seconds after the manager finished.
    after: Status,
    note: Option<&'static str>,
}

/// Restart a service, after the user confirms. Only services that whoami lists. Gives the state
/// before and after; check afterwards that it answers.
#[tool(destructive, closed_world)]
pub fn restart_service(
    call: &Call,
    #[state] config: &Config,
    /// A service's exact name.
    name: &str,
    #[ask(|ask| approve(ask, config, name))] answer: Answer,
) -> Result<Restart> {
    let refused = |why: String| refuse(call, name, &why);
    answer.map_err(|refusal| refused(format!("{refusal}")))?;
    let _turn = Turn::take(name).ok_or_else(|| refused("a restart is under way".into()))?;
    let service = config.permit_restart(name).map_err(refused)?;
    let manager = config.manager().map_err(refused)?;
    let before = manager.status(service).map_err(refused)?;

    // Written first, so that there is a record even if this server does not outlive the restart.
    audit::restart(call, name, "started", None);
    let verdict = manager.restart(service, config.elevator.as_ref());
    let mut after = status(manager, service);
    match verdict.and_then(|note| watch(manager, service, &before, &mut after).map(|()| note)) {
        Ok(note) => {
            audit::restart(call, name, "restarted", None);
            Ok(Restart { host: host::name(), before, after, note })
        }
        Err(why) => {
            audit::restart(call, name, "failed", Some(&why));
            let (before, after) = (&before.detail, &after.detail);
            Err(fail(format_args!(
                "the restart of {name} failed: {why}\nBefore: {before}\nAfter: {after}"
            )))
        }
    }
}

fn status(manager: &dyn Manager, service: Name) -> Status {
    let unknown = |why: String| Status::new(service.as_str(), State::Unknown, &why);
    manager.status(service).unwrap_or_else(unknown)
}

/// Keeps `latest` up to date, and fails as soon as the service does. A supervisor may have started
/// it again between two looks, and then only the pid shows it.
fn watch(
    manager: &dyn Manager,
    service: Name,
    before: &Status,
    latest: &mut Status,
) -> std::result::Result<(), String> {
    let mut has_run = before.state == State::Running;
    for _ in 0..WATCH {
        let pid = latest.pid;
        has_run |= latest.state == State::Running;
        std::thread::sleep(Duration::from_secs(1));
        *latest = status(manager, service);
        if latest.state == State::Failed || pid.zip(latest.pid).is_some_and(|(a, b)| a != b) {
            return Err("it started and then failed; see read_log".into());
        }
    }
    // A one-shot job is stopped before and after, and that is its success.
    if has_run && latest.state == State::Stopped {
        return Err("it ended without an error, and is not running; see read_log".into());
    }
    Ok(())
}

/// Replayed in each round, so it changes nothing. Its question varies only if the service is stopped
/// or started meanwhile, and then the answer is not taken.
fn approve(ask: &mut Ask, config: &Config, name: &str) -> Result<Answer> {
    let state = check(config, name).map_err(|why| refuse(ask.call(), name, &why))?;
    if !ask.call().supports(Capability::Form) {
        // Asking fails below, with the protocol's own error for this.
        let why = "the client cannot show a question";
        audit::restart(ask.call(), name, "refused", Some(why));
    }
    let host = host::name();
    let question = match state {
        State::Stopped => format!("{name} is stopped. Start it on {host}?"),
        _ => format!("Restart {name} on {host}?"),
    };
    ask.form("confirm", &question)
}

/// The service's state, unless a restart is forbidden or bound to fail.
fn check(config: &Config, name: &str) -> std::result::Result<State, String> {
    let (service, manager) = (config.permit_restart(name)?, config.manager()?);
    if config.elevator.is_none() {
        manager.may_restart(service)?;
    }
    Ok(manager.status(service)?.state)
}

fn refuse(call: &Call, name: &str, why: &str) -> Error {
    audit::restart(call, name, "refused", Some(why));
    fail(format_args!("{} was not restarted: {why}", Quoted(name)))
}

/// The right to restart one service, until it is dropped.
struct Turn<'a>(&'a str);

impl<'a> Turn<'a> {
    fn take(name: &'a str) -> Option<Self> {
        let mut under_way = lock(&UNDER_WAY);
        if under_way.iter().any(|other| other == name) {
            return None;
        }
        under_way.push(name.into());
        Some(Self(name))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        let mut under_way = lock(&UNDER_WAY);
        if let Some(index) = under_way.iter().position(|other| other == self.0) {
            under_way.swap_remove(index);
        }
    }
}
