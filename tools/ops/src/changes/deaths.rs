//! Processes that the kernel killed for memory, and services and containers that died.

use super::{Kind, Timeline};
use crate::logs::syslog::Sender;
use crate::logs::{Query, journal, kernel, syslog};
use crate::service::container::Containers;
use crate::service::{self, Manager, Name, Result, State};
use crate::{clock, host, text};
use std::collections::HashSet;

const KILLED: &str = "Killed process ";

/// What systemd says when a unit's process exits, when the unit fails, and when the kernel kills a
/// process of it. They hold only names and codes. Successful exits have a milder priority.
const UNIT_FAILURES: [&str; 5] = [
    "--priority=notice",
    "_PID=1",
    "MESSAGE_ID=98e322203f7a4ed290d09fe03c09fe15",
    "MESSAGE_ID=d9b373ed55a64feb8242e02dbe79a49c",
    "MESSAGE_ID=fe6faa94e7774663a0da52717891d8ef",
];

/// The system log goes further back than the kernel's buffer, but may not receive its lines.
pub fn oom_kills(timeline: &mut Timeline) -> Result<()> {
    let query = timeline.query(KILLED);
    let stored = if service::is_systemd_running() {
        journal::read("the journal", &["--priority=err", "_TRANSPORT=kernel"], &query)
    } else {
        syslog::read(&Query { sender: Some(Sender::named("kernel")), ..query.clone() })
    };
    let [stored, buffered] = [stored, kernel::read(&query)]
        .map(|tail| timeline.add_lines(&tail?, Kind::OomKill, oom_kill));
    let mut seen = HashSet::new();
    timeline.events.retain(|event| event.kind != Kind::OomKill || seen.insert(event.what.clone()));
    let is_this_boot = timeline.since >= clock::boot_time();
    buffered.and(if is_this_boot { Ok(()) } else { stored })
}

/// From `Out of memory: Killed process 7 (name) total-vm:…`.
fn oom_kill(line: &str) -> Option<String> {
    let (cause, victim) = line.split_once(KILLED)?;
    let name = victim.split_once('(')?.1.split_once(") ")?.0;
    let whose = if cause.contains("cgroup") { "its cgroup" } else { "the host" };
    Some(format!("{name} (pid {}) was killed: {whose} ran out of memory", text::number(victim)?))
}

pub fn services(timeline: &mut Timeline) -> Result<()> {
    if service::is_systemd_running() {
        let tail = journal::read("the journal", &UNIT_FAILURES, &timeline.query(""))?;
        return timeline
            .add_lines(&tail, Kind::Service, |line| Some(line.split_once("]: ")?.1.into()));
    }
    for sender in ["supervise-daemon", "procd"] {
        let sender = Some(Sender::named(sender));
        let tail = syslog::read(&Query { sender, ..timeline.query("") })?;
        timeline.add_lines(&tail, Kind::Service, supervisors_report)?;
    }
    Err("without systemd, only OpenRC's supervise-daemon and procd record them".into())
}

/// From OpenRC's `/bin/x, pid 7, exited with return code 1` or `…, terminated by signal 9`, and
/// procd's `Instance x::instance1 s in a crash loop 6 crashes, …`.
fn supervisors_report(line: &str) -> Option<String> {
    let (_, message) = line.split_once(": ")?;
    if let Some((name, rest)) = message.strip_prefix("Instance ").and_then(|it| it.split_once("::"))
    {
        let name = Name::parse(name).ok()?.as_str();
        return rest.contains("crash loop").then(|| format!("{name}: in a crash loop"));
    }
    let (program, rest) = message.split_once(", pid ")?;
    let ending = ["exited with return code", "terminated by signal"]
        .into_iter()
        .find_map(|words| Some(format!("{words} {}", text::number(rest.split_once(words)?.1)?)));
    Some(format!("{}: {}", text::word(program, 0), ending?))
}

/// An engine keeps only each container's last change of state.
pub fn containers(timeline: &mut Timeline) -> Result<()> {
    for status in Containers.list()? {
        let Some(age) = status.seconds_in_state else { continue };
        if status.state == State::Failed || status.has_restarted() {
            let mut what = format!("{}: {}", status.name, status.detail);
            for (label, figure) in [("exit code", status.exit_code), ("restarts", status.restarts)]
            {
                what.extend(figure.map(|figure| format!(", {label} {figure}")));
            }
            timeline.add(host::now().saturating_sub(age), Kind::Service, &what);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_names_and_codes_are_taken_from_a_line() {
        let kill = "T Memory cgroup out of memory: Killed process 77 (a (b)) total-vm:9kB, UID:0";
        assert_eq!(
            oom_kill(kill).unwrap(),
            "a (b) (pid 77) was killed: its cgroup ran out of memory"
        );
        let exit = "T supervise-daemon[5]: /bin/app, pid 7, exited with return code 3";
        assert_eq!(supervisors_report(exit).unwrap(), "/bin/app: exited with return code 3");
        assert_eq!(
            supervisors_report("T supervise-daemon[5]: Child command line: app --key x"),
            None
        );
        let looping =
            "T procd: Instance web::instance1 s in a crash loop 6 crashes, 0 seconds since";
        assert_eq!(supervisors_report(looping).unwrap(), "web: in a crash loop");
    }
}
