//! The MCP registry's `server.json`, as `SCHEMA` describes it.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::about::About;
use crate::options::Bundle;

const SCHEMA: &str = "https://static.modelcontextprotocol.io/schemas/2025-12-11/server.schema.json";
/// The most characters in a title or a description.
const LONGEST: usize = 100;

/// The name that the server is published under, and the directory that its bundles are put in.
#[derive(Debug)]
pub struct Publication {
    name: String,
    url: String,
}

#[derive(Debug)]
pub struct Download {
    pub file: String,
    pub sha256: String,
}

/// Refuses what the registry would, before minutes go into a build.
pub fn check_options(bundle: &Bundle) -> Result<()> {
    if let Some(name) = &bundle.name {
        let made_of = |part: &str, marks: &str| {
            !part.is_empty() && part.chars().all(|c| c.is_ascii_alphanumeric() || marks.contains(c))
        };
        let (namespace, server) = name.split_once('/').unwrap_or_default();
        ensure!(
            made_of(namespace, ".-") && made_of(server, "._-") && name.len() <= 200,
            "--name must be a reversed domain, a slash and a name, such as com.example/weather"
        );
    }
    let is_https = bundle.url.as_ref().is_none_or(|url| url.starts_with("https://"));
    ensure!(is_https, "--url must start with https://");
    Ok(())
}

impl Publication {
    pub fn find(about: &About, bundle: &Bundle) -> Option<Publication> {
        let github = about.github();
        let name = github.map(|(owner, _)| format!("io.github.{owner}/{}", about.name));
        let url = github.map(|(owner, repository)| {
            format!(
                "https://github.com/{owner}/{repository}/releases/download/v{}",
                about.version()
            )
        });
        Some(Publication { name: bundle.name.clone().or(name)?, url: bundle.url.clone().or(url)? })
    }
}

pub fn document(about: &About, publication: &Publication, downloads: &[Download]) -> Value {
    let packages = downloads.iter().map(|Download { file, sha256 }| {
        json!({
            "registryType": "mcpb",
            "identifier": format!("{}/{file}", publication.url.trim_end_matches('/')),
            "fileSha256": sha256,
            "transport": {"type": "stdio"},
        })
    });
    let repository = about.github().map(|(owner, repository)| {
        json!({"url": format!("https://github.com/{owner}/{repository}"), "source": "github"})
    });
    let mut document = json!({
        "$schema": SCHEMA,
        "name": publication.name,
        "title": about.title().map(shortened),
        "description": shortened(&about.description()),
        "version": about.version(),
        "websiteUrl": about.homepage(),
        "repository": repository,
        "packages": packages.collect::<Vec<_>>(),
    });
    super::remove_nulls(&mut document);
    document
}

/// Cuts a text that is too long, between words if it has any.
fn shortened(text: &str) -> String {
    if text.chars().count() <= LONGEST {
        return text.into();
    }
    let start: String = text.chars().take(LONGEST - 1).collect();
    format!("{}…", start.rsplit_once(' ').map_or(&*start, |(words, _)| words))
}
