//! What one careless or greedy client must not do to the others, or to its own later calls.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener};
use std::sync::LazyLock;
use std::time::Duration;

use mcplet::smol::lock::Semaphore;
use mcplet::{Confirmed, Handle, Instance, Limit, Server, resource, tool};
use serde_json::{Value, json};

use crate::client::*;
use crate::framing::framed;
use crate::support::eventually;
use crate::support::http::{Connection, Request, events};

static REPORTS: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(0));

/// Block a thread until the test says, then give a megabyte.
#[tool(read_only)]
fn report() -> String {
    REPORTS.acquire_blocking().forget();
    "x".repeat(1 << 20)
}

/// Ask two things in one round.
#[tool(destructive)]
async fn ask_twice(#[ask("One?")] _one: Confirmed, #[ask("Two?")] _two: Confirmed) -> String {
    "confirmed".into()
}

/// Say that this many notes have changed.
#[tool(read_only)]
async fn touch(#[state] handle: &Handle, notes: u32) -> String {
    (0..notes).for_each(|n| handle.resource_updated(&format!("note://{n}")));
    "touched".into()
}

/// A note, whose text is its name.
#[resource("note://{name}")]
async fn note(name: String) -> String {
    name
}

static SERVER: Server = Server::new("neighbours", "1.0.0")
    .resource_updates()
    .resources(&[note::RESOURCE])
    .tools(&[report::TOOL, ask_twice::TOOL, touch::TOOL]);

/// Serves this file's tools in this process.
fn serve_own(limits: &[(Limit, u32)]) -> (Instance, SocketAddr) {
    let (mut setup, listener) = (SERVER.setup(), TcpListener::bind("127.0.0.1:0").unwrap());
    let (address, handle) = (listener.local_addr().unwrap(), setup.handle());
    setup.state(handle);
    limits.iter().for_each(|&(limit, value)| _ = setup.limit(limit, value));
    (setup.serve_http(listener).unwrap(), address)
}

fn health() -> Request {
    Request::new("GET", "/healthz")
}

/// Sends bytes and leaves the response unread. The server has had a few turns at them on return.
fn start(address: SocketAddr, bytes: impl AsRef<[u8]>) -> Connection {
    let mut connection = Connection::open(address);
    connection.write(bytes);
    (0..4).for_each(|_| assert_eq!(health().send(address).status, 200));
    connection
}

fn from(user: &str, request: Request) -> Request {
    request.with("authorization", &format!("Bearer user-{user}"))
}

#[test]
fn a_batch_whose_replies_outgrow_its_share_ends_and_answers_every_id() {
    let (_server, address) = serve("--limit buffered-bytes=8000000");
    // A long request does not look for room before it makes its reply.
    for padding in [0, 40_000] {
        let fill = |id| {
            let mut call = old_call(id, "fill", json!({"bytes": 1 << 20}));
            call["params"]["_meta"]["padding"] = json!("x".repeat(padding));
            call
        };
        let batch = Request::post(Value::from_iter((0..20).map(fill)));
        let replies = batch.with("accept", "application/json").send(address).json();
        let replies = replies.as_array().unwrap();
        let refused = replies.iter().filter_map(|reply| reply["error"]["message"].as_str());
        let refused = refused.filter(|why| why.contains("buffered-bytes")).count();
        assert!(replies.len() == 20 && (10..20).contains(&refused), "{refused} were refused");
    }
}

#[test]
fn calls_that_wait_for_threads_and_for_reply_room_do_not_wait_for_each_other() {
    let (_instance, address) =
        serve_own(&[(Limit::BlockingThreads, 1), (Limit::BufferedBytes, 8_000_000)]);
    let request = post("report", json!({})).with("accept", "application/json").bytes();
    // These join the line for the thread before the size of a reply is known.
    let mut calls: Vec<_> = (0..4).map(|_| start(address, &request)).collect();
    REPORTS.add_permits(1);
    assert_eq!(calls.remove(0).response().status, 200);
    // These take all the room for replies, and then join the line.
    calls.extend((0..8).map(|_| start(address, &request)));
    REPORTS.add_permits(calls.len());
    std::thread::scope(|scope| {
        for mut call in calls {
            scope.spawn(move || assert_eq!(text(&call.response().json()).len(), 1 << 20));
        }
    });
}

