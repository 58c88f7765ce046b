//! A server's stderr: its end is kept to explain an exit or a silence.

use std::io::{self, Read, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use super::group::GRACE;
use crate::text::{excerpt, safe};

const KEPT_BYTES: usize = 32 << 10;
const SHOWN_LINES: usize = 12;

pub struct Stderr {
    tail: Arc<Mutex<Vec<u8>>>,
    /// Disconnects when the stream has been read to its end.
    ended: Receiver<()>,
    is_copied: bool,
}

impl Stderr {
    /// Reads `stream` on a thread. If it `is_copied`, each line also goes to our own stderr.
    pub fn watch(stream: impl Read + Send + 'static, is_copied: bool) -> Stderr {
        let (tail, (reading, ended)) = (Arc::new(Mutex::default()), mpsc::channel());
        let shared = Arc::clone(&tail);
        thread::spawn(move || {
            read(stream, &shared, is_copied);
            drop(reading);
        });
        Stderr { tail, ended, is_copied }
    }

    /// Gives the last lines of a server that has ended a moment to arrive.
    pub fn wait(&self) {
        let _ = self.ended.recv_timeout(GRACE);
    }

    /// The last lines so far, each after a line break and a label.
    pub fn last_lines(&self) -> String {
        let tail = self.tail.lock().unwrap_or_else(PoisonError::into_inner);
        let text = String::from_utf8_lossy(&tail);
        // The first line of a full buffer has lost its start, perhaps in the middle of a secret.
        let lines = text.lines().skip((tail.len() == KEPT_BYTES).into());
        // A JavaScript or Java trace would push out the message above it.
        let is_frame = |line: &str| line.starts_with([' ', '\t']) && line.trim().starts_with("at ");
        let lines: Vec<&str> =
            lines.filter(|line| !line.trim().is_empty() && !is_frame(line)).collect();
        let last = &lines[lines.len().saturating_sub(SHOWN_LINES)..];
        last.iter().map(|line| format!("\n  stderr: {}", excerpt(line))).collect()
    }
}

impl Drop for Stderr {
    fn drop(&mut self) {
        if self.is_copied {
            self.wait();
        }
    }
}

fn read(mut stream: impl Read, tail: &Mutex<Vec<u8>>, is_copied: bool) {
    let (mut chunk, mut unfinished) = ([0; 8 << 10], Vec::new());
    while let Ok(count @ 1..) = stream.read(&mut chunk) {
        let mut kept = tail.lock().unwrap_or_else(PoisonError::into_inner);
        kept.extend(&chunk[..count]);
        let excess = kept.len().saturating_sub(KEPT_BYTES);
        kept.drain(..excess);
        drop(kept);
        if is_copied {
            unfinished.extend(&chunk[..count]);
            let whole = match unfinished.iter().rposition(|&byte| byte == b'\n') {
                Some(last) => last + 1,
                None if unfinished.len() > KEPT_BYTES => unfinished.len(),
                None => 0,
            };
            copy(unfinished.drain(..whole).as_slice());
        }
    }
    copy(&unfinished);
}

fn copy(lines: &[u8]) {
    for line in String::from_utf8_lossy(lines).lines() {
        let _ = writeln!(io::stderr(), "stderr: {}", safe(line, &['\t']));
    }
}
