//! How a client learns where to get a token, and which scopes to ask for.

use serde_json::json;

use crate::issuer::{ISSUER, RESOURCE, SIGNED};
use crate::support::TempFile;
use crate::support::http::{Request, Response};
use crate::support::process::Process;
use crate::{METADATA_URL, Protected, call, command, handshake_request, request, text};

const WELL_KNOWN: &str = "/.well-known/oauth-protected-resource";

#[test]
fn the_metadata_is_at_both_well_known_paths_and_lists_the_least_scopes() {
    let (server, _) = Protected::with_key(&[]);
    let get = |rest| {
        let request = Request::new("GET", &format!("{WELL_KNOWN}{rest}"));
        request.with("host", "notes.example").send(server.address)
    };
    let document = json!({
        "resource": RESOURCE,
        "resource_name": "protected",
        "authorization_servers": [ISSUER],
        "bearer_methods_supported": ["header"],
        "scopes_supported": ["notes:read"],
    });
    assert_eq!(get("").json(), document);
    assert_eq!(get("/team/mcp").json(), document);
    assert_eq!([get("/other/mcp").status, get("s").status], [404, 404]);
}

#[test]
fn a_listed_origin_may_read_the_metadata() {
    let (server, _) = Protected::with_key(&["--allow-origin", "https://app.example"]);
    for (method, status) in [("OPTIONS", 204), ("GET", 200)] {
        let request = Request::new(method, WELL_KNOWN).with("origin", "https://app.example");
        let response = request.send(server.address);
        let allowed = response.header("access-control-allow-origin");
        assert_eq!((response.status, allowed), (status, Some("https://app.example")));
    }
}

