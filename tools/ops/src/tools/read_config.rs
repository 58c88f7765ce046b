//! A configuration file that the operator has allowed, with its secrets masked.

use super::rows::{ROOM, fit};
use super::{fail, fail_about};
use crate::config::{Config, how_to_set};
use crate::host::beneath::{self, Found};
use crate::text::{self, Listed};
use crate::{deadline, host, secrets, sort};
use mcplet::{Result, Schema, tool};
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

const TIME_LIMIT: Duration = Duration::from_secs(10);
const MAX_SIZE: u64 = 1 << 20;
const MAX_ENTRIES: usize = 10_000;
const MAX_LINE: usize = 500;
const BOM: char = '\u{feff}';

/// The kernel's files hold processes' arguments and environments, and reading some has effects.
const NOT_CONFIGURATION: [&str; 3] = ["/proc", "/sys", "/dev"];

#[derive(Default, Schema)]
pub struct Configuration {
    host: &'static str,
    /// Where symbolic links led.
    path: String,
    modified: String,
    /// In octal.
    mode: String,
    owner: String,
    /// A file's lines, each after its number.
    lines: Option<Vec<String>>,
    /// A directory's names. `/` ends a directory's, and `->` shows a link's target.
    entries: Option<Vec<String>>,
    /// How many lines or names there are, shown or not.
    total: u64,
    note: Option<String>,
    warnings: Vec<&'static str>,
}

/// A configuration file with line numbers and its secrets masked, or a directory's names. Only under
/// the paths that whoami lists.
#[tool(read_only, closed_world)]
pub fn read_config(
    #[state] config: &Config,
    /// An absolute path.
    #[arg(max = 1000)]
    path: &str,
    /// The first line or name to show.
    #[arg(default = 1)]
    from_line: u32,
) -> Result<Configuration> {
    let wanted = PathBuf::from(path);
    if !wanted.is_absolute() || wanted.components().any(|part| part == Component::ParentDir) {
        return Err(fail_about("", path, &"expected an absolute path with no `..`"));
    }
    let (roots, skipped) = (config.configs.clone(), from_line.saturating_sub(1) as usize);
    let work =
        move || find(&roots, &wanted)?.map(|found| describe(&wanted, &found, skipped)).transpose();
    let read =
        deadline::within(path, TIME_LIMIT, work).map_err(|why| fail_about("", path, &why))?;
    read.ok_or_else(|| {
        let (path, now) = (text::excerpt(path, 200), Listed(&config.configs));
        let how = how_to_set(&format!("--allow-config {path}"));
        fail(format_args!("{path} is not allowed; to allow it, {how} (given now: {now})"))
    })
}

/// `None` if `wanted` is under none of the `roots`. Then it is not looked at, so a refusal does not
/// tell whether it exists.
fn find(roots: &[String], wanted: &Path) -> io::Result<Option<Found>> {
    let mut real_roots = Vec::new();
    for root in roots {
        match beneath::trusted_root(root.as_ref()) {
            Ok(real) => real_roots.push(real),
            Err(error) if wanted.starts_with(root) => return Err(error),
            Err(_) => {}
        }
    }
    let is_inside = |path: &Path| real_roots.iter().any(|root| path.starts_with(root));
    if !is_inside(wanted) && !roots.iter().any(|root| wanted.starts_with(root)) {
        return Ok(None);
    }
    let found = Found::at(wanted)?;
    if !is_inside(&found.path) {
        let real = text::excerpt(&found.path.to_string_lossy(), 200);
        let how = how_to_set(&format!("--allow-config {real}"));
        return Err(io::Error::other(format!(
            "a link leads out of the allowed paths; to allow its target, {how}"
        )));
    }
    if NOT_CONFIGURATION.iter().any(|tree| found.path.starts_with(tree)) {
        return Err(io::Error::other("the kernel's files are never read"));
    }
    if !found.metadata.is_dir()
        && (secrets::has_secret_name(wanted) || secrets::has_secret_name(&found.path))
    {
        return Err(io::Error::other(
            "its name is that of a key or of passwords, so it is never shown",
        ));
    }
    Ok(Some(found))
}

