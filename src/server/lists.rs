//! The four list methods, and their pages.

use super::exchange::Outbox;
use super::request::Request;
use super::running::Handled;
use crate::entry::List;
use crate::entry::cursor::page_start;
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::Fault;

/// A cursor is the position of the next entry in the registry, so switching entries between two
/// pages neither repeats nor skips the others.
pub(super) fn list(request: &Request<'_>, list: List, out: &mut Outbox) -> Result<Handled, Fault> {
    let (runtime, catalog) = (request.runtime, request.runtime.catalog(list));
    let start = page_start(request.message.param("cursor")?, catalog.items().len())?;
    request.admission().require_reply_room(request.holder(), catalog.cost.reply_room())?;

    let members = |out: &mut Writer| {
        let before = out.bytes.len();
        let from_start = catalog.items().iter().enumerate().skip(start);
        let mut shown = from_start.filter(|(_, item)| runtime.shows(item.entry, request.caller()));
        out.key(if list == List::Templates { "resourceTemplates" } else { list.family() });
        out.open_array();
        for (_, item) in shown.by_ref().take(runtime.context().limit(Limit::PageSize)) {
            out.next().bytes.append(item.rendered());
        }
        out.close_array();
        if let Some((next, _)) = shown.next() {
            out.key("nextCursor").string(&next.to_string());
        }
        catalog.cost.note_reply(out.bytes.len() - before);
    };
    Ok(request.reply(Some(runtime.list_cache(Some(list))), &members, out))
}
