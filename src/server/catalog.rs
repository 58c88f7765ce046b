//! The entries of one list, found by key and rendered once.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
use std::sync::{Arc, OnceLock};

use crate::admission::Cost;
use crate::constant::hash;
use crate::entry::Entry;
use crate::json::Writer;
use crate::schema::lint::Mirrored;

#[derive(Default)]
pub(super) struct Catalog {
    items: Vec<Item>,
    positions: HashMap<&'static str, usize, BuildHasherDefault<KeyHasher>>,
    /// What a page of the list costs.
    pub cost: Cost,
}

pub(super) struct Item {
    pub entry: &'static Entry,
    pub mirrored: Vec<Mirrored>,
    pub cost: Arc<Cost>,
    pub completion_cost: Arc<Cost>,
    pub listing_cost: Option<Arc<Cost>>,
    rendered: OnceLock<Box<[u8]>>,
}

/// The author chose the keys, so a client cannot make them collide, and a quick hash will do.
#[derive(Default)]
struct KeyHasher(u64);

impl Hasher for KeyHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0 ^= hash(bytes);
    }

    fn write_u8(&mut self, _end_of_text: u8) {}

    fn finish(&self) -> u64 {
        self.0
    }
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
        if self.positions.insert(entry.key, self.items.len()).is_some() {
            return Err(format!("two of the server's {} are `{}`", entry.list.family(), entry.key));
        }
        self.items.push(Item {
            entry,
            mirrored: entry.check()?,
            cost: Arc::default(),
            completion_cost: Arc::default(),
            listing_cost: entry.lister.map(|_| Arc::default()),
            rendered: OnceLock::new(),
        });
        Ok(())
    }

    /// In the order in which they were declared.
    pub fn items(&self) -> &[Item] {
        &self.items
    }

    #[inline]
    pub fn get(&self, key: &str) -> Option<&Item> {
        self.items.get(*self.positions.get(key)?)
    }
}
