//! systemd, through `systemctl`.

use super::program::{self, Program};
use super::{Action, LogHints, Manager, Name, Result, State, Status};
use crate::host::{self, files};
use crate::{clock, text};
use mcplet::text::rfc3339;
use std::collections::HashSet;

/// Asked for by name, because the rest includes the environment and the command line.
const PROPERTIES: &str = "--property=Id,LoadState,ActiveState,SubState,Result,MainPID,ExecMainCode,\
    ExecMainStatus,NRestarts,StateChangeTimestampMonotonic,UnitFileState,Type,ConsistsOf,\
    TriggeredBy,CanReload,ConditionResult,ConditionTimestampMonotonic,ControlGroup,FragmentPath,\
    LastTriggerUSec,NextElapseUSecRealtime,NextElapseUSecMonotonic,DropInPaths";

/// The types of unit other than services.
const OTHER_TYPES: &[&str] = &[
    "timer",
    "mount",
    "automount",
    "swap",
    "socket",
    "path",
    "target",
    "scope",
    "slice",
    "device",
];

/// Where the operator's own units are, and the links that enable units.
const LOCAL: &str = "/etc/systemd/system";

struct Systemd {
    systemctl: Program,
}

pub fn manager() -> Result<&'static dyn Manager> {
    Ok(Box::leak(Box::new(Systemd { systemctl: Program::find("systemctl")? })))
}

fn unit_name(Name(name): Name) -> String {
    match name.rsplit_once('.') {
        Some((_, kind)) if OTHER_TYPES.contains(&kind) => name.into(),
        _ => format!("{}.service", super::stem(name)),
    }
}

/// The properties of one unit, as `systemctl show` prints them.
struct Unit(String);

impl Unit {
    fn get(&self, key: &str) -> &str {
        let mut lines = self.0.lines();
        lines.find_map(|line| line.strip_prefix(key)?.strip_prefix('=')).unwrap_or("")
    }

    fn number(&self, key: &str) -> Option<u64> {
        self.get(key).parse().ok()
    }

    fn is_absent(&self) -> bool {
        self.get("LoadState") == "not-found" && self.get("ActiveState") == "inactive"
    }

