//! The DNS resolvers that this host is set up to use.

use super::{files, network};
use std::net::{IpAddr, SocketAddr, SocketAddrV6};
use std::{fs, io};

pub const RESOLV_CONF: &str = "/etc/resolv.conf";

/// Where systemd-resolved, OpenWrt, resolvconf and NetworkManager list what a local resolver
/// forwards to, in the format of resolv.conf.
const FORWARDER_LISTS: [&str; 5] = [
    "/run/systemd/resolve/resolv.conf",
    "/tmp/resolv.conf.d/resolv.conf.auto",
    "/run/dnsmasq/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
    "/etc/resolv.dnsmasq",
];

/// What a resolv.conf says.
#[derive(Debug, Default, PartialEq)]
pub struct ResolvConf {
    /// As written.
    pub servers: Vec<String>,
    /// The domains that complete a short name.
    pub search: Vec<String>,
}

impl ResolvConf {
    pub fn read() -> io::Result<Self> {
        Ok(Self::parse(&crate::text::lossy(&fs::read(RESOLV_CONF)?)))
    }

    fn parse(content: &str) -> Self {
        let mut conf = Self::default();
        for line in content.lines() {
            let words = line.split(['#', ';']).next().unwrap_or("").split_ascii_whitespace();
            let mut words = words.map(String::from);
            match words.next().as_deref() {
                Some("nameserver") => conf.servers.extend(words.next()),
                Some("search" | "domain") => conf.search = words.collect(),
                _ => {}
            }
        }
        conf
    }
}

/// The servers that a local resolver is set to forward to, each as written and with its file.
pub fn forwarders() -> Vec<(String, String)> {
    let mut found = Vec::new();
    for path in FORWARDER_LISTS.into_iter().filter(|path| is_roots(path)) {
        let servers = ResolvConf::parse(&files::text(path)).servers;
        found.extend(servers.into_iter().map(|server| (server, path.into())));
    }
    let names = files::entries("/etc/dnsmasq.d").unwrap_or_default();
    let extra = names.iter().map(|name| format!("/etc/dnsmasq.d/{name}"));
    for path in std::iter::once("/etc/dnsmasq.conf".into()).chain(extra) {
        let content = files::text(&path);
        found.extend(dnsmasq_servers(&content).map(|server| (server.into(), path.clone())));
    }
    found
}

/// Anyone may make a file in /tmp, and so would choose where lookups are sent.
fn is_roots(path: &str) -> bool {
    use std::os::unix::fs::MetadataExt;
    fs::symlink_metadata(path)
        .is_ok_and(|file| file.is_file() && (file.uid() == 0 || !path.starts_with("/tmp/")))
}

/// dnsmasq's `server=ADDRESS#PORT@SOURCE` lines, less those that serve only some domains.
fn dnsmasq_servers(content: &str) -> impl Iterator<Item = &str> {
    content.lines().filter_map(|line| {
        let (key, value) = line.split_once('=')?;
        let server = value.split_ascii_whitespace().next()?.split('@').next()?;
        (key.trim_ascii() == "server" && !server.starts_with('/')).then_some(server)
    })
}

/// A server's socket address, from `ADDRESS`, `ADDRESS%INTERFACE` or dnsmasq's `ADDRESS#PORT`.
pub fn address(written: &str) -> Option<SocketAddr> {
    let (host, port) = written.split_once('#').unwrap_or((written, "53"));
    let port = port.parse().ok()?;
    let Some((ip, zone)) = host.split_once('%') else {
        return Some(SocketAddr::new(host.parse().ok()?, port));
    };
    let by_name = || Some(network::links().ok()?.iter().find(|link| link.name == zone)?.index);
    let index = zone.parse().ok().or_else(by_name)?;
    Some(SocketAddrV6::new(ip.parse().ok()?, port, 0, index).into())
}

/// The addresses that /etc/hosts gives for `name`. Programs use these without asking a resolver.
pub fn in_hosts_file(name: &str) -> Vec<IpAddr> {
    let hosts = files::text("/etc/hosts");
    let address = |line: &str| {
        let mut words = line.split('#').next()?.split_ascii_whitespace();
        let address = words.next()?.parse().ok()?;
        words.any(|known| known.eq_ignore_ascii_case(name)).then_some(address)
    };
    hosts.lines().filter_map(address).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn comments_and_carriage_returns_are_not_part_of_a_server() {
        let conf = ResolvConf::parse(
            "#nameserver 192.0.2.1\r\nnameserver\t192.0.2.2# isp\r\ndomain a\nsearch b c ;d\nnameserver",
        );
        assert_eq!(conf.servers, ["192.0.2.2"]);
        assert_eq!(conf.search, ["b", "c"]);
    }

    #[test]
    fn dnsmasqs_general_servers_are_found_with_their_ports() {
        let content = "#server=192.0.2.1\nserver=/lan/192.0.2.2\nserver = 192.0.2.3#5353@eth0 # isp\n\
                       server=fe80::1%2";
        let found: Vec<_> =
            dnsmasq_servers(content).map(|it| address(it).unwrap().to_string()).collect();
        assert_eq!(found, ["192.0.2.3:5353", "[fe80::1%2]:53"]);
    }
}
