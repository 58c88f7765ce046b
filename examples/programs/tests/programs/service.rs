//! The feature `tower`: every guard and limit, through a real axum on loopback.

use std::io::Read;
use std::net::SocketAddr;
use std::sync::Arc;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use axum::Router;
use axum::body::Body;
use mcplet::{Call, HttpService, Instance, Limit, OAuth, Principal, Server, Setup, tool};
use serde_json::{Value, json};
use tokio::runtime::Runtime;
use tower_service::Service;

use crate::check::{check, text};
use crate::peer::MODERN;
use crate::support::eventually;
use crate::support::http::{Connection, Request};

/// How many calls of `hold` and `chatter` are running.
type Running = Arc<AtomicU32>;

struct Counted<'a>(&'a AtomicU32);

impl Counted<'_> {
    fn new(running: &AtomicU32) -> Counted<'_> {
        running.fetch_add(1, SeqCst);
        Counted(running)
    }
}

impl Drop for Counted<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

#[tool]
async fn echo(text: &str) -> &str {
    text
}

#[tool]
async fn hold(#[state] running: &Running) -> String {
    let _counted = Counted::new(running);
    std::future::pending().await
}

#[tool]
async fn chatter(call: &Call, #[state] running: &Running) -> String {
    let (_counted, message) = (Counted::new(running), "x".repeat(60_000));
    for step in 0.. {
        call.progress(step.into(), None, &message);
        tokio::time::sleep(Duration::from_millis(1)).await;
    }
    message
}

#[tool]
fn large(bytes: u32) -> String {
    "x".repeat(bytes as usize)
}

#[tool]
fn whereabouts(call: &Call) -> String {
    let thread = std::thread::current();
    format!("{:?} {:?} {:?}", thread.name(), call.caller(), call.header("x-team"))
}

static SERVER: Server = Server::new("mounted", "1").tools(&[
    echo::TOOL,
    hold::TOOL,
    chatter::TOOL,
    large::TOOL,
    whereabouts::TOOL,
]);

struct Mounted {
    address: SocketAddr,
    running: Running,
    service: HttpService,
    instance: Instance,
    runtime: Runtime,
}

fn mount(configure: impl FnOnce(&mut Setup) -> &mut Setup) -> Mounted {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(1).enable_all().build().unwrap();
    let (mut setup, running) = (SERVER.setup(), Running::default());
    configure(setup.local_only().state(running.clone()).limit(Limit::DrainSeconds, 1));
    let (service, instance) = setup.into_service().unwrap();
    let paths = service.metadata_paths().into_iter().chain(["/mcp".into(), "/healthz".into()]);
    let app = paths.fold(Router::new(), |app, path| app.route_service(&path, service.clone()));
    let app = app.nest_service("/nested", service.clone());
    let listener = runtime.block_on(tokio::net::TcpListener::bind("127.0.0.1:0")).unwrap();
    let address = listener.local_addr().unwrap();
    runtime.spawn(axum::serve(listener, app).into_future());
    Mounted { address, running, service, instance, runtime }
}

impl Mounted {
    fn open(&self, bytes: impl AsRef<[u8]>) -> Connection {
        let mut connection = Connection::open(self.address);
        connection.write(bytes);
        connection
    }

    #[track_caller]
    fn await_running(&self, count: u32) {
        eventually("the running calls", || (self.running.load(SeqCst) == count).then_some(()));
    }

    /// The response to a request that is given to the service with no socket between.
    fn direct(&self, uri: &str, request: &Request, peer: &str) -> axum::response::Response {
        let start = axum::http::Request::post(uri).extension(peer.parse::<SocketAddr>().unwrap());
        let headers =
            request.headers.iter().fold(start, |all, (name, value)| all.header(name, value));
        let request = headers.body(Body::from(request.body.clone())).unwrap();
        self.runtime.block_on(self.service.clone().call(request)).unwrap().map(Body::new)
    }
}

pub fn modern(method: &str, mut params: Value) -> Request {
    params["_meta"]["io.modelcontextprotocol/protocolVersion"] = MODERN.into();
    params["_meta"]["io.modelcontextprotocol/clientCapabilities"] = json!({});
    Request::mcp(&json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}))
}

pub fn call(tool: &str, arguments: Value) -> Request {
    modern("tools/call", json!({"name": tool, "arguments": arguments}))
}

fn echo_of(length: usize) -> Request {
    call("echo", json!({"text": "x".repeat(length)}))
}

