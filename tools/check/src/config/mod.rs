//! Reading the configuration files of MCP clients.
//!
//! `document` parses a file, `app` says how its client differs from the others, and `entry` reads
//! one server. Only `target` acts on what a file says.

mod app;
mod discover;
mod document;
mod entry;
mod env_file;
mod target;
mod variables;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub use app::App;
use app::{APPS, Id, Liberty};
pub use discover::discover;
use document::{Node, Value};
pub use entry::Entry;
pub use target::Obstacle;

use crate::findings::{Finding, Findings};
use crate::rules;
use crate::text::printable;

pub struct ConfigFile {
    /// Its path, as reports give it.
    pub name: String,
    pub app: &'static App,
    /// Whether nothing told whose file it is.
    pub is_guessed: bool,
    /// What is wrong with the file as a whole.
    pub findings: Vec<Finding>,
    pub entries: Vec<Entry>,
    /// The root of the project that the client has open.
    workspace: PathBuf,
    /// Where the client starts its servers.
    start_directory: PathBuf,
    /// The defaults of VS Code's `inputs`, by id.
    input_defaults: HashMap<String, String>,
}

fn home() -> Option<PathBuf> {
    std::env::home_dir()
}

/// A path as short as it can be shown: from `here`, or from the home directory.
pub fn short_name(path: &Path, here: &Path) -> String {
    let from_home = || Some(Path::new("~").join(path.strip_prefix(home()?).ok()?));
    let from_here = path.strip_prefix(here).ok().filter(|_| here.parent().is_some());
    let short = from_here.map(PathBuf::from).or_else(from_home);
    printable(&short.as_deref().unwrap_or(path).to_string_lossy(), &[])
}

impl ConfigFile {
    /// Reads the file of `app`, or of the client that it seems to belong to, as if that were
    /// started in `here`. An error says why the file cannot be opened.
    pub fn read(path: &Path, app: Option<&'static App>, here: &Path) -> Result<ConfigFile, String> {
        let path: PathBuf = here.join(path).components().collect();
        let name = short_name(&path, here);
        let bytes =
            document::read(&path).map_err(|error| format!("cannot read {name}: {error}"))?;
        let app = app.or_else(|| App::of_path(&path));
        let document = document::parse(&bytes, app.is_some_and(|app| app.id == Id::Codex));
        let app = app.or_else(|| App::of_shape(&path, &document.as_ref().ok()?.root));
        // Claude Code is the one client that takes a file of any name, with `--mcp-config`.
        let (is_guessed, app) = (app.is_none(), app.unwrap_or(Id::ClaudeCode.app()));

        let workspace = project_root(&path, app).unwrap_or(here).to_owned();
        let start_directory = match app.id {
            Id::ClaudeDesktop => here.ancestors().last().unwrap_or(here),
            Id::ClaudeCode | Id::Gemini | Id::Codex if here.starts_with(&workspace) => here,
            _ => &workspace,
        };
        let mut file = ConfigFile {
            name,
            app,
            is_guessed,
            findings: Vec::new(),
            entries: Vec::new(),
            start_directory: start_directory.into(),
            workspace,
            input_defaults: HashMap::new(),
        };
        let findings = Findings::default();
        match document {
            Ok(document) => {
                file.note_liberties(&document.liberties, &findings);
                file.read_servers(&document.root, &findings);
            }
            Err(error) => {
                let why = printable(&error.why, &[]);
                findings.add(&rules::CONFIG_SYNTAX, format!("{}: {why}", file.place(error.line)));
            }
        }
        Ok(ConfigFile { findings: findings.take(), ..file })
    }

    pub fn place(&self, line: usize) -> String {
        format!("{}:{line}", self.name)
    }

    /// Whether the client takes any server from this file.
    pub fn is_loaded(&self) -> bool {
        let is_broken = |entry: &Entry| entry.transport.is_none();
        let fails_as_one = self.app.id == Id::Codex && self.entries.iter().any(is_broken);
        !fails_as_one && !crate::findings::has_fault(&self.findings)
    }

    fn note_liberties(&self, liberties: &[(Liberty, usize)], findings: &Findings) {
        // Claude Desktop cannot be run to confirm what it refuses.
        let rule = if self.app.id == Id::ClaudeDesktop {
            &rules::LOOSE_JSON
        } else {
            &rules::CONFIG_SYNTAX
        };
        for (liberty, line) in liberties.iter().filter(|(one, _)| !self.app.forgives.contains(one))
        {
            let what = match liberty {
                Liberty::ByteOrderMark => "a byte order mark (BOM)",
                Liberty::Comment => "a comment",
                Liberty::TrailingComma => "a trailing comma",
                Liberty::Empty => "an empty file",
            };
            findings.add(
                rule,
                format!("{}: {} does not take {what}", self.place(*line), self.app.name),
            );
        }
    }

