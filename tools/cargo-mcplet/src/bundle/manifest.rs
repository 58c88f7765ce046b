//! A bundle's `manifest.json`: <https://github.com/modelcontextprotocol/mcpb/blob/main/MANIFEST.md>.

use std::path::{Component, Path};

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::about::{About, text};

/// `entry` is the program's path in the bundle.
pub fn document(about: &About, triple: &str, entry: &str, args: &[String]) -> Value {
    let platform = match triple {
        _ if triple.contains("-apple-") => "darwin",
        _ if triple.contains("-windows-") => "win32",
        _ => "linux",
    };
    let tools = about.listing.tools.iter();
    let tools = tools.map(|tool| json!({"name": tool["name"], "description": tool["description"]}));
    let capabilities = &about.listing.greeting["capabilities"];
    let mut manifest = json!({
        "manifest_version": "0.3",
        "name": about.name,
        "display_name": about.title(),
        "version": about.version(),
        "description": about.description(),
        "author": author(about),
        "license": text(&about.package["license"]),
        "keywords": about.package["keywords"],
        "homepage": about.homepage(),
        "documentation": text(&about.package["documentation"]),
        "repository": about.repository().map(|url| json!({"type": "git", "url": url})),
        "compatibility": {"platforms": [platform]},
        "server": {
            "type": "binary",
            "entry_point": entry,
            "mcp_config": {"command": format!("${{__dirname}}/{entry}"), "args": args},
        },
        "tools": tools.collect::<Vec<_>>(),
        "tools_generated": capabilities["tools"]["listChanged"] == true,
        // A prompt that is listed must come with its text, which only the running server knows.
        "prompts_generated": capabilities["prompts"].is_object(),
    });
    if let overrides @ Value::Object(_) = &about.package["metadata"]["mcpb"] {
        merge(&mut manifest, overrides);
    }
    super::remove_nulls(&mut manifest);
    manifest
}

/// The format requires an author, and `cargo new` writes none.
fn author(about: &About) -> Value {
    let owner = about.github().map(|(owner, _)| owner);
    let author = text(&about.package["authors"][0]).or(owner).unwrap_or(about.name);
    match author.strip_suffix('>').and_then(|author| author.split_once('<')) {
        Some((name, email)) => json!({"name": name.trim(), "email": email.trim()}),
        None => json!({"name": author}),
    }
}

fn merge(into: &mut Value, from: &Value) {
    match from {
        Value::Object(fields) if into.is_object() => {
            fields.iter().for_each(|(key, value)| merge(&mut into[key], value));
        }
        _ => *into = from.clone(),
    }
}

/// The pictures that the manifest names by a path, which must travel in the bundle.
pub fn assets(manifest: &Value) -> Result<Vec<&str>> {
    let list = |key: &str| manifest[key].as_array().into_iter().flatten();
    let named = list("icons").map(|icon| &icon["src"]).chain(list("screenshots"));
    let mut paths: Vec<_> = named.chain([&manifest["icon"]]).filter_map(Value::as_str).collect();
    paths.retain(|path| !path.starts_with("https://"));
    paths.sort();
    paths.dedup();
    for path in &paths {
        let inside = Path::new(path).components().all(|part| matches!(part, Component::Normal(_)));
        ensure!(
            inside,
            "`{path}` in [package.metadata.mcpb] must be a plain path inside the crate"
        );
    }
    Ok(paths)
}
