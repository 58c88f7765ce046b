//! What a tool can return, and how each revision is sent it.

use std::collections::BTreeMap;

use mcplet::json::Json;
use mcplet::testing::Client;
use mcplet::{Content, Error, Output, Result, Schema, Server, Tool, tool};
use serde_json::{Value, json};

use crate::check::{ask, check, error, failure, parse, structured, text};
use crate::peer::{MODERN, REVISIONS, modes, stdio};
use crate::support::process::example;

#[derive(Schema)]
struct Row<'a> {
    name: &'a str,
    #[arg(max = 1)]
    load: f32,
    note: Option<String>,
}

/// Declares a tool without arguments for each type and value, and a server of them.
macro_rules! returning {
    ($($name:ident: $type:ty = $value:expr;)*) => {
        $(#[tool] fn $name() -> $type { $value })*
        static SERVER: Server = Server::new("results", "1").tools(&[$($name::TOOL),*]);
    };
}

returning! {
    row: Result<Row<'static>> = Ok(Row { name: "a\"\n\u{2028}", load: 0.1, note: None });
    map: BTreeMap<String, bool> = [("k".into(), true)].into();
    number: i64 = i64::MIN;
    list: Vec<&'static str> = vec!["a"];
    none: Option<String> = None;
    words: String = "hi".into();
    unit: Result<()> = Ok(());
    block: Content = Content::text("one");
    not_a_number: Vec<f64> = vec![f64::NAN];
    foreign_error: std::io::Result<String> = Err(std::io::Error::other("disk on fire"));
    internal_error: Result<String> = Err(Error::internal("broken"));
    by_hand: Output = Output::structured(&5).failed();
    serialized: Result<Output> = Output::serialized(&BTreeMap::from([(String::from("k"), 1)]));
    serialized_badly: Result<Output> = Output::serialized(&BTreeMap::from([(1, 1)]));
    not_an_object: Result<Output> = Output::json(Json::parse("[1]")?);
}

#[test]
fn each_return_type_has_its_result_and_its_output_schema() {
    let wrapping = |schema: Value| json!({"type": "object", "properties": {"result": schema}, "required": ["result"]});
    let row = json!({"type": "object", "required": ["name", "load"], "properties": {
        "name": {"type": "string"}, "load": {"type": "number"}, "note": {"type": "string"}}});
    for revision in REVISIONS {
        let mut client = Client::new(&SERVER).revision(revision);
        let tools = ask(&mut client, "tools/list", json!({}))["result"]["tools"].take();
        for (name, expected, schema) in [
            (
                "row",
                structured(json!({"name": "a\"\n\u{2028}", "load": 0.1, "note": null})),
                row.clone(),
            ),
            (
                "map",
                structured(json!({"k": true})),
                json!({"type": "object", "additionalProperties": {"type": "boolean"}}),
            ),
            (
                "number",
                structured(json!({"result": i64::MIN})),
                wrapping(json!({"type": "integer"})),
            ),
            (
                "list",
                structured(json!({"result": ["a"]})),
                wrapping(json!({"type": "array", "items": {"type": "string"}})),
            ),
            (
                "none",
                structured(json!({"result": null})),
                json!({"type": "object", "properties": {"result": {"type": "string"}}}),
            ),
            ("words", text("hi"), Value::Null),
            ("unit", json!({"result": {"content": []}}), Value::Null),
            ("block", text("one"), Value::Null),
            ("serialized", structured(json!({"k": 1})), Value::Null),
            (
                "by_hand",
                json!({"result": {"structuredContent": {"result": 5}, "isError": true}}),
                Value::Null,
            ),
        ] {
            let response = client.call(name, "{}");
            check(&parse(&response), expected);
            if let Some(content) = response.structured() {
                assert_eq!(parse(response.text()), parse(content), "the text copy of {name}");
            }
            let tool = tools.as_array().unwrap().iter().find(|tool| tool["name"] == name).unwrap();
            assert_eq!(tool["outputSchema"], schema, "{name}");
        }
    }
}

#[test]
fn an_error_or_a_value_that_json_cannot_carry_never_looks_like_success() {
    let mut client = Client::new(&SERVER);
    for (name, expected) in [
        ("foreign_error", failure("disk on fire")),
        ("internal_error", error(-32603, "broken")),
        ("not_a_number", failure("*NaN*")),
        ("serialized_badly", failure("*")),
        ("not_an_object", failure("*must be a JSON object")),
    ] {
        let response = client.call(name, "{}");
        check(&parse(&response), expected);
        assert!(response.is_error() && response.structured().is_none());
    }
}

#[test]
fn a_revision_gets_each_kind_of_content_that_it_has_and_text_for_the_rest() {
    for mode in modes(&REVISIONS) {
        let audio = match mode.revision {
            "2024-11-05" => json!({"type": "text", "text": "*audio/wav*"}),
            _ => json!({"type": "audio", "data": "V0FW", "mimeType": "audio/wav"}),
        };
        let link = match mode.revision {
            "2024-11-05" | "2025-03-26" => json!({"type": "text", "text": "*doc://readme"}),
            _ => {
                json!({"type": "resource_link", "uri": "doc://readme", "name": "readme", "description": "Read me.", "mimeType": "text/markdown"})
            }
        };
        let hints =
            json!({"audience": ["user"], "priority": 0.25, "lastModified": "2027-01-02T15:00:00Z"});
        let blocks = json!([
            {"type": "text", "text": "words", "annotations": hints, "_meta": {"test/a": 1, "test/b": "two"}},
            {"type": "image", "data": "UE5HIQ==", "mimeType": "image/png"},
            audio,
            link,
            {"type": "resource", "resource": {"uri": "doc://text", "text": "inside", "mimeType": "text/plain"}},
            {"type": "resource", "resource": {"uri": "doc://bytes", "blob": "//4=", "mimeType": "application/octet-stream"}},
        ]);
        let mut peer = mode.fixture();
        let (kind, server) =
            mode.is_modern().then(|| ("complete", json!({"name": "fixture"}))).unzip();
        check(
            &peer.call("every_content", json!({}))["result"],
            json!({
                "content": blocks, "resultType": kind, "ttlMs": null,
                "_meta": {"test/result": true, "io.modelcontextprotocol/serverInfo": server},
            }),
        );
        let prompt =
            peer.request("prompts/get", json!({"name": "review", "arguments": {"code": "x"}}));
        let contents = crate::check::each(&prompt["result"]["messages"], "content");
        check(&contents.as_array().unwrap()[1..].into(), blocks);
    }
}

#[test]
fn a_tool_is_listed_with_its_options_and_without_what_it_asks_for() {
    let tools = stdio(MODERN).start(&mut example("fixture")).request("tools/list", json!({}));
    let find = |name: &str| {
        tools["result"]["tools"].as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()
    };
    check(
        find("every_content"),
        json!({
            "title": "Every content", "description": "Return one block of each kind.", "_meta": {"test/k": 1},
            "annotations": {"readOnlyHint": true, "openWorldHint": false, "destructiveHint": null},
            "icons": [{"src": "https://fixture.test/i.png", "mimeType": "image/png", "sizes": ["48x48"], "theme": "dark"}],
        }),
    );
    check(find("restart"), json!({"annotations": {"destructiveHint": true}}));
    assert_eq!(
        find("restart")["inputSchema"]["properties"],
        json!({"name": {"type": "string"}, "delay": {"type": "number"}})
    );
    check(
        &find("query")["inputSchema"],
        json!({"properties": {"region": {"x-mcp-header": "Region"}}}),
    );
}

fn serving(tool: Tool) -> Client {
    Client::new(Box::leak(Box::new(Server::new("raw", "1").tools(vec![tool].leak()))))
}

#[test]
fn a_raw_schema_is_listed_unchanged_and_its_arguments_pass_unchecked() {
    const SCHEMA: &str = r##"{"$schema":"https://json-schema.org/draft/2020-12/schema","type":"object","$defs":{"n":{"$anchor":"n","type":"number","multipleOf":0.10}},"properties":{"z":{"$ref":"#/$defs/n"},"a":{"type":["string","null"]}},"if":{"required":["z"]},"then":{"required":["a"]},"unevaluatedProperties":false}"##;
    #[tool(input_schema = SCHEMA, output_schema = SCHEMA)]
    fn declared(call: &mcplet::Call) -> Result<Output> {
        Output::json(call.arguments())
    }
    let built = Tool::new("declared", SCHEMA, declared).output_schema(SCHEMA);
    for tool in [declared::TOOL, built] {
        let mut client = serving(tool);
        let list = client.request("tools/list", "{}").to_string();
        assert!(
            list.contains(&format!(r#""inputSchema":{SCHEMA},"outputSchema":{SCHEMA}"#)),
            "{list}"
        );
        check(&parse(client.call("declared", r#"{"q": [1]}"#)), structured(json!({"q": [1]})));
    }
}

#[test]
fn a_raw_schema_that_clients_would_drop_stops_the_start() {
    for (schema, words) in [
        ("{", "not JSON"),
        (r#"{"type": "object", "required": "a"}"#, "`required`"),
        (r#"{"type": "object", "properties": {"a": {"type": "text"}}}"#, "`type`"),
        (r#"{"type": "array"}"#, r#""type": "object""#),
        (r#"{"type": "object", "properties": {"a": true}}"#, "`a` must be an object"),
        (r#"{"type": "object", "properties": {"a b": {}}}"#, "`a b`"),
        (
            r#"{"type": "object", "properties": {"a": {"type": "number", "x-mcp-header": "A"}}}"#,
            "x-mcp-header",
        ),
    ] {
        let start = || {
            drop(
                serving(Tool::new("flawed", schema, |_| Ok(Output::default())))
                    .call("flawed", "{}"),
            )
        };
        let why = std::panic::catch_unwind(start).unwrap_err().downcast::<String>().unwrap();
        assert!(why.contains("`flawed`") && why.contains(words), "{why}");
    }
}

#[test]
fn state_reaches_a_tool_and_its_absence_is_explained() {
    struct Greeting(&'static str);
    #[tool]
    async fn greeting(#[state] own: &Greeting) -> &str {
        own.0
    }
    check(&parse(serving(greeting::TOOL).state(Greeting("hi")).call("greeting", "{}")), text("hi"));
    check(
        &parse(serving(greeting::TOOL).call("greeting", "{}")),
        error(-32603, "*Greeting*Setup::state*"),
    );
}

#[test]
fn a_tool_with_an_output_schema_gives_structured_content_or_fails() {
    const OBJECT: &str = r#"{"type": "object"}"#;
    let call =
        |run| parse(serving(Tool::new("a", OBJECT, run).output_schema(OBJECT)).call("a", "{}"));
    check(&call(|_| Ok(Output::text("x"))), error(-32603, "*output schema*"));
    check(&call(|_| Ok(Output::text("x").failed())), crate::check::failure("x"));
}

#[test]
fn a_meta_key_is_spelt_as_the_protocol_requires_and_stands_once() {
    use std::panic::catch_unwind;
    let verdicts = |key: &'static str| {
        let json: &str = json!({key: 1}).to_string().leak();
        let listed = Tool::new("a", r#"{"type": "object"}"#, |_| Ok(Output::default())).meta(json);
        [
            catch_unwind(|| drop(Output::default().meta(key, &1))).is_ok(),
            catch_unwind(|| drop(mcplet::Content::text("").meta(key, &1))).is_ok(),
            catch_unwind(|| drop(serving(listed).call("a", "{}"))).is_ok(),
        ]
    };
    for key in ["a", "", "a_b-c.0", "com.example-1/x", "com.example/", "io.modelcontextprotocol/ui"]
    {
        assert_eq!(verdicts(key), [true; 3], "{key}");
    }
    for key in ["_a", "a.", "a b", "é", "/a", "1a/b", "a-/b", "a..b/c", "a_b/c", "a/b/c"] {
        assert_eq!(verdicts(key), [false; 3], "{key}");
    }
    assert!(!verdicts("io.modelcontextprotocol/serverInfo")[0]);
    assert!(catch_unwind(|| drop(Output::default().meta("a", &1).meta("a", &2))).is_err());
}
