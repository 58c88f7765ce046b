//! What passes between a running call and its client before the reply: notices out, answers and
//! cancellation in. It is bounded, so a client that does not read costs no more memory.

use std::sync::Mutex;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::task::{Poll, Waker};

use super::{Call, Level, Streams};
use crate::json::{Json, JsonBuf, Writer};
use crate::lock;
use crate::schema::Schema;

/// Past this many unsent bytes, progress and log notices are dropped.
const BACKLOG: usize = 128 << 10;

#[derive(Default)]
pub(crate) struct Mailbox {
    used: AtomicBool,
    cancelled: AtomicBool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    /// Whole messages, each ending in a line feed.
    notices: Writer,
    progress: Option<f64>,
    questions: Vec<Posted>,
    /// No answer can arrive any more.
    hung_up: bool,
    driver: Option<Waker>,
    asker: Option<Waker>,
}

/// A question that waits for a message from the client.
pub(crate) struct Posted {
    /// What the answer will be labelled with.
    pub id: String,
    /// The `method` and `params` members of the request.
    pub request: Writer,
    /// The client's result, or its error.
    pub answer: Option<Result<JsonBuf, JsonBuf>>,
}

impl Posted {
    /// Writes the question as a member of an `InputRequests` object.
    pub fn write_member(&self, out: &mut Writer) {
        out.key(&self.id).open_object().append(&self.request).close_object();
    }
}

impl Mailbox {
    #[inline]
    pub fn is_unused(&self) -> bool {
        !self.used.load(SeqCst)
    }

    pub fn is_cancelled(&self) -> bool {
        self.cancelled.load(SeqCst)
    }

    pub fn has_progress(&self) -> bool {
        lock(&self.inner).progress.is_some()
    }

    /// Changes the contents, then wakes whoever waits on them.
    fn change(&self, change: &mut dyn FnMut(&mut Inner)) {
        self.used.store(true, SeqCst);
        let mut inner = lock(&self.inner);
        change(&mut inner);
        let waiting = [inner.driver.take(), inner.asker.take()];
        drop(inner);
        waiting.into_iter().flatten().for_each(Waker::wake);
    }

    pub fn cancel(&self) {
        self.change(&mut |_| self.cancelled.store(true, SeqCst));
    }

    /// Marks the call as over, once nothing drives it any more.
    pub fn close(&self) {
        self.cancelled.store(true, SeqCst);
        // The driver holds this mailbox, so its waker must not stay here.
        let driver = lock(&self.inner).driver.take();
        drop(driver);
    }

    pub fn hang_up(&self) {
        self.change(&mut |inner| inner.hung_up = true);
    }

    /// Has `driver` woken by the next notice or cancellation. Moves the notices so far to `out`,
    /// and says whether there were any.
    pub fn collect(&self, driver: &Waker, out: &mut Writer) -> bool {
        let mut inner = lock(&self.inner);
        inner.driver = Some(driver.clone());
        let notices = std::mem::take(&mut inner.notices);
        let any = !notices.bytes.is_empty() && !self.is_cancelled();
        if any {
            out.append(&notices);
        }
        any
    }

    /// Opens a round of questions. They are sent as requests if `send`; else they are polled for.
    pub fn post(&self, mut questions: Vec<Posted>, send: bool) {
        self.change(&mut |inner| {
            for question in questions.iter().filter(|_| send) {
                inner.notices.raw(r#"{"jsonrpc":"2.0","id":"#).string(&question.id);
                inner.notices.next().append(&question.request).raw("}\n");
            }
            inner.questions = std::mem::take(&mut questions);
        });
    }

    /// Cancels the requests that have no answer, so that the client closes their forms.
    pub fn withdraw(&self) {
        self.change(&mut |Inner { notices, questions, .. }| {
            for question in questions.iter().filter(|posted| posted.answer.is_none()) {
                let params = |out: &mut Writer| {
                    out.key("requestId").string(&question.id);
                };
                crate::rpc::write_notification("cancelled", &params, notices);
            }
        });
    }

    /// Takes an answer, if `id` labels a question that has none yet.
    pub fn answer(&self, id: &str, answer: Result<Json<'_>, Json<'_>>) {
        self.change(&mut |inner| {
            if let Some(question) = inner.questions.iter_mut().find(|question| question.id == id) {
                question
                    .answer
                    .get_or_insert_with(|| answer.map(Json::to_buf).map_err(Json::to_buf));
            }
        });
    }

    /// The posted questions once all are answered, or `None` once they cannot be.
    pub fn poll_answers(&self, asker: &Waker) -> Poll<Option<Vec<Posted>>> {
        let mut inner = lock(&self.inner);
        if inner.questions.iter().all(|question| question.answer.is_some()) {
            return Poll::Ready(Some(std::mem::take(&mut inner.questions)));
        }
        if inner.hung_up {
            return Poll::Ready(None);
        }
        inner.asker = Some(asker.clone());
        Poll::Pending
    }

    /// Writes the unanswered questions as the members of an `InputRequests` object.
    #[cfg(feature = "tasks")]
    pub fn write_unanswered(&self, out: &mut Writer) {
        for question in lock(&self.inner).questions.iter().filter(|posted| posted.answer.is_none())
        {
            question.write_member(out);
        }
    }
}

impl Call {
    /// Reports progress, if the client asked for it. `message` may be empty.
    ///
    /// A report that does not go beyond the last is dropped, as the protocol requires, and so are
    /// reports to a client that has fallen 128 KiB behind.
    pub fn progress(&self, done: f64, total: Option<f64>, message: &str) {
        let Some(token) = self.message().progress_token() else { return };
        let mut advances = |last: &mut Option<f64>| {
            let advanced = done.is_finite() && last.is_none_or(|last| done > last);
            if advanced {
                *last = Some(done);
            }
            advanced
        };
        self.notify("progress", &mut advances, &|out| {
            out.quoted_key(r#""progressToken":"#).json(token);
            out.quoted_key(r#""progress":"#).number(done);
            if let Some(total) = total.filter(|total| total.is_finite()) {
                out.quoted_key(r#""total":"#).number(total);
            }
            out.text_member("message", message);
        });
    }

    /// Sends the client a log message, if the server declares [`logging`](crate::Server::logging)
    /// and the client wants this level.
    #[deprecated(note = "revision 2026-07-28 deprecates logging; write to stderr instead")]
    pub fn log(&self, level: Level, data: impl Schema) {
        if self.0.terms.log_level.is_some_and(|least| level >= least) {
            self.notify("message", &mut |_| true, &|out| {
                data.write(out.key("level").string(level.name()).key("data"));
            });
        }
    }

    /// Queues a notification if `admit`, which is given the last progress, agrees.
    fn notify(
        &self,
        method: &str,
        admit: &mut dyn FnMut(&mut Option<f64>) -> bool,
        params: &dyn Fn(&mut Writer),
    ) {
        if self.0.terms.streams != Streams::Wanted || self.is_cancelled() {
            return;
        }
        self.0.mailbox.change(&mut |Inner { notices, progress, .. }| {
            if notices.bytes.len() < BACKLOG && admit(progress) {
                crate::rpc::write_notification(method, params, notices);
            }
        });
    }
}
