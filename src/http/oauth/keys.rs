//! The issuer's public keys, read from a JWK Set (RFC 7517). Each key has exactly one algorithm.

use ring::signature::{
    ECDSA_P256_SHA256_FIXED, ED25519, RSA_PKCS1_2048_8192_SHA256, RsaPublicKeyComponents,
    UnparsedPublicKey,
};

use crate::base64::URL_SAFE;
use crate::error::Result;
use crate::json::{Json, Kind};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Algorithm {
    Rs256,
    Es256,
    EdDsa,
}

impl Algorithm {
    pub fn named(name: Json<'_>) -> Option<Algorithm> {
        match &*name.as_str()? {
            "RS256" => Some(Algorithm::Rs256),
            "ES256" => Some(Algorithm::Es256),
            // RFC 9864 gave it the second name.
            "EdDSA" | "Ed25519" => Some(Algorithm::EdDsa),
            _ => None,
        }
    }
}

pub(super) struct Key {
    pub id: Option<String>,
    pub algorithm: Algorithm,
    /// The modulus, or the point.
    public: Vec<u8>,
    /// Empty unless it is an RSA key.
    exponent: Vec<u8>,
}

impl Key {
    fn read(jwk: Json<'_>) -> Result<Key, &'static str> {
        let has = |name, value| jwk.get(name).is_some_and(|own| own.is(value));
        let may_verify = |uses: Json<'_>| uses.items().any(|operation| operation.is("verify"));
        if jwk.get("d").is_some() || jwk.get("k").is_some() {
            return Err("it is a private key, which must stay with the issuer");
        }
        if !jwk.get("use").is_none_or(|purpose| purpose.is("sig"))
            || !jwk.get("key_ops").is_none_or(may_verify)
        {
            return Err("its `use` or `key_ops` says that it is not for signatures");
        }
        // Some issuers pad, though RFC 7515 says not to.
        let bytes = |name| {
            let text = jwk.get(name).and_then(Json::as_str);
            text.and_then(|text| URL_SAFE.decode(text.trim_end_matches('=').as_bytes()))
                .ok_or("one of its numbers is missing or is not base64url")
        };
        // Some put a zero byte before a number whose top bit is set, and some drop leading zeros.
        let number =
            |name| Ok(bytes(name)?.into_iter().skip_while(|&byte| byte == 0).collect::<Vec<_>>());
        let (algorithm, public, exponent) = if has("kty", "RSA") {
            let modulus = number("n")?;
            if !(256..=1024).contains(&modulus.len()) {
                return Err("an RSA key needs 2048 to 8192 bits");
            }
            (Algorithm::Rs256, modulus, number("e")?)
        } else if has("kty", "EC") && has("crv", "P-256") {
            // The 4 marks a point that is not compressed (SEC 1).
            let mut point = vec![4];
            for coordinate in [number("x")?, number("y")?] {
                let zeros = 32usize.checked_sub(coordinate.len()).ok_or("its point is too long")?;
                point.extend(std::iter::repeat_n(0, zeros).chain(coordinate));
            }
            (Algorithm::Es256, point, Vec::new())
        } else if has("kty", "OKP") && has("crv", "Ed25519") {
            let point = Some(bytes("x")?).filter(|point| point.len() == 32);
            (Algorithm::EdDsa, point.ok_or("its point is not 32 bytes")?, Vec::new())
        } else {
            return Err("it is not an RSA, P-256 or Ed25519 key");
        };
        if jwk.get("alg").is_some_and(|name| Algorithm::named(name) != Some(algorithm)) {
            return Err("its `alg` is not RS256 for RSA, ES256 for P-256 or EdDSA for Ed25519");
        }
        let id = jwk.get("kid").and_then(Json::as_str).map(String::from);
        Ok(Key { id, algorithm, public, exponent })
    }

    pub fn has_signed(&self, message: &[u8], signature: &[u8]) -> bool {
        let checked = match self.algorithm {
            Algorithm::Rs256 => RsaPublicKeyComponents { n: &self.public, e: &self.exponent }
                .verify(&RSA_PKCS1_2048_8192_SHA256, message, signature),
            Algorithm::Es256 => UnparsedPublicKey::new(&ECDSA_P256_SHA256_FIXED, &self.public)
                .verify(message, signature),
            Algorithm::EdDsa => {
                UnparsedPublicKey::new(&ED25519, &self.public).verify(message, signature)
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
