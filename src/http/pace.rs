//! How fast a body or a reply must move to keep the memory that it holds.

use std::time::{Duration, Instant};

use crate::admission::Lease;
use crate::limits::Limit;

/// How much one read takes, and how far a body or a reply must move to earn a new deadline.
pub(super) const STRIDE: usize = 16 << 10;
const PERIOD: Duration = Duration::from_secs(1);
/// What a body must move in a period while others want its memory.
const UNDER_PRESSURE: usize = 64 << 10;

pub(super) struct Pace {
    /// When the last whole stride ended.
    stride: Mark,
    /// When this period began.
    period: Mark,
}

/// A moment, and how many bytes had moved by then.
#[derive(Clone, Copy)]
struct Mark {
    time: Instant,
    moved: usize,
}

impl Pace {
    pub fn new(now: Instant, moved: usize) -> Pace {
        let start = Mark { time: now, moved };
        Pace { stride: start, period: start }
    }

    /// When to [`check`](Pace::check) again, if nothing moves before.
    pub fn due(&self) -> Instant {
        self.period.time + PERIOD
    }

    /// The limit that ends the transfer, if it is too slow. It must be faster while others want
    /// its `room`.
    pub fn check(
        &mut self,
        now: Instant,
        moved: usize,
        stall: Duration,
        room: Option<&Lease>,
    ) -> Option<Limit> {
        if moved >= self.stride.moved + STRIDE {
            self.stride = Mark { time: now, moved };
        }
        if now < self.due() {
            return None;
        }
        let before = std::mem::replace(&mut self.period, Mark { time: now, moved });
        if now >= self.stride.time + stall {
            return Some(Limit::StallSeconds);
        }
        let is_slow = moved < before.moved + UNDER_PRESSURE;
        (is_slow && room.is_some_and(Lease::is_wanted)).then_some(Limit::BufferedBytes)
    }
}
