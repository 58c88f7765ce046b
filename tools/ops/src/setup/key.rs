//! Public keys, and the lines of `authorized_keys` that let them start the server and nothing else.

use super::{PROGRAM, Result};
use crate::text;
use std::io::Read;

/// Spelt out, since Dropbear before 2022 refuses a line that says `restrict`.
const RESTRICTIONS: &str = "no-port-forwarding,no-agent-forwarding,no-X11-forwarding,no-pty";

/// A line for each public key in the file at `path`.
pub fn read(path: &str) -> Result<Vec<String>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)
        .and_then(|file| file.take(1 << 20).read_to_end(&mut bytes))
        .map_err(|error| format!("{path}: {error}"))?;
    parse(path, &text::lossy(&bytes))
}

fn parse(path: &str, content: &str) -> Result<Vec<String>> {
    if content.contains("PRIVATE KEY") || content.contains("PuTTY-User-Key-File") {
        return Err(format!("{path} is a private key; give the public one, which ends in .pub"));
    }
    if content.contains("BEGIN SSH2 PUBLIC KEY") {
        return Err(format!("{path} is not in OpenSSH's format; convert it with ssh-keygen -i -f"));
    }
    let mut lines = Vec::new();
    for (index, line) in content.lines().map(text::printable).enumerate() {
        let mut words = line.split_whitespace();
        let Some(kind) = words.next().filter(|word| !word.starts_with('#')) else { continue };
        let blob = words.next().filter(|blob| is_whole(kind, blob)).ok_or_else(|| {
            format!("{path}:{}: expected a whole public key, such as ssh-ed25519 AAAA…", index + 1)
        })?;
        let comment = text::clipped(words.collect::<Vec<_>>().join(" "), 200);
        lines.push(format!("{} {kind} {blob} {comment}", options()).trim_end().into());
    }
    if lines.is_empty() { Err(format!("{path} holds no key")) } else { Ok(lines) }
}

fn options() -> String {
    format!("command=\"{PROGRAM} serve\",{RESTRICTIONS}")
}

pub fn is_restricted(line: &str) -> bool {
    line.contains(&format!("command=\"{PROGRAM} serve\""))
        && (line.contains(RESTRICTIONS) || line.split([',', ' ']).any(|word| word == "restrict"))
}

/// The key itself in a line of `authorized_keys`. Each starts with the length of a short name.
pub fn blob(line: &str) -> Option<&str> {
    line.split_whitespace().find(|word| word.starts_with("AAAA")).filter(|_| !line.starts_with('#'))
}

/// Whether `blob` is a key of this `kind` that was not cut short in a paste. A key is a series of
/// fields, each after its length, and the first is the kind (RFC 4253, section 6.6).
fn is_whole(kind: &str, blob: &str) -> bool {
    let Some(bytes) = from_base64(blob) else { return false };
    let (mut rest, mut fields) = (&bytes[..], Vec::new());
    while let Some((length, after)) = rest.split_first_chunk() {
        let Some(split) = after.split_at_checked(u32::from_be_bytes(*length) as usize) else {
            return false;
        };
        fields.push(split.0);
        rest = split.1;
    }
    rest.is_empty() && fields.len() > 1 && fields[0] == kind.as_bytes()
}

fn from_base64(text: &str) -> Option<Vec<u8>> {
    let digits = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    let (mut bytes, mut bits, mut count) = (Vec::new(), 0, 0);
    for digit in text.trim_end_matches('=').bytes() {
        bits = bits << 6 | digits.iter().position(|&known| known == digit)?;
        count += 6;
        if count >= 8 {
            count -= 8;
            bytes.push((bits >> count) as u8);
        }
    }
    Some(bytes)
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str =
        "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA";

    #[test]
    fn a_key_saved_on_windows_gives_the_same_line() {
        let clean = parse("k", &format!("{KEY} me@home\n")).unwrap();
        assert_eq!(clean, [format!("{} {KEY} me@home", options())]);
        assert_eq!(
            parse("k", &format!("\u{feff}# mine\r\n {KEY}\tme@home\r\n\r\n")).unwrap(),
            clean
        );
    }

    #[test]
    fn what_is_not_a_plain_public_key_is_refused_and_not_repeated() {
        for (content, cause) in [
            ("-----BEGIN OPENSSH PRIVATE KEY-----\nsecret", "private key"),
            ("---- BEGIN SSH2 PUBLIC KEY ----", "ssh-keygen -i"),
            (&KEY[..60], "k:1: expected a whole public key"),
            (&format!("{KEY}\ncommand=\"secret\" {KEY}"), "k:2: expected"),
            ("\n", "holds no key"),
        ] {
            let error = parse("k", content).unwrap_err();
            assert!(error.contains(cause) && !error.contains("secret"), "{error}");
        }
    }

    #[test]
    fn noise_never_gives_a_line_without_the_forced_command() {
        for content in text::mutations(&format!("{KEY} a\n{KEY} b\n")) {
            for line in parse("k", &content).unwrap_or_default() {
                assert!(line.starts_with(&options()) && !line.contains(char::is_control), "{line}");
            }
        }
    }
}
