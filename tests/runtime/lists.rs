//! Lists: their pages, their caching, and entries that only some callers see.

use std::time::Duration;

use mcplet::testing::Client;
use mcplet::{Cache, Limit, Principal, Server, Tool, prompt, resource, tool};
use serde_json::{Value, json};

use crate::check::{ask, check, each, error, parse, text};
use crate::peer::{MODERN, everywhere};
use crate::support::process::example;

#[tool]
async fn own_name(call: &mcplet::Call) -> String {
    call.name()
}

fn leak(server: Server) -> &'static Server {
    Box::leak(Box::new(server))
}

fn numbered(count: usize) -> &'static [Tool] {
    (0..count).map(|at| own_name::TOOL.name(format!("t{at}").leak())).collect::<Vec<_>>().leak()
}

/// The names on each page of a list.
pub fn pages(key: &str, mut list: impl FnMut(Value) -> Value) -> Vec<Value> {
    let (mut pages, mut params) = (Vec::new(), json!({}));
    loop {
        let result = list(params)["result"].take();
        pages.push(each(&result[key], "name"));
        match result.get("nextCursor") {
            Some(cursor) => params = json!({"cursor": cursor}),
            None => return pages,
        }
    }
}

#[test]
fn each_list_comes_in_pages_on_each_transport() {
    for mode in everywhere() {
        let mut peer = mode.start(example("fixture").args(["--limit", "page-size=2"]));
        let resources = pages("resources", |params| peer.request("resources/list", params));
        assert_eq!(resources, [json!(["readme", "logo"]), json!(["diary"])]);
        let prompts = pages("prompts", |params| peer.request("prompts/list", params));
        assert_eq!(prompts, [json!(["review", "greet"])]);
        for cursor in [json!("x"), json!("-1"), json!("9999"), json!(1)] {
            check(
                &peer.request("tools/list", json!({"cursor": cursor})),
                error(-32602, "*cursor*"),
            );
        }
    }
}

#[test]
fn thousands_of_tools_are_each_listed_once_and_each_reached() {
    let mut client = Client::new(leak(Server::new("many", "1").tools(numbered(2500))));
    let pages = pages("tools", |params| ask(&mut client, "tools/list", params));
    assert_eq!(pages.len(), 3);
    let names: Vec<_> = pages.iter().flat_map(|page| page.as_array().unwrap()).collect();
    assert_eq!(names.len(), 2500);
    for (at, name) in names.into_iter().enumerate() {
        assert_eq!(*name, client.call(&format!("t{at}"), "{}").text());
    }
}

#[test]
fn switching_an_entry_between_pages_neither_repeats_nor_skips_another() {
    let tools = numbered(5);
    let server = leak(Server::new("pages", "1").tools(tools).limit(Limit::PageSize, 2));
    let mut client = Client::new(server);
    let pages = pages("tools", |params| {
        let page = ask(&mut client, "tools/list", params);
        [0, 2].into_iter().for_each(|at| server.switch(&tools[at], false));
        page
    });
    assert_eq!(pages, [json!(["t0", "t1"]), json!(["t3", "t4"])]);
}

fn is_admin(caller: Option<&Principal>) -> bool {
    caller.is_some_and(|caller| caller.name() == "admin")
}

#[test]
fn a_list_is_public_only_when_every_caller_gets_the_same() {
    let plain = || Server::new("cache", "1").tools(&[own_name::TOOL]);
    let hiding = || Server::new("cache", "1").tools(vec![own_name::TOOL.visible(is_admin)].leak());
    let hour = Cache::public(Duration::from_secs(3600));
    for (server, authenticated, ttl, scope) in [
        (plain(), false, 60_000, "public"),
        (plain(), true, 60_000, "private"),
        (plain().list_changes(), false, 0, "public"),
        (plain().list_cache(hour), true, 3_600_000, "public"),
        (hiding().list_cache(hour), true, 3_600_000, "private"),
    ] {
        let client = Client::new(leak(server));
        let mut client =
            if authenticated { client.principal(Principal::unrestricted("ann")) } else { client };
        check(
            &ask(&mut client, "tools/list", json!({}))["result"],
            json!({"ttlMs": ttl, "cacheScope": scope}),
        );
    }
}

#[prompt(visible = is_admin)]
fn plan(step: bool) -> String {
    step.to_string()
}

#[resource("doc://payroll", visible = is_admin)]
fn payroll() -> &'static str {
    "figures"
}

#[resource("doc://{name}")]
fn any_document(name: &str) -> &str {
    name
}

static GUARDED: Server = Server::new("guarded", "1")
    .resource_updates()
    .tools(&[
        own_name::TOOL.name("hidden").visible(is_admin),
        own_name::TOOL.name("scoped").scopes(&["read", "write"]),
    ])
    .prompts(&[plan::PROMPT])
    .resources(&[payroll::RESOURCE, any_document::RESOURCE]);

#[test]
fn to_other_callers_a_hidden_entry_does_not_exist() {
    let completion = json!({"ref": {"type": "ref/prompt", "name": "plan"}, "argument": {"name": "step", "value": ""}});
    for revision in [MODERN, "2025-11-25"] {
        for name in ["admin", "guest"] {
            let mut client =
                Client::new(&GUARDED).revision(revision).principal(Principal::unrestricted(name));
            for (list, entry) in
                [("tools", "hidden"), ("prompts", "plan"), ("resources", "payroll")]
            {
                let listed = client.request(&format!("{list}/list"), "{}").to_string();
                assert_eq!(listed.contains(entry), name == "admin", "{listed}");
            }
            for (method, params, refusal) in [
                ("tools/call", json!({"name": "hidden"}), "there is no tool named*"),
                (
                    "prompts/get",
                    json!({"name": "plan", "arguments": {"step": "true"}}),
                    "there is no prompt named*",
                ),
                ("resources/read", json!({"uri": "doc://payroll"}), "*no such resource"),
                ("completion/complete", completion.clone(), "there is nothing to complete*"),
            ] {
                let expected = if name == "admin" {
                    json!({"result": {}})
                } else {
                    json!({"error": {"message": refusal}})
                };
                check(&ask(&mut client, method, params), expected);
            }
        }
    }
    let listen =
        json!({"notifications": {"resourceSubscriptions": ["doc://payroll", "doc://open"]}});
    let agreed = ask(&mut Client::new(&GUARDED), "subscriptions/listen", listen);
    assert_eq!(agreed["params"]["notifications"], json!({"resourceSubscriptions": ["doc://open"]}));
}

#[test]
fn a_caller_needs_every_scope_of_a_tool() {
    for (scopes, expected) in
        [(&["read", "write"][..], text("scoped")), (&["read"], error(403, "*`write`*"))]
    {
        let mut client = Client::new(&GUARDED).principal(Principal::new("ann", scopes));
        check(&parse(client.call("scoped", "{}")), expected);
    }
}
