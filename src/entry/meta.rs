//! The members that an author adds to a `_meta`.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/index#meta>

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

/// Checks the text of a whole `_meta`.
pub(super) fn check(json: &str) -> Result<(), String> {
    let object = Json::parse_text(json).ok().filter(|value| value.kind() == Kind::Object);
    let object = object.ok_or("`meta` is not a JSON object")?;
    let mut seen = Vec::new();
    object.members().try_for_each(|(key, _)| admit(&key, &mut seen))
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
    }
}
