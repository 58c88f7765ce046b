//! Listening sockets from /proc/net, which every kernel has; routers often lack the netlink
//! interface that `ss` prefers.

use super::files;
use crate::text;
use rustix::fs::OFlags;
use rustix::io::Errno;
use std::io;
use std::net::IpAddr;

/// A TCP socket that listens, or a UDP socket with no fixed peer.
#[derive(Debug, PartialEq)]
pub struct Socket {
    pub protocol: &'static str,
    pub address: IpAddr,
    pub port: u16,
    /// Connections that wait to be accepted (TCP), or bytes that wait to be read (UDP).
    pub queue: u64,
    pub uid: u32,
    pub inode: u64,
}

/// Shows `visit` every listening socket in this network namespace.
pub fn listening(visit: &mut dyn FnMut(Socket)) -> io::Result<()> {
    for (protocol, family) in [("tcp", ""), ("tcp", "6"), ("udp", ""), ("udp", "6")] {
        let path = format!("/proc/net/{protocol}{family}");
        let table = match files::open(path.as_bytes(), OFlags::empty()) {
            Err(Errno::NOENT) if family == "6" => continue,
            table => table?,
        };
        let (mut buffer, mut kept) = ([0; 8192], 0);
        'table: while let read @ 1.. = rustix::io::read(&table, &mut buffer[kept..])? {
            let held = str::from_utf8(&buffer[..kept + read]).unwrap_or("");
            let (lines, unfinished) = text::cut_last(held, "\n").unwrap_or(("", held));
            for line in text::lines(lines) {
                match parse(protocol, line) {
                    Some(socket) => visit(socket),
                    // Listeners come first, so a busy host's connections need not be read.
                    None if protocol == "tcp" && text::number(line).is_some() => break 'table,
                    None => {}
                }
            }
            let rest = held.len() - unfinished.len()..held.len();
            kept = rest.len();
            buffer.copy_within(rest, 0);
        }
    }
    Ok(())
}

fn parse(protocol: &'static str, line: &str) -> Option<Socket> {
    let hex = |digits: &str| u32::from_str_radix(digits, 16).ok();
    let mut words = line.split_ascii_whitespace();
    let (digits, port) = text::cut(words.nth(1)?, ":")?;
    if words.nth(1)? != if protocol == "tcp" { "0A" } else { "07" } {
        return None;
    }
    // An address is printed as 32-bit words in the processor's byte order.
    let part = |index: usize| Some(hex(digits.get(index * 8..)?.get(..8)?)?.to_ne_bytes());
    let address = if digits.len() == 8 {
        IpAddr::from(part(0)?)
    } else {
        let parts = [part(0)?, part(1)?, part(2)?, part(3)?];
        IpAddr::from(<[u8; 16]>::try_from(parts.as_flattened()).ok()?)
    };
    Some(Socket {
        protocol,
        address: address.to_canonical(),
        port: hex(port)? as u16,
        queue: hex(text::after(words.next()?, ":")?)?.into(),
        uid: text::number(words.nth(2)?)? as u32,
        inode: text::number(words.nth(1)?)?,
    })
}

#[cfg(all(test, target_endian = "little"))]
mod tests {
    use super::*;

    const LINE: &str = "0: 0000000000000000FFFF00000100007F:1F90 00000000000000000000000000000000:0000 \
        0A 00000000:0000000B 00:00000000 00000000    33        0 4711 1 0000000000000000 100 0 0 10 0";

    #[test]
    fn a_mapped_address_reads_as_ipv4() {
        let expected = Socket {
            protocol: "tcp",
            address: [127, 0, 0, 1].into(),
            port: 8080,
            queue: 11,
            uid: 33,
            inode: 4711,
        };
        assert_eq!(parse("tcp", LINE), Some(expected));
    }

    #[test]
    fn a_connection_is_never_taken_for_a_listener() {
        for line in text::mutations(&LINE.replace(" 0A ", " 01 ")) {
            assert_eq!(parse("tcp", &line), None, "{line}");
        }
    }
}
