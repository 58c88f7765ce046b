//! `read_config`: what it shows, and what it never does.

mod common;

use common::*;
use serde_json::json;
use std::fs;
use std::os::unix::fs::symlink;
use std::process::Command;

/// A server that may read `allowed`, beside which lies `allowed-not/outside`.
struct Tree {
    ops: Ops,
    root: String,
    _scratch: tempfile::TempDir,
}

impl Tree {
    fn new() -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let root = format!("{}/allowed", scratch.path().canonicalize().unwrap().display());
        fs::create_dir_all(format!("{root}/sites")).unwrap();
        fs::create_dir(format!("{root}-not")).unwrap();
        fs::write(format!("{root}-not/outside"), "hunter2").unwrap();
        Self { ops: Ops::start(&["--allow-config", &format!("{root}/")]), root, _scratch: scratch }
    }

    /// Writes a file, and gives its path.
    fn write(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        let path = format!("{}/{name}", self.root);
        fs::write(&path, content).unwrap();
        path
    }

    fn refusal(&mut self, path: &str) -> String {
        let refusal = self.ops.refusal("read_config", json!({"path": path}));
        assert!(!refusal.contains("hunter2"));
        refusal
    }
}

#[test]
fn a_file_has_numbered_masked_lines_and_a_directory_has_names() {
    let mut tree = Tree::new();
    let content = b"\xef\xbb\xbflisten 80;\r\n\r\n\tpassword = hunter2\r\n# caf\xe9 \x1b[0m\nlast";
    let path = tree.write("sites/a.conf", content);
    let link = format!("{}/enabled", tree.root);
    symlink("sites/a.conf", &link).unwrap();

    let file = tree.ops.call("read_config", json!({"path": link, "from_line": 0}));
    let lines =
        ["1: listen 80;", "2: ", "3: \tpassword = ***", "4: # caf\u{fffd} \\u{1b}[0m", "5: last"];
    assert_eq!(pick(&file, "path lines total note"), json!([path, lines, 5, null]));
    for unseen in ["byte order mark", "CRLF", "no line end"] {
        assert_mentions(&file["warnings"], unseen);
    }
    let clean = tree.write("sites/b.conf", "listen 80;\n");
    assert_eq!(tree.ops.call("read_config", json!({"path": clean}))["warnings"], json!([]));
    let directory = tree.ops.call("read_config", json!({"path": tree.root}));
    assert_eq!(directory["entries"], json!(["enabled -> sites/a.conf", "sites/"]));
}

#[test]
fn a_job_that_cron_skips_for_its_name_has_a_warning() {
    let mut tree = Tree::new();
    fs::create_dir(format!("{}/cron.d", tree.root)).unwrap();
    for (name, is_skipped) in [("cron.d/a.cron", true), ("cron.d/a-b_1", false), ("a.cron", false)]
    {
        let path = tree.write(name, "* * * * * root true\n");
        let file = tree.ops.call("read_config", json!({"path": path}));
        assert_eq!(file["warnings"].to_string().contains("cron skips"), is_skipped, "{name}");
    }
}

#[test]
fn a_long_file_is_read_in_pages_that_lose_no_line() {
    let mut tree = Tree::new();
    let path = tree.write("long", "option \"value\";\n".repeat(3_000));
    let mut next = 1;
    while next <= 3_000 {
        let page = tree.ops.call("read_config", json!({"path": path, "from_line": next}));
        assert_eq!(page["lines"][0], format!("{next}: option \"value\";"));
        next += page["lines"].as_array().unwrap().len();
        let note = (next <= 3_000).then(|| format!("there is more; give from_line {next}"));
        assert_eq!(page["note"], json!(note));
    }
    let past = tree.ops.call("read_config", json!({"path": path, "from_line": u32::MAX}));
    assert_mentions(&past["note"], "past the end");
}

#[test]
fn no_spelling_or_link_leads_outside() {
    let mut tree = Tree::new();
    let root = tree.root.clone();
    symlink("../allowed-not", format!("{root}/door")).unwrap();
    output_of(Command::new("mkfifo").arg(format!("{root}/fifo")));
    for (path, why) in [
        (format!("{root}-not/outside"), "--allow-config"),
        (format!("{root}-not/absent"), "--allow-config"),
        (format!("{root}/../allowed-not/outside"), "no `..`"),
        (format!("{root}/door/outside"), "leads out"),
        (format!("{root}//./door/"), "leads out"),
        (format!("/proc/self/root{root}-not/outside"), "--allow-config"),
        (format!("{root}/fifo"), "neither a file nor a directory"),
        (format!("{root}/absent"), "No such file"),
        (String::new(), "absolute path"),
    ] {
        assert_mentions(tree.refusal(&path), why);
    }
    let mut everything = Ops::start(&["--allow-config", "/"]);
    assert_mentions(
        everything.refusal("read_config", json!({"path": "/proc/self/cmdline"})),
        "never read",
    );
}

#[test]
fn a_private_key_is_never_shown_by_any_name() {
    let mut tree = Tree::new();
    let armour = |kind: &str| format!("cert\n-----BEGIN {kind}-----\nhunter2\n").into_bytes();
    for (name, content, why) in [
        ("site.pem", armour("EC PRIVATE KEY"), "private key"),
        ("notes", armour("PGP PRIVATE KEY BLOCK"), "private key"),
        ("kube.yaml", b"client-key-data: LS0tLS1CRUdJTiBhunter2".to_vec(), "private key"),
        ("site.der", b"\x30\x82\x01\x02\x00hunter2".to_vec(), "not text"),
        ("privatekey", b"hunter2=".to_vec(), "its name"),
        ("wg0.KEY.bak", b"hunter2=".to_vec(), "its name"),
        ("shadow-", b"root:hunter2".to_vec(), "its name"),
        ("large", b"hunter2\n".repeat(200_000), "over 1 MiB"),
    ] {
        let (path, alias) = (tree.write(name, content), format!("{}/sites/{name}.conf", tree.root));
        symlink(&path, &alias).unwrap();
        assert_mentions(tree.refusal(&path), why);
        assert_mentions(tree.refusal(&alias), why);
    }
    let path = tree.write("wg0.conf", "[Interface]\nPrivateKey = hunter2=\n");
    assert_eq!(
        tree.ops.call("read_config", json!({"path": path}))["lines"][1],
        "2: PrivateKey = ***"
    );
}

#[test]
#[ignore = "needs root"]
fn an_allowed_path_is_followed_only_through_roots_own_links() {
    let tree = Tree::new();
    let link = format!("{}/app.conf", tree.root);
    symlink("../allowed-not/outside", &link).unwrap();
    let mut ops = Ops::start(&["--allow-config", &link]);
    assert_eq!(ops.call("read_config", json!({"path": link}))["lines"], json!(["1: hunter2"]));
    std::os::unix::fs::lchown(&link, Some(4242), None).unwrap();
    assert_mentions(
        ops.refusal("read_config", json!({"path": link})),
        "another account's symbolic link",
    );
}
