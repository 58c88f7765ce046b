//! What is known of the server, from its crate first and from its own words second.

use std::path::Path;

use serde_json::Value;

use super::listing::Listing;

#[derive(Debug)]
pub struct About<'a> {
    /// The program's name.
    pub name: &'a str,
    /// The package, as `cargo metadata` gives it.
    pub package: &'a Value,
    pub listing: &'a Listing,
}

/// A string that is not blank.
pub fn text(value: &Value) -> Option<&str> {
    value.as_str().map(str::trim).filter(|text| !text.is_empty())
}

impl<'a> About<'a> {
    pub fn new(name: &'a str, package: &'a Value, listing: &'a Listing) -> About<'a> {
        About { name, package, listing }
    }

    fn server(&self, key: &str) -> Option<&str> {
        text(&self.listing.greeting["serverInfo"][key])
    }

    pub fn version(&self) -> &str {
        text(&self.package["version"]).unwrap_or("0.0.0")
    }

    pub fn title(&self) -> Option<&str> {
        self.server("title")
    }

    /// One line, which both formats require.
    pub fn description(&self) -> String {
        match text(&self.package["description"]).or(self.server("description")) {
            Some(text) => text.split_whitespace().collect::<Vec<_>>().join(" "),
            None => format!("The {} MCP server", self.name),
        }
    }

    pub fn homepage(&self) -> Option<&str> {
        text(&self.package["homepage"]).or(self.server("websiteUrl"))
    }

    /// The repository's address, as a browser shows it.
    pub fn repository(&self) -> Option<&str> {
        let url = text(&self.package["repository"])?.trim_end_matches('/');
        Some(url.strip_suffix(".git").unwrap_or(url))
    }

    /// The owner and the name of a repository on GitHub.
    pub fn github(&self) -> Option<(&str, &str)> {
        let mut parts = self.repository()?.split_once("://")?.1.split('/');
        let host = parts.next()?.to_ascii_lowercase();
        let place = (parts.next()?, parts.next()?);
        (host.trim_start_matches("www.") == "github.com").then_some(place)
    }

    /// Where the crate's manifest is.
    pub fn directory(&self) -> &Path {
        let manifest = Path::new(self.package["manifest_path"].as_str().unwrap_or_default());
        manifest.parent().unwrap_or(manifest)
    }
}
