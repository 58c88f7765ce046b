//! The tasks extension.

use std::sync::mpsc::{Sender, channel};
use std::time::Duration;

use mcplet::testing::Client;
use mcplet::{Call, Confirmed, Server, tool};
use serde_json::{Value, json};

use crate::check::{ask, check, error, failure, parse, structured, text};
use crate::peer::{LEGACY, MODERN, Mode, Peer, accept, everywhere, http, modes, stdio};
use crate::support::process::example;
use crate::support::{PATIENCE, eventually};

const EXTENSION: &str = "io.modelcontextprotocol/tasks";

fn capabilities() -> Value {
    json!({"extensions": {EXTENSION: {}}, "elicitation": {}})
}

fn start(mode: Mode, options: &[&str]) -> Peer {
    mode.declaring(example("fixture").args(options), capabilities())
}

/// Calls a tool, and returns the parameters that name its task.
#[track_caller]
fn create(peer: &mut Peer, tool: &str, arguments: Value) -> Value {
    let reply = peer.call(tool, arguments);
    let handle = json!({"resultType": "task", "status": "working", "createdAt": "*-*-*T*Z", "ttlMs": 3_600_000, "content": null});
    check(&reply, json!({"result": handle}));
    json!({"taskId": reply["result"]["taskId"]})
}

#[track_caller]
fn await_status(peer: &mut Peer, task: &Value, status: &str) -> Value {
    let mut get = || peer.request("tasks/get", task.clone())["result"].take();
    eventually(status, || Some(get()).filter(|task| task["status"] == status))
}

#[test]
fn a_task_works_until_its_body_ends_and_then_keeps_the_result() {
    for mode in modes(&[MODERN]) {
        let mut peer = start(mode, &[]);
        let offer = peer.request("server/discover", json!({}));
        assert_eq!(offer["result"]["capabilities"]["extensions"], json!({EXTENSION: {}}));
        let task = create(&mut peer, "job", json!({"gate": "gate"}));
        check(
            &peer.request("tasks/get", task.clone())["result"],
            json!({"status": "working", "result": null}),
        );
        peer.call("count", json!({"name": "gate"}));
        let done = await_status(&mut peer, &task, "completed");
        check(&done["result"], json!({"content": [{"text": "passed gate"}], "isError": false}));
        peer.request("tasks/cancel", task.clone());
        assert_eq!(peer.request("tasks/get", task)["result"], done);
    }
}

#[test]
fn an_error_completes_a_task_and_a_panic_fails_it() {
    let mut peer = start(stdio(MODERN), &[]);
    for (gate, status, expected) in [
        ("error", "completed", failure("no luck")),
        ("panic", "failed", error(-32603, "*panicked*")),
    ] {
        let task = create(&mut peer, "job", json!({"gate": gate}));
        check(&await_status(&mut peer, &task, status), expected);
    }
    check(&peer.call("job", json!({})), failure("*`gate` is missing*"));
}

#[test]
fn cancelling_a_task_stops_its_work() {
    for mode in modes(&[MODERN]) {
        let mut peer = start(mode, &[]);
        let task = create(&mut peer, "job", json!({"gate": "gate"}));
        peer.await_count("gate started");
        check(&peer.request("tasks/cancel", task.clone()), json!({"result": {}}));
        peer.await_count("gate stopped");
        await_status(&mut peer, &task, "cancelled");
    }
}

#[test]
fn a_client_without_the_extension_gets_an_ordinary_call_unless_a_task_is_required() {
    let missing = json!({"error": {"code": -32021, "data": {"requiredCapabilities": {"extensions": {EXTENSION: {}}}}}});
    for mode in everywhere() {
        let mut peer = mode.fixture();
        peer.call("count", json!({"name": "gate"}));
        check(&peer.call("job", json!({"gate": "gate"})), text("passed gate"));
        check(&peer.call("ask_inside", json!({})), text("asked inside"));
        check(&peer.call("must_be_job", json!({})), missing.clone());
        let refusal = if mode.revision == LEGACY { error(-32601, "*") } else { missing.clone() };
        check(&peer.request("tasks/get", json!({"taskId": "x"})), refusal);
    }
}

#[test]
fn questions_come_before_the_task_or_from_inside_it() {
    for mode in modes(&[MODERN]) {
        let mut peer = start(mode, &[]);
        let task = create(&mut peer, "ask_first", json!({}));
        assert_eq!(peer.questions.len(), 1);
        check(
            &await_status(&mut peer, &task, "completed")["result"]["content"],
            json!([{"text": "asked first"}]),
        );

        let task = create(&mut peer, "ask_inside", json!({}));
        for (key, open) in
            [("one", json!({"one": {}, "two": {}})), ("two", json!({"one": null, "two": {}}))]
        {
            check(&await_status(&mut peer, &task, "input_required")["inputRequests"], open);
            let answers = json!({key: accept(json!({"confirm": true})), "unknown": {}});
            let reply = peer.request(
                "tasks/update",
                json!({"taskId": task["taskId"], "inputResponses": answers}),
            );
            check(&reply, json!({"result": {}}));
        }
        check(
            &await_status(&mut peer, &task, "completed")["result"]["content"],
            json!([{"text": "asked inside"}]),
        );
    }
}

