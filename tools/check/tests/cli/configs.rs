//! Each file in `configs.json` gets just its finding, and its servers start as its client starts them.
//!
//! A case has the `lines` of a `file` below the home directory, and what each recording mock
//! `starts` with; a variable that is `null` must be absent. `interop/configs.py` gives the same
//! files to the real clients, which start nothing from one that is not `loaded`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;

use serde_json::{Value, json};

use crate::{Run, checker, finish, mock_program, scratch};

/// A home directory of the test's own, with a project in it.
pub struct Home(pub PathBuf);

impl Home {
    pub fn new(name: &str) -> Home {
        let path = scratch(&format!("home-{name}"));
        let _ = fs::remove_dir_all(&path);
        fs::create_dir_all(path.join("project/sub")).unwrap();
        let home = Home(path.canonicalize().unwrap());
        symlink(mock_program(), home.0.join("mock")).unwrap();
        home.write("project/.env", "FROM_FILE=a b\n");
        home
    }

    fn fill_in(&self, text: &str) -> String {
        text.replace("@MOCK@", "@HOME@/mock").replace("@HOME@", self.0.to_str().unwrap())
    }

    pub fn write(&self, file: &str, text: &str) -> String {
        let path = self.0.join(file);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, self.fill_in(text)).unwrap();
        path.to_str().unwrap().into()
    }

    pub fn run(&self, args: &[&str]) -> Run {
        let shell = [("PLAIN", "plain"), ("EMPTY", ""), ("MY_TOKEN", "t0ken-of-the-shell")];
        let mut command = checker(&self.0);
        command.envs(shell).env("PATH", self.fill_in("@HOME@:/usr/bin:/bin"));
        finish(command.current_dir(self.0.join("project")).args(args))
    }

    /// The names that the recording mocks were started with.
    pub fn started(&self) -> Vec<String> {
        let files = fs::read_dir(self.0.join("started")).into_iter().flatten();
        let mut names: Vec<_> =
            files.map(|file| file.unwrap().file_name().into_string().unwrap()).collect();
        names.sort();
        names
    }
}

#[test]
fn each_file_gets_its_own_finding_and_starts_its_servers_as_its_client_would() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../configs.json")).unwrap();
    for case in cases {
        let (home, name) = (Home::new("cases"), &case["name"]);
        let lines: Vec<&str> =
            case["lines"].as_array().unwrap().iter().filter_map(Value::as_str).collect();
        let file = home.write(case["file"].as_str().unwrap(), &lines.join("\n"));
        let run = home.run(&["--json", "--timeout", "120", "--config", &file]);

        let report = run.json();
        let parts =
            ["files", "servers"].into_iter().flat_map(|key| report[key].as_array().unwrap());
        let findings: Vec<Value> =
            parts.flat_map(|part| part["findings"].as_array().unwrap().clone()).collect();
        assert!(run.has_findings(&findings, &case), "{name}: {run:?}");
        assert!(case["loaded"] != false || report["files"][0]["loaded"] == false, "{name}");

        let starts: Value =
            serde_json::from_str(&home.fill_in(&case["starts"].to_string())).unwrap();
        assert_eq!(
            json!(home.started()),
            json!(Vec::from_iter(starts.as_object().unwrap().keys())),
            "{name}"
        );
        for (mock, wanted) in starts.as_object().unwrap() {
            let record = fs::read(home.0.join("started").join(mock)).unwrap();
            let seen: Value = serde_json::from_slice(&record).unwrap();
            for key in ["args", "cwd"].into_iter().filter(|key| wanted.get(key).is_some()) {
                assert_eq!(seen[key], wanted[key], "{name}: {key}");
            }
            for (variable, value) in wanted["env"].as_object().into_iter().flatten() {
                assert_eq!(seen["env"][variable], *value, "{name}: {variable}");
            }
        }
    }
}

