//! Ways for one client to take more than its share. Each goes on until `end`, and ignores refusals.

use std::io::{Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::thread::sleep;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::client::*;
use crate::support::http::{Connection, Request};

const HOUR: u32 = 3_600_000;

#[derive(Clone, Copy)]
pub struct Greedy {
    pub address: SocketAddr,
    pub end: Instant,
}

pub type Input = (&'static str, fn(Greedy));

pub const INPUTS: [Input; 12] = [
    ("250 abandoned batches of lists", Greedy::abandoned_lists),
    ("6 slow readers of 4.7 MB", Greedy::slow_readers),
    ("an abandoned batch of 256 waits", Greedy::abandoned_waits),
    ("240 queued calls, cancelled", Greedy::cancelled_queue),
    ("16 slow calls of one tool", Greedy::one_slow_tool),
    ("4,096 listens", Greedy::many_listens),
    ("tasks, cancelled and kept", Greedy::tasks),
    ("244 open questions", Greedy::questions),
    ("an unread log", Greedy::log_lines),
    ("4 MB ids beside 4,000 listens", Greedy::long_ids),
    ("5 waves of listens", Greedy::waves),
    ("1,000 pipelining connections", Greedy::pipelines),
];

fn bytes(request: Request) -> Vec<u8> {
    as_user(request, "greedy").bytes()
}

fn batch(messages: impl Iterator<Item = Value>) -> Vec<u8> {
    bytes(Request::post(messages.collect::<Value>()))
}

impl Greedy {
    fn goes_on(self) -> bool {
        Instant::now() < self.end
    }

    fn wait_holding<T>(self, _held: T) {
        sleep(self.end.saturating_duration_since(Instant::now()));
    }

    fn send(self, request: &[u8]) -> TcpStream {
        let mut socket = Connection::open(self.address).0.into_inner();
        socket.set_write_timeout(Some(Duration::from_secs(1))).unwrap();
        socket.set_read_timeout(Some(Duration::from_secs(1))).unwrap();
        let _ = socket.write_all(request);
        socket
    }

    fn send_many(self, count: usize, request: &[u8]) -> Vec<TcpStream> {
        (0..count).take_while(|_| self.goes_on()).map(|_| self.send(request)).collect()
    }

    /// The start of the response.
    fn exchange(self, request: &[u8]) -> String {
        let mut start = [0; 2048];
        let count = self.send(request).read(&mut start).unwrap_or(0);
        String::from_utf8_lossy(&start[..count]).into()
    }

    fn session(self) -> Session {
        Session::of(&as_user(Request::post(initialize()), "greedy").send(self.address))
    }

    fn abandoned_lists(self) {
        let lists = (1..256).map(|id| old(id, "tools/list", json!({})));
        let slow = old_call(0, "nap", json!({"text": "", "ms": HOUR}));
        drop(self.send_many(250, &batch([slow].into_iter().chain(lists))));
        self.wait_holding(());
    }

    fn slow_readers(self) {
        let mut readers = self.send_many(6, &bytes(post("fill", json!({"bytes": 4_700_000}))));
        readers.iter().for_each(|reader| reader.set_nonblocking(true).unwrap());
        while self.goes_on() {
            readers.iter_mut().for_each(|reader| drop(reader.read(&mut [0; 10_000])));
            sleep(Duration::from_millis(100));
        }
    }

    fn abandoned_waits(self) {
        let waits = (0..256).map(|id| old_call(id, "nap", json!({"text": "", "ms": HOUR})));
        let socket = self.send(&batch(waits));
        sleep(Duration::from_millis(200));
        drop(socket);
        self.wait_holding(());
    }

    fn block(self, session: &Session, id: u64) -> TcpStream {
        let ms = self.end.saturating_duration_since(Instant::now()).as_millis() as u64;
        self.send(&bytes(session.post(&old_call(id, "block", json!({"text": "", "ms": ms})))))
    }

    fn cancelled_queue(self) {
        let session = self.session();
        let calls: Vec<_> = (0..256).map(|id| self.block(&session, id)).collect();
        (16..256).for_each(|id| drop(self.exchange(&bytes(session.post(&cancel(id))))));
        self.wait_holding(calls);
    }

    fn one_slow_tool(self) {
        let session = self.session();
        self.wait_holding((0..16).map(|id| self.block(&session, id)).collect::<Vec<_>>());
    }

    fn listens(self, count: usize, size: usize) -> Vec<TcpStream> {
        let uri = format!("note://{}", "a".repeat(size));
        self.send_many(count, &bytes(Request::mcp(&listen(&[&uri]))))
    }

    fn many_listens(self) {
        self.wait_holding(self.listens(4096, 1));
    }

    fn tasks(self) {
        let job = old_call(1, "job", json!({"text": "x".repeat(10_000), "ms": HOUR}));
        let job = bytes(Request::mcp(&with_tasks(job)));
        let start = || {
            let response = self.exchange(&job);
            Some(response.split_once(r#""taskId":""#)?.1.split('"').next()?.to_owned())
        };
        let cancel = |id: String| {
            let message = with_tasks(old(2, "tasks/cancel", json!({"taskId": id})));
            self.exchange(&bytes(Request::mcp(&message)));
        };
        let mut kept: Vec<_> = (0..16).filter_map(|_| start()).collect();
        (0..2000).take_while(|_| self.goes_on()).filter_map(|_| start()).for_each(cancel);
        kept.extend((0..1024).take_while(|_| self.goes_on()).filter_map(|_| start()));
        self.wait_holding(());
        // A task outlives its connection on purpose, so only this ends the input.
        kept.into_iter().for_each(cancel);
    }

    fn questions(self) {
        let call = old_call(1, "quote", json!({"text": "\u{7f}".repeat(120_000)}));
        let ask = |_| self.send(&bytes(self.session().post(&call)));
        self.wait_holding((0..244).take_while(|_| self.goes_on()).map(ask).collect::<Vec<_>>());
    }

    fn log_lines(self) {
        let request = bytes(echo(""));
        (0..3000).take_while(|_| self.goes_on()).for_each(|_| drop(self.exchange(&request)));
        self.wait_holding(());
    }

    fn long_ids(self) {
        let mut message = cancel(1);
        message["params"]["requestId"] = "x".repeat(4_000_000).into();
        let (request, _listens) = (bytes(self.session().post(&message)), self.listens(4000, 1));
        while self.goes_on() {
            self.exchange(&request);
            sleep(Duration::from_millis(100));
        }
    }

    /// Each sends more only after a reply, or its send buffers would use up this kernel's TCP memory.
    fn pipelines(self) {
        let requests = bytes(post("held", json!({}))).repeat(30);
        let mut sockets = self.send_many(1000, &requests);
        sockets.iter().for_each(|socket| socket.set_nonblocking(true).unwrap());
        let mut replies = vec![0; 1 << 16];
        while self.goes_on() {
            sockets.retain_mut(|socket| {
                socket.read(&mut replies).is_err() || socket.write_all(&requests).is_ok()
            });
        }
    }

    fn waves(self) {
        for size in [100, 700, 1900, 3000, 7000] {
            let _listens = self.listens(2000, size);
            sleep(Duration::from_millis(300));
        }
        self.wait_holding(());
    }
}
