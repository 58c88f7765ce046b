//! Under which names OpenWrt's procd logs a service's output: as `PROGRAM[PID]`, whatever the
//! service is called.

use super::program::{self, Program};
use super::{LogHints, Result};
use mcplet::json::Json;

/// Adds the tags of the service `name`. procd forgets a service that was stopped.
pub fn add_tags(name: &str, hints: &mut LogHints) {
    let Ok(ubus) = Program::find("ubus") else { return };
    let listed = program::ask(&[ubus.path(), "call", "service", "list"]);
    if listed.and_then(|output| read(name, output.checked()?, hints)).is_err() {
        hints.doubt = Some(
            "procd did not say which programs the service runs, so their lines may be missing; that may take root",
        );
    }
}

/// `list` holds whole command lines, of which only each program's name is kept.
fn read(name: &str, list: &str, hints: &mut LogHints) -> Result<()> {
    let services = Json::parse(list).map_err(|error| error.to_string())?;
    let others = services.members().filter(|(other, _)| **other != *name);
    let shared: Vec<_> = others.flat_map(|(_, it)| instances(it)).map(|it| it.0).collect();
    for (program, pid) in services.get(name).map(instances).unwrap_or_default() {
        hints.pids.extend(pid);
        if !shared.contains(&program) {
            hints.tags.push(program);
        } else if program != name {
            // Allowing one service's log must not show another's.
            hints.tags.extend(pid.map(|pid| format!("{program}[{pid}]")));
            hints.doubt = Some(
                "another service runs the same program, so the lines of processes that have ended are only in the source `system`",
            );
        }
    }
    Ok(())
}

/// The program of each instance, with its pid if it runs.
fn instances(service: Json) -> Vec<(String, Option<u64>)> {
    let describe = |(_, instance): (_, Json)| {
        let path = instance.get("command")?.items().next()?.as_str()?;
        Some((path.rsplit('/').next()?.into(), instance.get("pid").and_then(Json::as_u64)))
    };
    service.get("instances").into_iter().flat_map(Json::members).filter_map(describe).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::logs::syslog::Sender;
    use crate::service::recorded;

    /// The messages of the service `name`, and whether some may be missing.
    fn log_of(name: &str) -> (Vec<String>, bool) {
        let mut hints = LogHints::default();
        read(name, &recorded("procd/list").stdout, &mut hints).unwrap();
        let sender = Sender { name: name.into(), tags: hints.tags };
        let log = recorded("procd/logread-tagged").stdout;
        let own = log.lines().filter(|line| sender.sent(line));
        (own.map(|line| line.split_once(": ").unwrap().1.into()).collect(), hints.doubt.is_some())
    }

    #[test]
    fn a_dead_services_lines_are_found_by_its_programs_name() {
        assert_eq!(log_of("vpn"), (vec!["no route to the peer".into()], false));
    }

    #[test]
    fn services_that_run_one_program_do_not_get_each_others_lines() {
        assert_eq!(log_of("shop"), (vec!["serving shop".into()], true));
        assert_eq!(log_of("blog"), (vec!["serving blog".into()], true));
        assert_eq!(log_of("absent"), (vec![], false));
    }
}
