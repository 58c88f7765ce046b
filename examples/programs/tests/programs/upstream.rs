//! A web service on loopback whose every answer the test gives by hand.

use std::io::BufRead;
use std::net::TcpListener;

use crate::support::http::Connection;
use crate::support::{PATIENCE, eventually};

pub struct Upstream(TcpListener);

/// A request that has not been answered.
pub struct Asked {
    /// In lower case.
    pub head: String,
    pub connection: Connection,
}

impl Upstream {
    pub fn new() -> Upstream {
        // The backlog of the standard library's listener is too short for a burst.
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build().unwrap();
        let (_context, socket) = (runtime.enter(), tokio::net::TcpSocket::new_v4().unwrap());
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        Upstream(socket.listen(1024).unwrap().into_std().unwrap())
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.0.local_addr().unwrap())
    }

    #[track_caller]
    pub fn next(&self) -> Asked {
        let (socket, _) = eventually("a request upstream", || self.0.accept().ok());
        socket.set_nonblocking(false).unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let (mut connection, mut head) =
            (Connection(std::io::BufReader::new(socket)), String::new());
        while connection.0.read_line(&mut head).unwrap() > 2 {}
        Asked { head: head.to_lowercase(), connection }
    }
}

impl Asked {
    pub fn answer(mut self, status: u16, body: impl ToString) {
        let body = body.to_string();
        let head = format!("connection: close\r\ncontent-length: {}", body.len());
        self.connection.write(format!("HTTP/1.1 {status} X\r\n{head}\r\n\r\n{body}"));
    }
}
