//! The skills extension, in process. Mistakes that fail the build are tested in macros/src/skill.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use mcplet::testing::Client;
use mcplet::{Limit, Principal, Server, Skill, resource, skill, skills};
use ring::digest::{SHA256, digest};
use serde_json::{Value, json};

const NOTES: Skill = skill!("examples/conformance/skills/release-notes");
const TRIAGE: Skill = skill!("examples/conformance/skills/triage");
const OUTER: Skill = skill!("tests/skills/folders/outer");

#[resource("notes://own")]
fn own() -> &'static str {
    "own"
}

static OPEN: Server = Server::new("open", "1")
    .extensions(&[skills![NOTES, TRIAGE, OUTER]])
    .resources(&[own::RESOURCE]);

fn is_admin(caller: Option<&Principal>) -> bool {
    caller.is_some_and(|caller| caller.name() == "admin")
}

static GUARDED: Server = Server::new("guarded", "1").extensions(&[skills![
    skill!("tests/skills/folders/payroll", scopes = &["pay"]),
    skill!("tests/skills/folders/secret", visible = is_admin),
]]);

const ABOUT_A_SKILL: [(&str, &str); 3] = [
    ("skills/get", "/SKILL.md"),
    ("resources/read", "/SKILL.md"),
    ("resources/directory/read", ""),
];

/// The result, or else the error.
fn ask(client: &mut Client, method: &str, params: Value) -> Value {
    let mut reply: Value =
        serde_json::from_str(client.request(method, &params.to_string()).json().raw()).unwrap();
    let key = if reply["error"].is_null() { "result" } else { "error" };
    reply[key].take()
}

fn each(list: &Value, key: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[key].clone()).collect()
}

fn listed(client: &mut Client) -> Value {
    each(&each(&ask(client, "skills/list", json!({}))["skills"], "frontmatter"), "name")
}

#[test]
fn a_server_with_skills_declares_the_extension_and_resources() {
    let offer = ask(&mut Client::new(&GUARDED), "server/discover", json!({}));
    let extensions = json!({"io.modelcontextprotocol/skills": {"directoryRead": true}});
    assert_eq!(offer["capabilities"]["extensions"], extensions);
    assert_eq!(offer["capabilities"]["resources"], json!({}));
}

#[test]
fn every_listed_file_reads_with_its_size_and_digest() {
    let (mut client, mut read) = (Client::new(&OPEN), 0);
    let list = ask(&mut client, "skills/list", json!({}));
    assert_eq!((&list["ttlMs"], &list["cacheScope"]), (&json!(60_000), &json!("public")));
    for skill in list["skills"].as_array().unwrap() {
        assert_eq!(&ask(&mut client, "skills/get", json!({"uri": skill["uri"]}))["skill"], skill);
        for file in skill["resources"].as_array().unwrap() {
            let reply = ask(&mut client, "resources/read", json!({"uri": file["uri"]}));
            let bytes = match reply["contents"][0]["text"].as_str() {
                Some(text) => text.into(),
                None => STANDARD.decode(reply["contents"][0]["blob"].as_str().unwrap()).unwrap(),
            };
            let hex = digest(&SHA256, &bytes)
                .as_ref()
                .iter()
                .map(|byte| format!("{byte:02x}"))
                .collect::<String>();
            assert_eq!(file["digest"], format!("sha256:{hex}"));
            assert_eq!(file["size"], bytes.len());
            read += 1;
        }
    }
    assert_eq!(read, 11);
    assert_eq!(client.read("notes://own").text(), "own");
}

#[test]
fn a_file_with_a_byte_order_mark_and_crlf_is_served_as_it_is() {
    let mut client = Client::new(&OPEN);
    let text = client.read("skill://triage/SKILL.md").text();
    assert!(text.starts_with("\u{feff}---\r\n"), "{text:?}");
    let skill = ask(&mut client, "skills/get", json!({"uri": "skill://triage/SKILL.md"}));
    let description = "Sort a bug report: who is affected, and how badly.";
    assert_eq!(
        skill["skill"]["frontmatter"],
        json!({"name": "triage", "description": description})
    );
    assert_eq!(TRIAGE.name(), "triage");
    assert!(TRIAGE.instructions().starts_with("Reproduce the fault"));
}

#[test]
fn a_nested_skill_is_listed_and_its_files_belong_to_both() {
    let mut client = Client::new(&OPEN);
    assert_eq!(listed(&mut client), json!(["release-notes", "triage", "outer", "inner"]));
    let mut files = |uri: &str| {
        each(&ask(&mut client, "skills/get", json!({"uri": uri}))["skill"]["resources"], "uri")
    };
    let inner = ["skill://outer/inner/SKILL.md", "skill://outer/inner/NOTES"];
    let own = ["skill://outer/SKILL.md", "skill://outer/a%20b/%7Bx%7D%231.ts"];
    assert_eq!(files(inner[0]), json!(inner));
    assert_eq!(files(own[0]), json!([own, inner].concat()));
}

