//! Errors, questions and guarded resources, as authors ordinarily write them.

use std::fmt;

use mcplet::testing::Client;
use mcplet::{Ask, Principal, Result, Server, resource, tool};

/// An error that gives its cause only in the alternate form, as anyhow's and eyre's do.
struct WithContext;

impl fmt::Display for WithContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if f.alternate() { "loading config: no such file" } else { "loading config" })
    }
}

#[tool]
fn load() -> Result<()> {
    Err(WithContext)?
}

fn approve(ask: &mut Ask) -> Result<()> {
    ask.confirm("sure", "Sure?").map_err(|error| format!("approving: {}", error.message()))?;
    Ok(())
}

#[tool]
fn deploy(#[ask(|ask| approve(ask))] _approved: ()) -> &'static str {
    "deployed"
}

fn is_admin(caller: Option<&Principal>) -> bool {
    caller.is_some_and(|caller| caller.name() == "admin")
}

#[resource("notes://secret", visible = is_admin)]
fn hidden() -> &'static str {
    "hidden"
}

#[resource("notes://plan", scopes = &["plans"])]
fn scoped() -> &'static str {
    "scoped"
}

#[resource("ticket://7", visible = is_admin)]
fn seventh() -> &'static str {
    "seventh"
}

#[resource("files://private/{+path}", visible = is_admin)]
fn private(path: &str) -> String {
    format!("private {path}")
}

#[resource("notes://{id}{?format}")]
fn note(id: &str, format: Option<&str>) -> String {
    format!("note {id} {format:?}")
}

#[resource("ticket://{number}")]
fn ticket(number: u32) -> String {
    format!("ticket {number}")
}

#[resource("files://{+path}")]
fn file(path: &str) -> String {
    format!("file {path}")
}

static SERVER: Server =
    Server::new("authors", "1").tools(&[load::TOOL, deploy::TOOL]).resources(&[
        hidden::RESOURCE,
        scoped::RESOURCE,
        seventh::RESOURCE,
        private::RESOURCE,
        note::RESOURCE,
        ticket::RESOURCE,
        file::RESOURCE,
    ]);

#[test]
fn an_error_reaches_the_model_with_its_causes() {
    assert_eq!(Client::new(&SERVER).call("load", "{}").text(), "loading config: no such file");
}

#[test]
fn a_pre_step_that_adds_context_to_its_errors_still_asks() {
    for revision in ["2026-07-28", "2025-11-25"] {
        let answering = |content| Client::new(&SERVER).revision(revision).answering(content);
        assert_eq!(answering(r#"{"confirm": true}"#).call("deploy", "{}").text(), "deployed");
        assert!(
            answering(r#"{"confirm": false}"#)
                .call("deploy", "{}")
                .text()
                .starts_with("approving: Nothing was done")
        );
    }
}

#[test]
fn a_guarded_resource_is_not_served_through_a_template_in_any_spelling() {
    let mut guest = Client::new(&SERVER).principal(Principal::new("guest", &[]));
    let mut admin = Client::new(&SERVER).principal(Principal::unrestricted("admin"));
    for uri in [
        "notes://secret",
        "notes://%73ecret",
        "notes://%73%65%63%72%65%74",
        "notes://SECRET",
        "notes://secret?",
        "notes://secret?other=1",
        "notes://secret?format=raw",
        "notes://secret%2F",
        "notes://pl%61n",
        "ticket://%37",
        "ticket://7.0",
        "ticket://0.7e1",
        "files://private/a",
        "files://%70rivate/a",
        "files://private%2Fa",
        "files://./private//a",
        "files://Private/a",
    ] {
        assert!(guest.read(uri).is_error(), "{uri}");
        assert!(!admin.read(uri).is_error(), "{uri}");
    }
    assert_eq!(guest.read("notes://pl%61n").error_code(), Some(403));
    for uri in [
        "notes://secrets",
        "notes://other?format=secret",
        "ticket://70",
        "files://public/private/a",
        "files://privateer/a",
    ] {
        assert!(!guest.read(uri).is_error(), "{uri}");
    }
}
