//! What has happened to this host lately. Only names, times and codes leave these modules, never a
//! log's own text or a file's content, so they need no allowance.

mod boots;
mod deaths;
mod etc;
mod packages;

use crate::logs::{Query, Tail};
use crate::service::Result;
use crate::{clock, host, text};
use mcplet::Schema;

/// How many lines of one log are taken.
const MAX_LINES: usize = 2_000;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Schema)]
pub enum Kind {
    Boot,
    OomKill,
    Service,
    Package,
    File,
}

#[derive(Debug)]
pub struct Event {
    pub time: u64,
    pub kind: Kind,
    pub what: String,
}

/// The events since a time, in no order.
#[derive(Debug, Default)]
pub struct Timeline {
    since: u64,
    pub events: Vec<Event>,
    /// What could not be looked at, so that its absence is not read as proof.
    pub gaps: Vec<String>,
}

type Source = fn(&mut Timeline) -> Result<()>;

impl Timeline {
    pub fn read(since: u64) -> Self {
        let sources: [(&str, Source); 6] = [
            ("boots", boots::read),
            ("OOM kills", deaths::oom_kills),
            ("service deaths", deaths::services),
            ("container deaths", deaths::containers),
            ("package changes", packages::read),
            ("files under /etc", etc::read),
        ];
        let mut timeline = Self { since, ..Self::default() };
        for (subject, read) in sources {
            if let Err(why) = read(&mut timeline) {
                timeline.gaps.push(format!("{subject} may be missing: {why}"));
            }
        }
        timeline
    }

    fn add(&mut self, time: u64, kind: Kind, what: &str) {
        if time >= self.since {
            self.events.push(Event { time, kind, what: text::excerpt(what, 200) });
        }
    }

    /// Adds what `describe` makes of each line. Fails if there may be more lines than `tail` has.
    fn add_lines(
        &mut self,
        tail: &Tail,
        kind: Kind,
        describe: fn(&str) -> Option<String>,
    ) -> Result<()> {
        for line in &tail.lines {
            if let (Some(time), Some(what)) =
                (clock::stamp(line.as_bytes(), host::now()), describe(line))
            {
                self.add(time, kind, &what);
            }
        }
        if tail.lines.len() >= MAX_LINES {
            return Err(format!("only the last {MAX_LINES} lines of {} were read", tail.source));
        }
        if tail.is_partial {
            Err(format!("not all of {} could be searched", tail.source))
        } else {
            Ok(())
        }
    }

    fn query(&self, contains: &str) -> Query {
        Query { since: Some(self.since), ..Query::new(MAX_LINES, contains) }
    }
}
