//! One timeline of what has happened to the host.

use super::rows::{ROOM, fit};
use super::{fail, given};
use crate::changes::{Event, Kind, Timeline};
use crate::{clock, host, sort};
use mcplet::text::rfc3339;
use mcplet::{Result, Schema, tool};
use std::cmp::Reverse;
use std::collections::HashMap;

/// The most rows of one kind, so that an upgrade of 300 packages does not hide a boot.
const MAX_OF_A_KIND: usize = 25;

#[derive(Schema)]
pub struct Changes {
    host: &'static str,
    since: String,
    /// Newest first.
    events: Vec<Row>,
    notes: Vec<String>,
}

#[derive(Schema)]
struct Row {
    time: String,
    kind: Kind,
    what: String,
    /// How often it happened, if more than once.
    count: Option<u64>,
    /// When it first did.
    first: Option<String>,
}

/// What happened lately, newest first: boots and whether each followed a clean shutdown, OOM kills,
/// service and container deaths, package changes, and names of files under /etc whose content,
/// mode or owner changed.
#[tool(read_only, closed_world)]
pub fn recent_changes(
    /// An age such as 90m or 7d, or a time such as 2027-01-02T09:30:00Z. Default: 24h.
    since: Option<&str>,
) -> Result<Changes> {
    let since = clock::parse(given(since).unwrap_or("24h"), host::now()).map_err(fail)?;
    let Timeline { events, gaps: mut notes, .. } = Timeline::read(since);
    let mut events = merge_repeats(events);
    let (found, mut counts) = (events.len(), HashMap::new());
    events.retain(|row| {
        let count = counts.entry(row.kind).or_insert(0);
        *count += 1;
        *count <= MAX_OF_A_KIND
    });
    fit(&mut events, ROOM);
    if found > events.len() {
        let count = found - events.len();
        notes.push(format!(
            "{count} older events were left out; at most {MAX_OF_A_KIND} of a kind are shown"
        ));
    }
    Ok(Changes { host: host::name(), since: rfc3339(since), events, notes })
}

/// Newest first, with one row for all the rounds of a crash loop.
fn merge_repeats(mut events: Vec<Event>) -> Vec<Row> {
    sort::by_key(&mut events, |event| Reverse(event.time));
    let (mut rows, mut places) = (Vec::<Row>::new(), HashMap::new());
    for Event { time, kind, what } in events {
        let place = *places.entry(what.clone()).or_insert(rows.len());
        match rows.get_mut(place) {
            Some(row) if kind == Kind::Service => {
                (row.count, row.first) = (Some(row.count.unwrap_or(1) + 1), Some(rfc3339(time)));
            }
            _ => rows.push(Row { time: rfc3339(time), kind, what, count: None, first: None }),
        }
    }
    rows
}
