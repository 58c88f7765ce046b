//! Docker's and Podman's containers, as services named `container:NAME`. Both engines take the same
//! commands.

use super::program::{self, Output, Program};
use super::{Action, Manager, Name, Result, State, Status};
use crate::{clock, host, privilege};
use mcplet::json::Json;
use mcplet::text::rfc3339;

pub const PREFIX: &str = "container:";

/// Asked for by name, because the rest includes the environment and the command line.
const FIELDS: &str =
    "--format={{.Name}} {{.RestartCount}} {{.HostConfig.RestartPolicy.Name}} {{json .State}}";
/// How many containers one command is asked about, so that their health logs fit in its output.
const BATCH: usize = 40;

/// Each engine, and what exists only where it is in use. Asking an unused Podman would make it
/// create its storage.
const ENGINES: [(&str, &[&str]); 2] = [
    ("podman", &["/run/libpod/alive", "/var/lib/containers/storage/libpod"]),
    ("docker", &["/var/run/docker.sock"]),
];

#[derive(Debug)]
pub struct Containers;

fn engines() -> Vec<Program> {
    // An account that may not look must not conclude that there is nothing.
    let exists = |path: &&str| std::fs::exists(path).unwrap_or(true);
    let in_use = ENGINES.iter().filter(|(_, signs)| signs.iter().any(exists));
    in_use.filter_map(|(name, _)| Program::find(name).ok()).collect()
}

fn is_podman(engine: &Program) -> bool {
    engine.path().ends_with("/podman")
}

fn ask(engine: &Program, arguments: &[&str]) -> Result<Output> {
    // Podman would answer, but about this account's own containers.
    if is_podman(engine) && !privilege::has_root() {
        return Err(format!("only root may see Podman's containers; {}", super::restart::REMEDY));
    }
    program::ask(&[&[engine.path()], arguments].concat())
}

fn inspect(engine: &Program, containers: &[&str]) -> Result<Vec<Status>> {
    let output = ask(engine, &[&["container", "inspect", FIELDS, "--"], containers].concat())?;
    // One that was removed meanwhile fails the command, and the others are still described.
    if !output.stderr.to_ascii_lowercase().contains("no such") {
        output.checked()?;
    }
    let unreadable = || format!("cannot understand what {} says of a container", engine.path());
    let lines = output.stdout.lines().filter(|line| !line.is_empty());
    let statuses = lines.map(|line| {
        let mut status = parse(line, host::now()).ok_or_else(unreadable)?;
        if status.has_restarted() && status.exit_code.is_none_or(|code| code == 0) {
            status.exit_code = last_exit_code(engine, &status);
        }
        Ok(status)
    });
    statuses.collect()
}

/// An engine forgets the exit code when it starts a container again, and keeps it only in its events.
fn last_exit_code(engine: &Program, status: &Status) -> Option<u64> {
    let now = host::now();
    let since = format!("--since={}", rfc3339(now.saturating_sub(status.seconds_in_state? + 120)));
    let (died, end) = match is_podman(engine) {
        true => ("--filter=event=died", "--stream=false".into()),
        false => ("--filter=event=die", format!("--until={now}")),
    };
    let which = format!("--filter=container={}", own_name(Name(&status.name)));
    let events = ["events", "--format={{json .}}", died, &which, &since, &end];
    let events = ask(engine, &events).ok()?.stdout;
    let last = Json::parse(events.lines().last()?).ok()?;
    match last.get("Actor") {
        Some(actor) => actor.get("Attributes")?.get("exitCode")?.as_str()?.parse().ok(),
        None => last.get("ContainerExitCode")?.as_u64(),
    }
}

/// The engine that has this container, and its state.
fn find(name: Name) -> Result<(Program, Status)> {
    let mut why = format!(
        "found no {} under Docker or Podman; service_status with no name lists them",
        name.0
    );
    for engine in engines() {
        match inspect(&engine, &[own_name(name)]) {
            // An engine also takes the start of an id, so an allowed `db` could be any container.
            Ok(found) => match found.into_iter().find(|status| status.name == name.0) {
                Some(status) => return Ok((engine, status)),
                None => continue,
            },
            Err(error) => why = error,
        }
    }
    Err(why)
}

fn own_name(Name(name): Name<'_>) -> &str {
    name.strip_prefix(PREFIX).unwrap_or(name)
}

/// The engine's command for one container.
pub fn command(name: Name, arguments: &[&str]) -> Result<Vec<String>> {
    let (engine, _) = find(name)?;
    let words = [&[engine.path()], arguments, &["--", own_name(name)]].concat();
    Ok(words.into_iter().map(String::from).collect())
}

