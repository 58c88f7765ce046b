//! The clients whose configuration files are read, and how they differ. A new client is a row.
//!
//! The rows of Claude Code, Gemini CLI and Codex are held against those programs by
//! `interop/configs.py`. The others follow their clients' documents.

use std::ffi::OsStr;
use std::path::Path;

use super::document::Node;
use crate::link::SDK_VARIABLES;
use crate::secrets;

#[derive(Clone, Copy, PartialEq)]
pub enum Id {
    ClaudeCode,
    ClaudeDesktop,
    Cursor,
    VsCode,
    Gemini,
    Codex,
}

pub struct App {
    pub id: Id,
    /// Its word for `--client`.
    pub word: &'static str,
    pub name: &'static str,
    /// Its file in a project, below the project's root.
    pub project_file: Option<&'static str>,
    /// The key of the table of servers.
    pub servers_key: &'static str,
    /// The keys of an entry that say how to reach the server, or which tools to take.
    pub keys: &'static [&'static str],
    /// What it forgives in a file.
    pub forgives: &'static [Liberty],
    /// Whether a number or a boolean in place of a string makes it refuse an entry.
    pub wants_strings: bool,
    pub variables: Syntax,
    pub inherits: Inherits,
}

/// A departure from JSON.
#[derive(Clone, Copy, PartialEq)]
pub enum Liberty {
    ByteOrderMark,
    Comment,
    TrailingComma,
    Empty,
}

/// How a file refers to variables.
#[derive(Clone, Copy, PartialEq)]
pub enum Syntax {
    None,
    /// `${NAME}` and `${NAME:-default}`.
    Braces,
    /// Those, and `$NAME`.
    Shell,
    /// `${env:NAME}`, `${workspaceFolder}` and their like.
    Editor,
}

/// Which of the client's own variables a server gets.
pub enum Inherits {
    All,
    Only(&'static [&'static [&'static str]]),
    AllButCredentials,
}

const EVERY_LIBERTY: &[Liberty] =
    &[Liberty::ByteOrderMark, Liberty::Comment, Liberty::TrailingComma, Liberty::Empty];

const CODEX_EXTRAS: &[&str] = if cfg!(windows) {
    &["PATHEXT", "TMP", "USERDOMAIN"]
} else {
    &["LANG", "LC_ALL", "TMPDIR", "TZ", "__CF_USER_TEXT_ENCODING"]
};

/// What Gemini CLI withholds beside the variables with a credential's name or a URL's password.
const GEMINI_WITHHELD: &[&str] = &[
    "AWS_DEFAULT_REGION",
    "AZURE_CLIENT_ID",
    "AZURE_TENANT_ID",
    "CLIENT_ID",
    "CONNECTION_STRING",
    "DATABASE_URL",
    "DB_URI",
    "FIREBASE_PROJECT_ID",
    "GOOGLE_CLOUD_ACCOUNT",
    "GOOGLE_CLOUD_PROJECT",
    "SLACK_WEBHOOK_URL",
    "TWILIO_ACCOUNT_SID",
];

pub const APPS: [App; 6] = [
    App {
        id: Id::ClaudeCode,
        word: "claude-code",
        name: "Claude Code",
        project_file: Some(".mcp.json"),
        servers_key: "mcpServers",
        keys: &["type", "command", "args", "env", "url", "headers", "headersHelper"],
        forgives: &[Liberty::ByteOrderMark, Liberty::Empty],
        wants_strings: true,
        variables: Syntax::Braces,
        inherits: Inherits::All,
    },
    App {
        id: Id::ClaudeDesktop,
        word: "claude-desktop",
        name: "Claude Desktop",
        project_file: None,
        servers_key: "mcpServers",
        keys: &["type", "command", "args", "env"],
        forgives: &[Liberty::Empty],
        wants_strings: false,
        variables: Syntax::None,
        inherits: Inherits::Only(&[SDK_VARIABLES]),
    },
    App {
        id: Id::Cursor,
        word: "cursor",
        name: "Cursor",
        project_file: Some(".cursor/mcp.json"),
        servers_key: "mcpServers",
        keys: &["type", "command", "args", "env", "envFile", "cwd", "url", "headers", "disabled"],
        forgives: EVERY_LIBERTY,
        wants_strings: false,
        variables: Syntax::Editor,
        inherits: Inherits::All,
    },
    App {
        id: Id::VsCode,
        word: "vscode",
        name: "VS Code",
        project_file: Some(".vscode/mcp.json"),
        servers_key: "servers",
        keys: &[
            "type",
            "command",
            "args",
            "env",
            "envFile",
            "cwd",
            "url",
            "headers",
            "sandboxEnabled",
        ],
        forgives: EVERY_LIBERTY,
        wants_strings: false,
        variables: Syntax::Editor,
        inherits: Inherits::All,
    },
    App {
        id: Id::Gemini,
        word: "gemini",
        name: "Gemini CLI",
        project_file: Some(".gemini/settings.json"),
        servers_key: "mcpServers",
        keys: &[
            "type",
            "command",
            "args",
            "env",
            "cwd",
            "url",
            "httpUrl",
            "headers",
            "includeTools",
            "excludeTools",
        ],
        forgives: &[Liberty::Comment],
        wants_strings: false,
        variables: Syntax::Shell,
        inherits: Inherits::AllButCredentials,
    },
    App {
        id: Id::Codex,
        word: "codex",
        name: "Codex",
        project_file: Some(".codex/config.toml"),
        servers_key: "mcp_servers",
        keys: &[
            "command",
            "args",
            "env",
            "env_vars",
            "cwd",
            "url",
            "http_headers",
            "env_http_headers",
            "bearer_token_env_var",
            "enabled",
            "enabled_tools",
            "disabled_tools",
            "startup_timeout_sec",
        ],
        forgives: EVERY_LIBERTY,
        wants_strings: true,
        variables: Syntax::None,
        inherits: Inherits::Only(&[SDK_VARIABLES, CODEX_EXTRAS]),
    },
];

impl Id {
    pub fn app(self) -> &'static App {
        APPS.iter().find(|app| app.id == self).expect("every client has a row")
    }
}

impl App {
    pub fn named(word: &str) -> Result<&'static App, String> {
        let letters = |text: &str| text.to_lowercase().replace([' ', '-', '_'], "");
        let is_it = |app: &&App| [app.word, app.name].map(letters).contains(&letters(word));
        APPS.iter().find(is_it).ok_or_else(|| {
            let words: Vec<&str> = APPS.iter().map(|app| app.word).collect();
            format!("--client takes one of {}, not {word:?}", words.join(", "))
        })
    }

