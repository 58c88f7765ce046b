//! What passes between a running call and its client before the reply: notifications and questions
//! out, answers and cancellation in. It is bounded, so a client that does not read costs no more
//! memory.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex};
use std::task::{Poll, Waker};

use crate::admission::{Admission, Holder, Kind, Lease};
use crate::json::{Json, JsonBuf, Writer};
use crate::rpc::write_notification;
use crate::sync::lock;

/// Past this many unsent bytes, notifications need room from `admission`.
const FREE_BACKLOG: usize = 4 << 10;
/// Past this many, they are dropped.
const BACKLOG: usize = 128 << 10;
/// A longer answer needs room while it waits for the rest of its round.
const FREE_ANSWER: usize = 1 << 10;

#[derive(Default)]
pub(crate) struct Mailbox {
    is_used: AtomicBool,
    is_cancelled: AtomicBool,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    /// Whole messages, each ending in a line feed.
    unsent: Writer,
    backlog: Option<Lease>,
    progress: Option<f64>,
    status: Status,
    questions: Vec<Question>,
    /// Why the questions cannot all be answered any more.
    unanswerable: Option<Unanswerable>,
    driver: Option<Waker>,
    asker: Option<Waker>,
}

/// What a call that is polled for has last said of itself.
#[derive(Clone, Default)]
pub(crate) struct Status {
    pub message: String,
    /// When that or its questions last changed, in milliseconds since 1970.
    pub changed: u64,
}

/// A question that waits for a message from the client.
pub(crate) struct Question {
    /// What the answer will be labelled with.
    pub id: String,
    /// The `method` and `params` members of the request.
    pub request: Writer,
    /// The client's result, or its error.
    pub answer: Option<Result<JsonBuf, JsonBuf>>,
    admission: Arc<Admission>,
    holder: Holder,
    /// The bytes of `answer`.
    lease: Option<Lease>,
}

#[derive(Clone, Copy)]
pub(crate) enum Unanswerable {
    Disconnected,
    /// An answer came that its client had no room for.
    NoRoom,
}

impl Question {
    pub fn new(id: String, request: Writer, admission: Arc<Admission>, holder: Holder) -> Question {
        Question { id, request, answer: None, admission, holder, lease: None }
    }

    /// Says whether there is room to keep the answer.
    fn keep(&mut self, answer: Result<Json<'_>, Json<'_>>) -> bool {
        let (Ok(json) | Err(json)) = answer;
        if json.raw().len() > FREE_ANSWER {
            // Nothing can give way here: that would run destructors under the mailbox's lock.
            let claim = self.holder.bytes(Kind::Question, json.raw().len());
            let Some(lease) = self.admission.try_take(claim) else { return false };
            self.lease = Some(lease);
        }
        self.answer = Some(answer.map(Json::to_buf).map_err(Json::to_buf));
        true
    }

    /// Writes the question as a member of an `InputRequests` object.
    pub fn write_member(&self, out: &mut Writer) {
        out.key(&self.id).open_object().append(&self.request).close_object();
    }
}

impl Inner {
    /// The protocol requires progress to increase.
    fn advances(&mut self, done: f64) -> bool {
        let advances = done.is_finite() && self.progress.is_none_or(|last| done > last);
        if advances {
            self.progress = Some(done);
        }
        advances
    }
}

impl AsRef<Mailbox> for Mailbox {
    fn as_ref(&self) -> &Mailbox {
        self
    }
}

impl Mailbox {
    #[inline]
    pub fn is_unused(&self) -> bool {
        !self.is_used.load(SeqCst)
    }

    pub fn is_cancelled(&self) -> bool {
        self.is_cancelled.load(SeqCst)
    }

    pub fn has_progress(&self) -> bool {
        lock(&self.inner).progress.is_some()
    }

    /// Changes the contents, then wakes whoever waits on them.
    fn change(&self, change: &mut dyn FnMut(&mut Inner)) {
        self.is_used.store(true, SeqCst);
        let mut inner = lock(&self.inner);
        change(&mut inner);
        let waiting = [inner.driver.take(), inner.asker.take()];
        drop(inner);
        waiting.into_iter().flatten().for_each(Waker::wake);
    }

    pub fn cancel(&self) {
        self.change(&mut |_| self.is_cancelled.store(true, SeqCst));
    }

    /// Marks the call as over, once nothing drives it any more.
    pub fn close(&self) {
        self.is_cancelled.store(true, SeqCst);
        // The driver holds this mailbox, so its waker must not stay here.
        let mut inner = lock(&self.inner);
        let unwanted =
            (inner.driver.take(), inner.backlog.take(), std::mem::take(&mut inner.unsent));
        drop(inner);
        drop(unwanted);
    }

