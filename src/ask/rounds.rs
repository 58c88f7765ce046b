//! Carrying a round of questions to the client, and its answers back.
//!
//! A stateless call ends with `input_required` and comes back with its sealed state. Any other
//! call stays open and waits on its mailbox.

use std::future::poll_fn;
use std::mem;

use async_io::Timer;
use smol::future::or;

use super::seal::{Sealer, State};
use super::{Answer, Ask};
use crate::call::{Call, Posted, Reply, ResultType};
use crate::error::Cause;
use crate::json::{Json, Kind};
use crate::limits::Limit;
use crate::rpc::{Fault, Field, member};
use crate::{Error, Result, join};

fn is_stateless(call: &Call) -> bool {
    call.0.terms.revision.stateless && !call.0.terms.detached
}

#[doc(hidden)]
impl<'a> Ask<'a> {
    /// Takes up the questions of a call where the client left them.
    pub fn begin(call: &'a Call) -> Result<Ask<'a>> {
        let field = |field| call.message().get(field).filter(|_| is_stateless(call));
        let (token, answers) = (field(Field::RequestState), field(Field::InputResponses));
        if answers.is_some_and(|answers| answers.kind() != Kind::Object) {
            return Err(Fault::params(&["`inputResponses` must be an object"]).into());
        }
        let mut state = match token {
            Some(token) => Sealer::of(call).open(call, token).ok_or_else(Fault::bad_state)?,
            None => State::new(call),
        };
        call.0.key.get_or_init(|| state.key.clone());
        for asked in state.asked.iter_mut().filter(|asked| asked.answer.is_none()) {
            asked.answer = member(answers, &asked.key)?.map(|answer| answer.raw().into());
        }
        Ok(Ask {
            call,
            state,
            presented: token.is_some(),
            open: Vec::new(),
            fatal: None,
            kept: &[],
        })
    }

    /// Fails the build unless a client can show `T` as a form.
    #[track_caller]
    pub const fn check_form<T: Answer>() {
        T::FORM.check_form();
    }

    /// Whether there is nothing left to ask, given the errors of the pre-steps. A call that is
    /// over, with a yes or a no, spends its state before anything else happens.
    pub fn is_over(&mut self, errors: &mut [Option<&mut Error>]) -> Result<bool> {
        let mut errors = errors.iter_mut().flatten();
        let failure = errors.find(|error| !matches!(*error.0, Cause::Unanswered));
        let failure = failure.map(|error| mem::replace(*error, Error::new(Cause::Unanswered)));
        if let Some(fault) = self.fatal.take() {
            return Err(fault.into());
        }
        let over = failure.is_some() || self.open.is_empty();
        if over && self.presented && !Sealer::of(self.call).spend(self.call, &self.state) {
            return Err(Fault::bad_state().into());
        }
        failure.map_or(Ok(over), Err)
    }

    /// Puts the open questions to the client.
    pub async fn round(&mut self) -> Result<()> {
        let call = self.call;
        let context = call.0.context;
        let questions = mem::take(&mut self.open);
        self.state.rounds += 1;
        if self.state.rounds as usize > context.limit(Limit::Rounds) {
            return Err(context
                .exceeded("nothing was done: too many questions", Limit::Rounds)
                .into());
        }
        if is_stateless(call) {
            return Err(Error::new(Cause::Early(self.input_required(&questions))));
        }
        let keys = self.post(questions);
        let answers = poll_fn(|cx| call.0.mailbox.poll_answers(cx.waker()));
        let expiry = async {
            Timer::after(self.state.time_left(context)).await;
            None
        };
        match or(answers, expiry).await {
            Some(answers) => self.record(&keys, answers),
            None if self.state.time_left(context).is_zero() => {
                if !call.0.terms.detached {
                    call.0.mailbox.withdraw();
                }
                let what = "nothing was done: the question was not answered in time";
                Err(context.exceeded(what, Limit::QuestionSeconds).into())
            }
            None => Err("nothing was done: the connection closed before the answer came".into()),
        }
    }

    fn input_required(&self, questions: &[Posted]) -> Reply {
        let mut reply = Reply { kind: ResultType::Other(&"input_required"), ..Reply::default() };
        let out = reply.members.key("inputRequests").open_object();
        for question in questions {
            question.write_member(out);
        }
        out.close_object().key("requestState");
        Sealer::of(self.call).seal(self.call, &self.state, out);
        reply
    }

    /// Returns the questions' keys. A request's id holds the call's random key, so that no answer
    /// can reach another call, even after a restart.
    fn post(&self, mut questions: Vec<Posted>) -> Vec<String> {
        let keys = questions.iter().map(|question| question.id.clone()).collect();
        let as_requests = !self.call.0.terms.detached;
        for question in questions.iter_mut().filter(|_| as_requests) {
            question.id = join(&[&self.state.key, "-", &question.id]);
        }
        self.call.0.mailbox.post(questions, as_requests);
        keys
    }

    fn record(&mut self, keys: &[String], answers: Vec<Posted>) -> Result<()> {
        for (key, answer) in keys.iter().zip(answers.into_iter().filter_map(|posted| posted.answer))
        {
            let answer = answer.map_err(|error| {
                let why = error.json().get("message").and_then(Json::as_str);
                let why = why.as_deref().unwrap_or("no reason given");
                join(&["nothing was done: the client could not answer `", key, "`: ", why])
            })?;
            for asked in self.state.asked.iter_mut().filter(|asked| asked.key == *key) {
                asked.answer = Some(answer.json().raw().into());
            }
        }
        Ok(())
    }
}
