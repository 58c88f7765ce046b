//! Resources, and matching URIs against templates.

use mcplet::testing::Client;
use mcplet::{Contents, Error, Result, Server, resource};
use serde_json::json;

use crate::check::{check, error, parse};
use crate::peer::{REVISIONS, modes};

#[test]
fn resources_and_templates_are_listed_apart_and_read_in_every_revision() {
    for mode in modes(&REVISIONS) {
        let mut peer = mode.fixture();
        check(
            &peer.request("resources/list", json!({}))["result"]["resources"],
            json!([
                {"uri": "doc://readme", "name": "readme", "title": "Read me", "description": "What this is.",
                    "mimeType": "text/markdown", "size": 4, "annotations": {"priority": 0.25}, "icons": [{}]},
                {"uri": "doc://logo", "title": null, "size": null},
                {"uri": "doc://diary"},
            ]),
        );
        let templates = peer.request("resources/templates/list", json!({}));
        assert_eq!(
            templates["result"]["resourceTemplates"],
            json!([{"name": "note", "uriTemplate": "notes://{id}"}])
        );

        for (contents, cache) in [
            (
                json!({"uri": "doc://readme", "mimeType": "text/markdown", "text": "# Hi"}),
                (90_000, "public"),
            ),
            (
                json!({"uri": "doc://logo", "mimeType": "image/png", "blob": "UE5HIQ=="}),
                (0, "private"),
            ),
            (json!({"uri": "notes://7", "text": "note 7"}), (0, "private")),
        ] {
            let result =
                peer.request("resources/read", json!({"uri": contents["uri"]}))["result"].take();
            assert_eq!(result["contents"], json!([contents]));
            let (ttl, scope) = mode.is_modern().then_some(cache).unzip();
            check(&result, json!({"ttlMs": ttl, "cacheScope": scope}));
        }
        let code = if mode.is_modern() { -32602 } else { -32002 };
        for uri in ["doc://nothing", "notes://100", "doc://spare"] {
            let reply = peer.request("resources/read", json!({"uri": uri}));
            check(&reply, json!({"error": {"code": code, "data": {"uri": uri}}}));
        }
    }
}

#[resource("t://users/{name}/posts/{number}.txt")]
async fn post(name: &str, number: u8) -> String {
    json!([name, number]).to_string()
}

#[resource("t://users/me/posts/0.txt")]
async fn exact() -> &'static str {
    r#""exact""#
}

#[resource("t://files/{+path}")]
async fn file(path: &str) -> Contents {
    Contents::json(&vec![path])
}

#[resource("t://search/{kind}{?q,limit}")]
async fn search(kind: &str, q: Option<&str>, #[arg(default = 10)] limit: u8) -> String {
    json!([kind, q, limit]).to_string()
}

#[resource("t://folder", mime_type = "text/plain")]
fn folder() -> Vec<Contents> {
    vec![Contents::text("a").uri("t://folder/a"), Contents::bytes([0]).mime_type("a/b")]
}

#[resource("t://broken")]
fn broken() -> Result<String> {
    Err("disk on fire".into())
}

#[resource("t://gone")]
fn gone() -> Result<String> {
    Err(Error::not_found("it was deleted"))
}

static SERVER: Server = Server::new("resources", "1").resources(&[
    post::RESOURCE,
    exact::RESOURCE,
    file::RESOURCE,
    search::RESOURCE,
    folder::RESOURCE,
    broken::RESOURCE,
    gone::RESOURCE,
]);

#[test]
fn a_uri_gives_its_template_decoded_and_typed_values() {
    let mut client = Client::new(&SERVER);
    for (uri, expected) in [
        ("t://users/ann/posts/7.txt", json!(["ann", 7])),
        ("t://users/%C3%a9%20+%22/posts/7.txt", json!(["é +\"", 7])),
        ("t://users/me/posts/0.txt", json!("exact")),
        ("t://files/a/b..c/d.txt", json!(["a/b..c/d.txt"])),
        ("t://files/%252e%252e", json!(["%2e%2e"])),
        ("t://search/all", json!(["all", null, 10])),
        ("t://search/all?limit=2&other=1&q=a%26b", json!(["all", "a&b", 2])),
        ("t://search/all?q=", json!(["all", "", 10])),
        ("t://search/all?q=a/b", json!(["all", "a/b", 10])),
    ] {
        assert_eq!(parse(client.read(uri).text()), expected, "{uri}");
    }
}

#[test]
fn a_uri_that_does_not_fit_or_would_climb_out_of_a_folder_is_not_found() {
    let mut client = Client::new(&SERVER);
    for uri in [
        "t://users//posts/7.txt",
        "t://users/a/b/posts/7.txt",
        "t://users/ann/posts/7.txt/",
        "t://users/ann/posts/7.txt?x",
        "t://users/../posts/7.txt",
        "t://files/",
        "t://files/../secret",
        "t://files/a/%2e%2E/%2e%2e/secret",
        "t://files/a%2f..%2fb",
        "t://files/a%5c..%5cb",
        "t://files//etc",
        "t://files/%2Fetc",
        "t://files/a%00",
        "t://files/%ff",
        "t://files/%4",
        "t://files/%zz",
        "",
    ] {
        check(&parse(client.read(uri)), json!({"error": {"code": -32602, "data": {"uri": uri}}}));
    }
}

