//! The static registry: what an author declares about a server.

use super::changes::{NOTIFIER, Notifier};
use super::hub::Hub;
use super::methods::{self, Methods};
use super::sessions::{self, LogLevel};
use crate::constant::{fail, hash, same};
use crate::entry::{Cache, Entry, Icon, List, Prompt, Resource, Tool};
use crate::limits::{Limit, Limits};

/// A server's name, and what it offers. Declare it as a `static` and call [`main`](Server::main).
///
/// ```no_run
/// use mcplet::{Server, tool};
///
/// /// Add two numbers.
/// #[tool(read_only)]
/// fn add(a: i32, b: i32) -> i64 {
///     i64::from(a) + i64::from(b)
/// }
///
/// static SERVER: Server = Server::new("calculator", "1.0.0").tools(&[add::TOOL]);
///
/// fn main() -> std::process::ExitCode {
///     SERVER.main()
/// }
/// ```
pub struct Server {
    pub(crate) name: &'static str,
    pub(crate) version: &'static str,
    pub(super) title: &'static str,
    pub(crate) description: &'static str,
    pub(super) website: &'static str,
    pub(super) icons: &'static [Icon],
    pub(super) instructions: &'static str,
    tools: &'static [Tool],
    prompts: &'static [Prompt],
    resources: &'static [Resource],
    pub(crate) limits: Limits,
    pub(super) list_cache: Option<Cache>,
    pub(super) list_changes: bool,
    pub(super) methods: Methods,
    // These point at code that only some servers need, so that the others do not link it.
    pub(super) notifier: Option<&'static Notifier>,
    pub(super) log_level: Option<LogLevel>,
    pub(super) hub: Hub,
}

/// Fails the build if two entries share a key. The filter keeps this quick for thousands.
macro_rules! check_unique {
    ($entries:expr, $what:literal) => {
        let (mut filter, mut at) = ([false; 1 << 16], 0);
        while at < $entries.len() {
            let key = $entries[at].0.key;
            let seen = &mut filter[hash(key.as_bytes()) as u16 as usize];
            let mut before = if *seen { at } else { 0 };
            while before > 0 {
                before -= 1;
                if same($entries[before].0.key.as_bytes(), key.as_bytes()) {
                    fail(&["two ", $what, " `", key, "`"]);
                }
            }
            *seen = true;
            at += 1;
        }
    };
}

impl Server {
    /// A server that offers nothing yet.
    pub const fn new(name: &'static str, version: &'static str) -> Server {
        Server {
            name,
            version,
            title: "",
            description: "",
            website: "",
            icons: &[],
            instructions: "",
            tools: &[],
            prompts: &[],
            resources: &[],
            limits: Limits::DEFAULT,
            list_cache: None,
            list_changes: false,
            methods: Methods::CORE_ONLY,
            notifier: None,
            log_level: None,
            hub: Hub::new(),
        }
    }

    /// Its tools, in the order in which they are listed. Two of one name fail the build.
    #[track_caller]
    pub const fn tools(mut self, tools: &'static [Tool]) -> Server {
        assert!(self.tools.is_empty(), "give all the tools in one call of `tools`");
        check_unique!(tools, "tools are named");
        self.tools = tools;
        self
    }

    /// Its prompts. Two of one name fail the build.
    #[track_caller]
    pub const fn prompts(mut self, prompts: &'static [Prompt]) -> Server {
        assert!(self.prompts.is_empty(), "give all the prompts in one call of `prompts`");
        check_unique!(prompts, "prompts are named");
        self.prompts = prompts;
        (self.methods.prompts, self.methods.completion) = (methods::PROMPTS, methods::COMPLETION);
        self
    }

