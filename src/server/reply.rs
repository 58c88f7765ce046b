//! The envelope around every result. This is the only place that writes `resultType`, `ttlMs`,
//! `cacheScope` and `serverInfo`.

use super::declaration::Declaration;
use super::exchange::{Outbox, Replied};
use crate::call::{Reply, ResultType};
use crate::entry::{Cache, Icon};
use crate::json::{Json, Writer};
use crate::revision::Revision;
use crate::rpc::Fault;

/// Past this, copying a result costs more than sending the reply in two pieces.
pub(super) const LONG_RESULT: usize = 64 << 10;

/// Writes an error reply.
#[cold]
pub(super) fn write_error(
    fault: &Fault,
    id: Option<Json<'_>>,
    revision: &'static Revision,
    out: &mut Outbox,
) -> Replied {
    fault.write(id, &mut out.text);
    Replied::Error(fault.kind(), revision)
}

/// Writes the server's `Implementation` object, `whole` or with only what it requires.
pub(super) fn write_server_info(server: &Declaration, whole: bool, out: &mut Writer) {
    out.open_object().key("name").string(server.name).key("version").string(server.version);
    if whole {
        out.text_member("title", server.title).text_member("description", server.description);
        Icon::write_all(server.icons, out.text_member("websiteUrl", server.website));
    }
    out.close_object();
}

/// Writes the `serverInfo` member of a result's `_meta`.
pub(super) fn write_server_info_member(server: &Declaration, whole: bool, out: &mut Writer) {
    write_server_info(server, whole, out.key("io.modelcontextprotocol/serverInfo"));
}

/// Writes a tool's result as an object that an extension keeps, and sends inside a result of its own.
pub(crate) fn write_kept_result(reply: &Reply, out: &mut Writer) {
    out.open_object().append(&reply.members).key("isError").bool(reply.kind == ResultType::Failed);
    if let Some(meta) = &reply.meta {
        out.key("_meta").open_object().append(meta).close_object();
    }
    out.key("resultType").string("complete").close_object();
}

/// A result being written. Its own members go between `open` and `close`.
pub(super) struct Envelope<'a> {
    pub revision: &'static Revision,
    pub server_info: &'a Writer,
    pub cache: Option<Cache>,
}

impl Envelope<'_> {
    #[inline]
    pub fn open(id: Option<Json<'_>>, out: &mut Writer) {
        out.next().literal(br#"{"jsonrpc":"2.0","id":"#);
        out.json(id.unwrap_or(Json::checked("null"))).literal(br#","result":{"#);
    }

    pub fn close(&self, kind: ResultType, meta: Option<&Writer>, out: &mut Writer) {
        if kind == ResultType::Failed {
            out.quoted_key(r#""isError":true"#);
        }
        if self.revision.result_types {
            if let (Some(cache), ResultType::Complete) = (self.cache, kind) {
                out.key("ttlMs").unsigned(cache.millis);
                out.key("cacheScope").string(if cache.public { "public" } else { "private" });
            }
            match kind {
                ResultType::Interim(name) => {
                    out.key("resultType").string(name).raw(r#","_meta":{"#)
                }
                _ => out.next().literal(br#""resultType":"complete","_meta":{"#),
            };
            out.append(self.server_info);
        } else if meta.is_some() {
            out.quoted_key(r#""_meta":{"#);
        }
        if let Some(meta) = meta {
            out.next().append(meta);
        }
        let has_meta = self.revision.result_types || meta.is_some();
        out.bytes.append_part(*b"}}}", 2 + usize::from(has_meta));
    }

    /// Writes the whole reply.
    #[inline]
    pub fn write(&self, id: Option<Json<'_>>, reply: &mut Reply, out: &mut Outbox) {
        Envelope::open(id, &mut out.text);
        if reply.members.bytes.len() > LONG_RESULT {
            std::mem::swap(&mut out.tail, &mut reply.members);
        } else {
            out.text.bytes.reserve(reply.members.bytes.len() + 256);
            out.text.append(&reply.members);
        }
        self.close(reply.kind, reply.meta.as_deref(), out.end());
    }
}
