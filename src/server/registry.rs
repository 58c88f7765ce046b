//! The static registry: how an author declares a server.

use std::fmt;
use std::sync::Arc;

use super::declaration::Declaration;
use super::hub::{Hub, Hubs};
use super::methods::{self, Methods};
use crate::constant::{fail, hash, same};
use crate::entry::{Cache, Entry, Extension, Icon, List, Prompt, Resource, Tool};
use crate::error::Result;
use crate::limits::{Limit, Limits};
use crate::stderr::report;

/// A server's name, and what it offers. Declare it as a `static`. [`main`](Server::main) runs it as
/// a whole program, and [`setup`](Server::setup) inside a program of your own.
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
#[doc(alias("serverInfo", "initialize", "server/discover", "capabilities"))]
pub struct Server {
    declaration: Declaration,
    methods: Methods,
    hubs: Hubs,
}

/// Provides for each entry, and fails the build if two share a key. The filter keeps this quick for
/// thousands.
macro_rules! declare {
    ($server:ident, $entries:expr, $what:literal) => {
        let (mut filter, mut at) = ([false; 1 << 16], 0);
        while at < $entries.len() {
            $server.declaration.provide_for(&$entries[at].0);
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
    #[doc(alias("serverInfo", "initialize", "server/discover"))]
    pub const fn new(name: &'static str, version: &'static str) -> Server {
        let declaration = Declaration {
            name,
            version,
            title: "",
            description: "",
            website: "",
            icons: &[],
            instructions: "",
            tools: &[],
            prompts: None,
            resources: None,
            extensions: &[],
            limits: Limits::DEFAULT,
            list_cache: None,
            list_changes: false,
            resource_updates: false,
            logging: false,
            open_spent_directory: None,
        };
        Server { declaration, methods: Methods::CORE_ONLY, hubs: Hubs::new() }
    }

    /// Its tools, in the order in which they are listed. Two of one name fail the build.
    #[doc(alias = "tools/list")]
    #[track_caller]
    pub const fn tools(mut self, tools: &'static [Tool]) -> Server {
        assert!(self.declaration.tools.is_empty(), "give all the tools in one call of `tools`");
        declare!(self, tools, "tools are named");
        self.declaration.tools = tools;
        self
    }

    /// Adds tools that are built at start-up, such as with [`Tool::from_fn`]. A bad name, or two
    /// tools of one name, stops start-up with an error.
    pub fn with_tools(mut self, tools: impl IntoIterator<Item = Tool>) -> Server {
        let all: Vec<_> = self.declaration.tools.iter().copied().chain(tools).collect();
        all.iter().for_each(|tool| self.declaration.provide_for(&tool.0));
        self.declaration.tools = all.leak();
        self
    }

    /// Keeps a server that was built at start-up for the life of the process, as a `static` is.
    pub fn leak(self) -> &'static Server {
        Box::leak(Box::new(self))
    }

    /// Its prompts. Two of one name fail the build.
    #[doc(alias = "prompts/list")]
    #[track_caller]
    pub const fn prompts(mut self, prompts: &'static [Prompt]) -> Server {
        assert!(
            self.declaration.prompts.is_none(),
            "give all the prompts in one call of `prompts`"
        );
        declare!(self, prompts, "prompts are named");
        self.declaration.prompts = Some(prompts);
        (self.methods.prompts, self.methods.completion) = (methods::PROMPTS, methods::COMPLETION);
        self
    }

    /// Its resources and resource templates. A URI goes to the resource that has exactly that URI,
    /// or else to the first template that it fits.
    #[doc(alias = "resources/list")]
    #[track_caller]
    pub const fn resources(mut self, resources: &'static [Resource]) -> Server {
        assert!(
            matches!(self.declaration.resources, None | Some([])),
            "give all the resources in one call of `resources`"
        );
        declare!(self, resources, "resources are at");
        self.declaration.resources = Some(resources);
        self.methods.resources = methods::RESOURCES;
        self.methods.completion = methods::COMPLETION;
        self
    }

    /// Its extensions of the protocol. One that a tool needs, such as tasks, comes with the tool.
    pub const fn extensions(mut self, extensions: &'static [Extension]) -> Server {
        assert!(
            self.declaration.extensions.is_empty(),
            "give all the extensions in one call of `extensions`"
        );
        self.declaration.extensions = extensions;
        let mut rest = extensions;
        while let [extension, others @ ..] = rest {
            if !extension.resources.is_empty() && self.declaration.resources.is_none() {
                self = self.resources(&[]);
            }
            let mut resources = extension.resources;
            while let [resource, more @ ..] = resources {
                self.declaration.provide_for(&resource.0);
                resources = more;
            }
            rest = others;
        }
        self
    }

    /// Tells the model what the server is for. Claude Code cuts this at 4,096 characters.
    pub const fn instructions(mut self, instructions: &'static str) -> Server {
        self.declaration.instructions = instructions;
        self
    }

    /// A name for people to read.
    pub const fn title(mut self, title: &'static str) -> Server {
        self.declaration.title = title;
        self
    }

    /// A sentence for people, which `--help` also shows.
    pub const fn description(mut self, description: &'static str) -> Server {
        self.declaration.description = description;
        self
    }

    /// The URL of its web site. One that is not `https:` or `http:` fails the build.
    #[track_caller]
    #[doc(alias = "websiteUrl")]
    pub const fn website(mut self, url: &'static str) -> Server {
        if !url.is_empty() && !crate::uri::is_web_url(url) {
            fail(&["the web site `", url, "` must be a URL such as https://example.com"]);
        }
        self.declaration.website = url;
        self
    }

    /// Icons for a client to show.
    pub const fn icons(mut self, icons: &'static [Icon]) -> Server {
        self.declaration.icons = icons;
        self
    }

    /// Changes the default of a limit. `--limit` overrides it.
    pub const fn limit(mut self, limit: Limit, value: u32) -> Server {
        self.declaration.limits.set(limit, value);
        self
    }

    /// How lists may be cached. By default they stay fresh for a minute, or not at all with
    /// [`list_changes`](Server::list_changes), and are public unless callers are authenticated. A
    /// list with an entry that only some callers see is always private.
    #[doc(alias("ttlMs", "cacheScope"))]
    pub const fn list_cache(mut self, cache: Cache) -> Server {
        self.declaration.list_cache = Some(cache);
        self
    }

    /// Advertises `listChanged`, so that [`switch`](Server::switch) notifies clients.
    #[doc(alias("listChanged", "subscriptions/listen"))]
    pub const fn list_changes(mut self) -> Server {
        self.declaration.list_changes = true;
        self.methods.notify();
        self
    }

    /// Lets clients subscribe to resources, and hear of each
    /// [`resource_updated`](Server::resource_updated).
    #[doc(alias(
        "subscribe",
        "resourceSubscriptions",
        "resources/subscribe",
        "resources/unsubscribe",
        "subscriptions/listen"
    ))]
    pub const fn resource_updates(mut self) -> Server {
        self.declaration.resource_updates = true;
        self.methods.subscriptions = methods::SUBSCRIPTIONS;
        self.methods.notify();
        self
    }

    /// Advertises logging, so that [`Call::log`](crate::Call::log) reaches clients.
    #[doc(alias("logging/setLevel", "logLevel"))]
    #[deprecated(note = "revision 2026-07-28 deprecates logging; write to stderr instead")]
    pub const fn logging(mut self) -> Server {
        self.methods.logging = methods::LOGGING;
        self.declaration.logging = true;
        self
    }

    /// Turns one of this server's tools, prompts or resources on or off, for every caller of every
    /// instance, running or still to start. If it is not one of this server's, stderr says so;
    /// [`try_switch`](Server::try_switch) returns that error instead.
    #[doc(alias(
        "list_changed",
        "notifications/tools/list_changed",
        "notifications/prompts/list_changed"
    ))]
    pub fn switch(&self, entry: &impl AsRef<Entry>, on: bool) {
        if let Err(error) = self.try_switch(entry, on) {
            report(format!("{}: {}", self.declaration.name, error.message()));
        }
    }

    /// Like [`switch`](Server::switch), but an entry that this server lacks is an error.
    pub fn try_switch(&self, entry: &impl AsRef<Entry>, on: bool) -> Result<()> {
        self.hubs.switch(self.own_entry(entry.as_ref())?, on);
        Ok(())
    }

    /// Tells the clients of every instance that subscribed to `uri` that it has changed.
    #[doc(alias = "notifications/resources/updated")]
    pub fn resource_updated(&self, uri: &str) {
        self.hubs.each(|hub| hub.resource_updated(uri));
    }

    /// Tells the clients of every instance that a [`Resource::list`] would now give something else.
    /// They hear of it only with [`list_changes`](Server::list_changes).
    #[doc(alias = "notifications/resources/list_changed")]
    pub fn resource_list_changed(&self) {
        self.hubs.each(|hub| hub.list_changed(List::Resources));
    }

    /// The declared entry that `entry` is a copy of.
    pub(crate) fn own_entry(&self, entry: &Entry) -> Result<&'static Entry> {
        let found =
            self.declaration.entries().find(|own| (own.list, own.key) == (entry.list, entry.key));
        Ok(found.ok_or_else(|| {
            format!(
                "cannot switch `{}`: it is not among the server's {}",
                entry.key,
                entry.list.family()
            )
        })?)
    }

    pub(crate) fn declaration(&self) -> &Declaration {
        &self.declaration
    }

    pub(super) fn methods(&self) -> &Methods {
        &self.methods
    }

    /// The switches and listeners of a new instance.
    pub(crate) fn new_hub(&self) -> Arc<Hub> {
        self.hubs.add()
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Declaration { name, version, tools, .. } = &self.declaration;
        f.debug_struct("Server")
            .field("name", name)
            .field("version", version)
            .field("tools", tools)
            .finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Confirmed, tool};

    /// Asks first.
    #[tool]
    fn asks(#[ask("Sure?")] _sure: Confirmed) {}

    #[test]
    fn a_server_can_share_spent_confirmations_however_its_question_is_declared() {
        let shares = |server: Server| server.declaration.open_spent_directory.is_some();
        assert!(!shares(Server::new("none", "1")));
        assert!(shares(Server::new("static", "1").tools(&[asks::TOOL])));
        assert!(shares(Server::new("late", "1").with_tools([asks::TOOL])));
    }
}
