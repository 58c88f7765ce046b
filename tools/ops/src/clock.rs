//! Reading times: the stamps in log lines, spans such as `1h 30min`, and what a caller gives as
//! `since`. A time is seconds since 1970. One that names no zone is in this host's.

use crate::host;
use crate::text::Quoted;
use mcplet::text::DateTime;

const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
const DAY: u64 = 86_400;
/// The mean of the Gregorian calendar.
const YEAR: u64 = 31_556_952;
/// How far into a line its stamp may start. An access log puts an address and a user first.
const HEAD: usize = 120;

/// Each unit's spellings, and its length in seconds.
const UNITS: &[(&[&str], u64)] = &[
    (&["us", "ms"], 0),
    (&["s", "sec", "secs", "second", "seconds"], 1),
    (&["m", "min", "mins", "minute", "minutes"], 60),
    (&["h", "hr", "hrs", "hour", "hours"], 3_600),
    (&["d", "day", "days"], DAY),
    (&["w", "week", "weeks"], 7 * DAY),
    (&["month", "months"], YEAR / 12),
    (&["y", "year", "years"], YEAR),
];

/// Seconds on `CLOCK_MONOTONIC`, by which systemd and the kernel log count.
pub fn monotonic() -> u64 {
    rustix::time::clock_gettime(rustix::time::ClockId::Monotonic).tv_sec as u64
}

/// When this host booted, by its clock as that is set now.
pub fn boot_time() -> u64 {
    host::now().saturating_sub(host::uptime() as u64)
}

/// How many seconds this host's zone is ahead of UTC at `time`.
#[allow(unsafe_code, reason = "only the C library knows the host's zone")]
fn zone_offset(time: i64) -> i64 {
    // SAFETY: all zeros are a valid `tm`, and both pointers are to live values of the right type.
    // The call reads the environment, which this program changes only while it has one thread.
    unsafe {
        let mut parts: libc::tm = std::mem::zeroed();
        libc::localtime_r(&(time as _), &mut parts);
        parts.tm_gmtoff as _
    }
}

/// What a caller wrote for `since` or `until`.
pub fn parse(written: &str, now: u64) -> Result<u64, String> {
    let lower = written.trim().to_ascii_lowercase();
    let midnight = now.saturating_sub((now as i64 + zone_offset(now as i64)) as u64 % DAY);
    let time = match lower.trim_start_matches('-').trim_end_matches("ago").trim() {
        "now" => Some(now),
        "today" => Some(midnight),
        "yesterday" => Some(midnight.saturating_sub(DAY)),
        text => span(text).map(|span| now.saturating_sub(span)).or_else(|| {
            // The time of day, or its seconds, may be left out.
            let mut text = text.to_ascii_uppercase();
            match text.find(':') {
                None => text += " 00:00:00",
                Some(at) if text.as_bytes().get(at + 3) != Some(&b':') => {
                    text = format!("{}:00{}", text.get(..at + 3)?, text.get(at + 3..)?);
                }
                Some(_) => {}
            }
            stamp(text.as_bytes(), now)
        }),
    };
    time.ok_or_else(|| {
        let written = Quoted(written);
        format!("{written} is no time; expected an age such as 90m, 12h or 2d, or a time such as 2027-01-02T09:30:00Z")
    })
}

/// The seconds in a span such as `90m`, `2 days` or systemd's `1h 2min 3.5s`.
pub fn span(text: &str) -> Option<u64> {
    let (mut rest, mut hundredths) = (text.trim(), 0u64);
    loop {
        let (count, after) =
            rest.split_at(rest.find(|it: char| !it.is_ascii_digit() && it != '.')?);
        let after = after.trim_start();
        let (unit, after) =
            after.split_at(after.find(|it: char| !it.is_ascii_alphabetic()).unwrap_or(after.len()));
        let (_, seconds) = UNITS.iter().find(|(names, _)| names.contains(&unit))?;
        let (whole, fraction) = count.split_once('.').unwrap_or((count, ""));
        let count: u64 = format!("{whole}{fraction:0<2.2}").parse().ok()?;
        hundredths = hundredths.saturating_add(count.saturating_mul(*seconds));
        rest = after.trim_start();
        if rest.is_empty() {
            return Some(hundredths / 100);
        }
    }
}

/// The time near the start of a line. Syslog's stamps have no year, and are taken to be from the
/// year before `written`, which is when the log last changed.
pub fn stamp(line: &[u8], written: u64) -> Option<u64> {
    // svlogd's TAI64 label counts from 2^62, ten seconds before 1970.
    if let Some(hex) = line.strip_prefix(b"@4000000").and_then(|rest| rest.get(..9)) {
        return u64::from_str_radix(str::from_utf8(hex).ok()?, 16).ok()?.checked_sub(10);
    }
    (1..line.len().min(HEAD)).find_map(|at| {
        let [h1, h2, b':', m1, m2, b':', s1, s2, ref after @ ..] = line[at..] else { return None };
        let (hour, minute, second) = (number(&[h1, h2])?, number(&[m1, m2])?, number(&[s1, s2])?);
        let (&separator, before) = line[..at].split_last()?;
        if !b" T_:".contains(&separator) {
            return None;
        }
        let fraction = after.iter().take_while(|byte| b".,0123456789".contains(byte)).count();
        let after = &after[fraction..];
        // svlogd writes UTC, with `_` before the time.
        let zone = if separator == b'_' { Some(0) } else { zone(after) };
        let on = |year: i64, month: i64, day: i64| {
            let [month, day, hour, minute, second] =
                [month, day, hour, minute, second].map(|part| part.min(255) as u8);
            let time =
                DateTime { year: year as u32, month, day, hour, minute, second }.to_unix()? as i64;
            let offset = zone.unwrap_or_else(|| zone_offset(time - zone_offset(time)));
            u64::try_from(time - offset).ok()
        };

        let mut words =
            before.rsplit(|byte| !byte.is_ascii_alphanumeric()).filter(|it| !it.is_empty());
        let (last, middle, first) =
            (words.next()?, words.next()?, words.next().unwrap_or_default());
        let month = MONTHS.iter().position(|name| middle.eq_ignore_ascii_case(name.as_bytes()));
        match month.map(|index| index as i64 + 1) {
            None if first.len() == 4 => on(number(first)?, number(middle)?, number(last)?),
            None => None,
            Some(month) if last.len() == 4 => on(number(last)?, month, number(first)?),
            Some(month) => {
                let day = number(last)?;
                // `ctime` puts the year last. A host's name, which may start with digits, stands there too.
                if let [b' ', a @ (b'1' | b'2'), b, c, d, ref rest @ ..] = *after
                    && let Some(year) = number(&[a, b, c, d])
                    && !rest.first().is_some_and(u8::is_ascii_alphanumeric)
                {
                    return on(year, month, day);
                }
                let year = i64::from(DateTime::from_unix(written).year);
                let mut times = (year - 1..=year + 1).rev().filter_map(|year| on(year, month, day));
                times.find(|&time| time <= written + DAY)
            }
        }
    })
}

