//! `Mcp-Session-Id`: a session's description, then a random part and a tag of its caller.
//!
//! The id needs no table, so it survives a restart and works on every replica. The tag is no
//! secret. It lets one caller's id fail plainly for another; what keeps callers apart is that
//! everything remembered is kept under the caller's name.

use std::collections::HashMap;
use std::sync::Mutex;

use crate::base64::hex;
use crate::call::{Principal, Sender, session};
use crate::constant::hash;
use crate::random::random;
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind};
use crate::sync::lock;

const RANDOM_DIGITS: usize = 32;
const TAG_DIGITS: usize = 16;
/// More than the longest id that `make` gives.
const LONGEST: usize = 320;
const ENDED_SLOTS: u64 = 4096;

/// Makes and checks ids. It remembers the tags of sessions that were ended lately, by slot, so a
/// new one may push out any other.
#[derive(Default)]
pub(super) struct SessionIds(Mutex<HashMap<u64, u64>>);

fn tag(random: &str, sender: Sender<'_>) -> u64 {
    let caller = sender.caller().map_or("", Principal::name);
    hash(random.as_bytes()) ^ hash(caller.as_bytes()).rotate_left(1)
}

impl SessionIds {
    pub fn make(description: &str, sender: Sender<'_>) -> String {
        let random = hex(&random::<{ RANDOM_DIGITS / 2 }>());
        format!("{description}.{random}{:016x}", tag(&random, sender))
    }

    /// The revision and the tag of the sender's session, if it is this caller's and has not ended.
    pub fn check(&self, sender: Sender<'_>) -> Result<(&'static Revision, u64), Fault> {
        let read = || {
            let start = sender.session.len().checked_sub(RANDOM_DIGITS + TAG_DIGITS)?;
            let (random, digits) = sender.session.get(start..)?.split_at_checked(RANDOM_DIGITS)?;
            let tag = tag(random, sender);
            let is_sound =
                sender.session.len() <= LONGEST && u64::from_str_radix(digits, 16) == Ok(tag);
            let has_ended = lock(&self.0).get(&(tag % ENDED_SLOTS)) == Some(&tag);
            (is_sound && !has_ended).then_some((session::revision(sender.session)?, tag))
        };
        read().ok_or_else(|| {
            Fault::new(
                FaultKind::UnknownSession,
                "there is no such session; send `initialize` again",
            )
        })
    }

    pub fn end(&self, sender: Sender<'_>) -> Result<(), Fault> {
        let (_, tag) = self.check(sender)?;
        lock(&self.0).insert(tag % ENDED_SLOTS, tag);
        Ok(())
    }
}
