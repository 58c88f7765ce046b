//! The protocol revisions that are spoken, and how they differ. A new revision is a new row.

use crate::json::Writer;

/// One revision of the protocol.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// The date that names it, such as `2026-07-28`.
    pub name: &'static str,
    /// Whether `initialize` opens a session, which holds the client's capabilities, log level and
    /// subscriptions. If not, each request describes itself in `_meta`.
    pub sessions: bool,
    /// Whether results carry `resultType`, `serverInfo`, and where they may be cached `ttlMs` and
    /// `cacheScope`.
    pub result_types: bool,
    /// Whether a question ends the call with `input_required`. If not, it is a request to the client.
    pub input_required: bool,
    /// Whether `Mcp-Method`, `Mcp-Name` and `Mcp-Param-*` mirror the message.
    pub mirrored_headers: bool,
    /// Whether an error in a readable request also shows in the HTTP status.
    pub error_statuses: bool,
    /// Whether closing a request's stream cancels it. If not, `notifications/cancelled` does.
    pub(crate) disconnect_cancels: bool,
    /// Whether capabilities have `extensions`.
    pub(crate) extensions: bool,
    /// Whether a missing resource has an error code of its own.
    pub(crate) resource_error_code: bool,
    /// Whether JSON-RPC batches are allowed.
    pub(crate) batches: bool,
    /// Whether content may be audio.
    pub(crate) audio: bool,
    /// Whether content may be a link to a resource.
    pub(crate) links: bool,
    /// Whether a server may ask the user to fill in a form.
    pub(crate) forms: bool,
    /// Whether questions have a `mode`, URL questions exist, and choices have `oneOf` titles.
    pub(crate) question_modes: bool,
    /// Whether a URL question has an `elicitationId`.
    pub(crate) elicitation_ids: bool,
}

const OLDEST: Revision = Revision {
    name: "2024-11-05",
    sessions: true,
    result_types: false,
    input_required: false,
    mirrored_headers: false,
    error_statuses: false,
    disconnect_cancels: false,
    extensions: false,
    resource_error_code: true,
    batches: false,
    audio: false,
    links: false,
    forms: false,
    question_modes: false,
    elicitation_ids: false,
};
const MARCH_2025: Revision = Revision { name: "2025-03-26", batches: true, audio: true, ..OLDEST };
const JUNE_2025: Revision =
    Revision { name: "2025-06-18", batches: false, links: true, forms: true, ..MARCH_2025 };
const NOVEMBER_2025: Revision =
    Revision { name: "2025-11-25", question_modes: true, elicitation_ids: true, ..JUNE_2025 };
const JULY_2026: Revision = Revision {
    name: "2026-07-28",
    sessions: false,
    result_types: true,
    input_required: true,
    mirrored_headers: true,
    error_statuses: true,
    disconnect_cancels: true,
    extensions: true,
    resource_error_code: false,
    elicitation_ids: false,
    ..NOVEMBER_2025
};

impl Revision {
    /// Every revision, newest first.
    pub const ALL: &[Revision] = &[JULY_2026, NOVEMBER_2025, JUNE_2025, MARCH_2025, OLDEST];
    /// The newest revision.
    pub const LATEST: &Revision = &JULY_2026;
    /// The newest revision that opens with `initialize`.
    pub const LATEST_HANDSHAKE: &Revision = &NOVEMBER_2025;

    /// Writes the names of all revisions as an array.
    pub(crate) fn write_all(out: &mut Writer) {
        out.strings(Revision::ALL.iter().map(|revision| revision.name));
    }

    /// The revision with this name.
    pub fn find(name: impl AsRef<[u8]>) -> Option<&'static Revision> {
        let name: &[u8; 10] = name.as_ref().try_into().ok()?;
        Revision::ALL.iter().find(|revision| revision.name.as_bytes() == name)
    }
}
