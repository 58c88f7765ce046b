//! What the packet filter does to connections from other hosts, which no check from this host meets.

use super::rows::{ROOM, fit, json_length, nonzero};
use super::{fail, given_number};
use crate::config::{Config, how_to_set};
use crate::firewall::Ruleset;
use crate::{host, text};
use mcplet::{Result, Schema, tool};

const MAX_RULE_LENGTH: usize = 400;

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

#[derive(Schema)]
pub struct Chain {
    /// Its family and name, such as `inet filter`.
    table: String,
    name: String,
    /// Where packets enter it, such as input. A chain without one is reached by a jump.
    hook: Option<String>,
    /// What happens to a packet that no rule decides on.
    policy: Option<String>,
    /// In order.
    rules: Vec<String>,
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
        let how = how_to_set("--allow-firewall");
        return Err(fail(format_args!(
            "the firewall's rules are not allowed; to allow them, {how}"
        )));
    }
    let port = given_number(port);
    let mut ruleset = Ruleset::read().map_err(fail)?;
    let warnings = ruleset.blocked_listeners(port).unwrap_or_else(|error| {
        ruleset.gaps.push(format!("the rules were not compared with the listening ports: {error}"));
        Vec::new()
    });

    let (incoming, others): (Vec<_>, _) = ruleset.chains.into_iter().partition(|it| it.incoming);
    let (mut chains, mut room, mut omitted_rules) = (Vec::new(), ROOM - 3_000, 0);
    for mut chain in incoming.into_iter().chain(others) {
        chain.rules.retain(|rule| rule.ports.is_none() || port.is_none_or(|port| rule.names(port)));
        if chain.rules.is_empty() && !chain.drops_by_default() {
            continue;
        }
        let crate::firewall::Chain { table, name, hook, policy, rules, .. } = chain;
        let mut shown = Chain { table, name, hook, policy, rules: Vec::new() };
        if let Some(left) = room.checked_sub(json_length(&shown) + 1) {
            room = left;
            for rule in &rules {
                let rule = text::excerpt(&rule.text, MAX_RULE_LENGTH);
                let Some(left) = room.checked_sub(json_length(&rule) + 1) else { break };
                room = left;
                shown.rules.push(rule);
            }
            omitted_rules += rules.len() - shown.rules.len();
            chains.push(shown);
        } else {
            omitted_rules += rules.len();
        }
    }
    let mut sets = ruleset.sets.iter().map(|set| text::excerpt(set, MAX_RULE_LENGTH)).collect();
    Ok(Firewall {
        warnings,
        not_checked: ruleset.gaps,
        host: host::name(),
        sources: ruleset.sources,
        chains,
        omitted_sets: nonzero(fit(&mut sets, room.max(1_000))),
        sets,
        omitted_rules: nonzero(omitted_rules),
    })
}
