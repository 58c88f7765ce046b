//! Fields that are skipped or renamed, and strings that a parser checks.

use std::net::IpAddr;
use std::sync::Mutex;

use mcplet::testing::Client;
use mcplet::{FromJson, Output, Parsed, Schema, Server, tool};
use serde::Serialize;
use serde_json::{Value, json};

use crate::check::{ask, check, failure, parse, text};

#[derive(Schema, Serialize, Debug, Default, PartialEq)]
#[serde(rename_all = "kebab-case")]
#[arg(rename_all = "kebab-case")]
enum Role {
    #[default]
    ReadOnly,
    #[arg(alias = "root")]
    Admin,
}

#[derive(Schema, Serialize, Debug, Default)]
#[serde(rename_all = "camelCase")]
#[arg(rename_all = "camelCase")]
struct User {
    #[serde(skip_serializing)]
    #[arg(save_only)]
    password_hash: String,
    user_name: String,
    #[serde(skip)]
    #[arg(skip)]
    session: Mutex<String>,
    #[serde(rename = "type")]
    #[arg(name = "type", alias = "kind")]
    role: Role,
    #[serde(skip_serializing_if = "Option::is_none")]
    email: Option<String>,
    #[serde(skip_serializing)]
    #[arg(send, default = 0)]
    visits: u32,
}

fn ada() -> User {
    let (password_hash, session) = ("secret hash".into(), Mutex::new("secret session".into()));
    User { password_hash, session, user_name: "ada".into(), ..User::default() }
}

#[tool]
fn users() -> Vec<User> {
    vec![ada()]
}

#[tool]
fn by_hand() -> Output {
    Output::structured(&ada()).meta("user", &ada())
}

#[tool]
fn add(user: User) -> String {
    format!("{:?} {:?}", user.password_hash, user.session.lock().unwrap())
}

#[tool]
fn ping(
    #[arg(default = "::1")] to: Parsed<IpAddr>,
    via: Option<Vec<Parsed<IpAddr>>>,
) -> Parsed<IpAddr> {
    via.and_then(|via| via.first().copied()).unwrap_or(to)
}

static SERVER: Server =
    Server::new("hidden", "1").tools(&[users::TOOL, by_hand::TOOL, add::TOOL, ping::TOOL]);

fn call(tool: &str, arguments: Value) -> Value {
    parse(Client::new(&SERVER).call(tool, &arguments.to_string()))
}

#[test]
fn a_hidden_field_is_in_no_schema_and_no_result() {
    let list = ask(&mut Client::new(&SERVER), "tools/list", json!({}));
    for reply in [list, call("users", json!({})), call("by_hand", json!({}))] {
        let reply = reply.to_string();
        assert!(reply.contains("userName"), "{reply}");
        assert!(["secret", "password", "session"].iter().all(|it| !reply.contains(it)), "{reply}");
    }
    assert_eq!(
        call("users", json!({}))["result"]["structuredContent"],
        json!({"result": [{"userName": "ada", "type": "read-only", "visits": 0}]})
    );
}

#[test]
fn a_client_can_set_no_hidden_field_and_use_no_former_name() {
    let user = json!({"userName": "ada", "type": "admin"});
    check(&call("add", json!({"user": user})), text(r#""" """#));
    for key in ["passwordHash", "password_hash", "session", "user_name", "kind"] {
        let mut user = user.clone();
        user[key] = json!("x");
        let refusal = format!("*`user.{key}` is not a known key; the keys are `userName`*");
        check(&call("add", json!({"user": user})), failure(&refusal));
    }
    let root = json!({"user": {"userName": "ada", "type": "root"}});
    check(&call("add", root), failure("*`user.type` takes one of*"));
}

#[test]
fn a_save_only_field_is_saved_and_a_skipped_one_is_not() {
    let saved = ada().to_json().unwrap();
    let expected =
        r#"{"userName":"ada","type":"read-only","visits":0,"passwordHash":"secret hash"}"#;
    assert_eq!(saved, expected);
    assert_eq!(User::from_json(&saved).unwrap().password_hash, "secret hash");
    assert_eq!(User::from_json(r#"{"userName":"a","type":"admin"}"#).unwrap().password_hash, "");
}

#[test]
fn what_was_saved_before_a_field_was_renamed_or_skipped_is_read() {
    let old = r#"{"password_hash":"h","user_name":"ada","session":"s","role":"read_only"}"#;
    let user = User::from_json(old).unwrap();
    assert_eq!((&*user.password_hash, &*user.user_name, user.role), ("h", "ada", Role::ReadOnly));
    assert_eq!(User::from_json(r#"{"userName":"a","kind":"root"}"#).unwrap().role, Role::Admin);
    let both = User::from_json(r#"{"userName":"a","user_name":"b","type":"admin"}"#);
    assert_eq!(both.unwrap_err().message(), "`user_name` stands twice");
}

#[test]
fn a_parsed_string_is_checked_by_its_type() {
    check(&call("ping", json!({"to": "10.0.0.1"})), text("10.0.0.1"));
    check(&call("ping", json!({"to": ""})), text("::1"));
    check(&call("ping", json!({"to": 1})), failure("*`to` takes a string; got 1"));
    check(
        &call("ping", json!({"via": ["::2", "10.0.0"]})),
        failure(r#"*`via[1]` is not valid: invalid IP address syntax; got "10.0.0""#),
    );
    check(
        &ask(&mut Client::new(&SERVER), "tools/list", json!({}))["result"]["tools"][3],
        json!({"outputSchema": null, "inputSchema": {"properties": {"to": {"type": "string", "default": "::1"}}}}),
    );
}
