//! The client's side of one HTTP/1.1 connection: framing, and nothing about MCP.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
};

use httparse::Status;

use crate::{PATIENCE, Result};

/// What the connection expects next.
#[derive(Clone, Copy, PartialEq)]
enum Next {
    Head,
    Bytes(usize),
    Chunk,
    /// The rest of a body that ends when the connection does.
    Close,
    Nothing,
}

pub struct Connection {
    pub stream: TcpStream,
    /// The body so far, without its chunk framing.
    pub body: Vec<u8>,
    /// The last `Mcp-Session-Id`.
    pub session: Option<String>,
    /// `input[..filled]` is read and not yet parsed.
    input: Vec<u8>,
    filled: usize,
    next: Next,
}

impl Connection {
    pub fn open(address: SocketAddr) -> Result<Self> {
        let stream = TcpStream::connect_timeout(&address, PATIENCE)?;
        stream.set_nodelay(true)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.set_write_timeout(Some(PATIENCE))?;
        Ok(Self {
            stream,
            body: Vec::new(),
            session: None,
            input: vec![0; 2048],
            filled: 0,
            next: Next::Nothing,
        })
    }

    pub fn send(&mut self, request: &[u8]) -> Result<()> {
        self.body.clear();
        self.next = Next::Head;
        Ok(self.stream.write_all(request)?)
    }

    /// Sends a request and waits for the whole reply.
    pub fn round_trip(&mut self, request: &[u8]) -> Result<&[u8]> {
        self.send(request)?;
        while !self.read()? {}
        Ok(&self.body)
    }

    /// Reads once, and says whether the reply is complete.
    pub fn read(&mut self) -> Result<bool> {
        let count = self.stream.read(&mut self.input[self.filled..])?;
        if count == 0 && self.next != Next::Close {
            return Err("the server closed the connection".into());
        }
        self.filled += count;
        let was_full = self.filled == self.input.len();
        let mut used = 0;
        while let Some(step) = self.parse(used)? {
            used += step;
        }
        self.input.copy_within(used..self.filled, 0);
        self.filled -= used;
        if was_full && (self.input.len() < 1 << 18 || self.filled == self.input.len()) {
            self.input.resize(self.input.len() * 2, 0);
        }
        Ok(count == 0 || self.next == Next::Nothing)
    }

    /// Takes one piece from `input[from..]` and returns its length, or `None` to wait for more.
    fn parse(&mut self, from: usize) -> Result<Option<usize>> {
        let input = &self.input[from..self.filled];
        match self.next {
            _ if input.is_empty() => Ok(None),
            Next::Nothing => Err("the server sent more than a reply".into()),
            Next::Head => {
                let mut headers = [httparse::EMPTY_HEADER; 24];
                let mut head = httparse::Response::new(&mut headers);
                let Status::Complete(length) = head.parse(input)? else { return Ok(None) };
                self.next = Next::Close;
                for header in head.headers {
                    let value = || str::from_utf8(header.value);
                    if header.name.eq_ignore_ascii_case("content-length") {
                        self.next = remaining(value()?.parse()?);
                    } else if header.name.eq_ignore_ascii_case("transfer-encoding") {
                        self.next = Next::Chunk;
                    } else if header.name.eq_ignore_ascii_case("mcp-session-id") {
                        self.session = Some(value()?.into());
                    }
                }
                Ok(Some(length))
            }
            Next::Bytes(left) => {
                let taken = left.min(input.len());
                self.body.extend_from_slice(&input[..taken]);
                self.next = remaining(left - taken);
                Ok(Some(taken))
            }
            Next::Close => {
                self.body.extend_from_slice(input);
                Ok(Some(input.len()))
            }
            Next::Chunk => {
                let size = httparse::parse_chunk_size(input).map_err(|_| "a bad chunk size")?;
                let Status::Complete((start, size)) = size else { return Ok(None) };
                let end = start + usize::try_from(size)?;
                if input.len() < end + 2 {
                    return Ok(None);
                }
                self.body.extend_from_slice(&input[start..end]);
                if size == 0 {
                    self.next = Next::Nothing;
                }
                Ok(Some(end + 2))
            }
        }
    }
}

fn remaining(bytes: usize) -> Next {
    if bytes == 0 { Next::Nothing } else { Next::Bytes(bytes) }
}
