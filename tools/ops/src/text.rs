//! Parsing the small texts that the kernel and service managers write, and making other
//! programs' text fit to show. Nothing here knows what a text means.

use std::fmt::{self, Display};

/// The largest integer that a JavaScript client reads exactly.
pub const MAX_EXACT: u64 = (1 << 53) - 1;

/// Bytes as text; what is not UTF-8 becomes U+FFFD.
pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// The number that `text` starts with, held to [`MAX_EXACT`].
pub fn number(text: &str) -> Option<u64> {
    let text = text.trim_ascii_start();
    let digits = text.bytes().take_while(u8::is_ascii_digit);
    digits.fold(None, |sum, digit| {
        Some((sum.unwrap_or(0) * 10 + u64::from(digit - b'0')).min(MAX_EXACT))
    })
}

/// A figure that the kernel writes with two decimals, such as a load average.
pub fn decimal(text: &str) -> Option<f64> {
    let (whole, hundredths) = text.split_once('.')?;
    Some((number(whole)? * 100 + number(hundredths)?) as f64 / 100.0)
}

/// The word at `index`.
pub fn word(text: &str, index: usize) -> &str {
    text.split_ascii_whitespace().nth(index).unwrap_or("")
}

/// The rest of the first line that starts with `key`.
pub fn value<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    text.lines().find_map(|line| line.strip_prefix(key)).map(str::trim_ascii)
}

/// The number that [`value`] starts with.
pub fn figure(text: &str, key: &str) -> Option<u64> {
    number(value(text, key)?)
}

/// Whether `text` holds `part`, in any ASCII letter case.
pub fn mentions(text: &str, part: &str) -> bool {
    let [first, ..] = part.as_bytes() else { return true };
    let mut places = text.as_bytes().windows(part.len());
    places.any(|at| at[0] | 0x20 == first | 0x20 && at.eq_ignore_ascii_case(part.as_bytes()))
}

/// One line without colour codes, control characters or marks that reorder text on a screen.
pub fn printable(line: &str) -> String {
    let plain = line.bytes().take_while(|byte| matches!(byte, b' '..=b'~')).count();
    let (mut clean, mut chars) = (String::from(&line[..plain]), line[plain..].chars().peekable());
    while let Some(char) = chars.next() {
        match char {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|char| matches!(char, ' '..='?')).is_some() {}
                chars.next_if(|char| matches!(char, '@'..='~'));
            }
            '\t' | '\n' | '\r' => clean.push(' '),
            _ if char == '\u{feff}' || mcplet::text::is_unprintable(char) => {}
            _ => clean.push(char),
        }
    }
    clean
}

/// `text`, cut to `limit` characters with a mark where it was cut.
pub fn clipped(mut text: String, limit: usize) -> String {
    if text.len() > limit
        && let Some((end, _)) = text.char_indices().nth(limit)
    {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// Another's text as one [`printable`] line of at most `limit` characters.
pub fn excerpt(text: &str, limit: usize) -> String {
    clipped(printable(text), limit)
}

/// A caller's text as it is quoted back in an error.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        write!(out, "\"{}\"", excerpt(self.0, 200))
    }
}

/// Texts with commas between them.
pub struct Listed<'a>(pub &'a [String]);

impl Display for Listed<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let [first, rest @ ..] = self.0 else { return out.write_str("none") };
        out.write_str(first)?;
        rest.iter().try_for_each(|item| write!(out, ", {item}"))
    }
}

/// Seeded noise for the parsers' property tests: `sample` with pieces dropped, doubled or replaced.
#[cfg(test)]
pub fn mutations(sample: &str) -> impl Iterator<Item = String> {
    let mut random = fastrand::Rng::with_seed(7);
    (0..2_000).map(move |_| {
        let mut bytes = sample.as_bytes().to_vec();
        for _ in 0..random.usize(1..4) {
            let start = random.usize(..=bytes.len());
            let end = bytes.len().min(start + random.usize(..12));
            let noise: Vec<u8> = match random.u8(..4) {
                0 => Vec::new(),
                1 => bytes[start..end].repeat(2),
                2 => b"99999999999999999999999".to_vec(),
                _ => vec![random.u8(..)],
            };
            bytes.splice(start..end, noise);
        }
        lossy(&bytes)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_stop_at_their_unit_and_stay_exact_in_javascript() {
        assert_eq!(number("  2048 kB"), Some(2048));
        assert_eq!(number("max"), None);
        assert_eq!(number("9223372036854771712"), Some(MAX_EXACT));
        assert_eq!(decimal("12.05 avg300"), Some(12.05));
    }

    #[test]
    fn colours_controls_and_direction_marks_are_removed() {
        assert_eq!(
            printable("\u{feff}\x1b[1;31mred\x1b[0m\tcafé\u{202e}\0\x07\r9%"),
            "red café 9%"
        );
        for line in mutations("a\x1b[31mb\x1b]0;title\x07c\u{9b}") {
            assert!(!printable(&line).chars().any(char::is_control));
        }
    }
}
