//! How a call ended, for people and as JSON.

use mcplet::json::{Json, JsonBuf, Kind, Writer};
use mcplet::wire::Revision;

use crate::findings::{Finding, has_fault};
use crate::report;
use crate::secrets::mask;
use crate::text::{member, safe};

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
        is_error || has_fault(&self.findings)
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
        lines.iter().map(|line| safe(line, &['\n', '\t']) + "\n").collect()
    }

    pub fn to_json(&self) -> String {
        let mut out = Writer::new();
        out.open_object().key("ok").bool(!self.failed() && self.mistake.is_none());
        out.key("revision").string(self.revision.name);
        if let Ok(result) = &self.result {
            write_masked(out.key("result"), result.json());
        }
        if let Some(error) = self.mistake.as_ref().or(self.result.as_ref().err()) {
            out.key("error").string(error);
        }
        report::findings_json(&mut out, &self.findings).close_object().to_text() + "\n"
    }
}

/// Copies `value` with the secrets in its strings masked.
fn write_masked<'w>(out: &'w mut Writer, value: Json<'_>) -> &'w mut Writer {
    match (value.kind(), value.as_str()) {
        (_, Some(text)) => out.string(&mask(&text)),
        (Kind::Array, _) => value.items().fold(out.open_array(), write_masked).close_array(),
        (Kind::Object, _) => value
            .members()
            .fold(out.open_object(), |out, (key, member)| write_masked(out.key(&key), member))
            .close_object(),
        _ => out.json(value),
    }
}
