//! Which tokens are taken.

use serde_json::json;

use crate::issuer::{
    ALGORITHMS, ISSUER, RESOURCE, SIGNED, Signer, claims, decode, encode, jwks, now, signed,
};
use crate::support::eventually;
use crate::{Protected, call};

#[test]
fn another_library_s_tokens_are_taken_in_each_algorithm_and_not_once_altered() {
    let server = Protected::start(SIGNED, &[]);
    for algorithm in ALGORITHMS {
        let token = signed()["tokens"][algorithm].as_str().unwrap().to_owned();
        server.accepts(&token);
        server.accepts(&token);
        // It ends as the remembered token does.
        let claims_part = token.split('.').nth(1).unwrap();
        let forged = token.replace(claims_part, &encode(claims(json!({"sub": "bob"})).to_string()));
        server.refuses(&forged, "signature");
        server.accepts(&token);
    }
}

#[test]
fn wrong_claims_are_refused_by_name() {
    let (server, key) = Protected::with_key(&[]);
    for (changes, cause) in [
        (json!({"iss": "https://other.example"}), "`iss`"),
        (json!({"iss": format!("{ISSUER}/")}), "`iss`"),
        (json!({"iss": [ISSUER]}), "`iss`"),
        (json!({"iss": null}), "`iss`"),
        (json!({"aud": "https://other.example/team/mcp"}), "`aud`"),
        (json!({"aud": "https://notes.example"}), "`aud`"),
        (json!({"aud": "https://notes.example/TEAM/mcp"}), "`aud`"),
        (json!({"aud": "https://notes.example:8443/team/mcp"}), "`aud`"),
        (json!({"aud": "http://notes.example/team/mcp"}), "`aud`"),
        (json!({"aud": format!("{RESOURCE}2")}), "`aud`"),
        (json!({"aud": format!("{RESOURCE}?team=2")}), "`aud`"),
        (json!({"aud": []}), "`aud`"),
        (json!({"aud": null}), "`aud`"),
        (json!({"exp": now() - 31}), "expired"),
        (json!({"exp": -1}), "expired"),
        (json!({"exp": (now() + 3600).to_string()}), "`exp`"),
        (json!({"exp": null}), "`exp`"),
        (json!({"nbf": now() + 600}), "not valid yet"),
        (json!({"nbf": "0"}), "`nbf`"),
        (json!({"sub": ""}), "`sub`"),
        (json!({"sub": 7}), "`sub`"),
        (json!({"sub": null}), "`sub`"),
        (json!({"sub": "", "client_id": "job"}), "`sub`"),
        (json!({"sub": null, "client_id": 7}), "`client_id`"),
        (json!({"scope": 7}), "scopes"),
        (json!({"cnf": {"jkt": "thumbprint"}}), "`cnf`"),
    ] {
        server.refuses(&key.token(changes), cause);
    }
}

#[test]
fn claims_and_headers_are_taken_as_issuers_spell_them() {
    let (server, key) = Protected::with_key(&[]);
    for changes in [
        json!({"aud": ["https://other.example", RESOURCE]}),
        json!({"aud": "HTTPS://Notes.Example:443/team/mcp/"}),
        json!({"exp": now() as f64 + 3600.5}),
        json!({"nbf": now() + 20}),
        json!({"realm_access": {"sub": "bob", "exp": 0}}),
    ] {
        server.accepts(&key.token(changes));
    }
    for changes in [
        json!({"kid": null}),
        json!({"typ": null}),
        json!({"typ": "JWT"}),
        json!({"typ": "application/at+JWT"}),
        json!({"alg": "Ed25519"}),
    ] {
        server.accepts(&key.headed(changes));
    }
    server.accepts(&key.sign(&key.header, claims(json!({})).to_string().replace('/', r"\/")));
}

#[test]
fn an_unsigned_token_is_refused() {
    let (server, key) = Protected::with_key(&[]);
    for algorithm in [json!("none"), json!("None"), json!(""), json!(null), json!(["EdDSA"])] {
        let token = key.headed(json!({ "alg": algorithm }));
        server.refuses(&token, "`alg`");
        server.refuses(&token[..=token.rfind('.').unwrap()], "`alg`");
    }
    let token = key.good();
    let end = token.rfind('.').unwrap();
    server.refuses(&token[..=end], "signature");
    server.refuses(&token[..end], "not a signed JWT");
    server.refuses(&format!("{token}.e30.e30"), "not a signed JWT");
    server.refuses("opaque", "not a signed JWT");
}

