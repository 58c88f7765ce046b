//! The four list methods, and their pages.

use std::time::Duration;

use super::{Handled, Request, Runtime};
use crate::entry::{Cache, List};
use crate::json::{Json, Writer};
use crate::limits::Limit;
use crate::rpc::Fault;

/// How long a client may keep a list that never changes, unless the author says.
const FRESH_FOR: Duration = Duration::from_secs(60);

impl Runtime {
    pub(super) fn list_cache(&self) -> Cache {
        self.server.list_cache.unwrap_or_else(|| {
            let fresh_for = if self.server.list_changes { Duration::ZERO } else { FRESH_FOR };
            Cache { public: !self.context.settings.authenticated, ..Cache::private(fresh_for) }
        })
    }
}

impl Request<'_, '_> {
    /// A cursor is the position of the next entry in the registry, so switching entries between
    /// two pages neither repeats nor skips the others.
    pub(super) fn list(&self, list: List, out: &mut Writer) -> Result<Handled, Fault> {
        let runtime = self.runtime;
        let items = &runtime.catalog(list).items;
        let position = |cursor: Json<'_>| match &*cursor.as_str()? {
            "" => Some(0),
            text => Json::parse_text(text).ok()?.as_u64().filter(|&at| at < items.len() as u64),
        };
        let start = self.message.param("cursor")?.map_or(Some(0), position);
        let start =
            start.ok_or_else(|| Fault::params(&["this server did not give that cursor"]))?;

        let mut cache = runtime.list_cache();
        cache.public &= items.iter().all(|item| item.entry.visible.is_none());
        let mut members = |out: &mut Writer| {
            let from_start = (0..).zip(items).skip(start as usize);
            let mut shown =
                from_start.filter(|(_, item)| runtime.shows(item.entry, self.peer.caller()));
            out.key(if list == List::Templates { "resourceTemplates" } else { list.family() });
            out.open_array();
            for (_, item) in shown.by_ref().take(runtime.context.limit(Limit::PageSize)) {
                out.next().bytes.append(item.rendered());
            }
            out.close_array();
            if let Some((next, _)) = shown.next() {
                out.key("nextCursor").byte(b'"').digits(next).byte(b'"');
            }
        };
        self.reply(Some(cache), &mut members, out)
    }
}
