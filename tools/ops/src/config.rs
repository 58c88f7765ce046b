//! The operator's settings, checked at start, and what they allow. They come from the command line
//! or from a policy file. Every refusal names the option that would allow the call.

use crate::service::{self, Elevator, Manager, Name};
use crate::target::Target;
use crate::text::{self, Listed, Quoted};
use crate::web::Url;
use crate::{deadline, policy, privilege};
use mcplet::Setup;
use std::fmt::{self, Display};

pub const HELP: &str = "  --policy FILE         read the options below from this file
  --allow-restart NAME  let restart_service restart this service; repeatable
  --allow-log SOURCE    let read_log read this service's log, this absolute path, or
                        `system` for the whole system log; repeatable
  --allow-target HOST   let the checks reach HOST or HOST:PORT; repeatable
  --allow-url PREFIX    let http_check get URLs that start so without asking; repeatable
  --allow-config PATH   let read_config read this file or directory; repeatable
  --allow-firewall      let firewall_status show the firewall's rules
  --service-manager M   systemd, openrc, initd, runit or none (default: detected)
  --service-directory D runit's services are in D; SVDIR in the environment says the same
  --restart-via PROG    sudo or doas, through which an unprivileged account restarts
";

/// The `source` of `read_log` that needs no option.
pub const KERNEL: &str = "kernel";

/// The `source` of `read_log` that is the whole system log.
pub const SYSTEM: &str = "system";

#[derive(Default)]
pub struct Config {
    pub restarts: Vec<String>,
    /// Services' names, absolute paths and [`SYSTEM`].
    pub logs: Vec<String>,
    pub targets: Vec<Target>,
    pub urls: Vec<Url>,
    /// Absolute paths of files and directories.
    pub configs: Vec<String>,
    pub firewall: bool,
    pub elevator: Option<Elevator>,
    pub manager: Option<&'static dyn Manager>,
}

/// An option of the command line, which is also a line of the policy file.
#[derive(Debug)]
pub struct Setting {
    pub option: &'static str,
    pub arity: Arity,
    /// Checks one value, and notes it.
    take: fn(&mut Config, &str) -> Result<(), String>,
}

/// How many values a setting takes.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arity {
    Flag,
    One,
    Many,
}

const MANAGER: &str = "--service-manager";
pub const DIRECTORY: &str = "--service-directory";

/// In the order in which they are applied: a service's name is checked against the manager.
pub static SETTINGS: &[Setting] = &[
    Setting { option: MANAGER, arity: Arity::One, take: Config::choose_manager },
    Setting { option: DIRECTORY, arity: Arity::One, take: Config::choose_directory },
    Setting { option: "--restart-via", arity: Arity::One, take: Config::choose_elevator },
    Setting { option: "--allow-restart", arity: Arity::Many, take: Config::allow_restart },
    Setting { option: "--allow-log", arity: Arity::Many, take: Config::allow_log },
    Setting { option: "--allow-target", arity: Arity::Many, take: Config::allow_target },
    Setting { option: "--allow-url", arity: Arity::Many, take: Config::allow_url },
    Setting { option: "--allow-config", arity: Arity::Many, take: Config::allow_config },
    Setting { option: "--allow-firewall", arity: Arity::Flag, take: Config::allow_firewall },
];

impl Setting {
    /// As a policy file spells it.
    pub fn name(&self) -> &'static str {
        self.option.trim_start_matches('-')
    }

    pub fn named(name: &str) -> Option<&'static Self> {
        SETTINGS.iter().find(|setting| setting.name() == name)
    }
}

/// One use of a setting, not yet checked.
#[derive(Clone, Debug)]
pub struct Entry {
    pub setting: &'static Setting,
    /// Empty for a flag.
    pub value: String,
    /// `FILE:LINE`, unless it is from the command line.
    pub place: Option<String>,
}

impl Display for Entry {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.place {
            Some(place) => write!(out, "{place}: {} {}", self.setting.name(), Quoted(&self.value)),
            None => write!(out, "{} {}", self.setting.option, Quoted(&self.value)),
        }
    }
}

impl Config {
    /// From the command line, the policy files that it names, and an installed server's own.
    pub fn read(setup: &mut Setup, is_installed: bool) -> mcplet::Result<Self> {
        let mut entries = if is_installed { policy::read(policy::INSTALLED)? } else { Vec::new() };
        for path in setup.values("--policy")? {
            entries.extend(policy::read(&path)?);
        }
        for setting in SETTINGS {
            let entry = |value| Entry { setting, value, place: None };
            if setting.arity == Arity::Flag {
                while setup.args.contains(setting.option) {
                    entries.push(entry(String::new()));
                }
            } else {
                entries.extend(setup.values(setting.option)?.into_iter().map(entry));
            }
        }
        Ok(Self::new(&entries)?)
    }

