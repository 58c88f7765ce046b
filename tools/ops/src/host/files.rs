//! The kernel's small files and directories.

use crate::text;
use std::path::Path;
use std::{fs, io};

/// A small file's text, or nothing: hosts differ in which kernel files they have.
pub fn text(path: impl AsRef<Path>) -> String {
    text::lossy(&fs::read(path.as_ref()).unwrap_or_default())
}

/// The names in a directory, less those that start with a dot.
pub fn entries(directory: &str) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        let name = entry?.file_name().to_string_lossy().into_owned();
        if !name.starts_with('.') {
            names.push(name);
        }
    }
    Ok(names)
}
