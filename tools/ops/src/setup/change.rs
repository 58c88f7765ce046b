//! Changes to the file system, planned first so that a dry run can show them. Each one either
//! happens whole or leaves its file as it was, even on a full disk or at a power cut.

use super::{RECORD, Result};
use crate::text;
use rustix::fs::{self as sys, XattrFlags};
use std::fmt::{self, Display};
use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt, PermissionsExt, fchown};
use std::path::{Path, PathBuf};

/// Set-user-ID root, and only its group may run it.
pub const PROGRAM_MODE: u32 = 0o4750;

#[derive(Debug)]
pub enum Change {
    MakeDirectory(String),
    /// Does nothing to a directory that is not empty.
    RemoveDirectory(String),
    Write(Lines),
    CopyProgram {
        path: &'static str,
        bytes: Vec<u8>,
        gid: u32,
    },
    Remove(String),
}

impl Change {
    pub fn apply(&self) -> Result<()> {
        let (path, done) = match self {
            Self::MakeDirectory(path) => (&**path, fs::create_dir(path)),
            Self::RemoveDirectory(path) => match fs::remove_dir(path) {
                Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => return Ok(()),
                done => (&**path, done),
            },
            Self::Write(lines) => (lines.path, write_text(lines.path, &lines.bytes())),
            Self::CopyProgram { path, bytes, gid } => {
                let own = |file: &File| {
                    fchown(file, Some(0), Some(*gid))?;
                    file.set_permissions(Permissions::from_mode(PROGRAM_MODE))
                };
                (*path, replace(path.as_ref(), bytes, own))
            }
            Self::Remove(path) => (&**path, fs::remove_file(path)),
        };
        done.map_err(|error| format!("{path}: {error}"))
    }
}

impl Display for Change {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::MakeDirectory(path) => write!(out, "create {path}/"),
            Self::RemoveDirectory(path) => write!(out, "remove {path}/ if it is empty"),
            Self::Write(lines) => {
                write!(out, "{} {}", if lines.existed { "edit" } else { "create" }, lines.path)?;
                if lines.path == RECORD {
                    return out.write_str(", the record of these changes");
                }
                lines.edits.iter().try_for_each(|edit| write!(out, "\n    {edit}"))
            }
            Self::CopyProgram { path, gid, .. } => {
                write!(out, "copy this program to {path} (set-user-ID root, for group {gid} only)")
            }
            Self::Remove(path) => write!(out, "remove {path}"),
        }
    }
}

/// A text file being edited. Lines that are not added or removed keep their bytes.
#[derive(Clone, Debug)]
pub struct Lines {
    pub path: &'static str,
    pub existed: bool,
    /// What lies between newlines, so the last is empty if the file ends with one.
    pieces: Vec<Vec<u8>>,
    edits: Vec<String>,
}

impl Lines {
    /// A file that does not exist reads as empty.
    pub fn read(path: &'static str) -> Result<Self> {
        match fs::read(path) {
            Ok(bytes) => Ok(Self::new(path, Some(&bytes))),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self::new(path, None)),
            Err(error) => Err(format!("{path}: {error}")),
        }
    }

    pub fn new(path: &'static str, bytes: Option<&[u8]>) -> Self {
        let pieces = bytes.unwrap_or_default().split(|&byte| byte == b'\n').map(Vec::from);
        Self { path, existed: bytes.is_some(), pieces: pieces.collect(), edits: Vec::new() }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.pieces.join(&b'\n')
    }

    /// The lines that are not blank, without what an editor may have put around them.
    pub fn iter(&self) -> impl Iterator<Item = String> {
        self.pieces.iter().map(|piece| trimmed(piece)).filter(|line| !line.is_empty())
    }

    pub fn add(&mut self, line: &str) {
        let ends_with_newline = self.pieces.last().is_some_and(Vec::is_empty);
        self.pieces.insert(self.pieces.len() - usize::from(ends_with_newline), line.into());
        self.edits.push(format!("+ {line}"));
    }

    pub fn remove(&mut self, unwanted: impl Fn(&str) -> bool) {
        for piece in self.pieces.extract_if(.., |piece| unwanted(&trimmed(piece))) {
            self.edits.push(format!("- {}", text::printable(&trimmed(&piece))));
        }
    }

    /// The change that saves the edits, if there are any.
    pub fn save(&self) -> Option<Change> {
        (!self.edits.is_empty()).then(|| Change::Write(self.clone()))
    }

    /// Like [`Lines::save`], but a file with nothing left in it is removed.
    pub fn save_or_remove(&self) -> Option<Change> {
        match self.iter().next() {
            None if self.existed => Some(Change::Remove(self.path.into())),
            _ => self.save(),
        }
    }
}

