//! The values that must never be printed, even when a server repeats them.
//!
//! There is one list for the whole run, since one server may print what was meant for another.

use std::borrow::Cow;
use std::sync::{PoisonError, RwLock};

/// A shorter value, such as `1` or `on`, cannot be told from ordinary text.
const MIN_LENGTH: usize = 4;
/// A shorter value is masked only as a whole word, so that `info` leaves `information` readable.
const MIN_LENGTH_WITHIN_WORDS: usize = 8;

/// What marks a name as that of a credential. Gemini CLI withholds such variables from servers.
const SECRET_WORDS: &[&str] = &[
    "TOKEN",
    "SECRET",
    "PASSWORD",
    "PASSWD",
    "KEY",
    "AUTH",
    "CREDENTIAL",
    "CREDS",
    "PRIVATE",
    "CERT",
];

/// Each value and what stands in for it, longest first.
static HIDDEN: RwLock<Vec<(String, String)>> = RwLock::new(Vec::new());

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_ascii_uppercase();
    SECRET_WORDS.iter().any(|word| name.contains(word))
}

/// The password in `scheme://user:password@host`.
pub fn url_password(text: &str) -> Option<&str> {
    let authority = text.split_once("://")?.1.split('/').next()?;
    Some(authority.rsplit_once('@')?.0.split_once(':')?.1)
}

/// Masks `value` from now on, with the parts and spellings in which a server may repeat it.
pub fn hide(name: &str, value: &str) {
    let quoted = serde_json::Value::from(value).to_string();
    let words = value.split_whitespace().filter(|word| word.len() >= MIN_LENGTH_WITHIN_WORDS);
    // The credentials of `Bearer abc1`, however short.
    let last = value.split_whitespace().next_back().filter(|_| is_secret_name(name));
    let forms = [value.trim(), &quoted[1..quoted.len() - 1]].into_iter().chain(words);
    let mut hidden = HIDDEN.write().unwrap_or_else(PoisonError::into_inner);
    for form in forms.chain(last).chain(url_password(value)) {
        if form.len() >= MIN_LENGTH && hidden.iter().all(|(known, _)| known != form) {
            let place = hidden.partition_point(|(known, _)| known.len() >= form.len());
            hidden.insert(place, (form.into(), format!("[{name}]")));
        }
    }
}

/// `text` with `[NAME]` in place of each hidden value.
pub fn mask(text: &str) -> Cow<'_, str> {
    let mut text = Cow::Borrowed(text);
    for (value, label) in HIDDEN.read().unwrap_or_else(PoisonError::into_inner).iter() {
        let (mut masked, mut copied) = (String::new(), 0);
        for (start, _) in text.match_indices(value) {
            let end = start + value.len();
            let within_word = text[..start].ends_with(char::is_alphanumeric)
                || text[end..].starts_with(char::is_alphanumeric);
            if !within_word || value.len() >= MIN_LENGTH_WITHIN_WORDS {
                masked.extend([&text[copied..start], label]);
                copied = end;
            }
        }
        if copied > 0 {
            text = Cow::Owned(masked + &text[copied..]);
        }
    }
    text
}
