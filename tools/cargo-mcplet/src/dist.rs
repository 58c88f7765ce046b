//! `cargo mcplet dist`: static files with their checksums.

use std::fs;

use anyhow::{Context, Result};

use crate::cargo::{Program, Workspace};
use crate::options::Build;
use crate::target::Target;
use crate::toolchain::Toolchain;
use crate::{output, recipe};

pub fn run(options: &Build) -> Result<()> {
    let workspace = Workspace::find(options)?;
    let toolchain = Toolchain::get(&workspace.config)?;
    for &target in &options.targets {
        let directory = workspace.out.join(target.triple);
        for program in build(&workspace, &toolchain, target)? {
            let path = directory.join(&program.name);
            output::replace(&path, |partial| fs::copy(&program.path, partial).map(drop))?;
            output::announce(&path)?;
        }
        output::write_checksums(&directory)?;
    }
    Ok(())
}

/// Builds the chosen programs for one target, in cargo's own directory.
pub fn build(workspace: &Workspace, toolchain: &Toolchain, target: Target) -> Result<Vec<Program>> {
    output::status("Building", format_args!("for {}", target.triple));
    let programs = workspace.build(recipe::command(workspace, toolchain, target)?);
    programs.with_context(|| format!("no static file for {}", target.triple))
}
