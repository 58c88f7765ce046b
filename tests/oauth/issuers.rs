//! Tokens and keys in the shapes that real issuers give them. The values are made up, and ring
//! makes no RSA keys, so these are signed on curves; tokens.rs covers every algorithm.

use serde_json::{Value, json};

use crate::issuer::{RESOURCE, Signer, changed, now};
use crate::{Protected, call};

const API: &str = "00001111-aaaa-2222-bbbb-3333cccc4444";

/// What one issuer adds to a key and to a token's header, and the options that it needs.
struct Issuer {
    url: &'static str,
    jwk: Value,
    header: Value,
    options: &'static [&'static str],
}

impl Issuer {
    /// Each token is the caller beside it, and may read the notes but not erase them.
    #[track_caller]
    fn check(&self, mut key: Signer, tokens: &[(&str, Value)]) {
        key.jwk.as_object_mut().unwrap().extend(self.jwk.as_object().unwrap().clone());
        let server =
            Protected::trusting(self.url, json!({"keys": [key.jwk]}).to_string(), self.options);
        for (caller, claims) in tokens {
            let claims = changed(
                json!({"iss": self.url, "iat": now(), "exp": now() + 3600}),
                claims.clone(),
            );
            let token = key.sign(changed(key.header.clone(), self.header.clone()), claims);
            assert_eq!(server.caller(&token).as_deref(), Ok(*caller));
            assert_eq!(
                ["read", "erase"].map(|tool| server.send(&token, call(tool)).status),
                [200, 403]
            );
        }
    }
}

/// <https://learn.microsoft.com/entra/identity-platform/access-token-claims-reference>
#[test]
fn entra_s_v2_tokens_for_a_user_and_for_an_application() {
    let entra = Issuer {
        url: "https://login.microsoftonline.com/aaaabbbb-0000-cccc-1111-dddd2222eeee/v2.0",
        jwk: json!({"use": "sig", "x5t": "key", "x5c": ["MIIC"]}),
        header: json!({"typ": "JWT"}),
        options: &[
            "--oauth-audience",
            API,
            "--oauth-scope-claim",
            "scp",
            "--oauth-scope-claim",
            "roles",
        ],
    };
    let common = json!({"aud": API, "nbf": now(), "azp": "11112222-bbbb", "azpacr": "1", "tid": "aaaabbbb", "ver": "2.0"});
    let user = json!({"sub": "pairwise-id", "oid": "22223333-cccc", "scp": "profile notes:read"});
    let application =
        json!({"sub": "33334444-dddd", "oid": "33334444-dddd", "roles": ["notes:read"]});
    entra.check(
        Signer::p256("key"),
        &[
            ("pairwise-id", changed(common.clone(), user)),
            ("33334444-dddd", changed(common, application)),
        ],
    );
}

/// `to_access_token` in authentik/providers/oauth2/id_token.py: the ID token's claims, with `azp`
/// and `uid`. A property mapping adds `groups`.
#[test]
fn authentik_s_tokens_with_the_client_id_as_their_audience() {
    let authentik = Issuer {
        url: "https://authentik.example/application/o/notes/",
        jwk: json!({"use": "sig", "alg": "ES256"}),
        header: json!({"typ": "JWT"}),
        options: &[
            "--oauth-audience",
            "Zk3v9Qm1",
            "--oauth-scope-claim",
            "groups",
            "--oauth-implies",
            "readers=notes:read",
        ],
    };
    let claims = json!({
        "aud": "Zk3v9Qm1", "azp": "Zk3v9Qm1", "sub": "9f86d081", "uid": "h2Jd", "auth_time": now(),
        "amr": ["pwd"], "nonce": "n", "groups": ["readers", "former notes:write"],
    });
    authentik.check(Signer::p256("key"), &[("9f86d081", claims)]);
}

/// "Validate access tokens" in Logto's documentation. Its default key is on P-384.
#[test]
fn logto_s_es384_tokens_for_a_user_and_for_a_machine() {
    let logto = Issuer {
        url: "https://tenant.logto.example/oidc",
        jwk: json!({"use": "sig", "alg": "ES384"}),
        header: json!({"typ": "at+jwt"}),
        options: &[],
    };
    let claims = |subject| json!({"aud": RESOURCE, "sub": subject, "client_id": "m2m7", "scope": "notes:read", "jti": "j"});
    logto.check(
        Signer::p384("key"),
        &[("u5er", claims("u5er")), ("client_id:m2m7", claims("m2m7"))],
    );
}

/// "API Resources" in Duende's documentation, and
/// <https://github.com/DuendeArchive/Support/issues/277> for a client's own token.
#[test]
fn duende_s_tokens_with_and_without_a_subject() {
    let duende = Issuer {
        url: "https://identity.example",
        jwk: json!({"use": "sig", "alg": "ES256", "d": null, "n": null, "e": null, "x5c": null}),
        header: json!({"typ": "at+jwt"}),
        options: &["--oauth-audience", "notes"],
    };
    let user =
        json!({"aud": "notes", "client_id": "mobile", "sub": "123", "scope": "openid notes:read"});
    let client =
        json!({"aud": "notes", "client_id": "m2m.client", "nbf": now(), "scope": ["notes:read"]});
    duende.check(Signer::p256("key"), &[("123", user), ("client_id:m2m.client", client)]);
}

/// <https://auth0.com/docs/secure/tokens/access-tokens/access-token-profiles>
#[test]
fn auth0_s_tokens_in_both_profiles() {
    let auth0 = Issuer {
        url: "https://tenant.auth0.example/",
        jwk: json!({"use": "sig"}),
        header: json!({"typ": "JWT"}),
        options: &[],
    };
    let audiences = [RESOURCE, "https://tenant.auth0.example/userinfo"];
    let user =
        json!({"aud": audiences, "sub": "auth0|6553", "azp": "K1AU", "scope": "openid notes:read"});
    let machine =
        json!({"aud": RESOURCE, "sub": "K1AU@clients", "client_id": "K1AU", "scope": "notes:read"});
    auth0.check(Signer::p256("key"), &[("auth0|6553", user), ("K1AU@clients", machine)]);
}

/// <https://docs.kinde.com/machine-to-machine-applications/about-m2m/token-structure-and-claims-for-m2m-applications>
#[test]
fn kinde_s_machine_tokens_that_name_only_azp() {
    let kinde = Issuer {
        url: "https://team.kinde.example",
        jwk: json!({}),
        header: json!({}),
        options: &[],
    };
    let claims = json!({"aud": [RESOURCE], "azp": "d4d3", "gty": ["client_credentials"], "scope": "notes:read", "scp": ["notes:read"]});
    kinde.check(Signer::p256("key"), &[("client_id:d4d3", claims)]);
}
