//! What the packet filter does to connections from other hosts, which no check from this host meets.

use super::rows::{ROOM, fit, json_length, nonzero};
use super::{fail, given_number};
use crate::config::Config;
use crate::firewall::{Chain, Rule, Ruleset, Verdict};
use crate::host::{self, sockets};
use crate::text::{self, Listed};
use mcplet::{Result, Schema, tool};
use std::collections::BTreeSet;

const MAX_RULE_LENGTH: usize = 400;
const MAX_WARNINGS: usize = 5;
const MAX_NAMED_PORTS: usize = 10;

#[derive(Schema)]
pub struct Firewall {
    warnings: Vec<String>,
    /// What may be missing, and why.
    not_checked: Vec<String>,
    host: &'static str,
    /// The programs that listed the rules.
    sources: Vec<&'static str>,
    /// Those that incoming packets pass come first. An empty chain that decides nothing is left out.
    chains: Vec<Chain>,
    sets: Vec<String>,
    omitted_rules: Option<u64>,
    omitted_sets: Option<u64>,
}

/// The nftables and iptables rules, with their counters. Use when a port answers on this host but not
/// from outside.
#[tool(read_only, closed_world)]
pub fn firewall_status(
    #[state] config: &Config,
    /// Leave out the rules that are only for other ports.
    port: Option<u16>,
) -> Result<Firewall> {
    if !config.firewall {
        return Err(fail(
            "the firewall's rules are not allowed; to allow them, start mcplet-ops with --allow-firewall",
        ));
    }
    let Ruleset { mut chains, sets, sources, mut gaps } = Ruleset::read().map_err(fail)?;
    let incoming = incoming(&chains);
    let port = given_number(port);
    let warnings = blocked_listeners(&chains, port).unwrap_or_else(|error| {
        gaps.push(format!("the rules were not compared with the listening ports: {error}"));
        Vec::new()
    });

    let mut ranked: Vec<_> = chains.drain(..).zip(incoming).collect();
    ranked.sort_by_key(|(chain, incoming)| (!incoming, chain.hook.is_none()));
    let (mut room, mut omitted_rules) = (ROOM - 3_000, 0);
    for (mut chain, _) in ranked {
        if let Some(port) = port {
            chain.rules.retain(|text| {
                let rule = Rule::parse(text);
                rule.ports.is_none() || rule.names(port)
            });
        }
        if chain.rules.is_empty() && chain.policy.as_deref() != Some("drop") {
            continue;
        }
        let mut rules =
            chain.rules.drain(..).map(|it| text::excerpt(&it, MAX_RULE_LENGTH)).collect();
        let heading = json_length(&chain);
        omitted_rules += fit(&mut rules, room.saturating_sub(heading));
        chain.rules = rules;
        if let Some(left) = room.checked_sub(json_length(&chain) + 1) {
            room = left;
            chains.push(chain);
        } else {
            omitted_rules += chain.rules.len();
        }
    }
    let mut sets = sets.iter().map(|set| text::excerpt(set, MAX_RULE_LENGTH)).collect();
    Ok(Firewall {
        warnings,
        not_checked: gaps,
        host: host::name(),
        sources,
        chains,
        omitted_sets: nonzero(fit(&mut sets, room.max(1_000))),
        sets,
        omitted_rules: nonzero(omitted_rules),
    })
}

/// For each chain, whether a packet for this host may pass through it.
fn incoming(chains: &[Chain]) -> Vec<bool> {
    let is_entry =
        |chain: &Chain| matches!(chain.hook.as_deref(), Some("input" | "prerouting" | "ingress"));
    let mut reached: Vec<_> = chains.iter().map(is_entry).collect();
    let mut pending: Vec<_> = chains.iter().filter(|chain| is_entry(chain)).collect();
    while let Some(from) = pending.pop() {
        for name in from.rules.iter().filter_map(|rule| Rule::parse(rule).jump) {
            let to =
                chains.iter().position(|chain| chain.name == name && chain.table == from.table);
            if let Some(index) = to.filter(|&index| !reached[index]) {
                reached[index] = true;
                pending.push(&chains[index]);
            }
        }
    }
    reached
}

/// Warnings about the TCP ports on which this host listens for others, and that the rules may block.
pub fn blocked_listeners(chains: &[Chain], only: Option<u16>) -> std::io::Result<Vec<String>> {
    let listeners = sockets::listening("tcp")?;
    let public = listeners.iter().filter(|socket| !socket.local.ip().is_loopback());
    let ports = public.map(|socket| socket.local.port());
    Ok(warn_of(chains, ports.filter(|&port| only.is_none_or(|only| only == port)).collect()))
}

fn warn_of(chains: &[Chain], ports: BTreeSet<u16>) -> Vec<String> {
    let (mut warnings, mut unnamed) = (Vec::new(), ports.clone());
    let mut closed_by_default = None;
    for (chain, _) in chains.iter().zip(incoming(chains)).filter(|(_, incoming)| *incoming) {
        let place = text::excerpt(&format!("{} {}", chain.table, chain.name), 60);
        for text in &chain.rules {
            let rule = Rule::parse(text);
            if rule.udp_only || rule.ports.is_none() {
                continue;
            }
            unnamed.retain(|&port| !rule.names(port));
            if rule.verdict == Some(Verdict::Block)
                && warnings.len() < MAX_WARNINGS
                && let Some(port) = ports.iter().find(|&&port| rule.names(port))
            {
                let text = text::excerpt(text, 150);
                warnings.push(format!(
                    "port {port} has a listener, and a rule in {place} blocks it: {text}"
                ));
            }
        }
        if chain.policy.as_deref() == Some("drop") {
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
    use super::*;

    fn chain(name: &str, policy: Option<&str>, rules: &[&str]) -> Chain {
        Chain {
            table: "inet filter".into(),
            name: name.into(),
            hook: policy.map(|_| name.into()),
            policy: policy.map(String::from),
            rules: rules.iter().map(|&rule| rule.into()).collect(),
        }
    }

    #[test]
    fn only_rules_that_incoming_tcp_can_meet_are_pointed_at() {
        let chains = [
            chain(
                "input",
                Some("drop"),
                &["tcp dport 22 accept", "udp dport 443 drop", "jump web"],
            ),
            chain("web", None, &["tcp dport { 80, 81 } drop", "tcp dport 25 drop", "jump web"]),
            chain("unused", None, &["tcp dport 22 drop"]),
            chain("output", Some("drop"), &["tcp dport 22 drop", "tcp dport 443 accept"]),
        ];
        let expected = [
            "port 80 has a listener, and a rule in inet filter web blocks it: tcp dport { 80, 81 } drop",
            "inet filter input drops by default, and no rule names these ports, which have listeners: 443",
        ];
        assert_eq!(warn_of(&chains, [22, 80, 443].into()), expected);
        assert_eq!(warn_of(&chains, [22].into()), [""; 0]);
    }
}
