//! Verifying tokens with keys that follow their file.
//!
//! Only a token makes the server read the file, so an idle server does not wake. A thread does the
//! reading and then ends, so a slow disk holds up no other connection. Under steady traffic no good
//! token waits for it either.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant, SystemTime};

use async_io::Timer;
use smol::channel::{Receiver, bounded};

use super::jwt::Policy;
use super::key_file::KeyFile;
use super::keys::Key;
use super::seen::Seen;
use crate::call::Principal;
use crate::error::Result;
use crate::http::auth::{Authenticator, Verification};
use crate::sync::lock;

/// The file is read at most this often.
const REREAD_AFTER: Duration = Duration::from_secs(1);
/// Keys that were read longer ago than this accept no token before the file has been read again.
const STALE_AFTER: Duration = Duration::from_secs(2);
/// How long one read may hold requests up. After that the earlier keys decide.
const PATIENCE: Duration = Duration::from_secs(5);

pub(super) struct JwtVerifier {
    policy: Policy,
    file: Mutex<KeyFile>,
    state: Mutex<State>,
}

struct State {
    /// The keys, and the tokens that they have verified. The two are replaced together.
    keys: Arc<[Key]>,
    seen: Seen,
    /// When the last finished read began.
    read_at: Instant,
    reading: Option<Reading>,
}

/// A read that is under way.
#[derive(Clone)]
struct Reading {
    deadline: Instant,
    /// Nothing is sent; it closes when the read ends.
    ended: Receiver<()>,
}

impl JwtVerifier {
    pub fn start(policy: Policy, path: &str) -> Result<Authenticator> {
        let (read_at, (file, keys)) = (Instant::now(), KeyFile::open(path)?);
        let state = State { keys: keys.into(), seen: Seen::default(), read_at, reading: None };
        let verifier = Arc::new(JwtVerifier { policy, file: file.into(), state: state.into() });
        Ok(Authenticator::Jwt(Box::new(move |token| verifier.verify(token))))
    }

    fn verify(self: &Arc<JwtVerifier>, token: &str) -> Verification {
        let Some((reading, age)) = self.reread_if_due(Instant::now()) else {
            return Verification::Now(self.verify_now(token));
        };
        // A token that fails may be signed with a key that the read is about to find.
        if age <= STALE_AFTER
            && let Ok(principal) = self.verify_now(token)
        {
            return Verification::Now(Ok(principal));
        }
        let (verifier, token) = (self.clone(), String::from(token));
        Verification::Later(Box::pin(async move {
            let ended = async { _ = reading.ended.recv().await };
            smol::future::or(ended, async { _ = Timer::at(reading.deadline).await }).await;
            verifier.verify_now(&token)
        }))
    }

    /// The read that is worth waiting for, if any, and the age of the keys.
    fn reread_if_due(self: &Arc<JwtVerifier>, now: Instant) -> Option<(Reading, Duration)> {
        let mut state = lock(&self.state);
        let age = now.saturating_duration_since(state.read_at);
        if age <= REREAD_AFTER {
            return None;
        }
        if state.reading.is_none() {
            let (verifier, (ending, ended)) = (self.clone(), bounded(1));
            let thread = std::thread::Builder::new().name("mcplet".into()).spawn(move || {
                verifier.reread(now);
                drop(ending);
            });
            state.reading = Some(Reading { deadline: now + PATIENCE, ended });
            if thread.is_err() {
                // A removed key must stop working even on a host that is out of threads.
                drop(state);
                self.reread(now);
                return None;
            }
        }
        state.reading.clone().filter(|reading| now < reading.deadline).map(|reading| (reading, age))
    }

    fn reread(&self, began: Instant) {
        lock(&self.file).reload(|keys| {
            let mut state = lock(&self.state);
            (state.keys, state.seen) = (keys.into(), Seen::default());
        });
        let mut state = lock(&self.state);
        (state.read_at, state.reading) = (began, None);
    }

    fn verify_now(&self, token: &str) -> Result<Arc<Principal>> {
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs() as f64;
        let state = lock(&self.state);
        if let Some(grant) = state.seen.get(token) {
            return Ok(grant.principal_at(now)?);
        }
        // A signature takes as long as many calls, so other threads go on meanwhile.
        let keys = state.keys.clone();
        drop(state);
        let grant = self.policy.verify(token, &keys)?;
        let principal = grant.principal_at(now)?;
        let mut state = lock(&self.state);
        if Arc::ptr_eq(&keys, &state.keys) {
            state.seen.insert(token, grant, now);
        }
        Ok(principal)
    }
}
