//! Telling clients of changes: listens, session streams and subscriptions.

use mcplet::testing::Client;
use mcplet::{Server, resource};
use serde_json::{Value, json};

use crate::check::{ask, check, each, error, parse};
use crate::peer::{LEGACY, MODERN, Peer, everywhere, modes};
use crate::support::process::example;

const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

/// Opens a listen, checks what the server agrees to, and returns the request.
#[track_caller]
fn listen(peer: &mut Peer, filter: Value, agreed: Value) -> Value {
    let request = peer.message("subscriptions/listen", json!({"notifications": filter}));
    peer.send(&request);
    let acknowledged = peer.receive();
    assert_eq!(acknowledged["method"], "notifications/subscriptions/acknowledged");
    assert_eq!(
        acknowledged["params"],
        json!({"notifications": agreed, "_meta": {SUBSCRIPTION: request["id"]}})
    );
    request
}

fn every_list() -> Value {
    json!({"toolsListChanged": true, "promptsListChanged": true, "resourcesListChanged": true})
}

#[test]
fn a_fixed_registry_acknowledges_a_listen_at_once_and_agrees_to_nothing() {
    for mode in modes(&[MODERN]) {
        listen(&mut mode.demo(), every_list(), json!({}));
    }
}

#[test]
fn switching_an_entry_changes_its_list_and_tells_the_listener() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        let id = match mode.is_modern() {
            true => {
                Some(json!({SUBSCRIPTION: listen(&mut peer, every_list(), every_list())["id"]}))
            }
            false => {
                peer.open_stream();
                None
            }
        };
        for (list, method, params) in [
            ("tools", "tools/call", json!({"name": "spare"})),
            ("prompts", "prompts/get", json!({"name": "spare_prompt"})),
            ("resources", "resources/read", json!({"uri": "doc://spare"})),
        ] {
            for on in [true, false] {
                peer.call("switch", json!({"list": list, "on": on}));
                let notice = peer.notice();
                assert_eq!(notice["method"], format!("notifications/{list}/list_changed"));
                assert_eq!(notice["params"]["_meta"], json!(id));
                // Nothing changes, so a notice would be one too many for the next round.
                peer.call("switch", json!({"list": list, "on": on}));
                let names =
                    each(&peer.request(&format!("{list}/list"), json!({}))["result"][list], "name");
                assert_eq!(names.to_string().contains("spare"), on);
                assert_eq!(peer.request(method, params.clone())["result"].is_object(), on);
            }
        }
    }
}

fn updated(uri: &str) -> Value {
    json!({"method": "notifications/resources/updated", "params": {"uri": uri}})
}

#[test]
fn a_listen_hears_only_what_it_asked_for_until_it_is_cancelled() {
    for mode in modes(&[MODERN]) {
        let mut peer = mode.fixture();
        let asked = json!({"resourceSubscriptions": ["notes://1", "doc://nothing"], "toolsListChanged": false});
        let first = listen(&mut peer, asked, json!({"resourceSubscriptions": ["notes://1"]}));
        let other = json!({"resourceSubscriptions": ["notes://2"]});
        let second = listen(&mut peer, other.clone(), other);
        peer.call("switch", json!({"list": "tools", "on": true}));
        peer.call("touch", json!({"uri": "notes://3"}));
        for (uri, request) in [("notes://1", &first), ("notes://2", &second)] {
            peer.call("touch", json!({"uri": uri}));
            let notice = peer.notice();
            check(&notice, updated(uri));
            assert_eq!(notice["params"]["_meta"][SUBSCRIPTION], request["id"]);
        }
        peer.cancel(&first);
        peer.call("touch", json!({"uri": "notes://1"}));
        peer.call("touch", json!({"uri": "notes://2"}));
        check(&peer.notice(), updated("notes://2"));
    }
}

