//! The command line that every server has, and the start of its transport.

mod help;
#[cfg(feature = "http")]
mod http;
mod secret;

use std::any::Any;
use std::io::Write;
use std::process::ExitCode;

use pico_args::Arguments;

use crate::call::Settings;
use crate::json::Json;
use crate::limits::TABLE;
use crate::server::{Runtime, Server};
use crate::{Error, Result, join, report, stdio, sys};

/// The shortest key that `MCP_STATE_KEY` may hold.
const KEY_BYTES: usize = 32;

/// What a program can do before its server starts; see [`Server::main_with`].
pub struct Setup {
    /// The command line, less the runtime's options. What is left in it afterwards is refused.
    pub args: Arguments,
    settings: Settings,
    #[cfg(feature = "http")]
    verifier: Option<Box<dyn crate::Verifier>>,
}

impl Setup {
    /// Gives the server a value that parameters marked `#[state]` can borrow. There is one of each
    /// type, and calls share it, so put what changes behind a lock.
    pub fn state(&mut self, state: impl Any + Send + Sync) -> &mut Setup {
        self.settings.add_state(state);
        self
    }

    /// Checks the bearer token of every HTTP request with `verifier`.
    #[cfg(feature = "http")]
    pub fn verifier(&mut self, verifier: impl crate::Verifier) -> &mut Setup {
        self.verifier = Some(Box::new(verifier));
        self
    }
}

/// Why a server did not run to its end.
enum Stop {
    /// The command line, the environment or the declaration is at fault.
    Usage(Error),
    Failed(String),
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
        let (code, message) = match self.run(help, setup) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Stop::Usage(error)) => (2, join(&[error.message()])),
            Err(Stop::Failed(message)) => (1, message),
        };
        report(&[self.name, ": ", &message]);
        ExitCode::from(code)
    }

    fn run(
        &'static self,
        help: &str,
        own_setup: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> Result<(), Stop> {
        let mut args = Arguments::from_vec(std::env::args_os().skip(1).collect());
        let text = if flag(&mut args, "--help") || flag(&mut args, "-h") {
            help::text(self, help)
        } else if flag(&mut args, "--version") {
            join(&[self.name, " ", self.version, "\n"])
        } else {
            return self.serve(args, own_setup);
        };
        // A reader that stops early, such as `head`, is no failure.
        let _ = std::io::stdout().write_all(text.as_bytes());
        Ok(())
    }

    fn serve(
        &'static self,
        mut args: Arguments,
        own_setup: impl FnOnce(&mut Setup) -> Result<()>,
    ) -> Result<(), Stop> {
        let settings = read_settings(self, &mut args)?;
        #[cfg(feature = "http")]
        if let Some(options) = http::read(&mut args)? {
            let mut setup = Setup { args, settings, verifier: None };
            own_setup(&mut setup)?;
            refuse_rest(setup.args)?;
            return http::serve(self, setup.settings, setup.verifier, options);
        }
        let failed = |error| Stop::Failed(join(&["stdio: ", Error::from(error).message()]));
        // Taken first, so that not even the set-up can print into the protocol.
        let (input, output) = sys::take_standard_streams().map_err(failed)?;
        let mut setup = Setup {
            args,
            settings,
            #[cfg(feature = "http")]
            verifier: None,
        };
        own_setup(&mut setup)?;
        refuse_rest(setup.args)?;
        stdio::serve(Runtime::start(self, setup.settings)?, input, output).map_err(failed)
    }
}

fn flag(args: &mut Arguments, name: &'static str) -> bool {
    let found = args.contains(name);
    while args.contains(name) {}
    found
}

/// Every value of an option.
fn values(args: &mut Arguments, name: &'static str) -> Result<Vec<String>> {
    let mut values = Vec::new();
    let needs_value = || join(&[name, " needs a value"]);
    while let Some(value) = args.opt_value_from_str::<_, String>(name).map_err(|_| needs_value())? {
        if value.starts_with("--") {
            return Err(needs_value().into());
        }
        values.push(value);
    }
    Ok(values)
}

/// The value of an option that may stand once.
#[cfg(any(feature = "http", feature = "tasks"))]
fn value(args: &mut Arguments, name: &'static str) -> Result<Option<String>> {
    let mut values = values(args, name)?;
    if values.len() > 1 {
        Err(join(&[name, " may be given once"]).into())
    } else {
        Ok(values.pop())
    }
}

fn number(text: &str) -> Option<u32> {
    Json::parse_text(text).ok()?.as_u64()?.try_into().ok()
}

fn refuse_rest(args: Arguments) -> Result<()> {
    match args.finish().first().map(|arg| arg.to_string_lossy()) {
        Some(arg) => Err(join(&["unknown option ", &arg, "; --help lists the options"]).into()),
        None => Ok(()),
    }
}

fn read_settings(server: &Server, args: &mut Arguments) -> Result<Settings> {
    let mut settings = Settings::new(server.limits);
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
    if let Some(name) = value(args, "--replica")? {
        if !crate::schema::lint::is_tool_name(&name) {
            return Err("--replica takes 1 to 64 of A-Z a-z 0-9 _ -".into());
        }
        settings.replica = name;
    }
    if let Some(keys) = secret::read("MCP_STATE_KEY")? {
        for key in
            keys.as_bytes().split(|byte| matches!(byte, b',' | b'\n')).map(<[u8]>::trim_ascii)
        {
            if key.len() < KEY_BYTES {
                return Err("each key in MCP_STATE_KEY needs at least 32 bytes; \
                            make one with `openssl rand -hex 32`"
                    .into());
            }
            settings.keys.push(key.to_vec());
        }
    }
    Ok(settings)
}
