//! The policy file: the options of the command line, one a line, for people to edit.
//!
//! This module knows the file's syntax and who may own it. `config` checks the values.

use crate::config::{Arity, Entry, SETTINGS, Setting};
use crate::text::Quoted;
use std::fs::File;
use std::io::Read;
use std::os::unix::fs::MetadataExt;

/// The policy of an installed server.
pub const INSTALLED: &str = "/etc/mcplet-ops/policy";

/// The line that names the format. A file without one is read as this version.
pub const VERSION_LINE: &str = "version 1";

const MAX_BYTES: u64 = 1 << 20;

/// The entries of the file at `path`. Only root or this account may be able to change it.
pub fn read(path: &str) -> Result<Vec<Entry>, String> {
    let failed = |error| format!("{path}: {error}");
    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    if ![0, rustix::process::geteuid().as_raw()].contains(&metadata.uid()) {
        return Err(format!("{path}: another account owns it; run chown root {path}"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(format!("{path}: other accounts may change it; run chmod go-w {path}"));
    }
    let mut bytes = Vec::new();
    file.take(MAX_BYTES + 1).read_to_end(&mut bytes).map_err(failed)?;
    if bytes.len() as u64 > MAX_BYTES {
        return Err(format!("{path}: a policy may hold 1 MiB at most"));
    }
    parse(path, &bytes)
}

pub fn parse(path: &str, bytes: &[u8]) -> Result<Vec<Entry>, String> {
    if bytes.contains(&0) {
        return Err(format!("{path}:1: this is not UTF-8 text; save it as UTF-8"));
    }
    let text = String::from_utf8_lossy(bytes).replace("\r\n", "\n");
    let mut entries = Vec::new();
    for (index, line) in text.split(['\n', '\r']).enumerate() {
        let place = format!("{path}:{}", index + 1);
        if let Some((setting, value)) = parse_line(line).map_err(|why| format!("{place}: {why}"))? {
            entries.push(Entry { setting, value: value.into(), place: Some(place) });
        }
    }
    Ok(entries)
}

/// The line that reads back as `entry`.
pub fn line(entry: &Entry) -> Result<String, String> {
    let (name, value) = (entry.setting.name(), &entry.value);
    let spellings = ["", "\"", "'"].map(|quote| format!("{name} {quote}{value}{quote}"));
    let reads_back = |line: &&str| {
        !line.contains(char::is_control)
            && matches!(parse_line(line), Ok(Some(it)) if it.1 == value)
    };
    let line = spellings.iter().map(|line| line.trim_end()).find(reads_back);
    line.map(String::from).ok_or_else(|| format!("{entry}: a policy file cannot hold this value"))
}

/// Takes `NAME VALUE`, also as `--NAME VALUE`, `NAME = VALUE` and `NAME: VALUE`.
fn parse_line(line: &str) -> Result<Option<(&'static Setting, &str)>, String> {
    let line = line.trim_start_matches('\u{feff}').trim();
    if line.is_empty() || line.starts_with('#') {
        return Ok(None);
    }
    let ends_name = |char: char| char.is_whitespace() || matches!(char, '=' | ':');
    let (written, rest) = line.split_at(line.find(ends_name).unwrap_or(line.len()));
    let name = written.trim_start_matches("--").to_ascii_lowercase().replace('_', "-");
    let rest = rest.trim_start();
    // `::1` is a value, so a colon separates only when a space follows it.
    let value = parse_value(rest.strip_prefix('=').or(rest.strip_prefix(": ")).unwrap_or(rest))?;
    if name == "version" {
        return match value {
            "1" => Ok(None),
            _ => Err(format!("version {}: this mcplet-ops reads {VERSION_LINE}", Quoted(value))),
        };
    }
    let Some(setting) = Setting::named(&name) else {
        let names: Vec<_> = SETTINGS.iter().map(Setting::name).collect();
        return Err(format!("unknown setting {}; expected {}", Quoted(written), names.join(", ")));
    };
    match (setting.arity, value) {
        (Arity::Flag, "") => Ok(Some((setting, value))),
        (Arity::Flag, _) => Err(format!("{name} takes no value; to deny it, remove the line")),
        (_, "") => Err(format!("{name} needs a value")),
        _ if value.contains('\u{fffd}') => Err("this is not UTF-8 text; save it as UTF-8".into()),
        _ => Ok(Some((setting, value))),
    }
}

/// The value without its quotes, and without the comment that may follow it.
fn parse_value(text: &str) -> Result<&str, &'static str> {
    let text = text.trim_start();
    let Some(quote @ ('"' | '\'')) = text.chars().next() else {
        let starts_word = |at: usize| at == 0 || text[..at].ends_with(char::is_whitespace);
        let comment = text.match_indices('#').map(|(at, _)| at).find(|&at| starts_word(at));
        return Ok(text[..comment.unwrap_or(text.len())].trim_end());
    };
    let (value, rest) = text[1..].split_once(quote).ok_or("the closing quote is missing")?;
    match rest.trim_start().chars().next() {
        None | Some('#') => Ok(value),
        _ => Err("there is more after the closing quote; for several values, repeat the line"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(text: &str) -> Result<Vec<String>, String> {
        let entries = parse("policy", text.as_bytes())?;
        Ok(entries.iter().map(|it| format!("{}={}", it.setting.name(), it.value)).collect())
    }

    #[test]
    fn a_line_reads_the_same_however_it_is_typed() {
        for typed in [
            "allow-log nginx",
            "\u{feff}allow-log nginx\r\n",
            "# ours\r\r  allow-log\tnginx  \r",
            "--allow-log nginx # the site",
            "--allow-log=nginx",
            "Allow_Log = \"nginx\" # the site",
            "allow-log: 'nginx'",
            "allow-log\u{a0}nginx",
        ] {
            assert_eq!(settings(typed).unwrap(), ["allow-log=nginx"], "{typed:?}");
        }
    }

    #[test]
    fn a_value_keeps_its_spaces_colons_and_hashes() {
        let text = "allow-log /srv/my app/#1.log\nallow-target ::1\nallow-config '/a #b'";
        let expected = ["allow-log=/srv/my app/#1.log", "allow-target=::1", "allow-config=/a #b"];
        assert_eq!(settings(text).unwrap(), expected);
    }

    #[test]
    fn a_mistake_names_its_line_and_its_cause() {
        for (line, cause) in [
            ("allow-logs nginx", "unknown setting \"allow-logs\""),
            ("allow-log # nginx", "needs a value"),
            ("allow-firewall no", "takes no value"),
            ("allow-log \"nginx", "closing quote is missing"),
            ("allow-log 'a' 'b'", "repeat the line"),
            ("version 2", "reads version 1"),
        ] {
            let error = settings(&format!("version 1\r\n\r\n{line}\r\n")).unwrap_err();
            assert!(error.starts_with("policy:3: ") && error.contains(cause), "{error}");
        }
    }

    #[test]
    fn a_written_value_reads_back_as_itself_or_is_refused() {
        let setting = Setting::named("allow-config").unwrap();
        let mut written = 0;
        for value in crate::text::mutations("/etc/a b #c'\nallow-firewall") {
            if let Ok(line) = line(&Entry { setting, value: value.clone(), place: None }) {
                assert_eq!(settings(&line).unwrap(), [format!("allow-config={value}")]);
                written += 1;
            }
        }
        assert!(written > 100);
    }

    #[test]
    fn noise_gives_settings_that_stand_in_the_text_or_an_error_with_a_line() {
        let sample = "version 1\n# é\nallow-log 'a b' # c\r\nallow-firewall\nallow-target = ::1\n";
        for text in crate::text::mutations(sample) {
            match parse("policy", text.as_bytes()) {
                Ok(entries) => assert!(entries.iter().all(|entry| text.contains(&entry.value))),
                Err(error) => {
                    let line: usize = error.split(':').nth(1).unwrap().parse().unwrap();
                    assert!(line <= text.split(['\n', '\r']).count(), "{error}");
                }
            }
        }
    }
}
