//! Text for people: another party's words made safe to show, and times.

use std::borrow::Cow;

/// `text` with escapes, such as `\n` and `\u{1b}`, in place of the characters that break lines,
/// steer a terminal or reorder what follows. Those in `keep` stay.
pub fn printable(text: &str, keep: &[char]) -> String {
    let mut shown = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unprintable(letter) && !keep.contains(&letter) {
            shown.extend(letter.escape_default());
        } else {
            shown.push(letter);
        }
    }
    shown
}

/// Whether a character breaks a line, steers a terminal or reorders what follows.
pub fn is_unprintable(letter: char) -> bool {
    letter.is_control() || matches!(letter, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

/// The first 80 bytes or so of something that a client sent.
pub(crate) fn truncate(text: &str) -> &str {
    (80..text.len()).find_map(|end| text.get(..end)).unwrap_or(text)
}

/// Something that a client sent, short enough to quote, with a mark if it was cut.
pub(crate) fn excerpt(text: &str) -> Cow<'_, str> {
    match truncate(text) {
        start if start.len() < text.len() => format!("{start}…").into(),
        _ => text.into(),
    }
}

/// A moment in UTC, by the Gregorian calendar.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DateTime {
    /// The year, from 1970.
    pub year: u32,
    /// From 1 to 12.
    pub month: u8,
    /// From 1 to 31.
    pub day: u8,
    /// From 0 to 23.
    pub hour: u8,
    /// From 0 to 59.
    pub minute: u8,
    /// From 0 to 59.
    pub second: u8,
}

const DAY: u64 = 86_400;
/// The last second that four digits of year can spell.
const END_OF_9999: u64 = 253_402_300_799;

fn month_lengths(year: u32) -> [u64; 12] {
    let is_leap = year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400));
    [31, 28 + u64::from(is_leap), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]
}

/// The days from the start of 1970 to the start of `year`.
fn days_before(year: u32) -> u64 {
    let since_year_one = |years: u64| years * 365 + years / 4 - years / 100 + years / 400;
    since_year_one(u64::from(year) - 1) - since_year_one(1969)
}

impl DateTime {
    /// The moment that many seconds after the start of 1970, or the end of 9999 if that is sooner.
    pub fn from_unix(seconds: u64) -> DateTime {
        let seconds = seconds.min(END_OF_9999);
        let mut year = 1970 + (seconds / DAY / 365) as u32;
        while days_before(year) > seconds / DAY {
            year -= 1;
        }
        let (mut month, mut day) = (1, seconds / DAY - days_before(year));
        for length in month_lengths(year) {
            let Some(rest) = day.checked_sub(length) else { break };
            (month, day) = (month + 1, rest);
        }
        let [hour, minute, second] =
            [seconds / 3600 % 24, seconds / 60 % 60, seconds % 60].map(|part| part as u8);
        DateTime { year, month, day: day as u8 + 1, hour, minute, second }
    }

    /// Seconds since the start of 1970, unless the moment is earlier or does not exist.
    pub fn to_unix(self) -> Option<u64> {
        let DateTime { year, month, day, hour, minute, second } = self;
        let (lengths, month) = (month_lengths(year), usize::from(month).checked_sub(1)?);
        let day = u64::from(day).checked_sub(1)?;
        (year >= 1970 && day < *lengths.get(month)? && hour < 24 && minute < 60 && second < 60)
            .then(|| {
                let days = days_before(year) + lengths[..month].iter().sum::<u64>() + day;
                days * DAY + u64::from(hour) * 3600 + u64::from(minute) * 60 + u64::from(second)
            })
    }
}

/// Seconds since the start of 1970 as RFC 3339 text, such as `2027-01-02T08:46:43Z`.
pub fn rfc3339(seconds: u64) -> String {
    let DateTime { year, month, day, hour, minute, second } = DateTime::from_unix(seconds);
    format!("{year}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}Z")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dates_cross_leap_days_and_years() {
        for (seconds, expected) in [
            (0, "1970-01-01T00:00:00Z"),
            (951_868_799, "2000-02-29T23:59:59Z"),
            (1_798_761_599, "2026-12-31T23:59:59Z"),
            (4_107_542_400, "2100-03-01T00:00:00Z"),
            (u64::MAX, "9999-12-31T23:59:59Z"),
        ] {
            assert_eq!(rfc3339(seconds), expected);
        }
    }

    #[test]
    fn a_moment_comes_back_from_its_date_and_an_impossible_date_has_none() {
        let mut random = fastrand::Rng::with_seed(3);
        for seconds in std::iter::repeat_with(|| random.u64(..=END_OF_9999)).take(10_000) {
            assert_eq!(DateTime::from_unix(seconds).to_unix(), Some(seconds));
        }
        assert_eq!(DateTime { month: 2, day: 29, ..DateTime::from_unix(0) }.to_unix(), None);
    }
}
