//! Interfaces, addresses and routes, from the kernel's rtnetlink(7) tables. They need no privilege,
//! and unlike /sys they always describe this process's own network namespace.

use crate::text;
use rustix::net::{self, AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType};
use std::io;
use std::net::IpAddr;

/// A table's request type, and the size of the fixed header that starts each of its rows.
struct Table(u16, usize);

const LINKS: Table = Table(18, 16);
const ADDRESSES: Table = Table(22, 8);
const ROUTES: Table = Table(26, 12);

const NLMSG_ERROR: u16 = 2;
const NLMSG_DONE: u16 = 3;
const NLM_F_REQUEST_DUMP: u16 = 0x301;
const IFF_UP: u32 = 0x1;
const IFF_RUNNING: u32 = 0x40;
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
            state: match (flags & IFF_UP, flags & IFF_RUNNING) {
                (0, _) => "down",
                (_, 0) => "no_carrier",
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

struct Row<'a> {
    /// As long as its [`Table`] says.
    header: &'a [u8],
    attributes: &'a [u8],
}

impl Row<'_> {
    fn attribute(&self, wanted: u16) -> Option<&[u8]> {
        let mut rest = self.attributes;
        loop {
            let length = usize::from(u16::from_ne_bytes(bytes_at(rest, 0)?));
            let payload = rest.get(4..length)?;
            if u16::from_ne_bytes(bytes_at(rest, 2)?) == wanted {
                return Some(payload);
            }
            rest = rest.get(length.next_multiple_of(4)..)?;
        }
    }

    fn number(&self, attribute: u16) -> Option<u32> {
        bytes_at(self.attribute(attribute)?, 0).map(u32::from_ne_bytes)
    }

    fn ip(&self, attribute: u16) -> Option<IpAddr> {
        let bytes = self.attribute(attribute)?;
        let v6 = bytes_at::<16>(bytes, 0).map(IpAddr::from);
        v6.or_else(|| bytes_at::<4>(bytes, 0).map(IpAddr::from))
    }
}

fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// The rows of a table, less those for which `read` returns `None`.
fn table<T>(table: Table, read: fn(Row) -> Option<T>) -> io::Result<Vec<T>> {
    let mut rows = Vec::new();
    dump(table, &mut |row| rows.extend(read(row)))?;
    Ok(rows)
}

fn dump(Table(kind, size): Table, visit: &mut dyn FnMut(Row)) -> io::Result<()> {
    let family = AddressFamily::NETLINK;
    let socket = net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, None)?;
    let mut request = [0; 32];
    request[..4].copy_from_slice(&(16 + size as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&kind.to_ne_bytes());
    request[6..8].copy_from_slice(&NLM_F_REQUEST_DUMP.to_ne_bytes());
    net::send(&socket, &request[..16 + size], SendFlags::empty())?;

    let mut buffer = vec![0; 32 * 1024];
    loop {
        let (length, _) = net::recv(&socket, &mut buffer[..], RecvFlags::empty())?;
        let mut rest = &buffer[..length];
        while let Some(length) = bytes_at(rest, 0).map(u32::from_ne_bytes) {
            let length = length as usize;
            let body = rest.get(16..length).ok_or(io::ErrorKind::InvalidData)?;
            if let Some(NLMSG_DONE | NLMSG_ERROR) = bytes_at(rest, 4).map(u16::from_ne_bytes) {
                return match bytes_at(body, 0).map_or(0, i32::from_ne_bytes) {
                    0 => Ok(()),
                    code => Err(io::Error::from_raw_os_error(-code)),
                };
            }
            if let Some((header, attributes)) = body.split_at_checked(size) {
                visit(Row { header, attributes });
            }
            rest = rest.get(length.next_multiple_of(4)..).unwrap_or_default();
        }
    }
}
