//! Methods and a capability outside the core protocol.
//! <https://modelcontextprotocol.io/extensions/overview>

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use super::cursor::page_start;
use super::{Cache, Entry, Resource};
use crate::call::{Call, Context};
use crate::error::Result;
use crate::json::{Json, Kind, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, Member, RpcMessage};

/// An extension of the protocol, which a server lists under `capabilities.extensions`. Give it to
/// [`Server::extensions`](crate::Server::extensions).
///
/// ```
/// use mcplet::testing::Client;
/// use mcplet::{Extension, Method, Server};
/// use std::sync::atomic::{AtomicU32, Ordering};
///
/// const COUNTER: Extension = Extension::new("com.example/counter").methods(&[
///     Method::new("counter/next", |request, result| {
///         let count = request.state::<AtomicU32>().fetch_add(1, Ordering::Relaxed);
///         result.key("count").unsigned(count.into());
///         Ok(())
///     }),
/// ]);
///
/// static SERVER: Server = Server::new("counter", "1.0.0").extensions(&[COUNTER]);
///
/// let reply = Client::new(&SERVER).request("counter/next", "{}");
/// assert_eq!(reply.result().get("count").unwrap().raw(), "0");
/// ```
#[doc(alias = "capabilities")]
#[derive(Clone, Copy)]
pub struct Extension {
    pub(crate) id: &'static str,
    pub(crate) settings: &'static str,
    pub(crate) methods: &'static [Method],
    pub(crate) resources: &'static [Resource],
    data: &'static (dyn Any + Sync),
    /// Its key in the filter of `subscriptions/listen`, or empty.
    pub(crate) listen_filter: &'static str,
    /// Cancels its work at shutdown. Until that has ended, it counts among the calls in flight.
    pub(crate) cancel_all: fn(&Context),
}

impl Extension {
    /// One with this key in both sides' capabilities, such as `com.example/counter`.
    pub const fn new(id: &'static str) -> Extension {
        Extension {
            id,
            settings: "{}",
            methods: &[],
            resources: &[],
            data: &(),
            listen_filter: "",
            cancel_all: |_| {},
        }
    }

    /// Its value in the server's capabilities, as the text of a JSON object.
    pub const fn settings(self, settings: &'static str) -> Extension {
        Extension { settings, ..self }
    }

    /// The methods that it adds.
    pub const fn methods(self, methods: &'static [Method]) -> Extension {
        Extension { methods, ..self }
    }

    /// Resources that it adds to the server's own.
    pub const fn resources(self, resources: &'static [Resource]) -> Extension {
        Extension { resources, ..self }
    }

    /// A constant that its methods get from [`MethodRequest::data`].
    pub const fn data(self, data: &'static (dyn Any + Sync)) -> Extension {
        Extension { data, ..self }
    }

    /// Names its key in the filter of `subscriptions/listen`, which needs its declaration.
    pub(crate) const fn listen_filter(self, listen_filter: &'static str) -> Extension {
        Extension { listen_filter, ..self }
    }

    pub(crate) const fn on_shutdown(self, cancel_all: fn(&Context)) -> Extension {
        Extension { cancel_all, ..self }
    }

    /// Whether the client that sent `message` declares it.
    pub(crate) fn is_declared(&self, message: RpcMessage<'_>) -> bool {
        let settings =
            message.get(Member::Capabilities).and_then(|all| all.get("extensions")?.get(self.id));
        settings.is_some_and(|settings| settings.kind() == Kind::Object)
    }

    pub(crate) fn undeclared(&self) -> Fault {
        let message =
            format!("this request needs a client that declares the extension {}", self.id);
        let mut required = Writer::new();
        required.raw(r#"{"extensions":{"#).key(self.id).raw("{}}}");
        Fault::missing_capability(message, &required.to_text())
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        match Json::parse_text(self.settings) {
            Ok(settings) if settings.kind() == Kind::Object => Ok(()),
            _ => Err(format!("the settings of the extension {} are not a JSON object", self.id)),
        }
    }
}

// Its data is only ever read.
impl std::panic::RefUnwindSafe for Extension {}
impl std::panic::UnwindSafe for Extension {}

impl fmt::Debug for Extension {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Extension").field("id", &self.id).finish_non_exhaustive()
    }
}

