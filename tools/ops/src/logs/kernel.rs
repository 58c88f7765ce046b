//! The kernel's ring buffer, from /dev/kmsg. Reading it there consumes nothing.

use super::tail::Forward;
use super::{Query, Tail, journal};
use crate::service::{self, Result};
use crate::{clock, host, text};
use mcplet::text::rfc3339;
use rustix::fs::{Mode, OFlags};
use rustix::io::Errno;
use std::io;

const PATH: &str = "/dev/kmsg";

pub fn read(query: &Query) -> Result<Tail> {
    if query.previous_boot {
        if !service::is_systemd_running() {
            return Err(
                "the kernel keeps nothing of an earlier boot; try the source `system`".into()
            );
        }
        return journal::read("the kernel's lines in the journal", &["_TRANSPORT=kernel"], query);
    }
    read_buffer(query).map_err(|error| match error.kind() {
        io::ErrorKind::PermissionDenied => {
            format!("this account may not read {PATH}; that takes root or CAP_SYSLOG")
        }
        _ => format!("cannot read {PATH}: {error}"),
    })
}

fn read_buffer(query: &Query) -> io::Result<Tail> {
    let device = rustix::fs::open(PATH, OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?;
    let mut tail = Tail::new("kernel", &query.text_only());
    let mut forward = Forward::new(&mut tail);
    let boot = host::now().saturating_sub(clock::monotonic());
    let (mut record, mut block) = ([0; 8192], String::new());
    loop {
        match rustix::io::read(&device, &mut record[..]) {
            Ok(0) | Err(Errno::AGAIN) => break,
            Ok(length) => block.extend(line(&text::lossy(&record[..length]), boot, query)),
            // The record was overwritten meanwhile; the next read gives the oldest one left.
            Err(Errno::PIPE) => {}
            Err(error) => return Err(error.into()),
        }
        if block.len() > super::tail::BLOCK && !forward.push(std::mem::take(&mut block).as_bytes())
        {
            break;
        }
    }
    forward.push(block.as_bytes());
    forward.finish();
    Ok(tail)
}

/// A record is `priority,sequence,microseconds,flags;text`, followed by indented details.
fn line(record: &str, boot: u64, query: &Query) -> Option<String> {
    let (head, message) = record.lines().next()?.split_once(';')?;
    let mut fields = head.split(',').map(text::number);
    let (level, time) = (fields.next()?? % 8, boot + fields.nth(1)?? / 1_000_000);
    let is_wanted = query.priority.is_none_or(|priority| level <= priority.level().into());
    (is_wanted && query.covers(time)).then(|| format!("{} {message}\n", rfc3339(time)))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::Priority;

    #[test]
    fn records_get_the_time_of_day_lose_their_details_and_are_filtered() {
        let record = "12,812,5000042,-;Out of memory; killed 7\n DEVICE=1\n";
        let all = Query::new(1, "");
        assert_eq!(
            line(record, 60, &all).unwrap(),
            "1970-01-01T00:01:05Z Out of memory; killed 7\n"
        );
        assert_eq!(line(record, 60, &Query { since: Some(66), ..all.clone() }), None);
        assert_eq!(line(record, 60, &Query { priority: Some(Priority::Error), ..all }), None);
    }
}
