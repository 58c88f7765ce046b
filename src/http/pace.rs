//! How fast a body or a reply must move to keep the memory that it holds.

use std::time::{Duration, Instant};

use super::link::STRIDE;
use crate::limits::Limit;

const PERIOD: Duration = Duration::from_secs(1);
/// What a transfer must move in a period while others want its memory.
const UNDER_PRESSURE: usize = 64 << 10;

/// Each field is a moment, and how many bytes had moved by then.
pub(super) struct Pace {
    stride: (Instant, usize),
    period: (Instant, usize),
}

impl Pace {
    pub fn new(now: Instant, moved: usize) -> Pace {
        Pace { stride: (now, moved), period: (now, moved) }
    }

    /// When to [`check`](Pace::check) again, if nothing moves before.
    pub fn due(&self) -> Instant {
        self.period.0 + PERIOD
    }

    /// The limit that ends the transfer, if it is too slow.
    pub fn check(
        &mut self,
        now: Instant,
        moved: usize,
        stall: Duration,
        pressed: bool,
    ) -> Option<Limit> {
        if moved >= self.stride.1 + STRIDE {
            self.stride = (now, moved);
        }
        if now < self.due() {
            return None;
        }
        let (_, before) = std::mem::replace(&mut self.period, (now, moved));
        if now >= self.stride.0 + stall {
            return Some(Limit::StallSeconds);
        }
        (pressed && moved < before + UNDER_PRESSURE).then_some(Limit::BufferedBytes)
    }
}
