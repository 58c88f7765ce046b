//! The policy file, as the real program reads it.

mod common;

use common::*;
use serde_json::json;
use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;
use tempfile::NamedTempFile;

const VERSION_1: &str = include_str!("stored/policy-1");

fn with_policy(content: &str) -> (NamedTempFile, Command) {
    let file = NamedTempFile::new().unwrap();
    std::fs::write(&file, content).unwrap();
    let mut command = Command::new(program());
    command.arg("--policy").arg(file.path());
    (file, command)
}

#[test]
fn version_1_is_read_as_saved_on_any_system_and_options_add_to_it() {
    for content in [VERSION_1, &format!("\u{feff}{}", VERSION_1.replace('\n', "\r\n"))] {
        let (_file, mut command) = with_policy(content);
        let mut ops = Ops::spawn(command.args(["--allow-log", "/var/log/other"]));
        let identity = ops.call("whoami", json!({}));
        let logs = ["kernel", "system", "/var/log/my app.log", "/var/log/other"];
        assert_eq!(identity["allowed_logs"], json!(logs));
        assert_eq!(identity["allowed_restarts"], json!(["container:web"]));
        assert_eq!(identity["allowed_targets"], json!(["localhost", "db.test:5432"]));
    }
}

#[test]
fn a_bad_value_stops_start_up_and_names_its_line() {
    for (line, cause) in [
        ("allow-restart a, b", "for several, repeat"),
        ("allow-target http://db.test", "not a URL"),
        ("allow-config /etc/../root", "no `..`"),
        ("allow-log /etc", "not a regular file"),
        ("service-manager none", "one value only"),
    ] {
        let (file, mut command) = with_policy(&format!("{VERSION_1}{line}\n"));
        let message = refused_start(&mut command);
        assert_mentions(&message, &format!("{}:12: ", file.path().display()));
        assert_mentions(&message, cause);
    }
}

#[test]
fn a_policy_that_others_may_change_is_refused() {
    let (file, mut command) = with_policy(VERSION_1);
    std::fs::set_permissions(&file, Permissions::from_mode(0o664)).unwrap();
    assert_mentions(refused_start(&mut command), "chmod go-w");
}
