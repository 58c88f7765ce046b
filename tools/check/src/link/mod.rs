//! Carrying bytes to a server and back, over either transport. Nothing here reads a message.
//!
//! Whatever can block runs on a thread of its own and reports through one bounded channel, so the
//! caller's deadline holds against a server that is silent, endless or not reading.

mod group;
mod http;
mod process;
mod sse;

use std::ffi::OsString;
use std::fmt;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

pub use http::{Endpoint, Head, Headers, Verb, parse_url};
use process::Process;

/// The most that is read of one message, or of all the pages of one list.
pub const MAX_MESSAGE: usize = 16 << 20;

/// The server to talk to.
pub enum Target {
    /// A program and its arguments.
    Command(Vec<OsString>),
    Url(Endpoint),
}

/// Names an HTTP exchange. Everything on stdio belongs to one.
pub type Ticket = u64;

type Events = SyncSender<(Ticket, Event)>;

pub enum Event {
    Head(Head),
    /// A line, a body or an SSE event: what should be one message.
    Payload(Vec<u8>),
    End(Loss),
}

/// Why nothing more will come.
#[derive(Clone, Debug)]
pub enum Loss {
    Unreachable(String),
    /// The process has exited or the response has ended.
    Closed(String),
    TooLong,
    Silent(Duration),
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Loss::Unreachable(why) | Loss::Closed(why) => f.write_str(why),
            Loss::TooLong => write!(f, "the reply is over the limit of {} MiB", MAX_MESSAGE >> 20),
            Loss::Silent(time) => write!(f, "no reply within {:.1} s", time.as_secs_f64()),
        }
    }
}

/// A running server, or a place to send requests. Dropping it ends the processes that it started.
pub struct Link {
    events: Receiver<(Ticket, Event)>,
    way: Way,
}

enum Way {
    Stdio(Process),
    Http { endpoint: Endpoint, events: Events, sent: Ticket },
}

impl Link {
    pub fn open(target: &Target) -> Result<Link, Loss> {
        let (sender, events) = mpsc::sync_channel(2);
        let way = match target {
            Target::Command(command) => Way::Stdio(Process::start(command, sender)?),
            Target::Url(endpoint) => {
                Way::Http { endpoint: endpoint.clone(), events: sender, sent: 0 }
            }
        };
        Ok(Link { events, way })
    }

    pub fn is_http(&self) -> bool {
        matches!(self.way, Way::Http { .. })
    }

    /// Sends without waiting. On stdio only the body of a POST means anything.
    pub fn send(&mut self, verb: Verb, headers: Headers) -> Ticket {
        match (&mut self.way, verb) {
            (Way::Http { endpoint, events, sent }, verb) => {
                *sent += 1;
                endpoint.send(verb, headers, *sent, events.clone());
                return *sent;
            }
            (Way::Stdio(process), Verb::Post(line)) => process.write(line),
            (Way::Stdio(_), _) => {}
        }
        process::TICKET
    }

    /// The next event, or `None` once the deadline has passed.
    pub fn next(&mut self, deadline: Instant) -> Option<(Ticket, Event)> {
        let left = deadline.checked_duration_since(Instant::now())?;
        match (self.events.recv_timeout(left), &mut self.way) {
            (Err(mpsc::RecvTimeoutError::Disconnected), Way::Stdio(process)) => {
                Some((process::TICKET, Event::End(process.epitaph())))
            }
            (event, _) => event.ok(),
        }
    }
}
