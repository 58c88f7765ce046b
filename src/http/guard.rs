//! Host and Origin checks, which keep web pages and unannounced proxies away from the server.
//! <https://modelcontextprotocol.io/specification/2026-07-28/basic/transports/streamable-http#security-&-endpoint>

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use super::head::{is, split};
use super::response::Rejection;
use crate::error::Result;
use crate::text::excerpt;

pub(crate) struct Guard {
    loopback_only: bool,
    /// Lower case. One without a port allows every port.
    hosts: Vec<String>,
    /// As browsers spell them: lower case, with no path and no default port.
    origins: Vec<String>,
}

/// The name in `name` or `name:port`, without a closing dot, if the port is a number.
pub(super) fn host_name(authority: &[u8]) -> Option<&[u8]> {
    let digits = authority.iter().rev().take_while(|byte| byte.is_ascii_digit()).count();
    let name = authority[..authority.len() - digits].strip_suffix(b":").unwrap_or(authority);
    let sound = match name {
        [b'[', .., b']'] => address(name).is_some(),
        _ => name
            .iter()
            .all(|byte| byte.is_ascii_alphanumeric() || matches!(byte, b'.' | b'-' | b'_')),
    };
    Some(name.strip_suffix(b".").unwrap_or(name)).filter(|name| sound && !name.is_empty())
}

fn address(name: &[u8]) -> Option<IpAddr> {
    match name {
        [b'[', inner @ .., b']'] => {
            str::from_utf8(inner).ok()?.parse::<Ipv6Addr>().ok().map(IpAddr::V6)
        }
        _ => str::from_utf8(name).ok()?.parse::<Ipv4Addr>().ok().map(IpAddr::V4),
    }
}

pub(super) fn is_loopback(name: &[u8]) -> bool {
    is(name, "localhost")
        || name == b"127.0.0.1"
        || address(name).is_some_and(|ip| ip.to_canonical().is_loopback())
}

/// The scheme and the host name of an origin.
fn origin_parts(origin: &[u8]) -> Option<(&[u8], &[u8])> {
    let (scheme, rest) = split(origin, b':');
    Some((scheme, host_name(rest.strip_prefix(b"//")?)?)).filter(|_| !scheme.is_empty())
}

#[cold]
fn forbidden(header: &str, value: &[u8], option: &str) -> Rejection {
    let value = String::from_utf8_lossy(value);
    Rejection::new(
        403,
        format!(
            "the {header} `{}` is not allowed; start the server with {option}",
            excerpt(&value)
        ),
    )
}

impl Guard {
    pub fn new(
        loopback_only: bool,
        mut hosts: Vec<String>,
        mut origins: Vec<String>,
    ) -> Result<Guard> {
        for host in &mut hosts {
            host.make_ascii_lowercase();
            if host_name(host.as_bytes()).is_none() {
                return Err(format!("--allow-host {host}: give one name, such as mcp.example.com or mcp.example.com:8443").into());
            }
        }
        for origin in &mut origins {
            origin.make_ascii_lowercase();
            let bare = origin.strip_suffix("/").unwrap_or(origin);
            let default_port = if bare.starts_with("https:") { ":443" } else { ":80" };
            *origin = bare.strip_suffix(default_port).unwrap_or(bare).into();
            if origin_parts(origin.as_bytes()).is_none() {
                return Err(format!("--allow-origin {origin}: give a scheme and a host, such as https://app.example.com").into());
            }
        }
        Ok(Guard { loopback_only, hosts, origins })
    }

    /// The option that opens the server to other machines, if one does.
    pub fn exposure(&self) -> Option<&'static str> {
        let is_foreign = |host: &String| !host_name(host.as_bytes()).is_some_and(is_loopback);
        if self.loopback_only {
            self.hosts.iter().any(is_foreign).then_some("--allow-host means a proxy, which")
        } else {
            Some("--http with an address that is not loopback")
        }
    }

    /// An address cannot be rebound as a name can, so a server on the network answers to any.
    pub(super) fn check_host(&self, host: &[u8]) -> Result<(), Rejection> {
        let allowed = host_name(host).is_some_and(|name| {
            let listed = |allowed: &String| {
                is(host, allowed) || is(name, allowed.strip_suffix(".").unwrap_or(allowed))
            };
            is_loopback(name)
                || self.hosts.iter().any(listed)
                || (!self.loopback_only && address(name).is_some())
        });
        if allowed { Ok(()) } else { Err(forbidden("Host", host, "--allow-host")) }
    }

    /// Returns the origin if it is listed, and so gets CORS headers. A loopback origin that is not
    /// listed is served but fails a `preflight`, so no page on another local port can call.
    pub(super) fn check_origin(
        &self,
        origin: &[u8],
        preflight: bool,
    ) -> Result<Option<&str>, Rejection> {
        if let Some(listed) = self.origins.iter().find(|listed| is(origin, listed)) {
            return Ok(Some(listed));
        }
        let local = origin_parts(origin).is_some_and(|(scheme, name)| {
            (is(scheme, "http") || is(scheme, "https")) && is_loopback(name)
        });
        if local && !preflight {
            Ok(None)
        } else {
            Err(forbidden("Origin", origin, "--allow-origin"))
        }
    }
}
