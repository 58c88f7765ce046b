//! Servers that demand a token, and the tokens that they accept.

use std::{
    fs,
    time::{SystemTime, UNIX_EPOCH},
};

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD as BASE64};
use ring::{
    rand::SystemRandom,
    signature::{ECDSA_P256_SHA256_FIXED_SIGNING as ES256, EcdsaKeyPair, KeyPair},
};
use serde_json::json;

use crate::{Result, server::Entrant};

// Names only: nothing connects to them.
const ISSUER: &str = "https://issuer.example";
const RESOURCE: &str = "https://server.example/mcp";

fn authorized(entrant: Entrant, token: &str) -> Entrant {
    Entrant { headers: format!("Authorization: Bearer {token}\r\n"), ..entrant }
}

pub fn with_bearer(mut entrant: Entrant) -> Entrant {
    let token = "0123456789abcdef".repeat(4);
    entrant.env.push(("MCP_AUTH_TOKEN", token.clone()));
    authorized(entrant, &token)
}

/// Makes a key, writes its JWKS under target/, and signs one token with it.
pub fn with_jwt(entrant: Entrant) -> Result<Entrant> {
    const FAILED: &str = "ring could not sign a token";
    let random = SystemRandom::new();
    let pkcs8 = EcdsaKeyPair::generate_pkcs8(&ES256, &random).map_err(|_| FAILED)?;
    let pair = EcdsaKeyPair::from_pkcs8(&ES256, pkcs8.as_ref(), &random).map_err(|_| FAILED)?;
    let (x, y) = pair.public_key().as_ref()[1..].split_at(32);
    let key = json!({"kty": "EC", "crv": "P-256", "kid": "bench", "x": BASE64.encode(x), "y": BASE64.encode(y)});
    let jwks = "target/bench/jwks.json";
    fs::create_dir_all("target/bench")?;
    fs::write(jwks, json!({ "keys": [key] }).to_string())?;

    let now = SystemTime::now().duration_since(UNIX_EPOCH)?.as_secs();
    let header = json!({"alg": "ES256", "typ": "at+jwt", "kid": "bench"});
    let claims =
        json!({"iss": ISSUER, "aud": RESOURCE, "sub": "bench", "iat": now, "exp": now + 3600});
    let signed = [header, claims].map(|part| BASE64.encode(part.to_string())).join(".");
    let signature = pair.sign(&random, signed.as_bytes()).map_err(|_| FAILED)?;
    let entrant = entrant.args(&[
        "--oauth-issuer",
        ISSUER,
        "--oauth-resource",
        RESOURCE,
        "--oauth-jwks",
        jwks,
    ]);
    Ok(authorized(entrant, &format!("{signed}.{}", BASE64.encode(signature))))
}
