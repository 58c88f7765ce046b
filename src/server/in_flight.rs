//! The requests that a later message can cancel or answer, and that shutdown must reach.

use std::sync::{Arc, Mutex};

use slab::Slab;

use crate::admission::Admission;
use crate::call::Mailbox;
use crate::json::Json;
use crate::sync::lock;

pub(super) type SharedMailbox = Arc<dyn AsRef<Mailbox> + Send + Sync>;

/// How a later message finds a request.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Address {
    /// The holder's session, within which ids are unique.
    pub session: u64,
    id: u64,
}

impl Address {
    /// `"7"` and `7` are two ids, but `"\u0037"` is the first and `7.0` the second. Only a hash is
    /// kept, so that a long id is read once and not once for each request.
    pub fn new(session: u64, id: Json<'_>, admission: &Admission) -> Address {
        let (text, number) = (id.as_str(), id.as_integer());
        let spelling = text.as_deref().or(number.is_none().then(|| id.raw()));
        Address { session, id: admission.number_for((text.is_some(), spelling, number)) }
    }
}

/// A request that no message can reach has no address.
type Row = (Option<Address>, SharedMailbox);

#[derive(Clone, Default)]
pub(super) struct InFlight(Arc<Mutex<Slab<Row>>>);

/// A request's place in the table. Dropping it marks the request as cancelled.
pub(super) struct Registration {
    table: InFlight,
    key: usize,
}

impl InFlight {
    pub fn register(&self, address: Option<Address>, mailbox: SharedMailbox) -> Registration {
        Registration { table: self.clone(), key: lock(&self.0).insert((address, mailbox)) }
    }

    /// Visits the mailbox of each request whose address passes `test`.
    pub fn each(&self, test: &dyn Fn(Option<Address>) -> bool, visit: &dyn Fn(&Mailbox)) {
        let table = lock(&self.0);
        let found: Vec<_> = table
            .iter()
            .filter(|(_, (address, _))| test(*address))
            .map(|(_, (_, mailbox))| mailbox.clone())
            .collect();
        drop(table);
        found.iter().for_each(|mailbox| visit((**mailbox).as_ref()));
    }
}

impl Drop for Registration {
    fn drop(&mut self) {
        let (_, mailbox) = lock(&self.table.0).remove(self.key);
        (*mailbox).as_ref().close();
    }
}
