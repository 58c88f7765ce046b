//! Instances that a program owns: several at once, their handles, hooks, extensions and state.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use mcplet::testing::Client;
use mcplet::{
    Call, Confirmed, Error, Event, Extension, Handle, Hook, Instance, Limit, Method, Output,
    Result, Server, Setup, Tool, tool,
};
use serde_json::{Value, json};

use crate::check::{check, error, failure, parse, text};
use crate::support::eventually;
use crate::support::http::{Connection, Request};

struct Name(Arc<str>);

#[tool(read_only)]
fn name(#[state] name: &Name) -> &str {
    &name.0
}

#[tool]
fn quit(#[state] handle: &Handle) -> &'static str {
    handle.stop();
    std::thread::sleep(Duration::from_millis(50));
    "bye"
}

#[tool]
fn erase(#[ask("Erase?")] _sure: Confirmed) -> &'static str {
    "erased"
}

#[tool]
async fn forever() {
    std::future::pending().await
}

static SERVER: Server =
    Server::new("library", "1").tools(&[name::TOOL, quit::TOOL, erase::TOOL, forever::TOOL]);

fn call(tool: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": tool}})
}

fn listen(setup: Setup) -> (Instance, SocketAddr) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    (setup.serve_http(listener).unwrap(), address)
}

fn named(server: &'static Server, name: &Arc<str>) -> Setup {
    let mut setup = server.setup();
    let handle = setup.handle();
    setup.state(Name(name.clone())).state(handle);
    setup
}

#[test]
fn two_instances_have_their_own_state_and_stop_separately() {
    let names = [Arc::<str>::from("first"), Arc::<str>::from("second")];
    let [(first, at_first), (second, at_second)] =
        names.each_ref().map(|name| listen(named(&SERVER, name)));
    let ask = |address| Request::post(call("name")).send(address).json();
    check(&ask(at_first), text("first"));
    check(&ask(at_second), text("second"));
    first.stop().unwrap();
    assert_eq!(names.each_ref().map(Arc::strong_count), [1, 2]);
    // Another test's child holds a copy of the listener until it starts its program.
    eventually("the listener to close", || TcpStream::connect(at_first).err());
    check(&ask(at_second), text("second"));
    drop(second);
    assert_eq!(Arc::strong_count(&names[1]), 1);
}

#[test]
fn a_handle_switches_one_instance_and_the_server_switches_all() {
    static OWN: Server = Server::new("switches", "1").tools(&[name::TOOL]);
    let state = Arc::<str>::from("on");
    let setup = named(&OWN, &state);
    let (handle, mut first, mut second) =
        (setup.handle(), Client::with_setup(setup), Client::with_setup(named(&OWN, &state)));
    let is_on = |client: &mut Client| !client.call("name", "{}").is_error();
    handle.switch(&name::TOOL, false).unwrap();
    assert_eq!([is_on(&mut first), is_on(&mut second)], [false, true]);
    OWN.switch(&name::TOOL, false);
    assert_eq!(
        [is_on(&mut second), is_on(&mut Client::with_setup(named(&OWN, &state)))],
        [false; 2]
    );
    OWN.switch(&name::TOOL, true);
    assert_eq!([is_on(&mut first), is_on(&mut second)], [true; 2]);
    for refused in [handle.switch(&quit::TOOL, true), OWN.try_switch(&quit::TOOL, true)] {
        assert!(refused.unwrap_err().message().contains("cannot switch `quit`"));
    }
}

