//! The one owner of stdout, and the order and pace of what exchanges write to it.

use std::future::poll_fn;
use std::io::Write;
use std::sync::Mutex;
use std::thread::sleep;
use std::time::{Duration, Instant};

use smol::future::yield_now;

use super::{BATCH, PAUSE};
use crate::budget::Budget;
use crate::call::{Context, Job, Reply};
use crate::json::Writer;
use crate::lock;
use crate::pool::Pool;
use crate::server::{Exchange, Step};
use crate::sys::{self, Stream};

/// The least time between a call's progress and its reply. A relay such as ssh takes both at once,
/// so only time keeps them apart for the client behind it.
const LEAST_GAP: Duration = Duration::from_millis(10);
/// The most, so that a client that writes all its calls before it reads finds room for them.
const MOST_GAP: Duration = Duration::from_millis(500);

pub(super) struct Output {
    context: &'static Context,
    /// With how many bytes have been written to it.
    stream: Mutex<(Stream, u64)>,
    /// What exchanges have written and nobody has sent yet.
    waiting: Mutex<Writer>,
    /// Where replies wait for their gap. Gaps run side by side, so one thread serves them all.
    gaps: Pool,
    pub exchanges: Budget,
}

/// When a call's progress was written, and how long the stream was by then.
struct Reported {
    at: Instant,
    sent: u64,
}

impl Output {
    pub fn new(context: &'static Context, stream: Stream) -> Output {
        let (stream, waiting) = (Mutex::new((stream, 0)), Mutex::default());
        Output { context, stream, waiting, gaps: Pool::new(1), exchanges: Budget::default() }
    }

    pub fn send(&self, lines: &mut Writer) {
        if !lines.bytes.is_empty() {
            let (stream, sent) = &mut *lock(&self.stream);
            *sent += lines.bytes.len() as u64;
            if stream.write_all(&lines.bytes).is_err() {
                sys::terminate();
            }
        }
        *lines = Writer::new();
    }

    /// Carries an exchange to its end, on the background thread.
    pub fn drive(&'static self, mut exchange: Box<dyn Exchange>) {
        let open = self.exchanges.charge(1);
        let driver = async move {
            let (mut going, mut reported) = (true, None);
            while going {
                let mut lines = Writer::new();
                let step = poll_fn(|cx| exchange.poll_next(cx, &mut lines)).await;
                going = matches!(step, Step::Notices);
                if let Step::Reply(_) = step {
                    lines.byte(b'\n');
                    if let Some(reported) = reported.take() {
                        let gap = async move { self.keep_gap(reported) };
                        self.gaps.spawn(Job::new(None, gap)).fallible().await;
                    }
                }
                // Others that are ready add their lines first, and one write takes them all.
                if lock(&self.waiting).append(&lines).bytes.len() < BATCH {
                    yield_now().await;
                }
                self.send(&mut lock(&self.waiting));
                if going && exchange.has_progress() {
                    reported = Some(Reported { at: Instant::now(), sent: lock(&self.stream).1 });
                }
            }
            drop(open);
            Ok(Reply::default())
        };
        // As a job, it shares the pool's code with the calls themselves.
        self.context.background.spawn(Job::new(None, driver)).detach();
    }

    /// Blocks until a reply cannot reach the client in one read with its progress. Claude Code and
    /// the TypeScript SDK would handle the reply first, and then report a connection error for a
    /// progress token that they no longer know. The call has ended, so it is too late to cancel.
    fn keep_gap(&self, reported: Reported) -> crate::Result<Reply> {
        let gap = || {
            let (stream, sent) = &*lock(&self.stream);
            if stream.unread() <= sent - reported.sent { LEAST_GAP } else { MOST_GAP }
        };
        while reported.at.elapsed() < gap() && !self.context.is_stopping() {
            sleep(PAUSE);
        }
        Ok(Reply::default())
    }
}
