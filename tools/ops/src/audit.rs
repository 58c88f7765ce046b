//! The record of restarts: one JSON object a line on stderr, so that a caller's text stays text.

use crate::{host, text};
use mcplet::Call;
use mcplet::json::Writer;
use std::io::Write;

/// Records a step of a restart of `service`: `refused`, `started`, `restarted` or `failed`.
pub fn restart(call: &Call, service: &str, outcome: &str, reason: Option<&str>) {
    let client = call.client();
    let mut line = Writer::default();
    line.open_object();
    for (key, value) in [
        ("audit", Some("restart_service")),
        ("time", Some(&text::utc(host::now()))),
        ("host", Some(host::name())),
        ("service", Some(service)),
        ("outcome", Some(outcome)),
        ("caller", call.caller()),
        ("client", client.as_ref().map(|client| &*client.name)),
        ("reason", reason),
    ] {
        if let Some(value) = value {
            line.key(key).string(&text::clipped(value.into(), 500));
        }
    }
    line.close_object();
    // A full disk under stderr must not stop the restart that would free it.
    let _ = std::io::stderr().write_all((line.to_text() + "\n").as_bytes());
}
