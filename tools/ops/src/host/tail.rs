//! The last lines of a log. A file is read backwards, so its size does not matter.

use super::files;
use crate::text;
use rustix::fs::{FileType, OFlags};
use rustix::io::Errno;
use std::io;

/// How far from its end a file is searched.
pub const MAX_SEARCH: u64 = 16 << 20;
/// Characters shown of one line.
const MAX_LINE: usize = 1_000;
/// A line is read in pieces of about this size, and only its first piece is kept.
const CHUNK: usize = 16 * 1024;

/// Collects the lines that a caller wants from a log that is offered newest line first.
#[derive(Default)]
pub struct Tail {
    wanted: usize,
    contains: String,
    /// Newest first.
    pub lines: Vec<String>,
    /// The search gave up before it had enough lines, and the log goes further back.
    pub gave_up: bool,
    /// How many lines were looked at, blank ones aside.
    pub searched: u64,
    /// When the first file that was read last changed, in seconds since 1970.
    pub modified: Option<u64>,
    /// What a caller should know about where the lines came from.
    pub notes: Vec<String>,
}

impl Tail {
    pub fn new(wanted: usize, contains: &str) -> Self {
        Self { wanted, contains: contains.into(), ..Self::default() }
    }

    /// How many lines a source should fetch if it can only be asked once.
    pub fn appetite(&self) -> usize {
        if self.contains.is_empty() { self.wanted } else { 5_000 }
    }

    pub fn is_full(&self) -> bool {
        self.lines.len() >= self.wanted
    }

    /// Offers the next older line.
    pub fn offer(&mut self, line: &str) {
        if !self.is_full() {
            let line = text::printable(line.trim_ascii_end());
            let is_blank = line.trim_ascii().is_empty();
            self.searched += u64::from(!is_blank);
            if !is_blank && text::mentions(&line, &self.contains) {
                self.lines.push(text::clipped(line, MAX_LINE));
            }
        }
    }

    /// Offers a file's lines. A symbolic link is refused: a service that can write to its own log
    /// directory could otherwise point this server at any file that the server may read.
    pub fn read_file(&mut self, path: &str) -> io::Result<()> {
        let flags = OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY;
        let file = match files::open(path.as_bytes(), flags) {
            Err(Errno::LOOP) => return Err(io::Error::other("symbolic links are not followed")),
            file => file?,
        };
        let stat = rustix::fs::fstat(&file)?;
        if files::kind(&stat) != FileType::RegularFile {
            return Err(io::Error::other("it is not a regular file"));
        }
        self.modified.get_or_insert(files::modified(&stat));
        let size = stat.st_size as u64;
        let mut position = size;
        // The end of a line whose start has not been read yet.
        let mut unfinished = Vec::new();
        while position > 0 && !self.is_full() {
            if size - position >= MAX_SEARCH {
                self.gave_up = true;
                return Ok(());
            }
            let mut chunk = vec![0; position.min(CHUNK as u64) as usize];
            position -= chunk.len() as u64;
            // If the log is truncated meanwhile, the zeros left here are not printable.
            rustix::io::pread(&file, &mut chunk[..], position)?;
            chunk.extend_from_slice(&unfinished);
            while let Some(newline) = chunk.iter().rposition(|&byte| byte == b'\n') {
                self.offer(&text::lossy(&chunk[newline + 1..]));
                chunk.truncate(newline);
            }
            chunk.truncate(CHUNK);
            unfinished = chunk;
        }
        self.offer(&text::lossy(&unfinished));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::os::unix::fs::FileExt;

    fn tail_of(content: &[u8], at: u64, wanted: usize, contains: &str) -> Tail {
        let file = tempfile::NamedTempFile::new().unwrap();
        file.as_file().write_all_at(content, at).unwrap();
        let mut tail = Tail::new(wanted, contains);
        tail.read_file(file.path().to_str().unwrap()).unwrap();
        tail
    }

    #[test]
    fn reading_backwards_agrees_with_reading_forwards() {
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..40 {
            let lines: Vec<String> = (0..random.usize(..60))
                .map(|index| {
                    let longest = [40, 900, 2 * CHUNK][random.usize(..3)];
                    format!("{index} {}", "é".repeat(random.usize(1..longest)))
                })
                .collect();
            let ending = ["\n", "\r\n"][random.usize(..2)];
            let content = lines.join(ending) + ["", ending][random.usize(..2)];
            let (wanted, contains) = (random.usize(1..70), ["", "3"][random.usize(..2)]);
            let expected: Vec<String> = (lines.into_iter().rev())
                .filter(|line| line.contains(contains))
                .take(wanted)
                .map(|line| text::clipped(line, MAX_LINE))
                .collect();
            let tail = tail_of(content.as_bytes(), 0, wanted, contains);
            assert_eq!(tail.lines, expected);
        }
    }

    #[test]
    fn the_search_of_a_file_over_4_gib_is_bounded_and_says_so() {
        let tail = tail_of(b"\nan ERROR \xff\nfine\n", 5 << 30, 10, "error");
        assert_eq!(tail.lines, ["an ERROR \u{fffd}"]);
        assert!(tail.gave_up);
    }
}
