//! Declaring a resource, or a template for many.

use super::result::check_written;
use super::{Annotations, Cache, Contents, Entry, List, Page, Start, common_options, template};
use crate::call::{Call, Reply};
use crate::error::{Error, Result};
use crate::json::Writer;
use crate::schema::Shape;

/// Data that a client can read by URI. [`#[resource]`](macro@crate::resource) makes one as
/// `NAME::RESOURCE`, and each of its options calls the method of that name.
#[derive(Clone, Copy)]
#[doc(alias("uriTemplate", "ResourceTemplate"))]
pub struct Resource(pub(crate) Entry);

common_options!(Resource);

impl Resource {
    #[doc(hidden)]
    pub const fn declare(name: &'static str, start: Start) -> Resource {
        Resource(Entry::new(List::Resources, name, start, describe))
    }

    #[doc(hidden)]
    #[track_caller]
    pub const fn at(mut self, uri: &'static str, inputs: &'static Shape) -> Resource {
        (self.0.key, self.0.inputs) = (uri, inputs);
        template::check(uri, self.0.fields());
        if !self.0.fields().is_empty() {
            self.0.list = List::Templates;
        }
        self
    }

    #[doc(hidden)]
    pub const fn completes(mut self, start: Start) -> Resource {
        self.0.complete = Some(start);
        self
    }

    /// Its URI, or its URI template.
    pub const fn uri(&self) -> &'static str {
        self.0.key
    }

    /// Writes it as an item of a list, as `resources/list` does.
    pub fn write(&self, out: &mut Writer) {
        self.0.write(out);
    }

    /// Has `resources/list` show the resources of this template that exist now, as `function` adds
    /// them to its [`Page`]. It runs as a call, so it may block and hooks see it. A caller who may
    /// not read a resource is not shown it, and the list is never cached.
    ///
    /// ```
    /// use mcplet::{Call, Page, Result, resource};
    ///
    /// #[resource("notes://day/{name}", list = days)]
    /// fn day(name: &str) -> String {
    ///     format!("Nothing happened on {name}.")
    /// }
    ///
    /// fn days(_: &Call, page: &mut Page) -> Result<()> {
    ///     page.add(&["monday"])?.title("Monday's notes");
    ///     Ok(())
    /// }
    /// ```
    #[track_caller]
    #[doc(alias("resources/list", "list_resources"))]
    pub const fn list(mut self, function: fn(&Call, &mut Page) -> Result<()>) -> Resource {
        let is_template = matches!(self.0.list, List::Templates);
        assert!(
            is_template,
            "only a template has a `list`; a URI without variables is listed anyway"
        );
        self.0.lister = Some(function);
        self
    }

    /// The MIME type of its contents.
    #[doc(alias = "mimeType")]
    pub const fn mime_type(mut self, mime_type: &'static str) -> Resource {
        self.0.mime_type = mime_type;
        self
    }

    /// Its size in bytes.
    pub const fn size(mut self, bytes: u64) -> Resource {
        self.0.size = Some(bytes);
        self
    }

    /// Hints on how a client should use it.
    pub const fn annotations(mut self, annotations: &'static Annotations<'static>) -> Resource {
        self.0.annotations = Some(annotations);
        self
    }

    /// How a read may be cached. By default it is private and stale at once. With
    /// [`scopes`](Resource::scopes) or [`visible`](Resource::visible) it is always private.
    #[doc(alias("ttlMs", "cacheScope"))]
    pub const fn cache(mut self, cache: Cache) -> Resource {
        self.0.cache = Some(cache);
        self
    }
}

impl Entry {
    /// What depends on answers must not be cached, since they are no part of a cache's key. A
    /// shared cache would hand a guarded resource to callers who may not read it.
    pub(crate) fn read_cache(&self) -> Cache {
        let mut cache = self.cache.filter(|_| !self.asks).unwrap_or(Cache::NONE);
        cache.public &= self.scopes.is_empty() && self.visible.is_none();
        cache
    }
}

fn describe(resource: &Entry, out: &mut Writer) {
    out.key(if resource.list == List::Templates { "uriTemplate" } else { "uri" });
    out.string(resource.key).text_member("mimeType", resource.mime_type);
    if let Some(size) = resource.size {
        out.key("size").unsigned(size);
    }
    if let Some(annotations) = resource.annotations {
        annotations.write_member(out);
    }
}

/// What a resource may return: text, bytes, [`Contents`], a `Vec` of those, or an `Option` or a
/// `Result` of one of these. `None` means that there is no such resource.
#[diagnostic::on_unimplemented(
    message = "a resource cannot return `{Self}`",
    note = "return `String`, `&str`, `Vec<u8>`, `&[u8]`, `Contents`, `Vec<Contents>`, or an `Option` or `Result` of one whose error has `Display`",
    note = "for JSON, return `Contents::json(&value)`"
)]
#[doc(alias = "ReadResourceResult")]
pub trait ResourceResult {
    #[doc(hidden)]
    fn into_reply(self, call: &Call) -> Result<Reply>;
}

fn reply(all: &[Contents], call: &Call) -> Result<Reply> {
    let (uri, mut reply) = (call.name(), Reply::default());
    reply.members.key("contents").open_array();
    all.iter()
        .for_each(|contents| contents.write(&uri, call.info().entry.mime_type, &mut reply.members));
    check_written(reply.members.close_array().failure())?;
    Ok(reply)
}

macro_rules! one_contents {
    ($($type:ty => $make:expr,)*) => {$(
        impl ResourceResult for $type {
            fn into_reply(self, call: &Call) -> Result<Reply> {
                reply(&[$make(self)], call)
            }
        }
    )*};
}

one_contents! {
    String => Contents::text,
    &str => Contents::text,
    Vec<u8> => Contents::bytes,
    &[u8] => Contents::bytes,
    Contents => std::convert::identity,
}

impl ResourceResult for Vec<Contents> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        reply(&self, call)
    }
}

impl<T: ResourceResult> ResourceResult for Option<T> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        self.ok_or_else(|| Error::not_found("no such resource"))?.into_reply(call)
    }
}

impl<T: ResourceResult, E: Into<Error>> ResourceResult for Result<T, E> {
    fn into_reply(self, call: &Call) -> Result<Reply> {
        self.map_err(Into::into)?.into_reply(call)
    }
}
