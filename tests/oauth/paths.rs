//! Where MCP is served, behind a proxy that passes its public path on.

use crate::support::http::Request;
use crate::support::process::{Process, example};
use crate::{Protected, call};

fn at(path: &str) -> Request {
    Request { path: path.into(), ..call("whoami") }
}

#[test]
fn the_resource_s_path_is_served_beside_the_usual_one_and_needs_a_token() {
    let (server, key) = Protected::with_key(&[]);
    for path in ["/team/mcp", "/team/mcp/", "/mcp"] {
        assert_eq!(server.send(&key.good(), at(path)).status, 200, "{path}");
        assert_eq!(at(path).send(server.address).status, 401, "{path}");
    }
    for path in ["/team", "/team/mcp/more", "/other/mcp"] {
        assert_eq!(server.send(&key.good(), at(path)).status, 404, "{path}");
    }
}

#[test]
fn path_moves_the_endpoint_without_oauth() {
    let (_process, address) =
        Process::listen(example("protected").args(["--path", "/team/ops/mcp/"]));
    assert_eq!(at("/team/ops/mcp").send(address).status, 200);
    let refusal = at("/mcp").send(address);
    assert!(refusal.status == 404 && refusal.body.contains("is /team/ops/mcp"), "{refusal:?}");
    assert_eq!(Request::new("GET", "/healthz").send(address).status, 200);
}

#[test]
fn a_bad_path_stops_start_up() {
    for path in ["mcp", "/a b", "/mcp?a", "/healthz", ""] {
        let mut process =
            Process::start(example("protected").args(["--http", "0", "--path", path]));
        process.stderr.find(&format!("--path {path}: "));
        assert_eq!(process.wait().code(), Some(2));
    }
}