/// The request with its body in chunks, so that its length is not known beforehand.
fn chunked(request: &Request) -> String {
    let head = Request { method: "PUT".into(), body: String::new(), ..request.clone() };
    let head = String::from_utf8(head.with("transfer-encoding", "chunked").bytes()).unwrap();
    let chunk = |part: &[u8]| format!("{:x}\r\n{}\r\n", part.len(), str::from_utf8(part).unwrap());
    let chunks: String = request.body.as_bytes().chunks(5000).map(chunk).collect();
    head.replacen("PUT", "POST", 1) + &chunks + "0\r\n\r\n"
}

#[test]
fn it_starts_only_with_authentication_or_a_promise_to_be_local() {
    let refusal = |configure: fn(&mut Setup) -> &mut Setup| {
        let mut setup = SERVER.setup();
        configure(&mut setup);
        json!(setup.into_service().err().map(|error| error.message().to_owned()))
    };
    check(&refusal(|setup| setup), json!("*`token`*`local_only`*"));
    check(&refusal(|setup| setup.token("short")), json!("*16 bytes*"));
    check(&refusal(|setup| setup.local_only().allow_host("example.com")), json!("*proxy*"));
    check(&refusal(|setup| setup.local_only().own_account_only()), json!("*which account*"));
    let passing = refusal(|setup| setup.local_only().token("key").pass_header("Authorization"));
    check(&passing, json!("*must not pass on*"));
    assert_eq!(refusal(|setup| setup.behind_auth_proxy()), Value::Null);
    assert_eq!(refusal(|setup| setup.token("0123456789abcdef")), Value::Null);
}

#[test]
fn each_guard_holds_wherever_the_router_puts_it() {
    let server = mount(|setup| setup);
    let at = |path: &str| Request { path: path.into(), ..echo_of(1) };
    for (request, status) in [
        (at("/mcp?query"), 200),
        (at("/nested"), 200),
        (at("/healthz"), 404),
        (Request::new("GET", "/healthz"), 200),
        (Request::new("GET", "/mcp"), 405),
        (echo_of(1).with("host", "example.com"), 403),
        (echo_of(1).with("origin", "https://example.com"), 403),
        (echo_of(1).with("x-forwarded-for", "192.0.2.1"), 403),
        (echo_of(1).with("content-type", "text/plain"), 415),
        (echo_of(1).with("accept", "text/html"), 406),
        (echo_of(1).with("mcp-name", "hold"), 400),
        (echo_of(1).with("cookie", &"x".repeat(17_000)), 431),
    ] {
        assert_eq!(request.send(server.address).status, status, "{request:?}");
    }
    // In HTTP/2 the host is part of the URI.
    let bare = echo_of(1).without("host");
    assert_eq!(server.direct("http://localhost/mcp", &bare, "[::1]:1").status(), 200);
    assert_eq!(server.direct("http://example.com/mcp", &bare, "[::1]:1").status(), 403);
    assert_eq!(server.direct("/mcp", &echo_of(1), "192.0.2.1:1").status(), 403);
}

#[test]
fn a_rate_is_limited_for_each_address() {
    let server = mount(|setup| setup.behind_auth_proxy().limit(Limit::RequestsPerMinute, 1));
    let peers = ["192.0.2.1:1", "192.0.2.1:2", "192.0.2.2:1"];
    assert_eq!(peers.map(|peer| server.direct("/", &echo_of(1), peer).status()), [200, 429, 200]);
}

