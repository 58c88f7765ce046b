//! Which rules may keep other hosts from a port.

use super::Chain;
use super::rule::Verdict;
use crate::text::{self, Listed};

const MAX_WARNINGS: usize = 5;
const MAX_NAMED_PORTS: usize = 10;

/// Marks the chains that a packet for this host may pass through.
pub fn mark_incoming(chains: &mut [Chain]) {
    let is_entry =
        |chain: &Chain| matches!(chain.hook.as_deref(), Some("input" | "prerouting" | "ingress"));
    let mut pending: Vec<_> = (0..chains.len()).filter(|&index| is_entry(&chains[index])).collect();
    while let Some(index) = pending.pop() {
        if std::mem::replace(&mut chains[index].incoming, true) {
            continue;
        }
        let from = &chains[index];
        for name in from.rules.iter().filter_map(|rule| rule.jump.as_ref()) {
            pending.extend(chains.iter().position(|to| to.name == *name && to.table == from.table));
        }
    }
}

/// Warnings about those of the TCP `ports` that the rules may block.
pub fn warn_of(chains: &[Chain], ports: &[u16]) -> Vec<String> {
    let (mut warnings, mut unnamed) = (Vec::new(), ports.to_vec());
    let mut closed_by_default = None;
    for chain in chains.iter().filter(|chain| chain.incoming) {
        let place = text::excerpt(&format!("{} {}", chain.table, chain.name), 60);
        for rule in chain.rules.iter().filter(|rule| !rule.udp_only) {
            unnamed.retain(|&port| !rule.names(port));
            if rule.verdict == Some(Verdict::Block)
                && warnings.len() < MAX_WARNINGS
                && let Some(port) = ports.iter().find(|&&port| rule.names(port))
            {
                let rule = text::excerpt(&rule.text, 150);
                warnings.push(format!(
                    "port {port} has a listener, and a rule in {place} blocks it: {rule}"
                ));
            }
        }
        if chain.drops_by_default() {
            closed_by_default = Some(place);
        }
    }
    if let Some(place) = closed_by_default.filter(|_| !unnamed.is_empty()) {
        let ports: Vec<_> = unnamed.iter().take(MAX_NAMED_PORTS).map(u16::to_string).collect();
        warnings.push(format!(
            "{place} drops by default, and no rule names these ports, which have listeners: {}",
            Listed(&ports)
        ));
    }
    warnings
}

#[cfg(test)]
mod tests {
    use super::super::Rule;
    use super::*;

    fn chain(name: &str, policy: Option<&str>, rules: &[&str]) -> Chain {
        Chain {
            table: "inet filter".into(),
            name: name.into(),
            hook: policy.map(|_| name.into()),
            policy: policy.map(String::from),
            rules: rules.iter().map(|&rule| Rule::parse(rule.into())).collect(),
            incoming: false,
        }
    }

    #[test]
    fn only_rules_that_incoming_tcp_can_meet_are_pointed_at() {
        let mut chains = [
            chain(
                "input",
                Some("drop"),
                &["tcp dport 22 accept", "udp dport 443 drop", "jump web"],
            ),
            chain("web", None, &["tcp dport { 80, 81 } drop", "tcp dport 25 drop", "jump web"]),
            chain("unused", None, &["tcp dport 22 drop"]),
            chain("output", Some("drop"), &["tcp dport 22 drop", "tcp dport 443 accept"]),
        ];
        mark_incoming(&mut chains);
        let expected = [
            "port 80 has a listener, and a rule in inet filter web blocks it: tcp dport { 80, 81 } drop",
            "inet filter input drops by default, and no rule names these ports, which have listeners: 443",
        ];
        assert_eq!(warn_of(&chains, &[22, 80, 443]), expected);
        assert_eq!(warn_of(&chains, &[22]), [""; 0]);
    }
}
