//! systemd's journal, through `journalctl`.

use super::tail::Blocks;
use super::{Query, Tail, grep};
use crate::service::Result;
use crate::service::program::{self, End, Output, Program, Stderr};

/// Stands between the lines of two boots.
const REBOOT: &str = "-- the host booted here --";
/// In the remark that `journalctl` makes about a damaged file, before it goes on without it.
const SKIPPED: &str = "ignoring file";

/// Like [`read`], for a caller's text among entries that may be very many.
pub fn search(source: &str, filter: &[&str], query: &Query) -> Result<Tail> {
    // `--grep` needs PCRE2, which a system may lack. Any other failure comes again, and is reported.
    let mut tail =
        read_matching(source, filter, query).map_or_else(|| read(source, filter, query), Ok)?;
    // Which of the two ways was taken must not show either.
    tail.is_count_secret = !query.contains.is_empty();
    Ok(tail)
}

/// Has `journalctl` leave out entries that cannot match.
fn read_matching(source: &str, filter: &[&str], query: &Query) -> Option<Tail> {
    let words = Some(grep::words(&query.contains)).filter(|words| !words.is_empty())?;
    // A few matches would wait in journalctl's buffer, and be lost if time ran out.
    let (stdbuf, journalctl) = (Program::find("stdbuf").ok()?, Program::find("journalctl").ok()?);
    let mut others = String::from(REBOOT);
    for field in grep::PREFIX_FIELDS {
        others +=
            program::ask(&[journalctl.path(), "--all", "--field", field]).ok()?.checked().ok()?;
        // Once no word is left, the other fields need not be asked for.
        grep::pattern(&words, &others)?;
    }
    let command =
        [stdbuf.path(), "-oL", journalctl.path(), "--grep", &grep::pattern(&words, &others)?];
    let (tail, end, mut output) = run(&command, source, filter, query).ok()?;
    // As grep does, it exits with 1 when nothing matched.
    if output.code == Some(1) && output.stderr.lines().all(|line| line.contains(SKIPPED)) {
        output.code = Some(0);
    }
    check(end, &output).ok().map(|()| tail)
}

/// The last entries that `filter`, which is arguments of `journalctl`, selects.
pub fn read(source: &str, filter: &[&str], query: &Query) -> Result<Tail> {
    let (tail, end, output) = run(&[Program::find("journalctl")?.path()], source, filter, query)?;
    check(end, &output).map(|()| tail)
}

/// `start` is the first words of the command.
fn run(
    start: &[&str],
    source: &str,
    filter: &[&str],
    query: &Query,
) -> Result<(Tail, End, Output)> {
    let options = [
        query.since.map(|time| format!("--since=@{time}")),
        query.until.map(|time| format!("--until=@{time}.999999")),
        query.priority.map(|priority| format!("--priority={}", priority.level())),
        query.previous_boot.then(|| "--boot=-1".into()),
        // With `--since`, some versions count these from the old end.
        (query.contains.is_empty() && query.since.is_none())
            .then(|| format!("--lines={}", query.wanted)),
    ];
    let mut command = [start, &["--reverse", "--all", "--utc", "--output=short-iso"]].concat();
    command.extend(options.iter().flatten().map(String::as_str));
    command.extend(filter);

    let mut entries = Entries::new(Tail::new(source, &query.text_only()));
    let (end, output) =
        program::stream(&command, Stderr::Remarks, &mut |bytes| entries.push(bytes))?;
    let mut tail = entries.finish();
    if end == End::Late {
        tail.give_up();
    }
    if output.stderr.contains(SKIPPED) {
        tail.note("a file of the journal is damaged and was not read");
    }
    if query.priority.is_some() {
        tail.note(
            "what a service prints is filed as info whatever it says; try without priority too",
        );
    }
    Ok((tail, end, output))
}

/// Fails unless `journalctl` could read the whole journal.
pub fn check(end: End, output: &Output) -> Result<()> {
    // With a journal of its own to read, it succeeds and shows nothing of the system's.
    let said = |words| output.stderr.contains(words);
    if said("You are currently not seeing") || said("insufficient permissions") {
        Err("this account may not read the journal; add it to systemd-journal".into())
    } else if said("No journal files were found") {
        Err("there is no journal: systemd-journald is not running, or stores nothing".into())
    } else if said("specified boot") || said("Specifying boot ID") || said("No such boot") {
        Err("the journal holds no earlier boot; it is kept across boots only if /var/log/journal exists".into())
    } else if matches!(end, End::Exited(_)) {
        output.checked().map(drop)
    } else {
        Ok(())
    }
}

/// Entries come newest first, but the indented lines of one entry come in order.
struct Entries {
    tail: Tail,
    blocks: Blocks,
    entry: Vec<u8>,
}

impl Entries {
    fn new(tail: Tail) -> Self {
        Self { tail, blocks: Blocks::default(), entry: Vec::new() }
    }

    fn push(&mut self, bytes: &[u8]) -> bool {
        let mut entries = Vec::new();
        for line in self.blocks.push(bytes).split_inclusive(|&byte| byte == b'\n') {
            if !line.starts_with(b" ") {
                entries.push(std::mem::take(&mut self.entry));
            }
            if line.starts_with(b"-- Boot ") || line.starts_with(b"-- Reboot ") {
                self.entry = [REBOOT, "\n"].concat().into();
            } else if !line.starts_with(b"-- ") && self.entry.len() < super::tail::BLOCK {
                self.entry.extend_from_slice(line);
            }
        }
        entries.reverse();
        self.tail.offer(&entries.concat());
        self.tail.wants_more()
    }

    fn finish(mut self) -> Tail {
        self.tail.offer(&self.entry);
        self.tail
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::service::recorded;

    fn lines(output: &str, contains: &str) -> Vec<String> {
        let mut entries = Entries::new(Tail::new("", &Query::new(50, contains)));
        assert!(output.as_bytes().chunks(7).all(|bytes| entries.push(bytes)));
        entries.finish().lines
    }

    #[test]
    fn the_journal_is_read_newest_first_with_its_boots_marked() {
        let said = lines(&recorded("systemd/journal").stdout, "said");
        let ends: Vec<_> = said.iter().flat_map(|line| line.rsplit(' ').next()).collect();
        assert_eq!(ends, ["second", "first"]);
        let boots = lines("c\n-- Boot 12ab --\na\n  b\n-- No entries --\n", "");
        assert_eq!(boots, ["c", "-- the host booted here --", "  b", "a"]);
    }

    #[test]
    fn a_journal_that_cannot_be_read_is_not_an_empty_one() {
        for (case, words) in [("denied", "systemd-journal"), ("absent", "there is no journal")] {
            let output = recorded(&format!("systemd/journal-{case}"));
            assert!(check(End::Exited(output.code), &output).unwrap_err().contains(words));
        }
    }
}