#[test]
fn a_stop_from_inside_a_call_drains_it_though_the_reader_never_ends() {
    let ((requests, mut client), (replies, output)) =
        (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    let state = Arc::<str>::from("piped");
    let instance = named(&SERVER, &state).serve_io(requests, output).unwrap();
    writeln!(client, "{}", call("quit")).unwrap();
    mcplet::smol::block_on(instance.stopped()).unwrap();
    assert_eq!(Arc::strong_count(&state), 1);
    let replies: Vec<_> =
        BufReader::new(replies).lines().map(|line| parse(line.unwrap())).collect();
    check(&replies.into(), json!([text("bye")]));
}

#[test]
fn the_guards_and_refusals_of_the_command_line_hold_in_code() {
    let (_instance, address) = listen(SERVER.setup());
    for (header, value) in
        [("host", "other.test"), ("origin", "https://other.test"), ("x-forwarded-for", "192.0.2.1")]
    {
        assert_eq!(Request::post(call("name")).with(header, value).send(address).status, 403);
    }
    type Change = fn(&mut Setup) -> &mut Setup;
    let mistakes: [(&str, Change, &str); 7] = [
        ("0.0.0.0:0", |setup| setup, "MCP_AUTH_TOKEN"),
        ("0.0.0.0:0", |setup| setup.token("short"), "16 bytes"),
        ("127.0.0.1:0", |setup| setup.allow_host("mcp.example.com"), "MCP_AUTH_TOKEN"),
        ("127.0.0.1:0", |setup| setup.state_key("short"), "32 bytes"),
        ("127.0.0.1:0", |setup| setup.limit(Limit::Connections, 0), "connections must be from 1"),
        ("127.0.0.1:0", |setup| setup.path("mcp"), "--path mcp"),
        ("127.0.0.1:0", |setup| setup.token("t").pass_header("Authorization"), "must not pass on"),
    ];
    for (address, change, words) in mistakes {
        let mut setup = SERVER.setup();
        change(&mut setup);
        let refusal = setup.serve_http(TcpListener::bind(address).unwrap()).unwrap_err();
        assert!(refusal.message().contains(words), "{refusal:?}");
    }
}

/// Lets each caller make one call, after a wait, and notes every event.
#[derive(Clone, Default)]
struct Quota(Arc<(AtomicU32, Mutex<Vec<String>>)>);

impl Hook for Quota {
    async fn before(&self, call: &Call) -> Result<()> {
        mcplet::smol::future::yield_now().await;
        assert_ne!(call.entry(), "quit");
        if call.is_read_only() && self.0.0.fetch_add(1, SeqCst) > 0 {
            return Err("over quota".into());
        }
        Ok(())
    }

    fn after(&self, event: &Event<'_>) {
        let (entry, caller) = (event.entry().unwrap_or("-"), event.caller().unwrap_or("-"));
        self.0.1.lock().unwrap().push(format!(
            "{} {entry} {caller} {}",
            event.method(),
            event.outcome()
        ));
    }
}

#[test]
fn a_hook_sees_each_request_once_and_can_wait_refuse_or_panic() {
    let (quota, mut setup) = (Quota::default(), named(&SERVER, &Arc::<str>::from("hooked")));
    setup.hook(quota.clone()).token("t");
    let (instance, address) = listen(setup);
    let request = |message| Request::post(message).with("authorization", "Bearer t");
    check(&request(call("name")).send(address).json(), text("hooked"));
    check(&request(call("name")).send(address).json(), failure("over quota"));
    check(&request(call("quit")).send(address).json(), error(-32603, "*panicked"));
    request(call("absent")).send(address);
    let mut waiting = Connection::open(address);
    let mut modern = call("forever");
    modern["params"]["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {}});
    waiting.write(Request::mcp(&modern).with("authorization", "Bearer t").bytes());
    drop(waiting);
    eventually("the cancellation", || (quota.0.1.lock().unwrap().len() == 5).then_some(()));
    instance.stop().unwrap();
    let outcomes = [
        "name token ok",
        "name token tool_error",
        "quit token error",
        "- token error",
        "forever token cancelled",
    ];
    assert_eq!(*quota.0.1.lock().unwrap(), outcomes.map(|rest| format!("tools/call {rest}")));
    assert_eq!(Arc::strong_count(&quota.0), 1, "the hook is dropped with the state");
}

#[test]
fn tools_built_at_start_up_capture_values_and_their_mistakes_are_errors() {
    let tool = |name: &str, value: u32| {
        Tool::from_fn(name, r#"{"type":"object"}"#, move |_| Ok(Output::text(value.to_string())))
    };
    let waiting = Tool::from_async_fn("later", r#"{"type":"object"}"#, |call| async move {
        Ok(Output::text(call.name()))
    });
    let server = Server::new("built", "1")
        .tools(&[name::TOOL])
        .with_tools([tool("one", 1), tool("two", 2), waiting])
        .leak();
    let mut client = Client::new(server);
    assert_eq!(
        ["one", "two", "later"].map(|name| client.call(name, "{}").text()),
        ["1", "2", "later"]
    );
    for (tools, words) in [
        ([tool("a", 1), tool("a", 2)], "two of the server's tools are `a`"),
        ([tool("a", 1), tool("a b", 2)], "`a b`"),
    ] {
        let setup = Server::new("built", "1").with_tools(tools).leak().setup();
        assert!(
            setup
                .serve_io(std::io::empty(), std::io::sink())
                .unwrap_err()
                .message()
                .contains(words)
        );
    }
}

#[test]
fn a_method_that_writes_a_nan_fails() {
    const RATIO: Method = Method::new("ratio", |_, result| {
        mcplet::Schema::write(&f64::NAN, result.key("ratio"));
        Ok(())
    });
    static RATIOS: Server =
        Server::new("ratios", "1").extensions(&[Extension::new("com.example/r").methods(&[RATIO])]);
    assert_eq!(Client::new(&RATIOS).request("ratio", "{}").error_code(), Some(-32603));
}

#[test]
fn any_number_of_extensions_keep_state_of_their_own() {
    #[derive(Default)]
    struct Count<const N: usize>(AtomicU32);
    const fn counter<const N: usize>(name: &'static str) -> Method {
        Method::new(name, |request, result| {
            result.key("count").unsigned(request.state::<Count<N>>().0.fetch_add(1, SeqCst).into());
            Ok(())
        })
    }
    static EXTENDED: Server = Server::new("extended", "1").extensions(&[
        Extension::new("com.example/a")
            .methods(&[counter::<0>("a/next"), counter::<1>("a/other")])
            .settings(r#"{"x": 1}"#),
        Extension::new("com.example/b")
            .methods(&[counter::<2>("b/next"), counter::<3>("b/declared").needs_declaration()]),
    ]);
    let mut client = Client::new(&EXTENDED);
    let offered =
        parse(client.request("server/discover", "{}"))["result"]["capabilities"]["extensions"]
            .take();
    assert_eq!(offered, json!({"com.example/a": {"x": 1}, "com.example/b": {}}));
    let counts = ["a/next", "a/other", "b/next", "a/next"]
        .map(|method| parse(client.request(method, "{}"))["result"]["count"].take());
    assert_eq!(counts, [0, 0, 0, 1]);
    assert_eq!(client.request("b/declared", "{}").error_code(), Some(-32021));
    assert_eq!(
        Client::new(&EXTENDED).revision("2025-11-25").request("a/next", "{}").error_code(),
        Some(-32601)
    );
}

#[test]
fn an_error_can_bring_its_chain_of_sources() {
    #[derive(Debug)]
    struct Wrapper(std::io::Error);
    impl std::fmt::Display for Wrapper {
        fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            f.write_str("request failed")
        }
    }
    impl std::error::Error for Wrapper {
        fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
            Some(&self.0)
        }
    }
    assert_eq!(
        Error::with_sources(Wrapper(std::io::Error::other("refused"))).message(),
        "request failed: refused"
    );
}

#[test]
fn confirmations_work_and_stay_spent_after_a_clock_that_was_ahead_is_set_right() {
    let (mut client, hour) = (Client::new(&SERVER), Duration::from_secs(3600));
    let send = |client: &mut Client, params: &Value| {
        let mut message =
            json!({"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params});
        message["params"]["_meta"] = json!({"io.modelcontextprotocol/protocolVersion": "2026-07-28", "io.modelcontextprotocol/clientCapabilities": {"elicitation": {}}});
        serde_json::from_slice::<Value>(client.send(message.to_string().as_bytes())).unwrap()
    };
    let confirm = |client: &mut Client| {
        let state = send(client, &json!({"name": "erase"}))["result"]["requestState"].take();
        let retry = json!({"name": "erase", "requestState": state, "inputResponses": {"sure": {"action": "accept", "content": {"confirm": true}}}});
        check(&send(client, &retry), text("erased"));
        retry
    };
    let before = confirm(&mut client);
    client.skip(hour);
    let ahead = confirm(&mut client);
    client.skip(hour);
    confirm(&mut client);
    client.rewind(2 * hour);
    confirm(&mut client);
    check(&send(&mut client, &before), error(-32602, "*already used*"));
    client.skip(hour);
    check(&send(&mut client, &ahead), error(-32602, "*already used*"));
}
