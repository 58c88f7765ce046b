//! `Mcp-Session-Id`: a session's description, then a random part and a tag of its caller.
//!
//! The id needs no table, so it survives a restart and works on every replica. The tag is no
//! secret. It lets one caller's id fail plainly for another; what keeps callers apart is that
//! everything remembered is kept under the caller's name.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::{Peer, Runtime};
use crate::base64::hex;
use crate::call::{Principal, session};
use crate::constant::hash;
use crate::revision::Revision;
use crate::rpc::Fault;
use crate::{join, random};

const RANDOM_DIGITS: usize = 32;
const TAG_DIGITS: usize = 16;
/// More than the longest id that `make` gives.
const LONGEST: usize = 320;

/// The tags of sessions that were ended lately. A new one may push out any other.
static ENDED: [AtomicU64; 4096] = [const { AtomicU64::new(0) }; 4096];

fn tag(random: &str, peer: &Peer<'_>) -> u64 {
    let caller = peer.caller().map_or("", Principal::name);
    hash(random.as_bytes()) ^ hash(caller.as_bytes()).rotate_left(1)
}

fn ended(tag: u64) -> &'static AtomicU64 {
    &ENDED[tag as usize % ENDED.len()]
}

/// The id for a new session. Other transports have one client, and need only the description.
pub(super) fn make(description: String, peer: &Peer<'_>) -> String {
    if !peer.is_http() {
        return description;
    }
    let random = hex(&random::<{ RANDOM_DIGITS / 2 }>());
    join(&[&description, ".", &random, &hex(&tag(&random, peer).to_be_bytes())])
}

/// The revision and the tag of the peer's session, if it is this caller's and has not ended.
pub(super) fn check(peer: &Peer<'_>) -> Result<(&'static Revision, u64), Fault> {
    let read = || {
        let start = peer.session.len().checked_sub(RANDOM_DIGITS + TAG_DIGITS)?;
        let (random, spelt) = peer.session.get(start..)?.split_at_checked(RANDOM_DIGITS)?;
        let tag = tag(random, peer);
        let sound = peer.session.len() <= LONGEST && u64::from_str_radix(spelt, 16) == Ok(tag);
        (sound && ended(tag).load(Relaxed) != tag)
            .then_some((session::revision(peer.session)?, tag))
    };
    read().ok_or_else(|| Fault::of(404, &["there is no such session; send `initialize` again"]))
}

impl Runtime {
    /// Whether the peer's headers speak a handshake revision, which has GET and DELETE.
    pub fn has_sessions(&self, peer: &Peer<'_>) -> Result<bool, Fault> {
        Ok(!self.implied_revision(peer)?.stateless && !peer.session.is_empty())
    }

    pub fn end_session(&self, peer: &Peer<'_>) -> Result<(), Fault> {
        let (_, tag) = check(peer)?;
        ended(tag).store(tag, Relaxed);
        self.forget(peer);
        Ok(())
    }
}
