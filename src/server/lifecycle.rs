//! How a client first meets the server: `server/discover` or `initialize`.

use super::exchange::{Handled, Outbox, Replied};
use super::reply::{Envelope, write_server_info, write_server_info_member};
use super::request::{Request, require_text};
use super::runtime::Runtime;
use crate::call::{Capabilities, ClientInfo, ResultType, session};
use crate::entry::List;
use crate::json::{Json, Writer};
use crate::revision::Revision;
use crate::rpc::Fault;

/// Remembers nothing, so the client may still open a session afterwards.
pub(super) fn discover(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let (Request { runtime, revision, .. }, out) = (request, &mut out.text);
    Envelope::open(request.message.id(), out);
    Revision::write_all(out.key("supportedVersions"));
    write_offer(runtime, revision, out);
    let (server_info, cache) = (&mut Writer::new(), Some(runtime.list_cache(None)));
    write_server_info_member(runtime.declaration(), true, server_info);
    Envelope { revision, server_info, cache }.close(ResultType::Complete, None, out);
    Ok(Handled::Replied(Replied::Result))
}

/// Agrees on the client's revision if it is a handshake revision, else on the newest of those.
pub(super) fn initialize(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let param = |key| request.message.param(key);
    let wanted = require_text(param("protocolVersion")?, "protocolVersion")?;
    let revision = Revision::find(&*wanted)
        .filter(|revision| revision.sessions)
        .unwrap_or(Revision::LATEST_HANDSHAKE);
    let declared = param("capabilities")?.unwrap_or(Json::EMPTY_OBJECT);
    let client = param("clientInfo")?.and_then(ClientInfo::read);
    let members = |out: &mut Writer| {
        out.key("protocolVersion").string(revision.name);
        write_server_info(request.runtime.declaration(), true, out.key("serverInfo"));
        write_offer(request.runtime, revision, out);
    };
    request.reply(None, &members, out);
    Ok(Handled::Initialized(session::describe(
        revision,
        Capabilities::read(declared, revision),
        client,
    )))
}

/// Writes `capabilities` and `instructions`.
fn write_offer(runtime: &Runtime, revision: &Revision, out: &mut Writer) {
    let server = runtime.declaration();
    out.key("capabilities").open_object();
    for list in [List::Tools, List::Prompts, List::Resources]
        .into_iter()
        .filter(|&list| server.offers(list))
    {
        out.key(list.family()).open_object();
        if server.list_changes {
            out.key("listChanged").bool(true);
        }
        if server.resource_updates && list == List::Resources {
            out.key("subscribe").bool(true);
        }
        out.close_object();
    }
    let completes = server.offers(List::Prompts) || server.offers(List::Resources);
    for (key, is_offered) in [("completions", completes), ("logging", server.logging)] {
        out.raw_member(key, if is_offered { "{}" } else { "" });
    }
    if let extensions @ [_, ..] = runtime.extensions(revision) {
        out.key("extensions").open_object();
        for extension in extensions {
            out.key(extension.id).json(Json::checked(extension.settings));
        }
        out.close_object();
    }
    out.close_object().text_member("instructions", server.instructions);
}
