//! Reaching one instance from anywhere.

use std::fmt;
use std::sync::Arc;

use crate::entry::{Entry, List};
use crate::error::Result;
use crate::server::{Hub, Server};
use crate::shutdown::Shutdown;

/// Stops one instance, and changes what only that instance's clients see. It is cheap to clone, can
/// be kept in the instance's own state, and does not keep the instance alive.
#[derive(Clone)]
pub struct Handle {
    server: &'static Server,
    hub: Arc<Hub>,
    shutdown: Arc<Shutdown>,
}

impl Handle {
    pub(super) fn new(server: &'static Server) -> Handle {
        Handle { server, hub: server.new_hub(), shutdown: Arc::default() }
    }

    pub(crate) fn server(&self) -> &'static Server {
        self.server
    }

    pub(super) fn hub(&self) -> &Arc<Hub> {
        &self.hub
    }

    pub(crate) fn shutdown(&self) -> &Arc<Shutdown> {
        &self.shutdown
    }

    /// Has the instance take no new client, and returns at once. Its owner's
    /// [`wait`](crate::Instance::wait) then drains it, drops its state and returns.
    pub fn stop(&self) {
        self.shutdown.request();
    }

    /// As [`Server::try_switch`], for this instance alone.
    pub fn switch(&self, entry: &impl AsRef<Entry>, on: bool) -> Result<()> {
        self.hub.switch(self.server.own_entry(entry.as_ref())?, on);
        Ok(())
    }

    /// As [`Server::resource_updated`], for this instance alone.
    pub fn resource_updated(&self, uri: &str) {
        self.hub.resource_updated(uri);
    }

    /// As [`Server::resource_list_changed`], for this instance alone.
    pub fn resource_list_changed(&self) {
        self.hub.list_changed(List::Resources);
    }
}

impl fmt::Debug for Handle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut handle = f.debug_struct("Handle");
        handle
            .field("server", &self.server.declaration().name)
            .field("is_stopping", &self.shutdown.is_requested())
            .finish()
    }
}
