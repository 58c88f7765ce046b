//! The operator's options, checked at start, and the policy that they make. Every refusal names
//! the option that would allow the call.

use crate::service::{self, Elevator, Manager, Name};
use crate::target::Target;
use crate::text::{self, Listed, Quoted, add};
use crate::{deadline, host::files};
use mcplet::Setup;
use rustix::fs::{AtFlags, FileType};

pub const HELP: &str =
    "  --allow-restart NAME  let restart_service restart this service; repeatable
  --allow-log SOURCE    let read_log read this service's log, or this absolute path; repeatable
  --allow-target HOST   let check_port and http_check reach HOST or HOST:PORT; repeatable
  --service-manager M   systemd, openrc, initd, runit or none (default: detected);
                        SVDIR in the environment names runit's directory of services
  --restart-via PROG    sudo or doas, through which an unprivileged account restarts
";

/// The `source` of `read_log` that needs no option.
pub const KERNEL: &str = "kernel";

#[derive(Default)]
pub struct Config {
    pub restarts: Vec<String>,
    pub logs: Vec<String>,
    pub targets: Vec<Target>,
    pub elevator: Option<Elevator>,
    pub manager: Option<&'static dyn Manager>,
}

/// Checks one value of an option, and notes it.
type Take = fn(&mut Config, &str) -> Result<(), String>;

impl Config {
    pub fn read(setup: &mut Setup) -> mcplet::Result<Self> {
        let mut config = Self::default();
        if config.take(setup, "--service-manager", false, Self::choose_manager)? == 0 {
            config.manager = service::detect()?;
        }
        config.take(setup, "--restart-via", false, Self::choose_elevator)?;
        config.take(setup, "--allow-restart", true, Self::allow_restart)?;
        config.take(setup, "--allow-log", true, Self::allow_log)?;
        config.take(setup, "--allow-target", true, Self::allow_target)?;
        Ok(config)
    }

    /// Gives the number of values.
    fn take(
        &mut self,
        setup: &mut Setup,
        option: &'static str,
        repeats: bool,
        take: Take,
    ) -> mcplet::Result<usize> {
        let given = setup.values(option)?;
        for (index, value) in given.iter().enumerate() {
            let taken = match index == 0 || repeats {
                true => take(self, value),
                false => Err("this option takes one value only".into()),
            };
            if let Err(why) = taken {
                let is_list = repeats && value.bytes().any(|byte| matches!(byte, b',' | b' '));
                let hint = if is_list { "; for several, repeat the option" } else { "" };
                return Err(format_args!("{option} {}: {why}{hint}", Quoted(value)).into());
            }
        }
        Ok(given.len())
    }

    fn choose_manager(&mut self, kind: &str) -> Result<(), String> {
        self.manager = service::manager(kind)?;
        Ok(())
    }

    fn choose_elevator(&mut self, name: &str) -> Result<(), String> {
        self.elevator = Some(Elevator::find(name)?);
        Ok(())
    }

    fn allow_restart(&mut self, name: &str) -> Result<(), String> {
        add!(self.restarts, "{name}");
        self.check_service(name)
    }

    fn allow_log(&mut self, source: &str) -> Result<(), String> {
        if source == KERNEL {
            return Ok(());
        }
        add!(self.logs, "{source}");
        if text::mentions(source, "/") { check_file(source) } else { self.check_service(source) }
    }

    fn allow_target(&mut self, target: &str) -> Result<(), String> {
        self.targets.push(Target::parse(target)?);
        Ok(())
    }

    fn check_service(&self, name: &str) -> Result<(), String> {
        Name::parse(name)?;
        self.manager().map(drop)
    }

    pub fn manager(&self) -> Result<&'static dyn Manager, String> {
        self.manager.ok_or_else(no_manager)
    }

    pub fn manager_kind(&self) -> &'static str {
        self.manager.map_or("none", Manager::kind)
    }

    pub fn permit_restart<'a>(&self, name: &'a str) -> Result<Name<'a>, String> {
        let parsed = Name::parse(name)?;
        permit(&self.restarts, "--allow-restart", name)?;
        Ok(parsed)
    }

    pub fn permit_log(&self, source: &str) -> Result<(), String> {
        if !source.starts_with("/") && Name::parse(source).is_err() {
            let source = Quoted(source);
            return Err(format!(
                "{source}: expected {KERNEL}, a service's name or an absolute path"
            ));
        }
        permit(&self.logs, "--allow-log", source).map_err(|refusal| {
            let has_service = self.logs.iter().any(|log| !log.starts_with("/"));
            let hint = ". If it is the log of one of those services, give that name as the source";
            refusal + if has_service && source.starts_with("/") { hint } else { "" }
        })
    }
}

fn permit(allowed: &[String], option: &str, wanted: &str) -> Result<(), String> {
    if allowed.iter().any(|name| name == wanted) {
        return Ok(());
    }
    if let Some(name) = allowed.iter().find(|name| service::stem(name) == service::stem(wanted)) {
        return Err(format!("names must match exactly, and this one was allowed as {name}"));
    }
    let (wanted, now) = (text::excerpt(wanted, 200), Listed(allowed));
    Err(format!(
        "{wanted} is not allowed; to allow it, start mcplet-ops with {option} {wanted} (given now: {now})"
    ))
}

fn no_manager() -> String {
    service::with_runit_hint("no service manager is in use; name one with --service-manager".into())
}

/// A log may be absent until its service writes to it, so only what can never work is refused.
fn check_file(path: &str) -> Result<(), String> {
    let odd = |char: char| matches!(char, '*' | '?') || char.is_control();
    if !path.starts_with("/") || path.chars().any(odd) || text::is_listed(path, "/", "..") {
        return Err("expected one file's absolute path, with no pattern and no `..`".into());
    }
    let owned = path.to_owned();
    let kind = move || Ok(files::kind(&files::stat(&owned, AtFlags::SYMLINK_NOFOLLOW)?));
    match deadline::within(path, deadline::FILE_SYSTEM, kind).as_deref() {
        Ok(FileType::RegularFile) | Err(_) => Ok(()),
        Ok(FileType::Symlink) => Err("this is a symbolic link; name its target".into()),
        Ok(_) => Err("this is not a regular file".into()),
    }
}
