//! The stdio transport: one message a line.
//!
//! The main thread reads, blocking, and answers whatever ends at once. Only a call that does not
//! starts another thread. Replies are written when the input read so far has been served, not one
//! by one.

mod output;

use std::io::{self, ErrorKind};
use std::thread::sleep;
use std::time::{Duration, Instant};

use self::output::Output;
use crate::json::Writer;
use crate::limits::Limit;
use crate::lines::{Line, Lines};
use crate::server::{Handled, Peer, Runtime};
use crate::sys::{self, Stream};

/// Replies are written early once this many bytes wait.
const BATCH: usize = 24 << 10;
/// How long reading stops for want of room. After that calls are refused, because the messages that
/// would free room, cancellations and answers, may be among those not yet read.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long calls get after a signal. Claude Code kills the process half a second after its first.
const SIGNAL_GRACE: Duration = Duration::from_millis(300);
/// How often a wait for room, for the client, or for calls to end looks again.
const PAUSE: Duration = Duration::from_millis(1);

struct Session {
    runtime: &'static Runtime,
    output: &'static Output,
    replies: Writer,
    /// What `initialize` settled, if it has come.
    handshake: String,
    /// Since when there has been no room for a call.
    full_since: Option<Instant>,
}

pub(crate) fn serve(
    runtime: &'static Runtime,
    mut input: Stream,
    output: Stream,
) -> io::Result<()> {
    sys::catch_signals();
    let output = Box::leak(Box::new(Output::new(&runtime.context, output)));
    let (replies, handshake) = (Writer::new(), String::new());
    let mut session = Session { runtime, output, replies, handshake, full_since: None };
    let mut lines = Lines::new(runtime.context.limit(Limit::MessageBytes));
    let mut more = Ok(true);
    while matches!(more, Ok(true)) && !sys::is_terminated() {
        more = lines.fill(&mut input).or_else(|error| match error.kind() {
            ErrorKind::Interrupted => Ok(true),
            ErrorKind::ConnectionReset => Ok(false),
            _ => Err(error),
        });
        while let Some(line) = lines.take() {
            session.serve(line);
        }
        output.send(&mut session.replies);
    }
    session.drain();
    more.map(drop)
}

impl Session {
    fn serve(&mut self, line: Line<'_>) {
        let Session { runtime, output, replies, .. } = self;
        let Line::Text(text) = line else {
            runtime.too_long().write(None, replies);
            replies.byte(b'\n');
            return;
        };
        let mut peer = Peer { session: &self.handshake, ..Peer::default() };
        loop {
            peer.patient = self.full_since.is_none_or(|since| since.elapsed() < PATIENCE);
            match runtime.handle(&mut peer, text, replies) {
                // A cancellation or an answer is about to make room.
                Handled::Accepted => self.full_since = None,
                Handled::Replied(_) => replies.bytes.push(b'\n'),
                Handled::Later(exchange) => output.drive(exchange),
                Handled::Full => {
                    self.full_since.get_or_insert_with(Instant::now);
                    output.send(replies);
                    sleep(PAUSE);
                    continue;
                }
            }
            break;
        }
        if self.full_since.is_some() && (peer.patient || runtime.has_room()) {
            self.full_since = None;
        }
        if replies.bytes.len() >= BATCH {
            output.send(replies);
        }
        if let Some(opened) = peer.opened {
            self.handshake = opened;
            if let Some(Ok(stream)) = runtime.session_stream(&Peer::default()) {
                output.send(replies);
                output.drive(stream);
            }
        }
    }

    /// Waits, within a bound, for the calls that were accepted, and cancels the rest.
    fn drain(&self) {
        let (context, start) = (&self.runtime.context, Instant::now());
        let patience = context.settings.limits.duration(Limit::DrainSeconds);
        let is_busy = || self.output.exchanges.used() + context.calls.used() > 0;
        let grace = || if sys::is_terminated() { SIGNAL_GRACE } else { patience };
        self.runtime.stop();
        while is_busy() && start.elapsed() < grace() {
            sleep(PAUSE);
        }
        let deadline = self.runtime.cancel_all();
        while is_busy() && Instant::now() < deadline {
            sleep(PAUSE);
        }
    }
}
