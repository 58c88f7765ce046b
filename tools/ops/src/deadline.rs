//! Deadlines for calls that cannot be interrupted: a dead NFS server or resolver blocks its caller
//! for good. Such a call runs on a thread that can be left behind.

use std::any::Any;
use std::io::{self, ErrorKind};
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

/// How long a file system may take over one question.
pub const FILE_SYSTEM: Duration = Duration::from_secs(2);

/// The most threads that may be left behind at once.
const MAX_STUCK: usize = 64;

/// Jobs that passed their deadline and may still be running.
static STUCK: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());

/// With its type erased, so that there is one copy of the code that waits.
type Answer = io::Result<Box<dyn Any + Send>>;

struct Job {
    subject: String,
    answer: Mutex<Option<Answer>>,
    answered: Condvar,
}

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
) -> io::Result<Box<T>> {
    let answer = run(subject, limit, Box::new(move || Ok(Box::new(job()?))))?;
    answer.downcast().map_err(|_| ErrorKind::InvalidData.into())
}

fn run(subject: &str, limit: Duration, work: Box<dyn FnOnce() -> Answer + Send>) -> Answer {
    admit(subject)?;
    let job = Arc::new(Job {
        subject: subject.into(),
        answer: Mutex::new(None),
        answered: Condvar::new(),
    });
    let shared = Arc::clone(&job);
    detach(Box::new(move || {
        // Without an answer, a job that panics would count as hung for good.
        let panicked = |_| Err(io::Error::other("the check failed unexpectedly"));
        let answer = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(panicked);
        *lock(&shared.answer) = Some(answer);
        shared.answered.notify_one();
    }))?;
    let waited = job.answered.wait_timeout_while(lock(&job.answer), limit, |it| it.is_none());
    let answer = waited.unwrap_or_else(PoisonError::into_inner).0.take();
    answer.unwrap_or_else(|| {
        lock(&STUCK).push(job);
        Err(timed_out())
    })
}

fn admit(subject: &str) -> io::Result<()> {
    let mut stuck = lock(&STUCK);
    while let Some(index) = stuck.iter().position(|job| lock(&job.answer).is_some()) {
        stuck.swap_remove(index);
    }
    if stuck.len() >= MAX_STUCK {
        return Err(io::Error::other("too many earlier calls are still hung"));
    }
    if stuck.iter().any(|job| job.subject == subject) { Err(timed_out()) } else { Ok(()) }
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
    fn a_job_that_panics_fails_and_leaves_its_subject_free() {
        let long = Duration::from_secs(60);
        let failed = within::<()>("c", long, || panic!("planted")).unwrap_err();
        assert_eq!(failed.kind(), ErrorKind::Other);
        assert_eq!(*within("c", long, || Ok(4)).unwrap(), 4);
    }

    #[test]
    fn a_stuck_subject_is_not_asked_again_until_it_answers() {
        let long = Duration::from_secs(60);
        let (release, held) = std::sync::mpsc::channel::<()>();
        let stuck = within("a", Duration::from_millis(10), move || Ok(held.recv()));
        assert_eq!(stuck.unwrap_err().kind(), ErrorKind::TimedOut);
        assert!(within("a", long, || Ok(1)).is_err());
        assert_eq!(*within("b", long, || Ok(2)).unwrap(), 2);

        drop(release);
        let recovered = (0..6_000).any(|_| {
            thread::sleep(Duration::from_millis(10));
            within("a", long, || Ok(3)).is_ok()
        });
        assert!(recovered);
    }
}