/// One method of an [`Extension`].
#[derive(Clone, Copy, Debug)]
pub struct Method {
    pub(crate) name: &'static str,
    pub(crate) subject: &'static str,
    pub(crate) needs_declaration: bool,
    pub(crate) is_cacheable: bool,
    pub(crate) serve: fn(&MethodRequest<'_>, &mut Writer) -> Result<()>,
}

impl Method {
    /// `serve` writes the members of the result. It must not block, and its error is a protocol
    /// error.
    pub const fn new(
        name: &'static str,
        serve: fn(&MethodRequest<'_>, &mut Writer) -> Result<()>,
    ) -> Method {
        Method { name, subject: "", needs_declaration: false, is_cacheable: false, serve }
    }

    /// Names a parameter that must be a string, and that `Mcp-Name` mirrors.
    #[doc(alias = "Mcp-Name")]
    pub const fn subject(self, subject: &'static str) -> Method {
        Method { subject, ..self }
    }

    /// Answers -32021 to a client that does not declare the extension.
    pub const fn needs_declaration(self) -> Method {
        Method { needs_declaration: true, ..self }
    }

    /// Gives its result the `ttlMs` and `cacheScope` of the list of resources.
    pub const fn cacheable(self) -> Method {
        Method { is_cacheable: true, ..self }
    }
}

/// What an extension may ask about the server's entries.
pub(crate) trait Registry {
    /// Whether the entry is switched on, and its `visible` test passes the caller.
    fn shows(&self, entry: &Entry, call: &Call) -> bool;
}

/// A request for a [`Method`].
pub struct MethodRequest<'a> {
    pub(crate) call: &'a Call,
    pub(crate) subject: &'a str,
    pub(crate) extension: &'a Extension,
    pub(crate) registry: &'a dyn Registry,
    pub(crate) cache: &'a std::cell::Cell<Option<Cache>>,
}

impl<'a> MethodRequest<'a> {
    /// Who is asking, and the application state.
    pub fn call(&self) -> &'a Call {
        self.call
    }

    /// The value of the method's [`subject`](Method::subject), or empty.
    pub fn subject(&self) -> &'a str {
        self.subject
    }

    /// A member of `params`. `null` is absent, and a key that stands twice is an error.
    pub fn param(&self, key: &str) -> Result<Option<Json<'a>>> {
        Ok(self.call.message().param(key)?)
    }

    /// The extension's [`data`](Extension::data), if it is a `T`.
    pub fn data<T: Any>(&self) -> Option<&'static T> {
        (self.extension.data as &dyn Any).downcast_ref()
    }

    /// Writes the page of `items` that the request's `cursor` asks for, as the list `key`, and
    /// `nextCursor` if there is more. An item that is `None` is left out but keeps its position,
    /// so hiding one between two pages neither repeats nor skips the others.
    pub fn write_page<T>(
        &self,
        key: &str,
        items: &[Option<T>],
        write: impl Fn(&T, &mut Writer),
        out: &mut Writer,
    ) -> Result<()> {
        let start = page_start(self.param("cursor")?, items.len())?;
        let from_start = items.iter().enumerate().skip(start);
        let mut shown = from_start.filter_map(|(at, item)| Some((at, item.as_ref()?)));
        out.key(key).open_array();
        for (_, item) in shown.by_ref().take(self.call.context().limit(Limit::PageSize)) {
            write(item, out);
        }
        out.close_array();
        if let Some((next, _)) = shown.next() {
            out.key("nextCursor").string(&next.to_string());
        }
        Ok(())
    }

    /// This instance's one `T`, made when it is first needed and dropped when the instance stops.
    pub fn state<T: Any + Default + Send + Sync>(&self) -> Arc<T> {
        self.call.context().part(T::default)
    }

    /// Fails, as busy, unless the client has room for a result of this many bytes. The server
    /// checks that afterwards anyway; call it first if making the result changes anything.
    pub fn require_room(&self, bytes: usize) -> Result<()> {
        Ok(self.call.context().admission().require_reply_room(self.call.holder(), bytes)?)
    }

    /// Whether a tool, a prompt or a resource exists, as far as this caller can tell.
    pub fn shows(&self, entry: &impl AsRef<Entry>) -> bool {
        self.registry.shows(entry.as_ref(), self.call)
    }

    /// Fails unless the caller holds the scopes of a tool, a prompt or a resource. If it has any,
    /// no shared cache may keep the result.
    pub fn authorize(&self, entry: &impl AsRef<Entry>) -> Result<()> {
        let entry = entry.as_ref();
        self.cache.set(
            self.cache
                .get()
                .map(|cache| Cache { public: cache.public && entry.scopes.is_empty(), ..cache }),
        );
        Ok(entry.authorize(self.call.principal())?)
    }
}

impl fmt::Debug for MethodRequest<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MethodRequest").field("call", self.call).finish_non_exhaustive()
    }
}
