//! What changes while a server runs, and who is listening.
//!
//! A listener holds a flag for each thing that it wants to hear of, not a queue, so one that reads
//! slowly hears of many changes once and never grows.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::Waker;

use crate::entry::{Entry, List};
use crate::json::{Json, Writer};
use crate::lock;
use crate::rpc::write_notification;

/// The lists that have a change notification. Templates share the one for resources.
pub(super) const FAMILIES: [List; 3] = [List::Tools, List::Prompts, List::Resources];

pub(super) struct Hub {
    any_switched: AtomicBool,
    /// The entries that are not in the state that they were declared in.
    switched: Mutex<Vec<(List, &'static str)>>,
    listeners: Mutex<Vec<Arc<Listener>>>,
}

#[derive(Default)]
pub(super) struct Listener(pub Mutex<Interests>);

#[derive(Default)]
pub(super) struct Interests {
    /// For each of `FAMILIES` that is wanted, whether it has changed.
    pub lists: [Option<bool>; 3],
    /// Each subscribed URI, and whether it has changed.
    pub uris: Vec<(String, bool)>,
    /// Counts the streams that have carried this listener. Only the newest does.
    pub stream: u32,
    pub waker: Option<Waker>,
}

impl Hub {
    pub const fn new() -> Hub {
        Hub {
            any_switched: AtomicBool::new(false),
            switched: Mutex::new(Vec::new()),
            listeners: Mutex::new(Vec::new()),
        }
    }

    #[inline]
    pub fn is_on(&self, entry: &Entry) -> bool {
        let switched = || lock(&self.switched).contains(&(entry.list, entry.key));
        entry.enabled != (self.any_switched.load(SeqCst) && switched())
    }

    pub fn switch(&self, entry: &Entry, on: bool) {
        let mut switched = lock(&self.switched);
        match switched.iter().position(|&own| own == (entry.list, entry.key)) {
            Some(index) if on == entry.enabled => {
                switched.swap_remove(index);
            }
            None if on != entry.enabled => switched.push((entry.list, entry.key)),
            _ => return,
        }
        self.any_switched.store(!switched.is_empty(), SeqCst);
        drop(switched);
        let family = if entry.list == List::Templates { List::Resources } else { entry.list };
        self.mark(&|interests| raise(interests.lists[family as usize].as_mut()));
    }

    pub fn resource_updated(&self, uri: &str) {
        self.mark(&|interests| {
            let found = interests.uris.iter_mut().find(|(own, _)| own == uri);
            raise(found.map(|(_, changed)| changed))
        });
    }

    pub fn wake_all(&self) {
        self.mark(&|_| true);
    }

    /// Wakes the listeners in which `mark` finds something to tell.
    fn mark(&self, mark: &dyn Fn(&mut Interests) -> bool) {
        let mut wakers = Vec::new();
        for listener in lock(&self.listeners).iter() {
            let mut interests = lock(&listener.0);
            if mark(&mut interests) {
                wakers.extend(interests.waker.take());
            }
        }
        wakers.into_iter().for_each(Waker::wake);
    }

    pub fn add(&'static self, interests: Interests) -> Membership {
        let listener = Arc::new(Listener(Mutex::new(interests)));
        lock(&self.listeners).push(listener.clone());
        Membership { hub: self, listener }
    }
}

/// Sets a listener's flag, and says whether it has one.
fn raise(flag: Option<&mut bool>) -> bool {
    let Some(changed) = flag else { return false };
    *changed = true;
    true
}

/// A listener's place in the hub, until this is dropped.
pub(super) struct Membership {
    hub: &'static Hub,
    pub listener: Arc<Listener>,
}

impl Drop for Membership {
    fn drop(&mut self) {
        let mut listeners = lock(&self.hub.listeners);
        if let Some(index) = listeners.iter().rposition(|other| Arc::ptr_eq(other, &self.listener))
        {
            listeners.swap_remove(index);
        }
        drop(listeners);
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
    /// Adds a URI, unless that would take the URIs past `most` bytes.
    pub fn subscribe(&mut self, uri: &str, most: usize) -> bool {
        if self.uris.iter().any(|(own, _)| own == uri) {
            return true;
        }
        let cost = |uri: &str| uri.len() + size_of::<(String, bool)>();
        let fits = self.uris.iter().map(|(own, _)| cost(own)).sum::<usize>() + cost(uri) <= most;
        if fits {
            self.uris.push((uri.into(), false));
        }
        fits
    }

    /// Writes a notification for each flag that is set, and clears it. Says whether there were any.
    pub fn collect(&mut self, listen: Option<Json<'_>>, waker: &Waker, out: &mut Writer) -> bool {
        let before = out.bytes.len();
        for (list, changed) in FAMILIES.iter().zip(&mut self.lists) {
            if *changed == Some(true) {
                *changed = Some(false);
                write_notice(&crate::join(&[list.family(), "/list_changed"]), listen, &|_| {}, out);
            }
        }
        for (uri, changed) in &mut self.uris {
            if std::mem::take(changed) {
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
