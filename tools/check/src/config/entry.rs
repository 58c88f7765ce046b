//! One server's entry, as it is written. Reading it starts nothing and opens no other file.

use std::path::PathBuf;
use std::time::Duration;

use super::app::{APPS, App, Id};
use super::document::{Node, Value};
use crate::findings::{Finding, Findings};
use crate::peers::ToolFilter;
use crate::rules;
use crate::secrets::{self, is_secret_name};
use crate::text::{printable, safe};

/// Keys that no client here takes, and that people write in place of ones that it does.
const MISTAKEN_KEYS: &[&str] = &[
    "arg",
    "arguments",
    "envs",
    "environment",
    "header",
    "serverUrl",
    "workingDirectory",
    "workingDir",
];

pub type Pairs = Vec<(String, String)>;

pub struct Entry {
    pub name: String,
    pub line: usize,
    /// `None` if the entry is too broken to tell.
    pub transport: Option<Transport>,
    /// Why the client leaves this server out.
    pub off: Option<String>,
    /// The project that it belongs to, where a file holds several.
    pub project: Option<PathBuf>,
    pub filter: ToolFilter,
    /// How long the client lets it take to start, if the entry says.
    pub start_up: Option<Duration>,
    pub findings: Vec<Finding>,
}

pub enum Transport {
    Stdio(Stdio),
    Http(Http),
    /// One that the checker cannot use, and why.
    Unsupported(String),
}

pub struct Stdio {
    /// The command, then its arguments.
    pub words: Vec<String>,
    /// `None` removes a variable.
    pub env: Vec<(String, Option<String>)>,
    /// Further variables to take from the client's environment.
    pub passed: Vec<String>,
    pub env_file: Option<String>,
    pub cwd: Option<String>,
}

pub struct Http {
    pub url: String,
    pub headers: Pairs,
    /// Headers, and the variables that hold their values.
    pub variable_headers: Pairs,
    pub token_variable: Option<String>,
    /// A shell command that prints more headers.
    pub helper: Option<String>,
}

impl Entry {
    /// `file` is the name that messages give the file.
    pub fn read(app: &App, file: &str, name: &str, node: &Node) -> Entry {
        let reader = Reader { app, file, node, findings: Findings::default() };
        let transport = reader.transport();
        reader.note_ignored_keys();
        let is_off = reader.get("disabled").is_some_and(|flag| flag.is(true))
            || reader.get("enabled").is_some_and(|flag| flag.is(false));
        let filter = ToolFilter {
            only: reader.list("includeTools").or_else(|| reader.list("enabled_tools")),
            except: reader
                .list("excludeTools")
                .or_else(|| reader.list("disabled_tools"))
                .unwrap_or_default(),
        };
        let start_up = match reader.get("startup_timeout_sec").map(|node| &node.value) {
            Some(Value::Number(seconds)) => seconds.parse().ok().and_then(crate::options::timeout),
            _ => None,
        };
        let is_broken = reader.findings.first(&rules::CONFIG_ENTRY).is_some();
        Entry {
            name: name.into(),
            line: node.line,
            transport: transport.filter(|_| !is_broken),
            off: is_off.then(|| "disabled".into()),
            project: None,
            filter,
            start_up,
            findings: reader.findings.take(),
        }
    }

    /// Whether both entries are written with the same command line or address.
    pub fn is_same_server(&self, other: &Entry) -> bool {
        match (&self.transport, &other.transport) {
            (Some(Transport::Stdio(a)), Some(Transport::Stdio(b))) => a.words == b.words,
            (Some(Transport::Http(a)), Some(Transport::Http(b))) => a.url == b.url,
            _ => false,
        }
    }

    /// All that checking it would run or contact, so that someone can agree to that.
    pub fn summary(&self) -> String {
        let text = match &self.transport {
            None => "(broken)".into(),
            Some(Transport::Unsupported(why)) => format!("({why})"),
            Some(Transport::Stdio(stdio)) => {
                let names = stdio.env.iter().map(|(name, _)| format!("{name}=..."));
                let words: Vec<String> =
                    names.chain(stdio.words.iter().map(|word| quoted(word))).collect();
                let places = [("in", &stdio.cwd), ("with", &stdio.env_file)];
                let places =
                    places.map(|(how, path)| path.as_ref().map(|path| format!(" ({how} {path})")));
                words.join(" ") + &places.into_iter().flatten().collect::<String>()
            }
            Some(Transport::Http(http)) => {
                let mut text = without_credentials(&http.url);
                let values = http.headers.iter().map(|(_, value)| value).chain([&http.url]);
                let mut sent: Vec<&str> =
                    values.flat_map(|value| super::variables::references(value)).collect();
                sent.extend(http.variable_headers.iter().map(|(_, variable)| &**variable));
                sent.extend(http.token_variable.as_deref());
                if !sent.is_empty() {
                    text += &format!(" (is sent {})", sent.join(", "));
                }
                text + &http
                    .helper
                    .as_ref()
                    .map(|command| format!(" (runs {command})"))
                    .unwrap_or_default()
            }
        };
        safe(&text, &[])
    }
}