fn number(digits: &[u8]) -> Option<i64> {
    let is_number = matches!(digits.len(), 1..=4) && digits.iter().all(u8::is_ascii_digit);
    is_number.then(|| digits.iter().fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0')))
}

/// The offset in the `Z`, `UTC`, `+01`, `+0100` or `+01:00` that `text` starts with.
fn zone(text: &[u8]) -> Option<i64> {
    if text.starts_with(b"Z") || text.starts_with(b" UTC") || text.starts_with(b" GMT") {
        return Some(0);
    }
    let (sign, rest) = match text.strip_prefix(b" ").unwrap_or(text) {
        [b'+', rest @ ..] => (1, rest),
        [b'-', rest @ ..] => (-1, rest),
        _ => return None,
    };
    let (hours, rest) = rest.split_at_checked(2)?;
    let minutes = rest.strip_prefix(b":").unwrap_or(rest).get(..2).and_then(number);
    Some(sign * (number(hours)? * 3_600 + minutes.unwrap_or(0) * 60))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text;
    use mcplet::text::rfc3339;

    /// 2027-01-02T09:33:39Z.
    const TIME: u64 = 1_798_882_419;

    #[test]
    fn the_stamps_of_common_logs_are_read() {
        for line in [
            "2027-01-02T09:33:39+0000 guest systemd[1]: x",
            "2027-01-02T11:03:39.123456+01:30 host x",
            r#"{"level":"info","time":"2027-01-02T09:33:39Z"}"#,
            "2027-01-02 09:33:39.120 UTC [77] LOG:  x",
            "2027-01-02 06:33:39.120 -03 [77] LOG:  x",
            "fe80::10:20:30 - - [02/Jan/2027:04:33:39 -0500] \"GET /\"",
            "2027-01-02_09:33:39.12345 x",
            "@400000006b38c47d00000000 x",
        ] {
            assert_eq!(stamp(line.as_bytes(), TIME), Some(TIME), "{line}");
        }
        let local = TIME.checked_add_signed(-zone_offset(TIME as i64));
        for line in [
            "2027/01/02 09:33:39 [error] 7#7: x",
            "Jan  2 09:33:39 guest user.notice x",
            "Sat Jan  2 09:33:39 2027 daemon.err x",
            "[Sat Jan 02 09:33:39.123456 2027] [core:error] x",
            "7:M 02 Jan 2027 09:33:39.123 * x",
        ] {
            assert_eq!(stamp(line.as_bytes(), TIME), local, "{line}");
        }
        for line in ["", "took 01:02:03", "2027-02-30 09:33:39", "0001-01-01T00:00:00Z"] {
            assert_eq!(stamp(line.as_bytes(), TIME), None, "{line}");
        }
    }

    #[test]
    fn decembers_lines_are_from_the_year_before_a_log_that_changed_in_january() {
        let time = stamp(b"Dec 15 12:00:00 x", TIME).unwrap();
        assert!(rfc3339(time).starts_with("2026-12-1"));
    }

    #[test]
    fn any_time_that_is_written_is_read_back_and_noise_is_survived() {
        let mut random = fastrand::Rng::with_seed(5);
        for time in std::iter::repeat_with(|| random.u64(..8_000_000_000)).take(2_000) {
            assert_eq!(parse(&rfc3339(time), TIME), Ok(time));
        }
        for line in text::mutations("[02/Jan/2027:04:33:39 -05:00] Jan 2 09:33:39.1 2027 1.5h") {
            let _ = (stamp(line.as_bytes(), TIME), parse(&line, TIME), span(&line));
        }
    }

    #[test]
    fn a_caller_may_give_an_age_or_a_time() {
        for age in ["90m", "1h30m", "1.5H", "-90min", " 90 minutes ago", "1h 30min 400ms"] {
            assert_eq!(parse(age, TIME), Ok(TIME - 5_400), "{age}");
        }
        assert_eq!(parse("2027-01-02t10:33+01:00", TIME), Ok(TIME - 39));
        assert_eq!(parse("2027-01-02", TIME), parse("2027-01-02 00:00", TIME));
        for bad in ["90", "soon", "1h and", "2027-13-01", "09:30"] {
            assert!(parse(bad, TIME).unwrap_err().contains("is no time"), "{bad}");
        }
    }
}
