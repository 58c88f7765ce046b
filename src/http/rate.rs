//! The optional limit on each client's requests.

use std::collections::HashMap;
use std::sync::Mutex;
use std::time::{Duration, Instant};

use crate::sync::lock;

const MINUTE: Duration = Duration::from_secs(60);
/// Past this many clients with recent requests, those that have used the least are forgotten.
const CLIENTS: usize = 16_384;

/// For each client: when their whole allowance will be back.
#[derive(Default)]
pub(super) struct Limiter(Mutex<HashMap<u64, Instant>>);

impl Limiter {
    /// Counts a request. A minute's allowance may be used at once, and returns evenly. The error is
    /// how long to wait.
    pub fn admit(&self, client: u64, per_minute: u32, now: Instant) -> Result<(), Duration> {
        let mut clients = lock(&self.0);
        let mut horizon = Duration::ZERO;
        while clients.len() >= if horizon.is_zero() { CLIENTS } else { CLIENTS / 2 } {
            clients.retain(|_, rested| *rested > now + horizon);
            horizon += MINUTE / 8;
        }
        let rested = clients.entry(client).or_insert(now);
        let after = now.max(*rested) + MINUTE / per_minute;
        if after > now + MINUTE {
            return Err(after - (now + MINUTE));
        }
        *rested = after;
        Ok(())
    }
}