impl Manager for Containers {
    fn kind(&self) -> &'static str {
        "containers"
    }

    fn list(&self) -> Result<Vec<Status>> {
        let mut all = Vec::new();
        for engine in engines() {
            let ids = ask(&engine, &["ps", "--all", "--quiet"])?;
            for batch in Vec::from_iter(ids.checked()?.lines()).chunks(BATCH) {
                for status in inspect(&engine, batch)? {
                    // `docker` may be Podman under another name.
                    if !all.iter().any(|known: &Status| known.name == status.name) {
                        all.push(status);
                    }
                }
            }
        }
        Ok(all)
    }

    fn status(&self, name: Name) -> Result<Status> {
        find(name).map(|(_, status)| status)
    }

    fn command(&self, name: Name, action: Action) -> Result<Vec<String>> {
        match action {
            Action::Restart => command(name, &["restart"]),
            Action::Reload => Err(action.unsupported(name)),
        }
    }

    /// Whoever may ask an engine about a container may restart it.
    fn check_account(&self, _: Name, _: Action) -> Result<()> {
        Ok(())
    }
}

/// A line of [`FIELDS`].
fn parse(line: &str, now: u64) -> Option<Status> {
    let mut fields = line.splitn(4, ' ');
    let (name, restarts, policy) = (fields.next()?, fields.next()?, fields.next()?);
    let json = Json::parse(fields.next()?).ok()?;
    let text = |value: Option<Json>| value.and_then(Json::as_str).map(|text| text.to_string());
    let number = |key| json.get(key).and_then(Json::as_u64);
    let word = text(json.get("Status"))?;
    let health = json.get("Health").or_else(|| json.get("Healthcheck"));
    let health = text(health.and_then(|health| health.get("Status"))).unwrap_or_default();
    let out_of_memory = json.get("OOMKilled").and_then(Json::as_bool) == Some(true);
    let error = text(json.get("Error")).unwrap_or_default();
    // The last two are what TERM and KILL leave when someone stops a container.
    let ended_well =
        matches!(number("ExitCode"), Some(0 | 137 | 143)) && !out_of_memory && error.is_empty();

    let state = match (&*word, &*health) {
        ("running", "unhealthy") | ("restarting" | "dead", _) => State::Failed,
        ("running", "starting") => State::Starting,
        ("running", _) => State::Running,
        ("stopping" | "removing", _) => State::Stopping,
        ("paused", _) => State::Stopped,
        ("exited" | "stopped" | "created" | "configured" | "initialized", _) => {
            if ended_well {
                State::Stopped
            } else {
                State::Failed
            }
        }
        _ => State::Unknown,
    };
    let memory = if out_of_memory { "killed for memory" } else { "" };
    let detail: Vec<_> =
        [&*word, &health, memory, &error].into_iter().filter(|it| !it.is_empty()).collect();
    let name = format!("{PREFIX}{}", name.trim_start_matches('/'));
    let mut status = Status::new(&name, state, &detail.join(", "));
    let is_up = word == "running";
    let changed = text(json.get(if is_up { "StartedAt" } else { "FinishedAt" }));
    let changed = changed.and_then(|time| clock::stamp(time.as_bytes(), now));
    status.seconds_in_state = changed.map(|time| now.saturating_sub(time));
    status.pid = number("Pid").filter(|&pid| pid != 0);
    status.exit_code = number("ExitCode").filter(|&code| code != 0 || !is_up);
    status.restarts = restarts.parse().ok();
    // An engine starts a container again at once, so a crash loop is nearly always seen running.
    let is_between_runs = status.seconds_in_state.is_some_and(|age| age < 10) && !is_up;
    if status.restarts > Some(1) && (status.is_young() || is_between_runs && !ended_well) {
        status.state = State::Failed;
        status.note = Some("it keeps dying and being started again; see read_log");
    }
    status.add_note(policy == "always" || word == "paused");
    Some(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Written from the `ContainerState` of Docker's API reference, not recorded from an engine.
    fn docker(restarts: u32, state: &str) -> Status {
        let times = r#""StartedAt":"2020-01-06T09:06:59.461876391Z","FinishedAt":"2020-01-06T09:07:59.461876391Z""#;
        parse(&format!("/web {restarts} always {{{state},{times}}}"), 1_578_301_700).unwrap()
    }

    #[test]
    fn dockers_states_are_told_apart() {
        let up = docker(0, r#""Status":"running","Pid":7,"ExitCode":0"#);
        assert_eq!((&*up.name, up.state, up.note), ("container:web", State::Running, None));
        assert_eq!((up.pid, up.seconds_in_state, up.exit_code), (Some(7), Some(81), None));
        let looping = docker(9, r#""Status":"restarting","Pid":0,"ExitCode":3"#);
        assert_eq!(
            (looping.state, looping.exit_code, looping.restarts),
            (State::Failed, Some(3), Some(9))
        );
        let killed = docker(0, r#""Status":"exited","ExitCode":137,"OOMKilled":true"#);
        assert_eq!((killed.state, &*killed.detail), (State::Failed, "exited, killed for memory"));
        let stopped = docker(0, r#""Status":"exited","ExitCode":137,"OOMKilled":false"#);
        assert_eq!((stopped.state, stopped.note), (State::Stopped, Some("enabled, but stopped")));
        let sick = docker(0, r#""Status":"running","Health":{"Status":"unhealthy","Log":[]}"#);
        assert_eq!(sick.state, State::Failed);
    }
}
