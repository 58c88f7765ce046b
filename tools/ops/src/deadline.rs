//! Deadlines for calls that cannot be interrupted: a dead NFS server or resolver blocks its caller
//! for good. Such a call runs on a thread that can be left behind.

use std::io::{self, ErrorKind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// How long a file system may take over one question.
pub const FILE_SYSTEM: Duration = Duration::from_secs(2);

/// The most threads that may be left behind at once.
const MAX_STUCK: usize = 64;

/// Jobs that passed their deadline and may still be running, by what they were asking about.
static STUCK: Mutex<Vec<(String, Arc<Done>)>> = Mutex::new(Vec::new());

#[derive(Default)]
struct Done(Mutex<bool>, Condvar);

/// Locks `mutex`; every value that this program guards stays valid through a panic.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `job`, or fails with [`ErrorKind::TimedOut`] after `limit`. While an earlier job about the
/// same `subject` is stuck it fails at once, so asking again costs no further thread.
pub fn within<T: Send + 'static>(
    subject: &str,
    limit: Duration,
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let slot = Arc::new(Mutex::new(None));
    let filled = Arc::clone(&slot);
    run(subject, limit, Box::new(move || *lock(&filled) = Some(job())))?;
    lock(&slot).take().unwrap_or_else(|| Err(timed_out()))
}

fn run(subject: &str, limit: Duration, job: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    let mut stuck = lock(&STUCK);
    stuck.retain(|(_, done)| !*lock(&done.0));
    if stuck.len() >= MAX_STUCK {
        return Err(io::Error::other("too many earlier calls are still hung"));
    }
    if stuck.iter().any(|(known, _)| known == subject) {
        return Err(timed_out());
    }
    drop(stuck);

    let done = Arc::new(Done::default());
    let signal = Arc::clone(&done);
    detach(Box::new(move || {
        job();
        *lock(&signal.0) = true;
        signal.1.notify_one();
    }))?;
    let waited = done.1.wait_timeout_while(lock(&done.0), limit, |done| !*done);
    if waited.is_ok_and(|(done, _)| *done) {
        return Ok(());
    }
    lock(&STUCK).push((subject.into(), done));
    Err(timed_out())
}

/// Runs `job` on a thread that nobody waits for.
pub fn detach(job: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    thread::Builder::new().spawn(job).map(drop)
}

fn timed_out() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "no answer in time; it may be hung")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stuck_subject_is_not_asked_again_until_it_answers() {
        let long = Duration::from_secs(60);
        let (release, held) = std::sync::mpsc::channel::<()>();
        let stuck = within("a", Duration::from_millis(10), move || Ok(held.recv()));
        assert_eq!(stuck.unwrap_err().kind(), ErrorKind::TimedOut);
        assert!(within("a", long, || Ok(1)).is_err());
        assert_eq!(within("b", long, || Ok(2)).unwrap(), 2);

        drop(release);
        let recovered = (0..6_000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            within("a", long, || Ok(3)).is_ok()
        });
        assert!(recovered);
    }
}
