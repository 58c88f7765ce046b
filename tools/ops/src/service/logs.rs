//! Finding a service's log where the manager keeps none: in the customary files, or in the ring
//! buffer that OpenWrt and BusyBox use in place of files.

use super::program::{self, Program};
use super::{Name, Result};
use crate::host::{files, tail::Tail};
use crate::text::{self, Listed, add};

/// Reads the first of `paths` that exists, then the customary places, then `logread`.
pub fn read(
    Name(name): Name,
    mut paths: Vec<String>,
    logread: Option<&Program>,
    tail: &mut Tail,
) -> Result<String> {
    for suffix in text::parts("/current .log /error.log", " ") {
        add!(paths, "/var/log/{name}{suffix}");
    }
    add!(paths, "/var/log/{name}/{name}.log");
    for path in &paths {
        match tail.read_file(path) {
            Ok(()) => {
                if let Some(directory) = path.strip_suffix("/current") {
                    read_rotated(directory, tail);
                }
                return Ok(path.clone());
            }
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => {}
            Err(error) => return Err(format!("cannot read {path}: {error}")),
        }
    }
    let Some(logread) = logread else {
        return Err(format!(
            "found no log for {name} at {}; allow its file with --allow-log PATH",
            Listed(&paths)
        ));
    };
    let output = program::ask(&[logread.path()])?;
    let lines = text::lines(output.checked()?).rev();
    (lines.filter(|line| tag(line) == Some(name))).for_each(|line| tail.offer(line));
    Ok("logread".into())
}

/// Goes on into the newest file that svlogd has set aside, under the time at which it did so: a
/// noisy crash is just what makes a log rotate.
fn read_rotated(directory: &str, tail: &mut Tail) {
    if tail.is_full() || tail.gave_up {
        return;
    }
    let names = files::entries(directory).unwrap_or_default();
    let rotated = || names.iter().filter(|name| name.starts_with("@"));
    let Some(newest) = rotated().max() else { return };
    // A processor, such as `!gzip`, leaves something other than lines.
    let is_text = text::value(&files::text_at(format_args!("{directory}/config")), "!").is_none();
    let was_read = is_text && tail.read_file(&format!("{directory}/{newest}")).is_ok();
    let fate = if was_read { "continued into" } else { "could not read" };
    add!(tail.notes, "the log was rotated; {fate} {}", text::Quoted(newest));
    tail.gave_up |= !tail.is_full() && rotated().count() > usize::from(was_read);
}

/// The sender of a syslog line: the word before the first `: `, without its `[pid]`.
fn tag(line: &str) -> Option<&str> {
    let sender = text::parts(text::cut(line, ": ")?.0, " ").next_back()?;
    Some(text::before(sender, "["))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_line_belongs_to_its_sender_and_not_to_whom_it_mentions() {
        let output = crate::service::recorded("initd/logread");
        let own: Vec<_> = (output.text.lines()).filter(|line| tag(line) == Some("quiet")).collect();
        assert_eq!(own.len(), 1);
        assert!(own[0].ends_with("its own line"));
    }
}