fn quoted(word: &str) -> String {
    if word.is_empty() || word.contains(' ') { format!("'{word}'") } else { word.into() }
}

fn without_credentials(url: &str) -> String {
    let (address, query) = url.split_once('?').map_or((url, ""), |(address, _)| (address, "?..."));
    let (scheme, rest) = address.split_at(address.find("://").map_or(0, |at| at + "://".len()));
    let authority = rest.split('/').next().unwrap_or_default();
    format!("{scheme}{}{query}", &rest[authority.rfind('@').map_or(0, |at| at + 1)..])
}

/// Masks what follows `--token`, `API_KEY=` or `Authorization:`, and a URL's password.
pub fn hide_credentials_among(words: &[String]) {
    let is_name = |text: &str| {
        text.chars().all(|letter| letter.is_ascii_alphanumeric() || "-_".contains(letter))
    };
    for (index, word) in words.iter().enumerate() {
        let next =
            words.get(index + 1).filter(|next| word.starts_with('-') && !next.starts_with('-'));
        let pair = word.split_once(['=', ':']).or(next.map(|next| (&**word, &**next)));
        if let Some((name, value)) = pair.filter(|(name, _)| is_name(name) && is_secret_name(name))
        {
            hide_literal(name, value);
        }
        if let Some(password) = secrets::url_password(word) {
            hide_literal("password", password);
        }
    }
}

/// A value that refers to a variable is masked once it is expanded, and its name is worth showing.
fn hide_literal(name: &str, value: &str) {
    if !value.contains("${") {
        secrets::hide(name, value);
    }
}

struct Reader<'a> {
    app: &'a App,
    file: &'a str,
    node: &'a Node,
    findings: Findings,
}

