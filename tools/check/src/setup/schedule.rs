//! Running the checks of several servers at once.

use std::sync::{Mutex, PoisonError};
use std::thread;

use super::Row;
use super::progress::Progress;

/// Starting a server is mostly work for a processor. With many more at once than there are
/// processors, they would run into the timeout through no fault of their own.
const CHECKS_PER_CORE: usize = 2;
const MAX_CHECKS: usize = 16;

/// Entries with the same command or address take turns, since a server that holds a lock or a port
/// cannot run twice.
pub fn side_by_side<'a>(rows: Vec<&mut Row<'a>>, check: impl Fn(&mut Row<'a>) + Sync) {
    let progress = Progress::new(rows.len());
    let mut queues: Vec<Vec<&mut Row<'a>>> = Vec::new();
    for row in rows {
        match queues.iter_mut().find(|queue| queue[0].entry.is_same_server(row.entry)) {
            Some(queue) => queue.push(row),
            None => queues.push(vec![row]),
        }
    }
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let workers = (CHECKS_PER_CORE * cores).min(MAX_CHECKS).min(queues.len());
    let queues = Mutex::new(queues.into_iter());
    let next = || queues.lock().unwrap_or_else(PoisonError::into_inner).next();
    thread::scope(|scope| {
        for _ in 0..workers {
            scope.spawn(|| {
                for row in std::iter::from_fn(next).flatten() {
                    progress.start(&row.entry.name);
                    check(row);
                    progress.finish(&row.entry.name);
                }
            });
        }
    });
}
