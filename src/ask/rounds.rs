//! Carrying a round of questions to the client, and its answers back.
//!
//! Where the revision has `input_required`, the call ends with it and comes back with its sealed
//! state. Any other call stays open and waits on its mailbox.

use std::future::poll_fn;
use std::mem;
use std::time::Instant;

use async_io::Timer;
use smol::future::or;

use super::answer::Answer;
use super::questions::{Ask, Spending};
use super::seal::{Sealer, State};
use super::store::SharedStore;
use crate::admission::Kind as Held;
use crate::call::{Call, Job, Question, Reply, ResultType, Unanswerable};
use crate::error::{Error, Result};
use crate::json::{Json, Kind};
use crate::limits::Limit;
use crate::rpc::{Fault, Member, unique_member};
use crate::stderr::report;

/// Whether a round ends the request, and its answers come with the next one.
fn ends_request(call: &Call) -> bool {
    call.info().revision.input_required && !call.info().is_detached
}

#[doc(hidden)]
impl<'a> Ask<'a> {
    /// Takes up the questions of a call where the client left them.
    pub fn begin(call: &'a Call) -> Result<Ask<'a>> {
        let member = |member| call.message().get(member).filter(|_| ends_request(call));
        let (token, answers) = (member(Member::RequestState), member(Member::InputResponses));
        if answers.is_some_and(|answers| answers.kind() != Kind::Object) {
            return Err(Fault::params("`inputResponses` must be an object").into());
        }
        let mut state = match token {
            Some(token) => Sealer::of(call).open(call, token).ok_or_else(Fault::bad_state)?,
            None => State::new(call),
        };
        call.continue_under(&state.key);
        for asked in state.asked.iter_mut().filter(|asked| asked.answer.is_none()) {
            asked.answer = unique_member(answers, &asked.key)?.map(|answer| answer.raw().into());
        }
        let spending = match token {
            None => Spending::Nothing,
            Some(_)
                if call
                    .context()
                    .states()
                    .is_some_and(|all| all.get::<SharedStore>().is_some()) =>
            {
                Spending::Shared
            }
            Some(_) => Spending::Local,
        };
        Ok(Ask {
            call,
            state,
            spending,
            open: Vec::new(),
            step_waits: false,
            step_refusals: Vec::new(),
            failure: None,
            fatal: None,
            deadline: None,
            leases: Vec::new(),
            kept: &[],
        })
    }

    /// Fails the build unless a client can show `T` as a form.
    #[track_caller]
    pub const fn check_form<T: Answer>() {
        T::FORM.check_form();
    }

    /// Notes how one pre-step ended. The error of a step that met an open question is no failure,
    /// whatever the step has made of it on the way up, unless it passes on a refusal of another.
    pub fn end_step(&mut self, error: Option<&mut Error>) {
        let (waits, refusals) =
            (mem::take(&mut self.step_waits), mem::take(&mut self.step_refusals));
        let is_final = |error: &Error| {
            !waits || refusals.iter().any(|refusal| error.message().contains(refusal))
        };
        if let Some(error) = error.filter(|error| self.failure.is_none() && is_final(error)) {
            self.failure = Some(mem::replace(error, "the pre-step failed".into()));
        }
    }

    /// Whether the body can run; if not, `round` comes next. A call that is over, with a yes or a
    /// no, spends its state before anything else happens.
    pub fn is_over(&mut self) -> Result<bool> {
        if let Some(fault) = self.fatal.take() {
            return Err(fault.into());
        }
        let failure = self.failure.take();
        if failure.is_none() && !self.open.is_empty() {
            return Ok(false);
        }
        match self.spending {
            Spending::Shared => {
                self.open.clear();
                return Ok(false);
            }
            Spending::Local if !Sealer::of(self.call).spend(self.call, &self.state) => {
                return Err(Fault::bad_state().into());
            }
            Spending::Local | Spending::Nothing => {}
        }
        failure.map_or(Ok(true), Err)
    }

    /// Does what must happen before the pre-steps run again. If that takes another request, it
    /// returns this one's reply.
    pub async fn round(&mut self) -> Result<Option<Reply>> {
        let (call, questions) = (self.call, mem::take(&mut self.open));
        if questions.is_empty() {
            spend_shared(call).await?;
            self.spending = Spending::Local;
            return Ok(None);
        }
        self.state.rounds += 1;
        if self.state.rounds as usize > call.context().limit(Limit::Rounds) {
            return Err(call
                .context()
                .exceeded("nothing was done: too many questions", Limit::Rounds)
                .into());
        }
        if ends_request(call) {
            return Ok(Some(self.input_required(&questions)));
        }
        self.wait_for_answers(questions).await.map(|()| None)
    }

    fn input_required(&self, questions: &[Question]) -> Reply {
        let mut reply = Reply { kind: ResultType::Interim(&"input_required"), ..Reply::default() };
        let out = reply.members.key("inputRequests").open_object();
        for question in questions {
            question.write_member(out);
        }
        out.close_object().key("requestState");
        Sealer::of(self.call).seal(self.call, &self.state, out);
        reply
    }

    async fn wait_for_answers(&mut self, mut questions: Vec<Question>) -> Result<()> {
        let (call, context) = (self.call, self.call.context());
        let keys: Vec<_> = questions.iter().map(|question| question.id.clone()).collect();
        let size = questions.iter().map(|question| question.request.bytes.len()).sum();
        let _room = context.admission().take(call.holder().bytes(Held::Question, size))?;
        if call.info().is_detached {
            call.mailbox().post(questions, context.now());
        } else {
            // The call's random key keeps an answer from reaching another call, even after a restart.
            for question in &mut questions {
                question.id = format!("{}-{}", self.state.key, question.id);
            }
            call.mailbox().send(questions);
        }
        let deadline =
            *self.deadline.get_or_insert(Instant::now() + context.duration(Limit::QuestionSeconds));
        let give_up = |why, limit| {
            if !call.info().is_detached {
                call.mailbox().withdraw();
            }
            context.exceeded(why, limit)
        };
        let answers = async {
            let answers = poll_fn(|cx| call.mailbox().poll_answers(cx.waker())).await;
            answers.map_err(|why| match why {
                Unanswerable::Disconnected => {
                    "nothing was done: the connection closed before the answer came".to_owned()
                }
                Unanswerable::NoRoom => {
                    give_up("nothing was done: no room for the answer", Limit::BufferedBytes)
                }
            })
        };
        let expiry = async {
            Timer::at(deadline).await;
            Err(give_up(
                "nothing was done: the question was not answered in time",
                Limit::QuestionSeconds,
            ))
        };
        let answers = or(answers, expiry).await?;
        self.record(&keys, answers)
    }

    fn record(&mut self, keys: &[String], answered: Vec<Question>) -> Result<()> {
        for (key, answer) in
            keys.iter().zip(answered.into_iter().filter_map(|question| question.answer))
        {
            let answer = answer.map_err(|error| {
                let why = error.json().get("message").and_then(Json::as_str);
                let why = why.as_deref().unwrap_or("no reason given");
                format!("nothing was done: the client could not answer `{key}`: {why}")
            })?;
            let claim = self.call.holder().bytes(Held::Question, answer.json().raw().len());
            self.leases.push(self.call.context().admission().take(claim)?);
            for asked in self.state.asked.iter_mut().filter(|asked| asked.key == *key) {
                asked.answer = Some(answer.json().raw().into());
            }
        }
        Ok(())
    }
}

/// Spends the call's state in the shared store. That may block, so it takes a thread of the pool;
/// the limit on calls bounds how many do.
async fn spend_shared(call: &Call) -> Result<()> {
    let spend = |call: &Call| {
        // Twice the lifetime, since the clocks of replicas may differ by one.
        let keep_for = 2 * call.context().duration(Limit::QuestionSeconds);
        match call.state::<SharedStore>()?.0.spend(call.idempotency_key(), keep_for) {
            Ok(true) => Ok(Reply::default()),
            Ok(false) => Err(Fault::bad_state().into()),
            Err(error) => {
                // The cause may name a host or a path, which is not the client's to see.
                report(format!("the record of spent confirmations failed: {}", error.message()));
                Err(Error::internal(
                    "nothing was done: the record of spent confirmations cannot be reached; try again",
                ))
            }
        }
    };
    let (done, outcome) = smol::channel::bounded(1);
    let job = Job::plain(None, call.clone(), spend);
    call.context()
        .pool()
        .run(Box::new(move || drop(done.try_send(smol::future::block_on(job)))))?;
    outcome.recv().await?.map(drop)
}
