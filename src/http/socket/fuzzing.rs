//! Ways into private parsers for tests/fuzz. It is public only under `--cfg fuzzing`.

use std::net::Ipv4Addr;
use std::sync::Arc;

use super::framing::{Framing, Next};
use crate::call::{Context, Settings, States};
use crate::clock::Clock;
use crate::http::endpoint::Endpoint;
use crate::http::gate::ConnectionInfo;
use crate::http::gate::GateSettings;
use crate::http::guard::Guard;
use crate::server::{Dispatcher, Server};

#[cfg(all(fuzzing, feature = "oauth"))]
pub use crate::http::oauth::fuzzing::Jwts;

struct StoppedClock;

impl Clock for StoppedClock {
    fn now(&self) -> u64 {
        0
    }
}

/// The HTTP transport with no socket.
pub struct Http(Arc<Endpoint>);

impl Http {
    /// A server as it would be on loopback, with no authentication.
    pub fn new(server: &'static Server) -> Http {
        let settings = Settings {
            clock: Arc::new(StoppedClock),
            ..Settings::new(server.declaration().limits)
        };
        let context = Context::new("fuzz", settings, States::default(), Arc::default());
        let gate = GateSettings {
            guard: Guard::new(true, Vec::new(), Vec::new()).unwrap(),
            paths: vec!["/mcp".into()],
            authenticator: None,
            #[cfg(feature = "oauth")]
            metadata: None,
            passed_headers: vec!["x-key".into()],
        };
        Http(Endpoint::new(Dispatcher::new(server, context, server.new_hub(), None).unwrap(), gate))
    }

    /// All that a connection is sent for these reads, until a close or a call that has to wait.
    pub fn serve<'a>(&self, mut reads: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
        let remote = self.0.gate().remote(Ipv4Addr::LOCALHOST.into(), 0);
        let mut framing =
            Framing::new(self.0.clone(), ConnectionInfo { remote, barred: None, is_guest: false });
        let mut sent = Vec::new();
        loop {
            let next = framing.advance();
            sent.append(&mut framing.output.join().bytes);
            match next {
                Next::Continue => {}
                Next::Read(_) => match reads.next() {
                    Some(bytes) => framing.input.append(bytes),
                    None => return sent,
                },
                Next::Run(..)
                | Next::Verify(_)
                | Next::Relay(_)
                | Next::Close
                | Next::CloseGently => {
                    return sent;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Http;
    use crate::limits::Limit;
    use crate::server::Server;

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
