//! Ways into private parsers for tests/fuzz. It is public only under `--cfg fuzzing`.

use std::net::Ipv4Addr;

use super::framing::{Framing, Next};
use super::route::Origin;
use super::{Endpoint, Guard};
use crate::call::Settings;
use crate::server::{Runtime, Server};

#[cfg(all(fuzzing, feature = "oauth"))]
pub use super::oauth::fuzzing::Jwts;

/// The HTTP transport with no socket.
pub struct Http(&'static Endpoint);

impl Http {
    /// A server as it would be on loopback, with no authentication.
    pub fn new(server: &'static Server) -> Http {
        let settings = Box::leak(Box::new(Settings::new(server.limits)));
        let runtime = Runtime::start(server, settings).unwrap();
        let guard = Guard::new(Ipv4Addr::LOCALHOST.into(), Vec::new(), Vec::new()).unwrap();
        Http(Endpoint::new(runtime, guard, None, None))
    }

    /// All that a connection is sent for these reads, until a close or a call that has to wait.
    pub fn serve<'a>(&self, mut reads: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let mut framing = Framing::new(
            self.0,
            Origin { serial: 0, ip: Ipv4Addr::LOCALHOST.into(), refusal: None },
        );
        let mut sent = Vec::new();
        loop {
            let next = framing.advance();
            sent.append(&mut framing.output.bytes);
            match next {
                Next::Continue => {}
                Next::Read(_) => match reads.next() {
                    Some(bytes) => framing.input.append(bytes),
                    None => return sent,
                },
                Next::Drive(..) | Next::Close { .. } => return sent,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Http;
    use crate::{Limit, Server};

    static SERVER: Server =
        Server::new("small", "1").limit(Limit::HeadBytes, 128).limit(Limit::MessageBytes, 4);

    #[track_caller]
    fn gets_in_any_pieces(input: &str, status: &str) {
        let http = Http::new(&SERVER);
        for step in 1..=input.len() {
            let output = String::from_utf8(http.serve(input.as_bytes().chunks(step))).unwrap();
            assert_eq!(output.split(' ').nth(1), Some(status), "in pieces of {step}");
        }
    }

    #[test]
    fn line_breaks_before_a_request_do_not_count_towards_its_head() {
        gets_in_any_pieces(&("\r\n\n".repeat(40) + "GET /healthz HTTP/1.0\r\n\r\n"), "200");
    }

    #[test]
    fn a_chunk_over_the_limit_is_too_large_whatever_follows_it() {
        let request = "POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-type: application/json\r\n\
                       transfer-encoding: chunked\r\n\r\n5\r\n123456\r\n";
        gets_in_any_pieces(request, "413");
    }
}
