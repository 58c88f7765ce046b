//! The input as a token, a header, claims and a JWK Set. Only the issuer's own tokens are taken.

use std::sync::LazyLock;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use mcplet::fuzzing::Jwts;
use serde_json::Value;

const ISSUER: &str = "https://issuer.example";
const SIGNED: &str = include_str!("../../oauth/signed.json");

fn trusting(jwks: &[u8]) -> Option<Jwts> {
    Jwts::new(ISSUER, "https://notes.example/team/mcp", jwks)
}

static JWTS: LazyLock<Jwts> = LazyLock::new(|| trusting(SIGNED.as_bytes()).unwrap());
static TOKENS: LazyLock<Vec<String>> = LazyLock::new(|| {
    let signed: Value = serde_json::from_str(SIGNED).unwrap();
    signed["tokens"].as_object().unwrap().values().map(|it| it.as_str().unwrap().into()).collect()
});

pub fn check(input: &[u8]) {
    let good = &TOKENS[input.len() % TOKENS.len()];
    let reheaded = URL_SAFE_NO_PAD.encode(input) + &good[good.find('.').unwrap()..];
    for token in [String::from_utf8_lossy(input).into_owned(), reheaded] {
        assert_eq!(JWTS.verify(&token).is_some(), TOKENS.contains(&token), "{token}");
    }
    if let (Some(caller), Ok(claims)) =
        (JWTS.read_claims(input), serde_json::from_slice::<Value>(input))
    {
        assert_eq!(claims["iss"], ISSUER);
        match caller.name().strip_prefix("client_id:") {
            Some(client) => assert!(claims["client_id"] == client || claims["azp"] == client),
            None => assert_eq!(claims["sub"], caller.name()),
        }
        assert!(claims["exp"].as_f64().unwrap() > 1e9);
        assert!(claims["aud"].to_string().contains("/team/mcp"));
        let granted = [&claims["scope"], &claims["scp"]].map(Value::to_string).concat();
        assert!(!caller.has_scope("notes:read") || granted.contains("notes:read"));
    }
    if let Some(caller) = trusting(input).and_then(|jwts| jwts.verify(good)) {
        assert_eq!(caller.name(), "alice");
    }
}
