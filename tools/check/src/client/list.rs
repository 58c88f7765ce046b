//! Fetching every page of a list, within bounds.

use std::time::Instant;

use mcplet::json::{Json, JsonBuf};

use super::{Client, Failure};
use crate::link::{Loss, MAX_MESSAGE};

/// The most pages that Claude Code reads.
pub const MAX_PAGES: usize = 64;

/// The pages of a list, and why there are no more.
pub struct Listing {
    /// The member of each page that holds the entries.
    key: &'static str,
    pub pages: Vec<JsonBuf>,
    pub end: ListEnd,
}

pub enum ListEnd {
    Complete,
    RepeatedCursor(String),
    TooManyPages,
    Failed(Failure),
}

impl Listing {
    pub fn entries(&self) -> impl Iterator<Item = Json<'_>> {
        self.entries_in_first(self.pages.len())
    }

    pub fn entries_in_first(&self, pages: usize) -> impl Iterator<Item = Json<'_>> {
        let pages = self.pages.iter().take(pages);
        pages.filter_map(|page| page.json().get(self.key)).flat_map(Json::items)
    }
}

impl Client<'_> {
    pub fn list_tools(&mut self) -> Listing {
        self.list("tools/list", "tools")
    }

    /// Follows the cursors of a list. The timeout and the size limit cover all the pages.
    pub fn list(&mut self, method: &str, key: &'static str) -> Listing {
        let (start, mut size) = (Instant::now(), 0);
        let (mut pages, mut cursors) = (Vec::new(), Vec::<String>::new());
        let end = loop {
            let mut request = self.request(method);
            if let Some(cursor) = cursors.last() {
                request = request.text("cursor", cursor);
            }
            let left = self.timeout.saturating_sub(start.elapsed());
            let page = match self.send_within(&request, left).outcome {
                Ok(page) => page,
                Err(failure) => break ListEnd::Failed(failure),
            };
            let cursor = page.json().get("nextCursor").and_then(Json::as_str).map(String::from);
            if let Some(cursor) = cursor.as_ref().filter(|cursor| cursors.contains(cursor)) {
                break ListEnd::RepeatedCursor(cursor.clone());
            }
            size += page.json().raw().len();
            pages.push(page);
            match cursor {
                _ if size > MAX_MESSAGE => break ListEnd::Failed(Loss::too_long().into()),
                None => break ListEnd::Complete,
                Some(_) if pages.len() == MAX_PAGES => break ListEnd::TooManyPages,
                Some(cursor) => cursors.push(cursor),
            }
        };
        Listing { key, pages, end }
    }
}
