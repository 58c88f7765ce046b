//! The loops that keep a server busy. Each runs until its budget is spent, waits for the calls
//! still in flight, and returns how many calls it completed.

use std::{
    collections::VecDeque,
    io::{Read, Write},
    net::SocketAddr,
    os::fd::OwnedFd,
    process::{ChildStdin, ChildStdout},
    time::{Duration, Instant},
};

use rustix::event::{PollFd, PollFlags, Timespec, epoll, poll};

use crate::{
    PATIENCE, Result,
    connection::Connection,
    exchange::{self, Slot, expect},
    server::Server,
};

const TIMEOUT: Timespec = Timespec { tv_sec: PATIENCE.as_secs() as i64, tv_nsec: 0 };
const SILENT: &str = "the server stopped answering";

/// The bounds of one burst of load.
#[derive(Clone, Copy)]
pub struct Budget {
    deadline: Instant,
    calls: usize,
}

impl Budget {
    pub fn new(time: Duration, calls: usize) -> Self {
        Self { deadline: Instant::now() + time, calls }
    }

    /// One call in each slot, and no more.
    pub fn once() -> Self {
        Self::new(Duration::ZERO, 0)
    }

    pub fn allows(&self, done: usize) -> bool {
        done < self.calls && Instant::now() < self.deadline
    }
}

/// Keep-alive connections with one call in flight on each.
pub struct Http {
    epoll: OwnedFd,
    lanes: Vec<(Connection, Slot)>,
}

impl Http {
    pub fn open(address: SocketAddr, slots: Vec<Slot>) -> Result<Self> {
        let epoll = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        let mut lanes = Vec::new();
        for (index, slot) in (0..).zip(slots) {
            let connection = Connection::open(address)?;
            epoll::add(
                &epoll,
                &connection.stream,
                epoll::EventData::new_u64(index),
                epoll::EventFlags::IN,
            )?;
            lanes.push((connection, slot));
        }
        Ok(Self { epoll, lanes })
    }

    pub fn run(&mut self, budget: Budget) -> Result<usize> {
        for (connection, slot) in &mut self.lanes {
            connection.send(slot.request())?;
        }
        let (mut busy, mut done) = (self.lanes.len(), 0);
        let mut events = Vec::with_capacity(busy);
        while busy > 0 {
            if epoll::wait(
                &self.epoll,
                rustix::buffer::spare_capacity(&mut events),
                Some(&TIMEOUT),
            )? == 0
            {
                return Err(SILENT.into());
            }
            let go_on = budget.allows(done);
            for event in events.drain(..) {
                let (connection, slot) = &mut self.lanes[usize::try_from(event.data.u64())?];
                if !connection.read()? {
                    continue;
                }
                let ended = slot.accept(&connection.body)?;
                done += usize::from(ended);
                if ended && !go_on {
                    busy -= 1;
                } else {
                    connection.send(slot.request())?;
                }
            }
        }
        Ok(done)
    }
}

/// A new connection for each call, with all the slots' calls in flight together.
pub fn reconnecting(address: SocketAddr, slots: &mut [Slot], budget: Budget) -> Result<usize> {
    let mut done = 0;
    while done == 0 || budget.allows(done) {
        let mut connections = Vec::new();
        for slot in &*slots {
            let mut connection = Connection::open(address)?;
            connection.send(slot.request())?;
            connections.push(connection);
        }
        for (slot, mut connection) in slots.iter_mut().zip(connections) {
            while !connection.read()? {}
            done += usize::from(slot.accept(&connection.body)?);
        }
    }
    Ok(done)
}

/// Waits for the next event on a stream, which must be one notification of `method`.
pub fn notification(stream: &mut Connection, method: &str) -> Result<()> {
    loop {
        if stream.body.ends_with(b"\n\n") {
            let messages = exchange::messages(&stream.body)?;
            stream.body.clear();
            match &messages[..] {
                [] => {}
                [message] => return expect(message, "/method", &method.into()),
                _ => {
                    return Err(
                        format!("wanted one {method}, got {} messages", messages.len()).into()
                    );
                }
            }
        }
        if stream.read()? {
            return Err(format!(
                "the stream ended: {:.400}",
                String::from_utf8_lossy(&stream.body)
            )
            .into());
        }
    }
}

/// A server's pipes. What is in flight must fit in them, for a write here blocks.
pub struct Pipes {
    input: ChildStdin,
    output: ChildStdout,
    /// `buffer[..filled]` is the start of a line.
    buffer: Vec<u8>,
    filled: usize,
}

impl Pipes {
    pub fn of(server: &mut Server) -> Result<Self> {
        let (input, output) =
            server.0.stdin.take().zip(server.0.stdout.take()).ok_or("no pipes")?;
        Ok(Self { input, output, buffer: vec![0; 1 << 17], filled: 0 })
    }

    pub fn send(&mut self, request: &[u8]) -> Result<()> {
        Ok(self.input.write_all(request)?)
    }

    /// Waits until there is something to read.
    pub fn wait(&self) -> Result<()> {
        match poll(&mut [PollFd::new(&self.output, PollFlags::IN)], Some(&TIMEOUT))? {
            0 => Err(SILENT.into()),
            _ => Ok(()),
        }
    }

    /// Reads once, and hands over each complete line.
    pub fn read(&mut self, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        self.wait()?;
        match self.output.read(&mut self.buffer[self.filled..])? {
            0 => return Err("the server closed its output, or sent too long a line".into()),
            count => self.filled += count,
        }
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', &self.buffer[..self.filled]) {
            take(&self.buffer[start..end])?;
            start = end + 1;
        }
        self.buffer.copy_within(start..self.filled, 0);
        self.filled -= start;
        Ok(())
    }

    /// Keeps every slot's call in flight. Slot `i` must have the id `i + 1`.
    pub fn run(&mut self, slots: &mut [Slot], echoes_id: bool, budget: Budget) -> Result<usize> {
        let mut waiting: VecDeque<usize> = (0..slots.len()).collect();
        let mut batch: Vec<u8> = slots.iter().flat_map(Slot::request).copied().collect();
        let mut done = 0;
        while !waiting.is_empty() {
            self.send(&batch)?;
            batch.clear();
            let go_on = budget.allows(done);
            self.read(|line| {
                let mut place =
                    waiting.iter().position(|&index| !echoes_id || slots[index].has_passed(line));
                if place.is_none() {
                    let id = &exchange::response(line)?.0["id"];
                    place = waiting.iter().position(|&index| *id == index + 1);
                }
                let index = place.and_then(|place| waiting.remove(place));
                let index = index.ok_or_else(|| {
                    format!("nothing asked for {:.400}", String::from_utf8_lossy(line))
                })?;
                let ended = slots[index].accept(line)?;
                done += usize::from(ended);
                if go_on || !ended {
                    batch.extend_from_slice(slots[index].request());
                    waiting.push_back(index);
                }
                Ok(())
            })?;
        }
        Ok(done)
    }
}
