//! The commands that set a host up: `install`, `uninstall` and `doctor`, and `serve`, which the
//! installed key starts. No tool calls into this part.

mod account;
mod change;
mod doctor;
mod install;
mod key;
mod record;
pub mod serve;
mod ssh;

use crate::config::{Arity, Entry, Setting};
use crate::policy;
use crate::text::Quoted;
use std::io::Write;
use std::process::ExitCode;

/// The account's home. Root owns it, and it is under /etc since OpenWrt keeps /var in memory.
const HOME: &str = "/etc/mcplet-ops";
const POLICY: &str = policy::INSTALLED;
const RECORD: &str = "/etc/mcplet-ops/installed";
const KEYS: &str = "/etc/mcplet-ops/.ssh/authorized_keys";
const PROGRAM: &str = "/usr/local/libexec/mcplet-ops";

pub const HELP: &str = "
Commands, in place of serving:
  install --key FILE [--allow-… …] [--dry-run] [--no-next-steps]
                        as root: make an account that this public key reaches over SSH,
                        and that can start only this server; run it again to update
  uninstall [--dry-run] as root: remove what install made
  doctor [--allow-… …]  say what the server cannot see or do, and the remedies;
                        as root with no options, check the installed server
  serve                 serve as the installed account, with /etc/mcplet-ops/policy

Options of every mcplet server:
";

/// Failures are sentences for the operator.
type Result<T> = std::result::Result<T, String>;

/// Why a command stopped.
#[derive(Debug)]
pub enum Stop {
    /// The options, a key or the policy is at fault, and nothing was changed.
    Usage(String),
    Failed(String),
}

impl Stop {
    pub fn report(self) -> ExitCode {
        let (code, why) = match self {
            Self::Usage(why) => (2, why),
            Self::Failed(why) => (1, why),
        };
        eprintln!("mcplet-ops: {why}");
        ExitCode::from(code)
    }
}

/// Runs the command that `words` name, if they name one that does not serve.
pub fn run(words: &[String]) -> Option<ExitCode> {
    let (name, words) = words.split_first()?;
    let (command, own): (fn(Options) -> _, &[_]) = match name.as_str() {
        _ if words.iter().any(|word| word == "--help" || word == "-h") => return None,
        "install" => (install::install, &["--key", "--dry-run", "--no-next-steps"]),
        "uninstall" => (install::uninstall, &["--dry-run"]),
        "doctor" => (doctor::doctor, &["--policy"]),
        _ => return None,
    };
    let options = Options::parse(words, own).map_err(Stop::Usage);
    Some(options.and_then(command).unwrap_or_else(Stop::report))
}

/// A command's options.
#[derive(Default)]
struct Options {
    key_files: Vec<String>,
    dry_run: bool,
    no_next_steps: bool,
    entries: Vec<Entry>,
}

impl Options {
    /// Takes the policy's settings, and those of the options above that are in `own`.
    fn parse(words: &[String], own: &[&str]) -> Result<Self> {
        let mut options = Self::default();
        let mut words = words.iter().map(String::as_str);
        while let Some(word) = words.next() {
            let (name, attached) =
                word.split_once('=').map_or((word, None), |it| (it.0, Some(it.1)));
            let setting = name.strip_prefix("--").and_then(Setting::named);
            if setting.is_none() && !own.contains(&name) {
                return Err(format!("unknown option {}; --help lists the options", Quoted(word)));
            }
            let is_flag = setting.map_or(matches!(name, "--dry-run" | "--no-next-steps"), |it| {
                it.arity == Arity::Flag
            });
            let value = match attached {
                Some(_) if is_flag => return Err(format!("{name} takes no value")),
                None if is_flag => "",
                _ => (attached.or_else(|| words.next()))
                    .filter(|value| !value.starts_with("--"))
                    .ok_or_else(|| format!("{name} needs a value"))?,
            };
            match (setting, name) {
                (Some(setting), _) => {
                    options.entries.push(Entry { setting, value: value.into(), place: None });
                }
                (None, "--key") => options.key_files.push(value.into()),
                (None, "--policy") => options.entries.extend(policy::read(value)?),
                (None, "--no-next-steps") => options.no_next_steps = true,
                (None, _) => options.dry_run = true,
            }
        }
        Ok(options)
    }
}

/// Prints a line. A closed terminal must not stop an installation half-way.
fn say(line: impl std::fmt::Display) {
    let _ = writeln!(std::io::stdout(), "{line}");
}
