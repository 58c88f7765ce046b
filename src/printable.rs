//! Making another party's text safe to show to a person.

/// `text` with escapes, such as `\n` and `\u{1b}`, in place of the characters that break lines,
/// steer a terminal or reorder what follows. Those in `keep` stay.
pub fn printable(text: &str, keep: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        let reorders = matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if (letter.is_control() || reorders) && !keep.contains(&letter) {
            letter.escape_default().for_each(|part| shown.push(part));
        } else {
            shown.push(letter);
        }
    }
    shown
}
