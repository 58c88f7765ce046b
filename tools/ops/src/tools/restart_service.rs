//! The one tool that changes the host. The list, the account's rights and the service's configuration
//! are checked first, then the user is asked, and every way out leaves an audit line.

use super::fail;
use crate::config::Config;
use crate::service::config_test::{self, Verdict};
use crate::service::{self, Action, State, Status};
use crate::text::Quoted;
use crate::{audit, host};
use mcplet::{Ask, Call, Capability, Confirmed, Error, Refusal, Result, Schema, tool};
use std::sync::{Mutex, PoisonError};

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

/// Restart a service or container, after the user confirms. Only those that whoami lists. A known
/// configuration test (nginx, sshd, ...) runs first, and its failure stops the restart. Gives the
/// state before and after; check afterwards that it answers.
#[tool(destructive, closed_world)]
pub fn restart_service(
    call: &Call,
    #[state] config: &Config,
    /// A service's exact name, or container:NAME.
    name: &str,
    /// Only make it reread its configuration, without stopping it.
    reload: Option<bool>,
    #[ask(|ask| approve(ask, config, name, action(reload)))] answer: Answer,
) -> Result<Restart> {
    let action = action(reload);
    let refused = |why: String| refuse(call, name, action, &why);
    answer.map_err(|refusal| refused(refusal.to_string()))?;
    let _turn = Turn::take(name).ok_or_else(|| refused("a restart is under way".into()))?;
    let service = config.permit_restart(name).map_err(refused)?;
    let manager = service::manager_of(service, config.manager).map_err(refused)?;
    let before = manager.status(service).map_err(refused)?;

    // Written first, so that there is a record even if this server does not outlive the restart.
    audit::restart(call, name, action, "started", None)
        .map_err(|error| refused(format!("the audit line could not be written: {error}")))?;
    match service::perform(manager, config.elevator.as_ref(), service, action, &before) {
        (after, Ok(note)) => {
            let _ = audit::restart(call, name, action, &format!("{action}ed"), None);
            Ok(Restart { host: host::name(), before, after, note })
        }
        (after, Err(why)) => {
            let _ = audit::restart(call, name, action, "failed", Some(&why));
            let (before, after) = (&before.detail, &after.detail);
            Err(fail(format_args!(
                "the {action} of {name} failed: {why}\nBefore: {before}\nAfter: {after}"
            )))
        }
    }
}

fn action(reload: Option<bool>) -> Action {
    if reload == Some(true) { Action::Reload } else { Action::Restart }
}

/// Replayed in each round, so the configuration is tested again just before the restart. If the
/// question comes out differently then, the answer is not taken.
fn approve(ask: &mut Ask, config: &Config, name: &str, action: Action) -> Result<Answer> {
    let (state, verdict) =
        check(config, name, action).map_err(|why| refuse(ask.call(), name, action, &why))?;
    if !ask.call().supports(Capability::Form) {
        // Asking fails below, with the protocol's own error for this.
        refuse(ask.call(), name, action, "the client cannot show a question");
    }
    let host = host::name();
    let mut question = match (action, state) {
        (Action::Reload, _) => format!("Reload {name} on {host}?"),
        (_, State::Stopped) => format!("{name} is stopped. Start it on {host}?"),
        _ => format!("Restart {name} on {host}?"),
    };
    match verdict {
        Verdict::NoneKnown => {}
        Verdict::Passed => question += " Its configuration test passed.",
        Verdict::NotRun(why) => question += &format!(" Its configuration was not tested: {why}."),
    }
    ask.form("confirm", &question)
}

/// Fails if the action is forbidden, or bound to fail.
fn check(config: &Config, name: &str, action: Action) -> service::Result<(State, Verdict)> {
    let service = config.permit_restart(name)?;
    let (manager, via) = (service::manager_of(service, config.manager)?, config.elevator.as_ref());
    service::check_rights(manager, via, service, action)?;
    let status = manager.status(service)?;
    if action == Action::Reload && matches!(status.state, State::Stopped | State::Failed) {
        return Err("it is not running; restart it instead".into());
    }
    Ok((status.state, config_test::run(service, &status, via)?))
}

fn refuse(call: &Call, name: &str, action: Action, why: &str) -> Error {
    let _ = audit::restart(call, name, action, "refused", Some(why));
    fail(format_args!("{} was not {action}ed: {why}", Quoted(name)))
}

/// The right to restart one service, in either spelling of its name, until it is dropped.
struct Turn<'a>(&'a str);

impl<'a> Turn<'a> {
    fn take(name: &'a str) -> Option<Self> {
        let name = service::stem(name);
        let mut under_way = UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner);
        if under_way.iter().any(|other| other == name) {
            return None;
        }
        under_way.push(name.into());
        Some(Self(name))
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        UNDER_WAY.lock().unwrap_or_else(PoisonError::into_inner).retain(|other| other != self.0);
    }
}
