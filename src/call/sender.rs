//! Who sent a message, as far as its transport knows.

use std::sync::Arc;

use super::principal::Principal;
use crate::admission::{Admission, Holder};

/// Where a message came from, on a transport that has many clients.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Remote {
    /// Stands for the network address.
    pub address: u64,
    /// Tells the connection from all others of this instance.
    pub connection: u64,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Sender<'a> {
    pub principal: Option<&'a Arc<Principal>>,
    /// The handshake session that the message belongs to, or empty.
    pub session: &'a str,
    /// `None` on a transport that has one client.
    pub remote: Option<Remote>,
}

impl<'a> Sender<'a> {
    pub fn caller(&self) -> Option<&'a Principal> {
        self.principal.map(|principal| &**principal)
    }

    /// A session is only ever found under its own caller's name, so its id is of no use to others.
    pub fn holder(&self, admission: &Admission) -> Holder {
        let Some(Remote { address, connection }) = self.remote else { return Holder::default() };
        let name = self.caller().map(Principal::name);
        let connection = if self.session.is_empty() { connection } else { 0 };
        Holder {
            client: Some(name.map_or(address, |name| admission.number_for(name))),
            session: admission.number_for((name, self.session, connection)),
        }
    }
}
