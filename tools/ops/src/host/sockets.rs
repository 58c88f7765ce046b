//! TCP and UDP sockets from /proc/net, which every kernel has; routers often lack the netlink
//! interface that `ss` prefers. Only TCP's listeners are asked of netlink first.

use super::netlink::{self, Table, bytes_at};
use super::processes::Proc;
use rustix::net::netlink::SOCK_DIAG;
use std::collections::HashMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind};
use std::net::{IpAddr, SocketAddr};
use std::ops::ControlFlow;

/// The directory of tables for this process's own network namespace.
pub const OWN: &str = "/proc/net";

/// TCP's states as `netstat` names them, in the order of the kernel's numbers, from 1.
const STATES: [&str; 11] = [
    "ESTABLISHED",
    "SYN_SENT",
    "SYN_RECV",
    "FIN_WAIT1",
    "FIN_WAIT2",
    "TIME_WAIT",
    "CLOSE",
    "CLOSE_WAIT",
    "LAST_ACK",
    "LISTEN",
    "CLOSING",
];

/// sock_diag(7)'s `SOCK_DIAG_BY_FAMILY`, whose rows start with an `inet_diag_msg`.
const SOCKETS: Table = Table { protocol: Some(SOCK_DIAG), kind: 20, size: 72 };
const TCP_LISTEN: u32 = 10;

#[derive(Debug, PartialEq)]
pub struct Socket {
    pub protocol: &'static str,
    pub state: &'static str,
    pub local: SocketAddr,
    pub peer: SocketAddr,
    /// Bytes that the peer has not acknowledged.
    pub unsent: u32,
    /// Bytes that wait to be read or, for a TCP listener, connections that wait to be accepted.
    pub unread: u32,
    pub uid: u32,
    /// 0 if no process holds it: it is not yet accepted, or already closed.
    pub inode: u64,
}

impl Socket {
    /// A UDP socket with no fixed peer counts too.
    pub fn is_listening(&self) -> bool {
        self.state == if self.protocol == "tcp" { "LISTEN" } else { "CLOSE" }
    }

    fn parse(protocol: &'static str, line: &str) -> Option<Self> {
        let mut words = line.split_ascii_whitespace();
        let (local, peer) = (endpoint(words.nth(1)?)?, endpoint(words.next()?)?);
        let state = STATES.get((hex(words.next()?)? as usize).checked_sub(1)?)?;
        let (unsent, unread) = words.next()?.split_once(':')?;
        Some(Self {
            protocol,
            state,
            local,
            peer,
            unsent: hex(unsent)?,
            unread: hex(unread)?,
            uid: words.nth(2)?.parse().ok()?,
            inode: words.nth(1)?.parse().ok()?,
        })
    }
}

fn hex(digits: &str) -> Option<u32> {
    u32::from_str_radix(digits, 16).ok()
}

/// The kernel prints an address as 32-bit words in the processor's byte order, and a port as a number.
fn endpoint(field: &str) -> Option<SocketAddr> {
    let (digits, port) = field.split_once(':')?;
    let word = |index: usize| Some(hex(digits.get(index * 8..index * 8 + 8)?)?.to_ne_bytes());
    let address = if digits.len() == 8 {
        IpAddr::from(word(0)?)
    } else {
        let words = [word(0)?, word(1)?, word(2)?, word(3)?];
        IpAddr::from(<[u8; 16]>::try_from(words.as_flattened()).ok()?)
    };
    Some(SocketAddr::new(address.to_canonical(), hex(port)?.try_into().ok()?))
}

/// Shows `visit` the IPv4 and then the IPv6 sockets of `protocol`, from the tables in `directory`.
/// A break skips the rest of that family.
pub fn each(
    directory: &str,
    protocol: &'static str,
    visit: &mut dyn FnMut(Socket) -> ControlFlow<()>,
) -> io::Result<()> {
    for family in ["", "6"] {
        let mut table = match File::open(format!("{directory}/{protocol}{family}")) {
            // The kernel has no IPv6.
            Err(error) if family == "6" && error.kind() == ErrorKind::NotFound => continue,
            table => BufReader::new(table?),
        };
        let mut line = String::new();
        while table.read_line(&mut line)? > 0 {
            if Socket::parse(protocol, &line).is_some_and(|socket| visit(socket).is_break()) {
                break;
            }
            line.clear();
        }
    }
    Ok(())
}

/// The listening sockets of `protocol` in this network namespace.
pub fn listening(protocol: &'static str) -> io::Result<Vec<Socket>> {
    // Even with no connection, /proc/net/tcp costs a walk through every bucket of their hash table.
    if protocol == "tcp"
        && let Ok(listeners) = tcp_listeners_from_netlink()
    {
        return Ok(listeners);
    }
    listeners_from_proc(protocol)
}

fn tcp_listeners_from_netlink() -> io::Result<Vec<Socket>> {
    let mut listeners = Vec::new();
    for family in [libc::AF_INET, libc::AF_INET6] {
        // An `inet_diag_req_v2`.
        let mut filter = [0; 56];
        filter[..2].copy_from_slice(&[family as u8, libc::IPPROTO_TCP as u8]);
        filter[4..8].copy_from_slice(&(1_u32 << TCP_LISTEN).to_ne_bytes());
        netlink::dump(SOCKETS, &filter, &mut |row| listeners.extend(tcp_listener(row.header)))?;
    }
    Ok(listeners)
}

