//! `requestState`: the answers so far, sealed so that a client can only hand them back.
//!
//! A token is Base64 of a random salt, a ciphertext and its tag. Its key is derived with HKDF-SHA256
//! from the secret, the salt, and the server, method, name, arguments and caller, so it opens for
//! that one call alone and no key is used twice. The cipher is ChaCha20-Poly1305 (RFC 8439).
//! nanoserde reads the payload only after the tag has been verified.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr>

use std::sync::{Arc, Mutex};

use nanoserde::{DeBin, SerBin};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, Nonce};
use ring::digest::SHA256;
use ring::hkdf::{HKDF_SHA256, Prk, Salt};

use super::spent::{Mark, Spent};
use crate::base64::URL_SAFE;
use crate::buffer::Buffer;
use crate::call::Call;
use crate::json::{Json, Writer, write_canonical};
use crate::limits::Limit;
use crate::random::random;
use crate::rpc::Member;
use crate::sync::lock;

/// Part of every key. A change to [`State`] changes it, so that older tokens fail to open.
const FORMAT: &[u8] = b"mcplet request state 2";
const SALT_LEN: usize = 16;

#[derive(SerBin, DeBin)]
pub struct State {
    /// The call's idempotency key.
    pub key: String,
    /// When the first question was asked, in milliseconds since 1970.
    started: u64,
    pub rounds: u32,
    pub asked: Vec<Asked>,
}

#[derive(SerBin, DeBin)]
pub struct Asked {
    pub key: String,
    /// The digest of the question, exactly as it was put.
    pub question: [u8; 32],
    /// JSON.
    pub answer: Option<String>,
}

impl State {
    pub fn new(call: &Call) -> State {
        let (key, started) = (call.idempotency_key().into(), call.context().now());
        State { key, started, rounds: 0, asked: Vec::new() }
    }

    /// Another replica's clock may be ahead, so a state may have begun in the near future too.
    fn is_fresh(&self, now: u64, lifetime: u64) -> bool {
        self.started.abs_diff(now) < lifetime
    }

    fn mark(&self) -> Mark {
        (self.started, crate::constant::hash(self.key.as_bytes()))
    }
}

pub(super) fn digest(bytes: &[u8]) -> [u8; 32] {
    let mut digest = [0; 32];
    digest.copy_from_slice(ring::digest::digest(&SHA256, bytes).as_ref());
    digest
}

pub(super) struct Sealer {
    /// The first seals; all open.
    keys: Vec<Prk>,
    spent: Mutex<Spent>,
}

impl Sealer {
    pub fn of(call: &Call) -> Arc<Sealer> {
        call.context().part(|| {
            let extract = |secret: &[u8]| Salt::new(HKDF_SHA256, FORMAT).extract(secret);
            let secrets = &call.context().settings().state_keys;
            let mut keys: Vec<_> = secrets.iter().map(|secret| extract(secret)).collect();
            if keys.is_empty() {
                keys.push(extract(&random::<32>()));
            }
            Sealer { keys, spent: Mutex::default() }
        })
    }

    /// Writes the token as a JSON string.
    pub fn seal(&self, call: &Call, state: &State, out: &mut Writer) {
        let salt: [u8; SALT_LEN] = random();
        let mut token = Buffer::new();
        token.append(&salt);
        state.ser_bin(&mut token);
        let key = derive(&self.keys[0], &salt, &binding(call));
        let tag = key.seal_in_place_separate_tag(nonce(), Aad::empty(), &mut token[SALT_LEN..]);
        token.append(tag.expect("a state is far shorter than the cipher's bound").as_ref());
        URL_SAFE.encode_into(&token, &mut out.byte(b'"').bytes);
        out.byte(b'"');
    }

    /// The state in a token that is whole, fresh, unspent and made for this very call.
    pub fn open(&self, call: &Call, token: Json<'_>) -> Option<State> {
        let token = URL_SAFE.decode(token.as_str()?.as_bytes())?;
        let (salt, sealed) = token.split_first_chunk()?;
        let binding = binding(call);
        let state = self.keys.iter().find_map(|key| {
            let (key, mut copy) = (derive(key, salt, &binding), sealed.to_vec());
            State::deserialize_bin(key.open_in_place(nonce(), Aad::empty(), &mut copy).ok()?).ok()
        })?;
        let is_fresh = state.is_fresh(call.context().now(), lifetime(call));
        (is_fresh && lock(&self.spent).is_unspent(caller(call), state.mark())).then_some(state)
    }

    /// Marks a state as used. Only the first attempt succeeds.
    pub fn spend(&self, call: &Call, state: &State) -> bool {
        let expired = call.context().now().saturating_sub(lifetime(call));
        lock(&self.spent).spend(
            caller(call),
            state.mark(),
            expired,
            call.context().limit(Limit::SpentStates),
        )
    }
}

fn caller(call: &Call) -> u64 {
    call.context().admission().number_for(call.caller())
}

/// In milliseconds.
fn lifetime(call: &Call) -> u64 {
    1000 * call.context().limit(Limit::QuestionSeconds) as u64
}

/// The key of one token.
fn derive(secret: &Prk, salt: &[u8; SALT_LEN], binding: &[u8; 32]) -> LessSafeKey {
    let info = [&salt[..], binding];
    LessSafeKey::new(
        secret.expand(&info, &CHACHA20_POLY1305).expect("HKDF gives far more than one key").into(),
    )
}

/// Each key seals one token, so the nonce need not vary.
fn nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

/// The digest of what a token is bound to. Arguments count by value, since clients parse and rewrite them.
fn binding(call: &Call) -> [u8; 32] {
    let mut out = Writer::new();
    out.string(call.context().server_name()).string(&call.name());
    match call.caller() {
        Some(caller) => out.string(caller),
        None => out.null(),
    };
    for value in [call.message().get(Member::Method), Some(call.arguments())].into_iter().flatten()
    {
        write_canonical(value, &mut out, shorten);
    }
    digest(out.as_bytes())
}

/// Puts its digest in place of a long object, after a byte that starts no value.
fn shorten(object: &mut Writer) {
    if object.bytes.len() > 256 {
        let digest = digest(object.as_bytes());
        object.bytes.clear();
        object.byte(b'#').bytes.append(&digest);
    }
}
