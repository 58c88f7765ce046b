//! Who is connected to whom, in groups: a busy host has too many connections to list.

use super::rows::{ROOM, fit, nonzero};
use super::{fail, given_number, unreadable_sockets, unseen_processes};
use crate::host::processes::Proc;
use crate::host::sockets::{self, Holders, Socket};
use crate::host::{self, cgroup::Owner};
use crate::sort;
use mcplet::{Result, Schema, tool};
use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::net::IpAddr;
use std::ops::ControlFlow;

/// How many connections are kept for grouping, so that memory stays bounded.
const MAX_GROUPED: usize = 60_000;
const MAX_GROUPS: usize = 50;
const MAX_PEERS: usize = 5;

/// So many connections that a peer has closed, and their owner has not, suggest a leak.
pub const MANY_UNCLOSED: u64 = 20;

#[derive(Schema)]
pub struct Connections {
    warnings: Vec<String>,
    host: &'static str,
    total: u64,
    by_state: BTreeMap<String, u64>,
    /// Largest first.
    groups: Vec<Group>,
    omitted: Option<u64>,
    note: Option<String>,
}

#[derive(Schema)]
pub struct Group {
    count: u64,
    state: &'static str,
    /// Of incoming connections: the port on which this host listens.
    local_port: Option<u16>,
    /// Of outgoing connections.
    peer_port: Option<u16>,
    /// The addresses with the most connections.
    peers: Vec<Peer>,
    distinct_peers: u64,
    unread_bytes: u64,
    unsent_bytes: u64,
    /// Absent before a connection is accepted, and after its owner has closed it.
    pid: Option<u32>,
    program: Option<String>,
    unit: Option<String>,
    container: Option<String>,
}

#[derive(Schema)]
pub struct Peer {
    address: String,
    count: u64,
}

/// What the connections of a group share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Key {
    pid: Option<u32>,
    /// The local port of an incoming connection, or the peer's port of an outgoing one.
    port: u16,
    incoming: bool,
    state: &'static str,
}

/// TCP connections, grouped by state, port and owning process, with their peers. Many in CLOSE_WAIT:
/// the owner does not close them. SYN_SENT: the peer does not answer.
#[tool(read_only, closed_world)]
pub fn connections(
    /// Only those with this port at either end.
    port: Option<u16>,
) -> Result<Connections> {
    let port = given_number(port);
    let proc = Proc::open().map_err(fail)?;
    let (mut kept, mut listening, mut by_state) = (Vec::new(), HashSet::new(), BTreeMap::new());
    sockets::each(sockets::OWN, "tcp", &mut |socket| {
        if socket.is_listening() {
            listening.insert(socket.local.port());
        } else if port.is_none_or(|port| [socket.local.port(), socket.peer.port()].contains(&port))
        {
            count(&mut by_state, socket.state);
            if kept.len() < MAX_GROUPED {
                kept.push(socket);
            }
        }
        ControlFlow::Continue(())
    })
    .map_err(unreadable_sockets)?;

    let holders = Holders::find(&proc, &kept);
    let key = |socket: &Socket| {
        let incoming = listening.contains(&socket.local.port());
        let port = if incoming { socket.local.port() } else { socket.peer.port() };
        Key { pid: holders.of(socket), port, incoming, state: socket.state }
    };
    let mut keyed: Vec<_> = kept.iter().map(|socket| (key(socket), socket)).collect();
    sort::by_key(&mut keyed, |(key, socket)| (*key, socket.peer.ip()));
    let mut alike: Vec<_> = keyed.chunk_by(|a, b| a.0 == b.0).collect();
    sort::by_key(&mut alike, |members| Reverse(members.len()));
    let mut groups: Vec<_> = alike.iter().take(MAX_GROUPS).map(|it| describe(&proc, it)).collect();

    let mut warnings: Vec<_> = groups.iter().filter_map(Group::leak).take(5).collect();
    let total = by_state.values().sum();
    if total > MAX_GROUPED as u64 {
        warnings
            .push(format!("the groups hold only the first {MAX_GROUPED}; give a port for fewer"));
    }
    fit(&mut groups, ROOM);
    Ok(Connections {
        warnings,
        host: host::name(),
        total,
        by_state,
        omitted: nonzero(alike.len() - groups.len()),
        groups,
        note: holders.unseen.and_then(unseen_processes),
    })
}

/// Counts one more of `kind`.
pub fn count(counts: &mut BTreeMap<String, u64>, kind: &str) {
    match counts.get_mut(kind) {
        Some(count) => *count += 1,
        None => _ = counts.insert(kind.into(), 1),
    }
}

/// `members` is not empty, and is in the order of the peers' addresses.
fn describe(proc: &Proc, members: &[(Key, &Socket)]) -> Group {
    let Key { pid, port, incoming, state } = members[0].0;
    let by_peer = members.chunk_by(|a, b| a.1.peer.ip() == b.1.peer.ip());
    let mut peers: Vec<(IpAddr, usize)> = by_peer.map(|it| (it[0].1.peer.ip(), it.len())).collect();
    sort::by_key(&mut peers, |&(_, count)| Reverse(count));
    let peer = |(address, count): &(IpAddr, usize)| Peer {
        address: address.to_string(),
        count: *count as u64,
    };
    let Owner { unit, container } = pid.map(Owner::of).unwrap_or_default();
    Group {
        count: members.len() as u64,
        state,
        local_port: incoming.then_some(port),
        peer_port: (!incoming).then_some(port),
        peers: peers.iter().take(MAX_PEERS).map(peer).collect(),
        distinct_peers: peers.len() as u64,
        unread_bytes: members.iter().map(|(_, socket)| u64::from(socket.unread)).sum(),
        unsent_bytes: members.iter().map(|(_, socket)| u64::from(socket.unsent)).sum(),
        pid,
        program: pid.map(|pid| proc.name(pid)),
        unit,
        container,
    }
}

impl Group {
    fn leak(&self) -> Option<String> {
        let (pid, program, count) = (self.pid?, self.program.as_ref()?, self.count);
        (self.state == "CLOSE_WAIT" && count >= MANY_UNCLOSED).then(|| {
            format!("{program} (pid {pid}) has not closed {count} connections that their peers closed; see inspect_process")
        })
    }
}