#[test]
fn chunked_bodies_stay_within_the_buffered_bytes_however_they_are_cut() {
    let (_server, address) = serve("--limit buffered-bytes=8000000");
    let chunk = |size: usize| format!("{size:x}\r\n{}\r\n", " ".repeat(size));
    // With its head this is a large request, and without it a small one.
    let first = framed(&echo(""), "transfer-encoding: chunked\r\n") + &chunk(32 << 10);
    let uploads: Vec<_> = (0..10).map(|_| start(address, &first)).collect();
    std::thread::scope(|scope| {
        for mut socket in uploads.iter().map(|upload| upload.0.get_ref()) {
            socket.set_write_timeout(Some(Duration::from_millis(300))).unwrap();
            scope.spawn(move || socket.write_all(chunk(3_000_000).as_bytes()).is_ok());
        }
    });
    let heap = text(&post("allocated", json!({})).send(address).json());
    let [_, bytes]: [usize; 2] = serde_json::from_str(&heap).unwrap();
    assert!(bytes < 12_000_000, "{bytes} bytes are held");
}

#[test]
fn long_requests_that_arrive_together_do_not_all_make_long_replies() {
    let (_server, address) = serve("--limit buffered-bytes=4000000");
    let mut fill = call(1, "fill", json!({"bytes": 1 << 20}));
    fill["params"]["_meta"]["padding"] = json!("x".repeat(40_000));
    let request = Request::mcp(&fill);
    let mut unread: Vec<_> = (0..16).map(|_| start(address, head_of(&request))).collect();
    unread.iter_mut().for_each(|connection| connection.write(&request.body));
    let served = unread.iter_mut().map(Connection::head).filter(|head| head.status == 200).count();
    assert!((1..12).contains(&served), "{served} replies are held");
}

#[test]
fn a_reply_larger_than_the_buffered_bytes_leaves_room_for_another_clients_large_request() {
    let (_server, address) =
        serve("--users --limit buffered-bytes=1000000 --limit stall-seconds=600");
    let mut unread = start(address, from("a", post("fill", json!({"bytes": 3_000_000}))).bytes());
    assert_eq!(from("b", echo(&"x".repeat(100_000))).send(address).status, 200);
    assert_eq!(text(&unread.response().json()).len(), 3_000_000);
}

#[test]
fn a_slow_upload_is_not_hurried_for_a_client_that_has_used_its_own_share() {
    let (_server, address) = serve("--users --limit stall-seconds=600");
    let fill = from("a", post("fill", json!({"bytes": 8 << 20}))).bytes();
    let _unread: Vec<_> = (0..4).map(|_| start(address, &fill)).collect();
    let request = from("b", echo(&"x".repeat(40_000)));
    let mut slow = start(address, head_of(&request));
    std::thread::sleep(Duration::from_millis(1500));
    slow.write(&request.body);
    assert_eq!(slow.response().status, 200);
}

#[test]
#[cfg(target_os = "linux")]
fn a_client_that_leaks_connections_loses_its_own_and_not_anothers() {
    use rustix::net::{AddressFamily, SocketType, bind, connect, socket};

    let (_server, address) = serve("--limit connections=8");
    let other = socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    bind(&other, &SocketAddr::from(([127, 0, 0, 2], 0))).unwrap();
    connect(&other, &address).unwrap();
    let mut other = Connection(std::io::BufReader::new(other.into()));
    assert_eq!(other.exchange(&health()).status, 200);

    let with_a_place = || {
        let mut connection = Connection::open(address);
        connection.exchange(&health()).header("connection").is_none().then_some(connection)
    };
    let _leaked: Vec<_> = (0..16).map(|_| eventually("a place", with_a_place)).collect();
    assert_eq!(other.exchange(&health()).status, 200);
}

