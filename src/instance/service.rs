//! Starting an instance that a web application mounts.

use super::running::Instance;
use super::setup::Setup;
use crate::error::Result;
use crate::http::HttpService;
use crate::http::socket::Accounts;

impl Setup {
    /// For [`into_service`](Setup::into_service): promises that the host listens on loopback alone,
    /// so that the service may run without authentication. Every account on the machine can then
    /// call it. Web pages and proxies are still refused.
    pub fn local_only(&mut self) -> &mut Setup {
        self.http.is_local_only = true;
        self
    }

    /// Starts the instance as a `tower_service::Service`, which answers at whatever path it is
    /// given requests for, unless [`path`](Setup::path) names one. Keep the [`Instance`]: once it
    /// is stopped or dropped, the service answers 503.
    ///
    /// A service cannot know where its host listens. So it refuses to start without either
    /// authentication or [`local_only`](Setup::local_only).
    ///
    /// ```
    /// # static SERVER: mcplet::Server = mcplet::Server::new("example", "1.0.0");
    /// assert!(SERVER.setup().into_service().is_err());
    ///
    /// let mut setup = SERVER.setup();
    /// setup.local_only();
    /// let (service, instance) = setup.into_service()?;
    /// instance.stop()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias("axum", "hyper", "tower"))]
    pub fn into_service(mut self) -> Result<(HttpService, Instance)> {
        let is_local_only = self.http.is_local_only;
        if !self.http.authenticates() {
            if !is_local_only {
                return Err("a service cannot know who can reach it: call `token`, `verifier`, `oauth` or `behind_auth_proxy` on its setup, or `local_only` if its host listens on loopback alone".into());
            }
            if self.http.accounts == Accounts::Own {
                return Err("a service cannot tell which account is calling, so `own_account_only` needs authentication".into());
            }
        }
        self.http.is_routed = true;
        let (endpoint, handle) = self.start_endpoint(is_local_only)?;
        let mut instance = Instance::new(handle, endpoint.runtime().clone());
        let (service, close) =
            HttpService::start(endpoint).map_err(|error| format!("cannot serve HTTP: {error}"))?;
        instance.on_close(Box::new(close));
        Ok((service, instance))
    }
}
