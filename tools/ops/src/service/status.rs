//! A service's state, in the same words for every manager.

use crate::{mask::mask, text};
use mcplet::Schema;

/// A service that has run for fewer seconds may only be between two crashes.
const YOUNG: u64 = 10;

pub const SHOULD_RUN: &str = "enabled, but stopped";
pub const TIMER_STOPPED: &str = "the timer is not running, so its job is never started";
const RESTARTED: &str = "it has died and been started again; see recent_changes and read_log";
const JUST_STARTED: &str =
    "just started, so it may be crash-looping; ask again and compare the pid";

#[derive(Clone, Copy, Debug, Default, PartialEq, Schema)]
pub enum State {
    Running,
    /// Its start command has ended, and the manager follows no process of it.
    Exited,
    Starting,
    Stopping,
    Stopped,
    Failed,
    #[default]
    Unknown,
}

/// One service. Managers differ in what they record; what is not recorded is left out.
#[derive(Debug, Default, PartialEq, Schema)]
pub struct Status {
    pub name: String,
    pub state: State,
    /// The manager's own words.
    pub detail: String,
    pub pid: Option<u64>,
    pub seconds_in_state: Option<u64>,
    /// Of the last run.
    pub exit_code: Option<u64>,
    /// The signal that ended the last run.
    pub signal: Option<u64>,
    /// Automatic restarts.
    pub restarts: Option<u64>,
    /// A job that is meant to end.
    pub one_shot: Option<bool>,
    /// Of a timer.
    pub last_run: Option<String>,
    pub next_run: Option<String>,
    /// The first five of the operator's files that change a systemd unit.
    pub drop_ins: Option<Vec<String>>,
    pub note: Option<&'static str>,
}

impl Status {
    pub fn new(name: &str, state: State, detail: &str) -> Self {
        let detail = text::excerpt(&mask(detail.trim()), 300);
        Self { name: name.into(), state, detail, ..Self::default() }
    }

    pub fn is_timer(&self) -> bool {
        self.name.ends_with(".timer")
    }

    pub fn is_young(&self) -> bool {
        self.state == State::Running && self.seconds_in_state.is_some_and(|age| age < YOUNG)
    }

    pub fn has_restarted(&self) -> bool {
        self.restarts.is_some_and(|count| count > 0)
    }

    /// Notes what is amiss with a service whose state alone looks fine.
    pub(super) fn add_note(&mut self, is_enabled: bool) {
        let note = match self.state {
            State::Stopped if is_enabled && self.is_timer() => TIMER_STOPPED,
            State::Stopped if is_enabled && self.one_shot.is_none() => SHOULD_RUN,
            State::Running if self.has_restarted() => RESTARTED,
            // Where restarts are counted, the count shows a crash loop.
            State::Running if self.is_young() && self.restarts.is_none() && !self.is_timer() => {
                JUST_STARTED
            }
            _ => return,
        };
        self.note.get_or_insert(note);
    }
}