#[test]
fn to_another_caller_a_task_does_not_exist() {
    let mut peer = start(http(MODERN), &["--token-is-name"]);
    let mut task = create(&mut peer, "job", json!({"gate": "gate"}));
    task["inputResponses"] = json!({});
    peer.token = "bob";
    let never = peer.request("tasks/get", json!({"taskId": "0".repeat(32)}))["error"].take();
    assert_eq!(never["code"], -32602);
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        assert_eq!(peer.request(method, task.clone())["error"], never);
    }
    peer.token = "alice";
    await_status(&mut peer, &task, "working");
}

#[test]
fn a_task_needs_the_scopes_of_the_tool_that_started_it() {
    #[tool(task, scopes = &["pay"])]
    fn payroll() {}
    static SERVER: Server = Server::new("scoped", "1").tools(&[payroll::TOOL]);

    let ann = |scopes| mcplet::Principal::new("ann", scopes);
    let client = Client::new(&SERVER).capabilities(&capabilities().to_string());
    let mut client = client.principal(ann(&["pay"]));
    let id = parse(client.call("payroll", "{}"))["result"]["taskId"].take();
    let task = json!({"taskId": id, "inputResponses": {}});
    let mut client = client.principal(ann(&["read"]));
    for method in ["tasks/get", "tasks/update", "tasks/cancel"] {
        check(&ask(&mut client, method, task.clone()), error(403, "*scope `pay`"));
    }
    let mut client = client.principal(mcplet::Principal::new("bob", &[]));
    check(&ask(&mut client, "tasks/get", task.clone()), error(-32602, "*no such task*"));
    let mut client = client.principal(ann(&["pay"]));
    check(&ask(&mut client, "tasks/get", task), json!({"result": {"taskId": id}}));
}

#[test]
fn a_task_id_is_128_random_bits_after_its_replicas_name() {
    let mut peer = start(stdio(MODERN), &["--replica", "east-1"]);
    let [first, second] = [(); 2].map(|()| {
        let task = create(&mut peer, "must_be_job", json!({}));
        let digits = task["taskId"].as_str().unwrap().strip_prefix("east-1.").unwrap();
        u128::from_str_radix(digits, 16).unwrap()
    });
    assert!((first ^ second).count_ones() > 24, "{first:x} and {second:x} are alike");
}

#[test]
fn a_full_store_keeps_unread_tasks_and_gives_up_those_that_were_read() {
    let mut peer = start(stdio(MODERN), &["--limit", "tasks=2"]);
    let running = create(&mut peer, "job", json!({"gate": "never"}));
    let unread = create(&mut peer, "must_be_job", json!({}));
    check(&peer.call("must_be_job", json!({})), error(503, "*--limit tasks=2*"));
    check(&peer.call("job", json!({"gate": "error"})), failure("no luck"));

    let mut expected = structured(json!({"result": 7}));
    expected["result"]["isError"] = false.into();
    check(&await_status(&mut peer, &unread, "completed"), expected);
    create(&mut peer, "must_be_job", json!({}));
    check(&peer.request("tasks/get", unread), error(-32602, "*no such task*"));
    await_status(&mut peer, &running, "working");
}

#[test]
fn a_task_expires_after_an_hour() {
    #[tool(task)]
    fn quick() {}
    static SERVER: Server = Server::new("clock", "1").tools(&[quick::TOOL]);

    let mut client = Client::new(&SERVER).capabilities(&capabilities().to_string());
    let task = json!({"taskId": parse(client.call("quick", "{}"))["result"]["taskId"]});
    for (seconds, expected) in [(3500, json!({"result": task})), (100, error(-32602, "*expired*"))]
    {
        client.skip(Duration::from_secs(seconds));
        check(&ask(&mut client, "tasks/get", task.clone()), expected);
    }
}

#[test]
fn an_expired_task_is_stopped() {
    let mut peer = start(stdio(MODERN), &["--limit", "task-seconds=2"]);
    peer.call("job", json!({"gate": "never"}));
    peer.await_count("never stopped");
}

#[cfg(unix)]
#[test]
fn a_task_leaves_no_child_when_the_server_ends() {
    for mode in modes(&[MODERN]) {
        crate::calls::check_no_child_is_left(start(mode, &[]), "child_job", "TERM");
    }
}

