//! The flags of a static build. None may change what a program computes or prints, except that a
//! panic tells neither its place nor its backtrace.

use std::process::Command;

use anyhow::Result;
use serde_json::Value;

use crate::cargo::Workspace;
use crate::target::Target;
use crate::toolchain::Toolchain;

/// What else the crate's release profile says, such as `overflow-checks`, is inherited.
const PROFILE: [&str; 5] =
    ["inherits='release'", "opt-level='s'", "lto='fat'", "codegen-units=1", "debug=false"];

const RUSTFLAGS: [&str; 5] = [
    // Zig brings the C library and the start-up code.
    "-Clink-self-contained=no",
    // The MIPS targets link dynamically unless told.
    "-Ctarget-feature=+crt-static",
    "-Zlocation-detail=none",
    // Tables stay wherever a panic can pass.
    "-Cforce-unwind-tables=no",
    // Lets the linker make calls into the C library direct.
    "-Zplt=yes",
];

/// The command that builds for a target, without the arguments that choose the programs.
pub fn command(workspace: &Workspace, toolchain: &Toolchain, target: Target) -> Result<Command> {
    let mut command = toolchain.cargo_build();
    command.args(["--target", target.triple]);

    let profile = workspace.options.profile.as_deref().unwrap_or("dist");
    let defaults = if workspace.options.profile.is_none() { &PROFILE[..] } else { &[] };
    let strip = format!("strip={}", !workspace.options.symbols);
    command.args(["--profile", profile]);
    for setting in defaults.iter().chain([&strip.as_str()]) {
        command.args(["--config", &format!("profile.{profile}.{setting}")]);
    }
    if workspace.options.profile.is_none() {
        for setting in workspace.packages().flat_map(|package| overrides(package, &strip)) {
            command.args(["--config", &format!("profile.{profile}.package.{setting}")]);
        }
    }

    // Most of an ordinary static file is the standard library's backtrace printer, so the library is
    // compiled from its source with that feature off. Cargo offers this only as an unstable option.
    command.env("RUSTC_BOOTSTRAP", "1").arg("-Zbuild-std=std,panic_unwind,panic_abort");
    command.arg("-Zbuild-std-features=panic-unwind");

    // The variable would hide the crate's own flags, such as `--cfg tokio_unstable`.
    let mut flags = workspace.config.rustflags(target.triple)?.unwrap_or_default();
    flags.flags.extend(RUSTFLAGS.map(String::from));
    // Even at a fixed address the code stays position-independent. On MIPS, musl's assembly finds its
    // data from the $t9 that only such callers set, so `-Crelocation-model=static` crashes in `dlsym`.
    if target.pie {
        flags.push("-Clink-arg=-pie");
    }
    // On MIPS rustix calls the C library, and passes 64-bit times to functions that take 32-bit ones,
    // so that no timer of smol's fires. This turns on the conversion that it has for such systems.
    if target.triple.starts_with("mips") {
        flags.push("--cfg=fix_y2038");
    }
    // Keeps the builder's home directory out of a file that is given to others.
    for directory in workspace.config.cargo_home().into_iter().chain([&*toolchain.sysroot]) {
        flags.push(format!("--remap-path-prefix={}=", directory.display()));
    }
    command.env("CARGO_ENCODED_RUSTFLAGS", flags.encode()?);
    Ok(command)
}

/// The settings for a package that has an `opt-level` under `[package.metadata.mcplet]`. In
/// `[profile.dist.package]` it would make `cargo install` of the workspace's other members warn.
fn overrides(package: &Value, strip: &str) -> Vec<String> {
    let (name, level) = (&package["name"], &package["metadata"]["mcplet"]["opt-level"]);
    if level.is_null() {
        return Vec::new();
    }
    // Cargo forgets the profile's `strip` for a package that has settings of its own.
    vec![format!("{name}.opt-level={level}"), format!("{name}.{strip}")]
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn only_a_package_that_names_an_opt_level_gets_settings_of_its_own() {
        let of = |metadata| overrides(&json!({"name": "a", "metadata": metadata}), "strip=false");
        let small = of(json!({"mcplet": {"opt-level": "z"}}));
        assert_eq!(small, [r#""a".opt-level="z""#, r#""a".strip=false"#]);
        assert_eq!(of(json!(null)), [""; 0]);
    }
}
