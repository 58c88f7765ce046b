//! Sharing a server: who may hold how many calls, threads, connections, listens, tasks and bytes.
//!
//! Everything that is held for a client is a [`Lease`] on one limit, given back when it is dropped.
//! One rule decides whether a lease is granted: **every holder leaves a reserve of what the others
//! have left to it.**
//!
//! | Holder | Leaves | Of |
//! |---|---|---|
//! | A client: a verified subject, else an address | An eighth | What other clients leave free |
//! | A session, else a connection | A sixteenth | Its client's share |
//! | For threads, a tool | A quarter | Its client's share |
//! | For bytes, a [`Kind`] of work | A quarter | Its client's share |
//!
//! So a client that is alone gets nearly everything, whoever holds the most runs out first, and a
//! newcomer finds room. stdio has one client, which leaves nothing for others. A quarter of the
//! bytes is set apart for small things, so large ones never hold those up.
//!
//! What exists already, such as a reply, cannot be refused. If it does not fit, it is its client's
//! debt: that client gets less until it is repaid, and nobody else is affected.
//!
//! A request that finds no room is refused at once or [waits](Wanted) its turn, but first
//! the work of clients that have gone [gives way](GiveWay): only its own client's, if that holds
//! more than all the others together. A call that is known to end at once holds nothing while others
//! are served, and needs no lease; [`Cost`] remembers which those are.

mod cost;
mod lease;
mod ledger;

pub(crate) use cost::{Cost, LIGHT_REPLY};
pub(crate) use lease::{Admission, GiveWay, Lease, Wanted};
pub(crate) use ledger::{Claim, Holder, Kind};
