//! Prompts, and completing the arguments of prompts and templates.

use mcplet::testing::Client;
use mcplet::{Call, Result, Schema, Server, prompt, resource};
use serde_json::{Value, json};

use crate::check::{ask, check, error, parse};
use crate::peer::{REVISIONS, everywhere};

#[test]
fn a_prompt_is_listed_got_and_completed_on_each_transport() {
    for mode in everywhere() {
        let mut peer = mode.fixture();
        check(
            &peer.request("prompts/list", json!({}))["result"]["prompts"],
            json!([
                {"name": "review", "title": "Review", "description": "Review some code.", "icons": [{}], "arguments": [
                    {"name": "code", "description": "What to review.", "required": true},
                    {"name": "tone", "title": "Tone", "required": false},
                ]},
                {"name": "greet", "arguments": []},
            ]),
        );
        let reply = peer.request(
            "prompts/get",
            json!({"name": "review", "arguments": {"code": "x", "tone": "grim"}}),
        );
        assert_eq!(
            reply["result"]["messages"][0],
            json!({"role": "assistant", "content": {"type": "text", "text": "x, Grim"}})
        );
        let params = json!({"ref": {"type": "ref/prompt", "name": "review"}, "argument": {"name": "tone", "value": "gr"}});
        check(
            &peer.request("completion/complete", params)["result"],
            json!({"completion": {"values": ["grim"]}}),
        );
    }
}

#[derive(Schema, Debug)]
enum Season {
    Spring,
    Summer,
    Winter,
}

/// As many values as the number that was typed, each naming the season chosen so far.
fn cities(call: &Call, typed: &str) -> Result<Vec<String>> {
    let season = call.arguments().get("season").and_then(|it| it.as_str());
    Ok((0..typed.parse()?)
        .map(|at: u32| format!("{at} {}", season.as_deref().unwrap_or("-")))
        .collect())
}

#[prompt]
fn trip(
    #[arg(complete = cities)] city: &str,
    season: Option<Season>,
    #[arg(default = 2, max = 30)] days: u8,
    cheap: Option<bool>,
) -> Result<String> {
    if city.is_empty() {
        Err("no map".into())
    } else {
        Ok(format!("{city} {season:?} {days} {cheap:?}"))
    }
}

#[resource("map://{city}/{season}")]
fn map(#[arg(complete = cities)] city: &str, season: Season) -> String {
    format!("{city} {season:?}")
}

static SERVER: Server =
    Server::new("prompts", "1").prompts(&[trip::PROMPT]).resources(&[map::RESOURCE]);

#[test]
fn a_prompts_strings_become_their_types_or_a_protocol_error() {
    let says = |text: &str| json!({"result": {"messages": [{"role": "user", "content": {"type": "text", "text": text}}]}});
    for revision in REVISIONS {
        let mut client = Client::new(&SERVER).revision(revision);
        for (arguments, expected) in [
            (json!({"city": "5"}), says("5 None 2 None")),
            (
                json!({"city": "Oslo", "season": "winter", "days": "7", "cheap": "true"}),
                says("Oslo Some(Winter) 7 Some(true)"),
            ),
            (json!({}), error(-32602, "*`city` is missing*")),
            (
                json!({"city": "Oslo", "days": "31"}),
                error(-32602, "*`days` takes an integer from 0 to 30*"),
            ),
            (json!({"city": ""}), error(-32603, "no map")),
        ] {
            check(&parse(client.prompt("trip", &arguments.to_string())), expected);
        }
        check(&parse(client.prompt("trap", "{}")), error(-32602, "*no prompt named `trap`"));
    }
}

#[test]
fn arguments_are_completed_from_their_function_or_their_type() {
    let values =
        |values: Value| json!({"result": {"completion": {"values": values, "hasMore": false}}});
    let hundred: Vec<_> = (0..100).map(|at| format!("{at} winter")).collect();
    let mut client = Client::new(&SERVER);
    for reference in [
        json!({"type": "ref/prompt", "name": "trip"}),
        json!({"type": "ref/resource", "uri": "map://{city}/{season}"}),
    ] {
        for (name, value, expected) in [
            ("season", "", values(json!(["spring", "summer", "winter"]))),
            ("season", "S", values(json!(["spring", "summer"]))),
            ("season", "é", values(json!([]))),
            ("unknown", "", values(json!([]))),
            ("city", "2", values(json!(["0 winter", "1 winter"]))),
            (
                "city",
                "101",
                json!({"result": {"completion": {"values": hundred, "total": 101, "hasMore": true}}}),
            ),
            ("city", "x", error(-32603, "invalid digit*")),
        ] {
            let params = json!({"ref": reference, "argument": {"name": name, "value": value}, "context": {"arguments": {"season": "winter"}}});
            check(&ask(&mut client, "completion/complete", params), expected);
        }
    }
    let argument = json!({"name": "cheap", "value": "t"});
    for (params, expected) in [
        (
            json!({"ref": {"type": "ref/prompt", "name": "trip"}, "argument": argument}),
            values(json!(["true"])),
        ),
        (
            json!({"ref": {"type": "ref/prompt", "name": "trap"}, "argument": argument}),
            error(-32602, "*`trap`*"),
        ),
        (
            json!({"ref": {"type": "ref/tool", "name": "trip"}, "argument": argument}),
            error(-32602, "*`ref.type`*"),
        ),
        (
            json!({"ref": {"type": "ref/prompt", "name": "trip"}}),
            error(-32602, "*`argument.name`*"),
        ),
    ] {
        check(&ask(&mut client, "completion/complete", params), expected);
    }
}

#[test]
fn the_arguments_chosen_before_a_completion_must_be_an_object() {
    let params = json!({
        "ref": {"type": "ref/prompt", "name": "trip"},
        "argument": {"name": "season", "value": ""},
        "context": {"arguments": 5},
    });
    let reply = ask(&mut Client::new(&SERVER), "completion/complete", params);
    check(&reply, error(-32602, "`context.arguments` must be an object"));
}
