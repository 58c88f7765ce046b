//! Picking the reply out of whatever a server sends.
//!
//! This reads more than real clients do, and notes each liberty that it takes, so that one mistake
//! does not hide the next.

use std::time::{Duration, Instant};

use mcplet::json::{Json, JsonBuf, Writer};
use mcplet::wire::code;

use super::{Client, Failure, own};
use crate::link::{Event, Head, Loss, Ticket, Verb};
use crate::rules;
use crate::text::{excerpt, member, shown, stray};

/// The server's own requests that get an answer. Over HTTP each costs a thread and a connection.
const MAX_SERVED: usize = 64;

/// `jsonrpc`, `id`, and `result` or `error`.
const ENVELOPE_MEMBERS: usize = 3;

impl Client<'_> {
    pub(super) fn receive(
        &mut self,
        ticket: Ticket,
        patience: Duration,
        head: &mut Option<Head>,
    ) -> Result<JsonBuf, Failure> {
        let (mut deadline, mut instead) = (Instant::now() + patience, Vec::new());
        loop {
            let (from, event) = self.link.next(deadline).ok_or(Loss::Silent(patience))?;
            let own_head = head.as_ref().filter(|_| from == ticket);
            match event {
                Event::Head(new) if from == ticket => *head = Some(new),
                Event::End(loss) if from == ticket => {
                    let odd = own_head.filter(|head| !head.is_success() || !instead.is_empty());
                    return Err(odd.map_or(loss.into(), |head| Failure::http(head, &instead)));
                }
                Event::Payload(bytes) => match Json::parse(&bytes) {
                    Ok(message) if message.get("method").is_some() => {
                        deadline += self.serve(message)
                    }
                    Ok(message) if from == ticket && is_response(message) => {
                        if let Some(outcome) = self.settle(message, own_head) {
                            return outcome;
                        }
                    }
                    _ if !self.is_http() => {
                        let seen = format!("stdout has: {}", stray(&bytes));
                        self.findings.add_once(&rules::STDOUT_NOISE, seen);
                    }
                    // The reply may yet follow. If it does not, this is what came in its place.
                    _ if from == ticket => instead = bytes,
                    _ => {}
                },
                Event::Head(_) | Event::End(_) => {}
            }
        }
    }

    /// The outcome that `response` gives the request in flight, unless it answers something else.
    fn settle(&self, response: Json<'_>, head: Option<&Head>) -> Option<Result<JsonBuf, Failure>> {
        let error = response.get("error").filter(|error| !error.is_null());
        if let Some(head) = head.filter(|head| !head.is_success()) {
            // The protocol's own refusals are these. Others come from a guard, a router or a proxy.
            let is_own =
                |error: &Json<'_>| match (head.status, error.get("code").and_then(Json::as_i64)) {
                    (404, Some(code)) => code == i64::from(code::METHOD_NOT_FOUND),
                    (status, code) => status == 400 && code.is_some(),
                };
            return Some(Err(match error.filter(is_own) {
                Some(error) => Failure::Error(error.to_buf()),
                None => Failure::http(head, response.raw().as_bytes()),
            }));
        }
        let id = response.get("id");
        match id.and_then(Json::as_u64) {
            Some(id) if id == self.last_id => {}
            // A probe that is answered after all.
            Some(id) if (1..self.last_id).contains(&id) => return None,
            _ => {
                self.findings.add_once(&rules::WRONG_ID, format!("a reply's id is {}", shown(id)));
                id.filter(|id| id.is(&self.last_id.to_string()))?;
            }
        }
        self.note_liberties(response, head);
        let result = response.get("result").unwrap_or(own("null"));
        Some(error.map_or(Ok(result.to_buf()), |error| Err(Failure::Error(error.to_buf()))))
    }

    fn note_liberties(&self, response: Json<'_>, head: Option<&Head>) {
        let version = response.get("jsonrpc");
        if !version.is_some_and(|version| version.is("2.0")) {
            self.findings.add_once(&rules::BAD_ENVELOPE, format!("jsonrpc is {}", shown(version)));
        } else if response.members().count() > ENVELOPE_MEMBERS {
            let keys: Vec<String> = response.members().map(|(key, _)| key.into()).collect();
            let seen = format!("a reply has the members {}", excerpt(&keys.join(", ")));
            self.findings.add_once(&rules::BAD_ENVELOPE, seen);
        }
        if let Some(head) = head.filter(|head| !head.carries_messages()) {
            let seen = format!("a reply's Content-Type is \"{}\"", excerpt(&head.media_type));
            self.findings.add_once(&rules::CONTENT_TYPE, seen);
        }
    }

    /// Answers the server's own request. Returns the time that a person took over it.
    fn serve(&mut self, request: Json<'_>) -> Duration {
        let Some(id) = request.get("id").filter(|_| self.served < MAX_SERVED) else {
            return Duration::ZERO;
        };
        self.served += 1;
        let (mut out, mut thought) = (Writer::new(), Duration::ZERO);
        out.open_object().key("jsonrpc").string("2.0").key("id").json(id);
        match (&*member(request, "method"), self.answerer) {
            ("ping", _) => out.key("result").json(own("{}")),
            ("elicitation/create", Some(answer)) => {
                let start = Instant::now();
                let result = answer(request.get("params").unwrap_or(own("{}")));
                thought = start.elapsed();
                out.key("result").json(result.json())
            }
            _ => {
                out.key("error").open_object().key("code").integer(code::METHOD_NOT_FOUND.into());
                out.key("message").string("mcplet-check does not serve this").close_object()
            }
        };
        self.link.send(Verb::Post(out.close_object().as_bytes().to_vec()), self.session.clone());
        thought
    }
}

/// A JSON log line may well have an `error` member, but it has no `id` or `jsonrpc` beside it.
fn is_response(message: Json<'_>) -> bool {
    let has = |keys: [&str; 2]| keys.iter().any(|key| message.get(key).is_some());
    has(["result", "error"]) && has(["id", "jsonrpc"])
}
