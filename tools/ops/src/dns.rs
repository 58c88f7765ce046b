//! One question to one DNS server, over UDP (RFC 1035). The C library would not say which server
//! answered, or how the others fared.

use crate::deadline;
use crate::host::network;
use std::hash::{BuildHasher, RandomState};
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::{Duration, Instant};

/// A datagram may be lost, so the question is repeated this often.
const RESEND: Duration = Duration::from_secs(1);

const HEADER: usize = 12;
const IS_RESPONSE: u8 = 0x80;
const TRUNCATED: u8 = 0x02;
const RECURSION_DESIRED: u8 = 0x01;
const CLASS_INTERNET: u8 = 1;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Record {
    A = 1,
    Ns = 2,
    Aaaa = 28,
}

#[derive(Debug, PartialEq)]
pub struct Reply {
    /// The RCODE: 0 is success.
    pub code: u8,
    /// There are records of the type that was asked for, or more than a datagram holds.
    pub has_records: bool,
    pub addresses: Vec<IpAddr>,
}

/// Asks `server` for the `record`s of `name`, which is empty for the root.
pub fn ask(server: SocketAddr, name: &str, record: Record, until: Instant) -> io::Result<Reply> {
    let query = query(RandomState::new().hash_one(()) as u16, name, record)?;
    let socket = network::udp_socket_to(server)?;
    socket.send(&query)?;
    let mut datagram = [0; 1500];
    loop {
        socket.set_read_timeout(Some(deadline::left(until)?.min(RESEND)))?;
        match socket.recv(&mut datagram) {
            Ok(length) => {
                if let Some(reply) = parse(&query, &datagram[..length], record) {
                    return Ok(reply);
                }
            }
            Err(error) if deadline::has_passed(&error) => _ = socket.send(&query)?,
            Err(error) => return Err(error),
        }
    }
}

fn query(id: u16, name: &str, record: Record) -> io::Result<Vec<u8>> {
    let mut query = id.to_be_bytes().to_vec();
    query.extend([RECURSION_DESIRED, 0, 0, 1, 0, 0, 0, 0, 0, 0]);
    for label in name.split('.').filter(|label| !label.is_empty()) {
        if label.len() > 63 || name.len() > 253 {
            return Err(io::Error::other("the name, or a part of it, is too long for DNS"));
        }
        query.push(label.len() as u8);
        query.extend(label.bytes());
    }
    query.extend([0, 0, record as u8, 0, CLASS_INTERNET]);
    Ok(query)
}

/// `None` unless `message` is a well-formed reply to `query`.
fn parse(query: &[u8], message: &[u8], record: Record) -> Option<Reply> {
    let (header, body) = message.split_first_chunk::<HEADER>()?;
    if header[..2] != query[..2] || header[2] & IS_RESPONSE == 0 {
        return None;
    }
    let truncated = header[2] & TRUNCATED != 0;
    let mut reply = Reply { code: header[3] & 0xf, has_records: truncated, addresses: Vec::new() };
    // A server that refuses may leave the question out.
    if reply.code != 0 || truncated {
        return Some(reply);
    }
    let (question, mut rest) = body.split_at_checked(query.len() - HEADER)?;
    if !question.eq_ignore_ascii_case(&query[HEADER..]) {
        return None;
    }
    for _ in 0..u16::from_be_bytes([header[6], header[7]]) {
        // Type, class, time to live and length.
        let (fixed, after) = skip_name(rest)?.split_first_chunk::<10>()?;
        let data;
        (data, rest) = after.split_at_checked(u16::from_be_bytes([fixed[8], fixed[9]]).into())?;
        if fixed[..2] == [0, record as u8] {
            reply.has_records = true;
            reply.addresses.extend(match record {
                Record::A => Some(IpAddr::from(<[u8; 4]>::try_from(data).ok()?)),
                Record::Aaaa => Some(IpAddr::from(<[u8; 16]>::try_from(data).ok()?)),
                Record::Ns => None,
            });
        }
    }
    Some(reply)
}

/// A name is a run of labels that ends with an empty one, or with a pointer to an earlier name.
fn skip_name(mut bytes: &[u8]) -> Option<&[u8]> {
    loop {
        match *bytes.first()? {
            0 => return bytes.get(1..),
            0xc0.. => return bytes.get(2..),
            length => bytes = bytes.get(1 + usize::from(length)..)?,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A query for www.test, and a reply with an alias and then an address.
    fn exchange() -> (Vec<u8>, Vec<u8>) {
        let query = query(0x0102, "www.test", Record::A).unwrap();
        let mut reply = query.clone();
        (reply[2], reply[7]) = (0x81, 2);
        reply.extend(b"\xc0\x0c\0\x05\0\x01\0\0\0\x3c\0\x04\x01a\xc0\x10");
        reply.extend(b"\x01a\xc0\x10\0\x01\0\x01\0\0\0\x3c\0\x04\xc0\0\x02\x07");
        (query, reply)
    }

    #[test]
    fn an_address_is_found_behind_an_alias() {
        let (query, reply) = exchange();
        assert_eq!(query, b"\x01\x02\x01\0\0\x01\0\0\0\0\0\0\x03www\x04test\0\0\x01\0\x01");
        let addresses = vec![IpAddr::from([192, 0, 2, 7])];
        assert_eq!(
            parse(&query, &reply, Record::A),
            Some(Reply { code: 0, has_records: true, addresses })
        );
    }

    #[test]
    fn an_echo_a_cut_reply_and_a_reply_to_another_question_are_not_answers() {
        let (query, reply) = exchange();
        assert_eq!(parse(&query, &query, Record::A), None);
        for end in 0..reply.len() {
            assert_eq!(parse(&query, &reply[..end], Record::A), None);
        }
        for (id, name) in [(0x0103, "www.test"), (0x0102, "xxx.test")] {
            let other = super::query(id, name, Record::A).unwrap();
            assert_eq!(parse(&other, &reply, Record::A), None);
        }
    }

    #[test]
    fn a_damaged_reply_gives_no_more_addresses_than_it_has_records() {
        let (query, reply) = exchange();
        let mut random = fastrand::Rng::with_seed(3);
        for _ in 0..5_000 {
            let mut damaged = reply.clone();
            damaged[random.usize(..reply.len())] = random.u8(..);
            assert!(parse(&query, &damaged, Record::A).is_none_or(|it| it.addresses.len() <= 2));
        }
    }
}
