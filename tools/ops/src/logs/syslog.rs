//! The system log of a host without a journal: the ring buffer that OpenWrt and BusyBox may keep, or
//! the file that a syslog daemon writes.

use super::tail::Forward;
use super::{Query, Tail, file};
use crate::privilege;
use crate::service::Result;
use crate::service::program::{self, End, Program, Stderr};
use std::path::Path;

/// The first holds everything where it exists beside the second.
const FILES: [&str; 3] =
    ["/var/log/syslog", "/var/log/messages", "/var/log/socklog/everything/current"];

pub fn read(query: &Query) -> Result<Tail> {
    let file = FILES.into_iter().find(|path| Path::new(path).exists());
    // BusyBox has `logread` even where its syslogd writes a file. A ring buffer ends at a boot.
    let ring = match Program::find("logread") {
        Ok(logread) if !query.previous_boot => ring_buffer(&logread, query),
        Ok(_) => Err("logread keeps nothing of an earlier boot".into()),
        Err(why) => Err(why),
    };
    ring.or_else(|why| match file {
        Some(path) => file::read(path, query),
        None => Err(format!("found no system log: none of {} exists, and {why}", FILES.join(", "))),
    })
}

fn ring_buffer(logread: &Program, query: &Query) -> Result<Tail> {
    let mut tail = Tail::new("logread", query);
    let mut forward = Forward::new(&mut tail);
    let (end, output) =
        program::stream(&[logread.path()], Stderr::Remarks, &mut |bytes| forward.push(bytes))?;
    forward.finish();
    match end {
        // OpenWrt's says nothing when it may not ask logd, and after many retries succeeds.
        End::Exited(Some(0)) | End::Late if tail.searched == 0 && !privilege::has_root() => {
            return Err("logread shows this account nothing; that may take root".into());
        }
        End::Exited(_) => drop(output.checked()?),
        End::Late | End::Enough => tail.give_up(),
    }
    Ok(tail)
}

/// A service, as the system log names it.
#[derive(Clone, Debug)]
pub struct Sender {
    pub name: String,
    /// What else its lines may be tagged with: a program's name, or `NAME[PID]` for one process.
    pub tags: Vec<String>,
}

impl Sender {
    pub fn named(name: &str) -> Self {
        Self { name: name.into(), tags: Vec::new() }
    }

    /// A text that each of its lines holds.
    pub fn common_text(&self) -> &str {
        if self.tags.is_empty() { &self.name } else { "" }
    }

    /// A line's tag is the word before the first `: `. `cron` logs as `CRON` or `crond`, and `postfix`
    /// as `postfix/smtp`. What procd says of the service's instances counts too.
    pub fn sent(&self, line: &str) -> bool {
        let (head, message) = line.split_once(": ").unwrap_or_default();
        let tag = head.rsplit(' ').next().unwrap_or("");
        let program = tag.split(['[', '/']).next().unwrap_or("");
        let instance = message.strip_prefix("Instance ").filter(|_| program == "procd");
        let instance = instance.and_then(|rest| rest.split("::").next());
        let mut names = [Some(program), program.strip_suffix('d'), instance].into_iter().flatten();
        names.any(|it| it.eq_ignore_ascii_case(&self.name))
            || self.tags.iter().any(|own| own == tag || own == program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_from(line: &str, name: &str) -> bool {
        Sender::named(name).sent(line)
    }

    #[test]
    fn a_line_belongs_to_its_sender_and_not_to_whom_it_mentions() {
        let output = crate::service::recorded("initd/logread");
        let own: Vec<_> = output.stdout.lines().filter(|line| is_from(line, "quiet")).collect();
        assert_eq!(own.len(), 1);
        assert!(own[0].ends_with("its own line"));
        assert!(is_from("Jan  2 09:33:38 pi cron.info crond[7]: x", "cron"));
        assert!(!is_from("Jan  2 09:33:38 pi app-billing[7]: x", "app"));
        let procd = crate::service::recorded("procd/logread").stdout;
        let count = |name| procd.lines().filter(|line| is_from(line, name)).count();
        assert_eq!([count("dropbear"), count("looping")], [1, 1]);
    }
}
