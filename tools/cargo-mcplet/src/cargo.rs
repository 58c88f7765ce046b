//! Runs cargo, and reads what it says of the workspace and of a build.

use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use cargo_config2::Config;
use serde_json::Value;

use crate::options::Build;

/// The workspace that is being built, with the options that say how.
#[derive(Debug)]
pub struct Workspace<'a> {
    pub config: Config,
    pub options: &'a Build,
    /// Where the results go.
    pub out: PathBuf,
    metadata: Value,
}

/// An executable that cargo has built.
#[derive(Clone, Debug)]
pub struct Program {
    pub name: String,
    pub path: PathBuf,
    package_id: Value,
}

impl Workspace<'_> {
    pub fn find(options: &Build) -> Result<Workspace<'_>> {
        let config = Config::load().context("cannot read cargo's configuration")?;
        let mut command = Command::new(config.cargo());
        command.args(["metadata", "--no-deps", "--format-version", "1"]);
        let metadata: Value =
            serde_json::from_str(&stdout_of(with_manifest(&mut command, options))?)?;
        let root = metadata["workspace_root"].as_str().context("cargo names no workspace")?;
        let out = options.out.clone().unwrap_or_else(|| Path::new(root).join("dist"));
        Ok(Workspace { config, options, out, metadata })
    }

    /// What `cargo metadata` says of each member.
    pub fn packages(&self) -> impl Iterator<Item = &Value> {
        self.metadata["packages"].as_array().into_iter().flatten()
    }

    /// What `cargo metadata` says of the package that a program belongs to.
    pub fn package(&self, program: &Program) -> Result<&Value> {
        let found = self.packages().find(|package| package["id"] == program.package_id);
        found.with_context(|| format!("{} is not a program of this workspace", program.name))
    }

    /// Makes an ordinary release build for this machine.
    pub fn build_native(&self) -> Result<Vec<Program>> {
        let mut command = Command::new(self.config.cargo());
        command.args(["build", "--profile", self.options.profile.as_deref().unwrap_or("release")]);
        // The configuration may name another target, whose files would not run here.
        if self.config.build.target.is_some() {
            command.args(["--target", self.config.host_triple()?]);
        }
        self.build(command)
    }

    /// Runs a form of `cargo build` with the user's arguments. Its progress goes to stderr.
    pub fn build(&self, mut command: Command) -> Result<Vec<Program>> {
        with_manifest(&mut command, self.options).args(&self.options.cargo);
        command.args(["--message-format", "json-render-diagnostics"]).stdout(Stdio::piped());
        let mut child = command.spawn().with_context(|| cannot_run(&command))?;
        let mut programs = Vec::new();
        for line in BufReader::new(child.stdout.take().expect("piped")).split(b'\n') {
            // A procedural macro may print lines of its own among cargo's.
            let message: Value = serde_json::from_slice(&line?).unwrap_or_default();
            if let (Some(path), Some(name)) =
                (message["executable"].as_str(), message["target"]["name"].as_str())
            {
                let package_id = message["package_id"].clone();
                programs.push(Program { name: name.into(), path: path.into(), package_id });
            }
        }
        ensure!(child.wait()?.success(), "the build failed");
        ensure!(
            !programs.is_empty(),
            "no program was built: choose one with --package, --bin or --example"
        );
        Ok(programs)
    }
}

fn with_manifest<'a>(command: &'a mut Command, options: &Build) -> &'a mut Command {
    if let Some(path) = &options.manifest_path {
        command.arg("--manifest-path").arg(path);
    }
    command
}

fn cannot_run(command: &Command) -> String {
    format!("cannot run {}", command.get_program().display())
}

/// What a command prints, if it succeeds. Its stderr is the user's.
pub fn stdout_of(command: &mut Command) -> Result<String> {
    let output = command.stderr(Stdio::inherit()).output().with_context(|| cannot_run(command))?;
    let text = String::from_utf8_lossy(&output.stdout);
    ensure!(output.status.success(), "{} failed\n{text}", command.get_program().display());
    Ok(text.into())
}