fn describe(wanted: &Path, found: &Found, skipped: usize) -> io::Result<Configuration> {
    let metadata = &found.metadata;
    let mut warnings = Vec::from_iter(is_skipped_by_cron(wanted).then_some(
        "Debian's cron skips a file whose name has anything but letters, digits, _ and -",
    ));
    let (total, mut shown): (_, Vec<_>) = if metadata.is_dir() {
        let names = entries(&found.pinned())?;
        (names.len(), names.into_iter().skip(skipped).collect())
    } else {
        let content = content(found)?;
        warnings.extend(unseen_marks(&content));
        let masked = secrets::mask_settings(content.trim_start_matches(BOM));
        let numbered = masked.lines().zip(1_u32..).skip(skipped);
        // No line takes fewer than four bytes of the room.
        (masked.lines().count(), numbered.take(ROOM / 4).map(number).collect())
    };
    fit(&mut shown, ROOM);
    let next = skipped.saturating_add(shown.len());
    let note = match next < total {
        true => Some(format!("there is more; give from_line {}", next + 1)),
        false => (skipped >= total.max(1)).then(|| "from_line is past the end".into()),
    };
    let mut read = Configuration {
        host: host::name(),
        path: text::excerpt(&found.path.to_string_lossy(), 300),
        modified: mcplet::text::rfc3339(metadata.mtime().try_into().unwrap_or(0)),
        mode: format!("{:o}", metadata.mode() & 0o7777),
        owner: host::accounts::Accounts::read().name(metadata.uid()),
        total: total as u64,
        note,
        warnings,
        ..Configuration::default()
    };
    *(if metadata.is_dir() { &mut read.entries } else { &mut read.lines }) = Some(shown);
    Ok(read)
}

/// What the lines do not show, though a script or a crontab fails for it.
fn unseen_marks(content: &str) -> impl Iterator<Item = &'static str> {
    let bom = "it starts with a byte order mark, which breaks a script and many parsers";
    let crlf = "it has lines that end in CRLF, which breaks a script and many parsers";
    let unended = "its last line has no line end, for which cron ignores a crontab";
    [
        content.starts_with(BOM).then_some(bom),
        content.contains("\r\n").then_some(crlf),
        (!content.is_empty() && !content.ends_with('\n')).then_some(unended),
    ]
    .into_iter()
    .flatten()
}

/// Such a job looks right, and nothing logs that it never runs.
fn is_skipped_by_cron(path: &Path) -> bool {
    let directories = ["cron.d", "cron.hourly", "cron.daily", "cron.weekly", "cron.monthly"];
    let is_job = path.parent().is_some_and(|it| directories.iter().any(|name| it.ends_with(name)));
    let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || b"_-".contains(byte);
    is_job && path.file_name().is_some_and(|name| !name.as_encoded_bytes().iter().all(is_plain))
}

/// A stray control character may be the very mistake that is sought, so it is spelt out.
fn number((line, number): (&str, u32)) -> String {
    format!("{number}: {}", text::clipped(mcplet::text::printable(line, &['\t']), MAX_LINE))
}

fn content(found: &Found) -> io::Result<String> {
    if !found.metadata.is_file() {
        return Err(io::Error::other("this is neither a file nor a directory"));
    }
    let mut bytes = Vec::with_capacity(found.metadata.len().min(MAX_SIZE) as usize + 1);
    File::open(found.pinned())?.take(MAX_SIZE + 1).read_to_end(&mut bytes)?;
    let content = text::lossy(&bytes);
    let why = if bytes.len() as u64 > MAX_SIZE {
        "it is over 1 MiB"
    } else if is_binary(&content) {
        "it is not text"
    } else if secrets::holds_private_key(&content) {
        "it holds a private key, so it is never shown"
    } else {
        return Ok(content);
    };
    Err(io::Error::other(why))
}

/// A short key may hold no zero byte, and a text may hold a few letters that are not UTF-8.
fn is_binary(content: &str) -> bool {
    let is_odd = |char: &char| *char == '\u{fffd}' || (char.is_control() && !char.is_whitespace());
    content.contains('\0') || content.chars().filter(is_odd).count() * 5 > content.chars().count()
}

fn entries(directory: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(directory)? {
        if names.len() == MAX_ENTRIES {
            return Err(io::Error::other(format!("it has over {MAX_ENTRIES} entries")));
        }
        let entry = entry?;
        let (mut name, kind) =
            (entry.file_name().to_string_lossy().into_owned(), entry.file_type()?);
        if kind.is_dir() {
            name.push('/');
        } else if kind.is_symlink() {
            name.extend([" -> ", &fs::read_link(entry.path())?.to_string_lossy()]);
        }
        names.push(text::excerpt(&name, MAX_LINE));
    }
    sort::by(&mut names, Ord::cmp);
    Ok(names)
}
