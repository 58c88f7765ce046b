//! Expanding the variables in an entry's values, as its client does.

use std::ops::Range;
use std::path::{MAIN_SEPARATOR_STR, Path};

use super::app::{Id, Syntax};
use super::{ConfigFile, home};
use crate::findings::Findings;
use crate::link::{Environment, variable_name};
use crate::rules::{self, Rule};
use crate::secrets;
use crate::text::printable;

pub struct Expander<'a> {
    pub file: &'a ConfigFile,
    /// The entry's file and line.
    pub place: String,
    /// The client's own environment.
    pub env: Environment,
    /// Variables that the entry sets. The server may expand these itself, as `mcp-remote` does.
    pub defined: Vec<&'a str>,
    pub findings: &'a Findings,
}

/// A reference in a text: where it is, and what stands after its `$` or in its braces.
struct Reference<'t> {
    span: Range<usize>,
    body: &'t str,
    has_braces: bool,
}

fn is_name(text: &str) -> bool {
    text.starts_with(|letter: char| !letter.is_ascii_digit()) && text.chars().all(is_name_letter)
}

fn is_name_letter(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || letter == '_'
}

fn find_references(text: &str) -> impl Iterator<Item = Reference<'_>> {
    let (mut searched, last_brace) = (0, text.rfind('}').unwrap_or(0));
    std::iter::from_fn(move || {
        let start = searched + text[searched..].find('$')?;
        let rest = &text[start + 1..];
        let braced = rest.strip_prefix('{').filter(|_| start < last_brace);
        let braced = braced.and_then(|inside| Some(inside.split_once('}')?.0));
        let bare = rest.split(|letter| !is_name_letter(letter)).next().unwrap_or_default();
        searched = start + 1 + braced.map_or(bare.len(), |body| body.len() + "{}".len());
        let (body, has_braces) = (braced.unwrap_or(bare), braced.is_some());
        Some(Reference { span: start..searched, body, has_braces })
    })
}

/// The variables that `text` may refer to, without their defaults.
pub fn references(text: &str) -> impl Iterator<Item = &str> {
    let found = find_references(text).filter(|found| found.has_braces || is_name(found.body));
    found.filter_map(|found| found.body.split(":-").next())
}

impl Expander<'_> {
    fn note(&self, rule: &'static Rule, seen: &str) {
        self.findings.add(rule, format!("{}: {}", self.place, printable(seen, &[])));
    }

    fn lookup(&self, name: &str) -> Option<String> {
        let value = self.env.get(&variable_name(name))?.to_string_lossy();
        if secrets::is_secret_name(name) {
            secrets::hide(name, &value);
        }
        Some(value.into())
    }

    /// A variable that `key` names. If it is not set, that is noted.
    pub fn required(&self, key: &str, name: &str) -> Option<String> {
        let value = self.lookup(name);
        if value.is_none() {
            self.note(&rules::UNSET_VARIABLE, &format!("{key} uses {name}, which is not set"));
        }
        value
    }

    /// `text`, the value of `key`, as the server gets it. An error says what the checker lacks.
    pub fn expand(&self, key: &str, text: &str) -> Result<String, String> {
        let (mut out, mut copied) = (String::new(), 0);
        for reference in find_references(text) {
            if let Some(value) = self.value_of(key, &reference)? {
                out.extend([&text[copied..reference.span.start], &value]);
                copied = reference.span.end;
            }
        }
        Ok(out + &text[copied..])
    }

    /// `None` leaves the reference as it is written.
    fn value_of(&self, key: &str, reference: &Reference<'_>) -> Result<Option<String>, String> {
        let (app, body) = (self.file.app, reference.body);
        let (name, default) =
            body.split_once(":-").map_or((body, None), |(name, text)| (name, Some(text)));
        let value = match (app.variables, reference.has_braces) {
            (Syntax::Braces, true) | (Syntax::Shell, _) if is_name(name) => {
                let is_shell = app.variables == Syntax::Shell;
                return Ok(match default {
                    Some(default) => {
                        let value =
                            self.lookup(name).filter(|value| !is_shell || !value.is_empty());
                        value.or(Some(default.into()))
                    }
                    None if is_shell
                        && (key.starts_with("env.") || key.starts_with("headers.")) =>
                    {
                        self.required(key, name).or(Some(String::new()))
                    }
                    None => self.required(key, name),
                });
            }
            (Syntax::Editor, true) => self.editor_variable(key, body)?,
            _ => None,
        };
        // A bare `$word` is as likely to be part of a password, unless the shell knows the name.
        let is_meant = match reference.has_braces {
            true => is_name(name) || body.starts_with("env:") || body.starts_with("input:"),
            false => is_name(body) && self.env.contains_key(&variable_name(body)),
        };
        if value.is_none() && is_meant && !self.defined.contains(&name) {
            let written =
                if reference.has_braces { format!("${{{name}}}") } else { format!("${name}") };
            let instead = match app.variables {
                Syntax::None => "it expands no variables",
                Syntax::Braces | Syntax::Shell => "its form is ${NAME}",
                Syntax::Editor => "its form is ${env:NAME}",
            };
            self.note(
                &rules::UNEXPANDED_VARIABLE,
                &format!("{key} has {written}, but for {} {instead}", app.name),
            );
        }
        Ok(value)
    }

    fn editor_variable(&self, key: &str, body: &str) -> Result<Option<String>, String> {
        let text = |path: &Path| path.to_string_lossy().into_owned();
        let workspace = &self.file.workspace;
        let is_vs_code = self.file.app.id == Id::VsCode;
        Ok(match body.split_once(':').unwrap_or((body, "")) {
            ("env", name) => self.required(key, name).or(Some(String::new())),
            ("userHome", "") => home().as_deref().map(text),
            ("workspaceFolder" | "workspaceRoot" | "cwd", "") => Some(text(workspace)),
            ("workspaceFolderBasename", "") => {
                workspace.file_name().map(|name| text(name.as_ref()))
            }
            ("pathSeparator" | "/", "") => Some(MAIN_SEPARATOR_STR.into()),
            ("input", id) if is_vs_code => Some(self.input(id)?),
            ("config" | "command" | "workspaceFolder", _) if is_vs_code => {
                return Err(format!(
                    "only VS Code knows the value of ${{{}}}",
                    printable(body, &[])
                ));
            }
            _ => None,
        })
    }

    /// VS Code asks for an input and keeps the answer to itself.
    fn input(&self, id: &str) -> Result<String, String> {
        let name = format!("MCPLET_INPUT_{}", id.replace(|letter| !is_name_letter(letter), "_"));
        let name = name.to_ascii_uppercase();
        let given = self.lookup(&name).inspect(|value| secrets::hide(&name, value));
        given.or_else(|| self.file.input_defaults.get(id).cloned()).ok_or_else(|| {
            format!("VS Code asks for the input \"{}\"; give it in {name}", printable(id, &[]))
        })
    }
}
