//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail, ensure};
use pico_args::Arguments;

use crate::target::{self, Target};

const HELP: &str = "\
Ships an MCP server as a small static file for Linux, or as a bundle.

usage: cargo mcplet dist   [OPTION...] [CARGO_OPTION...]
       cargo mcplet bundle [OPTION...] [CARGO_OPTION...] [-- SERVER_ARG...]

dist writes dist/TARGET/PROGRAM and dist/TARGET/SHA256SUMS.
bundle writes dist/PROGRAM-TARGET.mcpb, and dist/server.json for the MCP registry.

  --target LIST   x86_64, aarch64, armv7, arm (ARMv6), riscv64gc, mipsel, mips, or all
                  (default: this machine's processor)
  --out DIR       in place of dist in the workspace's root
  --profile NAME  build with one of the crate's own profiles, as it is
  --symbols       keep the symbols, for a profiler or a debugger

bundle only:
  --native        bundle an ordinary release build for this machine
                  (the default on macOS and Windows)
  --name NAME     the server's name in the registry, such as com.example/weather
                  (default: from the crate's repository on GitHub)
  --url URL       the https:// directory where the bundles will be published
                  (default: that repository's release vVERSION)

Other options go to `cargo build`: --package, --bin, --example, --features,
--no-default-features, --locked, --manifest-path and so on.";

#[derive(Debug)]
pub enum Task {
    Print(&'static str),
    Dist(Build),
    Bundle(Build, Bundle),
}

/// What to build, and where to put it.
#[derive(Debug)]
pub struct Build {
    /// Empty only for a native bundle.
    pub targets: Vec<Target>,
    pub out: Option<PathBuf>,
    pub profile: Option<String>,
    pub symbols: bool,
    pub manifest_path: Option<PathBuf>,
    /// The arguments that are `cargo build`'s.
    pub cargo: Vec<OsString>,
}

#[derive(Debug, Default)]
pub struct Bundle {
    pub native: bool,
    pub name: Option<String>,
    pub url: Option<String>,
    pub server_args: Vec<String>,
}

pub fn parse(mut words: Vec<OsString>) -> Result<Task> {
    // Cargo passes the subcommand's own name first.
    if words.first().is_some_and(|word| word == "mcplet") {
        words.remove(0);
    }
    let after = words.split_off(words.iter().position(|word| word == "--").unwrap_or(words.len()));
    let server_args = after.into_iter().skip(1).map(OsString::into_string);
    let server_args = server_args
        .collect::<Result<Vec<_>, _>>()
        .map_err(|word| anyhow!("the server's argument {word:?} is not UTF-8"))?;

    let mut args = Arguments::from_vec(words);
    if args.contains(["-h", "--help"]) {
        return Ok(Task::Print(HELP));
    }
    if args.contains(["-V", "--version"]) {
        return Ok(Task::Print(concat!("cargo-mcplet ", env!("CARGO_PKG_VERSION"))));
    }
    match args.subcommand()?.as_deref() {
        Some("dist") => {
            ensure!(server_args.is_empty(), "only `bundle` takes the server's arguments");
            Ok(Task::Dist(build(args, false)?))
        }
        Some("bundle") => {
            let no_target = !args.clone().finish().iter().any(|word| is_option(word, "--target"));
            let bundle = Bundle {
                native: args.contains("--native") || (no_target && !cfg!(target_os = "linux")),
                name: args.opt_value_from_str("--name")?,
                url: args.opt_value_from_str("--url")?,
                server_args,
            };
            Ok(Task::Bundle(build(args, bundle.native)?, bundle))
        }
        Some("help") => Ok(Task::Print(HELP)),
        Some(other) => bail!("there is no command `{other}`: choose dist or bundle"),
        None => bail!("a command must come first: dist or bundle"),
    }
}

fn is_option(word: &OsString, name: &str) -> bool {
    word.to_str().is_some_and(|word| word.split('=').next() == Some(name))
}

fn build(mut args: Arguments, native: bool) -> Result<Build> {
    let mut targets = Vec::new();
    for list in args.values_from_str::<_, String>("--target")? {
        for name in list.split(',').map(str::trim) {
            let all = name.eq_ignore_ascii_case("all");
            for target in if all { target::ALL.into() } else { vec![Target::named(name)?] } {
                if !targets.contains(&target) {
                    targets.push(target);
                }
            }
        }
    }
    if targets.is_empty() && !native {
        targets.push(Target::host()?);
    }
    // Every build here is a release build, and cargo refuses the option beside a profile.
    args.contains(["-r", "--release"]);
    Ok(Build {
        targets,
        out: args.opt_value_from_str("--out")?,
        profile: args.opt_value_from_str("--profile")?,
        symbols: args.contains("--symbols"),
        manifest_path: args.opt_value_from_str("--manifest-path")?,
        cargo: args.finish(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(line: &str) -> Result<Task> {
        parse(line.split(' ').map(OsString::from).collect())
    }

    #[test]
    fn targets_come_by_any_name_and_each_once() {
        let line = "mcplet dist --target ARMv6l,mips --target=arm-unknown-linux-musleabihf";
        let Ok(Task::Dist(build)) = parsed(line) else { panic!() };
        let triples: Vec<_> = build.targets.iter().map(|target| target.triple).collect();
        assert_eq!(triples, ["arm-unknown-linux-musleabihf", "mips-unknown-linux-musl"]);
    }

    #[test]
    fn cargo_and_the_server_keep_their_own_arguments() {
        let line = "bundle -p a --release --target all --target-dir t -- mcp --target x --help";
        let Ok(Task::Bundle(build, bundle)) = parsed(line) else { panic!() };
        assert_eq!(build.targets, target::ALL);
        assert_eq!(build.cargo, ["-p", "a", "--target-dir", "t"]);
        assert_eq!(bundle.server_args, ["mcp", "--target", "x", "--help"]);
    }

    #[test]
    fn a_mistake_is_named() {
        for (line, cause) in [
            ("dist --target sparc", "no target `sparc`: choose from x86_64, aarch64"),
            ("dist --target", "--target"),
            ("dist -- mcp", "only `bundle`"),
            ("mcplet ship", "no command `ship`"),
            ("mcplet", "dist or bundle"),
        ] {
            let error = parsed(line).unwrap_err().to_string();
            assert!(error.contains(cause), "{line}: {error}");
        }
    }
}
