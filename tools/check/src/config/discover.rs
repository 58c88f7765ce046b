//! Where each client keeps its files.

use std::env;
use std::path::{Path, PathBuf};

use super::app::{APPS, App, Id};
use super::home;

/// The files that exist for this user and for the project around `here`.
pub fn discover(here: &Path) -> Vec<(&'static App, PathBuf)> {
    let mut found = Vec::new();
    for app in &APPS {
        let in_project =
            project_folders(here).filter_map(|folder| Some(folder.join(app.project_file?)));
        for path in in_project.chain(user_file(app.id)).filter(|path| path.is_file()) {
            if found.iter().all(|(_, known)| *known != path) {
                found.push((app, path));
            }
        }
    }
    found
}

/// `here` and the folders above it, as far as the top of the repository or the home directory.
fn project_folders(here: &Path) -> impl Iterator<Item = &Path> {
    let is_top = |folder: &Path| folder.join(".git").exists() || home().as_deref() == Some(folder);
    here.ancestors().take(here.ancestors().position(is_top).map_or(1, |above| above + 1))
}

fn user_file(client: Id) -> Option<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    let in_home = |path| Some(home()?.join(path));
    let settings = || {
        if cfg!(windows) {
            variable("APPDATA")
        } else if cfg!(target_os = "macos") {
            in_home("Library/Application Support")
        } else {
            variable("XDG_CONFIG_HOME").or_else(|| in_home(".config"))
        }
    };
    Some(match client {
        Id::ClaudeCode => variable("CLAUDE_CONFIG_DIR").or_else(home)?.join(".claude.json"),
        Id::ClaudeDesktop => settings()?.join("Claude/claude_desktop_config.json"),
        Id::Cursor => in_home(".cursor/mcp.json")?,
        Id::VsCode => settings()?.join("Code/User/mcp.json"),
        Id::Gemini => in_home(".gemini/settings.json")?,
        Id::Codex => variable("CODEX_HOME").or_else(|| in_home(".codex"))?.join("config.toml"),
    })
}
