//! The built program against `examples/mock_server`, which `cargo test` builds beside it.

mod call;
#[cfg(unix)]
mod configs;
mod findings;
#[cfg(unix)]
mod processes;
#[cfg(unix)]
mod setup;
mod usage;

use std::collections::BTreeSet;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use serde_json::Value;

const CHECK: &str = env!("CARGO_BIN_EXE_mcplet-check");
const TRANSPORTS: [&str; 2] = ["stdio", "http"];

fn mock_program() -> String {
    let name = format!("examples/mock_server{}", std::env::consts::EXE_SUFFIX);
    let path = Path::new(CHECK).with_file_name(name);
    assert!(path.exists(), "run `cargo build -p mcplet-check --examples` first");
    path.to_str().unwrap().into()
}

/// A mock server, and the words that name it on the command line.
struct Mock {
    target: Vec<String>,
    listener: Option<Child>,
}

impl Mock {
    fn new(transport: &str, edits: &Value) -> Mock {
        if transport == "stdio" {
            return Mock {
                target: vec!["--".into(), mock_program(), edits.to_string()],
                listener: None,
            };
        }
        let mut command = Command::new(mock_program());
        command
            .args(["--http", "127.0.0.1:0", &edits.to_string()])
            .stdout(Stdio::piped())
            .stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let url = BufReader::new(child.stdout.take().unwrap()).lines().next();
        Mock { listener: Some(child), target: vec![url.unwrap().unwrap()] }
    }

    fn run(&self, options: &[&str]) -> Run {
        let target: Vec<&str> = self.target.iter().map(String::as_str).collect();
        run(&[options, &target].concat())
    }
}

impl Drop for Mock {
    fn drop(&mut self) {
        if let Some(child) = &mut self.listener {
            child.kill().and_then(|()| child.wait()).unwrap();
        }
    }
}

#[derive(Debug)]
struct Run {
    status: i32,
    out: String,
    err: String,
}

impl Run {
    fn json(&self) -> Value {
        serde_json::from_str(&self.out).unwrap_or_else(|_| panic!("not JSON: {self:?}"))
    }

    /// Whether the findings have just the ids that `case` names, and each line of its `seen`.
    fn has_findings(&self, findings: &[Value], case: &Value) -> bool {
        let ids: BTreeSet<_> =
            findings.iter().filter_map(|finding| finding["id"].as_str()).collect();
        let wanted =
            ["fault", "advice", "also"].iter().filter_map(|key| case[key].as_str()).collect();
        let shows = |line: &str| {
            let mut sightings =
                findings.iter().flat_map(|finding| finding["seen"].as_array().unwrap());
            sightings.any(|seen| seen.as_str().unwrap().contains(line))
        };
        let is_fault = case.get("fault").is_some();
        ids == wanted
            && case["seen"].as_str().unwrap_or_default().lines().all(shows)
            && self.status == i32::from(is_fault)
            && self.json()["ok"] == !is_fault
    }

    #[track_caller]
    fn ends(&self, status: i32, words: &str) {
        let said = self.out.contains(words) || self.err.contains(words);
        assert!(self.status == status && said, "wanted {status} and {words:?}: {self:#?}");
    }
}

/// The checker, with no variables but these and a home directory that is not the real one.
fn checker(home: &Path) -> Command {
    let mut command = Command::new(CHECK);
    let kept = std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "SYSTEMROOT");
    command
        .env_clear()
        .envs(kept)
        .env("HOME", home)
        .env("USERPROFILE", home)
        .env("MOCK_NEEDS", "1");
    command.stdin(Stdio::null());
    command
}

fn run(args: &[&str]) -> Run {
    finish(checker(&scratch("no-home")).args(args))
}

fn finish(command: &mut Command) -> Run {
    let output = command.output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    Run {
        status: output.status.code().unwrap(),
        out: text(output.stdout),
        err: text(output.stderr),
    }
}

/// A path for a file of the test's own, which does not exist yet.
fn scratch(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("check-{name}"));
    let _ = std::fs::remove_file(&path);
    path
}
