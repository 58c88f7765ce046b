//! Which hosts a check may reach, and connecting to one. A name is checked before it is resolved,
//! it is resolved once, and the connection goes to an address from that one answer.

use crate::deadline;
use crate::host::{self, network};
use std::fmt::Display;
use std::io::ErrorKind;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, ToSocketAddrs};
use std::time::{Duration, Instant};

/// A host as a user wrote it, in the one spelling by which hosts are compared.
#[derive(Clone, Debug, PartialEq)]
pub enum Host {
    Address(IpAddr),
    Name(String),
}

impl Host {
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        let bracketed = written.strip_prefix('[').and_then(|v6| v6.strip_suffix(']'));
        if let Ok(address) = bracketed.unwrap_or(written).parse::<IpAddr>() {
            return Ok(Self::Address(address.to_canonical()));
        }
        let name = written.strip_suffix('.').unwrap_or(written);
        let allowed = |byte: u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_');
        let is_label = |label: &str| {
            !label.is_empty() && !label.starts_with('-') && label.bytes().all(allowed)
        };
        // A resolver would read `10.1` as an address, and not the one that was meant.
        let numeric = name.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.'));
        if name.len() > 253 || numeric || !name.split('.').all(is_label) {
            return Err("expected a host name or an IP address");
        }
        Ok(Self::Name(name.to_ascii_lowercase()))
    }
}

impl Display for Host {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self {
            Self::Address(address) => address.fmt(out),
            Self::Name(name) => out.write_str(name),
        }
    }
}

/// `HOST` or `HOST:PORT`, as in `--allow-target` and in a URL.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: Option<u16>,
}

impl Target {
    pub fn parse(written: &str) -> Result<Self, &'static str> {
        if written.contains("://") {
            return Err("expected HOST or HOST:PORT, not a URL");
        }
        let (host, port) = match written.rsplit_once(':') {
            Some((host, port)) if host.ends_with(']') || !host.contains(':') => {
                let port = port.parse().ok().filter(|&port| port != 0);
                (host, Some(port.ok_or("expected a port from 1 to 65535")?))
            }
            _ => (written, None),
        };
        Host::parse(host).map(|host| Self { host, port })
    }
}

impl Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.host {
            Host::Address(IpAddr::V6(address)) => write!(out, "[{address}]"),
            host => host.fmt(out),
        }?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

/// Where a permitted check goes. Only [`permit`] makes one.
#[derive(Debug, PartialEq)]
pub struct Permit {
    addresses: Vec<IpAddr>,
    /// A name on the list, which stands in for the addresses.
    resolve: Option<String>,
    port: u16,
}

/// Permits this host and the `allowed` targets, for a `target` with a port. Nothing is sent or resolved.
pub fn permit(allowed: &[Target], target: &Target) -> Option<Permit> {
    // Without the list, loopback is still this host.
    let addresses = network::addresses().unwrap_or_default();
    let own: Vec<_> = addresses.iter().map(|address| address.ip).collect();
    decide(allowed, host::name(), &own, target)
}

fn decide(allowed: &[Target], own_name: &str, own: &[IpAddr], target: &Target) -> Option<Permit> {
    let listed = (allowed.iter())
        .any(|it| it.host == target.host && (it.port.is_none() || it.port == target.port));
    let loopback = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let (mut addresses, mut resolve) = (Vec::new(), None);
    match &target.host {
        // What `listening_ports` shows for a socket that listens everywhere.
        Host::Address(ip) if ip.is_unspecified() => {
            addresses.push(loopback[usize::from(ip.is_ipv6())]);
        }
        Host::Address(ip) if listed || ip.is_loopback() || own.contains(ip) => addresses.push(*ip),
        Host::Name(name) if name == "localhost" => addresses.extend_from_slice(&loopback),
        Host::Name(name) if listed => resolve = Some(name.clone()),
        // DNS could send this host's name anywhere, so it is not asked.
        Host::Name(name) if name.eq_ignore_ascii_case(own_name) => {
            addresses.extend_from_slice(&loopback);
            for &ip in own {
                if !ip.is_loopback() && !matches!(ip, IpAddr::V6(ip) if ip.is_unicast_link_local())
                {
                    addresses.push(ip);
                }
            }
        }
        _ => return None,
    }
    Some(Permit { addresses, resolve, port: target.port.unwrap_or(0) })
}

