//! `mcplet-check call`: one tool call, through however many rounds of questions.

mod answers;
mod form;

use std::time::Duration;

use mcplet::json::{Json, JsonBuf, Writer};
use mcplet::wire::{Revision, code, encode_header, lint};

pub use answers::Answer;
use answers::{Answers, MAX_QUESTIONS};

use crate::client::{Client, Failure, ListEnd, PROBE_PATIENCE, Request, handshake_revision, own};
use crate::findings::{Finding, Findings};
use crate::link::{Headers, Loss, Target};
use crate::text::{excerpt, member, printable, shown};
use crate::{check, report, rules};

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Auto,
    Modern,
    Legacy,
}

pub struct Call {
    pub tool: String,
    pub arguments: JsonBuf,
    pub era: Era,
    pub answers: Vec<Answer>,
    /// Where every round after the first goes.
    pub replica: Option<Target>,
}

pub struct Outcome {
    pub revision: &'static Revision,
    pub result: Result<JsonBuf, String>,
    pub findings: Vec<Finding>,
    /// What was wrong with the command line, where only making the call could show it.
    pub mistake: Option<String>,
}

/// Makes the call. An error says why it could not be made.
pub fn run(target: &Target, timeout: Duration, call: &Call) -> Result<Outcome, String> {
    let (findings, answers) = (Findings::default(), Answers::new(&call.answers));
    let answer = |question: Json<'_>| answers.answer(question);
    let connect = |target: &Target| Client::open(target, timeout, &findings);
    let mut client = open(&|| connect(target), call.era, timeout)?;
    let revision = client.revision;
    let replica =
        call.replica.as_ref().map(connect).transpose().map_err(|loss| loss.to_string())?;

    let listing = client.list();
    let tool = listing.tools().find(|tool| member(*tool, "name") == call.tool);
    let mut rounds = Rounds {
        call,
        headers: Vec::new(),
        replica,
        findings: &findings,
        answer: &answer,
        count: 0,
    };
    if revision.stateless {
        rounds.headers = mirrored_headers(call, tool);
    } else {
        client.answerer = Some(&answer);
        client.listen();
    }
    let result = rounds.run(&mut client)?;
    if let Ok(result) = &result {
        check::call_result(&findings, revision, result.json());
    }

    let mut outcome = Outcome { revision, result, findings: findings.take(), mistake: None };
    outcome.mistake =
        if outcome.failed() && tool.is_none() && matches!(listing.end, ListEnd::Complete) {
            let names: Vec<String> = listing.tools().map(|tool| member(tool, "name")).collect();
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

/// Settles the era as the specification's versioning page says: probe, and fall back on anything
/// but an error that only 2026-07-28 defines.
fn open<'a>(
    connect: &dyn Fn() -> Result<Client<'a>, Loss>,
    era: Era,
    timeout: Duration,
) -> Result<Client<'a>, String> {
    let connect = || connect().map_err(|loss| loss.to_string());
    let mut client = connect()?;
    let mut unanswered = false;
    if era != Era::Legacy {
        let Err(failure) = client.probe(if era == Era::Auto { PROBE_PATIENCE } else { timeout })
        else {
            return Ok(client);
        };
        if era == Era::Modern || rules_out_fallback(&failure) {
            return Err(format!("the server did not open {}: {failure}", Revision::LATEST.name));
        }
        unanswered = failure.is_silence();
        if matches!(failure, Failure::Lost(Loss::Closed(_))) {
            drop(client);
            client = connect()?;
        }
    }
    match client.initialize(&Request::initialize(Revision::LATEST_HANDSHAKE.name)).outcome {
        Ok(result) if handshake_revision(result.json()).is_some() => {
            client.initialized();
            Ok(client)
        }
        Ok(result) => Err(format!(
            "initialize: protocolVersion is {}",
            shown(result.json().get("protocolVersion"))
        )),
        // The silence was a modern server that is slow to start.
        Err(Failure::Error(_)) if unanswered && client.probe(timeout).is_ok() => Ok(client),
        Err(failure) => Err(format!("initialize: {failure}")),
    }
}

/// Whether the probe met a modern server that offers no handshake revision instead.
fn rules_out_fallback(failure: &Failure) -> bool {
    let Failure::Error(error) = failure else { return false };
    let supported = error.json().get("data").and_then(|data| data.get("supported"));
    let mut revisions = supported
        .into_iter()
        .flat_map(Json::items)
        .filter_map(|name| Revision::find(&*name.as_str()?));
    match failure.code() {
        Some(code::UNSUPPORTED_VERSION) => revisions.all(|revision| revision.stateless),
        code => matches!(code, Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY)),
    }
}

