//! The issuer's public keys, read from a JWK Set (RFC 7517).

use ring::signature::{RsaPublicKeyComponents, UnparsedPublicKey};

use super::algorithm::{Algorithm, Scheme};
use crate::base64::URL_SAFE;
use crate::error::Result;
use crate::json::{Json, Kind};

pub(super) struct Key {
    pub id: Option<String>,
    /// `None` for an RSA key that names none. It takes any of RSA's.
    algorithm: Option<Algorithm>,
    /// The modulus, or the point.
    public: Vec<u8>,
    /// Empty unless it is an RSA key.
    exponent: Vec<u8>,
}

impl Key {
    fn read(jwk: Json<'_>) -> Result<Key, &'static str> {
        // .NET writes what a key lacks as `null`, or as an empty list.
        let is_empty = |value: Json<'_>| {
            value.is_null() || (value.kind() == Kind::Array && value.items().next().is_none())
        };
        let get = |name| jwk.get(name).filter(|value| !is_empty(*value));
        let has = |name, value| get(name).is_some_and(|own| own.is(value));
        let may_verify = |uses: Json<'_>| uses.items().any(|operation| operation.is("verify"));
        if get("d").is_some() || get("k").is_some() {
            return Err("it is a private key, which must stay with the issuer");
        }
        if !get("use").is_none_or(|purpose| purpose.is("sig"))
            || !get("key_ops").is_none_or(may_verify)
        {
            return Err("its `use` or `key_ops` says that it is not for signatures");
        }
        // Some issuers pad, though RFC 7515 says not to.
        let bytes = |name| {
            let text = get(name).and_then(Json::as_str);
            text.and_then(|text| URL_SAFE.decode(text.trim_end_matches('=').as_bytes()))
                .ok_or("one of its numbers is missing or is not base64url")
        };
        // Some put a zero byte before a number whose top bit is set, and some drop leading zeros.
        let number =
            |name| Ok(bytes(name)?.into_iter().skip_while(|&byte| byte == 0).collect::<Vec<_>>());
        let point = |length: usize| {
            // The 4 marks a point that is not compressed (SEC 1).
            let mut point = vec![4];
            for coordinate in [number("x")?, number("y")?] {
                let zeros = length.checked_sub(coordinate.len()).ok_or("its point is too long")?;
                point.extend(std::iter::repeat_n(0, zeros).chain(coordinate));
            }
            Ok(point)
        };
        let (algorithm, public, exponent) = if has("kty", "RSA") {
            let modulus = number("n")?;
            if !(256..=1024).contains(&modulus.len()) {
                return Err("an RSA key needs 2048 to 8192 bits");
            }
            (None, modulus, number("e")?)
        } else if has("kty", "EC") && has("crv", "P-256") {
            (Some(Algorithm::Es256), point(32)?, Vec::new())
        } else if has("kty", "EC") && has("crv", "P-384") {
            (Some(Algorithm::Es384), point(48)?, Vec::new())
        } else if has("kty", "OKP") && has("crv", "Ed25519") {
            let point = Some(bytes("x")?).filter(|point| point.len() == 32);
            (Some(Algorithm::EdDsa), point.ok_or("its point is not 32 bytes")?, Vec::new())
        } else {
            return Err("it is not an RSA, P-256, P-384 or Ed25519 key");
        };
        let id = get("kid").and_then(Json::as_str).map(String::from);
        let mut key = Key { id, algorithm, public, exponent };
        if let Some(name) = get("alg") {
            let named = Algorithm::named(name).filter(|&named| key.takes(named));
            key.algorithm = Some(named.ok_or("its `alg` is not one that signs with such a key")?);
        }
        Ok(key)
    }

    pub fn takes(&self, algorithm: Algorithm) -> bool {
        self.algorithm.map_or(matches!(algorithm.scheme(), Scheme::Rsa(_)), |own| own == algorithm)
    }

    /// `algorithm` is one that it [`takes`](Key::takes).
    pub fn has_signed(&self, algorithm: Algorithm, message: &[u8], signature: &[u8]) -> bool {
        let checked = match algorithm.scheme() {
            Scheme::Rsa(padding) => RsaPublicKeyComponents { n: &self.public, e: &self.exponent }
                .verify(padding, message, signature),
            Scheme::Curve(curve) => {
                UnparsedPublicKey::new(curve, &self.public).verify(message, signature)
            }
        };
        checked.is_ok()
    }
}

/// The usable keys, and why each of the others is not. One bad key does not fail the set: that
/// would keep in force a key that the same change removed.
pub(super) fn read(document: &[u8]) -> Result<(Vec<Key>, Vec<String>)> {
    let set = Json::parse(document).map_err(|error| format!("it is not JSON: {error}"))?;
    let list = set.get("keys").filter(|list| list.kind() == Kind::Array);
    let list = list.ok_or(r#"it is not a JWK Set, which has the form {"keys": [...]}"#)?;
    let (mut keys, mut skipped) = (Vec::new(), Vec::new());
    for (place, jwk) in (1..).zip(list.items()) {
        match Key::read(jwk) {
            Ok(key) => keys.push(key),
            Err(why) => skipped.push(format!("key {} is skipped: {why}", u32::to_string(&place))),
        }
    }
    Ok((keys, skipped))
}
