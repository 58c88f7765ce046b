//! Declarations as authors first write them. They must build, and without a warning.

#![deny(unused, clippy::pedantic)]

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Mutex;

use mcplet::testing::Client;
use mcplet::{Confirmed, FromJson, Schema, Server, resource, tool};
use serde_json::json;

use crate::check::{ask, check, failure, parse, structured, text};
use crate::peer::{LEGACY, MODERN};

const PAGE: usize = 20;
const GUIDE: &str = "notes://guide";

#[derive(Schema)]
struct Range {
    #[arg(min = i64::MIN, default = Self::START, max = i64::MAX)]
    from: i64,
    #[arg(min = u64::MIN, max = u64::MAX)]
    to: Option<u64>,
}

impl Range {
    const START: i8 = -10;
}

#[tool]
fn search(
    #[arg(max = PAGE / 10)] query: &str,
    #[arg(default = PAGE, min = 1, max = 5 * PAGE)] limit: usize,
    range: Range,
) -> String {
    format!("{query} {limit} {} {:?}", range.from, range.to)
}

#[resource(GUIDE)]
fn guide() -> &'static str {
    "read me"
}

type Titles = Mutex<BTreeMap<u32, &'static str>>;

/// Only the question uses `titles` and `folder`.
#[tool]
fn delete(
    #[state] titles: &Titles,
    folder: &str,
    id: u32,
    #[ask("Delete {} in {folder}?", titles.lock()?.get(&id).ok_or("no such note")?)]
    _sure: Confirmed,
) -> String {
    format!("deleted {id}")
}

#[derive(Schema, Debug, PartialEq)]
struct Note {
    file: PathBuf,
    #[arg(max = 2)]
    tags: BTreeSet<String>,
    links: HashSet<u32>,
}

#[tool]
fn keep(note: Note) -> Note {
    note
}

static SERVER: Server = Server::new("notes", "1")
    .tools(&[search::TOOL, delete::TOOL, keep::TOOL])
    .resources(&[guide::RESOURCE]);

#[test]
fn constants_give_bounds_defaults_and_uris() {
    let mut client = Client::new(&SERVER);
    check(
        &ask(&mut client, "tools/list", json!({}))["result"]["tools"][0]["inputSchema"],
        json!({"properties": {
            "query": {"maxLength": 2},
            "limit": {"default": 20, "minimum": 1, "maximum": 100},
            "range": {"properties": {
                "from": {"minimum": i64::MIN, "default": -10, "maximum": i64::MAX},
                "to": {"minimum": 0, "maximum": u64::MAX},
            }},
        }}),
    );
    let mut search = |arguments| parse(client.call("search", arguments));
    check(&search(r#"{"query": "ab", "range": {}}"#), text("ab 20 -10 None"));
    check(&search(r#"{"query": "abc"}"#), failure("*`query` takes a string of at most 2 *"));
    check(&search(r#"{"limit": 101}"#), failure("*`limit` takes an integer from 1 to 100;*"));
    assert_eq!(client.read(GUIDE).text(), "read me");
}

#[test]
fn a_question_takes_format_arguments_that_can_fail() {
    for revision in [MODERN, LEGACY] {
        let titles = Titles::new([(1, "Milk")].into());
        let mut client =
            Client::new(&SERVER).revision(revision).state(titles).answering_with(|question| {
                check(&parse(question), json!({"message": "Delete Milk in home?"}));
                r#"{"action": "accept", "content": {"confirm": true}}"#.into()
            });
        let mut delete = |arguments| parse(client.call("delete", arguments));
        check(&delete(r#"{"folder": "home", "id": 1}"#), text("deleted 1"));
        check(&delete(r#"{"folder": "home", "id": 2}"#), failure("no such note"));
    }
}

#[test]
fn sets_are_lists_without_repeats_and_paths_are_text() {
    let mut client = Client::new(&SERVER);
    let mut keep = |note| parse(client.call("keep", &json!({"note": note}).to_string()));
    check(
        &keep(json!({"file": "a/é.md", "tags": ["b", "a", "b"], "links": [7, 7]})),
        structured(json!({"file": "a/é.md", "tags": ["a", "b"], "links": [7]})),
    );
    check(&keep(json!({"tags": ["a", "b", "c"]})), failure("*`note.tags` takes*at most 2 items*"));
    check(&keep(json!({"links": [1, -1]})), failure("*`note.links[1]` takes an integer*"));
}

#[test]
fn a_value_is_saved_as_text_and_read_back() {
    let note = Note { file: "a\n\"b".into(), tags: ["x".into()].into(), links: [1, 2].into() };
    let saved = note.to_json().unwrap();
    assert_eq!(Note::from_json(&saved).unwrap(), note);
    assert_eq!(Note::from_json(&format!("\u{feff} {saved}\r\n")).unwrap(), note);
    assert_eq!(Option::<Note>::from_json(&None::<Note>.to_json().unwrap()).unwrap(), None);
    assert!([f64::NAN].to_json().unwrap_err().message().contains("NaN"));

    let flaw = |text| Vec::<Note>::from_json(text).unwrap_err().message().to_owned();
    assert_eq!(flaw("{}"), "an array was expected");
    assert_eq!(flaw("null"), "an array was expected");
    assert_eq!(flaw("[{}]"), "`[0].file` is missing; it takes a string");
    assert_eq!(flaw("[] []"), mcplet::json::Json::parse("[] []").unwrap_err().to_string());
}

#[test]
fn an_error_keeps_its_words_in_a_box_and_in_print() {
    let error = || mcplet::Error::not_found("no \"such\" note");
    let plain: Box<dyn std::error::Error> = error().into();
    let shared: Box<dyn std::error::Error + Send + Sync> = error().into();
    for words in [plain.to_string(), shared.to_string(), format!("{:?}", error())] {
        assert_eq!(words, "no \"such\" note");
    }
}