#[test]
fn a_plain_tool_runs_off_the_hosts_threads_and_knows_its_caller_and_headers() {
    let server = mount(|setup| {
        setup.pass_header("X-Team").async_verifier(|token| async move {
            tokio::time::sleep(Duration::from_millis(1)).await;
            Ok(Principal::unrestricted(token))
        })
    });
    let request = call("whereabouts", json!({})).with("x-team", "red");
    assert_eq!(request.send(server.address).status, 401);
    for _ in 0..20 {
        let reply = request.clone().with("authorization", "Bearer ann").send(server.address).json();
        check(&reply, text(r#"Some("mcplet") Some("ann") Some("red")"#));
    }
}

#[test]
fn oauth_metadata_is_where_the_challenge_says_and_serves_no_mcp() {
    let keys = concat!(env!("CARGO_MANIFEST_DIR"), "/../../tests/oauth/signed.json");
    let oauth = OAuth::new("https://issuer.example.com", "https://mcp.example.com/mcp", keys);
    let server = mount(|setup| setup.oauth(oauth));
    let refused = echo_of(1).send(server.address);
    let path = "/.well-known/oauth-protected-resource/mcp";
    assert!(refused.header("www-authenticate").unwrap().contains(path));
    for path in [path, "/.well-known/oauth-protected-resource"] {
        let document = Request::new("GET", path).send(server.address).json();
        check(&document, json!({"resource": "https://mcp.example.com/mcp"}));
        assert_eq!(Request { path: path.into(), ..echo_of(1) }.send(server.address).status, 404);
    }
}

#[test]
fn messages_of_any_size_pass_whole_up_to_the_limit() {
    let server = mount(|setup| setup.limit(Limit::MessageBytes, 1 << 20));
    for length in [1, 3000, 33_000, 65_400, 65_536, 1_000_000] {
        let request = echo_of(length);
        let as_stream = request.clone().with("accept", "text/event-stream");
        for bytes in [request.bytes(), as_stream.bytes(), chunked(&request).into()] {
            check(&server.open(bytes).response().json(), text(&"x".repeat(length)));
        }
    }
    let declared = &echo_of(1 << 20).bytes()[..1000];
    assert_eq!(server.open(declared).response().status, 413);
    let small = mount(|setup| setup.limit(Limit::MessageBytes, 6000));
    assert_eq!(small.open(chunked(&echo_of(6000))).response().status, 413);
}

#[test]
fn a_body_that_stalls_is_refused() {
    let server = mount(|setup| setup.limit(Limit::StallSeconds, 1));
    let stalled = [1000, 100_000].map(|length| server.open(&echo_of(length).bytes()[..900]));
    for mut connection in stalled {
        check(&connection.response().json(), json!({"error": {"message": "*stall-seconds=1*"}}));
    }
}

#[test]
fn a_slow_body_gives_its_room_to_one_that_waits() {
    let server = mount(|setup| setup.limit(Limit::BufferedBytes, 1 << 20));
    let request = echo_of(600_000).with("expect", "100-continue").bytes();
    let mut slow = server.open(&request[..request.len() - 600_000]);
    assert_eq!(slow.head().status, 100, "it is read only once it has room");
    check(&echo_of(600_000).send(server.address).json(), json!({"result": {}}));
    check(&slow.response().json(), json!({"error": {"message": "*buffered-bytes*"}}));
}

#[test]
fn a_reply_that_is_not_taken_is_counted_until_it_has_stalled() {
    let server =
        mount(|setup| setup.limit(Limit::BufferedBytes, 1 << 20).limit(Limit::StallSeconds, 2));
    let untaken = server.direct("/", &call("large", json!({"bytes": 2_000_000})), "[::1]:1");
    // This one waits for room, which only the end of the first can make.
    let next = server.direct("/", &call("large", json!({"bytes": 1})), "[::1]:1");
    let take = |body| server.runtime.block_on(axum::body::to_bytes(body, usize::MAX));
    assert!(take(next.into_body()).is_ok());
    assert!(take(untaken.into_body()).unwrap_err().to_string().contains("stall-seconds"));
}

#[test]
fn a_stream_that_is_not_read_is_cut_and_its_call_cancelled() {
    let server = mount(|setup| setup.limit(Limit::StallSeconds, 1));
    let params = json!({"name": "chatter", "_meta": {"progressToken": 1}});
    let mut connection = server.open(modern("tools/call", params).bytes());
    assert!(connection.head().is_stream());
    server.await_running(0);
    let mut rest = Vec::new();
    connection.0.read_to_end(&mut rest).unwrap();
    assert!(!rest.ends_with(b"0\r\n\r\n"), "it must not look complete");
}

#[test]
fn a_quiet_call_gets_comments_and_a_disconnect_cancels_it_before_or_after_the_first() {
    let server = mount(|setup| setup.limit(Limit::KeepAliveSeconds, 1));
    let mut streamed = server.open(call("hold", json!({})).bytes());
    let unanswered =
        server.open(call("hold", json!({})).with("accept", "application/json").bytes());
    assert!(streamed.head().is_stream());
    (0..2).for_each(|_| assert_eq!(streamed.chunk().unwrap(), ": keep-alive\n\n"));
    server.await_running(2);
    drop(unanswered);
    server.await_running(1);
    drop(streamed);
    server.await_running(0);
}

#[test]
fn a_stop_ends_listens_at_once_then_calls_and_uploads_and_drops_the_state() {
    let server = mount(|setup| setup);
    let mut upload = server.open(&echo_of(1000).bytes()[..900]);
    let mut listen =
        server.open(modern("subscriptions/listen", json!({"notifications": {}})).bytes());
    let mut held = server.open(call("hold", json!({})).bytes());
    assert!(listen.head().is_stream());
    server.await_running(1);

    server.instance.handle().stop();
    while listen.chunk().is_some() {}
    assert_eq!(echo_of(1).send(server.address).status, 503);
    assert_eq!(Request::new("GET", "/healthz").send(server.address).status, 503);
    server.instance.wait().unwrap();
    assert!(held.response().messages().is_empty());
    assert_eq!(upload.response().status, 503);
    eventually("the state to go", || (Arc::strong_count(&server.running) == 1).then_some(()));
}
