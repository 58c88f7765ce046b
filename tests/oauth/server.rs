//! A server with scopes, a question and a task, for the OAuth tests here and in tests/interop.

use std::process::ExitCode;

use mcplet::{Call, Confirmed, Principal, Server, prompt, resource, tool};

/// Name the caller.
#[tool(read_only)]
async fn whoami(call: &Call) -> String {
    call.caller().unwrap_or_default().into()
}

/// Read the notes.
#[tool(read_only, scopes = &["notes:read"])]
async fn read() -> &'static str {
    "read"
}

/// Erase the notes once the user agrees.
#[tool(destructive, scopes = &["notes:read", "notes:write"])]
async fn erase(#[ask("Erase the notes?")] _sure: Confirmed) -> &'static str {
    "erased"
}

/// Run until cancelled.
#[tool(read_only, task(required))]
async fn watch() -> &'static str {
    std::future::pending().await
}

fn is_auditor(caller: Option<&Principal>) -> bool {
    caller.is_some_and(|caller| caller.has_scope("audit"))
}

/// Exists only for auditors.
#[tool(read_only, visible = is_auditor, scopes = &["audit"])]
async fn audit() -> &'static str {
    "audited"
}

/// Ask for a summary.
#[prompt(scopes = &["prompts"])]
fn summary() -> String {
    "Sum up the notes.".into()
}

/// The notes.
#[resource("notes://all", scopes = &["notes:read"])]
fn notes() -> String {
    "notes".into()
}

static SERVER: Server = Server::new("protected", "1.0.0")
    .list_changes()
    .tools(&[whoami::TOOL, read::TOOL, erase::TOOL, watch::TOOL, audit::TOOL])
    .prompts(&[summary::PROMPT])
    .resources(&[notes::RESOURCE]);

fn main() -> ExitCode {
    SERVER.main()
}
