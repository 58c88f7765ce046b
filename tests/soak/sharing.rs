//! One client's small calls beside another's greed, with default limits: each kind alone, then all.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpStream};
use std::process::Command;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use rustix::net;
use serde_json::json;

use crate::client::{as_user, echo, post, text};
use crate::greed::{Greedy, INPUTS, Input};
use crate::setting;
use crate::support::http::{Connection, Request};
use crate::support::process::Process;

const LENGTH: Duration = Duration::from_secs(8);
const SLOWEST_P99: Duration = Duration::from_millis(50);
const MOST_KIB: u64 = 64 << 10;
const QUIET_KIB: u64 = 8 << 10;
const RECOVERY: Duration = Duration::from_secs(15);

/// Connections are shared out by address, so another client has another one.
fn connect_from_elsewhere(address: SocketAddr) -> Connection {
    let socket = net::socket(net::AddressFamily::INET, net::SocketType::STREAM, None).unwrap();
    net::bind(&socket, &SocketAddr::from(([127, 0, 0, 2], 0))).unwrap();
    net::connect(&socket, &address).unwrap();
    let socket = TcpStream::from(socket);
    socket.set_read_timeout(Some(RECOVERY)).unwrap();
    Connection(BufReader::new(socket))
}

/// Takes turns at `/healthz`, an async and a plain function, each on a new connection. Gives the
/// time that each took, sorted.
fn call_until(address: SocketAddr, end: Instant) -> Vec<Duration> {
    let mut times = Vec::new();
    while Instant::now() < end {
        let (start, sent) = (Instant::now(), times.len().to_string());
        let request = match times.len() % 3 {
            0 => Request::new("GET", "/healthz"),
            1 => as_user(echo(&sent), "modest"),
            _ => as_user(post("plain", json!({"text": sent})), "modest"),
        };
        let response = connect_from_elsewhere(address).exchange(&request);
        assert_eq!(response.status, 200, "{response:?}");
        assert!(request.body.is_empty() || text(&response.json()) == sent, "{response:?}");
        times.push(start.elapsed());
        sleep(Duration::from_millis(5));
    }
    times.sort_unstable();
    times
}

/// Prints a row, and tells whether it keeps the promise.
fn holds(name: &str, inputs: &[Input]) -> bool {
    // The log is read no further than the address.
    let (log, writer) = std::io::pipe().unwrap();
    let mut command = Command::new(setting::<String>("SERVER"));
    let server =
        Process::start(command.args(["--http", "127.0.0.1:0", "--users", "--log"]).stderr(writer));
    let line = BufReader::new(&log).lines().next().unwrap().unwrap();
    let address = line.split('/').nth(2).unwrap().parse().unwrap();

    let greedy = Greedy { address, end: Instant::now() + LENGTH };
    let times = scope(|scope| {
        for (_, input) in inputs {
            scope.spawn(move || input(greedy));
        }
        call_until(address, greedy.end)
    });
    let (ended, peak) = (Instant::now(), server.status("VmHWM"));
    while server.status("VmRSS") >= QUIET_KIB && ended.elapsed() < RECOVERY {
        sleep(Duration::from_millis(100));
    }
    let (p99, left) = (times[(times.len() - 1) * 99 / 100], server.status("VmRSS"));
    println!(
        "{name:<32} {:>5} answered, p99 {p99:>7.1?}, peak {peak:>6} KiB, {left:>5} KiB after {:.1?}",
        times.len(),
        Duration::from_millis(ended.elapsed().as_millis() as u64),
    );
    // With fewer calls, the 99th percentile would hide a long wait.
    times.len() >= 100 && p99 < SLOWEST_P99 && peak < MOST_KIB && left < QUIET_KIB
}

#[test]
#[ignore = "takes minutes: run tests/soak/run"]
fn small_calls_are_answered_beside_a_greedy_client() {
    let alone = INPUTS.iter().map(|input| (input.0, std::slice::from_ref(input)));
    let runs = alone.chain([("all at once", &INPUTS[..])]);
    let broken: Vec<_> =
        runs.filter(|(name, inputs)| !holds(name, inputs)).map(|run| run.0).collect();
    assert_eq!(broken, [""; 0]);
}
