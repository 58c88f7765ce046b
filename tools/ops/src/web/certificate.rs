//! What a server's certificate says, from the way that `openssl x509 -text` and curl print it.

use crate::text;
use mcplet::Schema;
use mcplet::text::{DateTime, rfc3339};

const MAX_NAMES: usize = 20;
const MONTHS: [&str; 12] =
    ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];

#[derive(Debug, Default, PartialEq, Schema)]
pub struct Certificate {
    /// Why a client on this host would refuse it.
    pub problems: Vec<String>,
    subject: Option<String>,
    /// Up to twenty of the names that it is for.
    names: Option<Vec<String>>,
    issuer: Option<String>,
    valid_from: Option<String>,
    expires: Option<String>,
    /// Whole days; negative ones have passed since it expired.
    days_left: Option<i64>,
    /// How many certificates the server sent. With 1, an unknown issuer may be a missing intermediate.
    chain_length: Option<u64>,
    /// Why its details are missing.
    note: Option<String>,
}

impl Certificate {
    /// From a description of a chain, whose first certificate is the server's own.
    pub fn parse(chain: &str, problems: Vec<String>, now: u64) -> Option<Self> {
        let own = chain.split("-----BEGIN").next()?;
        let field = |key| field(own, key);
        let expires = field("Not After :").or(field("Expire date:")).and_then(time)?;
        let names = field("X509v3 Subject Alternative Name:").map(|names| {
            let names = names.split(',').filter_map(|name| name.split_once(':'));
            names.take(MAX_NAMES).map(|(_, name)| text::excerpt(name, 100)).collect()
        });
        Some(Self {
            problems,
            subject: field("Subject:").map(|it| text::excerpt(it, 200)),
            names,
            issuer: field("Issuer:").map(|it| text::excerpt(it, 200)),
            valid_from: field("Not Before:").or(field("Start date:")).and_then(time).map(rfc3339),
            expires: Some(rfc3339(expires)),
            days_left: Some((expires as i64 - now as i64) / 86_400),
            chain_length: None,
            note: None,
        })
    }

    /// Records how many certificates were sent, unless the program showed none.
    pub fn in_chain_of(self, length: usize) -> Self {
        Self { chain_length: (length > 0).then_some(length as u64), ..self }
    }

    /// One that was verified, and could not be described.
    pub fn undescribed(problems: Vec<String>, why: &str) -> Self {
        Self {
            problems,
            note: Some(format!("its names and dates are unknown: {why}")),
            ..Self::default()
        }
    }
}

/// What follows `key` on its line. openssl puts an extension's value on the next line, after a
/// mark if the extension is critical.
fn field<'a>(description: &'a str, key: &str) -> Option<&'a str> {
    let mut lines = description.lines().map(str::trim_ascii);
    match lines.find_map(|line| line.strip_prefix(key))?.trim_ascii() {
        "" | "critical" if key.starts_with("X509v3") => lines.next(),
        value => Some(value),
    }
}

/// OpenSSL writes `Jan  2 16:16:23 2027 GMT`; curl's other TLS libraries, `2027-01-02 16:16:23 GMT`.
fn time(written: &str) -> Option<u64> {
    let parts: Vec<_> = written.split([' ', '-', ':']).filter(|part| !part.is_empty()).collect();
    let [first, second, third, fourth, fifth, sixth, "GMT"] = parts[..] else { return None };
    let (year, month, [day, hour, minute, second]) = match MONTHS.iter().position(|it| *it == first)
    {
        Some(index) => (sixth, index as u8 + 1, [second, third, fourth, fifth]),
        None => (first, second.parse().ok()?, [third, fourth, fifth, sixth]),
    };
    let [day, hour, minute, second] = [day, hour, minute, second].map(|part| part.parse().ok());
    let year = year.parse::<u16>().ok()?.into();
    DateTime { year, month, day: day?, hour: hour?, minute: minute?, second: second? }.to_unix()
}

#[cfg(test)]
mod tests {
    use super::*;

    const OPENSSL: &str = "Certificate:\n    Issuer: CN = CA\n    Validity\n      \
        Not Before: Jan  1 00:00:00 1970 GMT\n      Not After : Jan  2 00:00:00 1970 GMT\n    \
        Subject: \n    X509v3 Subject Alternative Name: critical\n      DNS:a.test, IP Address:::1\n";
    const CURL: &str = "Subject:\nIssuer:CN = CA\nX509v3 Subject Alternative Name:DNS:a.test, IP Address:::1\n\
        Start date:1970-01-01 00:00:00 GMT\nExpire date:1970-01-02 00:00:00 GMT\n\
        -----BEGIN CERTIFICATE-----\nSubject:CN = CA\n";

    #[test]
    fn both_programs_descriptions_give_the_same_facts() {
        let expected = Certificate {
            subject: Some(String::new()),
            names: Some(vec!["a.test".into(), "::1".into()]),
            issuer: Some("CN = CA".into()),
            valid_from: Some("1970-01-01T00:00:00Z".into()),
            expires: Some("1970-01-02T00:00:00Z".into()),
            days_left: Some(-1),
            ..Certificate::default()
        };
        for description in [OPENSSL, CURL] {
            assert_eq!(
                Certificate::parse(description, Vec::new(), 2 * 86_400 + 1).as_ref(),
                Some(&expected)
            );
        }
    }

    #[test]
    fn a_damaged_description_gives_a_date_or_nothing() {
        for description in text::mutations(OPENSSL).chain(text::mutations(CURL)) {
            let parsed = Certificate::parse(&description, Vec::new(), 0);
            assert!(parsed.is_none_or(|it| it.days_left >= Some(0)), "{description}");
        }
    }
}
