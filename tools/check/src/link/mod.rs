//! Carrying bytes to a server and back, over either transport. Nothing here reads a message.
//!
//! Whatever can block runs on a thread of its own and reports through one bounded channel, so the
//! caller's deadline holds against a server that is silent, endless or not reading.

mod group;
mod http;
mod launch;
mod process;
mod sse;
mod stderr;
mod tls;

use std::fmt;
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::time::{Duration, Instant};

pub use http::{Endpoint, Head, Headers, Verb, parse_header, parse_url};
pub use launch::{Environment, Launch, SDK_VARIABLES, shell_environment, variable_name};
use process::Process;
pub use tls::Trust;

/// The most that is read of one message, or of all the pages of one list.
pub const MAX_MESSAGE: usize = 16 << 20;

/// The server to talk to.
pub enum Target {
    Command(Launch),
    Url(Endpoint),
}

/// Names an HTTP exchange. Everything on stdio belongs to one.
pub type Ticket = u64;

type Events = SyncSender<(Ticket, Event)>;

pub enum Event {
    Head(Head),
    /// A line, a body or an SSE event: what should be one message.
    Payload(Vec<u8>),
    /// The `endpoint` event, with which the retired HTTP+SSE transport opens its stream.
    SseEndpoint,
    End(Loss),
}

/// Why nothing more will come.
#[derive(Clone, Debug)]
pub enum Loss {
    Unreachable(String),
    /// The process has exited or the response has ended.
    Closed(String),
    /// The checker went as far as it can. This says nothing against the server.
    Limit(String),
    /// How long was waited, and the last lines of the server's stderr.
    Silent(Duration, String),
}

impl Loss {
    pub fn too_long() -> Loss {
        Loss::Limit(format!("a reply is over the checker's limit of {} MiB", MAX_MESSAGE >> 20))
    }
}

impl fmt::Display for Loss {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Loss::Unreachable(why) | Loss::Closed(why) | Loss::Limit(why) => f.write_str(why),
            Loss::Silent(time, stderr) => {
                write!(f, "no reply within {:.1} s{stderr}", time.as_secs_f64())
            }
        }
    }
}

/// A running server, or a place to send requests. Dropping it ends the processes that it started.
pub struct Link {
    events: Receiver<(Ticket, Event)>,
    transport: Transport,
}

enum Transport {
    Stdio(Process),
    Http { endpoint: Endpoint, events: Events, sent: Ticket },
}

impl Link {
    pub fn open(target: &Target) -> Result<Link, Loss> {
        let (sender, events) = mpsc::sync_channel(2);
        let transport = match target {
            Target::Command(launch) => Transport::Stdio(Process::start(launch, sender)?),
            Target::Url(endpoint) => {
                Transport::Http { endpoint: endpoint.clone(), events: sender, sent: 0 }
            }
        };
        Ok(Link { events, transport })
    }

    pub fn is_http(&self) -> bool {
        matches!(self.transport, Transport::Http { .. })
    }

    /// Sends without waiting. On stdio only the body of a POST means anything.
    pub fn send(&mut self, verb: Verb, headers: Headers) -> Ticket {
        match (&mut self.transport, verb) {
            (Transport::Http { endpoint, events, sent }, verb) => {
                *sent += 1;
                endpoint.send(verb, headers, *sent, events.clone());
                return *sent;
            }
            (Transport::Stdio(process), Verb::Post(line)) => process.write(line),
            (Transport::Stdio(_), _) => {}
        }
        process::TICKET
    }

    /// The loss of having `waited` in vain.
    pub fn silence(&self, waited: Duration) -> Loss {
        match &self.transport {
            Transport::Stdio(process) => Loss::Silent(waited, process.stderr.last_lines()),
            Transport::Http { .. } => Loss::Silent(waited, String::new()),
        }
    }

    /// The next event, or `None` once the deadline has passed.
    pub fn next(&mut self, deadline: Instant) -> Option<(Ticket, Event)> {
        let left = deadline.checked_duration_since(Instant::now())?;
        match (self.events.recv_timeout(left), &mut self.transport) {
            (Err(mpsc::RecvTimeoutError::Disconnected), Transport::Stdio(process)) => {
                Some((process::TICKET, Event::End(process.describe_exit())))
            }
            (event, _) => event.ok(),
        }
    }
}
