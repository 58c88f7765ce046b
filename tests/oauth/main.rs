//! The OAuth resource server, as a process on loopback. server.rs is the example `protected`.

mod callers;
mod discovery;
mod issuer;
mod issuers;
mod keys;
mod listens;
mod options;
mod own_verifier;
mod paths;
mod properties;
#[path = "../support/mod.rs"]
mod support;
mod tokens;

use std::net::SocketAddr;
use std::process::Command;

use serde_json::{Value, json};

use issuer::{ISSUER, RESOURCE, Signer};
use support::TempFile;
use support::http::{Request, Response};
use support::process::{Process, example};

const METADATA_URL: &str = "https://notes.example/.well-known/oauth-protected-resource/team/mcp";

fn command(issuer: &str, resource: &str, jwks: &TempFile) -> Command {
    let mut command = example("protected");
    command.args(["--oauth-issuer", issuer, "--oauth-resource", resource, "--oauth-jwks"]);
    command.arg(&jwks.0);
    command
}

/// A request of revision 2026-07-28, from a client that takes forms and tasks.
fn request(method: &str, mut params: Value) -> Request {
    params["_meta"] = json!({
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities":
            {"elicitation": {"form": {}}, "extensions": {"io.modelcontextprotocol/tasks": {}}},
    });
    Request::mcp(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

fn call(tool: &str) -> Request {
    request("tools/call", json!({ "name": tool }))
}

/// A request of a handshake revision.
fn handshake_request(method: &str, params: Value) -> Request {
    Request::post(json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

#[track_caller]
fn text(response: &Response) -> String {
    let text = response.json()["result"]["content"][0]["text"].as_str().map(String::from);
    text.unwrap_or_else(|| panic!("no text in {response:?}"))
}

struct Protected {
    process: Process,
    address: SocketAddr,
    jwks: TempFile,
}

impl Protected {
    fn start(jwks: impl AsRef<[u8]>, options: &[&str]) -> Protected {
        Protected::trusting(ISSUER, jwks, options)
    }

    fn trusting(issuer: &str, jwks: impl AsRef<[u8]>, options: &[&str]) -> Protected {
        let jwks = TempFile::new(jwks);
        let (process, address) = Process::listen(command(issuer, RESOURCE, &jwks).args(options));
        Protected { process, address, jwks }
    }

    /// A server, and the one key that it trusts.
    fn with_key(options: &[&str]) -> (Protected, Signer) {
        let key = Signer::ed25519("only");
        (Protected::start(issuer::jwks(&[&key]), options), key)
    }

    fn send(&self, token: &str, request: Request) -> Response {
        request.with("authorization", &format!("Bearer {token}")).send(self.address)
    }

    /// The caller that a token stands for, or the words of a well-formed refusal.
    #[track_caller]
    fn caller(&self, token: &str) -> Result<String, String> {
        let response = self.send(token, call("whoami"));
        if response.status == 200 {
            return Ok(text(&response));
        }
        let challenge = format!(
            r#"Bearer realm="mcp", error="invalid_token", scope="notes:read", resource_metadata="{METADATA_URL}""#
        );
        assert_eq!(
            (response.status, response.header("www-authenticate")),
            (401, Some(&*challenge))
        );
        Err(response.json()["error"]["message"].as_str().unwrap().into())
    }

    #[track_caller]
    fn accepts(&self, token: &str) {
        assert_eq!(self.caller(token).as_deref(), Ok("alice"), "{token}");
    }

    #[track_caller]
    fn refuses(&self, token: &str, cause: &str) {
        let outcome = self.caller(token);
        assert!(outcome.as_ref().is_err_and(|why| why.contains(cause)), "{cause}: {outcome:?}");
    }
}