/// Why there is no connection: a word for the result, and the system's own explanation.
#[derive(Debug, PartialEq)]
pub struct Failure(pub &'static str, pub String);

impl Failure {
    pub fn new(word: &'static str, why: &dyn Display) -> Self {
        Self(word, why.to_string())
    }
}

impl Permit {
    /// Tries each address in turn until one accepts. If none does, the first one's failure stands.
    /// `reached` is set to the address that the outcome is about.
    pub fn connect(
        self,
        until: Instant,
        reached: &mut Option<SocketAddr>,
    ) -> Result<TcpStream, Failure> {
        let left = || until.saturating_duration_since(Instant::now());
        let addresses = match self.resolve {
            Some(name) => resolve(&name, left()).map_err(|why| Failure::new("unresolved", &why))?,
            None => self.addresses,
        };
        let mut first = None;
        for (index, &ip) in addresses.iter().enumerate() {
            let address = SocketAddr::new(ip, self.port);
            // A silent address must leave time for the next.
            let share = left() / if index + 1 < addresses.len() { 2 } else { 1 };
            let stream = TcpStream::connect_timeout(&address, share.max(Duration::from_millis(1)));
            if index == 0 || stream.is_ok() {
                *reached = Some(address);
            }
            match stream {
                Ok(stream) => return Ok(stream),
                Err(error) => first = first.or(Some(error)),
            }
        }
        let Some(error) = first else {
            return Err(Failure::new("unresolved", &"the name has no address"));
        };
        let word = match error.kind() {
            ErrorKind::ConnectionRefused => "refused",
            ErrorKind::TimedOut => "timed_out",
            _ => "unreachable",
        };
        let way = reached.filter(|_| word != "refused").and_then(way_out).unwrap_or_default();
        Err(Failure(word, format!("{error}{way}")))
    }
}

/// Where packets for `address` leave from, which shows a route that a bridge or a VPN has taken.
fn way_out(address: SocketAddr) -> Option<String> {
    let socket = network::udp_socket_to(address).ok()?;
    let source = socket.local_addr().ok().filter(|source| !source.ip().is_loopback())?.ip();
    let own = network::addresses().ok()?.into_iter().find(|own| own.ip == source)?;
    let link = network::links().ok()?.into_iter().find(|link| link.index == own.link)?;
    Some(format!("; sent from {source}/{} of {}", own.prefix, link.name))
}

fn resolve(name: &str, limit: Duration) -> std::io::Result<Vec<IpAddr>> {
    let owned = name.to_owned();
    deadline::within(name, limit, move || {
        Ok((owned.as_str(), 0).to_socket_addrs()?.map(|address| address.ip()).collect())
    })
}

/// Milliseconds since `start`, to a tenth.
pub fn milliseconds(start: Instant) -> f64 {
    (start.elapsed().as_micros() as u64 / 100) as f64 / 10.0
}

#[cfg(test)]
mod tests {
    //! Decisions only: nothing here resolves a name or opens a connection.

    use super::*;

    fn decision(host: &str, port: u16) -> Result<String, String> {
        let allowed = ["DB.test:5432", "192.0.2.9"].map(|target| Target::parse(target).unwrap());
        let own = ["192.0.2.1".parse().unwrap()];
        let target = Target { host: Host::parse(host)?, port: Some(port) };
        let permit = decide(&allowed, "pi", &own, &target).ok_or(target.to_string())?;
        let addresses = permit.addresses.iter().map(IpAddr::to_string);
        let name = permit.resolve.map(|name| format!("resolve {name}"));
        Ok(addresses.chain(name).collect::<Vec<_>>().join(" "))
    }

    #[test]
    fn this_host_is_permitted_without_asking_a_resolver() {
        for (host, expected) in [
            ("LocalHost.", "127.0.0.1 ::1"),
            ("PI", "127.0.0.1 ::1 192.0.2.1"),
            ("0.0.0.0", "127.0.0.1"),
            ("[::]", "::1"),
            ("::ffff:127.0.0.2", "127.0.0.2"),
            ("192.0.2.1", "192.0.2.1"),
        ] {
            assert_eq!(decision(host, 80).unwrap(), expected);
        }
    }

    #[test]
    fn another_host_needs_its_exact_name_and_port_on_the_list() {
        assert_eq!(decision("db.TEST", 5432).unwrap(), "resolve db.test");
        assert!(decision("192.0.2.9", 22).is_ok());
        for (host, port, option) in [
            ("db.test", 22, "db.test:22"),
            ("x.db.test", 5432, "x.db.test:5432"),
            ("localhost.other.test", 80, "localhost.other.test:80"),
            ("::ffff:192.0.2.2", 80, "192.0.2.2:80"),
            ("2001:db8::1", 80, "[2001:db8::1]:80"),
        ] {
            assert_eq!(decision(host, port), Err(option.into()));
        }
    }

    #[test]
    fn patterns_ranges_and_urls_are_not_targets() {
        for bad in "* *.test 192.0.2.0/24 http://a.test a:0 a:70000 a: :80 -a a..b 127.1 8080 [a]"
            .split(' ')
        {
            assert!(Target::parse(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_target_reads_back_as_itself() {
        for sample in ["db.test:5432", "[2001:db8::1]:80", "192.0.2.1"] {
            for target in
                crate::text::mutations(sample).filter_map(|text| Target::parse(&text).ok())
            {
                assert_eq!(Target::parse(&target.to_string()), Ok(target));
            }
        }
    }
}
