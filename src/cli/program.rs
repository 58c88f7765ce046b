//! `main`, and the options that every server has.

use std::process::ExitCode;
use std::task::Context;

use super::arguments::{self, flag, value, values};
use super::failure::Failure;
use super::{help, secret};
use crate::error::{Error, Result};
use crate::instance::{Handle, Instance, Setup};
use crate::limits::{ALL, TABLE};
use crate::server::Server;
use crate::stderr::report;
use crate::sys::{self, Signals};

impl Setup {
    /// Takes every value of a long option, such as `--allow`, that may repeat.
    pub fn values(&mut self, option: &'static str) -> Result<Vec<String>> {
        if !option.starts_with("--") {
            return Err(format!("{option} is not a long option").into());
        }
        values(&mut self.args, option)
    }
}

impl Server {
    /// Runs the server as its command line says: on stdio, or with `--http ADDR` over HTTP. It
    /// returns once the server has stopped and its state has been dropped.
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
        let (code, error) = match run(self, help, setup) {
            Ok(()) => return ExitCode::SUCCESS,
            Err(Failure::Usage(error)) => (2, error),
            Err(Failure::Failed(error)) => (1, error),
        };
        report(format!("{}: {}", self.declaration().name, error.message()));
        ExitCode::from(code)
    }
}

fn run(
    server: &'static Server,
    help: &str,
    own_setup: impl FnOnce(&mut Setup) -> Result<()>,
) -> Result<(), Failure> {
    let mut setup = server.setup();
    setup.args = arguments::read();
    let wants_help = flag(&mut setup.args, "--help");
    if wants_help || flag(&mut setup.args, "--version") {
        help::print(server.declaration(), wants_help.then_some(help));
        return Ok(());
    }
    read_settings(&mut setup)?;
    let failed = |error| Failure::Failed(Error::from(error));
    let configure = |setup: &mut Setup| {
        setup.settings.spawner.clone().enter(|| own_setup(setup))?;
        read_late_settings(server, setup)
    };
    #[cfg(feature = "http")]
    if let Some(address) = super::http::read(&mut setup)? {
        configure(&mut setup)?;
        let path = value(&mut setup.args, "--path")?;
        arguments::finish(&mut setup.args)?;
        let signals = Signals::catch().map_err(failed)?;
        return wait(super::http::serve(setup, &address, path)?, &signals, false).map_err(failed);
    }
    // Taken first, so that not even the set-up can print into the protocol.
    let (input, output) = sys::take_standard_streams().map_err(failed)?;
    configure(&mut setup)?;
    arguments::finish(&mut setup.args)?;
    let signals = Signals::catch().map_err(failed)?;
    wait(setup.serve_lines(Box::new(input), Box::new(output))?, &signals, true).map_err(failed)
}

/// Waits for a signal or for the instance to stop by itself. On stdio a signal means that the
/// client is about to kill the process, so with `signals_are_urgent` calls get only a moment.
fn wait(instance: Instance, signals: &Signals, signals_are_urgent: bool) -> std::io::Result<()> {
    // The report of a tool's panic must not wait for stderr either.
    let report_panic = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        if sys::stderr_has_room() {
            report_panic(panic);
        }
    }));
    let waker = signals.waker();
    let until_stop = |handle: &Handle| {
        while !sys::has_been_signalled()
            && handle.shutdown().poll_requested(&Context::from_waker(&waker)).is_pending()
        {
            signals.wait();
        }
    };
    instance.wait_with(&until_stop, &|| signals_are_urgent && sys::has_been_signalled())
}

fn read_settings(setup: &mut Setup) -> Result<()> {
    if flag(&mut setup.args, "--log") {
        setup.log();
    }
    for text in values(&mut setup.args, "--limit")? {
        let read = |(name, value): (&str, &str)| {
            Some((ALL[TABLE.iter().position(|(own, _)| *own == name)?], value.parse().ok()?))
        };
        let (limit, value) = text
            .split_once('=')
            .and_then(read)
            .ok_or(format!("--limit {text}: give NAME=NUMBER; --help lists the names"))?;
        setup.limit(limit, value);
    }
    #[cfg(feature = "tasks")]
    if let Some(name) = value(&mut setup.args, "--replica")? {
        setup.replica(name);
    }
    if let Some(keys) = secret::read("MCP_STATE_KEY")? {
        // The first piece counts even if it is empty, so that a list of no keys is refused.
        for (index, key) in keys.split([',', '\n', '\r']).map(str::trim_ascii).enumerate() {
            if index == 0 || !key.is_empty() {
                setup.state_key(key);
            }
        }
    }
    Ok(())
}

/// These are read after the program's own options, so a program can use their names for itself.
fn read_late_settings(server: &Server, setup: &mut Setup) -> Result<()> {
    if let Some(path) = value(&mut setup.args, "--spent-dir")?
        && let Some(open) = server.declaration().open_spent_directory
    {
        setup.state(open(&path).map_err(|error| format!("--spent-dir {path}: {error}"))?);
    }
    for key in values(&mut setup.args, "--ignore-argument")? {
        setup.ignore_argument(key);
    }
    Ok(())
}
