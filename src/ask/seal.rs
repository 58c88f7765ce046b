//! `requestState`: the answers so far, sealed so that a client can only hand them back.
//!
//! A token is Base64 of a random salt, a ciphertext and its tag. Its key is derived with HKDF-SHA256
//! from the secret, the salt, and the server, method, name, arguments and caller, so it opens for
//! that one call alone and no key is used twice. The cipher is ring's ChaCha20-Poly1305 in
//! OpenSSH's construction, which links 40 KiB less than the IETF one.
//! nanoserde reads the payload only after the tag has been verified.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr>

use std::sync::Mutex;
use std::time::Duration;

use nanoserde::{DeBin, SerBin};
use ring::aead::chacha20_poly1305_openssh::{
    KEY_LEN, OpeningKey, PACKET_LENGTH_LEN, SealingKey, TAG_LEN,
};
use ring::digest::SHA256;
use ring::hkdf::{HKDF_SHA256, KeyType, Prk, Salt};

use super::spent::Spent;
use crate::base64::URL_SAFE;
use crate::buffer::Buffer;
use crate::call::{Call, Context};
use crate::json::{Json, Writer, write_canonical};
use crate::limits::Limit;
use crate::rpc::Field;
use crate::{lock, random};

/// Part of every key. A change to [`State`] changes it, so that older tokens fail to open.
const FORMAT: &[u8] = b"mcplet request state 1";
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
        let (key, started) = (call.idempotency_key().into(), call.0.context.now());
        State { key, started, rounds: 0, asked: Vec::new() }
    }

    pub fn time_left(&self, context: &Context) -> Duration {
        let age = Duration::from_millis(context.now().saturating_sub(self.started));
        context.settings.limits.duration(Limit::QuestionSeconds).saturating_sub(age)
    }

    fn mark(&self) -> (u64, u64) {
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
    pub fn of(call: &Call) -> &Sealer {
        call.0.context.part(|context| {
            let extract = |secret: &Vec<u8>| Salt::new(HKDF_SHA256, FORMAT).extract(secret);
            let mut keys: Vec<_> = context.settings.keys.iter().map(extract).collect();
            if keys.is_empty() {
                keys.push(extract(&random::<32>().to_vec()));
            }
            Sealer { keys, spent: Mutex::default() }
        })
    }

    /// Writes the token as a JSON string.
    pub fn seal(&self, call: &Call, state: &State, out: &mut Writer) {
        let salt: [u8; SALT_LEN] = random();
        let mut token = Buffer::new();
        token.append(&salt);
        // The construction begins with a length field, which a token has no use for.
        token.append(&[0; PACKET_LENGTH_LEN]);
        state.ser_bin(&mut token);
        let (key, mut tag) = (derive(&self.keys[0], &salt, &binding(call)), [0; TAG_LEN]);
        SealingKey::new(&key).seal_in_place(0, &mut token[SALT_LEN..], &mut tag);
        token.append(&tag);
        URL_SAFE.encode_into(&token, &mut out.byte(b'"').bytes);
        out.byte(b'"');
    }

    /// The state in a token that is whole, fresh, unspent and made for this very call.
    pub fn open(&self, call: &Call, token: Json<'_>) -> Option<State> {
        let token = URL_SAFE.decode(token.as_str()?.as_bytes())?;
        let (salt, rest) = token.split_first_chunk()?;
        let (sealed, tag) = rest.split_last_chunk()?;
        let binding = binding(call);
        let state = self.keys.iter().find_map(|key| {
            let (key, mut copy) = (OpeningKey::new(&derive(key, salt, &binding)), Buffer::new());
            copy.append(sealed);
            State::deserialize_bin(key.open_in_place(0, &mut copy, tag).ok()?).ok()
        })?;
        let fresh = !state.time_left(call.0.context).is_zero();
        (fresh && lock(&self.spent).is_unspent(state.mark())).then_some(state)
    }

    /// Marks a state as used. Only the first attempt succeeds.
    pub fn spend(&self, call: &Call, state: &State) -> bool {
        let context = call.0.context;
        let lifetime = 1000 * context.limit(Limit::QuestionSeconds) as u64;
        let expired = context.now().saturating_sub(lifetime);
        lock(&self.spent).spend(state.mark(), expired, context.limit(Limit::SpentStates))
    }
}

/// The key of one token.
fn derive(secret: &Prk, salt: &[u8; SALT_LEN], binding: &[u8; 32]) -> [u8; KEY_LEN] {
    struct Length;
    impl KeyType for Length {
        fn len(&self) -> usize {
            KEY_LEN
        }
    }
    let mut key = [0; KEY_LEN];
    let derived = secret.expand(&[salt, binding], Length).and_then(|output| output.fill(&mut key));
    assert!(derived.is_ok(), "HKDF gives far more than one key");
    key
}

/// The digest of what a token is bound to. Arguments count by value, since clients parse and rewrite them.
fn binding(call: &Call) -> [u8; 32] {
    let mut out = Writer::new();
    out.string(call.0.context.server_name).string(&call.name());
    match call.caller() {
        Some(caller) => out.string(caller),
        None => out.null(),
    };
    for value in [call.message().get(Field::Method), Some(call.arguments())].into_iter().flatten() {
        write_canonical(value, &mut out);
    }
    digest(out.as_bytes())
}
