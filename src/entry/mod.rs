//! What a server offers: tools, prompts and resources, as plain data and a function pointer.
//!
//! An entry points at the code that only it needs, so a server links what its entries use and no
//! more. Entries do not know the server that lists them.

pub(crate) mod completion;
mod content;
mod icon;
mod meta;
mod prompt;
mod resource;
mod result;
pub(crate) mod template;
mod tool;

use std::time::Duration;

pub use content::{Annotations, Content, Contents, Role};
pub use icon::Icon;
pub use prompt::{Message, Prompt, PromptResult};
pub use resource::{Resource, ResourceResult};
pub(crate) use result::settle_tool;
pub use result::{Output, ToolResult};
pub use tool::Tool;

use crate::call::{Call, Context, Job, Principal, Reply};
use crate::json::{Json, Kind, Writer};
use crate::schema::lint::Mirrored;
use crate::schema::{Field, Shape};
use crate::{Result, join};

/// The lists that a client can ask for.
#[derive(Clone, Copy, PartialEq)]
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

/// How long, and for whom, a client may keep a result.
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

/// Methods outside the core protocol, which an entry brings with it.
pub(crate) struct Extension {
    /// Its key under `extensions` in both sides' capabilities.
    pub id: &'static str,
    pub methods: &'static [&'static str],
    /// The parameter of those methods that `Mcp-Name` mirrors.
    pub subject: &'static str,
    /// Its key in the filter of `subscriptions/listen`.
    pub filter: &'static str,
    /// The entry that a subject of this caller's came from. Its scopes guard the subject too.
    #[cfg(feature = "tasks")]
    pub source: fn(&Call, &str) -> Option<&'static Entry>,
    /// Answers one of the methods, given its subject.
    pub serve: fn(&Call, &str) -> Result<Reply, crate::rpc::Fault>,
    /// Stops its work at shutdown. Until that has ended, it counts among the calls in flight.
    pub cancel_all: fn(&'static Context),
}

impl Extension {
    pub fn is_declared(&self, capabilities: Option<Json<'_>>) -> bool {
        let settings = capabilities.and_then(|all| all.get("extensions")?.get(self.id));
        settings.is_some_and(|settings| settings.kind() == Kind::Object)
    }

    pub fn missing(&self) -> crate::rpc::Fault {
        let message = join(&["this request needs a client that declares the extension ", self.id]);
        let required = join(&[r#"{"extensions":{""#, self.id, r#"":{}}}"#]);
        crate::rpc::Fault::missing_capability(&message, &required)
    }
}

type CheckMeta = fn(&str) -> Result<(), String>;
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
    check_meta: Option<CheckMeta>,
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
    input_schema: &'static str,
    pub(crate) output_schema: &'static str,
    output: Option<&'static Shape>,
    /// Whether its return type can hold structured content.
    can_structure: bool,
    lint: Option<Lint>,
    by_hand: Option<fn(&Call) -> Result<Output>>,
    pub(crate) extension: Option<&'static Extension>,

    // Prompts and resources.
    pub(crate) complete: Option<Start>,
    /// Gives the variables of a URI as a JSON object, if it fits the template in `key`.
    pub(crate) matcher: Option<fn(&str, &str) -> Option<String>>,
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
            check_meta: None,
            enabled: true,
            visible: None,
            scopes: &[],
            start,
            blocking: false,
            asks: false,
            inputs: &Shape::Object(&[]),
            describe,
            hints: tool::Hints::NONE,
            input_schema: "",
            output_schema: "",
            output: None,
            can_structure: false,
            lint: None,
            by_hand: None,
            extension: None,
            complete: None,
            matcher: None,
            mime_type: "",
            cache: None,
            size: None,
            annotations: None,
        }
    }

    const fn fields(&self) -> &'static [Field] {
        self.inputs.fields()
    }

    /// Whether running the body twice does no harm.
    pub(crate) fn is_repeatable(&self) -> bool {
        self.list != List::Tools || self.hints.is_repeatable()
    }

    /// Checks what the build could not, and finds the parameters that headers mirror.
    pub(crate) fn check(&self) -> Result<Vec<Mirrored>, String> {
        let checked = match (self.check_meta.and_then(|check| check(self.meta).err()), self.lint) {
            (Some(flaw), _) => Err(flaw),
            (None, Some(lint)) => lint(self),
            (None, None) => Ok(Vec::new()),
        };
        checked.map_err(|flaw| join(&["`", self.key, "`: ", &flaw]))
    }

    /// Writes the entry as an item of its list. Older revisions ignore the members they lack.
    pub(crate) fn write(&self, out: &mut Writer) {
        out.open_object().key("name").string(self.name).text_member("title", self.title);
        out.text_member("description", self.description);
        (self.describe)(self, out);
        Icon::write_all(self.icons, out);
        if !self.meta.is_empty() {
            out.key("_meta").json(Json::checked(self.meta));
        }
        out.close_object();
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
            pub const fn icons(mut self, icons: &'static [$crate::Icon]) -> Self {
                self.0.icons = icons;
                self
            }

            /// Its `_meta`, as the text of a JSON object. A key that the protocol forbids stops
            /// start-up.
            pub const fn meta(mut self, json: &'static str) -> Self {
                self.0.meta = json;
                self.0.check_meta =
                    if json.is_empty() { None } else { Some($crate::entry::meta::check) };
                self
            }

            /// Starts switched off, until [`Server::switch`](crate::Server::switch) turns it on.
            pub const fn disabled(mut self) -> Self {
                self.0.enabled = false;
                self
            }

            /// Shows it only to the callers that `test` passes. To the others it does not exist.
            pub const fn visible(mut self, test: fn(Option<&$crate::Principal>) -> bool) -> Self {
                self.0.visible = Some(test);
                self
            }

            /// The scopes that an authenticated caller must hold. One who lacks any gets 403 and a
            /// challenge that names them. A name that OAuth does not allow fails the build.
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

        impl AsRef<$crate::entry::Entry> for $kind {
            fn as_ref(&self) -> &$crate::entry::Entry {
                &self.0
            }
        }
    };
}
use common_options;
