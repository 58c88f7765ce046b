//! How a program is started: its words, its environment and its directory.

use std::collections::BTreeMap;
use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;

pub type Environment = BTreeMap<OsString, OsString>;

/// The variables that the official SDKs' clients pass on to a server.
pub const SDK_VARIABLES: &[&str] = if cfg!(windows) {
    &[
        "APPDATA",
        "HOMEDRIVE",
        "HOMEPATH",
        "LOCALAPPDATA",
        "PATH",
        "PROCESSOR_ARCHITECTURE",
        "PROGRAMFILES",
        "SYSTEMDRIVE",
        "SYSTEMROOT",
        "TEMP",
        "USERNAME",
        "USERPROFILE",
    ]
} else {
    &["HOME", "LOGNAME", "PATH", "SHELL", "TERM", "USER"]
};

/// A name as [`Environment`] keeps it. Windows ignores the case of names.
pub fn variable_name(name: impl Into<OsString>) -> OsString {
    let name = name.into();
    if cfg!(windows) { name.to_ascii_uppercase() } else { name }
}

/// This program's own environment.
pub fn shell_environment() -> Environment {
    env::vars_os().map(|(name, value)| (variable_name(name), value)).collect()
}

#[derive(Clone)]
pub struct Launch {
    /// The program, then its arguments.
    pub words: Vec<OsString>,
    /// The whole environment: nothing else is inherited.
    pub env: Environment,
    pub cwd: Option<PathBuf>,
    /// Whether its stderr is copied to ours as it comes.
    pub show_stderr: bool,
}

impl Launch {
    /// As the shell would start it.
    pub fn new(words: Vec<OsString>) -> Launch {
        Launch { words, env: shell_environment(), cwd: None, show_stderr: false }
    }

    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.words[0]);
        command.args(&self.words[1..]).env_clear().envs(&self.env);
        if let Some(directory) = &self.cwd {
            command.current_dir(directory);
        }
        command
    }
}