impl Reader<'_> {
    fn refuse(&self, node: &Node, why: &str) {
        self.findings.add(&rules::CONFIG_ENTRY, format!("{}:{}: {why}", self.file, node.line));
    }

    fn wrong_kind(&self, what: &str, node: &Node, wanted: &str) {
        self.refuse(
            node,
            &format!("{} is {}; it must be {wanted}", printable(what, &[]), node.kind()),
        );
    }

    /// A member, if this client takes it.
    fn get(&self, key: &str) -> Option<&Node> {
        let node = self.node.get(key).filter(|_| self.app.keys.contains(&key))?;
        (self.app.wants_strings || !matches!(node.value, Value::Null)).then_some(node)
    }

    fn string_of(&self, what: &str, node: &Node) -> Option<String> {
        match &node.value {
            Value::Text(text) => return Some(text.clone()),
            Value::Number(text) if !self.app.wants_strings => return Some(text.clone()),
            Value::Bool(flag) if !self.app.wants_strings => return Some(flag.to_string()),
            _ => self.wrong_kind(what, node, "a string"),
        }
        None
    }

    fn string(&self, key: &str) -> Option<String> {
        self.string_of(key, self.get(key)?)
    }

    fn list(&self, key: &str) -> Option<Vec<String>> {
        let node = self.get(key)?;
        if !matches!(node.value, Value::List(_)) {
            self.wrong_kind(key, node, "a list of strings");
        }
        let items = node.items().iter().enumerate().filter_map(|(index, item)| {
            // Codex also takes `{ name = "X", source = "local" }`.
            let item = item.get("name").filter(|_| key == "env_vars").unwrap_or(item);
            self.string_of(&format!("{key}[{index}]"), item)
        });
        Some(items.collect())
    }

    /// An object of strings. A value is `None` where the client takes `null` for "not set".
    fn table(&self, key: &str) -> Vec<(String, Option<String>)> {
        let Some(node) = self.get(key) else { return Vec::new() };
        if !matches!(node.value, Value::Table(_)) {
            self.wrong_kind(key, node, "an object of strings");
        }
        let members = node.members().iter().map(|(name, node)| match node.value {
            Value::Null if !self.app.wants_strings => (name.clone(), None),
            _ => (name.clone(), self.string_of(&format!("{key}.{name}"), node)),
        });
        members.collect()
    }

    fn pairs(&self, key: &str) -> Pairs {
        self.table(key).into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
    }

    fn transport(&self) -> Option<Transport> {
        if !matches!(self.node.value, Value::Table(_)) {
            self.wrong_kind("the entry", self.node, "an object");
            return None;
        }
        let (kind, command) = (self.string("type"), self.string("command"));
        let url = self.string("httpUrl").or_else(|| self.string("url"));
        let id = self.app.id;
        let is_http = |kind: &str| match id {
            Id::ClaudeCode => ["http", "streamable-http"].contains(&kind),
            _ => kind.to_lowercase().ends_with("http"),
        };
        let unsupported = |why: &str| Some(Transport::Unsupported(why.into()));
        let why = match (kind.as_deref(), command, url) {
            (_, Some(_), Some(_)) if id == Id::Codex => "it has both a command and a url",
            (_, Some(_), _) if self.get("sandboxEnabled").is_some_and(|flag| flag.is(true)) => {
                return unsupported("VS Code runs it in a sandbox, and the checker has none");
            }
            (None | Some("stdio"), Some(command), _) if !command.is_empty() => {
                return Some(Transport::Stdio(self.stdio(command)));
            }
            (None, None, Some(_)) if id == Id::ClaudeCode => {
                r#"it has a url but no "type": "http""#
            }
            (_, _, Some(url)) if url.starts_with("unix:") || url.starts_with("pipe:") => {
                return unsupported("the checker does not speak HTTP over a local socket");
            }
            // VS Code tries Streamable HTTP first, whatever the type.
            (Some("sse"), _, Some(_)) if id != Id::VsCode => {
                return unsupported("the checker does not speak the retired HTTP+SSE transport");
            }
            (Some("ws"), _, Some(_)) => return unsupported("the checker does not speak WebSocket"),
            (kind, _, Some(url)) if kind.is_none_or(|kind| is_http(kind) || kind == "sse") => {
                return Some(Transport::Http(self.http(url)));
            }
            (_, None, _) if id == Id::ClaudeDesktop => {
                "it has no command; Claude Desktop takes a remote server as a connector, not here"
            }
            (None, ..) => "it has neither a command nor a url",
            (Some("stdio"), ..) => "its type is stdio, but it has no command",
            (Some(kind), ..) if is_http(kind) || kind == "sse" => {
                "its type needs a url, and it has none"
            }
            (Some(_), ..) => "its type must be stdio, http or sse",
        };
        if self.findings.first(&rules::CONFIG_ENTRY).is_none() {
            self.refuse(self.node, why);
        }
        None
    }

    fn stdio(&self, command: String) -> Stdio {
        let words = [vec![command], self.list("args").unwrap_or_default()].concat();
        hide_credentials_among(&words);
        let env = self.table("env");
        for (name, value) in &env {
            hide_literal(name, value.as_deref().unwrap_or_default());
        }
        Stdio {
            words,
            env,
            passed: self.list("env_vars").unwrap_or_default(),
            env_file: self.string("envFile"),
            cwd: self.string("cwd"),
        }
    }

    fn http(&self, url: String) -> Http {
        let headers = [self.pairs("headers"), self.pairs("http_headers")].concat();
        for (name, value) in &headers {
            hide_literal(name, value);
        }
        Http {
            url,
            headers,
            variable_headers: self.pairs("env_http_headers"),
            token_variable: self.string("bearer_token_env_var"),
            helper: self.string("headersHelper"),
        }
    }

    /// Notes the keys that would mean something to another client, or are a slip away from that.
    fn note_ignored_keys(&self) {
        for (key, node) in self.node.members() {
            let mut known = APPS.iter().flat_map(|app| app.keys).chain(MISTAKEN_KEYS);
            let is_default = match &**key {
                "type" => true,
                "disabled" => node.is(false),
                "enabled" => node.is(true),
                _ => false,
            };
            if !self.app.keys.contains(&&**key)
                && !is_default
                && known.any(|known| known.eq_ignore_ascii_case(key))
            {
                let seen =
                    format!("{}:{}: {} has no \"{key}\"", self.file, node.line, self.app.name);
                self.findings.add(&rules::IGNORED_KEY, seen);
            }
        }
    }
}