    /// Its resources and resource templates. A URI goes to the resource that has exactly that URI,
    /// or else to the first template that it fits.
    #[track_caller]
    pub const fn resources(mut self, resources: &'static [Resource]) -> Server {
        assert!(self.resources.is_empty(), "give all the resources in one call of `resources`");
        check_unique!(resources, "resources are at");
        self.resources = resources;
        self.methods.resources = methods::RESOURCES;
        self.methods.completion = methods::COMPLETION;
        self
    }

    /// Tells the model what the server is for. Claude Code cuts this at 4,096 characters.
    pub const fn instructions(mut self, instructions: &'static str) -> Server {
        self.instructions = instructions;
        self
    }

    /// A name for people to read.
    pub const fn title(mut self, title: &'static str) -> Server {
        self.title = title;
        self
    }

    /// A sentence for people, which `--help` also shows.
    pub const fn description(mut self, description: &'static str) -> Server {
        self.description = description;
        self
    }

    /// The URL of its web site. One that is not `https:` or `http:` fails the build.
    #[track_caller]
    pub const fn website(mut self, url: &'static str) -> Server {
        if !url.is_empty() && !crate::uri::is_web_url(url) {
            fail(&["the web site `", url, "` must be a URL such as https://example.com"]);
        }
        self.website = url;
        self
    }

    /// Icons for a client to show.
    pub const fn icons(mut self, icons: &'static [Icon]) -> Server {
        self.icons = icons;
        self
    }

    /// Changes the default of a limit. `--limit` overrides it.
    pub const fn limit(mut self, limit: Limit, value: u32) -> Server {
        self.limits.0[limit as usize] = value;
        self
    }

    /// How lists may be cached. By default they stay fresh for a minute, or not at all with
    /// [`list_changes`](Server::list_changes), and are public unless callers are authenticated. A
    /// list with an entry that only some callers see is always private.
    pub const fn list_cache(mut self, cache: Cache) -> Server {
        self.list_cache = Some(cache);
        self
    }

    /// Advertises `listChanged`, so that [`switch`](Server::switch) notifies clients.
    pub const fn list_changes(mut self) -> Server {
        (self.list_changes, self.notifier) = (true, Some(&NOTIFIER));
        self
    }

    /// Lets clients subscribe to resources, and hear of each
    /// [`resource_updated`](Server::resource_updated).
    pub const fn resource_updates(mut self) -> Server {
        (self.methods.subscriptions, self.notifier) = (methods::SUBSCRIPTIONS, Some(&NOTIFIER));
        self
    }

    /// Advertises logging, so that [`Call::log`](crate::Call::log) reaches clients.
    #[deprecated(note = "revision 2026-07-28 deprecates logging; write to stderr instead")]
    pub const fn logging(mut self) -> Server {
        self.methods.logging = methods::LOGGING;
        self.log_level = Some(sessions::log_level);
        self
    }

    /// Turns one of this server's tools, prompts or resources on or off, for every caller.
    pub fn switch(&self, entry: &impl AsRef<Entry>, on: bool) {
        self.hub.switch(entry.as_ref(), on);
    }

    /// Tells the clients that subscribed to `uri` that it has changed.
    pub fn resource_updated(&self, uri: &str) {
        self.hub.resource_updated(uri);
    }

    /// Whether the capability that a list belongs to is advertised. Tools always are: some clients
    /// list them without looking.
    pub(super) fn offers(&self, list: List) -> bool {
        match list {
            List::Tools => true,
            List::Prompts => !self.methods.prompts.is_empty(),
            List::Resources | List::Templates => !self.methods.resources.is_empty(),
        }
    }

    pub(super) fn offers_subscriptions(&self) -> bool {
        !self.methods.subscriptions.is_empty()
    }

    pub(crate) fn entries(&self) -> impl Iterator<Item = &'static Entry> {
        let tools = self.tools.iter().map(|tool| &tool.0);
        let prompts = self.prompts.iter().map(|prompt| &prompt.0);
        tools.chain(prompts).chain(self.resources.iter().map(|resource| &resource.0))
    }
}
