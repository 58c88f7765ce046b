//! The Tokio runtime whose timers, sockets and tasks a tool uses.
//!
//! Tools are still polled on mcplet's threads. Those only enter the runtime's context, as the
//! threads of `spawn_blocking` do, so cancellation and panics work as they do without Tokio.

use std::sync::OnceLock;

use tokio::runtime::{Builder, EnterGuard, Handle, RuntimeFlavor};
use tokio::sync::oneshot;

use crate::stderr::report;

pub(crate) struct Tokio {
    /// The caller's runtime.
    given: Option<Handle>,
    /// Started at first use. Dropping the sender ends its thread.
    own: OnceLock<Option<(Handle, oneshot::Sender<()>)>>,
}

impl Default for Tokio {
    /// A runtime of one thread is passed over: that thread may be the one that waits for the
    /// server, and then nothing would drive its timers.
    fn default() -> Tokio {
        let current = Handle::try_current().ok();
        Tokio::on(current.filter(|handle| handle.runtime_flavor() == RuntimeFlavor::MultiThread))
    }
}

impl Tokio {
    pub fn on(given: Option<Handle>) -> Tokio {
        Tokio { given, own: OnceLock::new() }
    }

    pub(super) fn enter(&self) -> Option<EnterGuard<'_>> {
        let own = || self.own.get_or_init(start).as_ref().map(|(handle, _)| handle);
        self.given.as_ref().or_else(own).map(Handle::enter)
    }
}

fn start() -> Option<(Handle, oneshot::Sender<()>)> {
    let (stop, stopped) = oneshot::channel();
    let (give, given) = std::sync::mpsc::channel();
    // Built and dropped on its own thread, since neither may happen inside the caller's runtime.
    let drive = move || match Builder::new_current_thread().enable_all().build() {
        Ok(runtime) => {
            let _ = give.send(Ok(runtime.handle().clone()));
            let _ = runtime.block_on(stopped);
        }
        Err(error) => drop(give.send(Err(error))),
    };
    let thread = std::thread::Builder::new().name("mcplet-tokio".into()).spawn(drive);
    let handle = thread.and_then(|_| given.recv().map_err(std::io::Error::other)?);
    let handle = handle.map_err(|error| report(format!("cannot start a Tokio runtime: {error}")));
    Some((handle.ok()?, stop))
}
