//! The protocol revisions that are spoken, and how they differ. A new revision is a new row.

/// One revision of the protocol.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Revision {
    /// The date that names it, such as `2026-07-28`.
    pub name: &'static str,
    /// Whether each request describes itself. If not, a session opens with `initialize`.
    pub stateless: bool,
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
}

const OLDEST: Revision = Revision {
    name: "2024-11-05",
    stateless: false,
    batches: false,
    audio: false,
    links: false,
    forms: false,
    question_modes: false,
};
const MARCH_2025: Revision = Revision { name: "2025-03-26", batches: true, audio: true, ..OLDEST };
const JUNE_2025: Revision =
    Revision { name: "2025-06-18", batches: false, links: true, forms: true, ..MARCH_2025 };
const NOVEMBER_2025: Revision = Revision { name: "2025-11-25", question_modes: true, ..JUNE_2025 };
const JULY_2026: Revision = Revision { name: "2026-07-28", stateless: true, ..NOVEMBER_2025 };

impl Revision {
    /// Every revision, newest first.
    pub const ALL: &[Revision] = &[JULY_2026, NOVEMBER_2025, JUNE_2025, MARCH_2025, OLDEST];
    /// The newest revision.
    pub const LATEST: &Revision = &JULY_2026;
    /// The newest revision that opens with `initialize`.
    pub const LATEST_HANDSHAKE: &Revision = &NOVEMBER_2025;
    /// What an HTTP request without a version header or a session is taken to speak.
    #[cfg(feature = "http")]
    pub(crate) const HEADERLESS: &Revision = &MARCH_2025;

    /// Writes the names of all revisions as an array.
    pub(crate) fn write_all(out: &mut crate::json::Writer) {
        out.strings(Revision::ALL.iter().map(|revision| revision.name));
    }

    /// The revision with this name.
    pub fn find(name: impl AsRef<[u8]>) -> Option<&'static Revision> {
        let name: &[u8; 10] = name.as_ref().try_into().ok()?;
        Revision::ALL.iter().find(|revision| revision.name.as_bytes() == name)
    }
}
