//! Where the answers to a server's questions come from: `--answer`, or the terminal.

use std::cell::Cell;
use std::io::{self, IsTerminal};

use mcplet::json::{Json, JsonBuf, Kind};

use super::form;
use crate::client::known_json;
use crate::text::{member, safe};

/// The questions that one call may ask.
pub const MAX_QUESTIONS: usize = 32;

#[derive(Clone)]
pub enum Answer {
    /// Holds the form's content, a JSON object.
    Accept(String),
    Decline,
    Cancel,
}

impl Answer {
    pub fn parse(text: &str) -> Result<Answer, String> {
        match (&*text.trim().to_lowercase(), Json::parse(text)) {
            ("decline", _) => Ok(Answer::Decline),
            ("cancel", _) => Ok(Answer::Cancel),
            (_, Ok(content)) if content.kind() == Kind::Object => {
                Ok(Answer::Accept(content.raw().into()))
            }
            _ => Err(r#"--answer takes a JSON object such as {"confirm":true}, decline or cancel"#
                .into()),
        }
    }
}

pub struct Answers<'a> {
    given: &'a [Answer],
    pub asked: Cell<usize>,
    /// Whether a question was cancelled because nobody could answer it.
    pub lacking: Cell<bool>,
}

impl<'a> Answers<'a> {
    pub fn new(given: &'a [Answer]) -> Answers<'a> {
        Answers { given, asked: Cell::new(0), lacking: Cell::new(false) }
    }

    /// The result for `elicitation/create`. An `--answer` is used once, so that consent to one
    /// question is never taken for consent to the next.
    pub fn answer(&self, question: Json<'_>) -> JsonBuf {
        let index = self.asked.replace(self.asked.get() + 1);
        if index >= MAX_QUESTIONS {
            return known_json(r#"{"action":"cancel"}"#).to_buf();
        }
        let url = member(question, "url");
        let text = format!("{} {url}", member(question, "message"));
        eprintln!("The server asks: {}", safe(text.trim(), &['\n']));
        let answer = self.given.get(index).cloned().or_else(|| ask(question));
        self.lacking.set(self.lacking.get() || answer.is_none());
        let result = match answer.unwrap_or(Answer::Cancel) {
            Answer::Accept(_) if !url.is_empty() => r#"{"action":"accept"}"#.into(),
            Answer::Accept(content) => format!(r#"{{"action":"accept","content":{content}}}"#),
            Answer::Decline => r#"{"action":"decline"}"#.into(),
            Answer::Cancel => r#"{"action":"cancel"}"#.into(),
        };
        known_json(&result).to_buf()
    }
}

fn ask(question: Json<'_>) -> Option<Answer> {
    let input = Some(io::stdin()).filter(IsTerminal::is_terminal)?;
    let content = form::fill(question, &mut input.lock(), &mut io::stderr()).ok()?;
    Some(content.map_or(Answer::Decline, Answer::Accept))
}