#[test]
fn a_request_with_no_token_is_pointed_to_the_metadata() {
    let (server, _) = Protected::with_key(&[]);
    let challenge =
        format!(r#"Bearer realm="mcp", scope="notes:read", resource_metadata="{METADATA_URL}""#);
    for request in [
        call("whoami"),
        call("whoami").with("authorization", "Basic YTpi"),
        Request::new("GET", "/mcp"),
        Request::new("DELETE", "/mcp"),
    ] {
        let response = request.send(server.address);
        assert_eq!(
            (response.status, response.header("www-authenticate")),
            (401, Some(&*challenge))
        );
    }
}

#[test]
fn a_resource_with_no_path_has_its_metadata_at_the_root() {
    let jwks = TempFile::new(SIGNED);
    let (_process, address) =
        Process::listen(&mut command(ISSUER, "HTTPS://Notes.Example:8443/", &jwks));
    let response = call("whoami").with("host", "notes.example:8443").send(address);
    let url = format!(r#"="https://notes.example:8443{WELL_KNOWN}""#);
    assert!(response.header("www-authenticate").unwrap().ends_with(&url), "{response:?}");
}

#[test]
fn a_missing_scope_gets_403_and_a_challenge_that_names_all_that_are_needed() {
    let (server, key) = Protected::with_key(&[]);
    for (held, method, params, needed) in [
        ("", "tools/call", json!({"name": "read"}), "notes:read"),
        ("notes notes:reader NOTES:READ", "tools/call", json!({"name": "read"}), "notes:read"),
        ("notes:read", "tools/call", json!({"name": "erase"}), "notes:read notes:write"),
        ("notes:read", "prompts/get", json!({"name": "summary"}), "prompts"),
        ("prompts", "resources/read", json!({"uri": "notes://all"}), "notes:read"),
    ] {
        let challenge = format!(
            r#"Bearer realm="mcp", error="insufficient_scope", scope="{needed}", resource_metadata="{METADATA_URL}""#
        );
        let token = key.token(json!({ "scope": held }));
        let response = server.send(&token, request(method, params.clone()));
        assert_eq!(
            (response.status, response.header("www-authenticate")),
            (403, Some(&*challenge))
        );
        let response = server.send(&token, handshake_request(method, params));
        assert_eq!(response.status, 403);
        assert!(asked_for(&response).starts_with(needed), "{response:?}");
    }
}

/// The `scope` of a response's challenge.
#[track_caller]
fn asked_for(response: &Response) -> &str {
    let (_, rest) = response.header("www-authenticate").unwrap().split_once(r#"scope=""#).unwrap();
    rest.split('"').next().unwrap()
}

#[test]
fn the_operator_chooses_the_scopes_of_a_first_login() {
    let (server, _) = Protected::with_key(&["--oauth-scope", "openid", "--oauth-scope", "prompts"]);
    assert_eq!(asked_for(&call("whoami").send(server.address)), "openid prompts");
    let document = Request::new("GET", WELL_KNOWN).send(server.address).json();
    assert_eq!(document["scopes_supported"], json!(["openid", "prompts"]));
}

#[test]
fn a_handshake_client_is_told_to_keep_its_scopes_when_it_steps_up() {
    let (server, key) = Protected::with_key(&["--oauth-scope", "openid"]);
    let token = key.token(json!({"scope": "openid prompts unrelated"}));
    let old = server.send(&token, handshake_request("tools/call", json!({"name": "read"})));
    assert_eq!(asked_for(&old), "notes:read openid prompts");
    assert_eq!(asked_for(&server.send(&token, call("read"))), "notes:read");
}

#[test]
fn scopes_come_from_the_chosen_claims_alone() {
    let claims = ["roles", "https://a.example/rights", "/realm_access/roles", "/a~1b/scope"];
    let options: Vec<_> =
        claims.into_iter().flat_map(|name| ["--oauth-scope-claim", name]).collect();
    let (server, key) = Protected::with_key(&options);
    for (claims, status) in [
        (json!({"roles": ["other", "notes:read"]}), 200),
        (json!({"roles": "notes:read"}), 200),
        (json!({"https://a.example/rights": ["notes:read"]}), 200),
        (json!({"realm_access": {"roles": ["notes:read"]}}), 200),
        (json!({"a/b": {"scope": "other notes:read"}}), 200),
        (json!({"scope": "notes:read", "scp": "notes:read"}), 403),
        (json!({"roles": "never notes:read"}), 403),
        (json!({"roles": ["never notes:read"]}), 403),
        (json!({"realm_access": ["notes:read"]}), 403),
        (json!({"roles": {"notes:read": true}}), 401),
    ] {
        assert_eq!(
            server.send(&key.token(claims.clone()), call("read")).status,
            status,
            "{claims}"
        );
    }
}

#[test]
fn a_batch_does_not_get_around_a_scope() {
    let (server, key) = Protected::with_key(&[]);
    let batch = Request::post(format!(
        "[{}]",
        handshake_request("tools/call", json!({"name": "read"})).body
    ));
    let response = server.send(&key.good(), batch);
    assert_eq!(response.json()[0]["error"]["message"], "`read` needs the scope `notes:read`");
}

#[test]
fn scopes_come_from_scope_or_scp_as_text_or_a_list() {
    let (server, key) = Protected::with_key(&[]);
    for claim in ["scope", "scp"] {
        for value in [json!("openid  notes:read"), json!(["openid", "notes:read"])] {
            assert_eq!(
                text(&server.send(&key.token(json!({ claim: value })), call("read"))),
                "read"
            );
        }
    }
}

#[test]
fn a_broad_scope_implies_narrow_ones_and_not_the_reverse() {
    let pairs = ["notes=notes:read", "admin=notes", "root=admin", "admin=root", "admin=audit"];
    let options: Vec<_> = pairs.into_iter().flat_map(|pair| ["--oauth-implies", pair]).collect();
    let (server, key) = Protected::with_key(&options);
    let send = |scope, tool| server.send(&key.token(json!({ "scope": scope })), call(tool));
    assert_eq!(text(&send("root", "read")), "read");
    assert_eq!(text(&send("root", "audit")), "audited");
    assert_eq!(send("root", "erase").status, 403);
    assert_eq!(send("notes", "audit").json()["error"]["code"], -32602);
}
