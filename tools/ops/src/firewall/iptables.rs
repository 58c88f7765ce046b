//! The output of `iptables-save --counters`.

use super::{Chain, Rule};
use std::collections::HashMap;

pub fn parse(family: &str, listing: &str) -> Vec<Chain> {
    let (mut chains, mut places, mut table) = (Vec::new(), HashMap::new(), "");
    for line in listing.lines() {
        if let Some(name) = line.strip_prefix('*') {
            table = name;
        } else if let Some((name, rest)) = line.strip_prefix(':').and_then(|it| it.split_once(' '))
        {
            // Only a built-in chain has a policy, and its name is that of its hook.
            let policy = rest.split(' ').next().filter(|policy| *policy != "-");
            places.insert(name, chains.len());
            chains.push(Chain {
                table: format!("{family} {table}"),
                name: name.into(),
                hook: policy.map(|_| name.to_ascii_lowercase()),
                policy: policy.map(str::to_ascii_lowercase),
                ..Chain::default()
            });
        } else if let Some((name, rule)) = rule(line)
            && let Some(&place) = places.get(name)
        {
            chains[place].rules.push(Rule::parse(rule));
        }
    }
    chains
}

/// The chain and the rule of `[PACKETS:BYTES] -A CHAIN RULE`, with its counters as nft words them.
fn rule(line: &str) -> Option<(&str, String)> {
    let (counters, rest) = line.strip_prefix('[')?.split_once("] -A ")?;
    let (packets, bytes) = counters.split_once(':')?;
    let (chain, rule) = rest.split_once(' ').unwrap_or((rest, ""));
    Some((chain, format!("{rule} (packets {packets} bytes {bytes})")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_goes_to_its_own_tables_chain_with_its_counters() {
        let listing = "# Generated\n*nat\n:INPUT ACCEPT [0:0]\nCOMMIT\n*filter\n:INPUT DROP [1:2]\n\
                       :web - [0:0]\n[3:180] -A INPUT -p tcp -j web\nCOMMIT\n";
        let [nat, input, web] = &parse("ip", listing)[..] else { panic!() };
        assert_eq!(nat.rules, []);
        assert_eq!((&*input.table, input.policy.as_deref()), ("ip filter", Some("drop")));
        assert_eq!(input.rules[0].text, "-p tcp -j web (packets 3 bytes 180)");
        assert_eq!((&web.hook, &web.policy), (&None, &None));
    }
}
