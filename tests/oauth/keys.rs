//! The JWKS file: how it may be spelt, and what happens when it changes.

use std::fs;
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::thread::{scope, sleep};
use std::time::Duration;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;
use serde_json::json;

use crate::issuer::{ALGORITHMS, Signer, changed, decode, jwks, signed};
use crate::{Protected, call};

/// Longer than keys are trusted without another read of their file.
const IDLE: Duration = Duration::from_millis(2100);

impl Protected {
    /// Sends tokens, which make the server read the file, until it says `words`.
    #[track_caller]
    fn prompt_to_say(&self, words: &str) -> String {
        let (address, (_going, stopped)) = (self.address, channel::<()>());
        scope(|threads| {
            let _going = _going;
            threads.spawn(move || {
                while stopped.recv_timeout(Duration::from_millis(100))
                    == Err(RecvTimeoutError::Timeout)
                {
                    call("whoami").with("authorization", "Bearer any").send(address);
                }
            });
            self.process.stderr.find(words)
        })
    }

    /// Writes the file in place, and waits for the server to say `words`.
    #[track_caller]
    fn rewrite(&self, content: &str, words: &str) -> String {
        fs::write(&self.jwks.0, content).unwrap();
        self.prompt_to_say(words)
    }
}

#[test]
fn an_idle_server_leaves_the_file_alone_and_reads_it_before_the_next_token() {
    let ((server, old), new) = (Protected::with_key(&[]), Signer::p256("new"));
    let token = old.good();
    server.accepts(&token);
    // That request may have begun a read.
    sleep(IDLE);
    fs::write(&server.jwks.0, "never read").unwrap();
    sleep(IDLE);
    fs::write(&server.jwks.0, jwks(&[&new])).unwrap();
    server.refuses(&token, "no key");
    server.accepts(&new.good());
    assert!(server.process.stderr.find("--oauth-jwks").ends_with("keys in use: 1"));
}

#[cfg(target_os = "linux")]
#[test]
fn a_read_that_hangs_holds_one_thread_and_the_earlier_keys_decide() {
    let (server, key) = Protected::with_key(&[]);
    let threads = || server.process.status("Threads");
    // The first wait starts the threads that timers need.
    sleep(IDLE);
    server.accepts(&key.good());
    sleep(IDLE);
    let before = threads();
    fs::remove_file(&server.jwks.0).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&server.jwks.0).status().unwrap().success());
    (0..3).for_each(|_| server.accepts(&key.good()));
    assert!(threads() <= before + 1);
    fs::write(&server.jwks.0, jwks(&[])).unwrap();
    server.process.stderr.find("keys in use: 0");
    crate::support::eventually("the thread to end", || (threads() <= before).then_some(()));
}

#[test]
fn a_member_that_is_null_or_an_empty_list_is_absent() {
    let mut set = signed();
    for key in set["keys"].as_array_mut().unwrap() {
        for name in ["d", "k", "p", "q", "use", "alg", "crv", "x", "y", "n", "e"] {
            key[name] = key[name].clone();
        }
        key["key_ops"] = json!([]);
    }
    assert!(set.to_string().contains(r#""d":null"#));
    let server = Protected::start(set.to_string(), &[]);
    ALGORITHMS.iter().for_each(|name| server.accepts(set["tokens"][name].as_str().unwrap()));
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
    server.prompt_to_say("(os error 2); the earlier keys stay in use");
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
    for algorithm in ALGORITHMS {
        server.accepts(set["tokens"][algorithm].as_str().unwrap());
    }
}
