//! Keys and tokens, good and bad. It shares no code with the server but ring.

use std::time::SystemTime;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use ring::rand::SystemRandom;
use ring::signature::{self, EcdsaKeyPair, EcdsaSigningAlgorithm, Ed25519KeyPair, KeyPair};
use serde_json::{Value, json};

// Names only: nothing connects to them.
pub const ISSUER: &str = "https://issuer.example";
pub const RESOURCE: &str = "https://notes.example/team/mcp";

/// A JWK Set, and under `tokens` what PyJWT signed with its keys in each of [`ALGORITHMS`] for
/// alice, good until 2100. The private keys were not kept.
pub const SIGNED: &str = include_str!("signed.json");

pub const ALGORITHMS: [&str; 9] =
    ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512", "ES256", "ES384", "EdDSA"];

pub fn signed() -> Value {
    serde_json::from_str(SIGNED).unwrap()
}

pub fn encode(bytes: impl AsRef<[u8]>) -> String {
    URL_SAFE_NO_PAD.encode(bytes)
}

pub fn decode(text: &Value) -> Vec<u8> {
    URL_SAFE_NO_PAD.decode(text.as_str().unwrap()).unwrap()
}

pub fn now() -> i64 {
    SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs() as i64
}

/// `object` with the members of `changes`, of which `null` removes one.
pub fn changed(mut object: Value, changes: Value) -> Value {
    let members = object.as_object_mut().unwrap();
    members.extend(changes.as_object().unwrap().clone());
    members.retain(|_, value| !value.is_null());
    object
}

/// Good claims for alice, changed.
pub fn claims(changes: Value) -> Value {
    changed(json!({"iss": ISSUER, "aud": RESOURCE, "sub": "alice", "exp": now() + 3600}), changes)
}

pub fn jwks(signers: &[&Signer]) -> String {
    json!({"keys": signers.iter().map(|signer| &signer.jwk).collect::<Vec<_>>()}).to_string()
}

type Sign = Box<dyn Fn(&[u8]) -> Vec<u8>>;

pub struct Signer {
    pub jwk: Value,
    pub header: Value,
    sign: Sign,
}

impl Signer {
    pub fn ed25519(id: &str) -> Signer {
        let seed = ring::digest::digest(&ring::digest::SHA256, id.as_bytes());
        let pair = Ed25519KeyPair::from_seed_unchecked(seed.as_ref()).unwrap();
        Signer {
            jwk: json!({"kty": "OKP", "crv": "Ed25519", "kid": id, "x": encode(pair.public_key())}),
            header: json!({"alg": "EdDSA", "kid": id, "typ": "at+jwt"}),
            sign: Box::new(move |message| pair.sign(message).as_ref().into()),
        }
    }

    pub fn p256(id: &str) -> Signer {
        Signer::ecdsa(id, 256, &signature::ECDSA_P256_SHA256_FIXED_SIGNING)
    }

    pub fn p384(id: &str) -> Signer {
        Signer::ecdsa(id, 384, &signature::ECDSA_P384_SHA384_FIXED_SIGNING)
    }

    fn ecdsa(id: &str, bits: usize, algorithm: &'static EcdsaSigningAlgorithm) -> Signer {
        let (curve, random) = (format!("P-{bits}"), SystemRandom::new());
        let private = EcdsaKeyPair::generate_pkcs8(algorithm, &random).unwrap();
        let pair = EcdsaKeyPair::from_pkcs8(algorithm, private.as_ref(), &random).unwrap();
        let (x, y) = pair.public_key().as_ref()[1..].split_at(bits / 8);
        Signer {
            jwk: json!({"kty": "EC", "crv": curve, "kid": id, "x": encode(x), "y": encode(y)}),
            header: json!({"alg": format!("ES{bits}"), "kid": id}),
            sign: Box::new(move |message| pair.sign(&random, message).unwrap().as_ref().into()),
        }
    }

    pub fn hmac(secret: &[u8], id: &str) -> Signer {
        let key = ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret);
        Signer {
            jwk: json!({"kty": "oct", "kid": id, "k": encode(secret)}),
            header: json!({"alg": "HS256", "kid": id}),
            sign: Box::new(move |message| ring::hmac::sign(&key, message).as_ref().into()),
        }
    }

    /// Signs two texts as they are.
    pub fn sign(&self, header: impl ToString, claims: impl ToString) -> String {
        let signed = format!("{}.{}", encode(header.to_string()), encode(claims.to_string()));
        format!("{signed}.{}", encode((self.sign)(signed.as_bytes())))
    }

    /// A token with these changes to good claims.
    pub fn token(&self, changes: Value) -> String {
        self.sign(&self.header, claims(changes))
    }

    pub fn good(&self) -> String {
        self.token(json!({}))
    }

    /// Good claims under a header with these changes.
    pub fn headed(&self, changes: Value) -> String {
        self.sign(changed(self.header.clone(), changes), claims(json!({})))
    }
}