#[test]
fn a_directory_lists_its_direct_children() {
    let mut client = Client::new(&OPEN);
    let mut read = |uri: &str| {
        ask(&mut client, "resources/directory/read", json!({"uri": uri}))["resources"].take()
    };
    let root = read("skill://outer");
    assert_eq!(each(&root, "name"), json!(["outer", "a b", "inner"]));
    assert_eq!(
        each(&root, "mimeType"),
        json!(["text/markdown", "inode/directory", "inode/directory"])
    );
    assert_eq!(root[0]["description"], "A skill for the tests.");
    assert_eq!(read("skill://outer/"), root);
    let file = json!({"name": "{x}#1.ts", "uri": "skill://outer/a%20b/%7Bx%7D%231.ts", "mimeType": "text/plain", "size": 11});
    assert_eq!(read(root[1]["uri"].as_str().unwrap()), json!([file]));
    assert_eq!(each(&read("skill://release-notes/assets"), "mimeType"), json!(["image/png"]));
}

#[test]
fn what_is_not_a_skill_or_not_a_directory_is_invalid_params() {
    let mut client = Client::new(&OPEN);
    for (method, own) in
        [("skills/get", "skill://outer"), ("resources/directory/read", "skill://outer/SKILL.md")]
    {
        let others = [
            "",
            "skill://",
            "skill://out",
            "skill://outer/in",
            "skill://outer/..",
            "skill://outer/inner/NOTES",
            "notes://own",
        ];
        for uri in others.into_iter().chain([own]).map(Value::from).chain([json!(7), json!(null)]) {
            assert_eq!(
                ask(&mut client, method, json!({"uri": uri}))["code"],
                -32602,
                "{method} {uri}"
            );
        }
    }
}

#[test]
fn both_lists_come_in_pages() {
    static PAGED: Server =
        Server::new("paged", "1").limit(Limit::PageSize, 2).extensions(&[skills![NOTES, OUTER]]);
    let mut client = Client::new(&PAGED);
    for (method, key, last) in [
        ("skills/list", "skills", "skill://outer/inner/SKILL.md"),
        ("resources/directory/read", "resources", "skill://release-notes/templates"),
    ] {
        let mut page = |cursor: &Value| {
            ask(&mut client, method, json!({"uri": "skill://release-notes", "cursor": cursor}))
        };
        let first = page(&Value::Null);
        assert_eq!(first[key].as_array().unwrap().len(), 2);
        let second = page(&first["nextCursor"]);
        assert_eq!(
            (each(&second[key], "uri"), &second["nextCursor"]),
            (json!([last]), &Value::Null)
        );
        assert_eq!(page(&json!("99"))["code"], -32602);
    }
}

#[test]
fn a_hidden_skill_is_refused_in_the_words_for_one_that_never_was() {
    let mut client = Client::new(&GUARDED).principal(Principal::unrestricted("ann"));
    assert_eq!(listed(&mut client), json!(["payroll"]));
    assert_eq!(ask(&mut client, "skills/list", json!({}))["cacheScope"], "private");
    assert!(!ask(&mut client, "resources/list", json!({})).to_string().contains("secret"));
    for (method, path) in ABOUT_A_SKILL {
        let [hidden, absent] = ["secret", "absent"].map(|name| {
            let reply = ask(&mut client, method, json!({"uri": format!("skill://{name}{path}")}));
            reply.to_string().replace(name, "")
        });
        assert!(hidden == absent && hidden.contains("-32602"), "{hidden} {absent}");
    }
    let mut client = client.principal(Principal::unrestricted("admin"));
    assert_eq!(listed(&mut client), json!(["payroll", "secret"]));
}

#[test]
fn a_scoped_skill_is_listed_for_all_and_opens_only_with_the_scope() {
    for (method, path) in ABOUT_A_SKILL.into_iter().chain([("resources/read", "/rates.txt")]) {
        let params = json!({"uri": format!("skill://payroll{path}")});
        let mut client = Client::new(&GUARDED).principal(Principal::new("ann", &["read"]));
        assert_eq!(listed(&mut client), json!(["payroll"]));
        assert_eq!(ask(&mut client, method, params.clone())["code"], 403, "{method}");
        let mut client = client.principal(Principal::new("ann", &["pay"]));
        let result = ask(&mut client, method, params);
        assert!(result["resultType"] == "complete" && result["cacheScope"] != "public", "{result}");
    }
}

#[test]
fn a_skill_is_listed_only_while_all_its_files_are_switched_on() {
    const LATER: Skill = skill!("tests/skills/folders/later", disabled);
    static SERVER: Server = Server::new("switched", "1").extensions(&[skills![LATER]]);
    let mut client = Client::new(&SERVER);
    for file in LATER.files() {
        assert_eq!(listed(&mut client), json!([]));
        SERVER.try_switch(file, true).unwrap();
    }
    assert_eq!(listed(&mut client), json!(["later"]));
}

#[test]
fn a_handshake_client_gets_the_files_as_ordinary_resources() {
    let mut client = Client::new(&OPEN).revision("2025-11-25");
    assert_eq!(ask(&mut client, "skills/list", json!({}))["code"], -32601);
    assert!(client.read("skill://outer/SKILL.md").text().ends_with("Steps.\n"));
}

#[test]
#[should_panic = "two skills are named `triage`"]
fn two_skills_cannot_share_a_name() {
    // `skills!` calls this in a constant, where the panic fails the build.
    mcplet::__private::count_files(&[TRIAGE, NOTES, TRIAGE]);
}