    /// The units of one type in a property that lists units.
    fn related(&self, key: &str, suffix: &str) -> Vec<String> {
        // A name with a backslash is printed in quotes, with the backslash doubled.
        let names = self.get(key).split(' ').map(|name| name.trim_matches('"'));
        names.filter(|name| name.ends_with(suffix)).map(|name| name.replace(r"\\", r"\")).collect()
    }

    /// The services behind an umbrella such as Debian's `postgresql`, which itself runs nothing.
    fn parts(&self) -> Vec<String> {
        if self.get("SubState") == "running" {
            Vec::new()
        } else {
            self.related("ConsistsOf", ".service")
        }
    }

    /// Whether it is expected to be active now.
    fn is_wanted(&self) -> bool {
        let is_skipped = self.get("ConditionResult") == "no"
            && self.number("ConditionTimestampMonotonic") > Some(0);
        let is_on_demand = !self.get("TriggeredBy").is_empty() || self.get("Type") == "dbus";
        // Writing a timer and forgetting to enable it is the usual way for a job not to run.
        let is_own_timer = self.get("Id").ends_with(".timer")
            && self.get("LoadState") == "loaded"
            && self.get("FragmentPath").starts_with(LOCAL);
        let is_enabled = self.get("UnitFileState").starts_with("enabled");
        (is_enabled || is_own_timer) && !is_skipped && !is_on_demand
    }

    fn status(&self) -> Status {
        let (active, sub) = (self.get("ActiveState"), self.get("SubState"));
        let (load, result) = (self.get("LoadState"), self.get("Result"));
        let result = if result.is_empty() { String::new() } else { format!(", result {result}") };
        let detail = format!("{load}, {active} ({sub}){result}");
        let mut status = Status::new(super::stem(self.get("Id")), state(active, sub), &detail);
        let uptime = clock::monotonic();
        status.pid = self.number("MainPID").filter(|&pid| pid != 0);
        let changed = self.number("StateChangeTimestampMonotonic").filter(|&time| time != 0);
        status.seconds_in_state = changed.map(|time| uptime.saturating_sub(time / 1_000_000));
        // The code is siginfo's.
        match self.number("ExecMainCode") {
            Some(1) => status.exit_code = self.number("ExecMainStatus"),
            Some(2 | 3) => status.signal = self.number("ExecMainStatus"),
            _ => {}
        }
        status.restarts = self.number("NRestarts");
        status.one_shot = (self.get("Type") == "oneshot").then_some(true);
        let drop_ins = self.get("DropInPaths").split(' ').filter(|path| path.starts_with("/etc/"));
        let drop_ins: Vec<_> = drop_ins.take(5).map(|path| text::excerpt(path, 200)).collect();
        status.drop_ins = Some(drop_ins).filter(|paths| !paths.is_empty());

        let now = host::now();
        let time = |key| clock::stamp(self.get(key).as_bytes(), now);
        let after_boot = clock::span(self.get("NextElapseUSecMonotonic")).filter(|&span| span != 0);
        let after_boot = after_boot.map(|span| (now + span).saturating_sub(uptime));
        status.last_run = time("LastTriggerUSec").map(rfc3339);
        status.next_run =
            time("NextElapseUSecRealtime").into_iter().chain(after_boot).min().map(rfc3339);
        status
    }
}

impl Systemd {
    fn show(&self, units: &[String]) -> Result<Vec<Unit>> {
        // With no unit, it would describe the manager.
        if units.is_empty() {
            return Ok(Vec::new());
        }
        let mut command = vec![self.systemctl.path(), "show", PROPERTIES, "--"];
        command.extend(units.iter().map(String::as_str));
        Ok(program::ask(&command)?.checked()?.split("\n\n").map(|unit| Unit(unit.into())).collect())
    }

    fn unit(&self, name: Name) -> Result<Unit> {
        let unit = self.show(&[unit_name(name)])?.pop();
        unit.filter(|unit| !unit.is_absent()).ok_or_else(|| super::unknown("systemd", name))
    }

    fn describe(&self, unit: &Unit) -> Result<Status> {
        let mut status = unit.status();
        if status.state == State::Exited {
            follow_parts(&mut status, self.show(&unit.parts())?.iter().map(Unit::status).collect());
        }
        status.add_note(unit.is_wanted());
        Ok(status)
    }
}

impl Manager for Systemd {
    fn kind(&self) -> &'static str {
        "systemd"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let systemctl = self.systemctl.path();
        let output =
            program::ask(&[systemctl, "list-units", "--all", "--plain", "--full", "--no-legend"])?;
        // Asking for a unit's properties is slow, so the many that are idle by design are spared it.
        let (mut detailed, mut list) = (local_units(), Vec::new());
        for (name, status) in parse_list(output.checked()?) {
            if status.state == State::Stopped && !status.is_timer() && !detailed.contains(name) {
                list.push(status);
            } else {
                detailed.insert(name.into());
            }
        }
        for unit in self.show(&Vec::from_iter(detailed))? {
            if !unit.is_absent() {
                list.push(self.describe(&unit)?);
            }
        }
        Ok(list)
    }

    fn status(&self, name: Name) -> Result<Status> {
        self.describe(&self.unit(name)?)
    }

    fn timers(&self, name: Name) -> Result<Vec<Status>> {
        // A timer that is not running is not loaded, so the service does not know of it.
        let namesake = format!("{}.timer", super::stem(name.0));
        let unit = self.unit(name)?;
        let mut names = unit.related("TriggeredBy", ".timer");
        if !names.contains(&namesake) {
            names.push(namesake);
        }
        let timers = self.show(&names)?;
        timers.iter().filter(|timer| !timer.is_absent()).map(|timer| self.describe(timer)).collect()
    }

    fn command(&self, name: Name, action: Action) -> Result<Vec<String>> {
        let unit = unit_name(name);
        // No name may mean `reboot.target`.
        if !unit.ends_with(".service") {
            return Err(format!("{unit} is not a service"));
        }
        let can_reload = self.unit(name)?.get("CanReload") == "yes";
        if action == Action::Reload && !can_reload {
            return Err(action.unsupported(name));
        }
        Ok(vec![self.systemctl.path().into(), action.to_string(), unit])
    }

    /// polkit answers questions about one unit only for root. So this sends the request in a mode
    /// that systemd always rejects ("Isolate is only valid for start"), which it does after it has
    /// asked polkit and before it makes a job.
    fn check_account(&self, name: Name, action: Action) -> Result<()> {
        let (verb, unit) = (action.to_string(), unit_name(name));
        let probe =
            [self.systemctl.path(), "--no-ask-password", "--job-mode=isolate", &verb, &unit];
        let said = program::ask(&probe)?.stderr;
        if said.contains("Access denied") || said.contains("authentication") {
            let remedy = super::restart::REMEDY;
            return Err(format!(
                "systemd refuses it; {remedy}, or allow `{verb}` of {unit} in a polkit rule"
            ));
        }
        Ok(())
    }

    fn log_hints(&self, name: Name) -> Result<LogHints> {
        let unit = self.unit(name)?;
        let parts = self.show(&unit.parts())?;
        let mut hints = LogHints::default();
        for unit in parts.iter().chain([&unit]) {
            hints.units.push(unit.get("Id").into());
            hints.pids.extend(unit.status().pid);
            let group = unit.get("ControlGroup");
            if !group.is_empty() {
                let members = files::text(format!("/sys/fs/cgroup{group}/cgroup.procs"));
                hints.pids.extend(members.lines().filter_map(text::number));
            }
        }
        Ok(hints)
    }
}

/// The operator's timers and the enabled services. systemd unloads a unit that is stopped and that
/// nothing active wants, and then does not list it.
fn local_units() -> HashSet<String> {
    let mut units = HashSet::new();
    for entry in files::entries(LOCAL).unwrap_or_default() {
        if entry.ends_with(".target.wants") || entry.ends_with(".target.requires") {
            units.extend(files::entries(&format!("{LOCAL}/{entry}")).unwrap_or_default());
        } else if entry.ends_with(".timer") {
            units.insert(entry);
        }
    }
    let is_listed = |unit: &str| unit.ends_with(".service") || unit.ends_with(".timer");
    units.retain(|unit| is_listed(unit) && !unit.contains("@.") && Name::parse(unit).is_ok());
    units
}

fn state(active: &str, sub: &str) -> State {
    match active {
        "active" if sub == "exited" => State::Exited,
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

/// The services, the timers and the failed units of every type, each with its full name.
fn parse_list(list: &str) -> impl Iterator<Item = (&str, Status)> {
    list.lines().filter_map(|line| {
        let mut words = line.split_ascii_whitespace();
        let (unit, load, active, sub) =
            (words.next()?, words.next()?, words.next()?, words.next()?);
        let status =
            Status::new(super::stem(unit), state(active, sub), &format!("{active} ({sub})"));
        // Units that others merely mention are listed too.
        let is_real = load != "not-found" || status.state != State::Stopped;
        let matters =
            unit.ends_with(".service") || status.is_timer() || status.state == State::Failed;
        (is_real && matters).then_some((unit, status))
    })
}

/// Gives an umbrella the state of the worst of its parts.
fn follow_parts(umbrella: &mut Status, mut parts: Vec<Status>) {
    parts.retain(|part| part.state == State::Failed || part.one_shot.is_none());
    let order = [State::Failed, State::Starting, State::Stopping, State::Running, State::Stopped];
    let worst = order.iter().find_map(|&state| parts.iter().find(|part| part.state == state));
    let Some(worst) = worst else { return };
    let details: Vec<_> =
        parts.iter().map(|part| format!("{}: {}", part.name, part.detail)).collect();
    let is_partial =
        worst.state == State::Running && parts.iter().any(|part| part.state == State::Stopped);
    *umbrella = Status {
        pid: worst.pid,
        seconds_in_state: worst.seconds_in_state,
        exit_code: worst.exit_code,
        signal: worst.signal,
        restarts: parts.iter().map(|part| part.restarts).sum(),
        note: is_partial.then_some("some of the units behind it are stopped"),
        ..Status::new(&umbrella.name, worst.state, &format!("stands for {}", details.join("; ")))
    };
}

#[cfg(test)]
mod tests {
    use super::super::recorded;
    use super::*;

    fn unit(name: &str) -> Unit {
        Unit(recorded(&format!("systemd/show-{name}")).stdout)
    }

    #[test]
    fn a_failure_has_its_exit_code_or_its_signal() {
        let (broken, killed) = (unit("broken").status(), unit("killed").status());
        assert_eq!((broken.state, broken.exit_code), (State::Failed, Some(7)));
        assert_eq!((killed.exit_code, killed.signal), (None, Some(9)));
        assert!(unit("nginx").status().pid.is_some());
        assert!(unit("absent").is_absent());
    }

    #[test]
    fn a_crash_loop_and_a_failed_mount_are_failures() {
        assert_eq!(unit("looping").status().state, State::Failed);
        let list = recorded("systemd/list").stdout;
        let failed = parse_list(&list).filter(|(_, status)| status.state == State::Failed);
        let names: Vec<_> = failed.map(|(_, status)| status.name).collect();
        assert_eq!(names, ["mnt-usb.mount", "broken", "killed", "looping"]);
    }

    #[test]
    fn an_umbrella_is_as_well_as_the_worst_of_its_parts() {
        let mut umbrella = Status::new("both", state("active", "exited"), "");
        follow_parts(&mut umbrella, Vec::new());
        assert_eq!(umbrella.state, State::Exited);
        follow_parts(&mut umbrella, vec![unit("nginx").status(), unit("broken").status()]);
        assert_eq!(
            (&*umbrella.name, umbrella.state, umbrella.exit_code),
            ("both", State::Failed, Some(7))
        );
    }
}