    pub fn new(entries: &[Entry]) -> Result<Self, String> {
        let mut config = Self::default();
        let given = |option| entries.iter().filter(move |entry| entry.setting.option == option);
        match (given(MANAGER).next(), given(DIRECTORY).next()) {
            (None, None) => config.manager = service::detect()?,
            (Some(manager), Some(_)) => {
                return Err(format!("{manager}: leave it out, since a directory means runit"));
            }
            _ => {}
        }
        for setting in SETTINGS {
            for (index, entry) in given(setting.option).enumerate() {
                let taken = match setting.arity {
                    Arity::One if index > 0 => Err("this option takes one value only".into()),
                    _ => (setting.take)(&mut config, &entry.value),
                };
                taken.map_err(|why| {
                    let is_list = setting.arity == Arity::Many && entry.value.contains([',', ' ']);
                    let hint = if is_list { "; for several, repeat the option" } else { "" };
                    format!("{entry}: {why}{hint}")
                })?;
            }
        }
        Ok(config)
    }

    fn choose_manager(&mut self, kind: &str) -> Result<(), String> {
        self.manager = service::manager(kind)?;
        Ok(())
    }

    fn choose_directory(&mut self, path: &str) -> Result<(), String> {
        check_path(path)?;
        self.manager = Some(service::runit_in(path.trim_end_matches('/').into())?);
        Ok(())
    }

    fn choose_elevator(&mut self, name: &str) -> Result<(), String> {
        self.elevator = Some(Elevator::find(name)?);
        Ok(())
    }

    fn allow_restart(&mut self, name: &str) -> Result<(), String> {
        self.restarts.push(name.into());
        self.check_service(name)
    }

    fn allow_log(&mut self, source: &str) -> Result<(), String> {
        if source == KERNEL {
            return Ok(());
        }
        self.logs.push(source.into());
        match source {
            SYSTEM => Ok(()),
            _ if source.contains('/') => check_log_file(source),
            _ => self.check_service(source),
        }
    }

    fn allow_target(&mut self, target: &str) -> Result<(), String> {
        self.targets.push(Target::parse(target)?);
        Ok(())
    }

    fn allow_url(&mut self, prefix: &str) -> Result<(), String> {
        if !prefix.contains("://") {
            return Err("expected the start of a URL, such as http://localhost/api/".into());
        }
        self.urls.push(Url::parse_prefix(prefix)?);
        Ok(())
    }

    fn allow_config(&mut self, path: &str) -> Result<(), String> {
        check_path(path)?;
        self.configs.push(path.into());
        Ok(())
    }

    fn allow_firewall(&mut self, _: &str) -> Result<(), String> {
        self.firewall = true;
        Ok(())
    }

    fn check_service(&self, name: &str) -> Result<(), String> {
        Name::parse(name)?;
        if name.starts_with("container:") { Ok(()) } else { self.manager().map(drop) }
    }

    pub fn manager(&self) -> Result<&'static dyn Manager, String> {
        self.manager.ok_or_else(service::no_manager)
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
        permit(&self.logs, "--allow-log", source)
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
    let remedy = how_to_set(&format!("{option} {wanted}"));
    Err(format!("{wanted} is not allowed; to allow it, {remedy} (given now: {now})"))
}

/// What the operator does to give this server `option`, such as `--allow-log nginx`.
pub fn how_to_set(option: &str) -> String {
    if privilege::is_confined() {
        let line = option.trim_start_matches('-');
        return format!("add the line `{line}` to {} as root, and reconnect", policy::INSTALLED);
    }
    format!("start mcplet-ops with {option}")
}

fn check_path(path: &str) -> Result<(), String> {
    let odd = |char: char| matches!(char, '*' | '?') || char.is_control();
    if !path.starts_with('/') || path.contains(odd) || path.split('/').any(|part| part == "..") {
        return Err("expected one absolute path, with no pattern and no `..`".into());
    }
    Ok(())
}

/// A log may be absent until its service writes to it, so only what can never work is refused.
fn check_log_file(path: &str) -> Result<(), String> {
    check_path(path)?;
    let owned = path.to_owned();
    let kind = move || Ok(std::fs::symlink_metadata(owned)?.file_type());
    match deadline::within(path, deadline::FILE_SYSTEM, kind) {
        Ok(kind) if kind.is_symlink() => Err("this is a symbolic link; name its target".into()),
        Ok(kind) if !kind.is_file() => Err("this is not a regular file".into()),
        _ => Ok(()),
    }
}
