//! Turning an entry into something to connect to, as its client would start it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use mcplet::json::{Json, Kind};
use ureq::http::HeaderMap;

use super::app::Id;
use super::entry::{Entry, Http, Pairs, Stdio, Transport, hide_credentials_among};
use super::variables::{Expander, references};
use super::{ConfigFile, env_file, home};
use crate::findings::Findings;
use crate::link::{
    Endpoint, Environment, Event, Launch, Link, Target, Trust, parse_header, parse_url,
    shell_environment, variable_name,
};
use crate::rules::{self, Rule};
use crate::secrets;
use crate::text::{excerpt, printable};

/// How long Claude Code lets a `headersHelper` run.
const HELPER_TIMEOUT: Duration = Duration::from_secs(10);

const SHELLS: [&str; 7] = ["sh", "bash", "zsh", "fish", "cmd", "pwsh", "powershell"];

/// Why an entry gives no target.
pub enum Obstacle {
    /// A fault, which is among the findings.
    Broken,
    /// The checker cannot do what the client would.
    Unsupported(String),
}

impl From<String> for Obstacle {
    fn from(why: String) -> Obstacle {
        Obstacle::Unsupported(why)
    }
}

impl ConfigFile {
    /// This reads the entry's `envFile` and runs its `headersHelper`, so it needs the user's yes.
    pub fn target(
        &self,
        entry: &Entry,
        trust: Option<&Trust>,
        findings: &Findings,
    ) -> Result<Target, Obstacle> {
        let mut variables = Expander {
            file: self,
            place: self.place(entry.line),
            env: self.client_environment(),
            defined: Vec::new(),
            findings,
        };
        let directory = entry.project.as_ref().unwrap_or(&self.start_directory);
        match entry.transport.as_ref().ok_or(Obstacle::Broken)? {
            Transport::Unsupported(why) => Err(why.clone().into()),
            Transport::Http(http) => {
                Builder { variables, directory }.endpoint(http, &entry.name, trust).map(Target::Url)
            }
            Transport::Stdio(stdio) => {
                // A shell expands whatever its script refers to.
                let program = Path::new(&stdio.words[0]).file_stem().unwrap_or_default();
                if SHELLS.iter().any(|shell| program == *shell) {
                    variables.defined.extend(stdio.words.iter().flat_map(|word| references(word)));
                }
                Builder { variables, directory }.launch(stdio).map(Target::Command)
            }
        }
    }

    /// What the client itself runs with: this shell's variables, and for Gemini CLI a `.env` file.
    fn client_environment(&self) -> Environment {
        let mut env = shell_environment();
        if self.app.id == Id::Gemini {
            let folders =
                [Some(self.start_directory.clone()), Some(self.workspace.clone()), home()];
            let mut files = folders
                .into_iter()
                .flatten()
                .flat_map(|folder| [folder.join(".gemini/.env"), folder.join(".env")]);
            let pairs =
                files.find(|file| file.is_file()).and_then(|file| env_file::read(&file).ok());
            for (name, value) in pairs.unwrap_or_default() {
                secrets::hide(&name, &value);
                env.entry(variable_name(name)).or_insert(value.into());
            }
        }
        env
    }
}

struct Builder<'a> {
    variables: Expander<'a>,
    /// Where the client is running.
    directory: &'a Path,
}

impl<'a> Builder<'a> {
    fn note(&self, rule: &'static Rule, seen: &str) -> Obstacle {
        self.variables.findings.add(rule, format!("{}: {seen}", self.variables.place));
        Obstacle::Broken
    }

    fn client(&self) -> Id {
        self.variables.file.app.id
    }

    /// Expands a command, an argument or a path. Only VS Code also expands a leading `~`.
    fn word(&self, key: &str, text: &str) -> Result<OsString, String> {
        let text = self.variables.expand(key, text)?;
        Ok(match (text.strip_prefix("~/"), home()) {
            (Some(rest), Some(home)) if self.client() == Id::VsCode => home.join(rest).into(),
            _ => text.into(),
        })
    }

    fn launch(mut self, stdio: &'a Stdio) -> Result<Launch, Obstacle> {
        let env = self.environment(stdio)?;
        self.variables.defined.extend(stdio.env.iter().map(|(name, _)| &**name));
        let cwd = match &stdio.cwd {
            Some(cwd) => self.directory.join(self.word("cwd", cwd)?),
            None => self.directory.into(),
        };
        let words = stdio.words.iter().enumerate();
        let mut words: Vec<OsString> = words
            .map(|(index, word)| self.word(if index == 0 { "command" } else { "args" }, word))
            .collect::<Result<_, _>>()?;
        let texts: Vec<String> = words.iter().map(|word| word.to_string_lossy().into()).collect();
        hide_credentials_among(&texts);
        if !cwd.is_dir() {
            let seen = format!("the directory {} does not exist", excerpt(&cwd.to_string_lossy()));
            return Err(self.note(&rules::CANNOT_START, &seen));
        }
        words[0] = self.find_program(&texts[0], &env, &cwd)?.into();
        Ok(Launch { words, env, cwd: Some(cwd), show_stderr: false })
    }

