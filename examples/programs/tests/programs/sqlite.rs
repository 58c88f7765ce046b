//! `example-sqlite`.

use serde_json::{Value, json};

use crate::check::{check, each, error, failure, structured, text};
use crate::peer::{LEGACY, MODERN, Mode, Peer, everywhere, stdio};
use crate::program;
use crate::support::TempFile;

fn start(mode: Mode) -> (Peer, TempFile) {
    let (file, mut command) = (TempFile::new(""), program(env!("CARGO_BIN_EXE_example-sqlite")));
    let mut peer = mode.start(command.arg("--database").arg(&file.0));
    check(&run(&mut peer, "execute", "CREATE TABLE notes (text)"), text("rows changed: 0"));
    (peer, file)
}

fn run(peer: &mut Peer, tool: &str, sql: &str) -> Value {
    peer.call(tool, json!({"sql": sql}))
}

#[test]
fn a_write_runs_only_once_it_is_confirmed() {
    for mode in everywhere() {
        let (mut peer, _file) = start(mode);
        let insert = "INSERT INTO notes VALUES ('é'), (1.5), (NULL) RETURNING text";
        check(&run(&mut peer, "execute", insert), text("rows changed: 3"));
        check(&peer.questions[1], json!({"params": {"message": "*INSERT INTO notes*"}}));
        peer.answer = Box::new(|_| json!({"action": "decline"}));
        check(&run(&mut peer, "execute", "DELETE FROM notes"), failure("*"));
        let rows = json!({"columns": ["text"], "rows": [["é"], [1.5], [null]], "truncated": false});
        check(&run(&mut peer, "query", "SELECT * FROM notes"), structured(rows));
    }
}

#[test]
fn a_query_changes_nothing_and_reaches_no_other_file() {
    let ((mut peer, file), other) = (start(stdio(MODERN)), TempFile::new(""));
    let (before, path) = (std::fs::read(&file.0).unwrap(), other.0.display());
    for sql in [
        "DROP TABLE notes",
        "SELECT 1; DROP TABLE notes",
        "PRAGMA user_version = 7",
        &format!("ATTACH '{path}' AS other"),
        &format!("VACUUM INTO '{path}'"),
    ] {
        check(&run(&mut peer, "query", sql), failure("*"));
    }
    assert_eq!(std::fs::read(&file.0).unwrap(), before);
    assert_eq!(std::fs::read(&other.0).unwrap(), b"");
    let endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT i FROM n";
    check(&run(&mut peer, "query", endless), structured(json!({"truncated": true})));
}

#[test]
fn the_resources_are_the_tables_that_exist_now() {
    let (mut peer, _file) = start(stdio(LEGACY));
    check(&peer.notice(), json!({"method": "notifications/resources/list_changed"}));
    run(&mut peer, "execute", r#"CREATE TABLE "my / list" (id INTEGER PRIMARY KEY AUTOINCREMENT)"#);
    let mut uris =
        || each(&peer.request("resources/list", json!({}))["result"]["resources"], "uri");
    assert_eq!(uris(), json!(["db://table/my%20%2F%20list", "db://table/notes"]));

    run(&mut peer, "execute", "DROP TABLE notes");
    let listed = peer.request("resources/list", json!({}));
    check(&listed, json!({"result": {"resources": [{"name": "my / list"}]}}));
    let read =
        peer.request("resources/read", json!({"uri": listed["result"]["resources"][0]["uri"]}));
    check(&read, json!({"result": {"contents": [{"text": "CREATE TABLE \"my / list\"*"}]}}));
    check(&peer.request("resources/read", json!({"uri": "db://table/notes"})), error(-32002, "*"));
}
