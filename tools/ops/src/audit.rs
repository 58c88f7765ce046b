//! The record of restarts: one JSON object a line on stderr, so that a caller's text stays text.
//! An installed server's stderr goes to the client, so it writes to the system log too.

use crate::{host, privilege, text};
use mcplet::Call;
use mcplet::json::Writer;
use std::io::Write;
use std::os::unix::net::UnixDatagram;

pub const SYSLOG: &str = "/dev/log";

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
    if privilege::is_confined() {
        // Without a syslog daemon the line still reaches stderr, and `doctor` says so.
        let _ = send_to_syslog(&line.to_text());
    }
    // A full disk under stderr must not stop the restart that would free it.
    let _ = std::io::stderr().write_all((line.to_text() + "\n").as_bytes());
}

fn send_to_syslog(line: &str) -> std::io::Result<usize> {
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(std::time::Duration::from_secs(1)))?;
    // 29 is the priority daemon.notice.
    socket.send_to(format!("<29>mcplet-ops: {line}").as_bytes(), SYSLOG)
}
