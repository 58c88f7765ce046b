//! A pattern for `journalctl --grep`, which skips an entry in under half the time of printing it.
//!
//! The pattern decides nothing: it passes every entry that may hold the wanted text, and a
//! [`Tail`](super::Tail) judges those as it does any others.

use crate::text;

/// The fields that `journalctl` prints before a message. It searches none of them.
pub const PREFIX_FIELDS: [&str; 3] = ["SYSLOG_IDENTIFIER", "_COMM", "_HOSTNAME"];

/// Stands where an entry names no program.
const NO_PROGRAM: &str = "unknown";

/// Each letter nests the pattern one level deeper.
const MAX_WORD: usize = 32;

/// The words of `contains` that can be in neither a time nor a pid, longest last. None has a
/// character that separates the parts of a line, or that masking writes.
pub fn words(contains: &str) -> Vec<&str> {
    let words = contains.split(|char: char| !char.is_ascii_alphanumeric() && !"_./".contains(char));
    let is_stamp = |word: &str| word.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'T' | b't'));
    let mut words: Vec<_> = words.filter(|word| !is_stamp(word)).collect();
    crate::sort::by_key(&mut words, |word| word.len());
    words
}

/// A pattern for the longest of `words` that only a message can hold. `others` is all else that the
/// lines may show.
///
/// Colour codes and control characters are removed before a line is judged, so one may stand inside
/// the word: `ab` gives `a(?:[^ -~]|b)`.
pub fn pattern(words: &[&str], others: &str) -> Option<String> {
    let others = text::printable(others);
    let is_elsewhere = |word| text::mentions(&others, word) || text::mentions(NO_PROGRAM, word);
    let word = words.iter().rfind(|word| !is_elsewhere(word))?;
    let letters: Vec<_> = word.bytes().take(MAX_WORD).map(|it| format!("\\x{it:02x}")).collect();
    Some(format!("(?i){}{}", letters.join("(?:[^ -~]|"), ")".repeat(letters.len() - 1)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_word_that_must_be_in_the_message_is_searched_for() {
        let pattern = |contains| pattern(&words(contains), "nginx\nCRON\npi.lan\n");
        assert_eq!(pattern("nginx[7]: a.").unwrap(), r"(?i)\x61(?:[^ -~]|\x2e)");
        for contains in ["", "cron", "GIN", "pi.lan", "2027-01-02T09:30", "4711", "known", "*é"] {
            assert_eq!(pattern(contains), None, "{contains}");
        }
    }
}
