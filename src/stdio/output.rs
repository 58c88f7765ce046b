//! The one owner of the output, and the order and pace of what exchanges write to it.

use std::future::poll_fn;
use std::io::{self, ErrorKind, Write};
use std::sync::{Arc, Mutex};
use std::thread::sleep;
use std::time::{Duration, Instant};

use smol::future::{block_on, yield_now};

use crate::server::{Exchange, Outbox, Runtime, Step};
use crate::sync::lock;
use crate::sys;
use crate::threads::Executor;

/// Replies are written early once this many bytes wait.
pub(super) const BATCH: usize = 24 << 10;
/// How often a wait for room or for the client looks again.
pub(super) const PAUSE: Duration = Duration::from_millis(1);
/// The least time between a call's progress and its reply. A relay such as ssh takes both at once,
/// so only time keeps them apart for the client behind it.
const LEAST_GAP: Duration = Duration::from_millis(10);
/// The most, so that a client that writes all its calls before it reads finds room for them.
const MOST_GAP: Duration = Duration::from_millis(500);

pub(crate) trait Sink: Send {
    fn writer(&mut self) -> &mut dyn Write;

    /// No less than the bytes written that the other end has not read, or 0 if that is unknown.
    fn unread(&self) -> u64 {
        0
    }
}

impl Sink for sys::Stream {
    fn writer(&mut self) -> &mut dyn Write {
        self
    }

    fn unread(&self) -> u64 {
        sys::Stream::unread(self)
    }
}

/// A writer that cannot tell how much has been read.
pub(crate) struct Unmeasured<W>(pub W);

impl<W: Write + Send> Sink for Unmeasured<W> {
    fn writer(&mut self) -> &mut dyn Write {
        &mut self.0
    }
}

pub(crate) struct Output {
    runtime: Arc<Runtime>,
    /// With how many bytes have been written to it. `None` once it has failed or been closed.
    sink: Mutex<(Option<Box<dyn Sink>>, u64)>,
    /// What exchanges have written and nobody has sent yet.
    waiting: Mutex<Outbox>,
    /// Where replies wait for their gap. Gaps run side by side, so one thread serves them all.
    gaps: Arc<Executor>,
}

/// When a call's progress was written, and how long the stream was by then.
#[derive(Clone, Copy)]
struct Reported {
    at: Instant,
    sent: u64,
}

impl Output {
    pub fn new(runtime: Arc<Runtime>, sink: Box<dyn Sink>) -> Arc<Output> {
        let gaps = Executor::new(runtime.context().settings().spawner.clone());
        Arc::new(Output {
            runtime,
            sink: Mutex::new((Some(sink), 0)),
            waiting: Mutex::default(),
            gaps,
        })
    }

    /// Drops the writer, so that the client sees the end, unless a thread is stuck in a write.
    pub fn close(&self) {
        self.gaps.close();
        if let Ok(mut sink) = self.sink.try_lock() {
            sink.0 = None;
        }
    }

    /// Writes all of `lines`, and empties it. A failure stops the server.
    pub(super) fn send(&self, lines: &mut Outbox) {
        let Outbox { text, tail } = std::mem::take(lines);
        if text.bytes.is_empty() {
            return;
        }
        let (sink, sent) = &mut *lock(&self.sink);
        let Some(writer) = sink.as_mut().map(|sink| sink.writer()) else { return };
        *sent += (text.bytes.len() + tail.bytes.len()) as u64;
        let written = writer
            .write_all(&text.bytes)
            .and_then(|()| writer.write_all(&tail.bytes))
            .and_then(|()| writer.flush());
        if let Err(error) = written {
            *sink = None;
            let has_left =
                matches!(error.kind(), ErrorKind::BrokenPipe | ErrorKind::ConnectionReset);
            let failure = (!has_left)
                .then(|| io::Error::new(error.kind(), format!("cannot write replies: {error}")));
            self.runtime.context().shutdown().abort(failure);
        }
    }

    /// Carries an exchange to its end, on the background thread. If that cannot be started, this
    /// thread does it, and fails for an exchange that would keep it for good.
    pub(super) fn drive(self: &Arc<Output>, mut exchange: Box<dyn Exchange>) -> io::Result<()> {
        let (background, output, busy) =
            (self.runtime.context().background(), self.clone(), self.runtime.busy());
        let has_thread = match background.start() {
            Err(error) if exchange.is_open_ended() => return Err(error),
            started => started.is_ok(),
        };
        if !has_thread {
            // No answer could be read meanwhile.
            exchange.disconnect();
        }
        let driver = Box::pin(async move {
            output.carry(&mut *exchange).await;
            drop((exchange, busy));
        });
        if has_thread {
            background.spawn(driver)?.detach();
        } else {
            block_on(driver);
        }
        Ok(())
    }

    async fn carry(self: &Arc<Output>, exchange: &mut dyn Exchange) {
        let mut reported = None;
        loop {
            let mut lines = Outbox::default();
            let step = poll_fn(|cx| exchange.poll_next(cx, &mut lines)).await;
            if let Step::Reply(_) = step {
                lines.end().byte(b'\n');
                if let Some(reported) = reported {
                    let output = self.clone();
                    match self.gaps.spawn(Box::pin(async move { output.keep_gap(reported) })) {
                        Ok(gap) => drop(gap.fallible().await),
                        Err(_) => self.keep_gap(reported),
                    }
                }
            }
            // Others that are ready add their lines first, and one write takes them all.
            if self.enqueue(lines) {
                yield_now().await;
            }
            self.send(&mut lock(&self.waiting));
            if !matches!(step, Step::Messages) {
                return;
            }
            if exchange.has_progress() {
                reported = Some(Reported { at: Instant::now(), sent: lock(&self.sink).1 });
            }
        }
    }

    /// Says whether there is room for more before the next write.
    fn enqueue(&self, lines: Outbox) -> bool {
        let mut waiting = lock(&self.waiting);
        waiting.join().append(&lines.text);
        waiting.tail = lines.tail;
        !waiting.has_tail() && waiting.len() < BATCH
    }

    /// Blocks until a reply cannot reach the client in one read with its progress. Claude Code and
    /// the TypeScript SDK would handle the reply first, and then report a connection error for a
    /// progress token that they no longer know. The call has ended, so it is too late to cancel.
    fn keep_gap(&self, reported: Reported) {
        let gap = || {
            let (sink, sent) = &*lock(&self.sink);
            if sink.as_ref().is_none_or(|sink| sink.unread() <= sent - reported.sent) {
                LEAST_GAP
            } else {
                MOST_GAP
            }
        };
        while reported.at.elapsed() < gap() && !self.runtime.context().is_stopping() {
            sleep(PAUSE);
        }
    }
}
