//! The processors that static files are built for.

use anyhow::{Context, Result};

/// A Linux system with musl.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Target {
    /// Rust's name for it.
    pub triple: &'static str,
    /// Its other names: the triple's first word, and what `uname -m` and distributions say.
    names: &'static [&'static str],
    /// Whether a static file can be position-independent. On MIPS the start-up code adds the load
    /// address to every entry of the offset table, also to the null of a weak symbol that is absent.
    /// The standard library then calls `__cxa_thread_atexit_impl`, which musl does not have.
    pub pie: bool,
}

const fn row(triple: &'static str, names: &'static [&'static str], pie: bool) -> Target {
    Target { triple, names, pie }
}

pub const ALL: [Target; 7] = [
    row("x86_64-unknown-linux-musl", &["x86_64", "amd64"], true),
    row("aarch64-unknown-linux-musl", &["aarch64", "arm64"], true),
    row("armv7-unknown-linux-musleabihf", &["armv7", "armv7l"], true),
    row("arm-unknown-linux-musleabihf", &["arm", "armv6", "armv6l"], true),
    row("riscv64gc-unknown-linux-musl", &["riscv64gc", "riscv64"], true),
    row("mipsel-unknown-linux-musl", &["mipsel"], false),
    row("mips-unknown-linux-musl", &["mips"], false),
];

impl Target {
    /// The target with this triple or short name.
    pub fn named(name: &str) -> Result<Target> {
        let matches = |known: &&str| known.eq_ignore_ascii_case(name);
        let found = ALL.into_iter().find(|t| matches(&t.triple) || t.names.iter().any(matches));
        found.with_context(|| {
            let known = ALL.map(|target| target.names[0]).join(", ");
            format!("there is no target `{name}`: choose from {known} and all")
        })
    }

    /// The target for this machine's processor.
    pub fn host() -> Result<Target> {
        match std::env::consts::ARCH {
            "mips" if cfg!(target_endian = "little") => Target::named("mipsel"),
            arch => Target::named(arch),
        }
    }

    /// Whether this machine runs the target's files without an emulator.
    pub fn runs_here(self) -> bool {
        cfg!(target_os = "linux") && Target::host().is_ok_and(|host| host == self)
    }
}
