//! Which local accounts may call over HTTP.

#![cfg(feature = "http")]

mod common;

use common::*;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};

const SERVER: u32 = 4242;
const STRANGER: u32 = 4243;

/// The status line that each account gets for `whoami`, from a server that `SERVER` runs through
/// `unshare` with the given options.
fn statuses<const N: usize>(
    unshare: &[&str],
    token: Option<&str>,
    accounts: [u32; N],
) -> [String; N] {
    // The build directory may be closed to other accounts.
    let scratch = tempfile::tempdir().unwrap();
    std::fs::set_permissions(&scratch, PermissionsExt::from_mode(0o755)).unwrap();
    let copy = scratch.path().join("mcplet-ops");
    output_of(Command::new("install").arg(program()).arg(&copy));

    let mut command = Command::new("unshare");
    command
        .args(unshare)
        .arg(copy)
        .args(["--service-manager", "none", "--http", "0"])
        .env_clear()
        .uid(SERVER);
    command.envs(token.map(|token| ("MCP_AUTH_TOKEN", token)));
    let mut server = Owned::spawn(command.stderr(Stdio::piped()));
    let announced =
        BufReader::new(server.0.stderr.take().unwrap()).lines().next().unwrap().unwrap();

    accounts.map(|account| {
        let call = r#"{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"whoami"}}"#;
        let mut wget = Command::new("busybox");
        wget.args(["wget", "-qSO-", "--post-data", call]).env_clear().uid(account);
        wget.args(["--header", "Content-Type: application/json"]);
        wget.args(["--header", &format!("Authorization: Bearer {}", token.unwrap_or("none"))]);
        let seen = wget.arg(announced.rsplit(' ').next().unwrap()).output().unwrap().stderr;
        String::from_utf8_lossy(&seen).lines().next().unwrap().trim().into()
    })
}

#[test]
#[ignore = "needs root, busybox and user namespaces"]
fn another_account_needs_a_token() {
    let (served, refused) = ("HTTP/1.1 200 OK", "HTTP/1.1 403 Forbidden");
    assert_eq!(statuses(&[], None, [SERVER, 0, STRANGER]), [served, served, refused]);
    assert_eq!(statuses(&[], Some("secret"), [STRANGER]), [served]);
    // There the server and every account outside read as the same uid.
    assert_eq!(statuses(&["--user"], None, [STRANGER]), [refused]);
}
