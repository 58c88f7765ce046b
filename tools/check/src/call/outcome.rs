//! How a call ended, for people and as JSON.

use mcplet::json::{Json, JsonBuf, Writer};
use mcplet::wire::Revision;

use crate::findings::Finding;
use crate::report;
use crate::text::{member, printable};

pub struct Outcome {
    pub revision: &'static Revision,
    pub result: Result<JsonBuf, String>,
    pub findings: Vec<Finding>,
    /// What was wrong with the command line, where only making the call could show it.
    pub mistake: Option<String>,
}

impl Outcome {
    pub fn failed(&self) -> bool {
        let Ok(result) = &self.result else { return true };
        let is_error = result.json().get("isError").and_then(Json::as_bool) == Some(true);
        is_error || report::faults(&self.findings) > 0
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
