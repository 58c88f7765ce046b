//! systemd, through `systemctl` and `journalctl`.

use super::program::{self, Output, Program};
use super::{Elevator, Manager, Name, Result, State, Status, Visit};
use crate::host::tail::Tail;
use crate::text;

/// Asked for by name, because the rest includes the environment and the command line.
const PROPERTIES: &str = "--property=LoadState,ActiveState,SubState,Result,MainPID,ExecMainCode,\
    ExecMainStatus,NRestarts,StateChangeTimestampMonotonic";

struct Systemd {
    systemctl: Program,
    journalctl: Result<Program>,
}

pub fn manager() -> Result<&'static dyn Manager> {
    Ok(Box::leak(Box::new(Systemd {
        systemctl: Program::find("systemctl")?,
        journalctl: Program::find("journalctl"),
    })))
}

/// Always a service, so that no name can mean `reboot.target`.
fn unit(Name(name): Name) -> String {
    format!("{}.service", super::stem(name))
}

impl Manager for Systemd {
    fn kind(&self) -> &'static str {
        "systemd"
    }

    fn list(&self, visit: Visit) -> Result<()> {
        let systemctl = self.systemctl.path();
        let command = [
            systemctl,
            "list-units",
            "--type=service",
            "--all",
            "--plain",
            "--full",
            "--no-legend",
        ];
        parse_list(&program::ask(&command)?, visit)
    }

    fn status(&self, name: Name) -> Result<Status> {
        let output = program::ask(&[self.systemctl.path(), "show", PROPERTIES, &unit(name)])?;
        parse_status(name, &output, super::sys::monotonic_seconds())
    }

    fn restart(&self, name: Name, via: Option<&Elevator>) -> Result<Option<&'static str>> {
        let command = [self.systemctl.path(), "restart", &unit(name)];
        super::run_restart(via, &command)?.checked().map(|_| None)
    }

    fn log(&self, name: Name, tail: &mut Tail) -> Result<String> {
        let (unit, count) = (unit(name), format!("{}", tail.appetite()));
        let journalctl = self.journalctl.as_ref().map_err(String::clone)?;
        let command = [journalctl.path(), "-u", &unit, "-n", &count, "-r", "-o", "short-iso"];
        parse_log(&program::ask(&command)?, tail)?;
        Ok(format!("the journal of {unit}"))
    }
}

fn state(active: &str, sub: &str) -> State {
    match active {
        "active" | "reloading" | "refreshing" => State::Running,
        // Between two attempts of a service that keeps crashing.
        "activating" if sub.starts_with("auto-restart") => State::Failed,
        "activating" => State::Starting,
        "deactivating" => State::Stopping,
        "inactive" => State::Stopped,
        "failed" => State::Failed,
        _ => State::Unknown,
    }
}

fn parse_list(output: &Output, visit: Visit) -> Result<()> {
    for line in text::lines(output.checked()?) {
        let (active, sub) = (text::word(line, 2), text::word(line, 3));
        let state = state(active, sub);
        // Units that others merely mention are listed too.
        if let Some(name) = text::word(line, 0).strip_suffix(".service")
            && (text::word(line, 1) == "loaded" || state != State::Stopped)
        {
            visit(Status::new(name, state, &format!("{active} ({sub})")));
        }
    }
    Ok(())
}

fn parse_status(name: Name, output: &Output, now: u64) -> Result<Status> {
    let properties = output.checked()?;
    let property = |key| text::value(properties, key).unwrap_or("");
    let number = |key| text::figure(properties, key);
    let (load, active) = (property("LoadState="), property("ActiveState="));
    if load == "not-found" && active == "inactive" {
        return Err(super::unknown("systemd", name));
    }
    let (sub, result) = (property("SubState="), property("Result="));
    let detail = format!("{load}, {active} ({sub}), result {result}");
    let mut status = Status::new(name.0, state(active, sub), &detail);
    status.pid = number("MainPID=").filter(|&pid| pid != 0);
    if let Some(changed @ 1..) = number("StateChangeTimestampMonotonic=") {
        status.set_age(Some(now.saturating_sub(changed / 1_000_000)));
    }
    // The code is siginfo's.
    let ending = number("ExecMainStatus=");
    match number("ExecMainCode=") {
        Some(1) => status.exit_code = ending,
        Some(2 | 3) => status.signal = ending,
        _ => {}
    }
    status.restarts = number("NRestarts=");
    Ok(status)
}

fn parse_log(output: &Output, tail: &mut Tail) -> Result<()> {
    // With its own journal to read, journalctl succeeds and shows nothing of the service's.
    if text::value(&output.text, "Hint: You are currently not seeing").is_some() {
        return Err("this account may not read the journal; add it to systemd-journal".into());
    }
    // Having its output cut makes it fail, but by then it has written the newest entries.
    if !output.cut {
        output.checked()?;
    }
    // Entries come newest first, but the indented lines of one entry come in order.
    let (mut entry, mut entries) = (Vec::new(), 0);
    for line in text::lines(&output.text).chain([""]) {
        if !line.starts_with(" ") {
            entries += usize::from(!entry.is_empty());
            while let Some(line) = entry.pop() {
                tail.offer(line);
            }
        }
        if !line.is_empty() && !line.starts_with("-- ") {
            entry.push(line);
        }
    }
    tail.gave_up = !tail.is_full() && (output.cut || entries >= tail.appetite());
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::super::recorded;
    use super::*;

    fn status(name: &str) -> Result<Status> {
        parse_status(Name(name), &recorded(&format!("systemd/show-{name}")), 0)
    }

    #[test]
    fn a_failure_has_its_exit_code_or_its_signal() {
        let (broken, killed) = (status("broken").unwrap(), status("killed").unwrap());
        assert_eq!((broken.state, broken.exit_code), (State::Failed, Some(7)));
        assert_eq!((killed.exit_code, killed.signal), (None, Some(9)));
        assert!(status("nginx").unwrap().pid.is_some());
        assert!(status("absent").unwrap_err().contains("no service"));
    }

    #[test]
    fn a_crash_loop_is_a_failure() {
        assert_eq!(status("looping").unwrap().state, State::Failed);
        let list = crate::service::recorded_list("systemd/list", parse_list);
        let failed = list.iter().filter(|status| status.state == State::Failed);
        let names: Vec<_> = failed.map(|status| status.name.as_str()).collect();
        assert_eq!(names, ["broken", "killed", "looping"]);
    }

    #[test]
    fn the_journal_is_read_newest_first_or_refused_aloud() {
        let mut tail = Tail::new(50, "said");
        parse_log(&recorded("systemd/journal"), &mut tail).unwrap();
        let ends: Vec<_> = tail.lines.iter().flat_map(|l| l.rsplit(' ').next()).collect();
        assert_eq!(ends, ["second", "first"]);
        let denied = parse_log(&recorded("systemd/journal-denied"), &mut tail);
        assert!(denied.unwrap_err().contains("systemd-journal"));
    }
}
