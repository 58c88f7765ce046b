//! Who listens where.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, given_number, unreadable_sockets, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::cgroup::Owner;
use crate::host::processes::Proc;
use crate::host::sockets::Holders;
use crate::host::{self, sockets};
use crate::sort;
use mcplet::{Result, Schema, tool};

const MAX_ROWS: usize = 100;

#[derive(Schema)]
pub struct Ports {
    host: &'static str,
    /// TCP, then UDP, by port.
    listeners: Vec<Listener>,
    omitted: Option<u64>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct Listener {
    protocol: &'static str,
    address: String,
    port: u16,
    /// Other hosts cannot reach it.
    loopback_only: bool,
    /// Connections not yet accepted (TCP), or bytes not yet read (UDP).
    queue: u32,
    /// Who made the socket; the process may have changed its account since.
    user: String,
    /// The lowest pid seen to hold the socket.
    pid: Option<u32>,
    program: Option<String>,
    unit: Option<String>,
    container: Option<String>,
}

/// Listening TCP and UDP ports with their owners, marking those that only this host can reach. A
/// TCP queue above 0 means that the owner is not accepting connections. inspect_process shows Unix sockets.
#[tool(read_only, closed_world)]
pub fn listening_ports(
    /// Only this port.
    port: Option<u16>,
) -> Result<Ports> {
    let proc = Proc::open().map_err(fail)?;
    let mut found = Vec::new();
    for protocol in ["tcp", "udp"] {
        found.extend(sockets::listening(protocol).map_err(unreadable_sockets)?);
    }
    found.retain(|socket| given_number(port).is_none_or(|port| port == socket.local.port()));
    sort::by_key(&mut found, |socket| (socket.protocol != "tcp", socket.local.port()));
    let total = found.len();
    found.truncate(MAX_ROWS);

    let (holders, accounts) = (Holders::find(&proc, &found), Accounts::read());
    let describe = |socket: &sockets::Socket| {
        let pid = holders.of(socket);
        let Owner { unit, container } = pid.map(Owner::of).unwrap_or_default();
        Listener {
            protocol: socket.protocol,
            address: socket.local.ip().to_string(),
            port: socket.local.port(),
            loopback_only: socket.local.ip().is_loopback(),
            queue: socket.unread,
            user: accounts.name(socket.uid),
            pid,
            program: pid.map(|pid| proc.name(pid)),
            unit,
            container,
        }
    };
    let mut listeners = found.iter().map(describe).collect();
    fit(&mut listeners, ROOM);
    let note = match total {
        0 => Some("A port that the firewall forwards to a container has no listener here.".into()),
        _ => holders.unseen.and_then(unseen_processes),
    };
    Ok(Ports { host: host::name(), omitted: nonzero(total - listeners.len()), listeners, note })
}
