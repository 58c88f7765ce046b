//! The options of the HTTP transport, and binding its address.

use std::io::{self, ErrorKind};
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};

use super::arguments::{flag, value, values};
use super::failure::Failure;
use super::secret;
use crate::error::Result;
use crate::http::socket::connection_room;
use crate::instance::{Instance, Setup};
use crate::limits::Limit;
use crate::stderr::report;
use crate::sys;

/// How many ports are tried for `--http 0`, which needs one that is free on both loopbacks.
const ATTEMPTS: usize = 16;

pub(super) struct Address {
    first: SocketAddr,
    /// A client's `localhost` may be either loopback.
    has_both_loopbacks: bool,
}

/// Addresses are literals, since a resolver would add 28 KiB to a static binary.
fn read_address(text: &str) -> Option<Address> {
    match text.strip_prefix("localhost:").unwrap_or(text).parse::<u16>() {
        Ok(port) => {
            Some(Address { first: (Ipv4Addr::LOCALHOST, port).into(), has_both_loopbacks: true })
        }
        Err(_) => Some(Address { first: text.parse().ok()?, has_both_loopbacks: false }),
    }
}

/// Applies the options to `setup`, and returns the address if `--http` is among them.
pub(super) fn read(setup: &mut Setup) -> Result<Option<Address>> {
    let address = value(&mut setup.args, "--http")?;
    let before = setup.args.clone().finish().len();
    for host in values(&mut setup.args, "--allow-host")? {
        setup.allow_host(host);
    }
    for origin in values(&mut setup.args, "--allow-origin")? {
        setup.allow_origin(origin);
    }
    if let Some(count) = value(&mut setup.args, "--threads")? {
        setup.threads(count.parse().unwrap_or(0));
    }
    if flag(&mut setup.args, "--behind-auth-proxy") {
        setup.behind_auth_proxy();
    }
    #[cfg(feature = "oauth")]
    if let Some(oauth) = super::oauth::read(&mut setup.args)? {
        setup.oauth(oauth);
    }
    if flag(&mut setup.args, "--allow-local-accounts") {
        setup.allow_local_accounts();
    }
    let Some(text) = address else {
        let any = setup.args.clone().finish().len() < before;
        return if any {
            Err("an option for HTTP was given without --http ADDR".into())
        } else {
            Ok(None)
        };
    };
    if let Some(token) = secret::read("MCP_AUTH_TOKEN")? {
        setup.token(token);
    }
    let hint = "give a port, or an IP address and a port such as 127.0.0.1:8000";
    Ok(Some(read_address(&text).ok_or(format!("--http {text}: {hint}"))?))
}

/// Another program on the same port of ::1 would get this server's clients, so that is an error. A
/// host without IPv6 is not.
fn bind(address: &Address) -> Result<Vec<TcpListener>, (SocketAddr, io::Error)> {
    let mut attempts = if address.first.port() == 0 { ATTEMPTS } else { 1 };
    loop {
        let first = TcpListener::bind(address.first)
            .and_then(|first| Ok((first.local_addr()?.port(), first)));
        let (port, first) = first.map_err(|error| (address.first, error))?;
        let second = SocketAddr::from((Ipv6Addr::LOCALHOST, port));
        attempts -= 1;
        match address.has_both_loopbacks.then(|| TcpListener::bind(second)) {
            Some(Err(error)) if error.kind() == ErrorKind::AddrInUse && attempts == 0 => {
                return Err((second, error));
            }
            Some(Err(error)) if error.kind() == ErrorKind::AddrInUse => {}
            second => return Ok([first].into_iter().chain(second.and_then(Result::ok)).collect()),
        }
    }
}

/// Starts the instance, and tunes the process for it.
pub(super) fn serve(
    mut setup: Setup,
    address: &Address,
    path: Option<String>,
) -> Result<Instance, Failure> {
    let listeners = bind(address).map_err(|(address, error)| {
        Failure::Failed(format!("cannot listen on {address}: {error}").into())
    })?;
    let bound = listeners[0].local_addr()?;
    let wanted = setup.settings.limits.get(Limit::Connections);
    let room = connection_room(wanted, true);
    sys::return_large_blocks();
    if let Some(path) = &path {
        setup.path(path);
    }
    let instance = setup.serve_listeners(listeners, true)?;
    report(format!("listening on http://{bound}{}", path.as_deref().unwrap_or("/mcp")));
    if room < wanted {
        report(format!("the limit on descriptors (ulimit -n) leaves room for {room} connections"));
    }
    Ok(instance)
}
