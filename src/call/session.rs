//! A handshake session as text that describes itself, so that no table has to remember it.
//!
//! The text is `REVISION.CAPABILITIES.CLIENT`: a date, one letter for the capability bits, and the
//! client's name and version in Base64. HTTP appends more parts to make it an id.

use super::client::{Capabilities, ClientInfo};
use crate::base64::URL_SAFE;
use crate::revision::Revision;
use crate::text::truncate;

const REVISION_BYTES: usize = "2025-11-25".len();

pub(crate) fn describe(
    revision: &Revision,
    capabilities: Capabilities,
    client: Option<ClientInfo>,
) -> String {
    let client =
        client.map(|info| format!("{}\0{}", truncate(&info.name), truncate(&info.version)));
    let client = URL_SAFE.encode(client.unwrap_or_default().as_bytes());
    format!("{}.{}.{client}", revision.name, char::from(b'a' + capabilities.0))
}

pub(crate) fn revision(session: &str) -> Option<&'static Revision> {
    Revision::find(session.get(..REVISION_BYTES)?).filter(|revision| revision.sessions)
}

pub(crate) fn capabilities(session: &str) -> Capabilities {
    let letter = session.as_bytes().get(REVISION_BYTES + 1);
    Capabilities(letter.map_or(0, |letter| letter.wrapping_sub(b'a')))
}

pub(crate) fn client(session: &str) -> Option<ClientInfo> {
    let encoded = session.split('.').nth(2)?;
    let text = String::from_utf8(URL_SAFE.decode(encoded.as_bytes())?).ok()?;
    let (name, version) = text.split_once('\0')?;
    Some(ClientInfo { name: name.into(), version: version.into() })
}
