//! Picking the reply out of whatever a server sends.
//!
//! This reads more than real clients do, and notes each liberty that it takes, so that one mistake
//! does not hide the next.

use std::time::{Duration, Instant};

use mcplet::json::{Json, JsonBuf, Writer};
use mcplet::wire::code;

use super::request::is_echo;
use super::{Client, Failure, known_json};
use crate::link::{Event, Head, Loss, Ticket, Verb};
use crate::rules::{self, Rule};
use crate::text::{excerpt, is_log_record, member, shown, stray};

/// The server's own requests that get an answer. Over HTTP each costs a thread and a connection.
const MAX_SERVED: usize = 64;

/// `jsonrpc`, `id`, and `result` or `error`.
const ENVELOPE_MEMBERS: usize = 3;

/// How long a reply may still take once a `Content-Length` header has announced it.
const AFTER_FRAME_HEADER: Duration = Duration::from_secs(2);

/// What came in place of a reply, which explains it if none follows.
#[derive(Default)]
struct Instead {
    /// The body or event of this request's own HTTP response.
    body: Vec<u8>,
    /// The first line on stdout that was no message.
    noise: Option<String>,
    echo: bool,
    frame_header: bool,
}

impl Client<'_> {
    pub(super) fn receive(
        &mut self,
        ticket: Ticket,
        patience: Duration,
        head: &mut Option<Head>,
    ) -> Result<JsonBuf, Failure> {
        let mut instead = Instead::default();
        let outcome = self.await_reply(ticket, patience, head, &mut instead);
        let unanswered = matches!(outcome, Err(Failure::Lost(Loss::Silent(..) | Loss::Closed(_))));
        if unanswered && instead.frame_header {
            return Err(Failure::Framed);
        } else if unanswered && instead.echo && self.last_id == 1 {
            return Err(Failure::Other("it only sends back its input: not an MCP server".into()));
        } else if let Some(noise) = instead.noise {
            self.note(&rules::STDOUT_NOISE, format!("stdout has: {noise}"));
        }
        if unanswered && self.served > MAX_SERVED {
            let why = format!("the checker answers only {MAX_SERVED} of the server's requests");
            return Err(Loss::Limit(why).into());
        }
        outcome
    }

    fn await_reply(
        &mut self,
        ticket: Ticket,
        patience: Duration,
        head: &mut Option<Head>,
        instead: &mut Instead,
    ) -> Result<JsonBuf, Failure> {
        let mut deadline = Instant::now() + patience;
        loop {
            let next = self.link.next(deadline);
            let (from, event) = next.ok_or_else(|| self.link.silence(patience))?;
            let own_head = head.as_ref().filter(|_| from == ticket);
            match event {
                Event::Head(new) if from == ticket => *head = Some(new),
                Event::End(loss) if from == ticket => {
                    let odd =
                        own_head.filter(|head| !head.is_success() || !instead.body.is_empty());
                    return Err(odd.map_or(loss.into(), |head| Failure::http(head, &instead.body)));
                }
                Event::Payload(bytes) => match Json::parse(&bytes) {
                    Ok(message) if is_request(message) && !is_echo(message) => {
                        deadline += self.serve(message)
                    }
                    Ok(message) if from == ticket && is_response(message) => {
                        if let Some(outcome) = self.settle(message, own_head) {
                            return outcome;
                        }
                    }
                    Err(error) if from == ticket && is_json_object(&bytes) => {
                        let why = format!("the checker cannot read a valid reply: {error}");
                        return Err(Loss::Limit(why).into());
                    }
                    parsed if !self.is_http() => {
                        instead.echo |= parsed.is_ok_and(is_echo);
                        instead.noise.get_or_insert_with(|| stray(&bytes));
                        if is_frame_header(&bytes) {
                            instead.frame_header = true;
                            deadline = deadline.min(Instant::now() + AFTER_FRAME_HEADER);
                        }
                    }
                    _ if from == ticket => instead.body = bytes,
                    _ => {}
                },
                Event::Head(_) | Event::SseEndpoint | Event::End(_) => {}
            }
        }
    }

    fn note(&self, rule: &'static Rule, seen: String) {
        if !self.is_provoking {
            self.findings.add_once(rule, seen);
        }
    }

    /// The outcome that `response` gives the request in flight, unless it answers something else.
    fn settle(
        &mut self,
        response: Json<'_>,
        head: Option<&Head>,
    ) -> Option<Result<JsonBuf, Failure>> {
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
            Some(id) if (1..self.last_id).contains(&id) => {
                self.answered_late = true;
                return None;
            }
            _ => {
                self.note(&rules::WRONG_ID, format!("a reply's id is {}", shown(id)));
                id.filter(|id| id.is(&self.last_id.to_string()))?;
            }
        }
        self.note_liberties(response, head);
        let result = response.get("result").unwrap_or(known_json("null"));
        Some(error.map_or(Ok(result.to_buf()), |error| Err(Failure::Error(error.to_buf()))))
    }

    fn note_liberties(&self, response: Json<'_>, head: Option<&Head>) {
        let version = response.get("jsonrpc");
        if !version.is_some_and(|version| version.is("2.0")) {
            self.note(&rules::BAD_ENVELOPE, format!("jsonrpc is {}", shown(version)));
        } else if response.members().count() > ENVELOPE_MEMBERS {
            let keys: Vec<String> = response.members().map(|(key, _)| key.into()).collect();
            let seen = format!("a reply has the members {}", excerpt(&keys.join(", ")));
            self.note(&rules::EXTRA_MEMBER, seen);
        }
        if let Some(head) = head.filter(|head| !head.carries_messages()) {
            let seen = format!("a reply's Content-Type is \"{}\"", excerpt(&head.media_type));
            self.note(&rules::CONTENT_TYPE, seen);
        }
    }

    /// Answers the server's own request. Returns the time that a person took over it.
    fn serve(&mut self, request: Json<'_>) -> Duration {
        let Some(id) = request.get("id") else { return Duration::ZERO };
        self.served += 1;
        if self.served > MAX_SERVED {
            return Duration::ZERO;
        }
        let (mut out, mut thought) = (Writer::new(), Duration::ZERO);
        out.open_object().key("jsonrpc").string("2.0").key("id").json(id);
        match (&*member(request, "method"), self.answerer) {
            ("ping", _) => out.key("result").json(known_json("{}")),
            ("roots/list", None) => out.key("result").json(known_json(r#"{"roots":[]}"#)),
            ("elicitation/create", Some(answer)) => {
                let start = Instant::now();
                let result = answer(request.get("params").unwrap_or(known_json("{}")));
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

/// A request or a notification. A log line about HTTP has a `method` too.
fn is_request(message: Json<'_>) -> bool {
    message.get("method").is_some() && !is_log_record(message)
}

/// A log line may well have an `error` member, and even an `id`.
fn is_response(message: Json<'_>) -> bool {
    let has = |keys: [&str; 2]| keys.iter().any(|key| message.get(key).is_some());
    has(["result", "error"]) && has(["id", "jsonrpc"]) && !is_log_record(message)
}

/// Whether JavaScript would read this, however deep it nests and whatever its strings hold.
fn is_json_object(bytes: &[u8]) -> bool {
    let text = String::from_utf8_lossy(bytes);
    serde_json::from_str::<&serde_json::value::RawValue>(&text)
        .is_ok_and(|value| value.get().starts_with('{'))
}

pub fn is_frame_header(line: &[u8]) -> bool {
    const NAME: &[u8] = b"content-length:";
    line.get(..NAME.len()).is_some_and(|start| start.eq_ignore_ascii_case(NAME))
}
