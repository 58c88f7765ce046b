//! Resources that a function lists at request time.

use std::sync::Mutex;
use std::time::Duration;

use mcplet::testing::Client;
use mcplet::{Cache, Call, Hook, Limit, Page, Principal, Result, Server, resource};
use serde_json::{Value, json};

use crate::check::{ask, check, each, error, parse};
use crate::lists::pages;

struct Names(Mutex<Vec<String>>);

#[resource("db://about")]
fn about() -> &'static str {
    "about"
}

#[resource("db://table/salaries", visible = |caller| caller.is_some_and(|it| it.name() == "boss"))]
fn salaries() -> &'static str {
    "secret"
}

#[resource("db://table/{name}", mime_type = "text/csv", list = tables)]
fn table(name: String) -> String {
    name
}

fn tables(call: &Call, page: &mut Page) -> Result<()> {
    for name in call.state::<Names>()?.0.lock().unwrap().iter() {
        match name.as_str() {
            "fail" => return Err("the database is down".into()),
            "panic" => panic!("on purpose"),
            "two" => page.add(&["one", "two"])?,
            _ => page.add(&[name])?.title("A table").size(7),
        };
    }
    Ok(())
}

#[resource("db://row/{id}", scopes = &["rows"], list = rows)]
fn row(id: u32) -> String {
    id.to_string()
}

/// Pages for itself, three at a time, however many the server's pages hold.
fn rows(_: &Call, page: &mut Page) -> Result<()> {
    let from = page.cursor().map_or(Ok(0), |cursor| cursor.trim_start_matches("at.").parse())?;
    for id in from..5.min(from + 3) {
        page.add(&[&format!("{id}")])?.name(format!("r{id}"));
    }
    if from + 3 < 5 {
        page.set_next_cursor(format!("at.{}", from + 3));
    }
    Ok(())
}

static SERVER: Server = Server::new("listed", "1")
    .resources(&[about::RESOURCE, salaries::RESOURCE, table::RESOURCE, row::RESOURCE])
    .list_cache(Cache::public(Duration::from_secs(60)));

fn client(page_size: u32, names: &[&str]) -> Client {
    let mut setup = SERVER.setup();
    setup.limit(Limit::PageSize, page_size);
    setup.state(Names(Mutex::new(names.iter().map(|name| name.to_string()).collect())));
    Client::with_setup(setup)
}

fn all_pages(client: &mut Client) -> Vec<Value> {
    pages("resources", |params| ask(client, "resources/list", params))
}

#[test]
fn declared_and_listed_resources_each_come_once_at_any_page_size() {
    for size in 1..=10 {
        let pages = all_pages(&mut client(size, &["a", "b", "c"]));
        let pages: Vec<_> = pages.iter().map(|page| page.as_array().unwrap().clone()).collect();
        assert!(pages.iter().all(|page| (1..=size as usize).contains(&page.len())), "{pages:?}");
        assert_eq!(pages.concat(), ["about", "a", "b", "c", "r0", "r1", "r2", "r3", "r4"]);
    }
}

#[test]
fn a_listed_resource_has_its_details_and_no_page_may_be_cached() {
    let listed = json!({"name": "a b", "uri": "db://table/a%20b", "mimeType": "text/csv", "title": "A table", "size": 7});
    let reply = ask(&mut client(9, &["a b"]), "resources/list", json!({}));
    check(&reply["result"]["resources"], json!([{"uri": "db://about"}, listed]));
    for reply in [reply, ask(&mut client(1, &[]), "resources/list", json!({}))] {
        check(&reply, json!({"result": {"ttlMs": 0, "cacheScope": "private"}}));
    }
}

#[test]
fn a_caller_is_not_shown_what_they_may_not_read() {
    let names = |principal| {
        all_pages(&mut client(9, &["a", "salaries", "SALARIES", ".."]).principal(principal))
    };
    assert_eq!(names(Principal::new("guest", &[])), [json!(["about", "a"])]);
    assert_eq!(names(Principal::new("boss", &[])), [json!(["about", "salaries", "a", "SALARIES"])]);
    assert_eq!(names(Principal::new("clerk", &["rows"])).len(), 3);
}

