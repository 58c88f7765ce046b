//! The tasks that an instance holds, each bound to its caller.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::record::Record;
use crate::admission::{Claim, Cost, GiveWay, Holder};
use crate::call::{Context, Reply};
use crate::error::Result;
use crate::rpc::Fault;
use crate::sync::lock;

#[derive(Default)]
pub(super) struct Store {
    tasks: Mutex<HashMap<String, Record>>,
    /// The size of recent results.
    cost: Cost,
}

impl Store {
    pub fn of(context: &Context) -> Arc<Store> {
        let shared = context.part(|| {
            let store = Arc::new(Store::default());
            context.admission().adopt_orphan(Arc::downgrade(&store) as _);
            store
        });
        Arc::clone(&shared)
    }

    pub fn insert(&self, id: &str, task: Record) {
        lock(&self.tasks).insert(id.into(), task);
    }

    pub fn attach(&self, id: &str, driver: async_task::Task<()>) {
        if let Some(task) = lock(&self.tasks).get_mut(id) {
            task.attach(driver);
        }
    }

    /// How many bytes a client must have room for before another of its tasks may end.
    pub fn result_room(&self, holder: Holder) -> Option<usize> {
        Some(self.cost.reply_room(|| holder)).filter(|&bytes| bytes > 0)
    }

    pub fn finish(&self, id: &str, holder: Holder, outcome: Result<Reply, Fault>, now: u64) {
        if let Some(task) = lock(&self.tasks).get_mut(id) {
            task.finish(outcome, now);
            self.cost.note_reply(task.result_bytes(), || holder);
        }
    }

    pub fn remove(&self, id: &str) {
        let removed = lock(&self.tasks).remove(id);
        drop(removed);
    }

    /// Forgets the tasks whose results have been seen, and take room that is needed.
    pub fn remove_delivered(&self) {
        lock(&self.tasks).retain(|_, task| !task.is_in_the_way());
    }

    pub fn cancel_all(&self, now: u64) {
        let tasks = std::mem::take(&mut *lock(&self.tasks));
        tasks.into_values().for_each(|mut task| task.cancel(now));
    }

    /// Another caller's task is refused in the same words as one that never was.
    pub fn with(
        &self,
        id: &str,
        caller: Option<&str>,
        now: u64,
        act: &mut dyn FnMut(&mut Record) -> Result<()>,
    ) -> Result<()> {
        match lock(&self.tasks).get_mut(id).filter(|task| task.is_open_to(caller, now)) {
            Some(task) => act(task),
            None => Err(Fault::params("there is no such task; it may have expired").into()),
        }
    }
}

/// The oldest task whose end the client has seen makes room.
impl GiveWay for Store {
    fn give_way(&self, wanted: &Claim) -> bool {
        let mut tasks = lock(&self.tasks);
        let delivered = tasks.iter().filter_map(|(id, task)| {
            Some((task.delivered().filter(|_| task.gives_way(wanted))?, id))
        });
        let oldest = delivered.min().map(|(_, id)| id.clone());
        oldest.and_then(|id| tasks.remove(&id)).is_some()
    }
}
