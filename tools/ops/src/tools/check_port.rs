//! Whether a TCP port accepts a connection.

use super::fail;
use crate::config::Config;
use crate::target::{self, Failure, Host};
use crate::text;
use mcplet::{Result, Schema, tool};
use std::time::{Duration, Instant};

#[derive(Schema)]
pub struct PortCheck {
    /// The host that made the check.
    host: String,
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
    let parsed = Host::parse(host.trim_ascii())
        .map_err(|why| fail(format!("host {}: {why}", text::quoted(host))))?;
    let permit = target::permit(&config.targets, parsed, port).map_err(fail)?;
    let start = Instant::now();
    let attempt = permit.connect(start + Duration::from_secs(timeout.into()));
    let (outcome, detail) = match attempt.stream {
        Ok(_) => ("open", None),
        Err(Failure(outcome, why)) => (outcome, Some(why)),
    };
    Ok(PortCheck {
        host: crate::host::name(),
        outcome,
        address: attempt.address.map(|address| address.to_string()),
        milliseconds: target::milliseconds(start),
        detail,
    })
}
