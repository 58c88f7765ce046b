//! `doctor`: what the server cannot see or do, and the remedy for each.

use super::account::{self, Database};
use super::change::Lines;
use super::{KEYS, Options, POLICY, PROGRAM, RECORD, Result, Stop, install, key, say, serve, ssh};
use crate::config::{Config, Entry};
use crate::service::program::Program;
use crate::service::{self, Name};
use crate::{audit, deadline, policy, privilege};
use rustix::thread::CapabilitySet;
use std::fmt::{self, Display};
use std::fs;
use std::path::Path;
use std::process::ExitCode;

/// Something that was tried, and the reason and remedy if it failed.
pub struct Finding {
    subject: String,
    outcome: Result<()>,
}

impl Finding {
    pub fn is_problem(&self) -> bool {
        self.outcome.is_err()
    }
}

impl Display for Finding {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match &self.outcome {
            Ok(()) => write!(out, "ok       {}", self.subject),
            Err(why) => write!(out, "PROBLEM  {}: {why}", self.subject),
        }
    }
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn note(&mut self, subject: impl Display, outcome: Result<()>) {
        self.0.push(Finding { subject: subject.to_string(), outcome });
    }

    fn require(&mut self, subject: &str, holds: bool, remedy: &str) {
        self.note(subject, if holds { Ok(()) } else { Err(remedy.into()) });
    }
}

pub fn doctor(options: Options) -> std::result::Result<ExitCode, Stop> {
    let is_root = rustix::process::geteuid().is_root();
    let findings = if is_root && options.entries.is_empty() && Path::new(RECORD).exists() {
        say("Checking the installed server.");
        installed()
    } else {
        say("Checking this account, not an installed server.");
        let mut findings = Findings::default();
        check_abilities(&options.entries, &mut findings);
        findings.0
    };
    findings.iter().for_each(say);
    Ok(ExitCode::from(u8::from(findings.iter().any(Finding::is_problem))))
}

/// Checks the installation as root, and then becomes its account to see what that sees.
pub fn installed() -> Vec<Finding> {
    let mut findings = Findings::default();
    let again = "run mcplet-ops install again";
    let ids = account::find();
    findings.require("the account", ids.is_some(), again);
    let is_in_place = ids.is_some_and(|ids| install::is_program_in_place(ids.gid));
    findings.require("the program's owner and mode", is_in_place, again);
    let is_current = fs::read(PROGRAM).ok() == fs::read("/proc/self/exe").ok();
    findings.require("the installed program is this one", is_current, again);
    findings.note("the keys", check_keys());
    let obstacles = ssh::Server::examine().obstacles();
    findings.require("the SSH server", obstacles.is_empty(), &obstacles.join(". Also, "));
    let remedy = "they reach only the client; run a syslog daemon to keep them on this host";
    findings.require("audit lines", Path::new(audit::SYSLOG).exists(), remedy);
    match serve::become_account().and_then(|()| policy::read(POLICY)) {
        Ok(entries) => check_abilities(&entries, &mut findings),
        Err(why) => findings.note("start-up", Err(why)),
    }
    findings.0
}

fn check_keys() -> Result<()> {
    let lines: Vec<_> = Lines::read(KEYS)?.iter().filter(|it| key::blob(it).is_some()).collect();
    if lines.is_empty() {
        return Err(format!("{KEYS} holds none; run mcplet-ops install --key FILE"));
    }
    if !lines.iter().all(|line| key::is_restricted(line)) {
        return Err(format!(
            "a key in {KEYS} can do more than start the server; remove it, and add it with install --key"
        ));
    }
    let others =
        Database::read()?.login_homes().map(|home| home + "/.ssh/authorized_keys").collect();
    for path in [others, vec!["/etc/dropbear/authorized_keys".to_owned()]].concat() {
        let owned = path.clone();
        let content = deadline::within(&path, deadline::FILE_SYSTEM, || fs::read_to_string(owned));
        let is_ours = |blob| lines.iter().any(|line| key::blob(line) == Some(blob));
        if content.as_ref().is_ok_and(|it| it.lines().filter_map(key::blob).any(is_ours)) {
            return Err(format!(
                "one is also in {path}, so it can log in there; install a key of its own"
            ));
        }
    }
    Ok(())
}

fn check_abilities(entries: &[Entry], findings: &mut Findings) {
    let remedy = match privilege::has_root() {
        true => "root itself lacks it here, as in a container, which must be started with it",
        false => "mcplet-ops install sets up a server that has it",
    };
    let held = rustix::thread::capabilities(None).map_or(CapabilitySet::empty(), |it| it.effective);
    let reading = CapabilitySet::DAC_READ_SEARCH | CapabilitySet::DAC_OVERRIDE;
    for (subject, capability, holds) in [
        ("measure every directory", "CAP_DAC_READ_SEARCH", held.intersects(reading)),
        (
            "see other accounts' ports, descriptors and deleted files",
            "CAP_SYS_PTRACE",
            held.contains(CapabilitySet::SYS_PTRACE),
        ),
    ] {
        findings.require(subject, holds, &format!("that takes {capability}; {remedy}"));
    }
    let kernel_log = fs::File::open("/dev/kmsg").map(drop).map_err(|error| {
        format!("/dev/kmsg: {error}. That takes the device and CAP_SYSLOG; {remedy}")
    });
    findings.note("read the kernel log", kernel_log);
    let has_any = |names: &[&str]| names.iter().any(|name| Program::find(name).is_ok());
    findings.require("check https", has_any(&["openssl", "curl"]), "install openssl");

    let config = match Config::new(entries) {
        Ok(config) => config,
        Err(why) => return findings.note("start-up", Err(why)),
    };
    let listed = config.manager().and_then(|manager| manager.list().map(drop));
    findings.note(format_args!("list services ({})", config.manager_kind()), listed);
    for name in &config.restarts {
        findings.note(format_args!("restart {name}"), check_restart(&config, name));
    }
    for source in &config.logs {
        findings.note(
            format_args!("read the log {source}"),
            crate::tools::may_read_log(&config, source),
        );
    }
    for path in &config.configs {
        let opened = fs::File::open(path).map(drop).map_err(|error| error.to_string());
        findings.note(format_args!("read {path}"), opened);
    }
    if config.firewall {
        let outcome = match (has_any(&["nft", "iptables-save"]), privilege::has_root()) {
            (false, _) => Err("install nftables, or iptables if this host uses that".into()),
            (true, false) => Err(format!("that takes CAP_NET_ADMIN; {remedy}")),
            (true, true) => Ok(()),
        };
        findings.note("show the firewall", outcome);
    }
}

fn check_restart(config: &Config, name: &str) -> Result<()> {
    // Start-up accepts a service that does not exist yet, so a misspelt name shows only here.
    let parsed = Name::parse(name)?;
    service::manager_of(parsed, config.manager)?.status(parsed)?;
    service::may_restart(config.manager, config.elevator.as_ref(), name)
}
