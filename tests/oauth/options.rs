//! A mistake stops start-up, and the message names it.

use std::process::Command;

use serde_json::json;

use crate::command;
use crate::issuer::{ISSUER, RESOURCE, SIGNED, Signer, changed, encode};
use crate::support::TempFile;
use crate::support::process::{Process, example};

#[track_caller]
fn stops(command: &mut Command, words: &str) {
    let mut process = Process::start(command.args(["--http", "0"]));
    process.stderr.find(words);
    assert_eq!(process.wait().code(), Some(2));
}

#[test]
fn the_three_options_stand_together() {
    let all =
        [["--oauth-issuer", ISSUER], ["--oauth-resource", RESOURCE], ["--oauth-jwks", "keys"]];
    for missing in all {
        let others = all.iter().filter(|option| **option != missing).flatten();
        stops(example("protected").args(others), &format!("needs {}", missing[0]));
    }
    stops(example("protected").args(["--oauth-implies", "a=b"]), "needs --oauth-issuer");
}

#[test]
fn oauth_needs_http_and_excludes_a_fixed_token() {
    let jwks = TempFile::new(SIGNED);
    stops(command(ISSUER, RESOURCE, &jwks).env("MCP_AUTH_TOKEN", "x".repeat(16)), "choose one");
    let mut process = Process::start(&mut command(ISSUER, RESOURCE, &jwks));
    process.stderr.find("without --http");
    assert_eq!(process.wait().code(), Some(2));
}

#[test]
fn a_bad_url_or_pair_of_scopes_is_named() {
    let jwks = TempFile::new(SIGNED);
    for url in [
        "notes.example",
        "ftp://notes.example",
        "https://",
        "https://user@notes.example",
        "https://notes.example/mcp#part",
        "https://notes.example/mcp?a=1",
        "https://notes.example/a\"b",
        "http://notes.example/mcp",
    ] {
        stops(&mut command(url, RESOURCE, &jwks), &format!("--oauth-issuer {url}: "));
        stops(&mut command(ISSUER, url, &jwks), &format!("--oauth-resource {url}: "));
    }
    for option in ["--oauth-audience", "--oauth-scope", "--oauth-scope-claim"] {
        for value in ["", "a b", "a\"b"] {
            let words = format!("{option} {value}: ");
            stops(command(ISSUER, RESOURCE, &jwks).args([option, value]), &words);
        }
    }
    for pair in ["admin", "admin=", "admin=read write"] {
        let words = format!("--oauth-implies {pair}: ");
        stops(command(ISSUER, RESOURCE, &jwks).args(["--oauth-implies", pair]), &words);
    }
}

#[test]
fn a_file_with_no_usable_key_says_why() {
    let good = Signer::ed25519("key").jwk;
    let set = |changes| json!({"keys": [changed(good.clone(), changes)]}).to_string();
    for (content, words) in [
        ("-----BEGIN PUBLIC KEY-----".into(), "it is not JSON"),
        (good.to_string(), "it is not a JWK Set"),
        (r#"{"keys": []}"#.into(), "it has no key"),
        (" ".repeat(2 << 20), "over 1 MiB"),
        (set(json!({"d": "AA"})), "private key"),
        (json!({"keys": [Signer::hmac(b"secret", "key").jwk]}).to_string(), "private key"),
        (set(json!({"crv": "X25519"})), "not an RSA, P-256, P-384 or Ed25519 key"),
        (set(json!({"key_ops": ["encrypt"]})), "not for signatures"),
        (set(json!({"alg": "ES256"})), "its `alg`"),
        (set(json!({"kty": "EC", "crv": "P-521"})), "not an RSA, P-256, P-384 or Ed25519 key"),
        (
            set(json!({"kty": "RSA", "n": encode([255; 256]), "e": "AQAB", "alg": "ES256"})),
            "its `alg`",
        ),
        (set(json!({"x": "a+b/"})), "base64url"),
        (set(json!({"kty": "RSA", "n": encode([255; 128]), "e": "AQAB"})), "2048"),
    ] {
        stops(&mut command(ISSUER, RESOURCE, &TempFile::new(content)), words);
    }
    let gone = TempFile("no-such-jwks.json".into());
    stops(&mut command(ISSUER, RESOURCE, &gone), "--oauth-jwks no-such-jwks.json: ");
}
