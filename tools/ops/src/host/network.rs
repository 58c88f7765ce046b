//! Interfaces, addresses and routes, from the kernel's rtnetlink(7) tables. They need no privilege,
//! and unlike /sys they always describe this process's own network namespace.

use super::netlink::{self, Row, Table, bytes_at};
use crate::text;
use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};

const LINKS: Table = Table { protocol: None, kind: 18, size: 16 };
const ADDRESSES: Table = Table { protocol: None, kind: 22, size: 8 };
const ROUTES: Table = Table { protocol: None, kind: 26, size: 12 };

const IFF_UP: u32 = 0x1;
const IFF_RUNNING: u32 = 0x40;
const IFF_LOWER_UP: u32 = 0x1_0000;
const IFLA_IFNAME: u16 = 3;
const IFLA_MTU: u16 = 4;
const IFLA_STATS64: u16 = 23;
const IFA_ADDRESS: u16 = 1;
const IFA_LOCAL: u16 = 2;
const RTA_OIF: u16 = 4;
const RTA_GATEWAY: u16 = 5;
const RTA_PRIORITY: u16 = 6;
const RT_TABLE_MAIN: u8 = 254;
const RTN_UNICAST: u8 = 1;

pub struct Link {
    pub index: u32,
    pub name: String,
    pub state: &'static str,
    pub mtu: u32,
    /// Received and sent, in turn: packets, bytes, errors, drops.
    pub counters: [u64; 8],
}

pub struct Address {
    pub link: u32,
    pub ip: IpAddr,
    pub prefix: u8,
}

pub struct Route {
    /// Absent from a route with several next hops.
    pub link: Option<u32>,
    pub gateway: Option<IpAddr>,
    pub metric: u32,
}

pub fn links() -> io::Result<Vec<Link>> {
    table(LINKS, |row| {
        let name = row.attribute(IFLA_IFNAME)?.strip_suffix(b"\0")?;
        let flags = u32::from_ne_bytes(bytes_at(row.header, 8)?);
        let statistics = row.attribute(IFLA_STATS64).unwrap_or_default();
        let counter = |index| bytes_at(statistics, index * 8).map_or(0, u64::from_ne_bytes);
        Some(Link {
            index: u32::from_ne_bytes(bytes_at(row.header, 4)?),
            name: text::lossy(name),
            // The kernel may clear `IFF_RUNNING` a second after the carrier has gone.
            state: match (flags & IFF_UP, flags & IFF_RUNNING, flags & IFF_LOWER_UP) {
                (0, ..) => "down",
                (_, 0, _) | (.., 0) => "no_carrier",
                _ => "up",
            },
            mtu: row.number(IFLA_MTU).unwrap_or(0),
            counters: std::array::from_fn(|index| counter(index).min(text::MAX_EXACT)),
        })
    })
}

pub fn addresses() -> io::Result<Vec<Address>> {
    table(ADDRESSES, |row| {
        Some(Address {
            link: u32::from_ne_bytes(bytes_at(row.header, 4)?),
            // On a point-to-point link IFA_ADDRESS is the peer's.
            ip: row.ip(IFA_LOCAL).or_else(|| row.ip(IFA_ADDRESS))?,
            prefix: row.header[1],
        })
    })
}

/// The main table's default routes, for IPv4 and IPv6.
pub fn default_routes() -> io::Result<Vec<Route>> {
    table(ROUTES, |row| {
        let (prefix, table, kind) = (row.header[1], row.header[4], row.header[7]);
        ((prefix, table, kind) == (0, RT_TABLE_MAIN, RTN_UNICAST)).then(|| Route {
            link: row.number(RTA_OIF),
            gateway: row.ip(RTA_GATEWAY),
            metric: row.number(RTA_PRIORITY).unwrap_or(0),
        })
    })
}

/// A socket for datagrams to `peer`. The kernel chooses its route and address, and nothing is sent.
pub fn udp_socket_to(peer: SocketAddr) -> io::Result<UdpSocket> {
    let any: IpAddr =
        if peer.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind(SocketAddr::new(any, 0))?;
    socket.connect(peer)?;
    Ok(socket)
}

/// The rows of a table, less those for which `read` returns `None`.
fn table<T>(table: Table, read: fn(Row) -> Option<T>) -> io::Result<Vec<T>> {
    let (mut rows, everything) = (Vec::new(), vec![0; table.size]);
    netlink::dump(table, &everything, &mut |row| rows.extend(read(row)))?;
    Ok(rows)
}
