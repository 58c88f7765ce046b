//! Which hosts a check may reach, and connecting to one. A name is checked before it is resolved,
//! it is resolved once, and the connection goes to an address from that one answer.

use crate::{deadline, host};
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
    pub fn parse(written: &str) -> Result<Self, String> {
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
            return Err("expected a host name or an IP address".into());
        }
        Ok(Self::Name(name.to_ascii_lowercase()))
    }
}

/// `HOST` or `HOST:PORT`, as in `--allow-target` and in a URL.
#[derive(Clone, Debug, PartialEq)]
pub struct Target {
    pub host: Host,
    pub port: Option<u16>,
}

impl Target {
    pub fn parse(written: &str) -> Result<Self, String> {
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

impl std::fmt::Display for Target {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        match &self.host {
            Host::Address(IpAddr::V6(address)) => write!(out, "[{address}]"),
            Host::Address(address) => write!(out, "{address}"),
            Host::Name(name) => out.write_str(name),
        }?;
        self.port.map_or(Ok(()), |port| write!(out, ":{port}"))
    }
}

/// Where a permitted check goes. Only [`permit`] makes one.
#[derive(Debug, PartialEq)]
pub struct Permit(Destination, u16);

#[derive(Debug, PartialEq)]
enum Destination {
    Addresses(Vec<IpAddr>),
    Resolve(String),
}

/// Permits this host and the `allowed` targets. Nothing is sent or resolved.
pub fn permit(allowed: &[Target], host: Host, port: u16) -> Result<Permit, String> {
    let addresses = host::network::addresses().unwrap_or_default();
    let own: Vec<IpAddr> = addresses.iter().map(|address| address.ip).collect();
    decide(allowed, &host::name(), &own, host, port)
}

fn decide(
    allowed: &[Target],
    own_name: &str,
    own: &[IpAddr],
    host: Host,
    port: u16,
) -> Result<Permit, String> {
    let listed = (allowed.iter())
        .any(|target| target.host == host && target.port.is_none_or(|only| only == port));
    let loopback = [Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()];
    let destination = match host {
        // What `listening_ports` shows for a socket that listens everywhere.
        Host::Address(ip) if ip.is_unspecified() => {
            Destination::Addresses(vec![loopback[usize::from(ip.is_ipv6())]])
        }
        Host::Address(ip) if listed || ip.is_loopback() || own.contains(&ip) => {
            Destination::Addresses(vec![ip])
        }
        Host::Name(name) if name == "localhost" => Destination::Addresses(loopback.into()),
        Host::Name(name) if listed => Destination::Resolve(name),
        // DNS could send this host's name anywhere, so it is not asked.
        Host::Name(name) if name.eq_ignore_ascii_case(own_name) => {
            let outward = own.iter().filter(|ip| match ip {
                IpAddr::V4(ip) => !ip.is_loopback(),
                IpAddr::V6(ip) => !ip.is_loopback() && !ip.is_unicast_link_local(),
            });
            Destination::Addresses(loopback.iter().chain(outward).copied().collect())
        }
        host => {
            let port = Some(port);
            let target = Target { host, port };
            return Err(format!(
                "{target} is not this host; to allow it, start mcplet-ops with --allow-target {target}"
            ));
        }
    };
    Ok(Permit(destination, port))
}

/// How an attempt to connect ended.
pub struct Attempt {
    /// Absent if the name did not resolve.
    pub address: Option<SocketAddr>,
    pub stream: Result<TcpStream, Failure>,
}

/// Why there is no connection: a word for the result, and the system's own explanation.
pub struct Failure(pub &'static str, pub String);

impl Permit {
    /// Tries each address in turn until one accepts. If none does, the first one's failure stands.
    pub fn connect(self, until: Instant) -> Attempt {
        let Self(destination, port) = self;
        let left = || until.saturating_duration_since(Instant::now());
        let unresolved = |why| Attempt { address: None, stream: Err(Failure("unresolved", why)) };
        let addresses = match destination {
            Destination::Addresses(addresses) => addresses,
            Destination::Resolve(name) => match resolve(name, left()) {
                Ok(addresses) => addresses,
                Err(error) => return unresolved(error.to_string()),
            },
        };
        let mut first = None;
        for (index, &ip) in addresses.iter().enumerate() {
            let address = SocketAddr::new(ip, port);
            // A silent address must leave time for the next.
            let share = left() / if index + 1 < addresses.len() { 2 } else { 1 };
            let stream = TcpStream::connect_timeout(&address, share.max(Duration::from_millis(1)));
            let attempt = Attempt {
                address: Some(address),
                stream: stream.map_err(|error| {
                    let word = match error.kind() {
                        ErrorKind::ConnectionRefused => "refused",
                        ErrorKind::TimedOut => "timed_out",
                        _ => "unreachable",
                    };
                    Failure(word, error.to_string())
                }),
            };
            if attempt.stream.is_ok() {
                return attempt;
            }
            first.get_or_insert(attempt);
        }
        first.unwrap_or_else(|| unresolved("the name has no address".into()))
    }
}

fn resolve(name: String, limit: Duration) -> std::io::Result<Vec<IpAddr>> {
    deadline::within(&name.clone(), limit, move || {
        let addresses = (name.as_str(), 0).to_socket_addrs()?;
        Ok(addresses.map(|address| address.ip()).collect())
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
    use crate::text;

    fn decision(host: &str, port: u16) -> Result<Destination, String> {
        let allowed = ["DB.test:5432", "192.0.2.9"].map(|target| Target::parse(target).unwrap());
        let own = ["192.0.2.1".parse().unwrap()];
        decide(&allowed, "pi", &own, Host::parse(host)?, port).map(|permit| permit.0)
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
            let expected = expected.split(' ').map(|ip| ip.parse().unwrap()).collect();
            assert_eq!(decision(host, 80), Ok(Destination::Addresses(expected)));
        }
    }

    #[test]
    fn another_host_needs_its_exact_name_and_port_on_the_list() {
        let resolved = Destination::Resolve("db.test".into());
        assert_eq!(decision("db.TEST", 5432), Ok(resolved));
        assert!(decision("192.0.2.9", 22).is_ok());
        for (host, port, option) in [
            ("db.test", 22, "db.test:22"),
            ("x.db.test", 5432, "x.db.test:5432"),
            ("localhost.other.test", 80, "localhost.other.test:80"),
            ("::ffff:192.0.2.2", 80, "192.0.2.2:80"),
            ("2001:db8::1", 80, "[2001:db8::1]:80"),
        ] {
            let refusal = decision(host, port).unwrap_err();
            assert!(refusal.ends_with(&format!("--allow-target {option}")));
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
            for target in text::mutations(sample).filter_map(|text| Target::parse(&text).ok()) {
                assert_eq!(Target::parse(&target.to_string()), Ok(target));
            }
        }
    }
}
