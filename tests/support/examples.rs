//! Where the example programs come from.
//!
//! `cargo test --test NAME` builds no example, and would leave a test with the program of an earlier
//! build. So cargo is asked for each one, with this test's features and profile. Whoever has just
//! built them names their directory in `MCPLET_EXAMPLES` instead, as `make test-dist` does.

use std::collections::BTreeMap;
use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::{Mutex, PoisonError};

macro_rules! features {
    ($($name:literal),*) => { &[$(#[cfg(feature = $name)] $name),*] };
}

#[allow(unexpected_cfgs)]
const FEATURES: &[&str] = features!["http", "oauth", "serde", "skills", "tasks", "tokio", "tower"];

#[track_caller]
pub fn path(name: &str) -> PathBuf {
    static BUILT: Mutex<BTreeMap<String, PathBuf>> = Mutex::new(BTreeMap::new());
    if let Some(directory) = env::var_os("MCPLET_EXAMPLES") {
        let path = Path::new(&directory).join(name).with_extension(env::consts::EXE_EXTENSION);
        assert!(path.exists(), "MCPLET_EXAMPLES has no {}", path.display());
        return path;
    }
    let mut built = BUILT.lock().unwrap_or_else(PoisonError::into_inner);
    built.entry(name.into()).or_insert_with(|| build(name)).clone()
}

fn build(name: &str) -> PathBuf {
    let mut cargo = Command::new(env!("CARGO"));
    cargo.current_dir(env!("CARGO_MANIFEST_DIR"));
    cargo.args(["build", "--example", name, "--message-format", "json-render-diagnostics"]);
    cargo.args(["--no-default-features", "--features", &FEATURES.join(",")]);
    cargo.arg("--target-dir").arg(Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap());
    if !cfg!(debug_assertions) {
        cargo.arg("--release");
    }
    // Cargo sets these for a test. Build scripts watch them, and would run again.
    for (key, _) in env::vars_os() {
        let text = key.to_string_lossy();
        if ["CARGO_PKG_", "CARGO_MANIFEST_", "OUT_DIR"].iter().any(|start| text.starts_with(start))
        {
            cargo.env_remove(&key);
        }
    }
    let output = cargo.output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let messages = serde_json::Deserializer::from_slice(&output.stdout).into_iter();
    let mut messages = messages.map(Result::<serde_json::Value, _>::unwrap);
    messages.find_map(|message| message["executable"].as_str().map(PathBuf::from)).unwrap()
}
