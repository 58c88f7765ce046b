//! The record of restarts: one JSON object a line on stderr, so that a caller's text stays text.
//! An installed server's stderr goes to the client, so it writes to the system log too.

use crate::service::Action;
use crate::{host, privilege, text};
use mcplet::Call;
use mcplet::json::Writer;
use mcplet::text::rfc3339;
use std::io;
use std::os::unix::net::UnixDatagram;

pub const SYSLOG: &str = "/dev/log";

/// Records a step of a restart of `service`: `refused`, `started`, `restarted`, `reloaded` or
/// `failed`. Fails if the line was written nowhere.
pub fn restart(
    call: &Call,
    service: &str,
    action: Action,
    outcome: &str,
    reason: Option<&str>,
) -> io::Result<()> {
    let client = call.client();
    let mut line = Writer::default();
    line.open_object();
    for (key, value) in [
        ("audit", Some("restart_service")),
        ("time", Some(&rfc3339(host::now()))),
        ("host", Some(host::name())),
        ("service", Some(service)),
        ("action", Some(&action.to_string())),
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
    let line = line.to_text();
    // Without a syslog daemon the line still reaches stderr, and `doctor` says so.
    let is_logged = privilege::is_confined() && send_to_syslog(&line).is_ok();
    mcplet::stderr::write_line(&line).or_else(|error| if is_logged { Ok(()) } else { Err(error) })
}

fn send_to_syslog(line: &str) -> io::Result<usize> {
    let socket = UnixDatagram::unbound()?;
    socket.set_write_timeout(Some(std::time::Duration::from_secs(1)))?;
    // 29 is the priority daemon.notice.
    socket.send_to(format!("<29>mcplet-ops: {line}").as_bytes(), SYSLOG)
}
