//! Who is talking to whom, and what the operator has allowed.

use crate::config::{Config, KERNEL};
use crate::host::{self, accounts};
use crate::text::{self, add};
use mcplet::{Call, Capability, Schema, tool};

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
    allowed_restarts: &'static [String],
    allowed_logs: Vec<String>,
    allowed_targets: Vec<String>,
}

/// The host, account, caller and client, and which restarts, logs and targets are allowed.
#[tool(read_only, closed_world)]
pub fn whoami(call: &Call, #[state] config: &'static Config) -> Identity {
    let uid = accounts::own_uid();
    let (mut allowed_logs, mut allowed_targets) = (Vec::new(), Vec::new());
    add!(allowed_logs, "{KERNEL}");
    config.logs.iter().for_each(|log| add!(allowed_logs, "{log}"));
    add!(allowed_targets, "localhost");
    config.targets.iter().for_each(|target| add!(allowed_targets, "{target}"));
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
        allowed_restarts: &config.restarts,
        allowed_logs,
        allowed_targets,
    }
}
