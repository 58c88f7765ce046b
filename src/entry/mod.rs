//! What a server offers: tools, prompts and resources, as plain data and a function pointer.
//!
//! An entry points at the code that only it needs, so a server links what its entries use and no
//! more. Entries do not know the server that lists them.

pub(crate) mod completion;
mod content;
pub(crate) mod cursor;
mod extension;
mod icon;
mod meta;
mod page;
mod prompt;
mod resource;
mod result;
pub(crate) mod template;
mod tool;

use std::time::Duration;

pub use content::{Annotations, Content, Contents, Role};
pub(crate) use extension::Registry;
pub use extension::{Extension, Method, MethodRequest};
pub use icon::Icon;
pub(crate) use page::Resume;
pub use page::{Listed, Page};
pub use prompt::{Message, Prompt, PromptResult};
pub use resource::{Resource, ResourceResult};
pub(crate) use result::tool_error_reply;
pub use result::{Output, ToolResult};
pub use tool::Tool;

use crate::call::{Call, EntryInfo, Job, Principal};
use crate::error::Result;
use crate::json::Writer;
use crate::rpc::{Fault, FaultKind};
use crate::schema::lint::Mirrored;
use crate::schema::{Field, Shape};

/// The lists that a client can ask for.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum List {
    Tools,
    Prompts,
    Resources,
    Templates,
}

impl List {
    /// The capability that it belongs to.
    pub fn family(self) -> &'static str {
        match self {
            List::Tools => "tools",
            List::Prompts => "prompts",
            List::Resources | List::Templates => "resources",
        }
    }
}

/// How long, and for whom, a client may keep a result: its `ttlMs` and `cacheScope`.
#[doc(alias("ttlMs", "cacheScope"))]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Cache {
    pub(crate) millis: u64,
    pub(crate) public: bool,
}

impl Cache {
    pub(crate) const NONE: Cache = Cache::private(Duration::ZERO);

    /// Only the caller who asked may reuse the result.
    pub const fn private(fresh_for: Duration) -> Cache {
        const SAFE_IN_JAVASCRIPT: u128 = (1 << 53) - 1;
        let millis = fresh_for.as_millis();
        let millis = if millis > SAFE_IN_JAVASCRIPT { SAFE_IN_JAVASCRIPT } else { millis };
        Cache { millis: millis as u64, public: false }
    }

    /// Any cache may hand the result to any caller.
    pub const fn public(fresh_for: Duration) -> Cache {
        Cache { public: true, ..Cache::private(fresh_for) }
    }
}

/// Starts a call. The job of an earlier call may be passed for its memory.
pub type Start = fn(&'static Entry, Call, Option<Job>) -> Job;

pub(crate) type Lister = fn(&Call, &mut Page) -> Result<()>;
type RenderMeta = fn(&Entry) -> Result<String, String>;
type Lint = fn(&Entry) -> Result<Vec<Mirrored>, String>;

/// What tools, prompts and resources have in common. Text that is empty is unset.
#[doc(hidden)]
#[derive(Clone, Copy)]
pub struct Entry {
    pub(crate) list: List,
    /// What a request finds it by: a name, a URI or a URI template.
    pub(crate) key: &'static str,
    pub(crate) name: &'static str,
    title: &'static str,
    description: &'static str,
    icons: &'static [Icon],
    meta: &'static str,
    /// Gives the text of its `_meta`, if it has one.
    render_meta: Option<RenderMeta>,
    pub(crate) enabled: bool,
    pub(crate) visible: Option<fn(Option<&Principal>) -> bool>,
    pub(crate) scopes: &'static [&'static str],

    pub(crate) start: Start,
    pub(crate) blocking: bool,
    pub(crate) asks: bool,
    inputs: &'static Shape,
    /// Writes the members that only its kind has.
    describe: fn(&Entry, &mut Writer),

    // Tools.
    hints: tool::Hints,
    claude: meta::ClaudeOptions,
    input_schema: &'static str,
    pub(crate) output_schema: &'static str,
    output: Option<&'static Shape>,
    /// Whether its return type can hold structured content.
    can_structure: bool,
    lint: Option<Lint>,
    by_hand: Option<tool::ByHand>,
    /// An extension that the server needs in order to serve it.
    pub(crate) extension: Option<&'static Extension>,

    // Prompts and resources.
    pub(crate) complete: Option<Start>,
    pub(crate) lister: Option<Lister>,
    pub(crate) mime_type: &'static str,
    pub(crate) cache: Option<Cache>,
    size: Option<u64>,
    annotations: Option<&'static Annotations<'static>>,
}

impl Entry {
    const fn new(
        list: List,
        name: &'static str,
        start: Start,
        describe: fn(&Entry, &mut Writer),
    ) -> Entry {
        Entry {
            list,
            key: name,
            name,
            title: "",
            description: "",
            icons: &[],
            meta: "",
            render_meta: None,
            enabled: true,
            visible: None,
            scopes: &[],
            start,
            blocking: false,
            asks: false,
            inputs: &Shape::Object(&[]),
            describe,
            hints: tool::Hints::NONE,
            claude: meta::ClaudeOptions::NONE,
            input_schema: "",
            output_schema: "",
            output: None,
            can_structure: false,
            lint: None,
            by_hand: None,
            extension: None,
            complete: None,
            lister: None,
            mime_type: "",
            cache: None,
            size: None,
            annotations: None,
        }
    }

