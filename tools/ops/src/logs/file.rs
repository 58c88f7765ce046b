//! A log file and its rotations. A plain file is read backwards, so its size does not matter.

use super::tail::{BLOCK, Forward, MAX_LINE, SEARCH};
use super::{Query, Tail, gzip};
use crate::host::beneath::{self, Found};
use crate::text::Quoted;
use crate::{deadline, sort};
use std::cmp::Reverse;
use std::fs::File;
use std::io::{self, BufReader, ErrorKind};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;

/// The endings that a rotated file may get when it is compressed.
const COMPRESSED: [&str; 5] = [".gz", ".xz", ".zst", ".bz2", ".lz4"];
/// How the formats other than gzip start.
const UNREADABLE: [&[u8]; 4] = [b"\xfd7zXZ", b"\x28\xb5\x2f\xfd", b"BZh9", b"\x04\x22\x4d\x18"];

/// The last lines of the file at `path`, and then of its rotations. The error is a sentence.
pub fn read(path: &str, query: &Query) -> Result<Tail, String> {
    let tail = Tail::new(path, query);
    let job = move || read_with_rotations(tail);
    let read = deadline::within(path, SEARCH + deadline::FILE_SYSTEM, job);
    read.map_err(|error| format!("cannot read {}: {error}", Quoted(path)))
}

fn read_with_rotations(mut tail: Tail) -> io::Result<Tail> {
    let path = tail.source.clone();
    let current = read_one(&path, &mut tail);
    if current.is_ok() && !tail.wants_more() {
        return Ok(tail);
    }
    let rotations = rotations(&path);
    match current {
        Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
        Err(error) if !rotations.as_ref().is_ok_and(|found| !found.is_empty()) => {
            return Err(error);
        }
        Err(_) => tail.note("the file itself does not exist now"),
        Ok(()) => {}
    }
    let rotations = rotations.unwrap_or_else(|error| {
        tail.note_gap(format!("could not look for rotated files: {error}"));
        Vec::new()
    });
    let mut oldest = None;
    for rotation in &rotations {
        if !tail.wants_more() {
            break;
        }
        let name = Quoted(rotation.rsplit('/').next().unwrap_or_default());
        match read_one(rotation, &mut tail) {
            Ok(()) => oldest = Some(name),
            Err(error) => tail.note_gap(format!("could not search all of {name}: {error}")),
        }
    }
    if let Some(name) = oldest {
        tail.note(format!("the log was rotated; searched back to {name}"));
    }
    Ok(tail)
}

fn read_one(path: &str, tail: &mut Tail) -> io::Result<()> {
    let file = open(Path::new(path))?;
    let metadata = file.metadata()?;
    tail.written = metadata.mtime().max(0) as u64;
    tail.modified.get_or_insert(tail.written);
    if tail.query().since.is_some_and(|since| tail.written < since) {
        return Ok(());
    }
    let mut start = [0; 6];
    file.read_at(&mut start, 0)?;
    if start.starts_with(&gzip::MAGIC) {
        let mut forward = Forward::new(tail);
        let mut input = BufReader::with_capacity(BLOCK / 4, file);
        let read = gzip::read(&mut input, &mut |bytes| forward.push(bytes));
        forward.finish();
        read
    } else if UNREADABLE.iter().any(|magic| start.starts_with(magic)) {
        Err(io::Error::other("it is compressed, and not with gzip"))
    } else {
        read_backwards(&file, metadata.len(), tail)
    }
}

fn read_backwards(file: &File, mut position: u64, tail: &mut Tail) -> io::Result<()> {
    // The end of a line whose start has not been read yet.
    let mut unfinished = Vec::new();
    while position > 0 && tail.wants_more() {
        let mut block = vec![0; position.min(BLOCK as u64) as usize];
        position -= block.len() as u64;
        // If the log is truncated meanwhile, the zeros left here are not printable.
        file.read_at(&mut block, position)?;
        block.append(&mut unfinished);
        let whole = match position {
            0 => 0,
            _ => memchr::memchr(b'\n', &block).map_or(block.len(), |at| at + 1),
        };
        tail.offer(&block[whole..]);
        unfinished.extend_from_slice(&block[..whole.min(MAX_LINE)]);
    }
    Ok(())
}

/// A service that may write to its log directory could otherwise point this server at any file. So
/// the file is never a symbolic link, and a link above it must be root's or this account's.
fn open(path: &Path) -> io::Result<File> {
    let (Some(directory), Some(name)) = (path.parent(), path.file_name()) else {
        return Err(ErrorKind::InvalidInput.into());
    };
    let real = beneath::trusted_root(directory)?.join(name);
    let found = Found::at(&real)?;
    if found.path != real {
        Err(io::Error::other("symbolic links are not followed"))
    } else if !found.metadata.is_file() {
        Err(io::Error::other("it is not a regular file"))
    } else {
        File::open(found.pinned())
    }
}

/// Whether the file at `path` is the log at `log`, or one of its rotations.
pub fn belongs_to(path: &str, log: &str) -> bool {
    path == log || rotation_mark(path, log).is_some()
}

/// What a rotation adds to its log's name, without the ending of its compression: `2` for
/// `error.log.2.gz`, a date, or the label that svlogd gives the files beside `current`.
fn rotation_mark<'a>(path: &'a str, log: &str) -> Option<&'a str> {
    let svlogd =
        log.strip_suffix("/current").and_then(|at| path.strip_prefix(at)?.strip_prefix("/@"));
    if let Some(label) = svlogd {
        let label = label.strip_suffix(".s").or_else(|| label.strip_suffix(".u"))?;
        return label.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some(label);
    }
    let added = path.strip_prefix(log)?;
    let added = COMPRESSED.iter().find_map(|ending| added.strip_suffix(ending)).unwrap_or(added);
    let is_numeric =
        |mark: &str| mark.bytes().all(|byte| byte.is_ascii_digit() || b"-_".contains(&byte));
    match added.split_at_checked(1)? {
        (".", mark) if mark == "old" || !mark.is_empty() && is_numeric(mark) => Some(mark),
        // `app-2` is another program's log; `app-20270102` is this one's.
        ("-", mark) if mark.len() >= 8 && is_numeric(mark) => Some(mark),
        _ => None,
    }
}

