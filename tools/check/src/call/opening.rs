//! Opening a connection in the era that the user chose, or that the server speaks.

use std::time::Duration;

use mcplet::json::Json;
use mcplet::wire::{Revision, code};

use crate::client::{Client, Failure, PROBE_PATIENCE, Request, handshake_revision};
use crate::link::Loss;
use crate::text::shown;

#[derive(Clone, Copy, PartialEq)]
pub enum Era {
    Auto,
    Modern,
    Legacy,
}

/// Settles the era as the specification's versioning page says: probe, and fall back on anything
/// but an error that only 2026-07-28 defines.
pub fn open<'a>(
    connect: &dyn Fn() -> Result<Client<'a>, Loss>,
    era: Era,
    timeout: Duration,
) -> Result<Client<'a>, String> {
    let connect = || connect().map_err(|loss| loss.to_string());
    let mut client = connect()?;
    let mut unanswered = false;
    if era != Era::Legacy {
        let patience = if era == Era::Auto { PROBE_PATIENCE } else { timeout };
        let Err(failure) = client.probe(patience) else {
            return Ok(client);
        };
        if era == Era::Modern || rules_out_fallback(&failure) {
            return Err(format!("the server did not open {}: {failure}", Revision::LATEST.name));
        }
        unanswered = failure.is_silence();
        if matches!(failure, Failure::Lost(Loss::Closed(_))) {
            // Some servers cannot run twice at once.
            drop(client);
            client = connect()?;
        }
    }
    match client.initialize(&Request::initialize_for_call()).outcome {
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
        Some(code::UNSUPPORTED_VERSION) => revisions.all(|revision| !revision.sessions),
        code => matches!(code, Some(code::HEADER_MISMATCH | code::MISSING_CAPABILITY)),
    }
}