#[test]
fn a_session_hears_of_a_resource_between_subscribing_and_unsubscribing() {
    for mode in modes(&[LEGACY]) {
        let mut peer = mode.fixture();
        peer.open_stream();
        for uri in ["doc://readme", "notes://1"] {
            assert_eq!(
                peer.request("resources/subscribe", json!({"uri": uri}))["result"],
                json!({})
            );
        }
        check(
            &peer.request("resources/subscribe", json!({"uri": "doc://nothing"})),
            error(-32002, "*"),
        );
        peer.call("touch", json!({"uri": "doc://readme"}));
        check(&peer.notice(), updated("doc://readme"));
        peer.request("resources/unsubscribe", json!({"uri": "doc://readme"}));
        peer.call("touch", json!({"uri": "doc://readme"}));
        peer.call("touch", json!({"uri": "notes://1"}));
        check(&peer.notice(), updated("notes://1"));
    }
}

#[test]
fn listens_and_their_subscriptions_are_bounded() {
    for mode in modes(&[MODERN]) {
        let mut peer = mode.start(example("fixture").args(["--limit", "listeners=1"]));
        let uris: Vec<_> = (0..1000).map(|id| format!("notes://{id}")).collect();
        let refused = peer.request(
            "subscriptions/listen",
            json!({"notifications": {"resourceSubscriptions": uris}}),
        );
        check(&refused, error(-32602, "*--limit subscription-bytes*"));
        listen(&mut peer, json!({}), json!({}));
        let refused = peer.request("subscriptions/listen", json!({"notifications": {}}));
        check(&refused, error(503, "*--limit listeners=1*"));
    }
}

#[test]
fn a_listener_that_has_not_read_hears_of_many_changes_once() {
    #[resource("doc://page")]
    fn page() -> &'static str {
        ""
    }
    static SERVER: Server =
        Server::new("busy", "1").list_changes().resource_updates().resources(&[page::RESOURCE]);

    let (mut modern, mut legacy) = (Client::new(&SERVER), Client::new(&SERVER).revision(LEGACY));
    let filter = json!({"resourcesListChanged": true, "resourceSubscriptions": ["doc://page"]});
    ask(&mut modern, "subscriptions/listen", json!({"notifications": filter}));
    ask(&mut legacy, "resources/subscribe", json!({"uri": "doc://page"}));
    for round in 0..10_000 {
        SERVER.resource_updated("doc://page");
        SERVER.switch(&page::RESOURCE, round % 2 == 1);
    }
    for client in [&mut modern, &mut legacy] {
        let heard = client.notifications().iter().map(parse).collect();
        check(
            &heard,
            json!([{"method": "notifications/resources/list_changed"}, updated("doc://page")]),
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_listener_that_never_reads_takes_no_more_memory_and_holds_up_nobody() {
    let mut peer = crate::peer::http(MODERN).fixture();
    // Long notices soon fill the socket's buffers.
    let uri = format!("notes://{}", "0".repeat(4000));
    let request = peer.message(
        "subscriptions/listen",
        json!({"notifications": {"resourceSubscriptions": [uri]}}),
    );
    let mut deaf = crate::support::http::Connection::open(peer.address());
    deaf.write(peer.post(&request).bytes());
    assert!(deaf.head().is_stream());
    let [before, after] = [1000, 100_000].map(|times| {
        check(
            &peer.call("touch", json!({"uri": uri, "times": times})),
            json!({"result": {"content": []}}),
        );
        peer.process.status("RssAnon")
    });
    assert!(after <= before + 512, "grew from {before} to {after} KiB");
}

#[resource("notes://today")]
fn today() -> &'static str {
    "rain"
}

#[test]
fn the_test_client_subscribes_in_either_era_and_panics_if_it_cannot() {
    static FIXED: Server = Server::new("fixed", "1").resources(&[today::RESOURCE]);
    static LIVE: Server = Server::new("live", "1").resources(&[today::RESOURCE]).resource_updates();
    for revision in [MODERN, LEGACY] {
        let mut client = Client::new(&LIVE).revision(revision);
        client.subscribe("notes://today");
        LIVE.resource_updated("notes://today");
        check(
            &client.notifications().iter().map(parse).collect(),
            json!([{"method": "notifications/resources/updated", "params": {"uri": "notes://today"}}]),
        );
        let refused = || Client::new(&FIXED).revision(revision).subscribe("notes://today");
        let panic = std::panic::catch_unwind(refused).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("resource_updates"));
    }
}
