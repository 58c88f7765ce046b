//! Types with serde's and schemars' derives: what is listed, read, refused and written.

use std::collections::BTreeMap;

use chrono::{DateTime, NaiveDate, Utc};
use mcplet::testing::Client;
use mcplet::{Confirmed, FromJson, Result, Schema, Serde, Server, prompt, tool};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use serde_json::{Value, json};
use uuid::Uuid;

use crate::check::{ask, check, failure, parse, structured, text};
use crate::validator::validate;

const ID: &str = "67e55044-10b1-426f-9247-bb680e5fe0c8";

#[derive(Serialize, Deserialize, JsonSchema, Default)]
#[serde(rename_all = "snake_case")]
enum State {
    /// Nobody has fixed it.
    #[default]
    #[serde(alias = "new")]
    Open,
    Closed,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "snake_case")]
enum Figure {
    Circle { radius: f32 },
    Square(Square),
    Point,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Square {
    #[schemars(range(min = 1, max = 9))]
    side: u8,
}

#[derive(Serialize, Deserialize, JsonSchema)]
enum Formula {
    Zero,
    Number(i64),
    Sum(Box<Formula>, Box<Formula>),
    Negation { of: Box<Formula> },
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(untagged)]
enum Key {
    Number(u32),
    Name(String),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Folder {
    #[schemars(length(max = 3))]
    name: String,
    #[serde(default)]
    folders: Vec<Folder>,
}

#[derive(Serialize, Deserialize, JsonSchema, Default)]
#[serde(default, rename_all = "camelCase")]
struct Everything {
    id: Option<Uuid>,
    due_date: Option<NaiveDate>,
    seen_at: Option<DateTime<Utc>>,
    state: State,
    #[serde(alias = "max")]
    limit: u32,
    title: Option<String>,
    figures: Vec<Figure>,
    formula: Option<Formula>,
    key: Option<Key>,
    folder: Option<Folder>,
    pair: Option<(bool, char)>,
    gaps: Vec<Option<u8>>,
    by_number: BTreeMap<i16, f64>,
    extra: Value,
    raw: Option<Box<RawValue>>,
    #[serde(skip_serializing)]
    password: String,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Drawing {
    label: String,
    #[serde(flatten)]
    figure: Figure,
}

/// It can only be read.
#[derive(Deserialize, JsonSchema)]
struct Wide {
    number: u128,
    #[schemars(range(max = 9))]
    #[serde(rename = "small")]
    _small: Option<i128>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(tag = "op", content = "args")]
enum Step {
    Wait,
    Move { by: i8 },
    Repeat(Vec<Step>),
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Plan {
    steps: Vec<Step>,
    #[serde(flatten)]
    labels: BTreeMap<String, u8>,
}

/// Types that each hold all of the others, as those of a large API do.
macro_rules! tangled {
    ($($name:ident)*) => {$(
        #[derive(Serialize, JsonSchema)]
        struct $name(Vec<(A, B, C, D, E, F, G, H, I)>);
    )*};
}

tangled!(A B C D E F G H I);

#[tool]
fn tangle() -> Serde<A> {
    Serde(A(Vec::new()))
}

#[tool]
fn plan(#[arg(serde, flatten)] plan: Plan) -> Serde<Plan> {
    Serde(plan)
}

#[tool]
fn anything(#[arg(serde)] value: Value) -> Serde<Value> {
    Serde(value)
}

#[tool]
async fn mirror(#[arg(serde, flatten)] all: Everything) -> Serde<Everything> {
    Serde(all)
}

#[tool]
fn draw(#[arg(serde, flatten)] drawing: Drawing) -> Result<Serde<Drawing>> {
    Ok(Serde(drawing))
}

#[tool]
fn close(
    /// The issue.
    #[arg(serde)]
    id: Uuid,
    #[arg(serde, default = "closed")] state: State,
    #[arg(serde)] on: Option<NaiveDate>,
    note: Option<&str>,
    #[ask("Close {id}?")] _sure: Confirmed,
) -> String {
    format!("{id} {} {on:?} {note:?}", json!(state))
}

#[tool]
fn tree(#[arg(serde)] folder: Folder) -> Serde<Vec<Folder>> {
    Serde(folder.folders)
}

#[tool]
fn invert(#[arg(serde)] wide: Wide) -> Serde<(u128, f64)> {
    Serde((wide.number, 1.0 / wide.number as f64))
}

#[prompt]
fn day(#[arg(serde)] on: NaiveDate, #[arg(serde)] square: Square) -> String {
    format!("{on} {}", square.side)
}

static SERVER: Server = Server::new("serde", "1")
    .tools(&[
        mirror::TOOL,
        draw::TOOL,
        close::TOOL,
        tree::TOOL,
        invert::TOOL,
        plan::TOOL,
        tangle::TOOL,
        anything::TOOL,
    ])
    .prompts(&[day::PROMPT]);

fn call(tool: &str, arguments: Value) -> Value {
    let mut client = Client::new(&SERVER).answering(r#"{"confirm": true}"#);
    parse(client.call(tool, &arguments.to_string()))
}

fn tools() -> Value {
    ask(&mut Client::new(&SERVER), "tools/list", json!({}))["result"]["tools"].take()
}

fn everything() -> Value {
    json!({
        "id": ID, "dueDate": "2027-01-02", "seenAt": "2027-01-02T08:46:43Z", "state": "closed",
        "limit": 7, "title": "a \"b\"\n\u{2028}é", "key": "k", "pair": [true, "é"], "gaps": [1, null],
        "figures": [{"kind": "circle", "radius": 0.1}, {"kind": "square", "side": 2}, {"kind": "point"}],
        "formula": {"Sum": ["Zero", {"Negation": {"of": {"Number": -3}}}]},
        "folder": {"name": "a", "folders": [{"name": "b", "folders": []}]},
        "byNumber": {"-1": 0.5, "2": 1e300}, "extra": {"a": [null, 1.5, "5"]}, "raw": [1, {"b": null}],
    })
}

#[test]
fn every_kind_of_type_comes_back_as_it_was_sent() {
    let mut sent = everything();
    sent["password"] = json!("secret");
    let result = call("mirror", sent)["result"].take();
    assert_eq!(result["structuredContent"], everything());
    assert_eq!(parse(result["content"][0]["text"].as_str().unwrap()), everything());

    let drawing = json!({"label": "l", "kind": "square", "side": 3});
    assert_eq!(call("draw", drawing.clone())["result"]["structuredContent"], drawing);
    let reply =
        Client::new(&SERVER).call("invert", &format!(r#"{{"wide": {{"number": {}}}}}"#, u128::MAX));
    assert!(reply.text().starts_with(&format!(r#"{{"result":[{},"#, u128::MAX)), "{reply}");
}

#[test]
fn a_result_fits_the_schema_that_is_listed() {
    let folder =
        json!({"folder": {"name": "a", "folders": [{"name": "b", "folders": [{"name": "c"}]}]}});
    let drawing = json!({"label": "l", "kind": "point"});
    for (index, arguments) in [(0, everything()), (0, json!({})), (1, drawing), (3, folder)] {
        let tool = tools()[index].take();
        let result =
            call(tool["name"].as_str().unwrap(), arguments)["result"]["structuredContent"].take();
        assert!(result.is_object());
        assert_eq!(validate(&Value::Null, &tool["outputSchema"], &result), Ok(()));
    }
}

/// Fails on whatever some client is known to refuse.
fn check_portable(schema: &Value) {
    let keywords = schema.as_object().unwrap_or_else(|| panic!("{schema} is not an object"));
    for (keyword, value) in keywords {
        match &**keyword {
            "type" if value == "array" => assert!(schema["items"].is_object(), "{schema}"),
            "type" if value == "object" => assert!(schema["properties"].is_object(), "{schema}"),
            "type" => assert!(value.is_string(), "{schema}"),
            "format" => assert_eq!(schema["type"], "string"),
            "default" => assert!(!value.is_null()),
            "properties" => value.as_object().unwrap().values().for_each(check_portable),
            "anyOf" | "prefixItems" => value.as_array().unwrap().iter().for_each(check_portable),
            "additionalProperties" if *value == false => {}
            "items" | "additionalProperties" => check_portable(value),
            other => assert!(
                !other.starts_with('$') && !["oneOf", "allOf", "const", "title"].contains(&other),
                "{schema}"
            ),
        }
    }
}

#[test]
fn schemas_are_rewritten_into_what_clients_take() {
    let tools = tools();
    for tool in tools.as_array().unwrap() {
        for schema in ["inputSchema", "outputSchema"].iter().filter_map(|key| tool.get(key)) {
            check(schema, json!({"type": "object", "anyOf": null}));
            check_portable(schema);
        }
    }
    assert_eq!(
        tools[2]["inputSchema"],
        json!({"type": "object", "required": ["id"], "additionalProperties": false, "properties": {
            "id": {"type": "string", "format": "uuid", "description": "The issue."},
            "state": {"type": "string", "enum": ["closed", "open"], "default": "closed", "description": "open: Nobody has fixed it."},
            "on": {"type": "string", "format": "date"},
            "note": {"type": "string"},
        }})
    );
    assert_eq!(
        tools[1]["inputSchema"],
        json!({"type": "object", "required": ["label", "kind"], "additionalProperties": false, "properties": {
            "kind": {"type": "string", "enum": ["circle", "square", "point"]},
            "label": {"type": "string"},
            "radius": {"type": "number"},
            "side": {"type": "integer", "minimum": 1, "maximum": 9},
        }})
    );
    check(
        &tools[3]["inputSchema"]["properties"]["folder"]["properties"]["folders"],
        json!({"type": "array", "items": {"type": "object", "description": "It is recursive*"}}),
    );
    check(
        &tools[0]["inputSchema"]["properties"],
        json!({"title": {"type": "string"}, "password": {}}),
    );
    check(&tools[0]["outputSchema"]["properties"], json!({"password": null}));
}

#[test]
fn a_refusal_names_the_field_at_any_depth() {
    let deep = json!({"name": "a", "folders": [{"name": "b", "folders": [{"name": "long"}]}]});
    for (arguments, words) in [
        (json!({"id": "x"}), r#"`id` is not valid: UUID parsing failed*; got "x""#),
        (json!({"id": 5}), "`id` takes a string (uuid); got 5"),
        (json!({"dueDate": "2027-02-30"}), "`dueDate` is not valid: *out of range*"),
        (json!({"state": "shut"}), "`state` is not valid: unknown variant*`closed`*"),
        (json!({"limit": -1}), "`limit` takes an integer of at least 0; got -1"),
        (json!({"limit": 1.5}), "`limit` takes an integer*"),
        (json!({"limit": 1u64 << 32}), "`limit` is not valid: *expected u32*"),
        (json!({"limt": 1}), "`limt` is not a known key; the keys are *`limit` (an integer*"),
        (
            json!({"figures": [{"kind": "circle", "radius": true}]}),
            "`figures[0].radius` takes a number; got true",
        ),
        (
            json!({"figures": [{"kind": "square", "side": 10}]}),
            "`figures[0].side` takes an integer from 1 to 9; got 10",
        ),
        (json!({"figures": [{"kind": "square"}]}), "`figures[0].side` is missing"),
        (
            json!({"figures": [{"kind": "point", "side": 1}]}),
            "`figures[0].side` is not a known key*",
        ),
        (
            json!({"figures": [{"kind": "star"}]}),
            "`figures[0].kind` is not valid: unknown variant*",
        ),
        (
            json!({"formula": {"Sum": ["Zero", {"Number": "x"}]}}),
            "`formula.Sum[1].Number` takes an integer*",
        ),
        (json!({"formula": {"Number": 1, "Zero": null}}), "`formula*"),
        (json!({"key": true}), "`key` takes an integer of at least 0, or a string; got true"),
        (
            json!({"folder": deep}),
            "`folder.folders[0].folders[0].name` takes a string of at most 3 characters*",
        ),
        (json!({"pair": [true, "a", 1]}), "`pair` is not valid: it has too many items*"),
        (json!({"byNumber": {"x": 1}}), "`byNumber.x` is not a valid key"),
    ] {
        check(&call("mirror", arguments), failure(&format!("invalid arguments: {words}")));
    }
    check(
        &call("draw", json!({"label": 1, "kind": "point"})),
        failure("*`label` takes a string; got 1"),
    );
    check(&call("close", json!({})), failure("*`id` is missing; it takes a string (uuid)"));
    let long = call("mirror", json!({"state": "é".repeat(100_000)})).to_string();
    assert!(long.contains("`state`") && long.len() < 2000, "{long}");
}

#[test]
fn the_rules_of_every_argument_hold_within_a_serde_type() {
    let blank =
        json!({"id": "", "dueDate": "", "state": "", "limit": "", "figures": null, "title": ""});
    let read = call("mirror", blank);
    check(&read, structured(json!({"state": "open", "limit": 0, "figures": [], "title": ""})));
    assert!(read["result"]["structuredContent"]["id"].is_null());

    let quoted = json!({"limit": "5", "figures": r#"[{"kind": "square", "side": "2"}]"#, "key": "5", "gaps": [2.0]});
    let expected = json!({"limit": 5, "figures": [{"side": 2}], "key": "5", "gaps": [2]});
    check(&call("mirror", quoted), structured(expected));

    let added = json!({"max": 3, "state": "new", "toolCallId": "c1", "action": "sendMessage"});
    check(&call("mirror", added), structured(json!({"limit": 3, "state": "open"})));
    let added = json!({"label": "l", "kind": "point", "wait_for_previous": true});
    check(&call("draw", added), structured(json!({"label": "l"})));
}

#[test]
fn adjacent_tags_flattened_maps_and_bare_values_are_read_and_checked() {
    let steps =
        json!([{"op": "Wait"}, {"op": "Repeat", "args": [{"args": {"by": -1}, "op": "Move"}]}]);
    let plan = json!({"steps": steps, "priority": 2});
    assert_eq!(call("plan", plan.clone())["result"]["structuredContent"], plan);
    assert_eq!(validate(&Value::Null, &tools()[5]["outputSchema"], &plan), Ok(()));
    check(
        &call("plan", json!({"steps": [], "priority": "high"})),
        failure("*`priority` takes an integer*"),
    );
    let far = json!({"steps": [{"args": {"by": 200}, "op": "Move"}]});
    check(&call("plan", far), failure("*`steps[0].args.by` takes an integer from -128 to 127*"));
    let wide = json!({"wide": {"number": "1", "small": "10"}});
    check(&call("invert", wide), failure("*`wide.small` takes an integer of at most 9*"));
    for value in [json!(""), json!("[1]"), json!({"a": [1.5]})] {
        let result = call("anything", json!({"value": value}))["result"].take();
        assert_eq!(result["structuredContent"], json!({"result": value}));
    }
}

#[test]
fn types_that_all_hold_one_another_get_a_schema_of_bounded_size() {
    let schema = tools()[6]["outputSchema"].to_string();
    assert!((1000..100_000).contains(&schema.len()), "{}", schema.len());
}

#[test]
fn flattened_arguments_that_clients_would_drop_stop_the_start() {
    #[derive(Deserialize, JsonSchema)]
    struct Query {
        #[serde(rename = "$filter")]
        _filter: String,
    }
    #[tool]
    fn odd_key(#[arg(serde, flatten)] _query: Query) {}
    #[tool]
    fn no_object(#[arg(serde, flatten)] _id: Uuid) {}

    static ODD_KEY: Server = Server::new("s", "1").tools(&[odd_key::TOOL]);
    static NO_OBJECT: Server = Server::new("s", "1").tools(&[no_object::TOOL]);
    for (server, words) in [(&ODD_KEY, "`$filter`"), (&NO_OBJECT, "the top level needs")] {
        let start =
            std::panic::AssertUnwindSafe(|| Client::new(server).request("tools/list", "{}"));
        let why = std::panic::catch_unwind(start).unwrap_err().downcast::<String>().unwrap();
        assert!(why.contains(words), "{why}");
    }
}

#[test]
fn quoting_cannot_nest_a_recursive_type_past_the_depth_limit() {
    let inner = json!({"name": "b"}).to_string();
    let outer = json!({"name": "a", "folders": [inner]});
    check(&call("tree", json!({"folder": outer})), structured(json!({"result": [{"name": "b"}]})));
    check(
        &call("tree", json!({"folder": outer.to_string()})),
        failure("*`folder.folders[0]` takes an object*"),
    );
}

#[test]
fn serde_arguments_stand_beside_plain_ones_and_questions() {
    let reply = call("close", json!({"id": ID, "on": "", "note": "done"}));
    check(&reply, text(&format!(r#"{ID} "closed" None Some("done")"#)));
    let reply =
        Client::new(&SERVER).prompt("day", r#"{"on": "2027-01-02", "square": "{\"side\": 2}"}"#);
    assert!(reply.to_string().contains("2027-01-02 2"), "{reply}");
}

#[test]
fn a_value_that_json_cannot_carry_fails_the_call() {
    check(&call("invert", json!({"wide": {"number": 0}})), failure("the result holds a NaN*"));
    let failure = Serde(BTreeMap::from([((1, 2), 3)])).to_json().unwrap_err();
    assert!(failure.message().contains("the key of a map"), "{failure:?}");
}

#[test]
fn a_serde_field_of_a_schema_type_is_saved_and_gets_no_leniency() {
    #[derive(Schema)]
    struct Row {
        id: Serde<Uuid>,
        rest: Option<Serde<Everything>>,
    }
    let saved = json!({"id": ID, "rest": everything()});
    assert_eq!(parse(Row::from_json(&saved.to_string()).unwrap().to_json().unwrap()), saved);
    assert!(Row::from_json(&json!({"id": ID, "rest": {"limit": ""}}).to_string()).is_err());
}

fn random_value(random: &mut fastrand::Rng, depth: u8) -> Value {
    let text = |random: &mut fastrand::Rng| -> String {
        (0..random.u8(..5))
            .map(|_| ['"', '\\', '\n', '1', 'é', ',', ':', '{'][random.usize(..8)])
            .collect()
    };
    match random.u8(..if depth == 0 { 6 } else { 8 }) {
        0 => Value::Null,
        1 => random.bool().into(),
        2 => random.u64(..).into(),
        3 => random.i64(..).into(),
        4 => (f64::from(random.i32(..)) + 0.5).into(),
        5 => text(random).into(),
        6 => (0..random.u8(..4)).map(|_| random_value(random, depth - 1)).collect(),
        _ => (0..random.u8(..4)).map(|_| (text(random), random_value(random, depth - 1))).collect(),
    }
}

#[test]
fn any_value_is_read_and_written_as_serde_json_does() {
    let mut random = fastrand::Rng::with_seed(14);
    for _ in 0..2000 {
        let value = random_value(&mut random, 4);
        let read = Serde::<Value>::from_json(&format!("{value:#}")).unwrap();
        assert_eq!(read.0, value);
        assert_eq!(read.to_json().unwrap(), value.to_string());
    }
}
