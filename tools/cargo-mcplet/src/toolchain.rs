//! Gets what a static build needs: the standard library's source, and Zig as the C compiler and
//! linker. The Rust compiler is the one that builds the crate every day.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use cargo_config2::Config;

use crate::cargo::stdout_of;
use crate::output::status;

/// The last release with musl's own allocator. Later ones have Zig's, which never gives small
/// blocks back to the system, and grows when one thread frees what another allocated.
const ZIG: &str = "0.15.2";
const ZIGBUILD: &str = "0.24.1";

#[derive(Debug)]
pub struct Toolchain {
    /// The root of the Rust installation.
    pub sysroot: PathBuf,
    /// The programs of the Python environment that holds Zig and cargo-zigbuild.
    programs: PathBuf,
}

impl Toolchain {
    pub fn get(config: &Config) -> Result<Toolchain> {
        let sysroot = stdout_of(Command::from(config.rustc()).args(["--print", "sysroot"]))?;
        let sysroot = PathBuf::from(sysroot.trim_end());
        install_rust_source(&sysroot)?;
        let home = config.cargo_home().context("cannot find cargo's home: set CARGO_HOME")?;
        Ok(Toolchain { sysroot, programs: install_zig(&home.join("mcplet"))? })
    }

    /// `cargo build`, with Zig for C and for linking.
    pub fn cargo_build(&self) -> Command {
        let mut command = Command::new(self.programs.join("cargo-zigbuild"));
        command.arg("zigbuild").env("CARGO_ZIGBUILD_PYTHON_PATH", self.programs.join("python"));
        command.env_remove("CARGO_ZIGBUILD_ZIG_PATH");
        command
    }
}

fn install_rust_source(sysroot: &Path) -> Result<()> {
    const NEEDED: &str = "the source of Rust's standard library is needed: \
        run `rustup component add rust-src`, or install your distribution's rust-src package";
    let library = sysroot.join("lib/rustlib/src/rust/library");
    if !library.is_dir() {
        status("Installing", "rust-src with rustup");
        stdout_of(Command::new("rustup").args(["component", "add", "rust-src"])).context(NEEDED)?;
        ensure!(library.is_dir(), NEEDED);
    }
    Ok(())
}

/// Both projects publish their releases on PyPI, for every system that Rust is developed on.
fn install_zig(home: &Path) -> Result<PathBuf> {
    let environment = home.join(format!("zig-{ZIG}-zigbuild-{ZIGBUILD}"));
    let (python, programs) = if cfg!(windows) { ("python", "Scripts") } else { ("python3", "bin") };
    let programs = environment.join(programs);
    let complete = environment.join("complete");
    if complete.exists() {
        return Ok(programs);
    }

    // Builds that start together must not both install.
    let lock = fs::create_dir_all(home).and_then(|()| File::create(home.join("lock")));
    let lock = lock.with_context(|| format!("cannot write in {}", home.display()))?;
    lock.lock()?;
    if !complete.exists() {
        let place = environment.display();
        status("Installing", format_args!("Zig {ZIG} and cargo-zigbuild {ZIGBUILD} in {place}"));
        stdout_of(Command::new(python).args(["-m", "venv", "--clear"]).arg(&environment))
            .context("Python 3 with venv is needed to install Zig (Debian: python3-venv)")?;
        stdout_of(
            Command::new(programs.join("python"))
                .args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"])
                .args([format!("ziglang=={ZIG}"), format!("cargo-zigbuild=={ZIGBUILD}")]),
        )
        .context("cannot install Zig from PyPI")?;
        File::create(complete)?;
    }
    Ok(programs)
}
