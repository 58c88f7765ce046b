//! Mistakes in a declaration must fail the build, with a message that points at them.
//!
//! Each case in `mistakes.txt` opens with `==` and a pattern for the first error, which must show
//! the line marked `// here`. After ` … ` may come a pattern for a note below that line. rustc is
//! run directly on the library that this test was built with, since cargo would build every
//! dependency again.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::json;

use crate::check::fits;

/// Options at the edge of what is allowed.
const SOUND: &str = r#"#[tool] fn a(
    #[arg(default = -128, min = -128, max = 127)] x: i8,
    #[arg(default = [["\",]", "\\"], []], min = 2)] y: Vec<Vec<String>>,
    #[arg(default = "é", min = 1, max = 1)] z: String,
) {}
const ICONS: [Icon; 2] = [Icon::new("data:image/png;base64,AA=="), Icon::new("HTTP://[::1]:8/a")];"#;

/// The newest build is no older than the source, and any set of features will do.
fn library(folder: &Path, name: &str) -> PathBuf {
    let is_library = |path: &PathBuf| {
        fits(&json!(path.file_name().unwrap().to_str()), &json!(format!("lib{name}-*.rlib")))
    };
    let paths = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    paths
        .filter(is_library)
        .max_by_key(|path| path.metadata().unwrap().modified().unwrap())
        .unwrap()
}

/// The first error in a program, as rustc shows it.
fn first_error(source: &str) -> Option<String> {
    let test = std::env::current_exe().unwrap();
    let folder = test.parent().unwrap();
    let external = |name| format!("--extern={name}={}", library(folder, name).display());
    let mut rustc = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args(["-", "--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=json"])
        .args(["--allow=warnings", "--out-dir", env!("CARGO_TARGET_TMPDIR")])
        .arg(format!("-Ldependency={}", folder.display()))
        .args(["mcplet", "nanoserde", "serde"].map(external))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // An entry is checked when a server lists it.
    let kind = ["Tool", "Prompt", "Resource"]
        .into_iter()
        .find(|it| source.contains(&format!("#[{}", it.to_lowercase())));
    let listing = kind.map(|kind| format!("static LISTED: {kind} = a::{};", kind.to_uppercase()));
    write!(
        rustc.stdin.take().unwrap(),
        "use mcplet::*;\n{source}\n{}",
        listing.unwrap_or_default()
    )
    .unwrap();
    let errors = String::from_utf8(rustc.wait_with_output().unwrap().stderr).unwrap();
    errors.lines().next().map(|line| crate::check::parse(line)["rendered"].as_str().unwrap().into())
}

#[test]
fn each_mistake_fails_the_build_where_it_was_made() {
    assert_eq!(first_error(SOUND), None);
    let mut wrong = String::new();
    for case in include_str!("mistakes.txt").split("== ").skip(1) {
        let (words, source) = case.split_once('\n').unwrap();
        let error = first_error(source).unwrap_or_else(|| "no error".into());
        let (words, note) = words.split_once(" … ").unwrap_or((words, ""));
        if !fits(&json!(error), &json!(format!("error*{}*// here*{note}*", words.trim()))) {
            wrong += &format!("== {case}{error}\n");
        }
    }
    assert!(wrong.is_empty(), "\n{wrong}");
}
