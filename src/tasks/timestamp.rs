//! Times as ISO 8601 text.

use crate::json::Writer;

/// Writes milliseconds since 1970 as a JSON string such as `"2027-01-02T08:46:43.000Z"`.
pub(super) fn write(millis: u64, out: &mut Writer) {
    let is_leap = |year: u64| {
        year.is_multiple_of(4) && (!year.is_multiple_of(100) || year.is_multiple_of(400))
    };
    let (mut year, mut month, mut day) = (1970, 0, millis / 86_400_000);
    while let Some(rest) = day.checked_sub(365 + u64::from(is_leap(year))) {
        (year, day) = (year + 1, rest);
    }
    let months = [31, 28 + u64::from(is_leap(year)), 31, 30, 31, 30, 31, 31, 30, 31, 30, 31];
    while let Some(rest) = day.checked_sub(months[month]) {
        (month, day) = (month + 1, rest);
    }
    // What comes before each part, its value, and the place of its first digit.
    let parts = [
        (b'"', year, 1000),
        (b'-', month as u64 + 1, 10),
        (b'-', day + 1, 10),
        (b'T', millis / 3_600_000 % 24, 10),
        (b':', millis / 60_000 % 60, 10),
        (b':', millis / 1000 % 60, 10),
        (b'.', millis % 1000, 100),
    ];
    for (mark, value, mut place) in parts {
        out.bytes.push(mark);
        while place > 0 {
            out.bytes.push(b'0' + (value / place % 10) as u8);
            place /= 10;
        }
    }
    out.raw("Z\"");
}

#[cfg(test)]
mod tests {
    #[test]
    fn dates_cross_leap_days_and_years() {
        for (millis, expected) in [
            (0, "1970-01-01T00:00:00.000Z"),
            (951_868_799_999, "2000-02-29T23:59:59.999Z"),
            (1_798_761_599_001, "2026-12-31T23:59:59.001Z"),
            (4_107_542_400_000, "2100-03-01T00:00:00.000Z"),
        ] {
            let mut out = crate::json::Writer::new();
            super::write(millis, &mut out);
            assert_eq!(out.to_text(), format!("\"{expected}\""));
        }
    }
}
