//! One line on the terminal that says which servers are being checked. A pipe gets none.

use std::io::{self, Write};
use std::sync::{Mutex, PoisonError};

use crate::report::takes_escapes;
use crate::text::printable;

const CLEAR_LINE: &str = "\r\x1b[K";
/// A line that wrapped could not be cleared.
const WIDTH: usize = 70;

pub struct Progress {
    total: usize,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    done: usize,
    running: Vec<String>,
}

impl Progress {
    pub fn new(total: usize) -> Progress {
        Progress { total, state: Mutex::default() }
    }

    pub fn start(&self, name: &str) {
        self.update(|state| state.running.push(name.into()));
    }

    pub fn finish(&self, name: &str) {
        self.update(|state| {
            state.done += 1;
            if let Some(index) = state.running.iter().position(|running| running == name) {
                state.running.remove(index);
            }
        });
    }

    fn update(&self, change: impl FnOnce(&mut State)) {
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut state);
        let names = printable(&state.running.join(", "), &[]);
        let line = format!("{} of {} done; checking {names}", state.done, self.total);
        let width = if state.done == self.total { 0 } else { WIDTH };
        if takes_escapes(&io::stderr()) {
            let _ = write!(io::stderr(), "{CLEAR_LINE}{line:.width$}");
        }
    }
}
