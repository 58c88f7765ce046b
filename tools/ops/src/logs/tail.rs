//! Choosing the last lines that match a query, in memory that does not grow with the log.

use super::syslog::Sender;
use crate::{clock, host, mask::mask, text};
use mcplet::Schema;
use mcplet::text::rfc3339;
use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// Characters shown of one line.
const MAX_SHOWN: usize = 1_000;
/// Bytes of one line that are looked at.
pub const MAX_LINE: usize = 16 << 10;
/// About how much of a log is looked at in one piece.
pub const BLOCK: usize = 256 << 10;
/// How many lines above a line with no stamp, such as part of a stack trace, its time is looked for.
const MAX_CONTINUATION: usize = 200;
/// How far into a line its level may stand.
const HEAD: usize = 160;
/// How long one call may search.
pub const SEARCH: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, Debug, PartialEq, Schema)]
pub enum Priority {
    Error,
    Warning,
}

impl Priority {
    /// Syslog's number for the mildest level that is wanted.
    pub fn level(self) -> u8 {
        match self {
            Self::Error => 3,
            Self::Warning => 4,
        }
    }
}

/// Which lines a caller wants.
#[derive(Clone, Debug)]
pub struct Query {
    pub wanted: usize,
    pub contains: String,
    pub since: Option<u64>,
    pub until: Option<u64>,
    pub priority: Option<Priority>,
    pub previous_boot: bool,
    /// Only the syslog lines that it sent.
    pub sender: Option<Sender>,
    pub deadline: Instant,
}

impl Query {
    pub fn new(wanted: usize, contains: &str) -> Self {
        Self {
            wanted,
            contains: contains.into(),
            since: None,
            until: None,
            priority: None,
            previous_boot: false,
            sender: None,
            deadline: Instant::now() + SEARCH,
        }
    }

    /// What is left to do when the source has itself chosen the boot, the times and the priority.
    pub fn text_only(&self) -> Self {
        Self { deadline: self.deadline, ..Self::new(self.wanted, &self.contains) }
    }

    pub fn covers(&self, time: u64) -> bool {
        self.since.is_none_or(|since| time >= since) && self.until.is_none_or(|until| time <= until)
    }

    pub fn has_period(&self) -> bool {
        self.since.is_some() || self.until.is_some()
    }
}

/// The lines of one source that match a query. The log is offered from its end backwards.
#[derive(Debug)]
pub struct Tail {
    query: Query,
    /// Where the lines came from.
    pub source: String,
    /// Newest first.
    pub lines: Vec<String>,
    /// How many lines were looked at.
    pub searched: u64,
    /// The source may leave out lines by their unmasked text, so `searched` could betray a secret.
    pub is_count_secret: bool,
    /// When the newest file last changed.
    pub modified: Option<u64>,
    /// When the part that is being offered last changed, which gives syslog's stamps their year.
    pub written: u64,
    /// Some of the log could not be searched; the notes say why.
    pub is_partial: bool,
    /// What a caller should know about these lines.
    pub notes: Vec<String>,
}

impl Tail {
    pub fn new(source: &str, query: &Query) -> Self {
        let (mut query, mut notes) = (query.clone(), Vec::new());
        if query.previous_boot {
            let boot = clock::boot_time();
            query.until = Some(query.until.map_or(boot, |until| until.min(boot)));
            notes.push(format!("these are the lines before this boot, at {}", rfc3339(boot)));
        }
        let (source, written) = (source.into(), host::now());
        Self {
            query,
            source,
            lines: Vec::new(),
            searched: 0,
            is_count_secret: false,
            modified: None,
            written,
            is_partial: false,
            notes,
        }
    }

    pub fn query(&self) -> &Query {
        &self.query
    }

    pub fn note(&mut self, note: impl Into<String>) {
        let note = note.into();
        if !self.notes.contains(&note) && self.notes.len() < 8 {
            self.notes.push(note);
        }
    }

    fn missing(&self) -> usize {
        self.query.wanted.saturating_sub(self.lines.len())
    }

    /// Whether a source that has more should go on. If time has run out, that is noted.
    pub fn wants_more(&mut self) -> bool {
        let is_late = self.missing() > 0 && Instant::now() >= self.query.deadline;
        if is_late {
            self.give_up();
        }
        self.missing() > 0 && !is_late
    }

    pub fn give_up(&mut self) {
        self.note_gap("time ran out before all of the log was searched; more lines may match");
    }

    pub fn note_gap(&mut self, why: impl Into<String>) {
        self.is_partial = true;
        self.note(why);
    }

    /// Offers whole lines, in their own order, that are older than all before.
    pub fn offer(&mut self, block: &[u8]) {
        let found = self.matches(block);
        self.lines.extend(found);
    }

