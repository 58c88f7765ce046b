//! The Unix sockets that listen at a path.

use crate::text;
use std::collections::HashSet;
use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

/// `__SO_ACCEPTCON`, as the table prints it.
const LISTENING: &[u8] = b"00010000";

/// The paths at which those among `inodes` were bound, from the table that `pid` sees.
pub fn listening(pid: u32, inodes: &HashSet<u64>) -> io::Result<Vec<PathBuf>> {
    let mut paths = Vec::new();
    for line in BufReader::new(File::open(format!("/proc/{pid}/net/unix"))?).split(b'\n') {
        let line = line?;
        let own = parse(&line).filter(|(inode, _)| inodes.contains(inode));
        paths.extend(own.map(|(_, path)| path.to_owned()));
    }
    Ok(paths)
}

/// The first of `paths` at which `pid` sees no file. Its socket listens on, but nobody can connect.
pub fn first_gone(pid: u32, paths: Vec<PathBuf>) -> io::Result<Option<PathBuf>> {
    let root = PathBuf::from(format!("/proc/{pid}/root"));
    for path in paths {
        // A link on the way, such as /var/run, might be followed from this server's own root.
        if let Ok(inside) = path.strip_prefix("/")
            && !inside.ancestors().any(|above| root.join(above).is_symlink())
            && !root.join(inside).try_exists()?
        {
            return Ok(Some(path));
        }
    }
    Ok(None)
}

/// A listener's inode and path. The fields are slot, references, protocol, flags, type, state, inode
/// and path.
fn parse(line: &[u8]) -> Option<(u64, &Path)> {
    let (mut fields, mut rest) = ([&line[..0]; 7], line);
    for field in &mut fields {
        rest = rest.trim_ascii_start();
        (*field, rest) = rest.split_at(rest.iter().position(|&byte| byte == b' ')?);
    }
    let path = Path::new(OsStr::from_bytes(&rest[1..]));
    (fields[3] == LISTENING).then_some((text::number(str::from_utf8(fields[6]).ok()?)?, path))
}

#[cfg(test)]
mod tests {
    use super::*;

    const LINE: &str =
        "0000000000000000: 00000002 00000000 00010000 0001 01   812 /run/my app.sock";

    #[test]
    fn only_a_listener_is_taken_and_its_path_may_hold_a_space() {
        assert_eq!(parse(LINE.as_bytes()), Some((812, Path::new("/run/my app.sock"))));
        for line in text::mutations(&LINE.replace("00010000", "22222222")) {
            assert_eq!(parse(line.as_bytes()), None, "{line}");
        }
    }
}