/// Each client's file, with one server whose name and argument have accents.
pub fn samples() -> [(&'static str, String); 6] {
    let entry = r#""café": {"command": "@MOCK@", "args": ["--record", "é"]}"#;
    let json = |key| format!("{{\n\"{key}\": {{\n{entry}\n}}\n}}\n");
    let toml = "[mcp_servers.\"café\"]\ncommand = \"@MOCK@\"\nargs = [\"--record\", \"é\"]\n";
    [
        ("project/.mcp.json", json("mcpServers")),
        (".config/Claude/claude_desktop_config.json", json("mcpServers")),
        (".cursor/mcp.json", json("mcpServers")),
        ("project/.vscode/mcp.json", json("servers")),
        (".gemini/settings.json", json("mcpServers")),
        (".codex/config.toml", toml.into()),
    ]
}

#[test]
fn a_file_saved_as_people_do_gives_the_same_tools_or_names_the_cause() {
    let home = Home::new("saved");
    for (file, clean) in samples() {
        let comment = if file.ends_with(".toml") { "# Ours." } else { "// Ours." };
        for (text, cause) in [
            (clean.clone(), None),
            (clean.replace('\n', "\r\n"), None),
            (format!("\u{feff}{clean}"), Some("byte order mark")),
            (format!("{comment}\n{clean}"), Some("a comment")),
            (clean.replace("\"é\"]", "\"é\",]"), Some("a trailing comma")),
        ] {
            let run =
                home.run(&["--json", "--timeout", "120", "--config", &home.write(file, &text)]);
            let (report, server) = (run.json(), &run.json()["servers"][0]);
            assert_eq!(server["name"], "café", "{file}: {run:?}");
            assert_eq!(
                server["revisions"][0]["tools"],
                json!(["echo", "other"]),
                "{file}: {run:?}"
            );
            match report["files"][0]["findings"][0]["seen"][0].as_str() {
                Some(seen) => assert!(cause.is_some_and(|cause| seen.contains(cause)), "{seen}"),
                None => assert_eq!(run.status, 0, "{file}: {run:?}"),
            }
        }
        let empty = home.run(&["--config", &home.write(file, " \n")]);
        empty.ends(if file.contains("gemini") { 1 } else { 2 }, "empty");

        let curly = home.write(file, &clean.replacen('"', "\u{201c}", 1));
        home.run(&["--config", &curly]).ends(1, "a curly quotation mark");

        let path = home.write(file, "");
        let utf16: Vec<u8> =
            format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1: Vec<u8> = clean.chars().map(|letter| letter as u8).collect();
        for bytes in [utf16, latin1] {
            fs::write(&path, bytes).unwrap();
            home.run(&["--config", &path]).ends(1, "not UTF-8");
        }
    }
}

#[test]
fn no_damage_to_a_file_crashes_the_checker_or_prints_a_value() {
    let (home, mut random) = (Home::new("damaged"), fastrand::Rng::with_seed(7));
    let json = r#"{"mcpServers": {"a": {"command": "x", "env": {"K": "hunter22"}, "args": ["${A:-é}"]},
        "b": {"type": "http", "url": "http://u:hunter22@127.0.0.1/$", "headers": {"H": "hunter22"}}}}"#;
    let toml = "[mcp_servers.a]\ncommand = 'x'\nenv = { K = 'hunter22' }\nargs = [\"é\"]\n";
    for round in 0..200 {
        let (file, text) = [("project/.mcp.json", json), (".codex/config.toml", toml)][round % 2];
        let mut letters: Vec<char> = text.chars().collect();
        let marks: Vec<usize> =
            (0..letters.len()).filter(|&at| "{}[]\",'=".contains(letters[at])).collect();
        letters[random.choice(marks).unwrap()] =
            random.choice("{}[]\",:'=$é\\\n ".chars().collect::<Vec<_>>()).unwrap();
        let path = home.write(file, &String::from_iter(&letters));
        let run = home.run(&[]);
        assert!(
            run.status <= 2 && !format!("{run:?}").contains("hunter22"),
            "{}: {run:?}",
            String::from_iter(letters)
        );
        fs::remove_file(path).unwrap();
    }
}