    /// As many of the last matches in `block` as are missing, newest first.
    fn matches(&mut self, block: &[u8]) -> Vec<String> {
        let mut found = Vec::new();
        let block = block.strip_suffix(b"\n").unwrap_or(block);
        if block.is_empty() {
            return found;
        }
        self.searched += memchr::memchr_iter(b'\n', block).count() as u64 + 1;
        if self.query.has_period() && self.is_outside_period(block) {
            return found;
        }
        let sieve = Sieve::new(&self.query, block);
        let mut rest = block;
        while found.len() < self.missing()
            && let Some(hit) = sieve.last_hit(rest)
        {
            let start = memchr::memrchr(b'\n', &rest[..hit]).map_or(0, |at| at + 1);
            let end = memchr::memchr(b'\n', &rest[hit..]).map_or(rest.len(), |at| hit + at);
            found.extend(self.accept(&rest[start..end.min(start + MAX_LINE)], &rest[..end]));
            rest = &rest[..start.saturating_sub(1)];
        }
        found
    }

    /// The time of the last line of `lines`.
    fn last_time(&self, lines: &[u8]) -> Option<u64> {
        let mut lines = lines.rsplit(|&byte| byte == b'\n').take(MAX_CONTINUATION);
        lines.find_map(|line| clock::stamp(line, self.written))
    }

    /// Only a block is skipped, never the rest of the log: the clock of a board with no battery
    /// goes back at every boot.
    fn is_outside_period(&self, block: &[u8]) -> bool {
        let mut lines = block.split(|&byte| byte == b'\n').take(MAX_CONTINUATION);
        let first = lines.find_map(|line| clock::stamp(line, self.written));
        let (Some(first), Some(last)) = (first, self.last_time(block)) else { return false };
        first <= last
            && (self.query.since.is_some_and(|since| last < since)
                || self.query.until.is_some_and(|until| first > until))
    }

    /// `line` as it is shown, if it is wanted. `context` is the log up to its end.
    fn accept(&mut self, line: &[u8], context: &[u8]) -> Option<String> {
        if let Some(priority) = self.query.priority {
            let Some(level) = level(line) else {
                self.note(
                    "lines that name no level were left out; ask without priority to see them",
                );
                return None;
            };
            if level > priority.level() {
                return None;
            }
        }
        if self.query.has_period() {
            match self.last_time(context) {
                Some(time) if !self.query.covers(time) => return None,
                Some(_) => {}
                None => self.note("some lines show no time, and may be from outside the period"),
            }
        }
        let line = text::printable(String::from_utf8_lossy(line).trim_end());
        if self.query.sender.as_ref().is_some_and(|sender| !sender.sent(&line)) {
            return None;
        }
        // Masked first, or `contains` could spell a secret out letter by letter.
        let line = mask(&line);
        let is_wanted = !line.trim().is_empty() && text::mentions(&line, &self.query.contains);
        is_wanted.then(|| text::clipped(line.into(), MAX_SHOWN))
    }
}

/// The worst level that a line names, as syslog numbers it; 3 stands for all that are worse too.
/// Syslog may file a program's `ERROR` under `daemon.info`.
fn level(line: &[u8]) -> Option<u8> {
    let head = line[..line.len().min(HEAD)].to_ascii_lowercase();
    // The slash keeps `GET /error` and `/var/log/error.log` out.
    let words = head.split(|byte| !matches!(byte, b'a'..=b'z' | b'/'..=b'9' | b'_' | b'-'));
    let levels = words.filter_map(|word| match word {
        b"emerg" | b"alert" | b"crit" | b"critical" | b"fatal" | b"panic" | b"severe" | b"err"
        | b"error" => Some(3),
        b"warn" | b"warning" => Some(4),
        b"notice" | b"info" | b"debug" | b"trace" => Some(6),
        _ => None,
    });
    levels.min()
}

/// Finds the lines that may match, without visiting the others. It decides nothing: every line that
/// it finds goes to [`Tail::accept`].
struct Sieve {
    /// A piece of the wanted text that cleaning and masking cannot have made.
    word: Vec<u8>,
    /// The index of its byte that is the rarest in this log.
    rarest: usize,
}

impl Sieve {
    fn new(query: &Query, block: &[u8]) -> Self {
        let texts = [&*query.contains, query.sender.as_ref().map_or("", Sender::common_text)];
        let words = texts.into_iter().flat_map(|text| text.split([' ', '*', '\u{fffd}']));
        let word =
            words.max_by_key(|word| word.len()).unwrap_or("").to_ascii_lowercase().into_bytes();
        let mut counts = [0u16; 256];
        for byte in block.iter().take(2_048) {
            counts[usize::from(byte.to_ascii_lowercase())] += 1;
        }
        let rarest = (0..word.len()).min_by_key(|&at| counts[usize::from(word[at])]).unwrap_or(0);
        Self { word, rarest }
    }

