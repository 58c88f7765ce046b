//! How long a small call takes while other clients keep the server busy.

use std::{
    net::SocketAddr,
    thread,
    time::{Duration, Instant},
};

use crate::{
    Result,
    connection::Connection,
    exchange::{Exchange, Slot},
    load::Budget,
    request::Wire,
    texts, workloads,
};

/// How many clients call a tool that blocks for 20 ms.
const SLOW_CLIENTS: usize = 8;
/// With its escapes, this stays within the 1 MiB that litemcp takes.
const LARGE_KIB: usize = 900;
const PAUSE: Duration = Duration::from_micros(300);
const MOST_CALLS: usize = 100_000;

/// Calls one at a time until the budget is spent, and gives the microseconds that each took.
fn time_calls(
    address: SocketAddr,
    exchange: &Exchange,
    pause: Duration,
    budget: Budget,
) -> Result<Vec<f64>> {
    let mut slot =
        Slot::new(1, true, &Wire::Http { host: address, headers: String::new() }, exchange);
    let (mut connection, mut times) = (Connection::open(address)?, Vec::new());
    while times.is_empty() || budget.allows(times.len()) {
        let start = Instant::now();
        let reply = connection.round_trip(slot.request())?;
        times.push(start.elapsed().as_secs_f64() * 1e6);
        slot.accept(reply)?;
        thread::sleep(pause);
    }
    Ok(times)
}

/// The 99th percentile of a small call of `tool`, in microseconds, beside large calls of the same
/// tool and calls that block.
pub fn beside_load(address: SocketAddr, tool: &str, time: Duration) -> Result<f64> {
    let large = texts::logs(LARGE_KIB);
    // The others start first, so that checking their first reply is not part of any time.
    let (head_start, time) = (Duration::from_millis(100), 5 * time);
    let budget = Budget::new(head_start + time, MOST_CALLS);
    thread::scope(|scope| {
        let keep_busy = |exchange: Exchange| {
            time_calls(address, &exchange, Duration::ZERO, budget)
                .map_err(|error| error.to_string())
        };
        let mut others = vec![scope.spawn(move || keep_busy(workloads::echo(tool, &large)))];
        others.extend(
            (0..SLOW_CLIENTS).map(|_| scope.spawn(move || keep_busy(workloads::sleep(20)))),
        );
        thread::sleep(head_start);
        let mut times = time_calls(address, &workloads::echo(tool, "hi"), PAUSE, budget)?;
        for other in others {
            other.join().map_err(|_| "a client panicked")??;
        }
        times.sort_by(f64::total_cmp);
        Ok(times[(times.len() - 1) * 99 / 100])
    })
}
