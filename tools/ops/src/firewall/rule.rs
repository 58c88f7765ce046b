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
    /// The destination ports, if the rule is limited to some that it gives by number.
    pub ports: Option<Vec<RangeInclusive<u16>>>,
    pub udp_only: bool,
    pub verdict: Option<Verdict>,
    /// The chain that it jumps to.
    pub jump: Option<String>,
}

impl Rule {
    pub fn parse(rule: &str) -> Self {
        // What stands in quotes is a comment or a name.
        let unquoted = rule.split('"').step_by(2);
        let words: Vec<_> = unquoted.flat_map(str::split_ascii_whitespace).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        let blocks = has(&["drop", "reject", "DROP", "REJECT"]);
        let verdict = match (has(&["accept", "ACCEPT"]), blocks) {
            (true, false) => Some(Verdict::Accept),
            (false, true) => Some(Verdict::Block),
            _ => None,
        };
        let jump = words.windows(2).find(|pair| matches!(pair[0], "jump" | "goto" | "-j" | "-g"));
        Self {
            ports: ports(&words),
            udp_only: has(&["udp"]) && !has(&["tcp", "tcp,"]),
            verdict,
            jump: jump.map(|pair| pair[1].into()),
        }
    }

    /// Whether it gives `port` by number.
    pub fn names(&self, port: u16) -> bool {
        self.ports.iter().flatten().any(|range| range.contains(&port))
    }
}

/// `None` for a negation, a named set or a map, as for no port at all.
fn ports(words: &[&str]) -> Option<Vec<RangeInclusive<u16>>> {
    let at = words.iter().position(|word| matches!(*word, "dport" | "--dport" | "--dports"))?;
    if words[..at].last() == Some(&"!") {
        return None;
    }
    let list = match &words[at + 1..] {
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
            let rule = Rule::parse(text);
            assert_eq!((rule.ports, rule.verdict), (ports, verdict), "{text}");
        }
    }

    #[test]
    fn a_damaged_rule_without_a_verdict_gets_none() {
        for text in crate::text::mutations("tcp dport { 22, 80-90 } comment \"x\" jump web") {
            assert_eq!(Rule::parse(&text).verdict, None);
        }
    }
}
