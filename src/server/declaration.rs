//! What an author declares about a server, as plain data.

use std::io;

use crate::ask::{SharedStore, SpentDirectory};
use crate::entry::{Cache, Entry, Extension, Icon, List, Prompt, Resource, Tool};
use crate::limits::Limits;

/// Text that is empty is unset.
pub(crate) struct Declaration {
    pub name: &'static str,
    pub version: &'static str,
    pub title: &'static str,
    pub description: &'static str,
    pub website: &'static str,
    pub icons: &'static [Icon],
    pub instructions: &'static str,
    pub tools: &'static [Tool],
    /// `None` where the capability is not advertised.
    pub prompts: Option<&'static [Prompt]>,
    pub resources: Option<&'static [Resource]>,
    pub extensions: &'static [Extension],
    pub limits: Limits,
    pub list_cache: Option<Cache>,
    pub list_changes: bool,
    pub resource_updates: bool,
    pub logging: bool,
    /// Present if an entry asks questions, so that other servers do not link it.
    pub open_spent_directory: Option<fn(&str) -> io::Result<SharedStore>>,
}

impl Declaration {
    /// Brings in what `entry` needs of a server.
    pub const fn provide_for(&mut self, entry: &Entry) {
        if entry.asks {
            self.open_spent_directory =
                Some(|path| Ok(SharedStore(Box::new(SpentDirectory::new(path)?))));
        }
    }

    /// Whether the capability that a list belongs to is advertised. Tools always are: some clients
    /// list them without looking.
    pub fn offers(&self, list: List) -> bool {
        match list {
            List::Tools => true,
            List::Prompts => self.prompts.is_some(),
            List::Resources | List::Templates => self.resources.is_some(),
        }
    }

    pub fn entries(&self) -> impl Iterator<Item = &'static Entry> + use<> {
        let tools = self.tools.iter().map(AsRef::as_ref);
        let prompts = self.prompts.unwrap_or_default().iter().map(AsRef::as_ref);
        let added = self.extensions.iter().flat_map(|extension| extension.resources);
        let resources = self.resources.unwrap_or_default().iter().chain(added);
        tools.chain(prompts).chain(resources.map(AsRef::as_ref))
    }
}