    /// The client that a file's name and place point to.
    pub fn of_path(path: &Path) -> Option<&'static App> {
        let owns = |app: &&App| app.project_file.is_some_and(|file| path.ends_with(file));
        let by_name = || match path.file_name()?.to_str()? {
            ".claude.json" => Some(Id::ClaudeCode),
            "claude_desktop_config.json" => Some(Id::ClaudeDesktop),
            _ if path.ends_with("User/mcp.json") => Some(Id::VsCode),
            _ if path.extension()?.eq_ignore_ascii_case("toml") => Some(Id::Codex),
            _ => None,
        };
        APPS.iter().find(owns).or_else(|| by_name().map(Id::app))
    }

    /// The one client whose keys a file of an unknown name has.
    pub fn of_shape(path: &Path, root: &Node) -> Option<&'static App> {
        let Some(servers) = root.get("mcpServers") else {
            let has_servers = |node: &Node| node.get("servers").is_some();
            let is_vs_code = has_servers(root) || root.get("mcp").is_some_and(has_servers);
            return is_vs_code.then(|| Id::VsCode.app());
        };
        let has = |key| servers.members().iter().any(|(_, entry)| entry.get(key).is_some());
        let is_settings =
            path.ends_with("settings.json") && !path.ends_with(".claude/settings.json");
        if is_settings || ["httpUrl", "includeTools", "excludeTools"].into_iter().any(has) {
            Some(Id::Gemini.app())
        } else if has("envFile")
            || servers.mentions("${env:")
            || servers.mentions("${workspaceFolder")
        {
            Some(Id::Cursor.app())
        } else {
            has("headersHelper").then(|| Id::ClaudeCode.app())
        }
    }

    pub fn passes_on(&self, name: &OsStr, value: &OsStr) -> bool {
        let name = name.to_string_lossy();
        match self.inherits {
            Inherits::All => true,
            Inherits::Only(lists) => lists.iter().any(|list| list.contains(&&*name)),
            Inherits::AllButCredentials => {
                let is_credential = secrets::is_secret_name(&name)
                    || GEMINI_WITHHELD.contains(&&*name)
                    || secrets::url_password(&value.to_string_lossy()).is_some();
                !is_credential || name.starts_with("GEMINI_CLI_") || name.starts_with("GIT_CONFIG_")
            }
        }
    }
}
