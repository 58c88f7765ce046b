//! The little that a handshake session can ask the server to remember: its log level, its
//! subscriptions and its stream of notifications.
//!
//! A session that asks for none of these takes no memory. The rest share `listeners` with listens,
//! and one that has no open stream is forgotten when its place is wanted.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::hub::{Listener, Membership};
use crate::admission::{Admission, Holder, Lease};
use crate::call::Level;
use crate::limits::Limit;
use crate::rpc::Fault;
use crate::sync::lock;

/// In order of last use.
#[derive(Default)]
pub(super) struct Sessions(Mutex<Vec<Session>>);

struct Session {
    holder: Holder,
    level: Level,
    membership: Membership,
    _place: Lease,
}

impl Session {
    /// The hub and the membership hold the listener; a stream is a third holder.
    fn is_quiet(&self) -> bool {
        Arc::strong_count(&self.membership.listener) <= 2
    }
}

impl Sessions {
    /// A place among the listeners. To make room, the oldest quiet session goes, of whichever
    /// client holds the most, unless that is less than the newcomer's own client holds.
    pub fn take_place(&self, admission: &Arc<Admission>, holder: Holder) -> Result<Lease, Fault> {
        let claim = holder.one(Limit::Listeners);
        admission.take(claim).or_else(|busy| {
            let mut held = HashMap::new();
            let mut held_by = |client| {
                *held.entry(client).or_insert_with(|| admission.held_by(Limit::Listeners, client))
            };
            let mut sessions = lock(&self.0);
            let quiet = sessions.iter().enumerate().rev().filter(|(_, session)| session.is_quiet());
            let victim = quiet
                .map(|(index, session)| (index, held_by(session.holder.client)))
                .max_by_key(|&(_, held)| held);
            match victim {
                Some((index, most)) if most >= held_by(holder.client) => {
                    drop(sessions.remove(index))
                }
                _ => return Err(busy),
            }
            Ok(admission.take_over(claim))
        })
    }

    /// Changes what is remembered of a session, and returns its listener. `join` makes that.
    pub fn remember(
        &self,
        admission: &Arc<Admission>,
        holder: Holder,
        level: Option<Level>,
        join: impl FnOnce() -> Membership,
    ) -> Result<Arc<Listener>, Fault> {
        let is_known = lock(&self.0).iter().any(|session| session.holder == holder);
        let place = (!is_known).then(|| self.take_place(admission, holder)).transpose()?;
        let mut sessions = lock(&self.0);
        let mut session = match sessions.iter().position(|session| session.holder == holder) {
            Some(index) => sessions.remove(index),
            None => {
                let _place =
                    place.unwrap_or_else(|| admission.charge(holder.one(Limit::Listeners)));
                Session { holder, level: Level::Info, membership: join(), _place }
            }
        };
        session.level = level.unwrap_or(session.level);
        let listener = session.membership.listener.clone();
        sessions.push(session);
        Ok(listener)
    }

    /// The least severe level that a session wants.
    pub fn level(&self, holder: Holder) -> Level {
        lock(&self.0)
            .iter()
            .rfind(|session| session.holder == holder)
            .map_or(Level::Info, |session| session.level)
    }

    pub fn forget(&self, test: impl Fn(Holder) -> bool) {
        lock(&self.0).retain(|session| !test(session.holder));
    }
}
