//! What the tool leaves behind: files, their checksums, and lines on the terminal.

use std::fmt::Display;
use std::fs;
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};
use ring::digest::{SHA256, digest};

/// A line of progress, aligned with cargo's own.
pub fn status(verb: &str, text: impl Display) {
    eprintln!("{verb:>12} {text}");
}

pub fn print(line: impl Display) -> Result<()> {
    writeln!(std::io::stdout(), "{line}").context("cannot write to stdout")
}

pub fn read(path: &Path) -> Result<Vec<u8>> {
    fs::read(path).with_context(|| format!("cannot read {}", path.display()))
}

/// Has `fill` make a file beside `path` and renames that, so that a copy which is running goes on
/// and nobody sees half a file.
pub fn replace(path: &Path, fill: impl FnOnce(&Path) -> std::io::Result<()>) -> Result<()> {
    let directory = path.parent().unwrap_or(Path::new(""));
    let partial = directory.join(format!(".partial-{}", std::process::id()));
    fs::create_dir_all(directory)
        .and_then(|()| fill(&partial))
        .and_then(|()| fs::rename(&partial, path))
        .inspect_err(|_| drop(fs::remove_file(&partial)))
        .with_context(|| format!("cannot write {}", path.display()))
}

/// Prints a finished file's path and size.
pub fn announce(path: &Path) -> Result<()> {
    let size = fs::metadata(path)?.len().div_ceil(1024);
    let short = path.strip_prefix(std::env::current_dir()?).unwrap_or(path);
    print(format_args!("{}  {size} KiB", short.display()))
}

pub fn sha256(bytes: &[u8]) -> String {
    digest(&SHA256, bytes).as_ref().iter().map(|byte| format!("{byte:02x}")).collect()
}

/// Writes `SHA256SUMS`, as `sha256sum --check` reads it, for every file in the directory: earlier
/// runs may have put other programs there.
pub fn write_checksums(directory: &Path) -> Result<()> {
    const NAME: &str = "SHA256SUMS";
    let mut paths =
        fs::read_dir(directory)?.map(|entry| Ok(entry?.path())).collect::<Result<Vec<_>>>()?;
    paths.sort();
    let mut sums = String::new();
    for path in paths {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if path.is_file() && name != NAME && !name.starts_with('.') {
            sums += &format!("{}  {name}\n", sha256(&read(&path)?));
        }
    }
    replace(&directory.join(NAME), |partial| fs::write(partial, sums))
}