/// Newest first.
fn rotations(log: &str) -> io::Result<Vec<String>> {
    let (directory, _) = log.rsplit_once('/').unwrap_or_default();
    let mut found = Vec::new();
    for entry in std::fs::read_dir(format!("{directory}/"))? {
        let entry = entry?;
        let path = format!("{directory}/{}", entry.file_name().to_string_lossy());
        if let Some(mark) = rotation_mark(&path, log) {
            // A count grows with age. Dates and labels sort as text, but not against each other.
            let count = mark.parse::<u16>().ok();
            let modified = entry.metadata().map_or(0, |file| file.mtime());
            found.push((count, Reverse(modified), Reverse(path)));
        }
    }
    sort::by(&mut found, Ord::cmp);
    Ok(found.into_iter().map(|(_, _, Reverse(path))| path).collect())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;
    use std::process::Command;
    use std::time::{Duration, Instant};

    fn patient(wanted: usize, contains: &str) -> Query {
        Query {
            deadline: Instant::now() + Duration::from_secs(600),
            ..Query::new(wanted, contains)
        }
    }

    fn search(path: &Path, query: &Query) -> io::Result<Tail> {
        read_with_rotations(Tail::new(path.to_str().unwrap(), query))
    }

    fn compress(path: &Path) {
        assert!(Command::new("gzip").arg("-f").arg(path).status().unwrap().success());
    }

    #[test]
    fn reading_backwards_and_through_gzip_agree_with_reading_forwards() {
        let mut random = fastrand::Rng::with_seed(3);
        let directory = tempfile::tempdir().unwrap();
        let [plain, packed] = ["log", "log.gz"].map(|name| directory.path().join(name));
        for _ in 0..12 {
            let lines: Vec<String> = (0..random.usize(..50))
                .map(|index| {
                    let longest = [40, 40, 900, 9_000, BLOCK][random.usize(..5)];
                    format!("{index} {}", "é".repeat(random.usize(1..longest)))
                })
                .collect();
            let ending = ["\n", "\r\n"][random.usize(..2)];
            std::fs::write(&plain, lines.join(ending) + ["", ending][random.usize(..2)]).unwrap();
            let query = patient(random.usize(1..60), ["", "3"][random.usize(..2)]);
            let expected: Vec<String> = (lines.into_iter().rev())
                .filter(|line| line.contains(&query.contains))
                .take(query.wanted)
                .map(|line| text::clipped(line, 1_000))
                .collect();
            assert_eq!(search(&plain, &query).unwrap().lines, expected);
            compress(&plain);
            assert_eq!(search(&packed, &query).unwrap().lines, expected);
        }
    }

    #[test]
    fn the_end_of_a_file_over_4_gib_is_read_and_a_search_that_runs_out_of_time_says_so() {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().write_all_at(b"\nan ERROR \xff\nfine\n", 5 << 30).unwrap();
        assert_eq!(search(file.path(), &patient(1, "error")).unwrap().lines, ["an ERROR \u{fffd}"]);
        let late = Query { deadline: Instant::now(), ..Query::new(9, "error") };
        assert!(search(file.path(), &late).unwrap().notes[0].contains("time ran out"));
    }

    #[test]
    fn rotations_are_read_in_order_and_those_that_cannot_be_are_named() {
        let directory = tempfile::tempdir().unwrap();
        let at = |name: &str| directory.path().join(name);
        for name in ["log.10", "log", "log.2", "log.1", "log.3", "log-2", "logins", "secret"] {
            std::fs::write(at(name), format!("{name}\n")).unwrap();
        }
        compress(&at("log.2"));
        compress(&at("log.3"));
        let member = std::fs::read(at("log.2.gz")).unwrap();
        std::fs::write(at("log.2.gz"), member.repeat(2)).unwrap();
        File::options().write(true).open(at("log.3.gz")).unwrap().set_len(17).unwrap();
        std::fs::write(at("log.4.zst"), UNREADABLE[1]).unwrap();
        std::os::unix::fs::symlink(at("secret"), at("log.5")).unwrap();

        let tail = search(&at("log"), &patient(9, "")).unwrap();
        assert_eq!(tail.lines, ["log", "log.1", "log.2", "log.2", "log.10"]);
        for (note, words) in
            tail.notes.iter().zip(["cut short", "not with gzip", "links", "log.10"])
        {
            assert!(note.contains(words), "{note}");
        }
        assert_eq!(tail.notes.len(), 4);
    }

    #[test]
    fn no_other_file_passes_for_a_rotation() {
        for rotation in ["/l/a.1", "/l/a.2.gz", "/l/a-20270102.gz", "/l/a.2027-01-02", "/l/a.old"] {
            assert!(belongs_to(rotation, "/l/a"), "{rotation}");
        }
        for other in ["/l/ab", "/l/a-2", "/l/a.", "/l/a.key", "/l/a.1/../b", "/l/a/1", "/l/a.1/"] {
            assert!(!belongs_to(other, "/l/a"), "{other}");
        }
        assert!(belongs_to("/l/@4001.s", "/l/current") && !belongs_to("/l/@/../b.s", "/l/current"));
    }
}
