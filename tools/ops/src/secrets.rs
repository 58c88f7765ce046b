//! The secrets in files that masking a line at a time would miss: keys, files of bare passwords, and
//! values that stand below their names.

use crate::mask::mask;
use std::path::Path;

/// What marks a private key in PEM, OpenSSH, PGP, OpenVPN, PuTTY, age and DNSSEC files. The last two are
/// a PEM file in Base64, as in a kubeconfig, and a JSON web key.
const KEY_MARKS: [&[&str]; 7] = [
    &["-----BEGIN", "PRIVATE KEY"],
    &["-----BEGIN OpenVPN"],
    &["PuTTY-User-Key-File"],
    &["AGE-SECRET-KEY-"],
    &["Private-key-format:"],
    &["LS0tLS1CRUdJTi"],
    &["\"kty\"", "\"d\""],
];

/// How the names end of files that hold nothing but secrets, with no word beside them to mask by.
const SECRET_NAMES: [&str; 16] = [
    ".key",
    "_key",
    "-key",
    "privatekey",
    "privkey",
    "shadow",
    "htpasswd",
    "pgpass",
    "netrc",
    "userlist.txt",
    "secret",
    "secrets",
    "password",
    "token",
    ".psk",
    "opasswd",
];

/// A copy counts too, such as `shadow-` or `site.key.bak`.
pub fn has_secret_name(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let name = name.trim_end_matches(['-', '~']);
    let is_settings = [".conf", ".cfg", ".ini", ".pub"].iter().any(|end| name.ends_with(end));
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    !is_settings && SECRET_NAMES.iter().any(|end| name.ends_with(end) || stem.ends_with(end))
}

pub fn holds_private_key(content: &str) -> bool {
    KEY_MARKS.iter().any(|marks| marks.iter().all(|mark| content.contains(mark)))
}

/// A file's text, masked. Lines keep their number.
pub fn mask_settings(content: &str) -> String {
    let mut masked = String::with_capacity(content.len());
    let mut open: Option<Block> = None;
    for line in content.lines() {
        let text = line.trim_ascii();
        let indent = line.len() - line.trim_ascii_start().len();
        // YAML lets a list's items stand as far left as its name.
        let is_inside = |block: &Block| {
            indent > block.indent
                || (indent == block.indent && !block.is_text && text.starts_with("- "))
        };
        open = open.filter(|block| text.is_empty() || is_inside(block));
        let is_setting = text.ends_with(':') || text.contains(": ");
        match &open {
            Some(block) if !text.is_empty() && (block.is_text || !is_setting) => {
                masked.extend([&line[..indent], "***"])
            }
            _ => {
                masked += &mask(line);
                if is_setting {
                    open = Block::opened_by(text, indent);
                }
            }
        }
        masked.push('\n');
    }
    masked
}

/// The lines below a secret's name in YAML or JSON, when its value is not beside it.
struct Block {
    indent: usize,
    /// All of it is the value. Otherwise it may hold further settings, which are judged by their own names.
    is_text: bool,
}

impl Block {
    fn opened_by(line: &str, indent: usize) -> Option<Self> {
        let (name, value) = line.split_once(':')?;
        let value = value.split('#').next()?.trim_ascii();
        let is_text = value.starts_with(['|', '>']);
        let is_secret = || !mask(&format!("{name}: x1x1")).contains("x1x1");
        ((is_text || matches!(value, "" | "[")) && is_secret()).then_some(Self { indent, is_text })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_below_its_name_is_masked_and_the_settings_around_it_are_not() {
        let content = "db:\n  password: |-\n    one: 1\n\n    two\n  port: 1\n  token:\n  - three\n\
                       auth:\n  enabled: true\n  users:\n    - ann\n\"secret\":\r\n  \"four\"\nmotd: |\n  hello";
        let masked = mask_settings(content);
        assert_eq!(masked.lines().count(), content.lines().count());
        for secret in ["one", "two", "three", "four"] {
            assert!(!masked.contains(secret), "{masked}");
        }
        for setting in ["  port: 1", "  enabled: true", "    - ann", "  hello"] {
            assert!(masked.lines().any(|line| line == setting), "{masked}");
        }
    }
}