#[test]
fn a_connection_past_the_limit_cannot_send_a_batch() {
    let (_server, address) = serve("--limit connections=1");
    let _held = hold(address);
    let batch = Request::post(json!([old(1, "tools/list", json!({}))]));
    assert_refused(&batch.send(address), 503, "--limit connections=1");
}

#[test]
fn a_client_that_sends_a_late_line_break_is_still_seen_to_leave() {
    let (_server, address) = serve("");
    let request = post("hold", json!({})).with("accept", "application/json");
    let mut connection = start(address, request.bytes());
    await_held(address, 1);
    connection.write("\r\n");
    drop(connection);
    await_held(address, 0);
}

#[test]
fn an_answer_needs_room_while_the_rest_of_its_round_is_awaited() {
    let (_instance, address) =
        serve_own(&[(Limit::BufferedBytes, 8_000_000), (Limit::QuestionSeconds, 20)]);
    let session = Session::open(address);
    let answer_one_of_two = |id| {
        let mut call = start(address, session.post(&old_call(id, "ask_twice", json!({}))).bytes());
        assert!(call.head().is_stream());
        let question = std::iter::repeat_with(|| events(&call.chunk().unwrap())).flatten().next();
        let result = json!({"action": "accept", "_meta": {"padding": "x".repeat(1_000_000)}});
        let answer = json!({"jsonrpc": "2.0", "id": question.unwrap()["id"], "result": result});
        assert_eq!(session.post(&answer).send(address).status, 202);
        call
    };
    let mut calls: Vec<_> = (0..6).map(answer_one_of_two).collect();
    let reply = text(&rest(&mut calls[5]).pop().unwrap());
    assert!(reply.contains("--limit buffered-bytes=8000000"), "{reply}");
}

#[test]
fn a_listens_long_id_is_not_held_once_for_each_change() {
    let (_instance, address) = serve_own(&[]);
    let uris: Vec<_> = (0..50).map(|n| format!("note://{n}")).collect();
    let mut request = listen(&uris.iter().map(String::as_str).collect::<Vec<_>>());
    request["id"] = json!("x".repeat(100_000));
    let mut listening = begin(address, &Request::mcp(&request));
    assert_eq!(post("touch", json!({"notes": 50})).send(address).status, 200);
    let mut heard = 0;
    while heard < 50 {
        let piece = listening.chunk().unwrap();
        assert!(piece.len() < 200_000, "{} bytes were made at once", piece.len());
        heard += events(&piece).len();
    }
}

/// Give a text of this many bytes, or for none wait until cancelled.
#[tool(read_only)]
async fn sized(bytes: u32) -> String {
    if bytes == 0 { std::future::pending().await } else { "x".repeat(bytes as usize) }
}

/// Sets up a server on which each token names a client.
fn setup_with_users(server: &'static Server, limit: Limit, value: u32) -> mcplet::Setup {
    let mut setup = server.setup();
    setup.async_verifier(|token| async move { Ok(mcplet::Principal::unrestricted(token)) });
    setup.limit(limit, value).limit(Limit::StallSeconds, 600);
    setup
}

static SIZED: Server = Server::new("sized", "1.0.0").tools(&[sized::TOOL]);