    fn read_servers(&mut self, root: &Node, findings: &Findings) {
        let key = self.app.servers_key;
        // VS Code's settings and workspace files hold the same thing further in.
        let inner = root.get("settings").unwrap_or(root).get("mcp");
        let root = inner.filter(|inner| inner.get(key).is_some()).unwrap_or(root);
        if let Some(servers) = root.get(key) {
            self.entries = self.read_table(servers, findings);
        } else if let Some((line, why)) = misplaced_servers(root, self.app) {
            findings.add(&rules::CONFIG_ENTRY, format!("{}: {why}", self.place(line)));
        }
        for (_, earlier) in root.members().iter().filter(|(name, _)| name == key).rev().skip(1) {
            let seen = format!("{}: a later \"{key}\" replaces this one", self.place(earlier.line));
            findings.add(&rules::IGNORED_KEY, seen);
        }
        match self.app.id {
            Id::ClaudeCode => self.read_projects(root, findings),
            Id::Gemini => {
                let list = |key| root.get("mcp").and_then(|mcp| mcp.get(key));
                self.turn_off("left out by mcp.allowed or mcp.excluded", |name| {
                    list("excluded").is_some_and(|names| names.lists(name))
                        || list("allowed")
                            .is_some_and(|names| !names.items().is_empty() && !names.lists(name))
                });
            }
            Id::VsCode => {
                let inputs = root.get("inputs").map(Node::items).unwrap_or_default().iter();
                let text = |input: &Node, key| input.get(key)?.text().map(String::from);
                self.input_defaults = inputs
                    .filter_map(|input| text(input, "id").zip(text(input, "default")))
                    .collect();
            }
            _ => {}
        }
    }

    fn read_table(&self, servers: &Node, findings: &Findings) -> Vec<Entry> {
        if !matches!(servers.value, Value::Table(_)) {
            let (key, kind) = (self.app.servers_key, servers.kind());
            let seen =
                format!("{}: {key} is {kind}; it must be an object", self.place(servers.line));
            findings.add(&rules::CONFIG_ENTRY, seen);
        }
        let members = servers.members().iter().enumerate();
        let last: HashMap<&String, usize> =
            members.clone().map(|(index, (name, _))| (name, index)).collect();
        let mut entries = Vec::new();
        for (index, (name, node)) in members {
            if last[name] == index {
                entries.push(Entry::read(self.app, &self.name, name, node));
            } else {
                let seen = format!(
                    "{}: a later \"{}\" replaces this one",
                    self.place(node.line),
                    printable(name, &[])
                );
                findings.add(&rules::IGNORED_KEY, seen);
            }
        }
        entries
    }

    /// Claude Code's own file also holds the servers of each project, under the project's path.
    fn read_projects(&mut self, root: &Node, findings: &Findings) {
        let projects = root.get("projects").map(Node::members).unwrap_or_default();
        let here = self.start_directory.clone();
        let top = here.ancestors().find(|folder| folder.join(".git").exists()).unwrap_or(&here);
        for (path, project) in projects {
            let is_current = Path::new(path) == here || Path::new(path) == top;
            let servers =
                project.get("mcpServers").map(|servers| self.read_table(servers, findings));
            for mut entry in servers.unwrap_or_default() {
                if is_current {
                    self.turn_off("replaced by this project's own", |name| name == entry.name);
                } else {
                    entry.off = Some(format!("only in {}", printable(path, &[])));
                    entry.project = Some(path.into());
                }
                self.entries.push(entry);
            }
            if let Some(disabled) = project.get("disabledMcpServers").filter(|_| is_current) {
                self.turn_off("disabled in this project", |name| disabled.lists(name));
            }
        }
    }

    fn turn_off(&mut self, why: &str, is_meant: impl Fn(&str) -> bool) {
        for entry in self.entries.iter_mut().filter(|entry| is_meant(&entry.name)) {
            entry.off.get_or_insert_with(|| why.into());
        }
    }
}

/// The project that a file belongs to. A file in the home directory serves every project.
fn project_root<'a>(path: &'a Path, app: &App) -> Option<&'a Path> {
    let file = Path::new(app.project_file.filter(|file| path.ends_with(file))?);
    let root = path.ancestors().nth(file.components().count())?;
    (app.id == Id::ClaudeCode || home().as_deref() != Some(root)).then_some(root)
}

/// Where a file without its client's key has what look like servers.
fn misplaced_servers(root: &Node, app: &App) -> Option<(usize, String)> {
    let key = app.servers_key;
    if !matches!(root.value, Value::Table(_)) {
        return Some((
            root.line,
            format!("the file holds {}; it must hold an object", root.kind()),
        ));
    }
    let letters = |text: &str| text.to_lowercase().replace(['_', '-'], "");
    root.members().iter().find_map(|(name, node)| {
        let is_alias = APPS.iter().any(|other| letters(other.servers_key) == letters(name));
        // The settings of these two hold other things with a `command`.
        let is_entry = !matches!(app.id, Id::Gemini | Id::Codex) && node.get("command").is_some();
        let name = printable(name, &[]);
        let why = match is_alias {
            true => format!("{} reads servers from \"{key}\", not from \"{name}\"", app.name),
            false => format!("the server \"{name}\" must stand inside \"{key}\""),
        };
        (is_alias || is_entry).then_some((node.line, why))
    })
}