    /// A place in the last line that may match. A colour code may stand inside the word.
    fn last_hit(&self, lines: &[u8]) -> Option<usize> {
        let Some(&byte) = self.word.get(self.rarest) else {
            return (!lines.is_empty()).then_some(lines.len());
        };
        memchr::memrchr3_iter(byte, byte.to_ascii_uppercase(), 0x1b, lines).find(|&at| {
            let word =
                at.checked_sub(self.rarest).and_then(|at| lines.get(at..at + self.word.len()));
            lines[at] == 0x1b || word.is_some_and(|word| word.eq_ignore_ascii_case(&self.word))
        })
    }
}

/// Cuts a stream into blocks of whole lines.
#[derive(Debug, Default)]
pub struct Blocks {
    /// The start of a line whose end has not come yet.
    unfinished: Vec<u8>,
}

impl Blocks {
    /// The lines that `bytes` complete.
    pub fn push(&mut self, bytes: &[u8]) -> Vec<u8> {
        let (lines, rest) = bytes.split_at(memchr::memrchr(b'\n', bytes).map_or(0, |at| at + 1));
        let mut block = Vec::new();
        if !lines.is_empty() {
            block = std::mem::take(&mut self.unfinished);
            block.extend_from_slice(lines);
        }
        let room = MAX_LINE.saturating_sub(self.unfinished.len());
        self.unfinished.extend_from_slice(&rest[..rest.len().min(room)]);
        block
    }
}

/// Offers a [`Tail`] a part of a log that can only be read from its start.
#[derive(Debug)]
pub struct Forward<'a> {
    tail: &'a mut Tail,
    blocks: Blocks,
    /// Oldest first.
    kept: VecDeque<String>,
}

impl<'a> Forward<'a> {
    pub fn new(tail: &'a mut Tail) -> Self {
        Self { tail, blocks: Blocks::default(), kept: VecDeque::new() }
    }

    /// Takes the next bytes, and says whether there is time for more.
    pub fn push(&mut self, bytes: &[u8]) -> bool {
        self.kept.extend(self.tail.matches(&self.blocks.push(bytes)).into_iter().rev());
        self.kept.drain(..self.kept.len().saturating_sub(self.tail.missing()));
        self.tail.wants_more()
    }

    pub fn finish(mut self) {
        if !self.blocks.unfinished.is_empty() {
            self.push(b"\n");
        }
        self.tail.lines.extend(self.kept.into_iter().rev());
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn found(log: &str, query: &Query) -> Tail {
        let mut tail = Tail::new("test", query);
        tail.offer(log.as_bytes());
        tail.lines.reverse();
        tail
    }

    #[test]
    fn text_is_found_as_it_is_shown_and_a_secret_cannot_be_guessed() {
        let log = "\x1b[31mERR\x1b[0mOR:\tdisk\nGET /?token=hunter2 ok\n";
        assert_eq!(found(log, &Query::new(9, "error: Disk")).lines, ["ERROR: disk"]);
        assert_eq!(found(log, &Query::new(9, "token=*")).lines, ["GET /?token=*** ok"]);
        assert_eq!(found(log, &Query::new(9, "token=h")).lines, [""; 0]);
    }

    #[test]
    fn a_line_without_a_stamp_has_the_time_of_the_one_above() {
        let log = "1970-01-01T00:00:10Z a\n  at a\n1970-01-01T00:00:20Z b\n  at b\n1970-01-01T00:00:30Z c";
        let query = Query { since: Some(20), until: Some(29), ..Query::new(9, "") };
        assert_eq!(found(log, &query).lines, ["1970-01-01T00:00:20Z b", "  at b"]);
        let undated = found("no time here", &query);
        assert_eq!((undated.lines.len(), undated.notes.len()), (1, 1));
    }

    #[test]
    fn a_priority_keeps_the_lines_that_name_it_or_worse_and_says_what_it_could_not_judge() {
        let log = "[emerg] a\ndaemon.warn b\ndaemon.info c: ERROR\nlevel=info d\nGET /error";
        let at = |priority| found(log, &Query { priority: Some(priority), ..Query::new(9, "") });
        assert_eq!(at(Priority::Error).lines, ["[emerg] a", "daemon.info c: ERROR"]);
        assert_eq!(at(Priority::Warning).lines.len(), 3);
        assert!(at(Priority::Error).notes[0].contains("name no level"));
    }
}