    fn environment(&self, stdio: &Stdio) -> Result<Environment, Obstacle> {
        let app = self.variables.file.app;
        let mut env = self.variables.env.clone();
        env.retain(|name, value| app.passes_on(name, value));
        if app.id == Id::ClaudeCode {
            env.insert("CLAUDE_PROJECT_DIR".into(), self.directory.into());
        }
        let mut set = |name: &str, value: Option<String>| match value {
            Some(value) => {
                secrets::hide(name, &value);
                env.insert(variable_name(name), value.into())
            }
            None => env.remove(&variable_name(name)),
        };
        for name in &stdio.passed {
            set(name, self.variables.required("env_vars", name));
        }
        if let Some(path) = &stdio.env_file {
            let path = self.directory.join(self.word("envFile", path)?);
            let pairs = env_file::read(&path).map_err(|error| {
                let seen = format!("cannot read {}: {error}", excerpt(&path.to_string_lossy()));
                self.note(&rules::CANNOT_START, &seen)
            })?;
            for (name, value) in pairs {
                set(&name, Some(value));
            }
        }
        for (name, value) in &stdio.env {
            let expand = |value: &String| self.variables.expand(&format!("env.{name}"), value);
            let mut value = value.as_ref().map(expand).transpose()?;
            // VS Code adds to the search path, where the others replace it.
            if let (Id::VsCode, "PATH", Some(more)) = (app.id, &**name, &mut value) {
                let separator = if cfg!(windows) { ';' } else { ':' };
                *more = format!("{}{separator}{more}", std::env::var("PATH").unwrap_or_default());
            }
            set(name, value);
        }
        Ok(env)
    }

    fn find_program(
        &self,
        command: &str,
        env: &Environment,
        cwd: &Path,
    ) -> Result<PathBuf, Obstacle> {
        let (search_path, shown) = (env.get(&variable_name("PATH")), excerpt(command));
        let is_bare = Path::new(command).components().count() == 1;
        let Ok(program) = which::which_in(command, search_path, cwd) else {
            let why = if cwd.join(command).is_file() && !is_bare {
                "is not executable".into()
            } else if command.starts_with('~') {
                "does not exist: no shell is there to expand the ~".into()
            } else if command.contains(' ') {
                "does not exist: if that is a command line, put its arguments in \"args\"".into()
            } else if is_bare && which::which(command).is_ok() {
                "is on this shell's PATH, but not on the one that the entry sets".into()
            } else if is_bare {
                "is not on PATH".into()
            } else if Path::new(command).is_relative() {
                format!("does not exist in {}", excerpt(&cwd.to_string_lossy()))
            } else {
                "does not exist".into()
            };
            return Err(self.note(&rules::CANNOT_START, &format!("the command `{shown}` {why}")));
        };
        let is_shells_path = search_path == self.variables.env.get(&variable_name("PATH"));
        let is_personal = home().is_some_and(|home| program.starts_with(home));
        if self.client() == Id::ClaudeDesktop
            && is_bare
            && is_shells_path
            && is_personal
            && cfg!(unix)
        {
            let seen = format!("`{shown}` is {}", excerpt(&program.to_string_lossy()));
            self.note(&rules::DESKTOP_PATH, &seen);
        }
        Ok(program)
    }

    fn endpoint(
        &self,
        http: &Http,
        server: &str,
        trust: Option<&Trust>,
    ) -> Result<Endpoint, Obstacle> {
        let address = self.variables.expand("url", &http.url)?;
        let parts: Vec<String> = address.split(['?', '&']).map(String::from).collect();
        hide_credentials_among(&parts);
        let url = parse_url(&address).ok_or_else(|| {
            self.note(&rules::CANNOT_START, "url is not an http:// or https:// URL")
        })?;

        let mut pairs = Pairs::new();
        for (name, value) in &http.headers {
            pairs.push((name.clone(), self.variables.expand(&format!("headers.{name}"), value)?));
        }
        for (name, variable) in &http.variable_headers {
            let value = self.variables.required("env_http_headers", variable);
            pairs.extend(value.map(|value| (name.clone(), value)));
        }
        if let Some(variable) = &http.token_variable {
            let token = self.variables.required("bearer_token_env_var", variable);
            pairs.extend(token.map(|token| ("Authorization".into(), format!("Bearer {token}"))));
        }
        if let Some(command) = &http.helper {
            pairs.extend(self.run_helper(command, server, &address)?);
        }
        let mut headers = HeaderMap::new();
        for (name, value) in &pairs {
            let header = parse_header(name, value);
            if header.and_then(|(name, value)| headers.try_insert(name, value).ok()).is_none() {
                // What follows a colon in a name is a value that was put in the wrong place.
                let name = printable(name.split(':').next().unwrap_or_default(), &[]);
                let seen =
                    format!("the header \"{name}\" has a character that HTTP does not allow");
                return Err(self.note(&rules::CANNOT_START, &seen));
            }
        }
        Ok(Endpoint::new(url, headers, trust))
    }

    /// The headers that a `headersHelper` prints. Its output is never shown.
    fn run_helper(&self, command: &str, server: &str, url: &str) -> Result<Pairs, String> {
        let shell = if cfg!(windows) { ["cmd", "/C", command] } else { ["sh", "-c", command] };
        let mut launch = Launch::new(shell.map(OsString::from).into());
        launch.cwd = Some(self.directory.into());
        launch.env.insert("CLAUDE_CODE_MCP_SERVER_NAME".into(), server.into());
        launch.env.insert("CLAUDE_CODE_MCP_SERVER_URL".into(), url.into());
        let mut link = Link::open(&Target::Command(launch))
            .map_err(|loss| format!("headersHelper: {loss}"))?;
        let (deadline, mut output) = (Instant::now() + HELPER_TIMEOUT, Vec::new());
        while let Some((_, Event::Payload(line))) =
            link.next(deadline).filter(|_| output.len() < 1 << 20)
        {
            output.extend(line);
        }
        let object = Json::parse(&output).ok().filter(|json| json.kind() == Kind::Object);
        let pairs = object.and_then(|object| {
            object
                .members()
                .map(|(name, value)| Some((name.into(), value.as_str()?.into())))
                .collect()
        });
        pairs.ok_or_else(|| {
            "headersHelper did not print a JSON object of strings within 10 s".into()
        })
    }
}
