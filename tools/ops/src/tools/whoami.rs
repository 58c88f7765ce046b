//! Who is talking to whom, and what the operator has allowed.

use crate::config::{Config, KERNEL};
use crate::host::{self, accounts};
use mcplet::{Call, Capability, Schema, tool};

#[derive(Schema)]
pub struct Identity {
    host: String,
    account: String,
    uid: u32,
    /// The authenticated caller, over HTTP.
    caller: Option<String>,
    client: Option<String>,
    revision: String,
    /// Whether the client can show the question that a restart needs.
    client_can_confirm: bool,
    service_manager: &'static str,
    allowed_restarts: Vec<String>,
    allowed_logs: Vec<String>,
    allowed_targets: Vec<String>,
}

/// The host, account, caller and client, and which restarts, logs and targets are allowed.
#[tool(read_only, closed_world)]
pub fn whoami(call: &Call, #[state] config: &Config) -> Identity {
    let uid = accounts::own_uid();
    let mut allowed_logs = vec![KERNEL.to_owned()];
    allowed_logs.extend(config.logs.iter().filter(|log| *log != KERNEL).cloned());
    let mut allowed_targets = vec!["localhost".to_owned()];
    allowed_targets.extend(config.targets.iter().map(ToString::to_string));
    Identity {
        host: host::name(),
        account: accounts::Accounts::read().name(uid),
        uid,
        caller: call.caller().map(String::from),
        client: (call.client())
            .map(|client| crate::text::clipped(format!("{} {}", client.name, client.version), 200)),
        revision: call.revision().into(),
        client_can_confirm: call.supports(Capability::Form),
        service_manager: config.manager_kind(),
        allowed_restarts: config.restarts.clone(),
        allowed_logs,
        allowed_targets,
    }
}
