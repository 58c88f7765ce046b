//! Who is talking to whom, and what the operator has allowed.

use crate::config::{Config, KERNEL};
use crate::host::{self, accounts};
use crate::{service, text};
use mcplet::{Call, Capability, Schema, tool};
use std::iter::once;

#[derive(Schema)]
pub struct Identity {
    host: &'static str,
    account: String,
    uid: u32,
    /// The authenticated caller, over HTTP.
    caller: Option<String>,
    client: Option<String>,
    revision: &'static str,
    /// Whether the client can show the question that a restart needs.
    client_can_confirm: bool,
    service_manager: &'static str,
    service_directory: Option<&'static str>,
    allowed_restarts: Vec<String>,
    /// The allowed restarts that would fail, with the remedy.
    restart_problems: Option<Vec<String>>,
    allowed_logs: Vec<String>,
    allowed_targets: Vec<String>,
    /// The prefixes that http_check gets without asking.
    allowed_urls: Vec<String>,
    allowed_configs: Vec<String>,
    firewall_allowed: bool,
}

/// The host, account, caller and client, and which restarts, logs, targets, URLs and files are allowed.
#[tool(read_only, closed_world)]
pub fn whoami(call: &Call, #[state] config: &Config) -> Identity {
    let uid = accounts::own_uid();
    let targets = config.targets.iter().map(|target| target.to_string());
    let check =
        |name: &String| service::may_restart(config.manager, config.elevator.as_ref(), name);
    let problems: Vec<_> = config.restarts.iter().filter_map(|name| check(name).err()).collect();
    Identity {
        host: host::name(),
        account: accounts::Accounts::read().name(uid),
        uid,
        caller: call.caller().map(String::from),
        client: (call.client())
            .map(|client| text::clipped(format!("{} {}", client.name, client.version), 200)),
        revision: call.revision(),
        client_can_confirm: call.supports(Capability::Form),
        service_manager: config.manager_kind(),
        service_directory: config.manager.and_then(|manager| manager.directory()),
        allowed_restarts: config.restarts.clone(),
        restart_problems: (!problems.is_empty()).then_some(problems),
        allowed_logs: once(KERNEL.into()).chain(config.logs.iter().cloned()).collect(),
        allowed_targets: once("localhost".into()).chain(targets).collect(),
        allowed_urls: config.urls.iter().map(|url| url.to_string()).collect(),
        allowed_configs: config.configs.clone(),
        firewall_allowed: config.firewall,
    }
}
