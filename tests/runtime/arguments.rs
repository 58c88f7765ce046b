//! Typed arguments: the schema that is listed, what is accepted, and the words of a refusal.

use std::collections::BTreeMap;

use mcplet::json::JsonBuf;
use mcplet::testing::Client;
use mcplet::{Schema, Server, tool};
use serde_json::{Value, json};

use crate::check::{ask, check, failure, parse, text};

#[derive(Schema, Debug)]
enum Order {
    /// Newest first.
    ByTime,
    #[arg(name = "A-Z")]
    ByName,
}

#[derive(Schema, Debug)]
struct Port(u16);

#[derive(Schema, Debug)]
struct Target {
    /// A name or an address.
    #[arg(min = 1, max = 3)]
    host: String,
    #[arg(default = 80)]
    port: Port,
}

/// Take one of everything.
///
/// Say what came.
#[tool]
fn take(
    flag: Option<bool>,
    #[arg(min = -5, max = 5)] small: Option<i8>,
    big: Option<u64>,
    #[arg(min = 0.5)] ratio: Option<f64>,
    #[arg(max = 2)] word: Option<&str>,
    /// How to sort.
    order: Option<Order>,
    target: Option<Target>,
    #[arg(max = 2)] targets: Option<Vec<Target>>,
    grid: Option<Vec<Vec<u8>>>,
    limits: Option<BTreeMap<String, i64>>,
    any: Option<JsonBuf>,
    r#type: Option<String>,
) -> String {
    fn show(value: Option<impl std::fmt::Debug>) -> String {
        value.map(|value| format!("{value:?}")).unwrap_or_default()
    }
    let any = any.map(|any| any.to_string()).unwrap_or_default();
    [
        show(flag),
        show(small),
        show(big),
        show(ratio),
        show(word),
        show(order),
        show(target),
        show(targets),
        show(grid),
        show(limits),
        any,
        show(r#type),
    ]
    .concat()
}

#[tool(name = "with-defaults")]
async fn defaults(
    #[arg(name = "requiredId", title = "Id")] id: u8,
    #[arg(default = -3)] count: i64,
    #[arg(default = "a \"b\"\n")] label: &str,
    #[arg(default = "by_time")] order: Order,
    #[arg(default = [1, 2])] list: Vec<u8>,
    #[arg(default = true)] on: bool,
) -> String {
    format!("{id} {count} {label:?} {order:?} {list:?} {on}")
}

#[tool]
fn nothing() {}

static SERVER: Server =
    Server::new("arguments", "1").tools(&[take::TOOL, defaults::TOOL, nothing::TOOL]);

#[track_caller]
fn check_calls(tool: &str, expect: fn(&str) -> Value, cases: &[(&str, &str)]) {
    let mut client = Client::new(&SERVER);
    for (arguments, expected) in cases {
        println!("{arguments}");
        check(&parse(client.call(tool, arguments)), expect(expected));
    }
}

#[test]
fn the_schema_comes_from_the_signature() {
    let tools = ask(&mut Client::new(&SERVER), "tools/list", json!({}))["result"]["tools"].take();
    let target = json!({"type": "object", "required": ["host"], "additionalProperties": false, "properties": {
        "host": {"type": "string", "description": "A name or an address.", "minLength": 1, "maxLength": 3},
        "port": {"type": "integer", "minimum": 0, "maximum": 65535, "default": 80},
    }});
    let byte = json!({"type": "integer", "minimum": 0, "maximum": 255});
    assert_eq!(
        tools[0],
        json!({"name": "take", "description": "Take one of everything.\n\nSay what came.",
            "inputSchema": {"type": "object", "additionalProperties": false, "properties": {
                "flag": {"type": "boolean"},
                "small": {"type": "integer", "minimum": -5, "maximum": 5},
                "big": {"type": "integer", "minimum": 0},
                "ratio": {"type": "number", "minimum": 0.5},
                "word": {"type": "string", "maxLength": 2},
                "order": {"type": "string", "enum": ["by_time", "A-Z"], "description": "How to sort.\nby_time: Newest first."},
                "target": target,
                "targets": {"type": "array", "maxItems": 2, "items": target},
                "grid": {"type": "array", "items": {"type": "array", "items": byte}},
                "limits": {"type": "object", "additionalProperties": {"type": "integer"}},
                "any": {},
                "type": {"type": "string"},
            }},
        })
    );
    check(
        &tools[1],
        json!({"name": "with-defaults", "inputSchema": {"required": ["requiredId"], "properties": {
            "requiredId": {"title": "Id"}, "count": {"default": -3}, "label": {"default": "a \"b\"\n"},
            "order": {"default": "by_time"}, "list": {"default": [1, 2]}, "on": {"default": true},
        }}}),
    );
    assert_eq!(
        tools[2]["inputSchema"],
        json!({"type": "object", "properties": {}, "additionalProperties": false})
    );
}

#[test]
fn each_type_is_decoded() {
    check_calls(
        "take",
        text,
        &[
            (r#"{"flag": false}"#, "false"),
            (r#"{"small": -5}"#, "-5"),
            (r#"{"small": 0.50e1}"#, "5"),
            (r#"{"big": 18446744073709551615}"#, "18446744073709551615"),
            (r#"{"big": -0}"#, "0"),
            (r#"{"ratio": 1e+21}"#, "1e21"),
            (r#"{"word": "é\ud83d\ude00"}"#, r#""é😀""#),
            (r#"{"order": "A-Z"}"#, "ByName"),
            (r#"{"\u006frder": "by\u005ftime"}"#, "ByTime"),
            (r#"{"target": {"host": "a"}}"#, r#"Target { host: "a", port: Port(80) }"#),
            (
                r#"{"targets": [ { "port" : 1 , "host" : "a" } ]}"#,
                r#"[Target { host: "a", port: Port(1) }]"#,
            ),
            (r#"{"grid": [[], [1, 2]]}"#, "[[], [1, 2]]"),
            (
                r#"{"limits": {"b": -9223372036854775808, "": 1}}"#,
                r#"{"": 1, "b": -9223372036854775808}"#,
            ),
            (r#"{"any": [null,{"a":1.50}]}"#, r#"[null,{"a":1.50}]"#),
            (r#"{"type": "t"}"#, r#""t""#),
        ],
    );
}

#[test]
fn absent_and_null_arguments_take_their_defaults() {
    let defaults = r#"1 -3 "a \"b\"\n" ByTime [1, 2] true"#;
    check_calls(
        "with-defaults",
        text,
        &[
            (r#"{"requiredId": 1}"#, defaults),
            (
                r#"{"requiredId": 1, "count": null, "label": null, "order": null, "list": null, "on": null}"#,
                defaults,
            ),
            (
                r#"{"requiredId": 1, "count": 0, "label": "", "list": [], "on": false}"#,
                r#"1 0 "" ByTime [] false"#,
            ),
        ],
    );
    check_calls(
        "take",
        text,
        &[("{}", ""), (r#"{"flag": null, "word": null, "target": null}"#, "")],
    );
}

#[test]
fn a_string_is_converted_when_it_spells_exactly_a_value_of_the_declared_type() {
    check_calls(
        "take",
        text,
        &[
            (r#"{"flag": "true"}"#, "true"),
            (r#"{"small": "-2"}"#, "-2"),
            (r#"{"ratio": "0.5"}"#, "0.5"),
            (r#"{"grid": "[[1], [2]]"}"#, "[[1], [2]]"),
            (r#"{"grid": ["[1]", ["2"]]}"#, "[[1], [2]]"),
            (
                r#"{"target": "{\"host\": \"a\", \"port\": \"1\"}"}"#,
                r#"Target { host: "a", port: Port(1) }"#,
            ),
            (r#"{"limits": "{}"}"#, "{}"),
            (r#"{"type": "null"}"#, r#""null""#),
            (r#"{"type": "[1]"}"#, r#""[1]""#),
            (r#"{"any": "5"}"#, r#""5""#),
        ],
    );
    check_calls(
        "take",
        failure,
        &[
            (r#"{"flag": "yes"}"#, r#"*`flag` takes true or false; got "yes""#),
            (r#"{"flag": "null"}"#, "*`flag` takes*"),
            (r#"{"small": " 2"}"#, "*`small` takes*"),
            (r#"{"small": "02"}"#, "*`small` takes*"),
            (r#"{"small": "\"2\""}"#, "*`small` takes*"),
            (r#"{"small": "6"}"#, "*`small` takes*"),
            (r#"{"ratio": "NaN"}"#, "*`ratio` takes*"),
            (r#"{"grid": "[[1]"}"#, "*`grid` takes*"),
            (r#"{"type": 5}"#, "*`type` takes a string; got 5"),
        ],
    );
}

#[test]
fn a_refusal_names_the_field_what_it_takes_and_what_came() {
    check_calls(
        "take",
        failure,
        &[
            (r#"{"flag": 1}"#, "invalid arguments: `flag` takes true or false; got 1"),
            (r#"{"small": 6}"#, "*`small` takes an integer from -5 to 5; got 6"),
            (r#"{"small": 1.5}"#, "*`small` takes an integer from -5 to 5; got 1.5"),
            (r#"{"big": -1}"#, "*`big` takes an integer of at least 0; got -1"),
            (r#"{"big": 18446744073709551616}"#, "*`big` takes an integer*"),
            (r#"{"ratio": 0.25}"#, "*`ratio` takes a number of at least 0.5; got 0.25"),
            (r#"{"ratio": 1e999}"#, "*`ratio` takes a number*"),
            (r#"{"word": "abc"}"#, r#"*`word` takes a string of at most 2 characters; got "abc""#),
            (r#"{"order": "ByTime"}"#, r#"*`order` takes one of "by_time", "A-Z"; got "ByTime""#),
            (r#"{"target": []}"#, "*`target` takes an object; got []"),
            (
                r#"{"target": {}}"#,
                "*`target.host` is missing; it takes a string of 1 to 3 characters",
            ),
            (
                r#"{"target": {"host": "a", "prot": 1}}"#,
                "*`target.prot` is not a known key*`host`*`port`*",
            ),
            (
                r#"{"targets": [{"host": "a"}, {"host": "a", "port": 65536}]}"#,
                "*`targets[1].port` takes an integer from 0 to 65535; got 65536",
            ),
            (
                r#"{"targets": [{"host": "a"}, {"host": "a"}, {"host": "a"}]}"#,
                "*`targets` takes an array of at most 2 items*",
            ),
            (
                r#"{"grid": [[], [1, null]]}"#,
                "*`grid[1][1]` takes an integer from 0 to 255; got null",
            ),
            (r#"{"limits": {"a": 9223372036854775808}}"#, "*`limits.a` takes an integer*"),
            (r#"{"limits": {"a": 1, "a": 2}}"#, "*`limits.a` stands twice"),
            (r#"{"flag": null, "flag": true}"#, "*`flag` stands twice"),
            (
                r#"{"Flag": true}"#,
                "*`Flag` is not a known key; the keys are `flag` (true or false), *",
            ),
        ],
    );
    check_calls(
        "with-defaults",
        failure,
        &[(r#"{"requiredId": null}"#, "*`requiredId` is missing*")],
    );
    check_calls(
        "nothing",
        failure,
        &[(r#"{"a": 1}"#, "*`a` is not a known key; the keys are none")],
    );
}

#[test]
fn a_refusal_quotes_only_the_start_of_a_long_value() {
    let long = "é".repeat(100_000);
    for arguments in [json!({"small": long}), json!({&long: 1}), json!({"limits": {&long: true}})] {
        let reply = Client::new(&SERVER).call("take", &arguments.to_string());
        assert!(reply.is_error() && reply.text().len() < 1000, "{reply}");
    }
}
