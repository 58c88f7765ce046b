//! What is chosen before an instance starts, whatever its transport.

use std::any::Any;
use std::fmt;

use pico_args::Arguments;

use super::handle::Handle;
use crate::ask::{SharedStore, SpentStore};
use crate::call::{BeforeHooks, Context, Hook, Hooks, Log, Settings, States};
use crate::error::Result;
use crate::limits::Limit;
use crate::schema::lint::is_tool_name;
use crate::server::{Dispatcher, Server};

/// The shortest key that may seal request states.
const KEY_BYTES: usize = 32;

/// The settings and the state of one instance of a server. [`Server::setup`] makes one, and so does
/// [`Server::main_with`], which fills it from the command line.
///
/// A `serve_…` method starts the instance, and reports any mistake in the settings. Its messages
/// name a setting by its command-line option.
///
/// ```
/// use mcplet::{Limit, Server};
/// use std::io::Write;
///
/// static SERVER: Server = Server::new("example", "1.0.0");
///
/// let (requests, mut client) = std::io::pipe()?;
/// let mut setup = SERVER.setup();
/// setup.limit(Limit::Calls, 8).state(String::from("shared by all calls"));
/// let instance = setup.serve_io(requests, std::io::sink())?;
///
/// writeln!(client, r#"{{"jsonrpc":"2.0","id":1,"method":"ping"}}"#)?;
/// drop(client);
/// instance.wait()?;
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
pub struct Setup {
    /// Under [`Server::main_with`], the command line less the runtime's options; what is left in it
    /// afterwards is refused. Otherwise it is empty.
    pub args: Arguments,
    pub(super) handle: Handle,
    pub(crate) settings: Settings,
    states: States,
    hooks: Hooks,
    before_hooks: Option<BeforeHooks>,
    #[cfg(feature = "http")]
    pub(super) http: super::http_settings::HttpSettings,
}

impl Server {
    /// Begins to set up an instance of this server inside a program of your own. Each instance has
    /// its own state, limits, switches and clients.
    pub fn setup(&'static self) -> Setup {
        Setup {
            args: Arguments::from_vec(Vec::new()),
            handle: Handle::new(self),
            settings: Settings::new(self.declaration().limits),
            states: States::default(),
            hooks: Hooks::default(),
            before_hooks: None,
            #[cfg(feature = "http")]
            http: Default::default(),
        }
    }
}

impl Setup {
    /// Gives the server a value that parameters marked `#[state]` can borrow. There is one of each
    /// type, and calls share it, so put what changes behind a lock. It is dropped when the instance
    /// stops.
    pub fn state(&mut self, state: impl Any + Send + Sync) -> &mut Setup {
        self.states.add(state);
        self
    }

    /// The handle of the instance to come, such as for its own state.
    pub fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// Runs `hook` around every call. Several run in the order in which they were given.
    #[doc(alias = "middleware")]
    pub fn hook(&mut self, hook: impl Hook) -> &mut Setup {
        self.hooks.add(hook);
        self.before_hooks = Some(Hooks::before);
        self
    }

    /// As `--log`: writes a line to stderr for each request.
    pub fn log(&mut self) -> &mut Setup {
        self.hooks.add(Log);
        self
    }

    /// As `--limit NAME=VALUE`.
    pub fn limit(&mut self, limit: Limit, value: u32) -> &mut Setup {
        self.settings.limits.set(limit, value);
        self
    }

    /// As one key of `MCP_STATE_KEY`: at least 32 secret bytes that open the `requestState` of
    /// questions. The first key also seals them.
    #[doc(alias = "requestState")]
    pub fn state_key(&mut self, key: impl Into<Vec<u8>>) -> &mut Setup {
        self.settings.state_keys.push(key.into());
        self
    }

    /// Has a confirmation run once across replicas and restarts, as `--spent-dir` does with a
    /// [`SpentDirectory`](crate::SpentDirectory).
    pub fn spent_store(&mut self, store: impl SpentStore) -> &mut Setup {
        self.state(SharedStore(Box::new(store)))
    }

    /// As `--replica`: the name that a proxy routes by. The ids of tasks start with it.
    pub fn replica(&mut self, name: impl Into<String>) -> &mut Setup {
        self.settings.replica = name.into();
        self
    }

    /// As `--ignore-argument`: a key that some client adds to every call's arguments, and that is
    /// passed over where a tool does not declare it.
    pub fn ignore_argument(&mut self, key: impl Into<String>) -> &mut Setup {
        self.settings.ignored_arguments.push(key.into());
        self
    }

    /// Has tools use this Tokio runtime, which something else must keep running. By default they
    /// use the multi-thread runtime that the setup was made in, or else one that mcplet starts.
    #[cfg(feature = "tokio")]
    pub fn tokio(&mut self, runtime: tokio::runtime::Handle) -> &mut Setup {
        self.settings.spawner.tokio = crate::threads::Tokio::on(Some(runtime)).into();
        self
    }

    /// Checks the settings and the declaration, and makes the instance's core.
    pub(crate) fn start(mut self) -> Result<(Dispatcher, Handle)> {
        if self.settings.state_keys.iter().any(|key| key.len() < KEY_BYTES) {
            return Err("each key in MCP_STATE_KEY needs at least 32 bytes; make one with `openssl rand -hex 32`".into());
        }
        if !self.settings.replica.is_empty() && !is_tool_name(&self.settings.replica) {
            return Err("--replica takes 1 to 64 of A-Z a-z 0-9 _ -".into());
        }
        if !self.hooks.is_empty() {
            self.states.add(self.hooks);
        }
        let (handle, server) = (self.handle.clone(), self.handle.server());
        let context = Context::new(
            server.declaration().name,
            self.settings,
            self.states,
            handle.shutdown().clone(),
        );
        Ok((Dispatcher::new(server, context, handle.hub().clone(), self.before_hooks)?, handle))
    }
}

/// Keys and tokens are secret, so no setting is shown.
impl fmt::Debug for Setup {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Setup")
            .field("server", &self.handle.server().declaration().name)
            .finish_non_exhaustive()
    }
}
