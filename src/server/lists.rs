//! The four list methods, and their pages.

use super::exchange::{Handled, Outbox};
use super::request::Request;
use crate::entry::List;
use crate::entry::cursor::page_start;
use crate::json::Writer;
use crate::limits::Limit;
use crate::rpc::Fault;

pub(super) fn list(request: &Request<'_>, list: List, out: &mut Outbox) -> Result<Handled, Fault> {
    let start = admit_page(request, list)?;
    let members = |out: &mut Writer| {
        out.key(if list == List::Templates { "resourceTemplates" } else { list.family() });
        let (_, next) = write_items(request, list, start, out.open_array());
        out.close_array();
        if let Some(next) = next {
            out.key("nextCursor").string(&next.to_string());
        }
    };
    Ok(request.reply(Some(request.runtime.list_cache(Some(list))), &members, out))
}

/// Where the page starts, if the client has room for it.
///
/// A cursor is the position of the next entry in the registry, so switching entries between two
/// pages neither repeats nor skips the others.
pub(super) fn admit_page(request: &Request<'_>, list: List) -> Result<usize, Fault> {
    let catalog = request.runtime.catalog(list);
    let start = page_start(request.message.param("cursor")?, catalog.items().len())?;
    request
        .admission()
        .require_reply_room(request.holder(), catalog.cost.reply_room(|| request.holder()))?;
    Ok(start)
}

/// Writes a page of the entries that the caller can see. Returns how many that was, and the
/// position of the next.
pub(super) fn write_items(
    request: &Request<'_>,
    list: List,
    start: usize,
    out: &mut Writer,
) -> (usize, Option<usize>) {
    let (runtime, catalog) = (request.runtime, request.runtime.catalog(list));
    let (before, mut count) = (out.bytes.len(), 0);
    let from_start = catalog.items().iter().enumerate().skip(start);
    let mut shown = from_start.filter(|(_, item)| runtime.shows(item.entry, request.caller()));
    for (_, item) in shown.by_ref().take(runtime.context().limit(Limit::PageSize)) {
        out.next().bytes.append(item.rendered());
        count += 1;
    }
    catalog.cost.note_reply(out.bytes.len() - before, || request.holder());
    (count, shown.next().map(|(next, _)| next))
}
