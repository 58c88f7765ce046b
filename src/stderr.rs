//! Lines on standard error that never wait for its reader.
//!
//! A pipe that nobody reads must not stop a server. A line that does not fit is dropped, and the
//! next one that fits is preceded by how many were.

use std::io;
use std::sync::Mutex;

use crate::sync::lock;
use crate::sys;

#[derive(Default)]
struct Losses {
    dropped: u64,
    /// The last line was cut short, so the next must start with a line feed.
    is_mid_line: bool,
}

static LOSSES: Mutex<Losses> = Mutex::new(Losses { dropped: 0, is_mid_line: false });

/// Writes `text` and a line feed. It fails, at once, if standard error is full or closed, so a
/// caller that must leave a record can decline to go on.
pub fn write_line(text: &str) -> io::Result<()> {
    let mut losses = lock(&LOSSES);
    let start = if losses.is_mid_line { "\n" } else { "" };
    let lines = match losses.dropped {
        0 => format!("{text}\n"),
        count => format!("{start}{{\"dropped\":{count}}}\n{text}\n"),
    };
    let mut rest = lines.as_bytes();
    while !rest.is_empty() {
        match sys::try_write_stderr(rest) {
            Ok(count) => rest = &rest[count..],
            Err(error) => {
                losses.dropped += 1;
                losses.is_mid_line |= rest.len() < lines.len();
                return Err(error);
            }
        }
    }
    *losses = Losses::default();
    Ok(())
}

/// Writes a line that the server can do without.
pub(crate) fn report(text: impl AsRef<str>) {
    let _ = write_line(text.as_ref());
}
