//! Who listens where.

use super::rows::{ROOM, Rows, omitted};
use super::{fail, fail_with, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::processes::Proc;
use crate::host::{self, sockets};
use crate::text;
use crate::top::Top;
use mcplet::{Encoded, Result, Schema, tool};

const MAX_ROWS: usize = 100;

#[derive(Schema)]
pub struct Ports {
    host: &'static str,
    /// TCP, then UDP, by port.
    listeners: Encoded<[Listener<'static>]>,
    omitted: Option<u64>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct Listener<'a> {
    protocol: &'static str,
    address: &'a str,
    port: u16,
    /// Other hosts cannot reach it.
    loopback_only: bool,
    /// Connections not yet accepted (TCP), or bytes not yet read (UDP).
    queue: u64,
    /// Who made the socket; the process may have changed its account since.
    user: &'a str,
    /// The lowest pid seen to hold the socket.
    pid: Option<u32>,
    program: Option<String>,
}

/// Listening TCP and UDP ports with their owners, marking those that only this host can reach. A
/// TCP queue above 0 means that the owner is not accepting connections.
#[tool(read_only, closed_world)]
pub fn listening_ports(
    /// Only this port.
    #[arg(min = 1)]
    port: Option<u16>,
) -> Result<Ports> {
    let proc = Proc::open().map_err(fail)?;
    let accounts = Accounts::read();
    let mut lowest = Top::new(MAX_ROWS);
    sockets::listening(&mut |socket| {
        if port.is_none_or(|port| port == socket.port) {
            let rank = u64::from(socket.protocol == "tcp") << 16 | u64::from(!socket.port);
            lowest.offer(rank, || socket);
        }
    })
    .map_err(|error| fail_with("cannot read /proc/net: ", &error))?;

    let sockets = lowest.items();
    let mut owners = [None; MAX_ROWS];
    let (mut ownerless, mut denied) = (sockets.len(), 0);
    for pid in proc.pids() {
        if ownerless == 0 {
            break;
        }
        let allowed = proc.descriptors(pid, &mut |open| {
            let Some(inode) = open.target.strip_prefix(b"socket:[") else {
                return true;
            };
            let inode = str::from_utf8(inode).ok().and_then(text::number);
            let index = sockets.iter().position(|socket| Some(socket.inode) == inode);
            if let Some(owner @ None) = index.map(|index| &mut owners[index]) {
                *owner = Some(pid);
                ownerless -= 1;
            }
            ownerless > 0
        });
        denied += u64::from(!allowed);
    }
    let mut rows = Rows::new(MAX_ROWS);
    for (socket, &pid) in sockets.iter().zip(&owners) {
        let row = Listener {
            protocol: socket.protocol,
            address: &format!("{}", socket.address),
            port: socket.port,
            loopback_only: socket.address.is_loopback(),
            queue: socket.queue,
            user: &accounts.name(socket.uid),
            pid,
            program: pid.map(|pid| proc.name(pid)),
        };
        rows.offer(0, &row);
    }
    Ok(Ports {
        host: host::name(),
        listeners: rows.list(ROOM),
        omitted: omitted(lowest.offered, rows.shown),
        note: (ownerless > 0 || denied > 0).then(|| unseen_processes(denied)).flatten(),
    })
}