    /// Tells a call that waits for an answer, now or later, that none can come.
    pub fn disconnect(&self) {
        self.change(&mut |inner| inner.unanswerable = Some(Unanswerable::Disconnected));
    }

    /// Has `driver` woken by the next message or cancellation. Moves the messages so far to `out`,
    /// and says whether there were any.
    pub fn collect(&self, driver: &Waker, out: &mut Writer) -> bool {
        let mut inner = lock(&self.inner);
        inner.driver = Some(driver.clone());
        let (unsent, _backlog) = (std::mem::take(&mut inner.unsent), inner.backlog.take());
        drop(inner);
        let any = !unsent.bytes.is_empty() && !self.is_cancelled();
        if any {
            out.append(&unsent);
        }
        any
    }

    /// Queues a notification, unless its `progress` does not advance or the client is far behind.
    /// `room` is asked for a lease on a backlog of that many bytes.
    pub(super) fn notify(
        &self,
        method: &str,
        progress: Option<f64>,
        params: &dyn Fn(&mut Writer),
        room: &dyn Fn(usize) -> Option<Lease>,
    ) {
        self.change(&mut |inner| {
            let length = inner.unsent.bytes.len();
            if length > FREE_BACKLOG && inner.backlog.is_none() {
                inner.backlog = room(BACKLOG);
            }
            let most = if inner.backlog.is_some() { BACKLOG } else { FREE_BACKLOG };
            if length <= most && progress.is_none_or(|done| inner.advances(done)) {
                write_notification(method, params, &mut inner.unsent);
            }
        });
    }

    /// Keeps the progress of a call that is polled for, if it advances.
    pub(super) fn set_status(&self, done: f64, status: Status) {
        let mut inner = lock(&self.inner);
        if inner.advances(done) {
            inner.status = status;
        }
    }

    /// Sends a round of questions as requests. Only their ids are kept.
    pub fn send(&self, mut questions: Vec<Question>) {
        self.change(&mut |inner| {
            for question in &mut questions {
                inner.unsent.raw(r#"{"jsonrpc":"2.0","id":"#).string(&question.id);
                inner.unsent.next().append(&std::mem::take(&mut question.request)).raw("}\n");
            }
            inner.questions = std::mem::take(&mut questions);
        });
    }

    /// Keeps a round of questions for the client to poll for.
    pub fn post(&self, questions: Vec<Question>, now: u64) {
        let mut inner = lock(&self.inner);
        (inner.questions, inner.status.changed) = (questions, now);
    }

    /// Cancels the requests that have no answer, so that the client closes their forms.
    pub fn withdraw(&self) {
        self.change(&mut |Inner { unsent, questions, .. }| {
            for question in questions.iter().filter(|question| question.answer.is_none()) {
                let params = |out: &mut Writer| {
                    out.key("requestId").string(&question.id);
                };
                write_notification("cancelled", &params, unsent);
            }
        });
    }

    /// Takes an answer, and says whether `id` labels a question that had none yet.
    pub fn answer(&self, id: &str, answer: Result<Json<'_>, Json<'_>>) -> bool {
        let mut is_taken = false;
        self.change(&mut |inner| {
            let is_open = |question: &&mut Question| question.id == id && question.answer.is_none();
            if let Some(question) = inner.questions.iter_mut().find(is_open) {
                is_taken = question.keep(answer);
                if !is_taken {
                    inner.unanswerable = Some(Unanswerable::NoRoom);
                }
            }
        });
        is_taken
    }

    /// The questions once all are answered, or why they cannot be.
    pub fn poll_answers(&self, asker: &Waker) -> Poll<Result<Vec<Question>, Unanswerable>> {
        let mut inner = lock(&self.inner);
        if inner.questions.iter().all(|question| question.answer.is_some()) {
            return Poll::Ready(Ok(std::mem::take(&mut inner.questions)));
        }
        if let Some(why) = inner.unanswerable {
            return Poll::Ready(Err(why));
        }
        inner.asker = Some(asker.clone());
        Poll::Pending
    }

    /// The status of a call that is polled for. Its unanswered questions are written as the members
    /// of an `InputRequests` object.
    pub fn status(&self, unanswered: &mut Writer) -> Status {
        let inner = lock(&self.inner);
        for question in inner.questions.iter().filter(|question| question.answer.is_none()) {
            question.write_member(unanswered);
        }
        inner.status.clone()
    }
}
