//! The little that is read out of a rule, in either syntax: its ports and its verdict. That is enough
//! to point at a rule, and not to say what becomes of a packet.

use std::ops::RangeInclusive;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Accept,
    /// Dropped or rejected.
    Block,
}

#[derive(Debug, PartialEq)]
pub struct Rule {
    pub text: String,
    /// The destination ports, if the rule is limited to some that it gives by number.
    pub ports: Option<Vec<RangeInclusive<u16>>>,
    pub udp_only: bool,
    pub verdict: Option<Verdict>,
    /// The chain that it jumps to.
    pub jump: Option<String>,
}

impl Rule {
    pub fn parse(text: String) -> Self {
        // What stands in quotes is a comment or a name.
        let mut words = Vec::with_capacity(16);
        for unquoted in text.split('"').step_by(2) {
            words.extend(unquoted.split_ascii_whitespace());
        }
        let (mut accepts, mut blocks, mut udp, mut tcp) = (false, false, false, false);
        let (mut ports, mut jump) = (None, None);
        for (index, word) in words.iter().enumerate() {
            let (before, after) = (&words[..index], &words[index + 1..]);
            match *word {
                "accept" | "ACCEPT" => accepts = true,
                "drop" | "reject" | "DROP" | "REJECT" => blocks = true,
                "udp" => udp = true,
                "tcp" | "tcp," => tcp = true,
                "jump" | "goto" | "-j" | "-g" => jump = after.first().map(|&chain| chain.into()),
                "dport" | "--dport" | "--dports" if before.last() != Some(&"!") => {
                    ports = port_list(after)
                }
                _ => {}
            }
        }
        let verdict = match (accepts, blocks) {
            (true, false) => Some(Verdict::Accept),
            (false, true) => Some(Verdict::Block),
            _ => None,
        };
        Self { text, ports, udp_only: udp && !tcp, verdict, jump }
    }

    /// Whether it gives `port` by number.
    pub fn names(&self, port: u16) -> bool {
        self.ports.iter().flatten().any(|range| range.contains(&port))
    }
}

/// The ports that `words` start with; `None` for a negation, a named set or a map.
fn port_list(words: &[&str]) -> Option<Vec<RangeInclusive<u16>>> {
    let list = match words {
        ["{", rest @ ..] => &rest[..rest.iter().position(|word| *word == "}")?],
        rest => rest.get(..1)?,
    };
    let range = |item: &str| {
        let (first, last) = item.split_once(['-', ':']).unwrap_or((item, item));
        Some(first.parse().ok()?..=last.parse().ok()?)
    };
    list.iter().flat_map(|word| word.split_terminator(',')).map(range).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ports_and_verdicts_are_read_in_both_syntaxes() {
        let (accept, block) = (Some(Verdict::Accept), Some(Verdict::Block));
        for (text, ports, verdict) in [
            (
                "tcp dport 80 counter packets 1 bytes 2 drop comment \"no { accept\"",
                Some(vec![80..=80]),
                block,
            ),
            ("tcp dport { 22, 8000-8010 } accept", Some(vec![22..=22, 8000..=8010]), accept),
            (
                "-p tcp -m multiport --dports 81,90:95 -j REJECT",
                Some(vec![81..=81, 90..=95]),
                block,
            ),
            ("-p tcp -m tcp ! --dport 82 -j DROP", None, block),
            ("th dport != 53 reject", None, block),
            ("tcp dport @open accept", None, accept),
            ("tcp dport vmap { 25 : drop, 26 : jump a }", None, None),
            ("tcp sport 80 log prefix \"drop dport 80\"", None, None),
        ] {
            let rule = Rule::parse(text.into());
            assert_eq!((rule.ports, rule.verdict), (ports, verdict), "{text}");
        }
    }

    #[test]
    fn a_damaged_rule_without_a_verdict_gets_none() {
        for text in crate::text::mutations("tcp dport { 22, 80-90 } comment \"x\" jump web") {
            assert_eq!(Rule::parse(text).verdict, None);
        }
    }
}
