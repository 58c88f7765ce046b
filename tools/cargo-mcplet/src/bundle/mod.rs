//! `cargo mcplet bundle`: an MCPB bundle for each target, and one `server.json` that lists them.
//!
//! `listing` asks the server what it offers, `about` joins that with the crate's metadata, and
//! `manifest` and `registry` write the two formats.

mod about;
mod listing;
mod manifest;
mod registry;

use std::fs;
use std::io::{Cursor, Write};

use anyhow::{Result, bail};
use serde_json::Value;
use zip::write::SimpleFileOptions;
use zip::{DateTime, System, ZipWriter};

use crate::cargo::{Program, Workspace};
use crate::options::{Build, Bundle};
use crate::toolchain::Toolchain;
use crate::{dist, output};
use about::About;
use listing::Listing;
use registry::{Download, Publication};

/// A program, and the system that it was built for.
struct Built {
    program: Program,
    triple: String,
    runs_here: bool,
}

pub fn run(options: &Build, bundle: &Bundle) -> Result<()> {
    registry::check_options(bundle)?;
    let workspace = Workspace::find(options)?;
    let builds = build_all(&workspace, bundle.native)?;
    let runnable = match builds.iter().find(|built| built.runs_here) {
        Some(built) => built.program.clone(),
        None => only(workspace.build_native()?)?,
    };
    output::status("Listing", format_args!("what {} offers", runnable.name));
    let listing = Listing::of(&runnable.path, &bundle.server_args)?;
    let about = About::new(&runnable.name, workspace.package(&runnable)?, &listing);

    let mut downloads = Vec::new();
    for Built { program, triple, .. } in &builds {
        let entry = format!("server/{}", program.path.file_name().unwrap_or_default().display());
        let manifest = manifest::document(&about, triple, &entry, &bundle.server_args);
        let mut files = vec![("manifest.json", 0o644, pretty(&manifest).into_bytes())];
        files.push((&entry, 0o755, output::read(&program.path)?));
        for asset in manifest::assets(&manifest)? {
            files.push((asset, 0o644, output::read(&about.directory().join(asset))?));
        }
        let archive = zip(&files)?;
        let file = format!("{}-{triple}.mcpb", program.name);
        let path = workspace.out.join(&file);
        output::replace(&path, |partial| fs::write(partial, &archive))?;
        output::announce(&path)?;
        downloads.push(Download { file, sha256: output::sha256(&archive) });
    }

    let path = workspace.out.join("server.json");
    let Some(publication) = Publication::find(&about, bundle) else {
        eprintln!(
            "warning: {} was not written, since the registry needs a name and an address: set \
             `repository` in Cargo.toml to one on GitHub, or give --name and --url",
            path.display()
        );
        return Ok(());
    };
    let document = registry::document(&about, &publication, &downloads);
    output::replace(&path, |partial| fs::write(partial, pretty(&document)))?;
    output::announce(&path)
}

fn build_all(workspace: &Workspace, native: bool) -> Result<Vec<Built>> {
    let mut builds = Vec::new();
    if native {
        let program = only(workspace.build_native()?)?;
        let triple = workspace.config.host_triple()?.into();
        builds.push(Built { program, triple, runs_here: true });
    }
    if !workspace.options.targets.is_empty() {
        let toolchain = Toolchain::get(&workspace.config)?;
        for &target in &workspace.options.targets {
            let program = only(dist::build(workspace, &toolchain, target)?)?;
            let (triple, runs_here) = (target.triple.into(), target.runs_here());
            builds.push(Built { program, triple, runs_here });
        }
    }
    Ok(builds)
}

fn only(mut programs: Vec<Program>) -> Result<Program> {
    if programs.len() != 1 {
        let mut names: Vec<_> = programs.into_iter().map(|program| program.name).collect();
        names.sort();
        bail!("a bundle holds one program: choose among {} with --bin", names.join(", "));
    }
    Ok(programs.remove(0))
}

fn pretty(document: &Value) -> String {
    format!("{document:#}\n")
}

/// An archive of files, each with its name and mode. The date is fixed, so that the same files give
/// the same checksum.
fn zip(files: &[(&str, u32, Vec<u8>)]) -> Result<Vec<u8>> {
    let mut archive = ZipWriter::new(Cursor::new(Vec::new()));
    let options = SimpleFileOptions::default().last_modified_time(DateTime::default());
    for (name, mode, content) in files {
        archive.start_file(name, options.system(System::Unix).unix_permissions(*mode))?;
        archive.write_all(content)?;
    }
    Ok(archive.finish()?.into_inner())
}

/// Both formats leave out what is unknown, and refuse `null`.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|_, field| !field.is_null());
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}
