//! Reading the files of a skill.

use std::fmt::Display;
use std::fs;
use std::path::Path;

pub const MANIFEST: &str = "SKILL.md";

/// What the extension has every host accept.
const MOST_FILES: usize = 512;
const MOST_BYTES: u64 = 16 << 20;

/// A message that starts with the file at fault.
pub type Mistake = String;

pub fn mistake(file: impl AsRef<Path>, why: impl Display) -> Mistake {
    format!("{}: {why}", file.as_ref().display())
}

pub struct File {
    /// From the skill's own folder on, with slashes.
    pub path: String,
    /// Its absolute path on this machine.
    pub source: String,
    pub bytes: Vec<u8>,
}

impl File {
    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    /// The name of its directory, if it is a SKILL.md.
    pub fn manifest_of(&self) -> Option<&str> {
        self.path.rsplit('/').nth(1).filter(|_| self.name() == MANIFEST)
    }
}

/// The files in a fixed order, in which each directory's stand together, with its SKILL.md first.
pub fn read(folder: &Path) -> Result<Vec<File>, Mistake> {
    let root = folder.canonicalize().map_err(|error| mistake(folder, error))?;
    if !root.is_dir() {
        return Err(mistake(folder, format!("give the folder that holds {MANIFEST}")));
    }
    let name = folder.file_name().or(root.file_name()).unwrap_or_default().to_string_lossy();
    let mut reader = Reader { root: &root, files: Vec::new(), bytes: 0 };
    reader.read_directory(folder, &name)?;
    if reader.files.first().is_none_or(|first| first.path != format!("{name}/{MANIFEST}")) {
        return Err(mistake(folder.join(MANIFEST), "a skill needs this file, in these capitals"));
    }
    Ok(reader.files)
}

/// What editors and tools leave in a folder. Among hidden files are `.env` and `.git`.
fn is_litter(name: &str) -> bool {
    name.starts_with('.') || name.ends_with('~') || name == "__pycache__"
}

struct Reader<'a> {
    /// The skill's folder, with no link in its path.
    root: &'a Path,
    files: Vec<File>,
    bytes: u64,
}

impl Reader<'_> {
    fn read_directory(&mut self, directory: &Path, path: &str) -> Result<(), Mistake> {
        let mut names = Vec::new();
        for entry in fs::read_dir(directory).map_err(|error| mistake(directory, error))? {
            let entry = entry.map_err(|error| mistake(directory, error))?;
            let name = entry.file_name().into_string();
            names.push(name.map_err(|_| mistake(entry.path(), "its name is not UTF-8"))?);
        }
        names.retain(|name| !is_litter(name));
        names.sort_by_key(|name| (name != MANIFEST, name.clone()));
        names.iter().try_for_each(|name| self.read(&directory.join(name), format!("{path}/{name}")))
    }

    fn read(&mut self, source: &Path, path: String) -> Result<(), Mistake> {
        let failed = |error| mistake(source, error);
        // A skill from elsewhere could otherwise publish any file of the machine that builds it.
        if !source.canonicalize().map_err(failed)?.starts_with(self.root) {
            return Err(mistake(source, "it is a link that leaves the skill; copy the file in"));
        }
        let metadata = source.metadata().map_err(failed)?;
        if metadata.is_dir() {
            return self.read_directory(source, &path);
        }
        self.bytes += metadata.len();
        if !metadata.is_file() {
            return Err(mistake(source, "it is not a regular file"));
        } else if self.files.len() == MOST_FILES || self.bytes > MOST_BYTES {
            let limits = format!("{MOST_FILES} files or {} MiB", MOST_BYTES >> 20);
            return Err(mistake(
                source,
                format!("it takes the skill past {limits}, which hosts may refuse"),
            ));
        }
        let bytes = fs::read(source).map_err(failed)?;
        let source = std::path::absolute(source).map_err(failed)?.to_string_lossy().into();
        self.files.push(File { path, source, bytes });
        Ok(())
    }
}
