//! Boots, and whether the one before each ended with a shutdown.

use super::{Kind, Timeline};
use crate::logs::journal;
use crate::service::program::{self, End, Program};
use crate::service::{self, Result};
use crate::{clock, text};
use mcplet::text::rfc3339;
use std::io::{BufReader, Read};

/// How many boots the journal is asked about.
const MAX_BOOTS: usize = 10;

/// The entries that only an orderly shutdown leaves: its targets, and logind's announcement.
const SHUTDOWN: [&str; 5] = [
    "UNIT=shutdown.target",
    "UNIT=umount.target",
    "UNIT=final.target",
    "+",
    "MESSAGE_ID=98268866d1d54a499c4e98921d93bc40",
];

#[derive(Debug, PartialEq)]
struct Boot {
    time: u64,
    /// Whether the boot before was shut down, if that is known.
    follows_shutdown: Option<bool>,
    /// When the boot before last wrote to the log.
    last_heard: Option<u64>,
}

pub fn read(timeline: &mut Timeline) -> Result<()> {
    let journal =
        if service::is_systemd_running() { from_journal(timeline.since) } else { Ok(Vec::new()) };
    let boots = match journal {
        Ok(boots) if boots.len() > 1 => boots,
        _ => std::fs::File::open("/var/log/wtmp").map(from_wtmp).unwrap_or_default(),
    };
    let started = clock::boot_time();
    let is_recorded = boots.last().is_some_and(|boot| boot.time + 60 >= started);
    let current =
        (!is_recorded).then_some(Boot { time: started, follows_shutdown: None, last_heard: None });
    // Newest first, since events of the same second keep this order.
    for boot in boots.iter().chain(&current).rev() {
        let mut what = String::from(match boot.follows_shutdown {
            Some(true) => "booted after a clean shutdown",
            Some(false) => "booted with no shutdown before it: a power cut, a reset or a crash",
            None => "booted",
        });
        if let Some(time) = boot.last_heard {
            what += &format!("; the previous boot's log ends at {}", rfc3339(time));
        }
        timeline.add(boot.time, Kind::Boot, &what);
    }
    if boots.len() < 2 && started >= timeline.since {
        return Err("found no record of earlier boots in the journal or /var/log/wtmp".into());
    }
    Ok(())
}

fn from_journal(since: u64) -> Result<Vec<Boot>> {
    let journalctl = Program::find("journalctl")?;
    let ask = |arguments: &[&str]| {
        let output = program::ask(&[&[journalctl.path(), "--utc"], arguments].concat())?;
        journal::check(End::Exited(output.code), &output).map(|()| output.stdout)
    };
    let list = ask(&["--list-boots"])?;
    let rows: Vec<_> = list.lines().filter_map(parse_row).collect();
    let mut boots = Vec::new();
    for (index, &(_, time, _)) in rows.iter().enumerate() {
        // A board with no clock stamps its first entries with the time at which it went down.
        let time = if index + 1 == rows.len() { time.max(clock::boot_time()) } else { time };
        let mut boot = Boot { time, follows_shutdown: None, last_heard: None };
        if index > 0 && time >= since && index + MAX_BOOTS >= rows.len() {
            let (previous, _, last) = rows[index - 1];
            let found =
                ask(&[&["--quiet", "--lines=1", "--boot", previous], &SHUTDOWN[..]].concat())?;
            (boot.follows_shutdown, boot.last_heard) = (Some(!found.is_empty()), Some(last));
        }
        boots.push(boot);
    }
    Ok(boots)
}

/// A row is an index, the boot's id, and the times of its first and last entries.
fn parse_row(row: &str) -> Option<(&str, u64, u64)> {
    let id = text::word(row, 1);
    let (first, last) = row.split_at(row.find(" UTC")? + " UTC".len());
    let time = |text: &str| clock::stamp(text.as_bytes(), 0);
    id.bytes().all(|byte| byte.is_ascii_hexdigit()).then_some((id, time(first)?, time(last)?))
}

/// glibc's records, which are the only ones that init programs write. Their layout depends on the
/// processor and not on the C library of this program.
fn from_wtmp(file: impl Read) -> Vec<Boot> {
    const IS_WIDE: bool = cfg!(any(target_arch = "aarch64", target_arch = "loongarch64"));
    const SIZE: usize = if IS_WIDE { 400 } else { 384 };
    const RUN_LEVEL: i16 = 1;
    const BOOT_TIME: i16 = 2;
    const USER: usize = 44;
    const SECONDS: usize = if IS_WIDE { 344 } else { 340 };
    let (mut file, mut record) = (BufReader::new(file), [0; SIZE]);
    let (mut boots, mut follows_shutdown) = (Vec::new(), None);
    while file.read_exact(&mut record).is_ok() {
        let time = u32::from_ne_bytes(std::array::from_fn(|index| record[SECONDS + index])).into();
        match i16::from_ne_bytes([record[0], record[1]]) {
            RUN_LEVEL if record[USER..].starts_with(b"shutdown\0") => follows_shutdown = Some(true),
            BOOT_TIME => {
                boots.push(Boot { time, follows_shutdown, last_heard: None });
                follows_shutdown = Some(false);
            }
            _ => {}
        }
    }
    boots
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_layouts_of_the_list_of_boots_are_read() {
        for between in [" ", "—"] {
            let row =
                format!(" -1 0ab1 Thu 1970-01-01 00:00:10 UTC{between}Thu 1970-01-01 00:01:00 UTC");
            assert_eq!(parse_row(&row), Some(("0ab1", 10, 60)));
        }
        assert_eq!(parse_row("IDX BOOT ID FIRST ENTRY LAST ENTRY"), None);
    }
}
