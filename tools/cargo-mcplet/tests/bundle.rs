//! `cargo mcplet bundle --native` on a small crate of the test's own. `make test-dist` tries the static
//! builds, and gives a bundle to real clients.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;
use zip::ZipArchive;

/// Answers in turn, with a notification in between and its tools on two pages. It serves only as `mcp`.
const SERVER: &str = r##"
fn main() {
    let mut replies = [
        r#"{"id":1,"result":{"capabilities":{"tools":{},"prompts":{}},"serverInfo":{"title":"Météo"}}}"#,
        r#"{"method":"notifications/message"}"#,
        r#"{"id":2,"result":{"tools":[{"name":"forecast","description":"Rain?"}],"nextCursor":"2"}}"#,
        r#"{"id":3,"result":{"tools":[{"name":"alerts"}]}}"#,
    ].into_iter();
    if std::env::args().nth(1).as_deref() == Some("mcp") {
        std::io::stdin().lines().for_each(|_| print!("{}\r\n", replies.next().unwrap()));
    }
}"##;

struct Crate(TempDir);

impl Crate {
    fn with(manifest: &str) -> Crate {
        let new = Crate(TempDir::with_prefix("a crate ").unwrap());
        let package = "[package]\nname = 'weather'\nversion = '1.2.3'\nedition = '2021'\n";
        fs::create_dir_all(new.path("src/bin")).unwrap();
        fs::write(new.path("Cargo.toml"), format!("{package}{manifest}")).unwrap();
        fs::write(new.path("src/main.rs"), SERVER).unwrap();
        new
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// What the tool wrote to stderr, as an error if it failed.
    fn bundle(&self, args: &str) -> Result<String, String> {
        let mut command = Command::new(env!("CARGO_BIN_EXE_cargo-mcplet"));
        command.args(["mcplet", "bundle", "--native"]).args(args.split_whitespace());
        let output = command.current_dir(&self.0).env_remove("CARGO_TARGET_DIR").output().unwrap();
        let stderr = String::from_utf8(output.stderr).unwrap();
        if output.status.success() { Ok(stderr) } else { Err(stderr) }
    }

    fn bundle_path(&self) -> PathBuf {
        let mut paths = fs::read_dir(self.path("dist")).unwrap().map(|entry| entry.unwrap().path());
        paths.find(|path| path.extension().is_some_and(|end| end == "mcpb")).unwrap()
    }

    fn archive(&self) -> ZipArchive<File> {
        ZipArchive::new(File::open(self.bundle_path()).unwrap()).unwrap()
    }

    fn manifest(&self) -> Value {
        serde_json::from_reader(self.archive().by_name("manifest.json").unwrap()).unwrap()
    }

    fn server_json(&self) -> Value {
        serde_json::from_slice(&fs::read(self.path("dist/server.json")).unwrap()).unwrap()
    }
}

#[test]
fn both_files_come_from_the_crate_and_the_servers_own_list() {
    let long = "Prévisions ".repeat(12);
    let weather = Crate::with(&format!(
        "description = '''\n{long}\n'''\nauthors = ['Example Team <team@example.com>']\n\
         repository = 'https://GitHub.com/example/skies.git/'"
    ));
    weather.bundle("-- mcp").unwrap();

    let manifest = weather.manifest();
    let tools = json!([{"name": "forecast", "description": "Rain?"}, {"name": "alerts"}]);
    assert_eq!(manifest["tools"], tools);
    assert_eq!(manifest["prompts_generated"], true);
    assert_eq!(manifest["display_name"], "Météo");
    assert_eq!(manifest["description"], long.trim());
    assert_eq!(manifest["author"], json!({"name": "Example Team", "email": "team@example.com"}));
    assert_eq!(manifest["server"]["mcp_config"]["args"], json!(["mcp"]));
    let entry = manifest["server"]["entry_point"].as_str().unwrap();
    assert_eq!(weather.archive().by_name(entry).unwrap().unix_mode().unwrap() & 0o777, 0o755);

    let server = weather.server_json();
    assert_eq!(server["name"], "io.github.example/weather");
    assert_eq!(server["description"], format!("{}…", "Prévisions ".repeat(9).trim()));
    let release = "https://github.com/example/skies/releases/download/v1.2.3";
    let file = weather.bundle_path().file_name().unwrap().display().to_string();
    assert_eq!(server["packages"][0]["identifier"], format!("{release}/{file}"));

    weather.bundle("-- mcp").unwrap();
    assert_eq!(weather.server_json(), server, "the same program must give the same checksum");
}

#[test]
fn a_new_crate_gets_a_bundle_and_is_told_what_the_registry_needs() {
    let weather = Crate::with("");
    assert!(weather.bundle("-- mcp").unwrap().contains("give --name and --url"));
    assert_eq!(weather.manifest()["author"], json!({"name": "weather"}));
    assert!(!weather.path("dist/server.json").exists());

    weather.bundle("--name com.example/weather --url https://example.com/v1/ -- mcp").unwrap();
    let url = weather.server_json()["packages"][0]["identifier"].to_string();
    assert!(url.starts_with("\"https://example.com/v1/weather-"), "{url}");
}

#[test]
fn the_crates_own_fields_are_laid_over_the_manifest() {
    let weather = Crate::with(
        "[package.metadata.mcpb]\nicon = 'icon.png'\nserver.mcp_config.env.KEY = '${user_config.key}'",
    );
    assert!(weather.bundle("-- mcp").unwrap_err().contains("icon.png"));
    fs::write(weather.path("icon.png"), "picture").unwrap();
    weather.bundle("-- mcp").unwrap();
    let config = &weather.manifest()["server"]["mcp_config"];
    assert_eq!(config["env"], json!({"KEY": "${user_config.key}"}));
    assert_eq!(config["args"], json!(["mcp"]));
    assert_eq!(weather.archive().by_name("icon.png").unwrap().size(), 7);
}

#[test]
fn a_mistake_is_named_and_nothing_is_written() {
    let weather = Crate::with("[package.metadata.mcpb]\nicon = '../secret'");
    fs::write(
        weather.path("src/bin/noisy.rs"),
        r#"fn main() { println!("Ready!"); std::thread::park() }"#,
    )
    .unwrap();
    for (args, cause) in [
        ("", "choose among noisy, weather with --bin"),
        ("--bin weather", "give them after `--`"),
        ("--bin noisy", "not JSON to stdout: Ready!"),
        ("--bin weather -- mcp", "`../secret` in [package.metadata.mcpb]"),
        ("--name weather", "--name must be"),
        ("--url http://example.com", "--url must start with https://"),
    ] {
        let error = weather.bundle(args).unwrap_err();
        assert!(error.contains(cause), "{args}: {error}");
    }
    assert!(!weather.path("dist").exists());
}
