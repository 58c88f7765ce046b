//! `mcplet-check call`: one tool call, through however many rounds of questions.

mod answers;
mod form;
mod opening;
mod outcome;
mod rounds;

use std::time::Duration;

use mcplet::json::{Json, JsonBuf};

pub use answers::Answer;
use answers::Answers;
pub use opening::Era;
use outcome::Outcome;
use rounds::{Rounds, mirrored_headers};

use crate::check;
use crate::client::{Client, ListEnd};
use crate::findings::Findings;
use crate::link::Target;
use crate::text::{excerpt, member};

pub struct Call {
    pub tool: String,
    pub arguments: JsonBuf,
    pub era: Era,
    pub answers: Vec<Answer>,
    /// Where every round after the first goes.
    pub replica: Option<Target>,
}

/// Makes the call. An error says why it could not be made.
pub fn run(target: &Target, timeout: Duration, call: &Call) -> Result<Outcome, String> {
    let (findings, answers) = (Findings::default(), Answers::new(&call.answers));
    let answer = |question: Json<'_>| answers.answer(question);
    let connect = |target: &Target| Client::open(target, timeout, &findings);
    let mut client = opening::open(&|| connect(target), call.era, timeout)?;
    let revision = client.revision;
    let replica =
        call.replica.as_ref().map(connect).transpose().map_err(|loss| loss.to_string())?;

    let listing = client.list_tools();
    let tool = listing.entries().find(|tool| member(*tool, "name") == call.tool);
    let mut rounds = Rounds {
        call,
        headers: Vec::new(),
        replica,
        findings: &findings,
        answer: &answer,
        count: 0,
    };
    if !revision.sessions {
        rounds.headers = mirrored_headers(call, tool);
    } else {
        client.answerer = Some(&answer);
        client.listen();
    }
    let result = rounds.run(&mut client)?;
    if let Ok(result) = &result {
        check::call_result(&findings, revision, tool, result.json());
    }

    let mut outcome = Outcome { revision, result, findings: findings.take(), mistake: None };
    outcome.mistake =
        if outcome.failed() && tool.is_none() && matches!(listing.end, ListEnd::Complete) {
            let names: Vec<String> = listing.entries().map(|tool| member(tool, "name")).collect();
            Some(format!(
                "the server lists no tool {:?}; it has: {}",
                call.tool,
                excerpt(&names.join(", "))
            ))
        } else if answers.lacking.get() {
            Some("a question was cancelled: give an --answer for each, or run at a terminal".into())
        } else if call.replica.is_some() && rounds.count == 1 && !outcome.failed() {
            Some("the tool asked no question, so nothing was sent to --retry-url".into())
        } else {
            None
        };
    Ok(outcome)
}
