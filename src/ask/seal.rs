//! `requestState`: the answers so far, sealed so that a client can only hand them back.
//!
//! A token is Base64 of a random nonce and the ChaCha20-Poly1305 ciphertext. The server, method,
//! name, arguments and caller are its associated data, so it opens for that one call alone.
//! nanoserde reads the payload only after the tag has been verified.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/patterns/mrtr>

use std::sync::Mutex;
use std::time::Duration;

use nanoserde::{DeBin, SerBin};
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use ring::digest::SHA256;

use super::spent::Spent;
use crate::base64::URL_SAFE;
use crate::call::{Call, Context};
use crate::json::{Json, Writer, write_canonical};
use crate::limits::Limit;
use crate::rpc::Field;
use crate::{lock, random};

/// Part of every key. A change to [`State`] changes it, so that older tokens fail to open.
const FORMAT: &str = "mcplet request state 1\0";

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
    keys: Vec<LessSafeKey>,
    spent: Mutex<Spent>,
}

impl Sealer {
    pub fn of(call: &Call) -> &Sealer {
        call.0.context.part(|context| {
            let derived = |secret: &Vec<u8>| digest(&[FORMAT.as_bytes(), secret].concat());
            let mut secrets: Vec<_> = context.settings.keys.iter().map(derived).collect();
            if secrets.is_empty() {
                secrets.push(random());
            }
            let keys = secrets.iter().filter_map(|it| UnboundKey::new(&CHACHA20_POLY1305, it).ok());
            Sealer { keys: keys.map(LessSafeKey::new).collect(), spent: Mutex::default() }
        })
    }

    /// Writes the token as a JSON string.
    pub fn seal(&self, call: &Call, state: &State, out: &mut Writer) {
        let nonce: [u8; NONCE_LEN] = random();
        let mut token = nonce.to_vec();
        state.ser_bin(&mut token);
        let (nonce, binding) = (Nonce::assume_unique_for_key(nonce), binding(call));
        let tag = self.keys[0].seal_in_place_separate_tag(
            nonce,
            Aad::from(binding.as_bytes()),
            &mut token[NONCE_LEN..],
        );
        // Sealing fails only past 256 GiB. Even so, plain text must never leave.
        match tag {
            Ok(tag) => token.extend_from_slice(tag.as_ref()),
            Err(_) => token.clear(),
        }
        URL_SAFE.encode_into(&token, &mut out.byte(b'"').bytes);
        out.byte(b'"');
    }

    /// The state in a token that is whole, fresh, unspent and made for this very call.
    pub fn open(&self, call: &Call, token: Json<'_>) -> Option<State> {
        let token = URL_SAFE.decode(token.as_str()?.as_bytes())?;
        let (&nonce, sealed) = token.split_first_chunk()?;
        let binding = binding(call);
        let state = self.keys.iter().find_map(|key| {
            let (nonce, mut payload) = (Nonce::assume_unique_for_key(nonce), sealed.to_vec());
            let payload = key.open_in_place(nonce, Aad::from(binding.as_bytes()), &mut payload);
            State::deserialize_bin(payload.ok()?).ok()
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

/// What a token is bound to. Arguments count by value, since clients parse and rewrite them.
fn binding(call: &Call) -> Writer {
    let mut out = Writer::new();
    out.string(call.0.context.server_name).string(&call.name());
    match call.caller() {
        Some(caller) => out.string(caller),
        None => out.null(),
    };
    for value in [call.message().get(Field::Method), Some(call.arguments())].into_iter().flatten() {
        write_canonical(value, &mut out);
    }
    out
}
