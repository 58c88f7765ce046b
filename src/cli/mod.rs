//! The command line that every server has, and the start of its transport.

mod arguments;
mod help;
#[cfg(feature = "http")]
mod http;
mod secret;

use std::any::Any;
use std::process::ExitCode;

use pico_args::Arguments;

use crate::call::Settings;
use crate::limits::TABLE;
use crate::server::{Runtime, Server};
use crate::{Error, Result, join, report, stdio, sys};
use arguments::{flag, number, values};

/// The shortest key that `MCP_STATE_KEY` may hold.
const KEY_BYTES: usize = 32;

/// What a program can do before its server starts; see [`Server::main_with`].
pub struct Setup {
    /// The command line, less the runtime's options. What is left in it afterwards is refused.
    pub args: Arguments,
    settings: &'static mut Settings,
    #[cfg(feature = "http")]
    verifier: Option<Box<dyn crate::Verifier>>,
    #[cfg(feature = "http")]
    screen: Option<crate::http::Screen>,
}

impl Setup {
    /// Gives the server a value that parameters marked `#[state]` can borrow. There is one of each
    /// type, and calls share it, so put what changes behind a lock.
    pub fn state(&mut self, state: impl Any + Send + Sync) -> &mut Setup {
        self.settings.add_state(state);
        self
    }

    /// Takes every value of a long option, such as `--allow`, that may repeat.
    pub fn values(&mut self, option: &'static str) -> Result<Vec<String>> {
        if !option.starts_with("--") {
            return Err(Error::of(&[option, " is not a long option"]));
        }
        values(&mut self.args, option)
    }

    /// Checks the bearer token of every HTTP request with `verifier`.
    #[cfg(feature = "http")]
    pub fn verifier(&mut self, verifier: impl crate::Verifier) -> &mut Setup {
        self.verifier = Some(Box::new(verifier));
        self
    }

    /// Over HTTP without authentication, answers 403 to every local account but the server's own
    /// and root. Only Linux tells who is connecting, so elsewhere every caller needs a token.
    #[cfg(feature = "http")]
    pub fn own_account_only(&mut self) -> &mut Setup {
        self.screen = Some(crate::http::own_or_root);
        self
    }
}

/// Why a server did not run to its end.
enum Stop {
    /// The command line, the environment or the declaration is at fault.
    Usage(Error),
    Failed(Error),
}

impl<E: Into<Error>> From<E> for Stop {
    fn from(error: E) -> Stop {
        Stop::Usage(error.into())
    }
}

impl Server {
    /// Runs the server as its command line says: on stdio, or with `--http ADDR` over HTTP.
    ///
    /// The exit code is 0 after a clean end, 2 for a mistake in the options, and 1 otherwise.
    pub fn main(&'static self) -> ExitCode {
        self.main_with("", |_| Ok(()))
    }

    /// Like [`main`](Server::main), but `setup` first reads the program's own options and makes its
    /// state. `help` is those options' lines for `--help`. An error stops start-up with its message.
    ///
    /// ```no_run
    /// # use mcplet::Server;
    /// struct Folder(std::path::PathBuf);
    ///
    /// static SERVER: Server = Server::new("notes", "1.0.0");
    ///
    /// fn main() -> std::process::ExitCode {
    ///     SERVER.main_with("  --folder DIR          where the notes are kept\n", |setup| {
    ///         let folder = setup.args.value_from_str("--folder")?;
    ///         setup.state(Folder(folder));
    ///         Ok(())
    ///     })
    /// }
    /// ```
    pub fn main_with(
        &'static self,
        help: &str,
        setup: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> ExitCode {
        // Leaked, as the runtime is, so that no code to take them apart is linked.
        let settings = Box::leak(Box::new(Settings::new(self.limits)));
        let start = Box::leak(Box::new(Setup {
            args: arguments::read(),
            settings,
            #[cfg(feature = "http")]
            verifier: None,
            #[cfg(feature = "http")]
            screen: None,
        }));
        let (code, error) = match self.run(start, help, setup) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Usage(error)) => (2, error),
            Err(Stop::Failed(error)) => (1, error),
        };
        report(&[self.name, ": ", error.message()]);
        ExitCode::from(code)
    }

    fn run(
        &'static self,
        setup: &'static mut Setup,
        help: &str,
        own_setup: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> Result<(), Stop> {
        if self.prints_help(&mut setup.args, help) {
            return Ok(());
        }
        read_settings(&mut setup.args, setup.settings)?;
        let finish =
            |setup: &mut Setup| own_setup(setup).and_then(|()| arguments::finish(&mut setup.args));
        #[cfg(feature = "http")]
        if let Some(options) = http::read(&mut setup.args)? {
            finish(setup)?;
            return http::serve(self, setup, options);
        }
        let failed = |error| Stop::Failed(Error::from(error));
        // Taken first, so that not even the set-up can print into the protocol.
        let (input, output) = sys::take_standard_streams().map_err(failed)?;
        finish(setup)?;
        stdio::serve(Runtime::start(self, setup.settings)?, input, output).map_err(failed)
    }

    /// Answers `--help` or `--version`, if either was given.
    fn prints_help(&'static self, args: &mut Arguments, help: &str) -> bool {
        let wants_help = flag(args, "--help");
        let asked = wants_help || flag(args, "--version");
        if asked {
            help::print(self, wants_help.then_some(help));
        }
        asked
    }
}

fn read_settings(args: &mut Arguments, settings: &mut Settings) -> Result<()> {
    settings.log = flag(args, "--log");
    for limit in values(args, "--limit")? {
        let set = TABLE.iter().zip(&mut settings.limits.0).find_map(|((name, _), value)| {
            *value = number(limit.strip_prefix(name)?.strip_prefix("=")?)?;
            Some(())
        });
        set.ok_or_else(|| {
            join(&["--limit ", &limit, ": give NAME=NUMBER; --help lists the names"])
        })?;
    }
    #[cfg(feature = "tasks")]
    if let Some(name) = arguments::value(args, "--replica")? {
        if !crate::schema::lint::is_tool_name(&name) {
            return Err("--replica takes 1 to 64 of A-Z a-z 0-9 _ -".into());
        }
        settings.replica = name;
    }
    if let Some(keys) = secret::read("MCP_STATE_KEY")? {
        // The first piece counts even if it is empty, so that a list of no keys is refused.
        for key in keys
            .as_bytes()
            .split(|byte| matches!(byte, b',' | b'\n' | b'\r'))
            .map(<[u8]>::trim_ascii)
        {
            if key.is_empty() && !settings.keys.is_empty() {
                continue;
            }
            if key.len() < KEY_BYTES {
                return Err("each key in MCP_STATE_KEY needs at least 32 bytes; \
                            make one with `openssl rand -hex 32`"
                    .into());
            }
            settings.keys.push(key.to_vec());
        }
    }
    Ok(())
}
