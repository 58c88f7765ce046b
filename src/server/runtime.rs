//! One running instance of a server: its entries, and what it has in flight.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::{Duration, Instant};

use super::catalog::{Catalog, Item};
use super::declaration::Declaration;
use super::hub::Hub;
use super::in_flight::{Address, InFlight, Registration, SharedMailbox};
use super::reply::{Envelope, write_server_info_member};
use super::sessions::Sessions;
use crate::call::{BeforeHooks, Call, Context, Event, Hooks, Mailbox, Principal};
use crate::entry::{Cache, Entry, Extension, List, Registry};
use crate::json::Writer;
use crate::limits::Limit;
use crate::revision::Revision;

/// How long a client may keep a list that never changes, unless the author says.
const FRESH_FOR: Duration = Duration::from_secs(60);

pub(crate) struct Runtime {
    declaration: &'static Declaration,
    context: Arc<Context>,
    hub: Arc<Hub>,
    /// One for each [`List`].
    catalogs: [Catalog; 4],
    extensions: Vec<&'static Extension>,
    /// The `serverInfo` member of a result's `_meta`.
    server_info: Writer,
    before_hooks: Option<BeforeHooks>,
    has_hooks: bool,
    in_flight: InFlight,
    sessions: Sessions,
    busy: Arc<AtomicUsize>,
}

/// A transport in the middle of a request or a reply, which shutdown waits for.
pub(crate) struct Busy(Arc<AtomicUsize>);

impl Drop for Busy {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

impl Runtime {
    /// Checks what the build could not.
    pub(super) fn new(
        declaration: &'static Declaration,
        context: Arc<Context>,
        hub: Arc<Hub>,
        before_hooks: Option<BeforeHooks>,
    ) -> Result<Arc<Runtime>, String> {
        context.settings().limits.check()?;
        crate::buffer::expect_messages_of(context.limit(Limit::MessageBytes));
        let mut catalogs: [Catalog; 4] = Default::default();
        let mut extensions: Vec<_> = declaration.extensions.iter().collect();
        for entry in declaration.entries() {
            catalogs[entry.list as usize].add(entry)?;
            extensions.extend(
                entry
                    .extension
                    .filter(|needed| extensions.iter().all(|known| known.id != needed.id)),
            );
        }
        for (index, extension) in extensions.iter().enumerate() {
            extension.check()?;
            if extensions[..index].iter().any(|earlier| earlier.id == extension.id) {
                return Err(format!("the extension {} is given twice", extension.id));
            }
        }
        let mut server_info = Writer::new();
        write_server_info_member(declaration, false, &mut server_info);
        Ok(Arc::new(Runtime {
            declaration,
            has_hooks: context.states().is_some_and(|states| states.get::<Hooks>().is_some()),
            context,
            hub,
            catalogs,
            extensions,
            server_info,
            before_hooks,
            in_flight: InFlight::default(),
            sessions: Sessions::default(),
            busy: Arc::default(),
        }))
    }

    pub fn declaration(&self) -> &'static Declaration {
        self.declaration
    }

    #[inline]
    pub fn context(&self) -> &Arc<Context> {
        &self.context
    }

    pub(super) fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }

    #[inline]
    pub(super) fn catalog(&self, list: List) -> &Catalog {
        &self.catalogs[list as usize]
    }

    /// The extensions that a revision can have.
    pub(super) fn extensions(&self, revision: &Revision) -> &[&'static Extension] {
        if revision.extensions { &self.extensions } else { &[] }
    }

    pub(super) fn sessions(&self) -> &Sessions {
        &self.sessions
    }

    #[inline]
    pub(super) fn before_hooks(&self) -> Option<BeforeHooks> {
        self.before_hooks
    }

    #[inline]
    pub(super) fn envelope(
        &self,
        revision: &'static Revision,
        cache: Option<Cache>,
    ) -> Envelope<'_> {
        Envelope { revision, server_info: &self.server_info, cache }
    }

    /// Whether an entry exists, as far as this caller can tell.
    #[inline]
    pub(super) fn shows(&self, entry: &Entry, caller: Option<&Principal>) -> bool {
        // A test that panics hides the entry.
        let passes = |test: fn(Option<&Principal>) -> bool| {
            std::panic::catch_unwind(|| test(caller)).unwrap_or(false)
        };
        self.hub.is_on(entry) && entry.visible.is_none_or(passes)
    }

    #[inline]
    pub(super) fn find(&self, list: List, key: &str, caller: Option<&Principal>) -> Option<&Item> {
        self.catalog(list).get(key).filter(|item| self.shows(item.entry, caller))
    }

    /// How a list may be cached. `None` stands for what `server/discover` says.
    pub(super) fn list_cache(&self, list: Option<List>) -> Cache {
        let mut cache = self.declaration.list_cache.unwrap_or_else(|| {
            let fresh_for = if self.declaration.list_changes { Duration::ZERO } else { FRESH_FOR };
            Cache { public: !self.context.settings().is_authenticated, ..Cache::private(fresh_for) }
        });
        let items = list.map_or(&[][..], |list| self.catalog(list).items());
        cache.public &= items.iter().all(|item| item.entry.visible.is_none());
        cache
    }

    /// Now, if any hook will want to know how long a request took.
    #[inline]
    pub(super) fn arrival(&self) -> Option<Instant> {
        self.has_hooks.then(Instant::now)
    }

    pub(super) fn report(&self, event: &Event<'_>) {
        if let Some(hooks) = self.context.states().as_ref().and_then(|states| states.get::<Hooks>())
        {
            hooks.after(event);
        }
    }

    /// Shutdown can find every request. Later messages can find one that has an address.
    pub(super) fn register(
        &self,
        address: Option<Address>,
        mailbox: SharedMailbox,
    ) -> Registration {
        let registration = self.in_flight.register(address, mailbox.clone());
        if self.context.is_stopping() {
            (*mailbox).as_ref().disconnect();
        }
        registration
    }

    pub(super) fn in_flight(&self) -> &InFlight {
        &self.in_flight
    }

    /// Drops what is remembered of a session, and cancels its requests.
    pub fn end_session(&self, sender: crate::call::Sender<'_>) {
        let ended = sender.holder(self.context.admission());
        self.sessions.forget(|holder| holder == ended);
        self.in_flight.each(
            &|address| address.is_some_and(|address| address.session == ended.session),
            &Mailbox::cancel,
        );
    }

    pub fn busy(&self) -> Busy {
        self.busy.fetch_add(1, SeqCst);
        Busy(self.busy.clone())
    }

    /// Whether no call is in flight, and no transport is [busy](Runtime::busy).
    pub fn is_idle(&self) -> bool {
        self.busy.load(SeqCst) == 0 && self.has_no_calls()
    }

    pub fn has_no_calls(&self) -> bool {
        self.context.admission().used(Limit::Calls) == 0
    }

    /// Has listens end, and open questions stop waiting for an answer.
    pub fn begin_shutdown(&self) {
        self.context.shutdown().request();
        self.hub.wake_all();
        self.in_flight.each(&|_| true, &Mailbox::disconnect);
    }

    /// Cancels the work that is left, so that its destructors run and its children end.
    pub fn cancel_all(&self) {
        self.extensions.iter().for_each(|extension| (extension.cancel_all)(&self.context));
        self.in_flight.each(&|_| true, &Mailbox::cancel);
        self.sessions.forget(|_| true);
    }
}

impl Registry for Runtime {
    fn shows(&self, entry: &Entry, call: &Call) -> bool {
        Runtime::shows(self, entry, call.principal())
    }
}
