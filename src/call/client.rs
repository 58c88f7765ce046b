//! What a client says about itself.

use crate::json::{Json, Kind};
use crate::revision::Revision;

/// A kind of question that a client can take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Capability {
    /// Showing the user a form.
    Form,
    /// Sending the user to a web page.
    Url,
    /// Asking the client's model. Deprecated by revision 2026-07-28.
    Sampling,
    /// Listing the client's directories. Deprecated by revision 2026-07-28.
    Roots,
}

/// A bit for each [`Capability`]. Session ids carry these, so the order is fixed.
#[derive(Clone, Copy, Default)]
pub(crate) struct Capabilities(pub u8);

impl Capabilities {
    /// What a `ClientCapabilities` object declares, of what the revision has.
    pub fn read(declared: Json<'_>, revision: &Revision) -> Capabilities {
        fn object<'a>(parent: Json<'a>, key: &str) -> Option<Json<'a>> {
            parent.get(key).filter(|value| value.kind() == Kind::Object)
        }
        let elicitation = object(declared, "elicitation");
        let mode = |mode| elicitation.is_some_and(|modes| object(modes, mode).is_some());
        // Declaring no mode means forms, which were the only mode at first.
        let form = mode("form") || (elicitation.is_some() && !mode("url"));
        let bits = [
            form && revision.forms,
            mode("url") && revision.question_modes,
            object(declared, "sampling").is_some(),
            object(declared, "roots").is_some(),
        ];
        Capabilities(bits.iter().rev().fold(0, |all, &bit| all << 1 | u8::from(bit)))
    }

    pub fn has(self, capability: Capability) -> bool {
        self.0 & 1 << capability as u8 != 0
    }
}

/// The program that a client says it is.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ClientInfo {
    /// Its name, such as `claude-code`.
    pub name: String,
    /// Its version.
    pub version: String,
}

impl ClientInfo {
    pub(crate) fn read(info: Json<'_>) -> Option<ClientInfo> {
        let text = |key| info.get(key).and_then(Json::as_str).map(String::from);
        Some(ClientInfo { name: text("name")?, version: text("version").unwrap_or_default() })
    }
}
