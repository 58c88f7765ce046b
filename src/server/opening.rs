//! How a client first meets the server: `server/discover` or `initialize`.

use super::dispatch::Request;
use super::reply::{Envelope, signature, write_server_info};
use super::{Handled, Runtime, Status};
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
        let (signature, cache) = (&signature(runtime.server, true), Some(runtime.list_cache()));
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
    /// Whether the capability that a list belongs to is advertised. Tools always are: some clients
    /// list them without looking.
    pub(super) fn offers(&self, list: List) -> bool {
        let has = |list| !self.catalog(list).items.is_empty();
        match list {
            List::Tools => true,
            List::Prompts => has(List::Prompts),
            List::Resources | List::Templates => has(List::Resources) || has(List::Templates),
        }
    }

    pub(super) fn offers_completion(&self) -> bool {
        self.offers(List::Prompts) || !self.catalog(List::Templates).items.is_empty()
    }

    /// Writes `capabilities` and `instructions`.
    fn write_offer(&self, revision: &Revision, out: &mut Writer) {
        let server = self.server;
        out.key("capabilities").open_object();
        for list in [List::Tools, List::Prompts, List::Resources] {
            if self.offers(list) {
                out.key(list.family()).open_object();
                if server.list_changes {
                    out.key("listChanged").bool(true);
                }
                if server.resource_updates && list == List::Resources {
                    out.key("subscribe").bool(true);
                }
                out.close_object();
            }
        }
        out.raw_member("completions", if self.offers_completion() { "{}" } else { "" });
        out.raw_member("logging", if server.logging { "{}" } else { "" });
        if revision.stateless && !self.extensions.is_empty() {
            out.key("extensions").open_object();
            self.extensions.iter().for_each(|extension| _ = out.raw_member(extension.id, "{}"));
            out.close_object();
        }
        out.close_object().text_member("instructions", server.instructions);
    }
}
