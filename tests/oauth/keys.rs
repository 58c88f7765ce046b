//! The JWKS file: how it may be spelt, and what happens when it changes.

use std::fs;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::json;

use crate::Protected;
use crate::issuer::{Signer, changed, decode, jwks, signed};

impl Protected {
    /// Writes the file in place, and waits for the server to say `words`.
    #[track_caller]
    fn rewrite(&self, content: &str, words: &str) -> String {
        fs::write(&self.jwks.0, content).unwrap();
        self.process.stderr.find(words)
    }
}

#[test]
fn a_new_key_is_taken_up_and_a_removed_key_stops_remembered_tokens() {
    let (old, new) = (Signer::ed25519("old"), Signer::p256("new"));
    let (old_token, new_token) = (old.good(), new.good());
    let server = Protected::start(jwks(&[&old]), &[]);
    server.refuses(&new_token, "no key");
    server.rewrite(&jwks(&[&old, &new]), "keys in use: 2");
    server.accepts(&old_token);
    server.accepts(&new_token);
    server.rewrite(&jwks(&[&new]), "keys in use: 1");
    server.refuses(&old_token, "no key");
    server.accepts(&new_token);
    server.rewrite(&jwks(&[]), "keys in use: 0");
    server.refuses(&new_token, "no key");
}

#[test]
fn a_half_written_or_missing_file_keeps_the_earlier_keys_and_says_so() {
    let (server, old) = Protected::with_key(&[]);
    let new = Signer::ed25519("new");
    let whole = jwks(&[&new]);
    let said = server.rewrite(&whole[..40], "unexpected end at byte 40");
    assert!(said.ends_with("the earlier keys stay in use"), "{said}");
    server.accepts(&old.token(json!({"jti": "1"})));
    fs::remove_file(&server.jwks.0).unwrap();
    server.process.stderr.find("(os error 2); the earlier keys stay in use");
    server.accepts(&old.token(json!({"jti": "2"})));
    server.rewrite(&whole, "keys in use: 1");
    server.accepts(&new.good());
}

#[test]
fn a_bad_key_is_skipped_and_does_not_hold_up_a_removal() {
    let (server, old) = Protected::with_key(&[]);
    let new = Signer::ed25519("new");
    let set = json!({"keys": [changed(old.jwk.clone(), json!({"use": "enc"})), new.jwk]});
    server.rewrite(&set.to_string(), "key 1 is skipped: its `use`");
    server.process.stderr.find("keys in use: 1");
    server.refuses(&old.good(), "no key");
    server.accepts(&new.good());
}

#[test]
fn a_file_may_have_a_byte_order_mark_crlf_padding_and_a_sign_byte() {
    let mut set = signed();
    for key in set["keys"].as_array_mut().unwrap() {
        let (name, sign) = if key["kty"] == "RSA" { ("n", &[0][..]) } else { ("x", &[][..]) };
        key[name] = URL_SAFE.encode([sign, &decode(&key[name])].concat()).into();
    }
    let server = Protected::start(format!("\u{feff}{set:#}\n").replace('\n', "\r\n"), &[]);
    for algorithm in ["RS256", "ES256", "EdDSA"] {
        server.accepts(set["tokens"][algorithm].as_str().unwrap());
    }
}
