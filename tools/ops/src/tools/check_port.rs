//! Whether a TCP port accepts a connection.

use super::{fail, fail_about};
use crate::config::{Config, how_to_set};
use crate::target::{self, Failure, Host, Permit, Target};
use mcplet::{Result, Schema, tool};
use std::time::{Duration, Instant};

#[derive(Schema)]
pub struct PortCheck {
    /// The host that made the check.
    host: &'static str,
    /// open, refused, timed_out, unreachable or unresolved.
    outcome: &'static str,
    address: Option<String>,
    milliseconds: f64,
    detail: Option<String>,
}

/// Try a TCP connection from this host: open, refused, timed_out, unreachable or unresolved. A hung
/// server still shows open; http_check tells.
#[tool(read_only)]
pub fn check_port(
    #[state] config: &Config,
    /// localhost, one of this host's addresses, or a target that whoami lists.
    host: &str,
    #[arg(min = 1)] port: u16,
    /// Seconds.
    #[arg(default = 3, min = 1, max = 30)]
    timeout: u32,
) -> Result<PortCheck> {
    let host = Host::parse(host.trim_ascii()).map_err(|why| fail_about("host ", host, &why))?;
    let target = Target { host, port: Some(port) };
    let permit = permit(&config.targets, &target)?;
    let (start, mut address) = (Instant::now(), None);
    let until = start + Duration::from_secs(timeout.into());
    let (outcome, detail) = match permit.connect(until, &mut address) {
        Ok(_) => ("open", None),
        Err(Failure(outcome, why)) => (outcome, Some(why)),
    };
    Ok(PortCheck {
        host: crate::host::name(),
        outcome,
        address: address.map(|address| address.to_string()),
        milliseconds: target::milliseconds(start),
        detail,
    })
}

/// Leave to reach `target`, or a refusal that says how to get it.
pub fn permit(allowed: &[Target], target: &Target) -> Result<Permit> {
    target::permit(allowed, target).ok_or_else(|| {
        let how = how_to_set(&format!("--allow-target {target}"));
        fail(format_args!("{target} is not this host; to allow it, {how}"))
    })
}
