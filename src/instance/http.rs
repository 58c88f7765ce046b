//! Setting up and starting an instance that serves HTTP.

use std::net::TcpListener;
use std::sync::Arc;

use super::handle::Handle;
use super::running::Instance;
use super::setup::Setup;
use crate::call::Principal;
use crate::error::Result;
use crate::http::socket::{self, Accounts};
use crate::http::{Authenticator, Endpoint, Verifier};
use crate::limits::Limit;
use crate::threads::Executor;

impl Setup {
    /// As `--allow-host`: also answers to this `Host`, on any port unless it names one.
    pub fn allow_host(&mut self, name: impl Into<String>) -> &mut Setup {
        self.http.hosts.push(name.into());
        self
    }

    /// As `--allow-origin`: lets web pages of this `Origin` call, with CORS.
    #[doc(alias = "CORS")]
    pub fn allow_origin(&mut self, origin: impl Into<String>) -> &mut Setup {
        self.http.origins.push(origin.into());
        self
    }

    /// As `--path`: serves MCP there, in place of `/mcp`.
    pub fn path(&mut self, path: impl Into<String>) -> &mut Setup {
        self.http.path = Some(path.into());
        self
    }

    /// As `--threads`: serves connections on this many threads, in place of one.
    pub fn threads(&mut self, count: usize) -> &mut Setup {
        self.http.threads = Some(count);
        self
    }

    /// Lets calls read this request header with [`Call::header`](crate::Call::header), such as a
    /// user's key for an upstream service. No other header reaches them, and none is logged.
    pub fn pass_header(&mut self, name: impl Into<String>) -> &mut Setup {
        self.http.passed_headers.push(name.into());
        self
    }

    /// As `MCP_AUTH_TOKEN`: the bearer token that every HTTP request must carry.
    #[doc(alias("Authorization", "Bearer"))]
    pub fn token(&mut self, token: impl Into<String>) -> &mut Setup {
        self.http.token = Some(token.into());
        self
    }

    /// Checks the bearer token of every HTTP request with `verifier`.
    pub fn verifier(&mut self, verifier: impl Verifier) -> &mut Setup {
        self.http.verifier = Some(Authenticator::Immediate(Box::new(verifier)));
        self
    }

    /// Like [`verifier`](Setup::verifier), for a check that waits, such as the introspection of an
    /// opaque token. It runs for every request, and each minute for an open listen, so it should
    /// keep a cache and have a timeout.
    pub fn async_verifier<F>(
        &mut self,
        verify: impl Fn(String) -> F + Send + Sync + 'static,
    ) -> &mut Setup
    where
        F: Future<Output = Result<Principal>> + Send + 'static,
    {
        self.http.verifier = Some(Authenticator::waiting(verify));
        self
    }

    /// As the `--oauth-…` options.
    #[doc(alias("WWW-Authenticate", "oauth-protected-resource"))]
    #[cfg(feature = "oauth")]
    pub fn oauth(&mut self, oauth: crate::http::oauth::OAuth) -> &mut Setup {
        self.http.oauth = Some(oauth);
        self
    }

    /// As `--behind-auth-proxy`: something in front authenticates every request.
    pub fn behind_auth_proxy(&mut self) -> &mut Setup {
        self.http.is_behind_proxy = true;
        self
    }

    /// As `--allow-local-accounts`: without authentication, serves every account on this machine.
    /// By default the server's own and root are served, wherever the system tells who is calling.
    pub fn allow_local_accounts(&mut self) -> &mut Setup {
        self.http.accounts = Accounts::Any;
        self
    }

    /// Without authentication, serves nobody where the system does not tell which account is
    /// calling. Only Linux tells, so elsewhere every caller then needs a token.
    /// [`allow_local_accounts`](Setup::allow_local_accounts) overrides this.
    pub fn own_account_only(&mut self) -> &mut Setup {
        if self.http.accounts != Accounts::Any {
            self.http.accounts = Accounts::Own;
        }
        self
    }

    /// Serves Streamable HTTP on `listener`, until the instance is stopped. Beyond loopback it
    /// refuses to start without authentication. It issues and checks `Mcp-Session-Id` by itself,
    /// for the revisions that have sessions; calls do not see the id.
    ///
    /// ```
    /// # static SERVER: mcplet::Server = mcplet::Server::new("example", "1.0.0");
    /// let listener = std::net::TcpListener::bind("127.0.0.1:0")?;
    /// println!("http://{}/mcp", listener.local_addr()?);
    /// let instance = SERVER.setup().serve_http(listener)?;
    /// instance.stop()?;
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    #[doc(alias("Mcp-Session-Id", "Mcp-Method", "Mcp-Name", "SSE"))]
    pub fn serve_http(self, listener: TcpListener) -> Result<Instance> {
        self.serve_http_on([listener])
    }

    /// Like [`serve_http`](Setup::serve_http), on several listeners, such as one for each loopback.
    pub fn serve_http_on(
        self,
        listeners: impl IntoIterator<Item = TcpListener>,
    ) -> Result<Instance> {
        self.serve_listeners(listeners.into_iter().collect(), false)
    }

    pub(crate) fn serve_listeners(
        mut self,
        listeners: Vec<TcpListener>,
        is_sole_owner: bool,
    ) -> Result<Instance> {
        let addresses =
            listeners.iter().map(TcpListener::local_addr).collect::<Result<Vec<_>, _>>()?;
        if addresses.is_empty() {
            return Err("there is no listener to serve on".into());
        }
        let (threads, accounts) = (self.http.threads.unwrap_or(1), self.http.accounts);
        if !(1..=1024).contains(&threads) {
            return Err("--threads takes a number from 1 to 1024".into());
        }
        self.settings.limits.check()?;
        // Each listen keeps a connection, and must leave some for calls.
        let connections =
            socket::connection_room(self.settings.limits.get(Limit::Connections), false).max(1);
        let listens = self.settings.limits.get(Limit::Listeners).min(connections - connections / 4);
        self.limit(Limit::Connections, connections as u32).limit(Limit::Listeners, listens as u32);

        let (endpoint, handle) = self.start_endpoint(
            addresses.iter().all(|address| address.ip().to_canonical().is_loopback()),
        )?;
        let settings = endpoint.context().settings();
        let accounts = if settings.is_authenticated { Accounts::Any } else { accounts };
        let executors: Vec<_> =
            (0..threads).map(|_| Executor::for_sockets(settings.spawner.clone())).collect();
        let (mut instance, own) =
            (Instance::new(handle, endpoint.runtime().clone()), executors.clone());
        instance.on_close(Box::new(move || own.iter().for_each(|executor| executor.close())));
        socket::serve(endpoint, listeners, is_sole_owner, accounts, &executors)
            .map_err(|error| format!("cannot serve HTTP: {error}"))?;
        Ok(instance)
    }

    /// Makes the instance's core and its endpoint, for whatever will carry HTTP to it.
    pub(super) fn start_endpoint(mut self, is_loopback: bool) -> Result<(Arc<Endpoint>, Handle)> {
        let (gate, is_authenticated) = std::mem::take(&mut self.http)
            .into_gate(self.handle.server().declaration(), is_loopback)?;
        self.settings.is_authenticated = is_authenticated;
        let (dispatcher, handle) = self.start()?;
        Ok((Endpoint::new(dispatcher, gate), handle))
    }
}
