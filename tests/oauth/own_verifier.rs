//! OAuth set in code, and a program's own verifier for opaque tokens.

use std::net::{SocketAddr, TcpListener};

use mcplet::smol::channel::unbounded;
use mcplet::{Call, Instance, OAuth, Principal, Server, Setup, tool};
use serde_json::json;

use crate::issuer::{ISSUER, RESOURCE, Signer, jwks};
use crate::support::TempFile;
use crate::support::http::{Connection, Request};
use crate::{METADATA_URL, call, text};

#[tool(read_only)]
async fn whoami(call: &Call) -> String {
    call.caller().unwrap_or_default().into()
}

#[tool(scopes = &["notes:write"])]
async fn write() {}

static SERVER: Server = Server::new("own", "1").tools(&[whoami::TOOL, write::TOOL]);

fn serve(choose: impl FnOnce(&mut Setup) -> &mut Setup) -> mcplet::Result<(Instance, SocketAddr)> {
    let (listener, mut setup) = (TcpListener::bind("127.0.0.1:0")?, SERVER.setup());
    let address = listener.local_addr()?;
    choose(&mut setup);
    Ok((setup.serve_http(listener)?, address))
}

fn with_token(token: &str, tool: &str) -> Request {
    call(tool).with("authorization", &format!("Bearer {token}"))
}

fn anyone(token: &str) -> mcplet::Result<Principal> {
    Ok(Principal::new(token, &[]))
}

#[test]
fn a_verifier_that_waits_holds_up_no_other_request() {
    let ((entering, entered), (release, released)) = (unbounded(), unbounded());
    let verify = move |token: String| {
        let (entering, released) = (entering.clone(), released.clone());
        async move {
            match &*token {
                "slow" => _ = (entering.send(()).await, released.recv().await),
                "revoked" => return Err("the token is not active".into()),
                "panic" => panic!("private detail"),
                _ => {}
            }
            anyone(&token)
        }
    };
    let (_instance, address) = serve(|setup| setup.async_verifier(verify)).unwrap();
    let mut slow = Connection::open(address);
    slow.write(with_token("slow", "whoami").bytes());
    entered.recv_blocking().unwrap();
    assert_eq!(text(&with_token("quick", "whoami").send(address)), "quick");
    for (token, words) in [("revoked", "not active"), ("panic", "could not be verified")] {
        let refusal = with_token(token, "whoami").send(address);
        assert!(refusal.status == 401 && refusal.body.contains(words), "{refusal:?}");
    }
    release.send_blocking(()).unwrap();
    assert_eq!(text(&slow.response()), "slow");
}

#[test]
fn either_kind_of_verifier_can_tell_clients_where_to_log_in() {
    let kinds: [fn(&mut Setup) -> &mut Setup; 2] = [
        |setup| setup.verifier(anyone),
        |setup| setup.async_verifier(|token| async move { anyone(&token) }),
    ];
    for verifier in kinds {
        let oauth = OAuth::for_verifier(ISSUER, RESOURCE);
        let (_instance, address) = serve(|setup| verifier(setup.oauth(oauth))).unwrap();
        let path = METADATA_URL.strip_prefix("https://notes.example").unwrap();
        let document = Request::new("GET", path).send(address).json();
        assert_eq!(document["authorization_servers"], json!([ISSUER]));
        // The one scope is for writing, which a first login does not ask for.
        assert_eq!(document.get("scopes_supported"), None);
        for (request, parameters) in [
            (call("whoami"), ""),
            (with_token("ann", "write"), r#"error="insufficient_scope", scope="notes:write", "#),
        ] {
            let challenge =
                format!(r#"Bearer realm="mcp", {parameters}resource_metadata="{METADATA_URL}""#);
            assert_eq!(request.send(address).header("www-authenticate"), Some(&*challenge));
        }
        assert_eq!(text(&with_token("ann", "whoami").send(address)), "ann");
    }
}

#[test]
fn settings_that_nothing_would_enforce_stop_start_up() {
    let oauth = || OAuth::for_verifier(ISSUER, RESOURCE);
    for (outcome, words) in [
        (serve(|setup| setup.oauth(oauth())), "needs --oauth-jwks"),
        (serve(|setup| setup.oauth(oauth()).token("x".repeat(16))), "needs --oauth-jwks"),
        (serve(|setup| setup.oauth(oauth().audience("a")).verifier(anyone)), "do not apply"),
    ] {
        assert!(outcome.is_err_and(|error| error.message().contains(words)), "{words}");
    }
}

#[test]
fn each_option_can_be_set_in_code() {
    let key = Signer::p384("key");
    let file = TempFile::new(jwks(&[&key]));
    let oauth = OAuth::new(ISSUER, RESOURCE, file.0.to_str().unwrap());
    let oauth =
        oauth.audience("api").scope_claim("roles").scope("basic").implies("editor", "notes:write");
    let (_instance, address) = serve(|setup| setup.oauth(oauth).path("/own")).unwrap();
    let send = |request: Request| Request { path: "/own".into(), ..request }.send(address);
    assert!(send(call("write")).header("www-authenticate").unwrap().contains(r#"scope="basic""#));
    let token = key.token(json!({"aud": "api", "roles": ["editor"]}));
    assert_eq!(send(with_token(&token, "write")).status, 200);
}