#[test]
fn progress_becomes_the_status_message_and_each_change_moves_last_updated_at() {
    /// Hands its call to the test, which reports for it.
    #[tool(task)]
    async fn work(call: &Call, #[state] calls: &Sender<Call>) {
        calls.send(call.clone()).unwrap();
        std::future::pending().await
    }
    static SERVER: Server = Server::new("status", "1").tools(&[work::TOOL]);

    let (sender, calls) = channel::<Call>();
    let mut client = Client::new(&SERVER).state(sender).capabilities(&capabilities().to_string());
    let mut last = parse(client.call("work", "{}"))["result"].take();
    assert_eq!(
        (&last["statusMessage"], &last["lastUpdatedAt"]),
        (&Value::Null, &last["createdAt"])
    );
    let (task, call) = (json!({"taskId": last["taskId"]}), calls.recv_timeout(PATIENCE).unwrap());
    let long = "é".repeat(100_000);
    for (done, total, message, expected, has_changed) in [
        (1.0, Some(4.0), "reading", "reading", true),
        (1.0, Some(4.0), "no further", "reading", false),
        (2.0, Some(4.0), "", "2 of 4", true),
        (2.5, None, "", "2.5", true),
        (3.0, None, &*long, "éé*", true),
    ] {
        client.skip(Duration::from_secs(1));
        call.progress(done, total, message);
        let seen = ask(&mut client, "tasks/get", task.clone())["result"].take();
        check(&seen, json!({"statusMessage": expected, "createdAt": last["createdAt"]}));
        assert_eq!(seen["lastUpdatedAt"].as_str() > last["lastUpdatedAt"].as_str(), has_changed);
        assert!(seen.to_string().len() < 10_000);
        last = seen;
    }
    client.skip(Duration::from_secs(1));
    ask(&mut client, "tasks/cancel", task.clone());
    let ended = ask(&mut client, "tasks/get", task.clone());
    check(&ended["result"], json!({"status": "cancelled", "statusMessage": null}));
    assert!(ended["result"]["lastUpdatedAt"].as_str() > last["lastUpdatedAt"].as_str());
    client.skip(Duration::from_secs(1));
    call.progress(4.0, None, "too late");
    assert_eq!(ask(&mut client, "tasks/get", task)["result"], ended["result"]);
    assert_eq!(client.notifications().len(), 0);
}

#[test]
fn a_question_and_its_answer_each_move_last_updated_at() {
    #[tool(task(ask_inside))]
    async fn twice(#[ask("One?")] _one: Confirmed, #[ask("Two?")] _two: Confirmed) {}
    static SERVER: Server = Server::new("asking", "1").tools(&[twice::TOOL]);

    let mut client = Client::new(&SERVER).capabilities(&capabilities().to_string());
    let id = parse(client.call("twice", "{}"))["result"]["taskId"].take();
    let updated_at = |client: &mut Client, status| {
        eventually(status, || {
            let seen = ask(client, "tasks/get", json!({"taskId": id}))["result"].take();
            (seen["status"] == status).then(|| seen["lastUpdatedAt"].to_string())
        })
    };
    let mut last = updated_at(&mut client, "input_required");
    for (key, status) in [("one", "input_required"), ("two", "completed")] {
        client.skip(Duration::from_secs(1));
        assert_eq!(updated_at(&mut client, "input_required"), last);
        let answers = json!({key: accept(json!({"confirm": true}))});
        ask(&mut client, "tasks/update", json!({"taskId": id, "inputResponses": answers}));
        let now = updated_at(&mut client, status);
        assert!(now > last, "{now} after {last}");
        last = now;
    }
}

#[test]
fn plain_tasks_wait_for_one_of_their_own_threads_and_hold_up_no_call() {
    /// Hands the test what ends it.
    #[tool(task)]
    fn block(#[state] started: &Sender<Sender<()>>) {
        let (end, ended) = channel();
        started.send(end).unwrap();
        _ = ended.recv();
    }
    #[tool]
    fn ordinary() -> &'static str {
        "served"
    }
    static SERVER: Server = Server::new("threads", "1")
        .limit(mcplet::Limit::TaskThreads, 1)
        .tools(&[block::TOOL, ordinary::TOOL]);

    let (sender, started) = channel::<Sender<()>>();
    let mut client = Client::new(&SERVER).state(sender).capabilities(&capabilities().to_string());
    for _ in 0..2 {
        check(&parse(client.call("block", "{}")), json!({"result": {"status": "working"}}));
    }
    let first = started.recv_timeout(PATIENCE).unwrap();
    assert_eq!(client.call("ordinary", "{}").text(), "served");
    assert!(started.recv_timeout(Duration::from_millis(200)).is_err(), "both ran at once");
    drop(first);
    started.recv_timeout(PATIENCE).unwrap();
}
