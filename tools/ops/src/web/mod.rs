//! One GET, of which only the status and the certificate are kept. Whoever calls this has already
//! decided that the URL is allowed.

mod certificate;
mod tls;
mod url;

pub use certificate::Certificate;
pub use url::{HEALTH_PATHS, Url};

use crate::deadline;
use crate::target::Failure;
use rustix::net::sockopt::{Timeout, set_socket_timeout};
use std::io::{self, Read, Write};
use std::net::TcpStream;
use std::os::fd::AsFd;
use std::time::Instant;

/// How much is read in search of the final status line, with what openssl prints before it.
const MAX_READ: usize = 128 * 1024;

/// What a server said.
pub struct Reply {
    pub status: Result<u16, Failure>,
    pub certificate: Option<Certificate>,
}

impl From<Failure> for Reply {
    fn from(failure: Failure) -> Self {
        Self { status: Err(failure), certificate: None }
    }
}

/// Gets `url` from the peer of `stream`. The URL's authority is only what the request names.
pub fn get(mut stream: TcpStream, url: &Url, until: Instant) -> Reply {
    if url.secure {
        let address = stream.peer_addr();
        // A server that takes one connection at a time would wait on this one.
        drop(stream);
        return match address {
            Ok(address) => tls::get(address, url, until),
            Err(error) => Failure::new("closed", &error).into(),
        };
    }
    let mut received = Vec::new();
    let is_enough = |received: &[u8]| Head::parse(received) != Head::Unfinished;
    let ended = exchange(&mut stream, &request(url), until, &mut received, is_enough);
    Reply { status: Head::parse(&received).status(ended), certificate: None }
}

fn request(Url { path, authority, .. }: &Url) -> String {
    format!(
        "GET {path} HTTP/1.1\r\nHost: {authority}\r\nUser-Agent: mcplet-ops\r\n\
         Accept: */*\r\nConnection: close\r\n\r\n"
    )
}

/// Sends `message` on a socket, and reads until it ends or what was `received` is enough.
fn exchange(
    socket: &mut (impl Read + Write + AsFd),
    message: &str,
    until: Instant,
    received: &mut Vec<u8>,
    is_enough: fn(&[u8]) -> bool,
) -> io::Result<()> {
    set_socket_timeout(&*socket, Timeout::Send, Some(deadline::left(until)?))?;
    socket.write_all(message.as_bytes())?;
    let mut buffer = [0; 8192];
    while !is_enough(received) {
        if received.len() >= MAX_READ {
            return Err(io::Error::other("it sent a great deal, and no status"));
        }
        set_socket_timeout(&*socket, Timeout::Recv, Some(deadline::left(until)?))?;
        match socket.read(&mut buffer)? {
            0 => break,
            length => received.extend_from_slice(&buffer[..length]),
        }
    }
    Ok(())
}

#[derive(Debug, PartialEq)]
enum Head {
    Status(u16),
    Unfinished,
    Foreign,
}

impl Head {
    /// The first status that is not an interim one, such as 103 Early Hints.
    fn parse(mut reply: &[u8]) -> Self {
        loop {
            let mut headers = [httparse::EMPTY_HEADER; 100];
            let mut response = httparse::Response::new(&mut headers);
            let parsed = response.parse(reply);
            // Once the status line is whole, it does not matter what the headers are like.
            match (response.reason.and(response.code), parsed) {
                (Some(status @ (101 | 200..)), _) => return Self::Status(status),
                (_, Ok(httparse::Status::Complete(length))) => reply = &reply[length..],
                (_, Ok(httparse::Status::Partial)) => return Self::Unfinished,
                (_, Err(_)) => return Self::Foreign,
            }
        }
    }

    /// The verdict, given how the reading `ended`.
    fn status(self, ended: io::Result<()>) -> Result<u16, Failure> {
        Err(match (self, ended) {
            (Self::Status(status), _) => return Ok(status),
            (Self::Foreign, _) => Failure::new("not_http", &"it answered in another protocol"),
            (_, Ok(())) => Failure::new("closed", &"it hung up without a status"),
            (_, Err(error)) if deadline::has_passed(&error) => no_answer(),
            (_, Err(error)) => Failure::new("closed", &error),
        })
    }
}

fn no_answer() -> Failure {
    Failure::new("no_answer", &"connected, but no status came before the timeout")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_final_status_is_found_wherever_the_reply_is_split() {
        let reply = b"HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 502 Bad Gateway\r\n";
        for end in 0..reply.len() {
            assert_eq!(Head::parse(&reply[..end]), Head::Unfinished);
        }
        assert_eq!(Head::parse(reply), Head::Status(502));
        assert_eq!(Head::parse(b"SSH-2.0"), Head::Foreign);
    }

    #[test]
    fn odd_or_countless_headers_do_not_hide_the_status() {
        for headers in ["no colon\n".into(), "A: b\r\n".repeat(500)] {
            assert_eq!(
                Head::parse(format!("HTTP/1.0 200\n{headers}").as_bytes()),
                Head::Status(200)
            );
        }
    }
}
