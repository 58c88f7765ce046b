//! Sending a call, and sending it again with the answers for as long as the server asks.

use mcplet::json::{Json, JsonBuf, Writer};
use mcplet::wire::lint;

use super::Call;
use super::answers::MAX_QUESTIONS;
use crate::client::{Client, Failure, Request, header_value, known_json};
use crate::findings::Findings;
use crate::link::Headers;
use crate::rules;
use crate::text::{excerpt, member};

/// `Mcp-Name`, and an `Mcp-Param-*` for each argument that the tool's schema marks.
pub fn mirrored_headers(call: &Call, tool: Option<Json<'_>>) -> Headers {
    let schema = tool.and_then(|tool| tool.get("inputSchema"));
    let marked = schema.and_then(|schema| lint::mirrored_parameters(schema).ok());
    let mut headers = vec![("mcp-name".into(), header_value(&call.tool))];
    for lint::Mirrored { header, path } in marked.unwrap_or_default() {
        let value = path.iter().try_fold(call.arguments.json(), |value, key| value.get(key));
        if let Some(value) = value.filter(|value| !value.is_null()) {
            let text = value.as_str().map(String::from).or(value.as_i64().map(|n| n.to_string()));
            let text = text.unwrap_or_else(|| value.raw().into());
            headers.push((format!("mcp-param-{header}"), header_value(&text)));
        }
    }
    headers
}

pub struct Rounds<'a> {
    pub call: &'a Call,
    pub headers: Headers,
    pub replica: Option<Client<'a>>,
    pub findings: &'a Findings,
    pub answer: &'a dyn Fn(Json<'_>) -> JsonBuf,
    pub count: usize,
}

impl<'a> Rounds<'a> {
    /// Calls until the result is final. The outer error is a replica that cannot be reached, or
    /// one of the checker's own limits.
    pub fn run(&mut self, first: &mut Client<'a>) -> Result<Result<JsonBuf, String>, String> {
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
                Err(failure) if failure.is_limit() => return Err(failure.to_string()),
                Err(failure) if elsewhere => return Err(format!("--retry-url: {failure}")),
                Err(failure) => return Ok(Err(failure.to_string())),
            };
            if member(result.json(), "resultType") != "input_required" {
                return Ok(Ok(result));
            }
            request = blank(&self.headers);
            if let Some(questions) = result.json().get("inputRequests") {
                match self.responses(questions) {
                    Ok(responses) => {
                        request = request.json("inputResponses", known_json(&responses))
                    }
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
            out.key(&key)
                .json((self.answer)(question.get("params").unwrap_or(known_json("{}"))).json());
        }
        Ok(out.close_object().to_text())
    }
}
