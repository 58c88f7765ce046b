//! The optional limit on each caller's requests.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::lock;

const MINUTE: Duration = Duration::from_secs(60);
/// Past this many callers with recent requests, new ones are refused.
const CALLERS: usize = 16_384;

/// For each caller, sorted: when their whole allowance will be back.
#[derive(Default)]
pub(super) struct Limiter(Mutex<Vec<(Box<[u8]>, Instant)>>);

impl Limiter {
    /// Counts a request. A minute's allowance may be used at once, and returns evenly. The error is
    /// how long to wait.
    pub fn admit(&self, caller: &[u8], per_minute: u32, now: Instant) -> Result<(), Duration> {
        let mut callers = lock(&self.0);
        let find =
            |callers: &[(Box<[u8]>, _)]| callers.binary_search_by(|(own, _)| (**own).cmp(caller));
        if find(&callers).is_err() {
            callers.retain(|&(_, rested)| rested > now);
        }
        let index = match find(&callers) {
            Ok(index) => index,
            Err(_) if callers.len() >= CALLERS => return Err(MINUTE),
            Err(index) => {
                callers.insert(index, (caller.into(), now));
                index
            }
        };
        let rested = callers[index].1.max(now) + MINUTE / per_minute;
        if rested > now + MINUTE {
            return Err(rested - (now + MINUTE));
        }
        callers[index].1 = rested;
        Ok(())
    }
}
