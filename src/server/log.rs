//! The line that `--log` writes for each request.
//!
//! It is one JSON object, so nothing that a client sent can forge a line. It holds no arguments,
//! answers or error messages, and a resource is named by its scheme alone: the rest of a URI is
//! its arguments.

use std::ops::Range;
use std::time::Instant;

use crate::call::{Principal, Reply, ResultType};
use crate::excerpt;
use crate::json::{Json, Writer};
use crate::rpc::{Fault, Field, Message};

/// Where the trace id stands in a `traceparent`, after `00-`.
const TRACE_ID: Range<usize> = 3..35;

pub(super) fn outcome(reply: &Reply) -> &'static str {
    match reply.kind {
        ResultType::Complete => "ok",
        ResultType::Failed => "tool_error",
        ResultType::Other(name) => name,
    }
}

#[inline(never)]
pub(super) fn write(
    message: Message<'_>,
    caller: Option<&Principal>,
    outcome: Result<&str, &Fault>,
    arrived: Instant,
) {
    let text = |value: Option<Json<'_>>| value.and_then(Json::as_str).map(String::from);
    let method = text(message.get(Field::Method)).unwrap_or_default();
    let subject = text(message.subject()).unwrap_or_default();
    let name =
        subject.bytes().position(|byte| byte == b':').and_then(|colon| subject.get(..=colon));
    let trace = text(message.get(Field::TraceParent)).unwrap_or_default();

    let mut line = Writer::new();
    line.open_object().key("method").string(excerpt(&method).0);
    line.text_member("name", excerpt(name.unwrap_or(&subject)).0);
    line.text_member("caller", caller.map_or("", Principal::name));
    match outcome {
        Ok(word) => line.key("outcome").string(word),
        Err(fault) => line.key("outcome").string("error").key("code").integer(fault.code().into()),
    };
    let elapsed = arrived.elapsed();
    line.key("micros").unsigned(elapsed.as_secs() * 1_000_000 + u64::from(elapsed.subsec_micros()));
    line.text_member("trace", trace.get(TRACE_ID).unwrap_or_default()).close_object();
    crate::report(&[&line.to_text()]);
}