fn trimmed(line: &[u8]) -> String {
    String::from_utf8_lossy(line).trim_start_matches('\u{feff}').trim().into()
}

/// Where the next content of `path` is written. It remains only if the program is killed.
pub fn draft_of(path: &Path) -> PathBuf {
    path.with_extension("mcplet-ops-new")
}

fn write_text(path: &str, bytes: &[u8]) -> io::Result<()> {
    // A link stays a link.
    let target = fs::canonicalize(path).unwrap_or_else(|_| path.into());
    replace(&target, bytes, |draft| match File::open(&target) {
        Ok(old) => copy_attributes(&old, draft),
        Err(error) if error.kind() == ErrorKind::NotFound => {
            draft.set_permissions(Permissions::from_mode(0o644))
        }
        Err(error) => Err(error),
    })
}

/// The owner, the mode and the extended attributes. Under SELinux, a shadow file that lost its
/// label would refuse every login.
fn copy_attributes(from: &File, to: &File) -> io::Result<()> {
    let metadata = from.metadata()?;
    fchown(to, Some(metadata.uid()), Some(metadata.gid()))?;
    to.set_permissions(metadata.permissions())?;
    // The kernel's limit on both.
    let (mut names, mut value) = (vec![0; 1 << 16], vec![0; 1 << 16]);
    let length = match sys::flistxattr(from, &mut names[..]) {
        Err(rustix::io::Errno::NOTSUP) => 0,
        listed => listed?,
    };
    for name in names[..length].split(|&byte| byte == 0) {
        // These two sign the old content.
        if !matches!(name, b"" | b"security.ima" | b"security.evm") {
            let length = sys::fgetxattr(from, name, &mut value[..])?;
            sys::fsetxattr(to, name, &value[..length], XattrFlags::empty())?;
        }
    }
    Ok(())
}

fn replace(path: &Path, bytes: &[u8], own: impl Fn(&File) -> io::Result<()>) -> io::Result<()> {
    let draft = draft_of(path);
    let _ = fs::remove_file(&draft);
    let mut file = File::options().write(true).create_new(true).mode(0o600).open(&draft)?;
    let done = (file.write_all(bytes))
        .and_then(|()| own(&file))
        .and_then(|()| file.sync_all())
        .and_then(|()| fs::rename(&draft, path));
    done.inspect_err(|_| _ = fs::remove_file(&draft))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn adding_a_line_and_removing_it_gives_back_the_same_bytes() {
        let samples = text::mutations("root:x:0:0:Ren\u{e9}:/root:/bin/sh\r\n\n+::::::\n");
        let samples = samples.map(String::into_bytes).chain([vec![], b"no newline \xe9".into()]);
        for bytes in samples {
            let mut lines = Lines::new("passwd", Some(&bytes));
            lines.add("ours");
            let mut lines = Lines::new("passwd", Some(&lines.bytes()));
            assert_eq!(lines.iter().last().unwrap(), "ours");
            lines.remove(|line| line == "ours");
            assert_eq!(lines.bytes(), bytes);
        }
    }

    #[test]
    fn a_rewritten_file_keeps_its_mode_and_the_link_to_it() {
        let directory = tempfile::tempdir().unwrap();
        let [file, link] = ["file", "link"].map(|name| directory.path().join(name));
        fs::write(&file, "old").unwrap();
        fs::set_permissions(&file, Permissions::from_mode(0o640)).unwrap();
        std::os::unix::fs::symlink(&file, &link).unwrap();
        write_text(link.to_str().unwrap(), b"new").unwrap();
        assert_eq!(fs::read(&file).unwrap(), b"new");
        assert_eq!(fs::metadata(&file).unwrap().mode() & 0o7777, 0o640);
        assert!(link.is_symlink());
        assert_eq!(fs::read_dir(&directory).unwrap().count(), 2);
    }
}