    const fn fields(&self) -> &'static [Field] {
        self.inputs.fields()
    }

    #[inline]
    pub(crate) fn info(&self) -> EntryInfo {
        let is_read_only = self.list != List::Tools || self.hints.is_read_only();
        EntryInfo {
            name: self.name,
            is_read_only,
            is_repeatable: is_read_only || self.hints.is_idempotent(),
            has_output_schema: !self.output_schema.is_empty(),
            mime_type: self.mime_type,
        }
    }

    /// Tells it from the server's other entries.
    #[inline]
    pub(crate) fn number(&'static self) -> usize {
        std::ptr::from_ref(self).addr() / size_of::<Entry>()
    }

    /// Checks that an authenticated caller holds its scopes.
    #[inline]
    pub(crate) fn authorize(&self, caller: Option<&Principal>) -> Result<(), Fault> {
        let lacks = |scope: &&&str| caller.is_some_and(|caller| !caller.has_scope(scope));
        let Some(scope) = self.scopes.iter().find(lacks) else { return Ok(()) };
        let message = format!("`{}` needs the scope `{scope}`", self.name);
        Err(Fault::new(FaultKind::InsufficientScope(self.scopes), message))
    }

    /// Checks what the build could not, and finds the parameters that headers mirror.
    pub(crate) fn check(&self) -> Result<Vec<Mirrored>, String> {
        if self.list == List::Tools && !crate::schema::lint::is_tool_name(self.name) {
            return Err(tool::bad_name(self.name).concat());
        }
        let checked = match (self.render_meta.and_then(|render| render(self).err()), self.lint) {
            (Some(flaw), _) => Err(flaw),
            (None, Some(lint)) => lint(self),
            (None, None) => Ok(Vec::new()),
        };
        checked.map_err(|flaw| format!("`{}`: {flaw}", self.key))
    }

    fn render_meta(&self) -> Result<String, String> {
        meta::render(self.meta, self.claude)
    }

    /// Writes the entry as an item of its list. Older revisions ignore the members they lack.
    pub(crate) fn write(&self, out: &mut Writer) {
        out.open_object().key("name").string(self.name).text_member("title", self.title);
        out.text_member("description", self.description);
        (self.describe)(self, out);
        Icon::write_all(self.icons, out);
        if let Some(Ok(meta)) = self.render_meta.map(|render| render(self)) {
            out.key("_meta").raw(&meta);
        }
        out.close_object();
    }
}

// A closure's panic costs its own call, as any tool's does, and an entry itself never changes.
impl std::panic::RefUnwindSafe for Entry {}
impl std::panic::UnwindSafe for Entry {}

impl AsRef<Entry> for Entry {
    fn as_ref(&self) -> &Entry {
        self
    }
}

/// Scopes go into a header, in quotes and parted by spaces.
/// <https://www.rfc-editor.org/rfc/rfc6749#section-3.3>
pub(crate) const fn is_scope(text: &str) -> bool {
    let mut rest = text.as_bytes();
    while let [b'!' | b'#'..=b'[' | b']'..=b'~', after @ ..] = rest {
        rest = after;
    }
    !text.is_empty() && rest.is_empty()
}

#[track_caller]
const fn check_scopes(mut scopes: &[&str]) {
    while let [scope, others @ ..] = scopes {
        if !is_scope(scope) {
            let rule = "` must be one word of printable ASCII, with no quote or backslash";
            crate::constant::fail(&["the scope `", scope, rule]);
        }
        scopes = others;
    }
}

/// The options that every kind of entry has.
macro_rules! common_options {
    ($kind:ident) => {
        impl $kind {
            /// A name for people to read.
            pub const fn title(mut self, title: &'static str) -> Self {
                self.0.title = title;
                self
            }

            /// What it is for. The attribute takes this from the doc comment.
            pub const fn description(mut self, description: &'static str) -> Self {
                self.0.description = description;
                self
            }

            /// Icons for a client to show.
            pub const fn icons(mut self, icons: &'static [$crate::entry::Icon]) -> Self {
                self.0.icons = icons;
                self
            }

            /// Its `_meta`, as the text of a JSON object. A key that the protocol forbids stops
            /// start-up.
            #[doc(alias = "_meta")]
            pub const fn meta(mut self, json: &'static str) -> Self {
                self.0.meta = json;
                if !json.is_empty() {
                    self.0.render_meta = Some($crate::entry::Entry::render_meta);
                }
                self
            }

            /// Starts switched off, until [`Server::switch`](crate::Server::switch) turns it on.
            pub const fn disabled(mut self) -> Self {
                self.0.enabled = false;
                self
            }

            /// Shows it only to the callers that `test` passes. To the others it does not exist.
            pub const fn visible(
                mut self,
                test: fn(Option<&$crate::call::Principal>) -> bool,
            ) -> Self {
                self.0.visible = Some(test);
                self
            }

            /// The scopes that an authenticated caller must hold. One who lacks any gets 403 and a
            /// challenge that names them. A name that OAuth does not allow fails the build.
            #[doc(alias = "insufficient_scope")]
            #[track_caller]
            pub const fn scopes(mut self, scopes: &'static [&'static str]) -> Self {
                $crate::entry::check_scopes(scopes);
                self.0.scopes = scopes;
                self
            }

            #[doc(hidden)]
            pub const fn runs(mut self, blocking: bool, asks: bool) -> Self {
                (self.0.blocking, self.0.asks) = (blocking, asks);
                self
            }
        }

        impl std::fmt::Debug for $kind {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_tuple(stringify!($kind)).field(&self.0.key).finish()
            }
        }

        impl AsRef<$crate::entry::Entry> for $kind {
            fn as_ref(&self) -> &$crate::entry::Entry {
                &self.0
            }
        }
    };
}
use common_options;
