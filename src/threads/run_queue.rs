//! The order in which an executor polls the futures that are ready.

use std::collections::VecDeque;

use async_task::Runnable;

/// How many short turns a turn of the backlog counts for.
const LONG_TURN: usize = 32;
/// While both lanes have work, the crowd gets one short turn in this many.
const CROWD_TURN: usize = 8;

/// Where a future goes when it yields.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Place {
    Back,
    /// Its function runs next, and it goes on while its buffers are still in the cache.
    Front,
    /// It is about to take a long turn.
    Backlog,
    /// It goes on once the thread has looked for I/O, behind the futures that this wakes.
    NextRound,
}

/// The queue in which a future waits. Each has its share of the turns, however long it is.
#[derive(Clone, Copy)]
pub(crate) enum Lane {
    Main,
    #[cfg(feature = "http")]
    Crowd,
}

#[derive(Default)]
pub(super) struct RunQueue {
    front: Option<Runnable>,
    /// One for each [`Lane`].
    lanes: [Queue; 2],
    /// However many these are, they get one turn for each [`LONG_TURN`] of the others.
    backlog: VecDeque<Runnable>,
    short_turns: usize,
}

#[derive(Default)]
struct Queue {
    ready: VecDeque<Runnable>,
    next_round: VecDeque<Runnable>,
}

impl RunQueue {
    #[inline]
    pub fn push(&mut self, runnable: Runnable, lane: Lane, place: Place) {
        match place {
            Place::Front if self.front.is_none() => self.front = Some(runnable),
            Place::Back | Place::Front => self.lanes[lane as usize].ready.push_back(runnable),
            Place::NextRound => self.lanes[lane as usize].next_round.push_back(runnable),
            Place::Backlog => self.backlog.push_back(runnable),
        }
    }

    pub fn has_next_round(&self) -> bool {
        self.lanes.iter().any(|lane| !lane.next_round.is_empty())
    }

    pub fn start_round(&mut self) {
        self.lanes.iter_mut().for_each(|lane| lane.ready.append(&mut lane.next_round));
    }

    /// The next future, and how many turns it counts for.
    pub fn pop(&mut self) -> Option<(Runnable, usize)> {
        if let Some(runnable) = self.front.take() {
            return Some((runnable, 1));
        }
        if self.short_turns < LONG_TURN || self.backlog.is_empty() {
            self.short_turns = self.short_turns.wrapping_add(1);
            let first = usize::from(self.short_turns.is_multiple_of(CROWD_TURN));
            for lane in [first, 1 - first] {
                if let Some(runnable) = self.lanes[lane].ready.pop_front() {
                    return Some((runnable, 1));
                }
            }
        }
        self.short_turns = 0;
        Some((self.backlog.pop_front()?, LONG_TURN))
    }
}
