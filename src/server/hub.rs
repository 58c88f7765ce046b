//! What changes while a server runs, and who is listening.
//!
//! A listener holds a flag for each thing that it wants to hear of, not a queue, so one that reads
//! slowly hears of many changes once and never grows.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use slab::Slab;

use crate::admission::Lease;
use crate::buffer::SMALL;
use crate::entry::{Entry, List};
use crate::json::{Json, Writer};
use crate::rpc::write_notification;
use crate::sync::lock;

/// The lists that have a change notification. Templates share the one for resources.
pub(super) const FAMILIES: [List; 3] = [List::Tools, List::Prompts, List::Resources];

/// The entries that are not in the state that they were declared in.
#[derive(Clone, Default)]
struct Switches(Vec<(List, &'static str)>);

impl Switches {
    /// Says whether anything changed.
    fn set(&mut self, entry: &Entry, on: bool) -> bool {
        let (key, before) = ((entry.list, entry.key), self.0.len());
        self.0.retain(|&other| other != key);
        self.0.extend((on != entry.enabled).then_some(key));
        self.0.len() != before
    }
}

/// The hubs of one server's instances, and the switches that a new one starts with.
pub(super) struct Hubs(Mutex<(Switches, Vec<Weak<Hub>>)>);

impl Hubs {
    pub const fn new() -> Hubs {
        Hubs(Mutex::new((Switches(Vec::new()), Vec::new())))
    }

    pub fn add(&self) -> Arc<Hub> {
        let (switches, hubs) = &mut *lock(&self.0);
        let hub = Arc::new(Hub {
            any_switched: AtomicBool::new(!switches.0.is_empty()),
            switches: Mutex::new(switches.clone()),
            listeners: Mutex::default(),
        });
        hubs.retain(|hub| hub.strong_count() > 0);
        hubs.push(Arc::downgrade(&hub));
        hub
    }

    pub fn switch(&self, entry: &Entry, on: bool) {
        let (switches, hubs) = &mut *lock(&self.0);
        switches.set(entry, on);
        hubs.iter().filter_map(Weak::upgrade).for_each(|hub| hub.switch(entry, on));
    }

    pub fn each(&self, tell: impl Fn(&Hub)) {
        lock(&self.0).1.iter().filter_map(Weak::upgrade).for_each(|hub| tell(&hub));
    }
}

/// One instance's switches and listeners.
pub(crate) struct Hub {
    any_switched: AtomicBool,
    switches: Mutex<Switches>,
    listeners: Mutex<Slab<Arc<Listener>>>,
}

#[derive(Default)]
pub(super) struct Listener(pub Mutex<Interests>);

#[derive(Default)]
pub(super) struct Interests {
    /// For each of `FAMILIES` that is wanted, whether it has changed.
    pub lists: [Option<bool>; 3],
    /// Each subscribed URI, and whether it has changed.
    pub uris: Vec<(String, bool)>,
    /// The bytes of those.
    pub lease: Option<Lease>,
    /// Counts the streams that have carried this listener. Only the newest does.
    pub stream: u32,
    pub waker: Option<Waker>,
}

impl Hub {
    #[inline]
    pub fn is_on(&self, entry: &Entry) -> bool {
        let is_switched = || lock(&self.switches).0.contains(&(entry.list, entry.key));
        entry.enabled != (self.any_switched.load(SeqCst) && is_switched())
    }

    pub fn switch(&self, entry: &Entry, on: bool) {
        let mut switches = lock(&self.switches);
        let has_changed = switches.set(entry, on);
        self.any_switched.store(!switches.0.is_empty(), SeqCst);
        drop(switches);
        let family = if entry.list == List::Templates { List::Resources } else { entry.list };
        if has_changed {
            self.list_changed(family);
        }
    }

    pub fn list_changed(&self, family: List) {
        self.mark(&|interests| raise(interests.lists[family as usize].as_mut()));
    }

    pub fn resource_updated(&self, uri: &str) {
        self.mark(&|interests| {
            let found = interests.uris.iter_mut().find(|(own, _)| own == uri);
            raise(found.map(|(_, changed)| changed))
        });
    }

    pub(super) fn wake_all(&self) {
        self.mark(&|_| true);
    }

    /// Wakes the listeners in which `mark` finds something to tell.
    fn mark(&self, mark: &dyn Fn(&mut Interests) -> bool) {
        let mut wakers = Vec::new();
        for (_, listener) in lock(&self.listeners).iter() {
            let mut interests = lock(&listener.0);
            if mark(&mut interests) {
                wakers.extend(interests.waker.take());
            }
        }
        wakers.into_iter().for_each(Waker::wake);
    }

    pub(super) fn add(self: &Arc<Hub>, interests: Interests) -> Membership {
        let listener = Arc::new(Listener(Mutex::new(interests)));
        Membership {
            hub: self.clone(),
            key: lock(&self.listeners).insert(listener.clone()),
            listener,
        }
    }
}

/// Sets a listener's flag, and says whether it has one.
fn raise(flag: Option<&mut bool>) -> bool {
    flag.map(|changed| *changed = true).is_some()
}

/// A listener's place in the hub, until this is dropped.
pub(super) struct Membership {
    hub: Arc<Hub>,
    key: usize,
    pub listener: Arc<Listener>,
}

impl Drop for Membership {
    fn drop(&mut self) {
        lock(&self.hub.listeners).remove(self.key);
        self.listener.take_over();
    }
}

impl Listener {
    /// Ends the stream that carries this listener, and returns the number of the next one.
    pub fn take_over(&self) -> u32 {
        let mut interests = lock(&self.0);
        interests.stream = interests.stream.wrapping_add(1);
        let (stream, waker) = (interests.stream, interests.waker.take());
        drop(interests);
        waker.into_iter().for_each(Waker::wake);
        stream
    }
}

/// Writes the member of `_meta` that ties a message to the listen with this id.
pub(super) fn write_subscription_id(id: Json<'_>, out: &mut Writer) {
    out.quoted_key(r#""io.modelcontextprotocol/subscriptionId":"#).json(id);
}

/// Writes a notification of a listener, tied to its listen if it has one.
pub(super) fn write_notice(
    method: &str,
    listen: Option<Json<'_>>,
    params: &dyn Fn(&mut Writer),
    out: &mut Writer,
) {
    let params = |out: &mut Writer| {
        if let Some(id) = listen {
            write_subscription_id(id, out.quoted_key(r#""_meta":{"#));
            out.close_object();
        }
        params(out);
    };
    write_notification(method, &params, out);
}

impl Interests {
    /// The memory that its URIs take.
    pub fn bytes(&self) -> usize {
        self.uris.iter().map(|(uri, _)| uri.len() + size_of::<(String, bool)>()).sum()
    }

    /// Writes notifications for flags that are set, and clears those. Says whether there were any.
    pub fn collect(&mut self, listen: Option<Json<'_>>, waker: &Waker, out: &mut Writer) -> bool {
        let before = out.bytes.len();
        for (list, changed) in FAMILIES.iter().zip(&mut self.lists) {
            if *changed == Some(true) {
                *changed = Some(false);
                write_notice(&format!("{}/list_changed", list.family()), listen, &|_| {}, out);
            }
        }
        for (uri, changed) in &mut self.uris {
            // Each notice repeats the listen's id, which may be long. The rest go next time.
            if out.bytes.len() - before <= SMALL && std::mem::take(changed) {
                let params = |out: &mut Writer| {
                    out.key("uri").string(uri);
                };
                write_notice("resources/updated", listen, &params, out);
            }
        }
        self.waker = Some(waker.clone());
        out.bytes.len() > before
    }
}