fn tcp_listener(message: &[u8]) -> Option<Socket> {
    let number = |offset| bytes_at(message, offset).map(u32::from_ne_bytes);
    let endpoint = |address, port| {
        let address = match message[0].into() {
            libc::AF_INET => IpAddr::from(bytes_at::<4>(message, address)?),
            _ => IpAddr::from(bytes_at::<16>(message, address)?),
        };
        Some(SocketAddr::new(address.to_canonical(), u16::from_be_bytes(bytes_at(message, port)?)))
    };
    Some(Socket {
        protocol: "tcp",
        state: "LISTEN",
        local: endpoint(8, 4)?,
        peer: endpoint(24, 6)?,
        unsent: 0,
        unread: number(56)?,
        uid: number(64)?,
        inode: number(68)?.into(),
    })
}

fn listeners_from_proc(protocol: &'static str) -> io::Result<Vec<Socket>> {
    let mut listeners = Vec::new();
    each(OWN, protocol, &mut |socket| {
        if socket.is_listening() {
            listeners.push(socket);
        } else if protocol == "tcp" {
            // Listeners come first, so a busy host's connections need not be read.
            return ControlFlow::Break(());
        }
        ControlFlow::Continue(())
    })?;
    Ok(listeners)
}

/// Who holds some sockets.
pub struct Holders {
    /// For each inode, the lowest pid that holds it.
    pids: HashMap<u64, Option<u32>>,
    /// How many processes could not be looked into, if a socket's holder was not found.
    pub unseen: Option<u64>,
}

impl Holders {
    pub fn find(proc: &Proc, sockets: &[Socket]) -> Self {
        let held = sockets.iter().filter(|socket| socket.inode != 0);
        let mut pids: HashMap<_, _> = held.map(|socket| (socket.inode, None)).collect();
        let (mut missing, mut unseen) = (pids.len(), 0);
        for pid in proc.pids() {
            if missing == 0 {
                break;
            }
            let searched = proc.descriptors(pid, &mut |open| {
                if let Some(holder @ None) = open.socket().and_then(|inode| pids.get_mut(&inode)) {
                    *holder = Some(pid);
                    missing -= 1;
                }
                if missing == 0 { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
            });
            unseen += u64::from(searched.is_err_and(|error| proc.conceals(pid, error)));
        }
        Self { pids, unseen: (missing > 0).then_some(unseen) }
    }

    pub fn of(&self, socket: &Socket) -> Option<u32> {
        *self.pids.get(&socket.inode)?
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use std::net::{TcpListener, TcpStream};

    /// A listener on ::ffff:127.0.0.1, as this processor's kernel prints it.
    fn line() -> String {
        let address = match cfg!(target_endian = "little") {
            true => "0000000000000000FFFF00000100007F",
            false => "00000000000000000000FFFF7F000001",
        };
        format!(
            "0: {address}:1F90 00000000000000000000000000000000:0000 0A 00000000:0000000B \
             00:00000000 00000000    33        0 4294967297 1 0000000000000000 100 0 0 10 0"
        )
    }

    #[test]
    fn a_mapped_address_reads_as_ipv4() {
        let expected = Socket {
            protocol: "tcp",
            state: "LISTEN",
            local: "127.0.0.1:8080".parse().unwrap(),
            peer: "[::]:0".parse().unwrap(),
            unsent: 0,
            unread: 11,
            uid: 33,
            inode: (1 << 32) + 1,
        };
        assert_eq!(Socket::parse("tcp", &line()), Some(expected));
    }

    #[test]
    fn netlink_and_proc_describe_a_listener_alike() {
        // A host may have no IPv6.
        let bound = ["127.0.0.1:0", "[::1]:0", "[::ffff:127.0.0.1]:0"].map(TcpListener::bind);
        assert!(bound[0].is_ok());
        for listener in bound.iter().flatten() {
            let address = listener.local_addr().unwrap();
            let _waiting = TcpStream::connect(address).unwrap();
            let find = |all: io::Result<Vec<Socket>>| {
                let own = SocketAddr::new(address.ip().to_canonical(), address.port());
                all.unwrap().into_iter().find(|it| it.local == own && it.unread == 1)
            };
            // The handshake may end later, and a table that others are changing may skip a row.
            let agree = (0..3_000).any(|_| {
                std::thread::sleep(std::time::Duration::from_millis(10));
                let from_proc = find(listeners_from_proc("tcp"));
                from_proc.is_some() && from_proc == find(tcp_listeners_from_netlink())
            });
            assert!(agree, "{address}");
        }
    }

    #[test]
    fn a_connection_is_never_taken_for_a_listener() {
        for line in crate::text::mutations(&line().replace(" 0A ", " 01 ")) {
            assert!(!Socket::parse("tcp", &line).is_some_and(|it| it.is_listening()), "{line}");
        }
    }
}
