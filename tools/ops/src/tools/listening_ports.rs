//! Who listens where.

use super::{ROOM, fail, fit, omitted, unseen_processes};
use crate::host::accounts::Accounts;
use crate::host::processes::Proc;
use crate::host::{self, sockets};
use crate::text;
use crate::top::Top;
use mcplet::{Result, Schema, tool};

const MAX_ROWS: usize = 100;

#[derive(Schema)]
pub struct Ports {
    host: String,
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
    queue: u64,
    user: String,
    /// The lowest pid that holds the socket.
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
    .map_err(|error| fail(format!("cannot read /proc/net: {error}")))?;

    let total = lowest.offered;
    let sockets = lowest.into_items();
    let listeners = sockets.iter().map(|socket| Listener {
        protocol: socket.protocol,
        address: socket.address.to_string(),
        port: socket.port,
        loopback_only: socket.address.is_loopback(),
        queue: socket.queue,
        user: accounts.name(socket.uid),
        pid: None,
        program: None,
    });
    let mut listeners: Vec<Listener> = listeners.collect();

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
            if let Some(listener) = index.map(|index| &mut listeners[index])
                && listener.pid.is_none()
            {
                (listener.pid, listener.program) = (Some(pid), Some(proc.name(pid)));
                ownerless -= 1;
            }
            ownerless > 0
        });
        denied += u64::from(!allowed);
    }
    fit(&mut listeners, ROOM);
    Ok(Ports {
        host: host::name(),
        omitted: omitted(total, listeners.len()),
        listeners,
        note: (ownerless > 0).then(|| unseen_processes(denied)).flatten(),
    })
}
