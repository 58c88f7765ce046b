//! The operator's options, checked at start, and the policy that they make. Every refusal names
//! the option that would allow the call.

use crate::service::{self, Elevator, Manager, Name};
use crate::target::Target;
use crate::{deadline, text};

pub const HELP: &str =
    "  --allow-restart NAME  let restart_service restart this service; repeatable
  --allow-log SOURCE    let read_log read this service's log, or this absolute path; repeatable
  --allow-target HOST   let check_port and http_check reach HOST or HOST:PORT; repeatable
  --service-manager M   systemd, openrc, initd, runit or none (default: detected)
  --restart-via PROG    sudo or doas, through which an unprivileged account restarts
";

/// The `source` of `read_log` that needs no option.
pub const KERNEL: &str = "kernel";

pub struct Config {
    pub restarts: Vec<String>,
    pub logs: Vec<String>,
    pub targets: Vec<Target>,
    pub elevator: Option<Elevator>,
    manager: Option<Box<dyn Manager>>,
}

/// Takes every value that was given for an option.
pub type Values<'a> = dyn FnMut(&'static str) -> Result<Vec<String>, String> + 'a;

impl Config {
    pub fn read(values: &mut Values) -> Result<Self, String> {
        let mut each = |option, check: &mut dyn FnMut(&str) -> Result<(), String>| {
            let given = values(option)?;
            for value in &given {
                check(value).map_err(|why| format!("{option} {}: {why}", text::quoted(value)))?;
            }
            Ok::<_, String>(given)
        };
        let once = |given: bool| match given {
            true => Err("this option takes one value only"),
            false => Ok(()),
        };

        let mut chosen = None;
        each("--service-manager", &mut |kind| {
            once(chosen.is_some())?;
            chosen = Some(service::manager(kind)?);
            Ok(())
        })?;
        // A guess that does not work out must not keep the other tools from a sick host.
        let manager = chosen.unwrap_or_else(|| service::manager(service::detect()).ok()?);
        let mut elevator = None;
        each("--restart-via", &mut |name| {
            once(elevator.is_some())?;
            elevator = Some(Elevator::find(name)?);
            Ok(())
        })?;

        let check_service = |name: &str| {
            Name::parse(name)?;
            (manager.as_ref().map(drop)).ok_or_else(no_manager)
        };
        let restarts = each("--allow-restart", &mut |name| check_service(name))?;
        let logs = each("--allow-log", &mut |source| match source {
            KERNEL => Ok(()),
            _ if source.contains('/') => check_file(source),
            _ => check_service(source),
        })?;
        let mut targets = Vec::new();
        each("--allow-target", &mut |target| {
            Target::parse(target).map(|target| targets.push(target))
        })?;
        Ok(Self { restarts, logs, targets, elevator, manager })
    }

    pub fn manager(&self) -> Result<&dyn Manager, String> {
        self.manager.as_deref().ok_or_else(no_manager)
    }

    pub fn manager_kind(&self) -> &'static str {
        self.manager.as_deref().map_or("none", Manager::kind)
    }

    pub fn permit_restart<'a>(&self, name: &'a str) -> Result<Name<'a>, String> {
        let parsed = Name::parse(name)?;
        permit(&self.restarts, "--allow-restart", name)?;
        Ok(parsed)
    }

    pub fn permit_log(&self, source: &str) -> Result<(), String> {
        permit(&self.logs, "--allow-log", source)
    }
}

fn permit(allowed: &[String], option: &str, wanted: &str) -> Result<(), String> {
    if allowed.iter().any(|name| name == wanted) {
        return Ok(());
    }
    let wanted = text::clipped(text::printable(wanted), 200);
    let now = match allowed {
        [] => "none".into(),
        _ => allowed.join(", "),
    };
    Err(format!(
        "{wanted} is not allowed; to allow it, start mcplet-ops with {option} {wanted} (given now: {now})"
    ))
}

fn no_manager() -> String {
    "no service manager was found; name one with --service-manager".into()
}

/// A log may be absent until its service writes to it, so only what can never work is refused.
fn check_file(path: &str) -> Result<(), String> {
    let odd = |char: char| matches!(char, '*' | '?') || char.is_control();
    if !path.starts_with('/') || path.contains(odd) || path.split('/').any(|part| part == "..") {
        return Err("expected one file's absolute path, with no pattern and no `..`".into());
    }
    let owned = path.to_owned();
    match deadline::within(path, deadline::FILE_SYSTEM, || std::fs::symlink_metadata(owned)) {
        Ok(file) if file.is_symlink() => Err("this is a symbolic link; name its target".into()),
        Ok(file) if !file.is_file() => Err("this is not a regular file".into()),
        _ => Ok(()),
    }
}
