//! The envelope around every result. This is the one place that shapes results by revision, and
//! the only one that writes `resultType`, `ttlMs`, `cacheScope` and `serverInfo`.

use super::{Handled, Request, Runtime, Server, Status};
use crate::call::{Reply, ResultType};
use crate::entry::{Cache, Icon};
use crate::json::{Json, Writer};
use crate::revision::Revision;
use crate::rpc::{Fault, code};

/// Past this, copying a result costs more than sending the reply in two pieces.
const LONG_RESULT: usize = 64 << 10;

impl Status {
    /// The handshake revisions report what is wrong with a readable request in the body alone.
    pub(crate) fn of(fault: &Fault, stateless: bool) -> Status {
        Status(match fault.code() {
            status @ 400..600 => status as u16,
            code::INTERNAL_ERROR => 200,
            code::PARSE_ERROR | code::INVALID_REQUEST => 400,
            _ if !stateless => 200,
            code::METHOD_NOT_FOUND => 404,
            _ => 400,
        })
    }
}

/// Writes an error reply, and returns the status that goes with it.
pub(super) fn refuse(
    fault: &Fault,
    id: Option<Json<'_>>,
    stateless: bool,
    out: &mut Writer,
) -> Status {
    fault.write(id, out);
    Status::of(fault, stateless)
}

/// Writes the server's `Implementation` object, `whole` or with only what it requires.
pub(super) fn write_server_info(server: &Server, whole: bool, out: &mut Writer) {
    out.open_object().key("name").string(server.name).key("version").string(server.version);
    if whole {
        out.text_member("title", server.title).text_member("description", server.description);
        Icon::write_all(server.icons, out.text_member("websiteUrl", server.website));
    }
    out.close_object();
}

/// Writes the `serverInfo` member of a result's `_meta`.
pub(super) fn write_signature(server: &Server, whole: bool, out: &mut Writer) {
    write_server_info(server, whole, out.key("io.modelcontextprotocol/serverInfo"));
}

/// A result being written. Its own members go between `open` and `close`.
pub(super) struct Envelope<'a> {
    pub revision: &'static Revision,
    pub signature: &'a Writer,
    pub cache: Option<Cache>,
}

impl Envelope<'_> {
    #[inline]
    pub fn open(id: Option<Json<'_>>, out: &mut Writer) {
        out.next().raw(r#"{"jsonrpc":"2.0","id":"#);
        out.json(id.unwrap_or(Json::checked("null"))).raw(r#","result":{"#);
    }

    pub fn close(&self, kind: ResultType, meta: Option<&Writer>, out: &mut Writer) {
        if kind == ResultType::Failed {
            out.quoted_key(r#""isError":true"#);
        }
        if self.revision.stateless {
            if let (Some(cache), ResultType::Complete) = (self.cache, kind) {
                out.key("ttlMs").unsigned(cache.millis);
                out.key("cacheScope").string(if cache.public { "public" } else { "private" });
            }
            match kind {
                ResultType::Other(name) => out.key("resultType").string(name).raw(r#","_meta":{"#),
                _ => out.quoted_key(r#""resultType":"complete","_meta":{"#),
            };
            out.append(self.signature);
        } else if meta.is_some() {
            out.quoted_key(r#""_meta":{"#);
        }
        if let Some(meta) = meta {
            out.next().append(meta);
        }
        out.raw(if self.revision.stateless || meta.is_some() { "}}}" } else { "}}" });
    }

    /// With `rest`, a long result is not copied: `out` gets the start of the reply, and `rest` the
    /// result's own buffer with the end of the reply added.
    #[inline]
    pub fn write(
        &self,
        id: Option<Json<'_>>,
        reply: &mut Reply,
        out: &mut Writer,
        rest: Option<&mut Writer>,
    ) {
        Envelope::open(id, out);
        let out = match rest {
            Some(rest) if reply.members.bytes.len() > LONG_RESULT => {
                std::mem::swap(rest, &mut reply.members);
                rest
            }
            _ => {
                out.bytes.reserve(reply.members.bytes.len() + 256);
                out.append(&reply.members)
            }
        };
        self.close(reply.kind, reply.meta.as_deref(), out);
    }
}

impl Runtime {
    pub(super) fn envelope(
        &self,
        revision: &'static Revision,
        cache: Option<Cache>,
    ) -> Envelope<'_> {
        Envelope { revision, signature: &self.signature, cache }
    }
}

impl Request<'_, '_> {
    /// Replies with a complete result, whose own members `members` writes.
    pub(super) fn reply(
        &self,
        cache: Option<Cache>,
        members: &mut dyn FnMut(&mut Writer),
        out: &mut Writer,
    ) -> Result<Handled, Fault> {
        Envelope::open(self.message.id(), out);
        members(out);
        self.runtime.envelope(self.revision, cache).close(ResultType::Complete, None, out);
        Ok(Handled::Replied(Status::OK))
    }

    /// Replies with a result that has been written already.
    pub(super) fn reply_with(&self, reply: &Reply, out: &mut Writer) -> Result<Handled, Fault> {
        let mut members = |out: &mut Writer| {
            out.append(&reply.members);
        };
        self.reply(None, &mut members, out)
    }

    /// Replies with an empty result.
    pub(super) fn acknowledge(&self, out: &mut Writer) -> Result<Handled, Fault> {
        self.reply(None, &mut |_| {}, out)
    }
}
