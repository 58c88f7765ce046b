//! Deadlines for calls that cannot be interrupted: a dead NFS server or resolver blocks its caller
//! for good. Such a call runs on a thread that can be left behind.

use std::io::{self, ErrorKind};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// How long a file system may take over one question.
pub const FILE_SYSTEM: Duration = Duration::from_secs(2);

/// The most threads that may be left behind at once.
const MAX_STUCK: usize = 64;

/// The subject and the thread of each job that passed its deadline and may still be running.
static STUCK: Mutex<Vec<(String, JoinHandle<()>)>> = Mutex::new(Vec::new());

/// Runs `job`, or fails with [`ErrorKind::TimedOut`] after `limit`. While an earlier job about the
/// same `subject` is stuck it fails at once, so asking again costs no further thread.
pub fn within<T: Send + 'static>(
    subject: &str,
    limit: Duration,
    job: impl FnOnce() -> io::Result<T> + Send + 'static,
) -> io::Result<T> {
    let answer = Arc::new(Mutex::new(None));
    let slot = Arc::clone(&answer);
    let work = move || {
        let answer = job();
        *slot.lock().unwrap_or_else(PoisonError::into_inner) = Some(answer);
    };
    run(subject, limit, Box::new(work))?;
    let answer = answer.lock().unwrap_or_else(PoisonError::into_inner).take();
    answer.unwrap_or_else(|| Err(io::Error::other("the check failed unexpectedly")))
}

/// Waits until `work` has returned or panicked.
fn run(subject: &str, limit: Duration, work: Box<dyn FnOnce() + Send>) -> io::Result<()> {
    admit(subject)?;
    let (running, ended) = mpsc::channel::<()>();
    let thread = thread::Builder::new().spawn(move || {
        work();
        drop(running);
    })?;
    if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
        STUCK.lock().unwrap_or_else(PoisonError::into_inner).push((subject.into(), thread));
        return Err(timed_out());
    }
    Ok(())
}

fn admit(subject: &str) -> io::Result<()> {
    let mut stuck = STUCK.lock().unwrap_or_else(PoisonError::into_inner);
    stuck.retain(|(_, thread)| !thread.is_finished());
    if stuck.len() >= MAX_STUCK {
        return Err(io::Error::other("too many earlier calls are still hung"));
    }
    if stuck.iter().any(|(known, _)| known == subject) { Err(timed_out()) } else { Ok(()) }
}

/// The time that is left before `until`, as a socket's timeout, which may not be zero.
pub fn left(until: Instant) -> io::Result<Duration> {
    let left = until.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(left) }
}

/// Whether `error` is how a socket, or [`left`], says that time has run out.
pub fn has_passed(error: &io::Error) -> bool {
    matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut)
}

fn timed_out() -> io::Error {
    io::Error::new(ErrorKind::TimedOut, "no answer in time; it may be hung")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_job_that_panics_fails_and_leaves_its_subject_free() {
        let long = Duration::from_secs(60);
        let failed = within::<()>("c", long, || panic!("planted")).unwrap_err();
        assert_eq!(failed.kind(), ErrorKind::Other);
        assert_eq!(within("c", long, || Ok(4)).unwrap(), 4);
    }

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
