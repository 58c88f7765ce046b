//! The output of `nft list ruleset`, which is indented by one tab for each level.

use super::{Chain, Rule, Ruleset};

pub fn parse(listing: &str, ruleset: &mut Ruleset) {
    let (mut table, mut in_chain) = ("", false);
    for line in listing.lines() {
        let depth = line.bytes().take_while(|&byte| byte == b'\t').count();
        let line = line.trim_ascii();
        // nft may put a comment, such as a table's owner, after the brace.
        let heading = (depth < 2).then(|| line.split_once(" {")).flatten().map(|it| it.0);
        match (depth, heading) {
            (0, Some(heading)) => table = heading.trim_start_matches("table "),
            (1, Some(heading)) => {
                let name = heading.strip_prefix("chain ");
                in_chain = name.is_some();
                match name {
                    Some(name) => ruleset.chains.push(Chain {
                        table: table.into(),
                        name: name.into(),
                        ..Chain::default()
                    }),
                    None => ruleset.sets.push(format!("{table} {heading}:")),
                }
            }
            (0 | 1, None) => {}
            _ if in_chain => {
                if let Some(chain) = ruleset.chains.last_mut() {
                    add_line(chain, line, depth > 2 || line == "}");
                }
            }
            _ => {
                if let Some(set) = ruleset.sets.last_mut() {
                    set.extend([" ", line]);
                }
            }
        }
    }
}

fn add_line(chain: &mut Chain, line: &str, continues: bool) {
    let after =
        |key| line.split([' ', ';']).skip_while(|word| *word != key).nth(1).map(String::from);
    match chain.rules.last_mut() {
        Some(rule) if continues => *rule = Rule::parse(format!("{} {line}", rule.text)),
        _ if line.starts_with("type ") => {
            (chain.hook, chain.policy) = (after("hook"), after("policy"))
        }
        _ if line.starts_with("comment ") => {}
        _ => chain.rules.push(Rule::parse(line.into())),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const LISTING: &str = "table inet filter { # progname x\n\tset bad {\n\t\ttype ipv4_addr\n\
        \t\telements = { 192.0.2.1,\n\t\t\t     192.0.2.3 }\n\t}\n\n\tchain input {\n\t\tcomment \"hi\"\n\
        \t\ttype filter hook input priority filter; policy drop;\n\t\ttcp dport { 22, 80 } accept\n\
        \t\tjump {\n\t\t\ttcp dport 1 accept\n\t\t}\n\t}\n}\n";

    #[test]
    fn chains_and_sets_are_told_apart_and_a_nested_rule_stays_one() {
        let mut ruleset = Ruleset::default();
        parse(LISTING, &mut ruleset);
        let expected = Chain {
            table: "inet filter".into(),
            name: "input".into(),
            hook: Some("input".into()),
            policy: Some("drop".into()),
            rules: ["tcp dport { 22, 80 } accept", "jump { tcp dport 1 accept }"]
                .map(|text| Rule::parse(text.into()))
                .into(),
            incoming: false,
        };
        assert_eq!(ruleset.chains, [expected]);
        assert_eq!(
            ruleset.sets,
            ["inet filter set bad: type ipv4_addr elements = { 192.0.2.1, 192.0.2.3 }"]
        );
    }

    #[test]
    fn a_damaged_listing_gives_no_more_rules_than_lines() {
        for listing in crate::text::mutations(LISTING) {
            let mut ruleset = Ruleset::default();
            parse(&listing, &mut ruleset);
            assert!(ruleset.chains.iter().all(|chain| chain.rules.len() < listing.lines().count()));
        }
    }
}