#[test]
fn the_key_decides_the_algorithm() {
    let (edwards, nist) = (Signer::ed25519("edwards"), Signer::p256("nist"));
    let server = Protected::start(jwks(&[&edwards, &nist]), &[]);
    server.accepts(&edwards.good());
    server.accepts(&nist.good());
    server.refuses(&edwards.headed(json!({"alg": "ES256"})), "no key");
    server.refuses(&edwards.headed(json!({"alg": "RS256"})), "no key");
    server.refuses(&nist.headed(json!({"kid": "edwards"})), "no key");
    server.refuses(&nist.headed(json!({"alg": "EdDSA", "kid": null})), "signature");
    server.refuses(&Signer::hmac(&decode(&edwards.jwk["x"]), "edwards").good(), "`alg`");
}

#[test]
fn a_token_cannot_bring_its_own_key() {
    let (server, _) = Protected::with_key(&[]);
    let stranger = Signer::ed25519("stranger");
    server.refuses(&stranger.headed(json!({"jwk": stranger.jwk})), "no key");
    server.refuses(&stranger.headed(json!({"jwk": stranger.jwk, "kid": "only"})), "signature");
}

#[test]
fn an_extension_or_another_type_of_token_is_refused() {
    let (server, key) = Protected::with_key(&[]);
    server.refuses(&key.headed(json!({"crit": ["b64"], "b64": false})), "`crit`");
    server.refuses(&key.headed(json!({"crit": []})), "`crit`");
    server.refuses(&key.headed(json!({"typ": "logout+jwt"})), "`typ`");
}

#[test]
fn a_claim_that_could_be_read_two_ways_is_refused() {
    let (server, key) = Protected::with_key(&[]);
    let good = claims(json!({"scope": ""})).to_string();
    let with = |object: &str, member| format!("{},{member}}}", &object[..object.len() - 1]);
    for member in [r#""sub":"bob""#, r#""s\u0075b":"bob""#, r#""exp":1"#, r#""scope":"audit""#] {
        server.refuses(&key.sign(&key.header, with(&good, member)), "repeats");
    }
    server.refuses(&key.sign(with(&key.header.to_string(), r#""alg":"none""#), &good), "repeats");
    server.refuses(&key.sign(&key.header, good.replace("alice", r"\ud800")), "`sub`");
}

#[test]
fn a_remembered_token_still_expires() {
    let (server, key) = Protected::with_key(&[]);
    // Each is within the 30 seconds of leeway for two more, which a busy machine may miss.
    let token = eventually("a token to be taken", || {
        Some(key.token(json!({"exp": now() - 28}))).filter(|token| server.caller(token).is_ok())
    });
    let why = eventually("the token to expire", || server.caller(&token).err());
    assert_eq!(why, "the token has expired");
}

#[test]
fn a_token_in_the_query_is_no_token() {
    let (server, key) = Protected::with_key(&[]);
    let mut request = call("whoami");
    request.path = format!("/mcp?access_token={}", key.good());
    assert_eq!(request.send(server.address).status, 401);
}

#[test]
fn an_rsa_key_that_names_an_algorithm_takes_no_other() {
    let mut set = signed();
    let key = set["keys"].as_array_mut().unwrap().iter_mut().find(|key| key["kid"] == "rsa");
    key.unwrap()["alg"] = "PS256".into();
    let server = Protected::start(set.to_string(), &[]);
    server.accepts(set["tokens"]["PS256"].as_str().unwrap());
    for other in ["PS384", "RS512"] {
        server.refuses(set["tokens"][other].as_str().unwrap(), "no key");
    }
}

#[test]
fn a_further_audience_must_match_exactly_and_the_resource_still_counts() {
    let (server, key) =
        Protected::with_key(&["--oauth-audience", "a1", "--oauth-audience=api://b"]);
    for audience in [json!("a1"), json!(["other", "api://b"]), json!(RESOURCE)] {
        server.accepts(&key.token(json!({"aud": audience})));
    }
    for audience in ["A1", "a", "a12", "api://b/", "a1 api://b", ""] {
        server.refuses(&key.token(json!({"aud": audience})), "`aud`");
    }
}

#[test]
fn a_null_claim_is_an_absent_one() {
    let (server, key) = Protected::with_key(&[]);
    let mut claims = claims(json!({}));
    for name in ["nbf", "cnf", "scope", "client_id"] {
        claims[name] = json!(null);
    }
    server.accepts(&key.sign(&key.header, claims));
}
