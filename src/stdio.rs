//! The stdio transport: one message a line.
//!
//! The main thread reads, blocking, and answers whatever ends at once. Only a call that does not
//! starts another thread. Replies are written when the input read so far has been served, not one
//! by one.

use std::future::poll_fn;
use std::io::{self, ErrorKind, Write};
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use smol::future::yield_now;

use crate::budget::Budget;
use crate::call::{Job, Reply};
use crate::json::Writer;
use crate::limits::Limit;
use crate::lines::{Line, Lines};
use crate::lock;
use crate::server::{Exchange, Handled, Peer, Runtime, Step};
use crate::sys::{self, Stream};

/// Replies are written early once this many bytes wait.
const BATCH: usize = 24 << 10;
/// How long reading stops for want of room. After that calls are refused, because the messages that
/// would free room, cancellations and answers, may be among those not yet read.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long calls get after a signal. Claude Code kills the process half a second after its first.
const SIGNAL_GRACE: Duration = Duration::from_millis(300);
/// How often a wait for room, or for calls to end, looks again.
const PAUSE: Duration = Duration::from_millis(1);

/// The one owner of stdout.
struct Output {
    stream: Mutex<Stream>,
    /// What exchanges have written and nobody has sent yet.
    waiting: Mutex<Writer>,
    exchanges: Budget,
}

impl Output {
    fn send(&self, lines: &mut Writer) {
        if !lines.bytes.is_empty() && lock(&self.stream).write_all(&lines.bytes).is_err() {
            sys::terminate();
        }
        *lines = Writer::new();
    }

    /// Carries an exchange to its end, on the background thread.
    fn drive(&'static self, runtime: &'static Runtime, mut exchange: Box<dyn Exchange>) {
        let open = self.exchanges.charge(1);
        let driver = async move {
            let mut going = true;
            while going {
                let step = poll_fn(|cx| exchange.poll_next(cx, &mut lock(&self.waiting))).await;
                going = matches!(step, Step::Notices);
                if let Step::Reply(_) = step {
                    lock(&self.waiting).byte(b'\n');
                }
                // Others that are ready add their lines first, and one write takes them all.
                if lock(&self.waiting).bytes.len() < BATCH {
                    yield_now().await;
                }
                self.send(&mut lock(&self.waiting));
            }
            drop(open);
            Ok(Reply::default())
        };
        // As a job, it shares the pool's code with the calls themselves.
        runtime.context.background.spawn(Job::new(None, driver)).detach();
    }
}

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
    let (stream, waiting, exchanges) = (Mutex::new(output), Mutex::default(), Budget::default());
    let output = Box::leak(Box::new(Output { stream, waiting, exchanges }));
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
                Handled::Later(exchange) => output.drive(runtime, exchange),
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
                output.drive(runtime, stream);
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
