//! The hook behind `--log`.
//!
//! A line is one JSON object, so nothing that a client sent can forge one. It holds no arguments,
//! answers or error messages, and a resource is named by its scheme alone: the rest of a URI is
//! its arguments.

use std::ops::Range;

use super::hook::{Event, Hook, Outcome};
use crate::json::Writer;
use crate::stderr::report;
use crate::text::truncate;

/// Where the trace id stands in a `traceparent`, after `00-`.
const TRACE_ID: Range<usize> = 3..35;

pub(crate) struct Log;

impl Hook for Log {
    fn after(&self, event: &Event<'_>) {
        let (name, trace) = (event.name(), event.traceparent());
        let name = name.as_deref().unwrap_or_default().split_inclusive(':').next();
        let mut line = Writer::new();
        line.open_object().key("method").string(truncate(&event.method()));
        line.text_member("name", truncate(name.unwrap_or_default()));
        line.text_member("caller", event.caller().unwrap_or_default());
        line.key("outcome").string(event.outcome().word());
        if let Outcome::Error(code) = event.outcome() {
            line.key("code").integer(code.into());
        }
        line.key("micros").unsigned(event.elapsed().as_micros() as u64);
        let trace_id = trace.as_deref().and_then(|trace| trace.get(TRACE_ID));
        report(line.text_member("trace", trace_id.unwrap_or_default()).close_object().to_text());
    }
}
