//! The packet filter's rules, as `nft` and `iptables-save` print them. A kernel can hold both kinds
//! at once, and neither program shows the other's.

mod blocking;
mod iptables;
mod nft;
mod rule;

use crate::host::{files, sockets};
use crate::service::program::{self, Program};
use crate::{privilege, text};
use rule::Rule;
use std::path::Path;

/// Each family's list of the tables that the kernel holds for iptables' older interface, and the
/// programs that may print them.
const LEGACY: [(&str, &str, &str); 2] = [
    ("ip", "iptables-legacy-save", "iptables-save"),
    ("ip6", "ip6tables-legacy-save", "ip6tables-save"),
];

#[derive(Debug, Default, PartialEq)]
pub struct Chain {
    /// With its family.
    pub table: String,
    pub name: String,
    pub hook: Option<String>,
    pub policy: Option<String>,
    pub rules: Vec<Rule>,
    /// A packet for this host may pass through it.
    pub incoming: bool,
}

impl Chain {
    pub fn drops_by_default(&self) -> bool {
        self.policy.as_deref() == Some("drop")
    }
}

#[derive(Debug, Default)]
pub struct Ruleset {
    pub chains: Vec<Chain>,
    /// nftables' named sets and maps, each on one line.
    pub sets: Vec<String>,
    /// The programs that printed it.
    pub sources: Vec<&'static str>,
    /// What may be missing, and why.
    pub gaps: Vec<String>,
}

impl Ruleset {
    /// Fails unless some program could list the rules.
    pub fn read() -> Result<Self, String> {
        let mut ruleset = Self::default();
        let has_nft = Program::find("nft").is_ok();
        if has_nft && let Some(listing) = ruleset.run("nft", &["list", "ruleset"]) {
            nft::parse(&listing, &mut ruleset);
        }
        for (family, legacy, usual) in LEGACY {
            let tables = format!("/proc/net/{family}_tables_names");
            let has_legacy = !files::text(&tables).is_empty();
            let mut programs = Vec::new();
            // nft has shown what iptables keeps in nftables.
            if !has_nft && (family == "ip" || Path::new("/proc/net/if_inet6").exists()) {
                programs.push(usual);
            }
            if has_legacy {
                programs.push(if Program::find(legacy).is_ok() { legacy } else { usual });
            } else if Path::new(&tables).exists() && std::fs::File::open(&tables).is_err() {
                ruleset.gaps.push(format!(
                    "this account may not read {tables}, so legacy iptables rules may be missing"
                ));
            }
            programs.dedup();
            for name in programs {
                let Some(listing) = ruleset.run(name, &["--counters"]) else { continue };
                // The two programs may be the same one.
                let mut chains = iptables::parse(family, &listing);
                chains.retain(|chain| !ruleset.chains.contains(chain));
                ruleset.chains.extend(chains);
            }
        }
        if !has_nft {
            ruleset
                .gaps
                .push("nft is not installed, so rules made without iptables are not shown".into());
        }
        if ruleset.sources.is_empty() {
            let remedy = if privilege::has_root() {
                ""
            } else {
                ". That takes root, or the set-up that `mcplet-ops install` makes"
            };
            return Err(format!(
                "cannot list the firewall's rules: {}{remedy}",
                ruleset.gaps.join("; ")
            ));
        }
        blocking::mark_incoming(&mut ruleset.chains);
        Ok(ruleset)
    }

    /// Warnings about the TCP ports on which this host listens for others, or about `only` one.
    pub fn blocked_listeners(&self, only: Option<u16>) -> std::io::Result<Vec<String>> {
        let mut ports = Vec::new();
        for socket in sockets::listening("tcp")? {
            let port = socket.local.port();
            let is_wanted =
                only.is_none_or(|only| only == port) && !socket.local.ip().is_loopback();
            if is_wanted && !ports.contains(&port) {
                ports.push(port);
            }
        }
        Ok(blocking::warn_of(&self.chains, &ports))
    }

    /// What a program prints. If it fails, that is noted.
    fn run(&mut self, name: &'static str, arguments: &[&str]) -> Option<String> {
        let listing = Program::find(name).and_then(|found| {
            let ask = |more: &[&str]| program::ask(&[&[found.path()], more, arguments].concat());
            let output = match ask(&[]) {
                // Block lists make sets that are too long, or too slow, to print.
                Err(why) if name == "nft" => {
                    self.gaps.push(format!("the elements of sets are left out: {why}"));
                    ask(&["--terse"])
                }
                output => output,
            }?;
            output.checked().map(String::from)
        });
        match &listing {
            Ok(_) => self.sources.push(name),
            Err(why) => self.gaps.push(text::excerpt(why, 200)),
        }
        listing.ok()
    }
}
