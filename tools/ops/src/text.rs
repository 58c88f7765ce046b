//! Reading the small texts that the kernel and service managers write, and making other
//! programs' text fit to show. Nothing here knows what a text means.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// The largest integer that a JavaScript client reads exactly.
pub const MAX_EXACT: u64 = (1 << 53) - 1;

/// Bytes as text; what is not UTF-8 becomes U+FFFD.
pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

/// A path as text, like [`lossy`].
pub fn lossy_path(path: &Path) -> String {
    lossy(path.as_os_str().as_bytes())
}

/// A small file's text, or nothing: hosts differ in which kernel files they have.
pub fn read(path: &str) -> String {
    lossy(&std::fs::read(path).unwrap_or_default())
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

/// What follows the first `mark`.
pub fn after<'a>(text: &'a str, mark: &str) -> Option<&'a str> {
    text.split_once(mark).map(|(_, rest)| rest)
}

/// Whether `text` holds `part`, in any ASCII letter case.
pub fn mentions(text: &str, part: &str) -> bool {
    after(&text.to_ascii_lowercase(), &part.to_ascii_lowercase()).is_some()
}

/// One line without colour codes, control characters or marks that reorder text on a screen.
pub fn printable(line: &str) -> String {
    let mut clean = String::with_capacity(line.len());
    let mut chars = line.chars().peekable();
    while let Some(char) = chars.next() {
        match char {
            '\x1b' if chars.next_if_eq(&'[').is_some() => {
                while chars.next_if(|char| matches!(char, ' '..='?')).is_some() {}
                chars.next_if(|char| matches!(char, '@'..='~'));
            }
            '\t' | '\n' | '\r' => clean.push(' '),
            '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {}
            _ if char.is_control() => {}
            _ => clean.push(char),
        }
    }
    clean
}

/// `text`, cut to `limit` characters with a mark where it was cut.
pub fn clipped(mut text: String, limit: usize) -> String {
    if let Some((end, _)) = text.char_indices().nth(limit) {
        text.truncate(end);
        text.push('…');
    }
    text
}

/// A caller's text as it is quoted back in an error.
pub fn quoted(written: &str) -> String {
    format!("\"{}\"", clipped(printable(written), 200))
}

/// Seconds since 1970 as an RFC 3339 time in UTC.
pub fn utc(seconds: u64) -> String {
    let (mut days, time) = (seconds / 86_400, seconds % 86_400);
    // The calendar repeats every 400 years, which bounds the loop for any clock.
    let (mut year, mut month) = (1970 + days / 146_097 * 400, 1);
    days %= 146_097;
    loop {
        let length = match month {
            2 => 28 + u64::from(year % 4 == 0 && (year % 100 != 0 || year % 400 == 0)),
            4 | 6 | 9 | 11 => 30,
            _ => 31,
        };
        if days < length {
            break;
        }
        days -= length;
        year += month / 12;
        month = month % 12 + 1;
    }
    let (day, hour, minute, second) = (days + 1, time / 3600, time / 60 % 60, time % 60);
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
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

    #[test]
    fn dates_follow_the_leap_year_rules() {
        assert_eq!(utc(0), "1970-01-01T00:00:00Z");
        assert_eq!(utc(951_868_799), "2000-02-29T23:59:59Z");
        assert_eq!(utc(4_107_542_400), "2100-03-01T00:00:00Z");
        assert_eq!(utc(253_402_300_799), "9999-12-31T23:59:59Z");
    }
}