/// `Mcp-Name`, and an `Mcp-Param-*` for each argument that the tool's schema marks.
fn mirrored_headers(call: &Call, tool: Option<Json<'_>>) -> Headers {
    let schema = tool.and_then(|tool| tool.get("inputSchema"));
    let marked = schema.and_then(|schema| lint::mirrored_parameters(schema).ok());
    let mut headers = vec![("mcp-name".into(), encode_header(&call.tool).into())];
    for lint::Mirrored { header, path } in marked.unwrap_or_default() {
        let value = path.iter().try_fold(call.arguments.json(), |value, key| value.get(key));
        if let Some(value) = value.filter(|value| !value.is_null()) {
            let text = value.as_str().map(String::from).or(value.as_i64().map(|n| n.to_string()));
            let text = text.unwrap_or_else(|| value.raw().into());
            headers.push((format!("mcp-param-{header}"), encode_header(&text).into()));
        }
    }
    headers
}

struct Rounds<'a> {
    call: &'a Call,
    headers: Headers,
    replica: Option<Client<'a>>,
    findings: &'a Findings,
    answer: &'a dyn Fn(Json<'_>) -> JsonBuf,
    count: usize,
}

impl<'a> Rounds<'a> {
    /// Calls until the result is final. The outer error is a replica that cannot be reached.
    fn run(&mut self, first: &mut Client<'a>) -> Result<Result<JsonBuf, String>, String> {
        let (call, revision) = (self.call, first.revision);
        let blank = |headers: &Headers| {
            let mut request = Request::new("tools/call", revision).text("name", &call.tool);
            request.headers.extend(headers.iter().cloned());
            request.json("arguments", call.arguments.json())
        };
        let mut request = blank(&self.headers);
        while self.count < MAX_QUESTIONS {
            self.count += 1;
            let replica = self.replica.as_mut().filter(|_| self.count > 1);
            let elsewhere = replica.is_some();
            let result = match replica.unwrap_or(&mut *first).send(&request).outcome {
                Ok(result) => result,
                Err(failure @ Failure::Error(_)) if elsewhere => {
                    let seen = format!("round {} at --retry-url got {failure}", self.count);
                    self.findings.add(&rules::UNSHARED_STATE, seen);
                    return Ok(Err(failure.to_string()));
                }
                Err(failure) if elsewhere => return Err(format!("--retry-url: {failure}")),
                Err(failure) => return Ok(Err(failure.to_string())),
            };
            if member(result.json(), "resultType") != "input_required" {
                return Ok(Ok(result));
            }
            request = blank(&self.headers);
            if let Some(questions) = result.json().get("inputRequests") {
                match self.responses(questions) {
                    Ok(responses) => request = request.json("inputResponses", own(&responses)),
                    Err(why) => return Ok(Err(why)),
                }
            }
            if let Some(state) = result.json().get("requestState") {
                request = request.json("requestState", state);
            }
        }
        Ok(Err(format!("the server still asks after {MAX_QUESTIONS} rounds")))
    }

    fn responses(&self, questions: Json<'_>) -> Result<String, String> {
        let mut out = Writer::new();
        out.open_object();
        for (key, question) in questions.members() {
            let method = member(question, "method");
            if method != "elicitation/create" {
                return Err(format!(
                    "the server asks for {}, which was not offered",
                    excerpt(&method)
                ));
            }
            out.key(&key).json((self.answer)(question.get("params").unwrap_or(own("{}"))).json());
        }
        Ok(out.close_object().to_text())
    }
}

impl Outcome {
    pub fn failed(&self) -> bool {
        let is_error = |result: &JsonBuf| result.json().get("isError").and_then(Json::as_bool);
        report::faults(&self.findings) > 0
            || self.result.as_ref().map_or(Some(true), is_error) == Some(true)
    }

    /// The result's text. Content of other types is named, and shown in full by `--json`.
    pub fn to_text(&self) -> String {
        let Ok(result) = &self.result else { return String::new() };
        let blocks = result.json().get("content").into_iter().flat_map(Json::items);
        let mut lines: Vec<String> = blocks
            .map(|block| match &*member(block, "type") {
                "text" => member(block, "text"),
                other => format!("[{other} content]"),
            })
            .collect();
        if lines.is_empty() {
            lines.extend(result.json().get("structuredContent").map(|value| value.raw().into()));
        }
        lines.iter().map(|line| printable(line, &['\n', '\t']) + "\n").collect()
    }

    pub fn to_json(&self) -> String {
        let mut out = Writer::new();
        out.open_object().key("ok").bool(!self.failed() && self.mistake.is_none());
        out.key("revision").string(self.revision.name);
        if let Ok(result) = &self.result {
            out.key("result").json(result.json());
        }
        if let Some(error) = self.mistake.as_ref().or(self.result.as_ref().err()) {
            out.key("error").string(error);
        }
        report::findings_json(&mut out, &self.findings).close_object().to_text() + "\n"
    }
}
