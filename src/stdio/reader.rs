//! Reading lines, and serving each.

use std::cell::Cell;
use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use super::output::{BATCH, Output, PAUSE};
use crate::call::Sender;
use crate::json::Json;
use crate::limits::Limit;
use crate::lines::{Line, Lines};
use crate::rpc::{Fault, FaultKind};
use crate::server::{Busy, Dispatcher, Handled, Outbox, Peer, Started};
use crate::stderr::report;
use crate::sync::lock;
use crate::threads::{Blocking, Standby};

/// How long reading stops for want of room. After that calls are refused, because the messages that
/// would free room, cancellations and answers, may be among those not yet read.
const LONGEST_PAUSE: Duration = Duration::from_secs(1);

/// The input and its state. It passes from one thread to another when a plain function lingers.
pub(crate) struct Reader(Mutex<State>);

struct State {
    input: Box<dyn Read + Send>,
    lines: Lines,
    has_ended: bool,
    /// Held while there is input that has been read and not answered.
    busy: Option<Busy>,
    client: Client,
}

struct Client {
    dispatcher: Dispatcher,
    output: Arc<Output>,
    replies: Outbox,
    /// The plain function that the reading thread has left to run.
    started: Cell<Option<Started>>,
    /// The session that `initialize` negotiated, or empty.
    session: String,
    /// Since when there has been no room for a call.
    full_since: Option<Instant>,
}

impl Reader {
    pub fn new(
        dispatcher: Dispatcher,
        input: Box<dyn Read + Send>,
        output: Arc<Output>,
    ) -> Arc<Reader> {
        let lines = Lines::new(dispatcher.context().limit(Limit::MessageBytes));
        let client = Client {
            dispatcher,
            output,
            replies: Outbox::default(),
            started: Cell::new(None),
            session: String::new(),
            full_since: None,
        };
        Arc::new(Reader(Mutex::new(State { input, lines, has_ended: false, busy: None, client })))
    }

    /// Serves on this thread until the input ends, the server stops, or a standby takes over.
    pub fn serve(self: Arc<Reader>) {
        let (spawner, reader) =
            (lock(&self.0).client.dispatcher.context().settings().spawner.clone(), self.clone());
        let mut standby = Standby::new(spawner, Box::new(move || reader.clone().serve()));
        loop {
            let Some(function) = lock(&self.0).next_function() else { return };
            if !standby.watch(move || function.run()) {
                return;
            }
        }
    }
}

impl State {
    /// Serves lines until one calls a plain function, which must run with the state unlocked.
    fn next_function(&mut self) -> Option<Arc<dyn Blocking>> {
        let client = &mut self.client;
        if let Some(started) = client.started.take() {
            let handled = client.dispatcher.resume(started, &mut client.replies);
            client.deliver(handled, b"");
        }
        loop {
            while let Some(line) = self.lines.take() {
                client.serve(line);
                if let Some(started) = client.started.get_mut() {
                    return Some(started.function());
                }
            }
            client.output.send(&mut client.replies);
            self.busy = None;
            let shutdown = client.dispatcher.context().shutdown();
            if self.has_ended {
                shutdown.request();
                return None;
            }
            let filled = self.lines.fill(&mut self.input);
            self.busy = Some(client.dispatcher.runtime().busy());
            match filled {
                _ if shutdown.is_requested() => {
                    self.busy = None;
                    return None;
                }
                Ok(more) => self.has_ended = !more,
                Err(error) if error.kind() == ErrorKind::Interrupted => {}
                Err(error) if error.kind() == ErrorKind::ConnectionReset => self.has_ended = true,
                Err(error) => {
                    shutdown.abort(Some(io::Error::new(
                        error.kind(),
                        format!("cannot read requests: {error}"),
                    )));
                    self.has_ended = true;
                }
            }
        }
    }
}

/// Whether a line is the header with which the Language Server Protocol frames a message.
fn is_content_length(line: &[u8]) -> bool {
    const HEADER: &[u8] = b"content-length:";
    line.get(..HEADER.len()).is_some_and(|start| start.eq_ignore_ascii_case(HEADER))
}

impl Client {
    fn serve(&mut self, line: Line<'_>) {
        let text = match line {
            Line::Text(text) if !is_content_length(text) => text,
            Line::Text(_) => {
                let why = "the client frames messages with Content-Length headers; MCP's stdio takes one JSON message a line, with no headers";
                report(why);
                return self.refuse(&Fault::new(FaultKind::Parse, why), None);
            }
            Line::TooLong => return self.refuse(&self.dispatcher.too_long(), None),
        };
        loop {
            let can_wait = self.full_since.is_none_or(|since| since.elapsed() < LONGEST_PAUSE);
            let peer = Peer {
                can_wait,
                runs_next: Some(&self.started),
                ..Peer::sole(Sender { session: &self.session, ..Sender::default() })
            };
            let handled = self.dispatcher.handle(&peer, text, &mut self.replies);
            // Once a pause has run out, calls are refused without another, until one is admitted.
            if can_wait || matches!(handled, Handled::Accepted | Handled::Later(_)) {
                self.full_since = self.full_since.filter(|_| matches!(handled, Handled::Full));
            }
            if !matches!(handled, Handled::Full) {
                return self.deliver(handled, text);
            }
            self.full_since.get_or_insert_with(Instant::now);
            self.output.send(&mut self.replies);
            sleep(PAUSE);
        }
    }

    #[inline]
    fn deliver(&mut self, handled: Handled, request: &[u8]) {
        match handled {
            Handled::Replied(_) => self.end_reply(),
            Handled::Initialized(session) => {
                self.session = session;
                self.end_reply();
                if let Some(Ok(stream)) = self.dispatcher.session_stream(Sender::default()) {
                    self.output.send(&mut self.replies);
                    self.output.drive(stream).unwrap_or_else(|error| {
                        report(format!("cannot send notifications: {error}"))
                    });
                }
            }
            Handled::Later(exchange) => {
                if let Err(error) = self.output.drive(exchange) {
                    let id = Json::parse(request).ok().and_then(|request| request.get("id"));
                    self.refuse(
                        &Fault::new(FaultKind::Internal, format!("cannot start a thread: {error}")),
                        id,
                    );
                }
            }
            Handled::Accepted | Handled::Blocking | Handled::Full => {}
        }
    }

    fn refuse(&mut self, fault: &Fault, id: Option<Json<'_>>) {
        fault.write(id, &mut self.replies.text);
        self.end_reply();
    }

    #[inline]
    fn end_reply(&mut self) {
        self.replies.end().bytes.push(b'\n');
        if self.replies.has_tail() || self.replies.len() >= BATCH {
            self.output.send(&mut self.replies);
        }
    }
}
