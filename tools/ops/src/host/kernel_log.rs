//! The kernel's ring buffer, from /dev/kmsg. Reading it there consumes nothing.

use super::files;
use super::tail::Tail;
use crate::text;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::io;

pub const PATH: &str = "/dev/kmsg";

/// The buffer can only be read from its start; this much of its end is kept.
const KEPT: usize = 1 << 20;
/// Ends the reading even if the kernel logs faster than this reads.
const MAX_RECORDS: usize = 500_000;

/// Offers the kernel's messages to `tail`, stamped as `dmesg` stamps them.
pub fn read(tail: &mut Tail) -> io::Result<()> {
    let device = files::open(PATH.as_bytes(), OFlags::NONBLOCK)?;
    let mut records = Vec::new();
    let mut record = [0; 8192];
    let mut dropped = false;
    for _ in 0..MAX_RECORDS {
        match rustix::io::read(&device, &mut record[..]) {
            Ok(0) | Err(Errno::AGAIN) => break,
            Ok(length) => records.extend_from_slice(&record[..length]),
            // The record was overwritten meanwhile; the next read gives the oldest one left.
            Err(Errno::PIPE) => {}
            Err(error) => return Err(error.into()),
        }
        if records.len() > 2 * KEPT {
            records.copy_within(KEPT.., 0);
            records.truncate(records.len() - KEPT);
            dropped = true;
        }
    }
    let records = text::lossy(&records);
    for line in text::lines(&records).rev().filter_map(message) {
        tail.offer(&line);
    }
    tail.gave_up = dropped && !tail.is_full();
    Ok(())
}

/// A record is `priority,sequence,microseconds,flags;text`, followed by indented details.
fn message(record: &str) -> Option<String> {
    let (head, message) = text::cut(record, ";").filter(|_| !record.starts_with(" "))?;
    let time = text::number(text::parts(head, ",").nth(2)?)?;
    let (seconds, microseconds) = (time / 1_000_000, time % 1_000_000);
    Some(format!("[{seconds}.{microseconds:06}] {message}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn records_are_stamped_and_their_details_dropped() {
        let line = message("3,812,5000042,-;Out of memory; killed 7");
        assert_eq!(line.unwrap(), "[5.000042] Out of memory; killed 7");
        assert_eq!(message(" DEVICE=1,2,3;x"), None);
    }
}
