//! `resources/list` on a server whose templates list their resources at request time.
//!
//! The declared resources come first, and then each template's in turn. A page runs at most one
//! function, since each is a call with its own hooks, scopes and share of the server.

use std::sync::Arc;

use super::catalog::Item;
use super::exchange::{Handled, Outbox};
use super::lists;
use super::request::Request;
use super::resources::find;
use super::run::{Function, run};
use super::runtime::Runtime;
use crate::call::{Call, Job, Principal, Reply};
use crate::entry::{Cache, Entry, List, Lister, Page, Resume};
use crate::error::Result;
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::rpc::Fault;

/// A place among the listed resources: the position of a template, and one within its list.
struct Cursor(usize, Resume);

impl Cursor {
    /// `TEMPLATE.SKIP`, and then `.` and the function's own cursor if it has given one.
    fn read(text: &str) -> Option<Cursor> {
        let mut parts = text.splitn(3, '.');
        let (template, skip) = (parts.next()?.parse().ok()?, parts.next()?.parse().ok()?);
        Some(Cursor(template, (parts.next().map(String::from), skip)))
    }

    fn text(&self) -> String {
        match self {
            Cursor(template, (None, skip)) => format!("{template}.{skip}"),
            Cursor(template, (Some(own), skip)) => format!("{template}.{skip}.{own}"),
        }
    }
}

/// The first template from position `from` on that lists resources to this caller. A name can be
/// as secret as the contents, so one who may not read them is not shown them.
fn next_lister<'a>(
    runtime: &'a Runtime,
    caller: Option<&Principal>,
    from: usize,
) -> Option<(usize, &'a Item, Lister)> {
    let templates = runtime.catalog(List::Templates).items().iter().enumerate().skip(from);
    templates.filter_map(|(position, item)| Some((position, item, item.entry.lister?))).find(
        |(_, Item { entry, .. }, _)| {
            runtime.shows(entry, caller) && entry.authorize(caller).is_ok()
        },
    )
}

/// The cursor of that template's first resource.
fn start_of_next(runtime: &Runtime, caller: Option<&Principal>, from: usize) -> Option<Cursor> {
    next_lister(runtime, caller, from).map(|(position, ..)| Cursor(position, (None, 0)))
}

pub(super) fn list(request: &Request<'_>, out: &mut Outbox) -> Result<Handled, Fault> {
    let (runtime, caller) = (request.runtime, request.caller());
    let templates = runtime.catalog(List::Templates).items();
    if templates.iter().all(|item| item.entry.lister.is_none()) {
        return lists::list(request, List::Resources, out);
    }
    let given = request.message.param("cursor")?.and_then(Json::as_str);
    let (mut items, mut room) = (Writer::new(), runtime.context().limit(Limit::PageSize));
    let Cursor(from, resume) = match given.and_then(|text| Cursor::read(&text)) {
        Some(cursor) if cursor.0 < templates.len() => cursor,
        _ => {
            let start = lists::admit_page(request, List::Resources)?;
            let (count, next) = lists::write_items(request, List::Resources, start, &mut items);
            if count == room {
                let listed = || start_of_next(runtime, caller, 0).as_ref().map(Cursor::text);
                let next = next.map(|next| next.to_string()).or_else(listed);
                return Ok(reply(request, &items, next, out));
            }
            room -= count;
            Cursor(0, (None, 0))
        }
    };
    let Some((position, item, lister)) = next_lister(runtime, caller, from) else {
        return Ok(reply(request, &items, None, out));
    };
    // The cursor's template may have been switched off since, and its place means nothing to another.
    let resume = if position == from { resume } else { (None, 0) };
    let page = Page::new(item.entry.key, resume, room);
    let listing = Listing { runtime: runtime.clone(), position, lister, page, items };
    let function = Function {
        start: |entry: &'static Entry, call: Call, _| {
            Job::new(None, async move { listing.run(entry, &call) })
        },
        may_block: true,
        cost: item.listing_cost.as_ref().unwrap_or(&item.cost),
        variables: Some("{}"),
        list: List::Prompts,
        cache: Some(|_| Cache::NONE),
    };
    run(request, item.entry, function, out)
}

fn write_page(items: &Writer, next: Option<&str>, out: &mut Writer) {
    out.key("resources").open_array().append(items).close_array();
    out.text_member("nextCursor", next.unwrap_or_default());
}

/// Replies with a page that no function adds to. Even so, its cursor depends on the caller.
fn reply(request: &Request<'_>, items: &Writer, next: Option<String>, out: &mut Outbox) -> Handled {
    request.reply(Some(Cache::NONE), &|out| write_page(items, next.as_deref(), out), out)
}

/// One run of a template's function.
struct Listing {
    runtime: Arc<Runtime>,
    /// Among the templates.
    position: usize,
    lister: Lister,
    page: Page,
    /// The declared resources that open the page.
    items: Writer,
}

impl Listing {
    fn run(mut self, template: &Entry, call: &Call) -> Result<Reply> {
        (self.lister)(call, &mut self.page)?;
        let (runtime, caller) = (&*self.runtime, call.principal());
        let (listed, resume) = self.page.finish();
        for resource in listed {
            // A more particular entry may hide this one, or be listed already at its URI.
            if let Ok(Some((item, _))) = find(runtime, caller, &resource.uri)
                && item.entry.list == List::Templates
            {
                resource.write(template.mime_type, &mut self.items);
            }
        }
        let next = resume.map(|resume| Cursor(self.position, resume));
        let next = next.or_else(|| start_of_next(runtime, caller, self.position + 1));
        let mut reply = Reply::default();
        write_page(&self.items, next.as_ref().map(Cursor::text).as_deref(), &mut reply.members);
        Ok(reply)
    }
}