#[test]
fn a_template_that_is_switched_off_lists_nothing_even_to_its_own_cursor() {
    let mut setup = SERVER.setup();
    setup.limit(Limit::PageSize, 2).state(Names(Mutex::new(vec!["a".into(), "b".into()])));
    let (handle, mut client) = (setup.handle(), Client::with_setup(setup));
    let cursor = ask(&mut client, "resources/list", json!({}))["result"]["nextCursor"].take();
    handle.switch(&table::RESOURCE, false).unwrap();
    let next = ask(&mut client, "resources/list", json!({"cursor": cursor}));
    assert_eq!(each(&next["result"]["resources"], "name"), json!(["r0", "r1"]));
}

#[test]
fn a_failure_or_a_foreign_cursor_is_an_error_that_says_why() {
    for (name, message) in
        [("fail", "*is down"), ("panic", "*panicked"), ("two", "*each variable*")]
    {
        check(&ask(&mut client(9, &[name]), "resources/list", json!({})), error(-32603, message));
    }
    for cursor in [json!("x"), json!("9.0"), json!("0.-1"), json!("0."), json!(0.5), json!("77")] {
        let reply = ask(&mut client(9, &[]), "resources/list", json!({"cursor": cursor}));
        check(&reply, error(-32602, "*cursor*"));
    }
    let far = json!({"cursor": format!("0.{}", usize::MAX)});
    check(
        &ask(&mut client(9, &["a"]), "resources/list", far),
        json!({"result": {"resources": []}}),
    );
}

#[test]
fn a_hook_sees_a_listing_and_can_refuse_it() {
    struct Refuse;
    impl Hook for Refuse {
        async fn before(&self, call: &Call) -> Result<()> {
            Err(format!("no {} for {}", call.method(), call.entry()).into())
        }
    }
    let mut setup = SERVER.setup();
    setup.hook(Refuse);
    let reply = ask(&mut Client::with_setup(setup), "resources/list", json!({}));
    check(&reply, error(-32603, "no resources/list for table"));
}

#[test]
fn whatever_values_are_listed_reach_the_function_that_reads_them() {
    #[resource("x://{one}.{two}/{+path}.txt{?query,more}", list = odd_ones)]
    fn odd(one: &str, two: &str, path: &str, query: Option<&str>, more: Option<&str>) -> String {
        json!([one, two, path, query.unwrap_or_default(), more.unwrap_or_default()]).to_string()
    }
    fn odd_ones(call: &Call, page: &mut Page) -> Result<()> {
        for values in call.state::<Vec<[String; 5]>>()? {
            page.add(&values.each_ref().map(String::as_str))?;
        }
        Ok(())
    }
    static ODD: Server = Server::new("odd", "1").resources(&[odd::RESOURCE]);

    let mut random = fastrand::Rng::with_seed(3);
    let mut value = |place: usize| match random.usize(..4) {
        0 if place > 2 => String::new(),
        count => (0..=count)
            .map(|_| {
                format!("a{}", random.choice("./?#%&= é{+\"".chars().collect::<Vec<_>>()).unwrap())
            })
            .collect(),
    };
    let all: Vec<[String; 5]> = (0..200).map(|_| std::array::from_fn(&mut value)).collect();
    let mut client = Client::new(&ODD).state(all.clone());
    let uris = each(&ask(&mut client, "resources/list", json!({}))["result"]["resources"], "uri");
    let read = |uri| {
        let reply = ask(&mut client, "resources/read", json!({"uri": uri}));
        parse(reply["result"]["contents"][0]["text"].as_str().unwrap())
    };
    assert_eq!(uris.as_array().unwrap().iter().map(read).collect::<Value>(), json!(all));
}
