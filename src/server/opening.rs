//! How a client first meets the server: `server/discover` or `initialize`.

use super::reply::{Envelope, write_server_info, write_signature};
use super::{Handled, Request, Runtime, Status};
use crate::call::{Capabilities, ClientInfo, ResultType, session};
use crate::entry::List;
use crate::json::{Json, Writer};
use crate::revision::Revision;
use crate::rpc::Fault;

impl Request<'_, '_> {
    /// Remembers nothing, so the client may still open a session afterwards.
    pub(super) fn discover(&self, out: &mut Writer) -> Result<Handled, Fault> {
        let Request { runtime, revision, .. } = *self;
        Envelope::open(self.message.id(), out);
        Revision::write_all(out.key("supportedVersions"));
        runtime.write_offer(revision, out);
        let (signature, cache) = (&mut Writer::new(), Some(runtime.list_cache()));
        write_signature(runtime.server, true, signature);
        Envelope { revision, signature, cache }.close(ResultType::Complete, None, out);
        Ok(Handled::Replied(Status::OK))
    }

    /// Agrees on the client's revision if it is a handshake revision, else on the newest of those.
    pub(super) fn initialize(&mut self, out: &mut Writer) -> Result<Handled, Fault> {
        let param = |key| self.message.param(key);
        let wanted = Request::require_text(param("protocolVersion")?, "protocolVersion")?;
        let known = Revision::find(&*wanted).filter(|revision| !revision.stateless);
        let revision = known.unwrap_or(Revision::LATEST_HANDSHAKE);
        let declared = param("capabilities")?.unwrap_or(Json::EMPTY_OBJECT);
        let client = param("clientInfo")?.and_then(ClientInfo::read);
        let session = session::describe(revision, Capabilities::read(declared, revision), client);
        #[cfg(feature = "http")]
        let session = super::session_id::make(session, self.peer);
        self.peer.opened = Some(session);
        let mut members = |out: &mut Writer| {
            out.key("protocolVersion").string(revision.name);
            write_server_info(self.runtime.server, true, out.key("serverInfo"));
            self.runtime.write_offer(revision, out);
        };
        self.reply(None, &mut members, out)
    }
}

impl Runtime {
    /// Writes `capabilities` and `instructions`.
    fn write_offer(&self, revision: &Revision, out: &mut Writer) {
        let server = self.server;
        out.key("capabilities").open_object();
        for list in [List::Tools, List::Prompts, List::Resources] {
            if server.offers(list) {
                out.key(list.family()).open_object();
                if server.list_changes {
                    out.key("listChanged").bool(true);
                }
                if server.offers_subscriptions() && list == List::Resources {
                    out.key("subscribe").bool(true);
                }
                out.close_object();
            }
        }
        for (key, methods) in
            [("completions", server.methods.completion), ("logging", server.methods.logging)]
        {
            out.raw_member(key, if methods.is_empty() { "" } else { "{}" });
        }
        if revision.stateless && !self.extensions.is_empty() {
            out.key("extensions").open_object();
            for extension in &self.extensions {
                out.raw_member(extension.id, "{}");
            }
            out.close_object();
        }
        out.close_object().text_member("instructions", server.instructions);
    }
}
