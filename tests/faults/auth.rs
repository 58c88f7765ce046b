//! Bearer tokens, the refusal to start without one, and the limit on each caller's requests.

use serde_json::json;

use crate::client::{assert_refused, assert_serves, echo, head_of, post, serve, text};
use crate::support::TempFile;
use crate::support::http::{Connection, Request};
use crate::support::process::{Process, example};

fn with_token(request: Request, token: &str) -> Request {
    request.with("authorization", &format!("Bearer {token}"))
}

/// What a server says as it refuses to start.
#[track_caller]
fn refusal(options: &str, environment: &[(&str, &str)]) -> String {
    let mut command = example("faulty");
    let mut server = Process::start(command.args(options.split(' ')).envs(environment.to_vec()));
    assert_eq!(server.wait().code(), Some(2), "{options}");
    server.stderr.rest().concat()
}

#[test]
fn only_the_exact_token_is_served() {
    let (_server, address) = Process::listen(example("faulty").env("MCP_AUTH_TOKEN", "s3cret"));
    let missing = echo("a").send(address);
    assert_refused(&missing, 401, "Authorization: Bearer");
    assert_eq!(missing.header("www-authenticate"), Some(r#"Bearer realm="mcp""#));
    for wrong in ["s3creT", "s3cre", "s3cret1", "s3cret s3cret"] {
        let response = with_token(echo("a"), wrong).send(address);
        assert_refused(&response, 401, "wrong");
        assert!(response.header("www-authenticate").unwrap().contains("invalid_token"));
    }
    for (header, status) in
        [("Bearer s3cret", 200), ("bearer  s3cret", 200), ("Basic s3cret", 401), ("Bearer", 401)]
    {
        assert_eq!(
            echo("a").with("authorization", header).send(address).status,
            status,
            "{header}"
        );
    }
}

#[test]
fn a_token_holds_for_one_request_and_not_for_its_connection() {
    let (_server, address) = serve("--users");
    let mut connection = Connection::open(address);
    assert_eq!(connection.exchange(&with_token(echo("a"), "user-ann")).status, 200);
    assert_eq!(connection.exchange(&echo("a")).status, 401);
}

#[test]
fn the_token_is_checked_before_the_body_is_read_or_invited() {
    let (_server, address) = serve("--users");
    for request in [echo("a"), echo("a").with("expect", "100-continue")] {
        let mut connection = Connection::open(address);
        connection.write(head_of(&request));
        assert_eq!(connection.response().status, 401);
        assert!(connection.is_closed());
    }
}

#[test]
fn a_client_that_sends_a_large_body_still_reads_its_refusal() {
    let (_server, address) = serve("--users");
    assert_eq!(echo(&"x".repeat(1 << 20)).send(address).status, 401);
}

#[test]
fn a_token_file_may_be_as_an_editor_left_it() {
    for content in ["s3cret", "s3cret\n", "\u{feff}s3cret\r\n"] {
        let file = TempFile::new(content);
        let (_server, address) =
            Process::listen(example("faulty").env("MCP_AUTH_TOKEN_FILE", &file.0));
        assert_eq!(with_token(echo("a"), "s3cret").send(address).status, 200, "{content:?}");
        assert_eq!(echo("a").send(address).status, 401);
    }
}

#[test]
fn a_tool_and_its_children_find_no_secret_in_the_environment() {
    let key = "s3cret".repeat(8);
    let variables = [("MCP_AUTH_TOKEN", "s3cret"), ("MCP_STATE_KEY", &key), ("MCP_OTHER", "kept")];
    let (_server, address) = Process::listen(example("faulty").envs(variables));
    let reply = with_token(post("environment", json!({})), "s3cret").send(address).json();
    assert!(text(&reply).contains("MCP_OTHER=kept"));
    assert!(!text(&reply).contains("3cret"));
}

#[test]
fn a_token_that_cannot_work_stops_the_start() {
    for (environment, words) in [
        (&[("MCP_AUTH_TOKEN", " ")][..], "MCP_AUTH_TOKEN is empty"),
        (&[("MCP_AUTH_TOKEN", "two words")], "MCP_AUTH_TOKEN must be one word"),
        (&[("MCP_AUTH_TOKEN_FILE", "/nonexistent")], "MCP_AUTH_TOKEN_FILE: "),
        (&[("MCP_AUTH_TOKEN", "a"), ("MCP_AUTH_TOKEN_FILE", "b")], "not both"),
    ] {
        let said = refusal("--http 0", environment);
        assert!(said.contains(words), "{said}");
    }
    assert!(refusal("--http 0 --users", &[("MCP_AUTH_TOKEN", "a")]).contains("choose one"));
}

#[test]
fn a_verifier_names_the_caller_and_its_panic_costs_one_request() {
    let (_server, address) = serve("--users");
    let ask = |token| with_token(post("whoami", json!({})), token).send(address);
    assert_refused(&ask("ann"), 401, "no such user");
    assert_refused(&ask("panic"), 401, "could not be verified");
    assert_eq!(text(&ask("user-ann").json()), "ann");
}

#[test]
fn facing_a_network_without_authentication_is_refused_with_the_remedies() {
    for options in ["--http 0.0.0.0:0", "--http [::]:0", "--http 0 --allow-host mcp.example.com"] {
        let said = refusal(options, &[]);
        assert!(said.contains("MCP_AUTH_TOKEN") && said.contains("--behind-auth-proxy"), "{said}");
    }
}

#[test]
fn a_token_that_is_short_enough_to_guess_cannot_face_a_network() {
    let (short, long) = ("x".repeat(15), "x".repeat(16));
    for options in ["--http 0.0.0.0:0", "--http 0 --allow-host mcp.example.com"] {
        let said = refusal(options, &[("MCP_AUTH_TOKEN", &short)]);
        assert!(said.contains("at least 16 bytes") && !said.contains(&short), "{said}");
    }
    let (_server, address) = Process::listen(
        example("faulty").args(["--allow-host", "mcp.example.com"]).env("MCP_AUTH_TOKEN", &long),
    );
    assert_eq!(with_token(echo("a"), &long).send(address).status, 200);
}

#[test]
fn a_foreign_host_is_served_with_a_verifier_or_behind_a_proxy() {
    for option in ["--users", "--behind-auth-proxy"] {
        let (_server, address) = serve(&format!("--allow-host mcp.example.com {option}"));
        let to = |host| with_token(echo("a"), "user-ann").with("host", host).send(address);
        assert_eq!(to("mcp.example.com").status, 200);
        assert_refused(&to("other.example.com"), 403, "--allow-host");
    }
}

#[test]
fn a_request_that_a_proxy_forwarded_needs_authentication_whatever_its_host() {
    let servers = ["", "--users", "--behind-auth-proxy"].map(serve);
    for header in ["Forwarded", "X-Forwarded-For", "x-forwarded-host", "X-Real-IP"] {
        let request = with_token(echo("a"), "user-ann").with(header, "192.0.2.1");
        let [open, verified, behind] = servers.each_ref().map(|it| request.send(it.1));
        assert_refused(&open, 403, "--behind-auth-proxy");
        assert_eq!([verified.status, behind.status], [200, 200], "{header}");
    }
}

#[test]
fn health_needs_no_token_no_known_host_and_no_allowance() {
    let (_server, address) = serve("--users --limit requests-per-minute=1");
    for _ in 0..3 {
        let response = Request::new("GET", "/healthz").with("host", "balancer").send(address);
        assert_eq!((response.status, &*response.body), (200, r#"{"status":"ok"}"#));
    }
    let page = Request::new("GET", "/healthz").with("origin", "https://other.test");
    assert_refused(&page.send(address), 403, "--allow-origin");
    let mut connection = Connection::open(address);
    connection.write(Request::new("HEAD", "/healthz").with("connection", "close").bytes());
    assert_eq!(connection.head().status, 200);
    assert!(connection.is_closed(), "the response to HEAD has a body");
}

#[test]
fn each_caller_has_an_allowance_of_its_own() {
    let (_server, address) = serve("--users --limit requests-per-minute=2");
    let send = |token| with_token(echo("a"), token).send(address);
    assert_eq!([send("user-ann").status, send("user-ann").status], [200, 200]);
    let refused = send("user-ann");
    assert_refused(&refused, 429, "--limit requests-per-minute=2");
    assert!((1..=30).contains(&refused.header("retry-after").unwrap().parse::<u32>().unwrap()));
    assert_eq!(send("user-bob").status, 200);
}

#[test]
fn anonymous_callers_are_counted_by_address_over_all_their_connections() {
    let (_server, address) = serve("--limit requests-per-minute=1");
    assert_serves(address);
    assert_refused(&echo("a").send(address), 429, "--limit requests-per-minute=1");
}

#[test]
fn each_message_of_a_batch_counts_against_the_allowance() {
    let (_server, address) = serve("--limit requests-per-minute=4");
    let batch = |count: u32| {
        let ping = |id| serde_json::json!({"jsonrpc": "2.0", "id": id, "method": "ping"});
        Request::post((0..count).map(ping).collect::<serde_json::Value>()).send(address)
    };
    assert_eq!(batch(3).json().as_array().unwrap().len(), 3);
    assert_refused(&batch(2), 429, "--limit requests-per-minute=4");
}
