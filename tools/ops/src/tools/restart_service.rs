//! The one tool that changes the host. The list is checked first, then the user is asked, and every
//! way out leaves an audit line.

use super::fail;
use crate::config::Config;
use crate::deadline::lock;
use crate::service::{State, Status};
use crate::text::Quoted;
use crate::{audit, host};
use mcplet::{Ask, Call, Capability, Confirmed, Error, Refusal, Result, Schema, tool};
use std::sync::Mutex;
use std::time::Duration;

/// A service that dies as it starts has usually done so by then.
const SETTLE: Duration = Duration::from_millis(1_200);

/// The services that are being restarted now.
static UNDER_WAY: Mutex<Vec<String>> = Mutex::new(Vec::new());

type Answer = std::result::Result<Confirmed, Refusal>;

#[derive(Schema)]
pub struct Restart {
    host: &'static str,
    before: Status,
    /// About a second after the manager finished.
    after: Status,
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
    if verdict.is_ok() {
        std::thread::sleep(SETTLE);
    }
    let after =
        manager.status(service).unwrap_or_else(|why| Status::new(name, State::Unknown, &why));
    let verdict = verdict.and_then(|()| match after.state {
        State::Failed => Err("it started and then failed; see read_log".into()),
        _ => Ok(()),
    });
    if let Err(why) = verdict {
        audit::restart(call, name, "failed", Some(&why));
        let (before, after) = (&before.detail, &after.detail);
        return Err(fail(format_args!(
            "the restart of {name} failed: {why}\nBefore: {before}\nAfter: {after}"
        )));
    }
    audit::restart(call, name, "restarted", None);
    Ok(Restart { host: host::name(), before, after })
}

/// Replayed in each round, so it changes nothing, and its question does not vary.
fn approve(ask: &mut Ask, config: &Config, name: &str) -> Result<Answer> {
    let possible = (config.permit_restart(name)).and_then(|name| config.manager()?.status(name));
    possible.map_err(|why| refuse(ask.call(), name, &why))?;
    if !ask.call().supports(Capability::Form) {
        // Asking fails below, with the protocol's own error for this.
        let why = "the client cannot show a question";
        audit::restart(ask.call(), name, "refused", Some(why));
    }
    ask.form("confirm", &format!("Restart {name} on {}?", host::name()))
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
