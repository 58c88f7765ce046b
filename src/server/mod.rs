//! The protocol's rules: which revision a message speaks, what answers it, and in what envelope.
//!
//! Nothing here touches a socket. A transport hands a message and its [`Peer`] to
//! [`Runtime::handle`], and gets a reply at once or an [`Exchange`] to poll.

mod batch;
mod catalog;
mod changes;
mod declare;
mod dispatch;
mod ending;
mod exchange;
mod hub;
mod listen;
mod lists;
mod log;
mod lookup;
mod methods;
#[cfg(feature = "http")]
mod mirror;
mod one_way;
mod opening;
mod peer;
mod reply;
mod request;
mod run;
#[cfg(feature = "http")]
mod session_id;
mod sessions;
mod version;

use std::mem::ManuallyDrop;
use std::time::{Duration, Instant};

pub use declare::Server;
pub(crate) use exchange::{Exchange, Handled, Status, Step};
#[cfg(feature = "http")]
pub(crate) use mirror::Headers;
pub(crate) use peer::Peer;

use crate::budget::Budget;
use crate::call::{Context, Settings};
use crate::entry::{Extension, List};
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::Fault;
use catalog::Catalog;
use request::Request;

/// How long cancelled work gets to end at shutdown.
const CANCEL_GRACE: Duration = Duration::from_millis(600);

/// A server that is running: its declaration, its settings, and what it has in flight.
pub(crate) struct Runtime {
    pub server: &'static Server,
    pub context: Context,
    /// One for each [`List`].
    catalogs: [Catalog; 4],
    extensions: Vec<&'static Extension>,
    /// The `serverInfo` member of every stateless result's `_meta`.
    signature: Writer,
    in_flight: exchange::InFlight,
    listens: Budget,
    sessions: sessions::Sessions,
}

impl Runtime {
    /// Checks what the build could not. The runtime lives as long as the process.
    pub fn start(
        server: &'static Server,
        settings: &'static Settings,
    ) -> crate::Result<&'static Runtime> {
        settings.limits.check()?;
        crate::buffer::expect_messages_of(settings.limits.get(Limit::MessageBytes));
        // Leaked first, so that no code to take a runtime apart is linked.
        let runtime = &mut **Box::leak(Box::new(ManuallyDrop::new(Runtime {
            server,
            catalogs: Default::default(),
            extensions: Vec::new(),
            signature: Writer::new(),
            in_flight: Default::default(),
            listens: Budget::default(),
            sessions: Default::default(),
            context: Context::new(server.name, settings),
        })));
        reply::write_signature(server, false, &mut runtime.signature);
        for entry in server.entries() {
            runtime.catalogs[entry.list as usize].add(entry)?;
            if let Some(extension) = entry.extension
                && runtime.extensions.iter().all(|known| known.id != extension.id)
            {
                runtime.extensions.push(extension);
            }
        }
        runtime.catalogs.iter_mut().for_each(Catalog::index);
        Ok(runtime)
    }

    fn catalog(&self, list: List) -> &Catalog {
        &self.catalogs[list as usize]
    }

    /// Whether another call can be in flight.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.context.calls.used() < self.context.limit(Limit::Calls)
    }

    /// The refusal of a request for which `limit` leaves no room.
    #[cold]
    pub fn busy(&self, limit: Limit) -> Fault {
        Fault::new(Fault::BUSY, &self.context.exceeded("the server is busy; try again soon", limit))
    }

    /// Begins to shut down: listens end, and open questions stop waiting for an answer.
    pub fn stop(&self) {
        self.context.stop();
        if let Some(notifier) = self.server.notifier {
            (notifier.wake_all)(&self.server.hub);
        }
        self.in_flight.each(None, &mut |call| call.0.mailbox.hang_up());
    }

    /// Cancels the work that is left, and returns until when to wait for it to end. Exiting runs no
    /// destructors, so without this the children of a call would outlive the server.
    pub fn cancel_all(&'static self) -> Instant {
        self.extensions.iter().for_each(|extension| (extension.cancel_all)(&self.context));
        self.in_flight.each(None, &mut |call| call.0.mailbox.cancel());
        Instant::now() + CANCEL_GRACE
    }
}
