//! Fetching every page of the tool list, within bounds.

use std::time::Instant;

use mcplet::json::{Json, JsonBuf};

use super::{Client, Failure};
use crate::link::{Loss, MAX_MESSAGE};

/// The pages that Claude Code reads.
pub const MAX_PAGES: usize = 64;

/// The pages of a tool list, and why there are no more.
pub struct Listing {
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
    pub fn tools(&self) -> impl Iterator<Item = Json<'_>> {
        self.pages.iter().filter_map(|page| page.json().get("tools")).flat_map(Json::items)
    }
}

impl Client<'_> {
    /// Follows the cursors of `tools/list`. The timeout and the size limit cover all the pages.
    pub fn list(&mut self) -> Listing {
        let (start, mut size) = (Instant::now(), 0);
        let (mut pages, mut cursors) = (Vec::new(), Vec::<String>::new());
        let end = loop {
            let mut request = self.request("tools/list");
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
                _ if size > MAX_MESSAGE => break ListEnd::Failed(Loss::TooLong.into()),
                None => break ListEnd::Complete,
                Some(_) if pages.len() == MAX_PAGES => break ListEnd::TooManyPages,
                Some(cursor) => cursors.push(cursor),
            }
        };
        Listing { pages, end }
    }
}
