//! Where the bytes of requests are cut must not change the answers.

use std::io::{Read, Write};
use std::net::{Shutdown, SocketAddr};
use std::time::Duration;

use fastrand::Rng;

use crate::client::{assert_serves, echo, serve};
use crate::framing::{chunked, http_1_0};
use crate::support::http::{Connection, Request};

/// Sends the pieces between `cuts`, and returns the final responses, each without its
/// `Connection` and `Date` headers.
fn answers(address: SocketAddr, bytes: &[u8], cuts: &[usize]) -> Vec<String> {
    let mut socket = Connection::open(address).0.into_inner();
    let mut start = 0;
    for &end in cuts.iter().chain([&bytes.len()]) {
        // This fails once the server has given the connection up.
        let _ = socket.write_all(&bytes[start..end]);
        std::thread::sleep(Duration::from_micros(200));
        start = end;
    }
    let _ = socket.shutdown(Shutdown::Write);
    let mut all = String::new();
    if let Err(error) = socket.read_to_string(&mut all) {
        assert_eq!(error.kind(), std::io::ErrorKind::ConnectionReset);
    }
    let responses = all.split("HTTP/1.1 ").skip(1).filter(|it| !it.starts_with("100"));
    let varies = |line: &str| line == "connection: close\r\n" || line.starts_with("date: ");
    responses
        .map(|response| response.split_inclusive("\r\n").filter(|line| !varies(line)).collect())
        .collect()
}

/// Requests that are all served, one after the other.
fn samples() -> [Vec<u8>; 5] {
    [
        [&echo("plain é").bytes()[..], b"\r\n"].concat(),
        chunked(&echo("in chunks"), 90),
        Request::new("GET", "http://localhost/healthz?probe").bytes(),
        echo("invited").with("expect", "100-continue").bytes(),
        http_1_0(&echo("old")),
    ]
}

#[test]
fn valid_requests_get_the_same_answers_at_every_cut() {
    let (_server, address) = serve("");
    let bytes = samples().concat();
    let whole = answers(address, &bytes, &[]);
    assert_eq!(whole.iter().filter(|response| response.starts_with("200")).count(), 5);
    // Together these cut at every offset.
    for first in 0..64 {
        let cuts: Vec<usize> = (first..bytes.len()).step_by(64).collect();
        assert_eq!(answers(address, &bytes, &cuts), whole, "cut every 64 bytes from {first}");
    }
}

#[test]
fn mutated_requests_get_the_same_answers_at_random_cuts() {
    let (_server, address) = serve("");
    let (samples, mut refused) = (samples(), 0);
    for seed in 0..300 {
        let mut random = Rng::with_seed(seed);
        let mut bytes = samples[random.usize(..samples.len())].clone();
        let mut cuts = Vec::new();
        for _ in 0..random.usize(1..4) {
            let at = random.usize(..bytes.len());
            let byte = *random.choice(b"\r\n\0 \t:;,09af{\"\xff").unwrap();
            match random.u8(..3) {
                0 => bytes[at] = byte,
                1 => bytes.insert(at, byte),
                _ => drop(bytes.remove(at)),
            }
            cuts.extend([at, at + 1, random.usize(..bytes.len())]);
        }
        bytes.extend(echo("next").bytes());
        cuts.sort_unstable();
        let (mut whole, cut) = (answers(address, &bytes, &[]), answers(address, &bytes, &cuts));
        // A refusal that comes before its body does closes the connection.
        if cut.last().is_some_and(|last| last.starts_with('4')) {
            whole.truncate(cut.len());
        }
        assert_eq!(cut, whole, "seed {seed}: {} cut at {cuts:?}", bytes.escape_ascii());
        refused += usize::from(whole.iter().any(|response| response.starts_with('4')));
    }
    assert!((100..300).contains(&refused), "{refused} of 300 were refused");
    assert_serves(address);
}
