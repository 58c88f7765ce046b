//! The entries of one list, found by key in constant time and rendered once.

use std::sync::OnceLock;

use super::Runtime;
use crate::call::Principal;
use crate::constant::hash;
use crate::entry::{Entry, List};
use crate::json::Writer;
use crate::schema::lint::Mirrored;

#[derive(Default)]
pub(super) struct Catalog {
    pub items: Vec<Item>,
    /// An open-addressed table of indexes into `items`, at most half full.
    slots: Vec<u32>,
}

pub(super) struct Item {
    pub entry: &'static Entry,
    #[cfg_attr(not(feature = "http"), expect(dead_code, reason = "only HTTP has headers"))]
    pub mirrored: Vec<Mirrored>,
    rendered: OnceLock<Box<[u8]>>,
}

impl Item {
    /// The entry as an item of its list.
    pub fn rendered(&self) -> &[u8] {
        self.rendered.get_or_init(|| {
            let mut out = Writer::new();
            self.entry.write(&mut out);
            out.as_bytes().into()
        })
    }
}

impl Catalog {
    pub fn add(&mut self, entry: &'static Entry) -> Result<(), String> {
        self.items.push(Item { entry, mirrored: entry.check()?, rendered: OnceLock::new() });
        Ok(())
    }

    pub fn index(&mut self) {
        self.slots = vec![u32::MAX; (2 * self.items.len()).next_power_of_two()];
        for (index, item) in (0..).zip(&self.items) {
            let slot = self.slot(item.entry.key);
            self.slots[slot] = index;
        }
    }

    /// The slot that holds `key`, or the empty one where it would go.
    fn slot(&self, key: &str) -> usize {
        let mut slot = hash(key.as_bytes()) as usize;
        loop {
            slot &= self.slots.len() - 1;
            match self.items.get(self.slots[slot] as usize) {
                Some(item) if item.entry.key != key => slot += 1,
                _ => return slot,
            }
        }
    }

    fn get(&self, key: &str) -> Option<&Item> {
        self.items.get(self.slots[self.slot(key)] as usize)
    }
}

impl Runtime {
    /// Whether an entry exists, as far as this caller can tell.
    pub(super) fn shows(&self, entry: &Entry, caller: Option<&Principal>) -> bool {
        // A test that panics hides the entry.
        let passes = |test: fn(Option<&Principal>) -> bool| {
            std::panic::catch_unwind(|| test(caller)).unwrap_or(false)
        };
        self.server.hub.is_on(entry) && entry.visible.is_none_or(passes)
    }

    pub(super) fn find(&self, list: List, key: &str, caller: Option<&Principal>) -> Option<&Item> {
        self.catalog(list).get(key).filter(|item| self.shows(item.entry, caller))
    }

    /// The resource at `uri`, with the variables if it is a template's.
    pub(super) fn find_resource(
        &self,
        uri: &str,
        caller: Option<&Principal>,
    ) -> Option<(&'static Entry, Option<String>)> {
        // A resource that is hidden must not be reached through a template either.
        if let Some(Item { entry, .. }) = self.catalog(List::Resources).get(uri) {
            return self.shows(entry, caller).then_some((entry, None));
        }
        let mut templates = self.catalog(List::Templates).items.iter();
        templates.find_map(|&Item { entry, .. }| {
            let variables = (entry.matcher?)(entry.key, uri)?;
            self.shows(entry, caller).then_some((entry, Some(variables)))
        })
    }
}