#[test]
fn a_failed_read_says_whose_fault_it_is() {
    let mut client = Client::new(&SERVER).revision("2025-11-25");
    for (uri, expected) in [
        ("t://users/ann/posts/256.txt", error(-32602, "*`number` takes an integer from 0 to 255*")),
        ("t://search/all?q=a&q=b", error(-32602, "*`q` stands twice")),
        ("t://search/all?q=/etc", error(-32002, "*may not start with a slash*")),
        ("t://files/a/../b", error(-32002, "*a `..` segment*")),
        ("t://nowhere/../b", error(-32002, "*no such resource")),
        ("t://broken", error(-32603, "disk on fire")),
        ("t://gone", error(-32002, "*it was deleted")),
    ] {
        check(&parse(client.read(uri)), expected);
    }
}

#[test]
fn a_read_may_hold_several_contents_each_with_its_own_uri_and_type() {
    assert_eq!(
        parse(Client::new(&SERVER).read("t://folder"))["result"]["contents"],
        json!([
            {"uri": "t://folder/a", "mimeType": "text/plain", "text": "a"},
            {"uri": "t://folder", "mimeType": "a/b", "blob": "AA=="},
        ])
    );
}

fn random_text(random: &mut fastrand::Rng, pieces: &[&str]) -> String {
    (0..random.usize(1..7)).map(|_| pieces[random.usize(..pieces.len())]).collect()
}

fn is_safe(value: &str) -> bool {
    let climbs = value.split(['/', '\\']).any(|segment| segment == "..");
    !climbs && !value.starts_with(['/', '\\']) && !value.contains('\0')
}

#[test]
fn an_expanded_template_gives_back_exactly_the_safe_values() {
    let pieces = [
        "a", ".", "..", "/", "\\", "%", "?", "#", "&", "=", " ", "\"", "é", "😀", "\0", "/posts/",
        "{",
    ];
    let encode = |value: &str| -> String {
        let plain = |byte: u8| byte.is_ascii_alphanumeric() || byte == b'.';
        value
            .bytes()
            .map(|it| if plain(it) { char::from(it).into() } else { format!("%{it:02X}") })
            .collect()
    };
    let (mut random, mut client) = (fastrand::Rng::with_seed(6570), Client::new(&SERVER));
    for _ in 0..1000 {
        let (value, number) = (random_text(&mut random, &pieces), random.u8(..));
        for (uri, expected) in [
            (format!("t://users/{}/posts/{number}.txt", encode(&value)), json!([value, number])),
            (format!("t://files/{}", encode(&value).replace("%2F", "/")), json!([value])),
            (
                format!("t://search/k?limit={number}&q={}", encode(&value)),
                json!(["k", value, number]),
            ),
        ] {
            let response = client.read(&uri);
            let read = (!response.is_error()).then(|| parse(response.text()));
            assert_eq!(read, is_safe(&value).then_some(expected), "{uri}");
        }
    }
}

#[test]
fn no_uri_gives_a_path_that_climbs() {
    let pieces = ["a", ".", "%2e", "/", "%2F", "%5c", "\\", "%", "%00", "2e", "é", "?"];
    let (mut random, mut client) = (fastrand::Rng::with_seed(3986), Client::new(&SERVER));
    let mut served = 0;
    for _ in 0..3000 {
        let uri = format!("t://files/{}", random_text(&mut random, &pieces));
        let response = client.read(&uri);
        if response.error_code() != Some(-32602) {
            assert!(is_safe(parse(response.text())[0].as_str().unwrap()), "{uri}");
            served += 1;
        }
    }
    assert!(served > 300, "only {served} were served");
}

#[test]
fn a_resource_that_only_some_may_read_is_never_cached_for_all() {
    const MINUTE: mcplet::Cache = mcplet::Cache::public(std::time::Duration::from_secs(60));
    #[resource("doc://scoped", cache = MINUTE, scopes = &["pay"])]
    fn scoped() -> &'static str {
        ""
    }
    #[resource("doc://hidden", cache = MINUTE, visible = |_| true)]
    fn hidden() -> &'static str {
        ""
    }
    static GUARDED: Server =
        Server::new("guarded", "1").resources(&[scoped::RESOURCE, hidden::RESOURCE]);
    for uri in ["doc://scoped", "doc://hidden"] {
        let reply = parse(Client::new(&GUARDED).read(uri));
        check(&reply["result"], json!({"ttlMs": 60_000, "cacheScope": "private"}));
    }
}
