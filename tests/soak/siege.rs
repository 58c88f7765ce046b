//! Ordinary calls beside every kind of slow client at once, with default limits and 64 MiB.

use std::io::{ErrorKind, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use crate::cap::{Cap, Usage};
use crate::client::{descriptors, echo, head_of, text};
use crate::setting;
use crate::support::http::Connection;
use crate::support::process::Process;

const CAP: u64 = 64 << 20;
/// With the slow clients, this is all that one address may hold.
const IDLE: usize = 3400;
const SECOND: Duration = Duration::from_secs(1);
const TICK: Duration = Duration::from_millis(10);

/// How a slow client sends. None of them reads.
#[derive(Clone, Copy, PartialEq)]
enum Manner {
    /// The first so many bytes, then nothing.
    Stops(usize),
    /// The first so many bytes, then one a second.
    Trickles(usize),
    /// The request over and over.
    Repeats,
}

/// It comes back a second after it finds itself cut off.
struct Slow<'a> {
    request: &'a [u8],
    manner: Manner,
    socket: Option<TcpStream>,
    sent: usize,
    since: Instant,
    connections: usize,
}

impl Slow<'_> {
    fn step(&mut self, address: SocketAddr) {
        let Some(socket) = &mut self.socket else {
            if self.connections == 0 || self.since.elapsed() >= SECOND {
                let socket = Connection::open(address).0.into_inner();
                socket.set_nonblocking(true).unwrap();
                (self.socket, self.sent, self.since) = (Some(socket), 0, Instant::now());
                self.connections += 1;
            }
            return;
        };
        let start = self.sent % self.request.len();
        let end = match self.manner {
            Manner::Stops(count) => count,
            Manner::Trickles(count) => count + self.since.elapsed().as_secs() as usize,
            Manner::Repeats => self.request.len(),
        };
        let refused = self.manner != Manner::Repeats && socket.peek(&mut [0]).is_ok();
        match socket.write(&self.request[start..end]) {
            Ok(count) if !refused => self.sent += count,
            Err(error) if !refused && error.kind() == ErrorKind::WouldBlock => {}
            _ => (self.socket, self.since) = (None, Instant::now()),
        }
    }
}

/// Calls on a kept connection and on new ones until `end`. Gives the time that each took, sorted.
fn call_until(address: SocketAddr, end: Instant) -> Vec<Duration> {
    let (mut kept, mut times) = (Connection::open(address), Vec::new());
    while Instant::now() < end {
        let (start, sent) = (Instant::now(), times.len().to_string());
        let request = echo(&sent);
        let response =
            if times.len() % 2 == 0 { kept.exchange(&request) } else { request.send(address) };
        assert_eq!(text(&response.json()), sent);
        times.push(start.elapsed());
        sleep(TICK);
    }
    times.sort_unstable();
    times
}

#[test]
#[ignore = "needs root for a cgroup: run tests/soak/run"]
fn ordinary_calls_are_answered_beside_slow_clients_in_64_mib() {
    let cap = Cap::new(CAP);
    let (mut server, address) = Process::listen(&mut cap.command(&setting::<String>("SERVER")));
    let open = |_| {
        let mut connection = Connection::open(address);
        assert_eq!(connection.exchange(&echo("once")).status, 200);
        connection
    };
    let _idle: Vec<_> = (0..IDLE).map(open).collect();
    sleep(2 * SECOND);
    let mebibytes = |bytes: u64| format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20));
    println!(
        "{IDLE} idle connections: {} charged, {} resident",
        mebibytes(cap.usage().total),
        mebibytes(server.status("VmRSS") << 10),
    );

    let [huge, large, small] = [4_000_000, 1_000_000, 1000].map(|size| echo(&"x".repeat(size)));
    let small_head = head_of(&small).len();
    let (huge, large, small) = (huge.bytes(), large.bytes(), small.bytes().repeat(50));
    let crowd = [
        (100, &huge, Manner::Stops(huge.len() / 2)),
        (20, &small, Manner::Trickles(0)),
        (20, &small, Manner::Trickles(small_head)),
        (10, &huge, Manner::Trickles(1000)),
        (20, &small, Manner::Repeats),
        (5, &large, Manner::Repeats),
        (5, &huge, Manner::Repeats),
    ];
    let (since, mut slow) = (Instant::now(), Vec::new());
    for (count, request, manner) in crowd {
        let client = |_| Slow { request, manner, socket: None, sent: 0, since, connections: 0 };
        slow.extend((0..count).map(client));
    }
    // Mixed, so that no kind is always first to the server's memory.
    fastrand::Rng::with_seed(1).shuffle(&mut slow);

    let end = since + Duration::from_secs(setting("SECONDS_OF_SIEGE"));
    let (mut peak, mut fewest) = (Usage::default(), usize::MAX);
    let times = scope(|scope| {
        let ordinary = scope.spawn(|| call_until(address, end));
        scope.spawn(|| {
            while Instant::now() < end {
                slow.iter_mut().for_each(|client| client.step(address));
                sleep(TICK);
            }
        });
        for tick in (0..).take_while(|_| !ordinary.is_finished()) {
            assert_eq!(server.child.try_wait().unwrap(), None, "the server has ended");
            let Usage { total, sockets } = cap.usage();
            peak = Usage { total: peak.total.max(total), sockets: peak.sockets.max(sockets) };
            if tick % 500 == 0 {
                fewest = fewest.min(descriptors(&server));
            }
            sleep(TICK / 5);
        }
        ordinary.join().unwrap()
    });

    let at = |percent: usize| times[(times.len() - 1) * percent / 100];
    println!(
        "{} slow clients made {} connections; the server never had fewer than {fewest} descriptors",
        slow.len(),
        slow.iter().map(|client| client.connections).sum::<usize>(),
    );
    let (count, median, p99, most) = (times.len(), at(50), at(99), at(100));
    println!("{count} calls, all answered: median {median:.1?}, p99 {p99:.1?}, most {most:.1?}");
    println!(
        "peaks: {} charged, {} resident, {} of socket buffers",
        mebibytes(peak.total),
        mebibytes(server.status("VmHWM") << 10),
        mebibytes(peak.sockets),
    );
    assert!(peak.total < CAP, "memory and socket buffers together went over the cap");
    assert!(fewest > IDLE * 95 / 100, "the idle connections did not stay");
}