#[test]
#[cfg(feature = "tower")]
fn a_mounted_service_does_not_hurry_an_upload_for_a_client_that_has_used_its_own_share() {
    use std::pin::Pin;
    use std::task::{Context, Poll, ready};

    use http_body::{Body, Frame, SizeHint};
    use mcplet::smol::{Timer, block_on, future};
    use tower_service::Service;

    struct Late(Timer, String);

    impl Body for Late {
        type Data = bytes::Bytes;
        type Error = std::convert::Infallible;

        fn poll_frame(
            mut self: Pin<&mut Self>,
            cx: &mut Context<'_>,
        ) -> Poll<Option<Result<Frame<Self::Data>, Self::Error>>> {
            if !self.1.is_empty() {
                ready!(Pin::new(&mut self.0).poll(cx));
            }
            Pin::new(&mut self.1).poll_frame(cx)
        }

        fn size_hint(&self) -> SizeHint {
            self.1.size_hint()
        }
    }

    let setup = setup_with_users(&SIZED, Limit::BufferedBytes, 1_000_000);
    let (mut service, _instance) = setup.into_service().unwrap();
    let mut send = |user, arguments, millis| {
        let Request { headers, body, .. } = from(user, post("sized", arguments));
        let head = http::Request::post("/mcp");
        let head = headers.iter().fold(head, |head, (name, value)| head.header(name, value));
        let body = Late(Timer::after(Duration::from_millis(millis)), body);
        service.call(head.body(body).unwrap())
    };
    let _untaken = block_on(send("a", json!({"bytes": 3_000_000}), 0)).unwrap();
    let waiting = send("a", json!({"bytes": 3_000_000}), 0);
    let slow = send("b", json!({"bytes": 1, "padding": "x".repeat(40_000)}), 1500);
    let waiting = async {
        let _response = waiting.await;
        future::pending().await
    };
    assert_eq!(block_on(future::or(waiting, slow)).unwrap().status(), 200);
}

#[test]
fn a_client_that_has_used_its_own_share_does_not_cancel_anothers_call() {
    let (_server, address) = serve("--users");
    let holds = |user, count| {
        let calls = (0..count).map(|id| old_call(id, "hold", json!({})));
        start(address, from(user, Request::post(Value::from_iter(calls))).bytes())
    };
    let held = || text(&from("c", post("held", json!({}))).send(address).json());
    let mut left = holds("b", 1);
    left.0.get_ref().shutdown(Shutdown::Write).unwrap();
    // The server closes its side once it has taken the client for gone.
    left.0.read_to_end(&mut Vec::new()).unwrap();
    eventually("the call that is left", || (held() == "1").then_some(()));
    let _greedy = holds("a", 256);
    eventually("a full share beside it", || (held() == "211").then_some(()));
}

#[test]
#[cfg(feature = "tasks")]
fn a_client_that_has_used_its_own_share_does_not_remove_anothers_task() {
    /// End at once, as a task.
    #[tool(task(required))]
    async fn brief() -> String {
        "done".into()
    }
    static TASKS: Server = Server::new("tasks", "1.0.0").tools(&[brief::TOOL]);

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let _instance = setup_with_users(&TASKS, Limit::Tasks, 16).serve_http(listener).unwrap();
    let send = |user, request| from(user, Request::mcp(&with_tasks(request))).send(address).json();
    let begin = |user| send(user, old_call(1, "brief", json!({})))["result"]["taskId"].clone();
    let id = begin("b");
    let status =
        || send("b", old(1, "tasks/get", json!({"taskId": id})))["result"]["status"].clone();
    eventually("the task to end", || (status() == "completed").then_some(()));
    assert!((0..16).any(|_| begin("a").is_null()));
    assert_eq!(status(), "completed");
    // It does make way for clients that hold little.
    ["c", "d", "e", "f"].into_iter().for_each(|user| _ = begin(user));
    assert_eq!(status(), Value::Null);
}

#[test]
fn one_clients_huge_reply_does_not_make_anothers_small_calls_wait() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    let setup = setup_with_users(&SIZED, Limit::BufferedBytes, 1_000_000);
    let _instance = setup.serve_http(listener).unwrap();
    let sized = |user, bytes: u32| from(user, post("sized", json!({"bytes": bytes})));
    assert_eq!(sized("a", 3_000_000).send(address).status, 200);
    let _running = start(address, sized("b", 0).bytes());
    let small = sized("b", 1).with("accept", "application/json");
    assert_eq!(text(&small.send(address).json()), "x");
}
