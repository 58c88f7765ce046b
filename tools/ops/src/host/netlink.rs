//! Reading one of the kernel's tables through netlink(7).

use rustix::net::{self, AddressFamily, Protocol, RecvFlags, SendFlags, SocketFlags, SocketType};
use std::io;
use std::net::IpAddr;

const NLMSG_ERROR: u16 = 2;
const NLMSG_DONE: u16 = 3;
const NLM_F_REQUEST_DUMP: u16 = 0x301;

pub struct Table {
    /// Absent for rtnetlink.
    pub protocol: Option<Protocol>,
    /// The type of its request.
    pub kind: u16,
    /// The size of the fixed header that starts each of its rows.
    pub size: usize,
}

pub struct Row<'a> {
    /// Its fixed part.
    pub header: &'a [u8],
    attributes: &'a [u8],
}

impl Row<'_> {
    pub fn attribute(&self, wanted: u16) -> Option<&[u8]> {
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

    pub fn number(&self, attribute: u16) -> Option<u32> {
        bytes_at(self.attribute(attribute)?, 0).map(u32::from_ne_bytes)
    }

    pub fn ip(&self, attribute: u16) -> Option<IpAddr> {
        let bytes = self.attribute(attribute)?;
        let v6 = bytes_at::<16>(bytes, 0).map(IpAddr::from);
        v6.or_else(|| bytes_at::<4>(bytes, 0).map(IpAddr::from))
    }
}

pub fn bytes_at<const N: usize>(bytes: &[u8], offset: usize) -> Option<[u8; N]> {
    bytes.get(offset..)?.first_chunk().copied()
}

/// Shows `visit` the rows of `table` that `filter`, the body of the request, selects.
pub fn dump(table: Table, filter: &[u8], visit: &mut dyn FnMut(Row)) -> io::Result<()> {
    let Table { protocol, kind, size } = table;
    let family = AddressFamily::NETLINK;
    let socket = net::socket_with(family, SocketType::RAW, SocketFlags::CLOEXEC, protocol)?;
    let mut request = [&[0; 16], filter].concat();
    request[..4].copy_from_slice(&(16 + filter.len() as u32).to_ne_bytes());
    request[4..6].copy_from_slice(&kind.to_ne_bytes());
    request[6..8].copy_from_slice(&NLM_F_REQUEST_DUMP.to_ne_bytes());
    net::send(&socket, &request, SendFlags::empty())?;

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
