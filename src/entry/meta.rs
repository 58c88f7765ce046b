//! The members that an author adds to a `_meta`.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/index#meta>

use std::num::NonZeroU32;

use crate::json::{Json, Kind, Writer};
use crate::schema::Schema;

/// Whether `word` starts and ends with a letter or a digit, with only `marks` besides.
fn is_word(word: &str, marks: &str) -> bool {
    let is_plain = |letter: char| letter.is_ascii_alphanumeric();
    word.starts_with(is_plain)
        && word.ends_with(is_plain)
        && word.chars().all(|letter| is_plain(letter) || marks.contains(letter))
}

fn check_key(key: &str) -> Result<(), String> {
    let is_label = |label: &str| is_word(label, "-") && label.as_bytes()[0].is_ascii_alphabetic();
    let (prefix, name) =
        key.split_once('/').map_or((None, key), |(prefix, name)| (Some(prefix), name));
    let flaw = if key == "io.modelcontextprotocol/serverInfo" {
        "is written by the runtime"
    } else if prefix.is_none_or(|prefix| prefix.split('.').all(is_label))
        && (name.is_empty() || is_word(name, "-_."))
    {
        return Ok(());
    } else {
        "is not of the form `name` or `com.example/name`, in ASCII letters, digits and inner - _ ."
    };
    Err(format!("the `_meta` key `{key}` {flaw}"))
}

/// The members of a tool's `_meta` that Claude Code reads.
#[derive(Clone, Copy)]
pub(super) struct ClaudeOptions {
    pub max_result_size_chars: Option<NonZeroU32>,
    pub always_load: bool,
    pub requires_user_interaction: bool,
}

impl ClaudeOptions {
    pub const NONE: ClaudeOptions = ClaudeOptions {
        max_result_size_chars: None,
        always_load: false,
        requires_user_interaction: false,
    };
}

/// An entry's whole `_meta`: the members of the author's `json`, then those of the typed options.
pub(super) fn render(json: &str, claude: ClaudeOptions) -> Result<String, String> {
    let object = Json::parse_text(if json.is_empty() { "{}" } else { json }).ok();
    let object = object.filter(|value| value.kind() == Kind::Object);
    let (mut seen, mut out) = (Vec::new(), Writer::new());
    out.open_object();
    for (key, value) in object.ok_or("`meta` is not a JSON object")?.members() {
        admit(&key, &mut seen)?;
        out.key(&key).json(value);
    }
    let size = claude.max_result_size_chars.map(|chars| chars.to_string());
    for (key, value) in [
        ("anthropic/maxResultSizeChars", size.as_deref()),
        ("anthropic/alwaysLoad", claude.always_load.then_some("true")),
        ("anthropic/requiresUserInteraction", claude.requires_user_interaction.then_some("true")),
    ] {
        if let Some(value) = value {
            admit(key, &mut seen)?;
            out.raw_member(key, value);
        }
    }
    Ok(out.close_object().to_text())
}

fn admit(key: &str, seen: &mut Vec<String>) -> Result<(), String> {
    check_key(key)?;
    if seen.iter().any(|other| other == key) {
        return Err(format!("the `_meta` key `{key}` stands twice"));
    }
    seen.push(key.into());
    Ok(())
}

/// A `_meta` that is being put together.
#[derive(Clone, Debug, Default)]
pub(super) struct Meta {
    keys: Vec<String>,
    /// JSON, without the braces.
    pub members: String,
    /// What was wrong with the first value that JSON could not carry.
    pub failure: Option<String>,
}

impl Meta {
    #[track_caller]
    pub fn add(&mut self, key: &str, value: &(impl Schema + ?Sized)) {
        if let Err(flaw) = admit(key, &mut self.keys) {
            panic!("{flaw}");
        }
        let mut members = Writer::new();
        value.write(members.raw(&self.members).key(key));
        self.members = members.to_text();
        self.failure = self.failure.take().or_else(|| members.failure().map(String::from));
    }

    /// Writes the `_meta` member, unless it would be empty.
    pub fn write_member(&self, out: &mut Writer) {
        if let Some(failure) = &self.failure {
            out.key("_meta").fail(failure.clone());
        } else if !self.members.is_empty() {
            out.key("_meta").open_object().raw(&self.members).close_object();
        }
    }
}
