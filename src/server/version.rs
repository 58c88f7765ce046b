//! Which revision a message speaks.

use super::methods::Era;
use super::{Peer, Request, Runtime};
use crate::call::session;
use crate::excerpt;
use crate::json::{Json, Kind};
use crate::revision::Revision;
use crate::rpc::{Fault, Field, code};

impl Request<'_, '_> {
    /// The era is chosen for each request: `_meta` names a revision, or else the session does.
    /// <https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning>
    #[inline]
    pub(super) fn choose_revision(&self, era: Option<&Era>) -> Result<&'static Revision, Fault> {
        const MISSING: &str = "`params._meta` needs io.modelcontextprotocol/";
        let capabilities = self.message.kind(Field::Capabilities);
        if let Some(name) = self.message.get(Field::Version).and_then(Json::as_str) {
            #[cfg(feature = "http")]
            self.check_version_header(&name)?;
            let revision = Revision::find(&*name).ok_or_else(|| unsupported(&name))?;
            if revision.stateless && capabilities != Some(Kind::Object) {
                return Err(Fault::params(&[MISSING, "clientCapabilities, an object"]));
            }
            #[cfg(feature = "http")]
            self.check_headers(revision)?;
            return Ok(revision);
        }
        let revision = match self.method {
            "initialize" => return Ok(Revision::LATEST_HANDSHAKE),
            _ => self.runtime.implied_revision(self.peer)?,
        };
        if revision.stateless || capabilities.is_some() || era == Some(&Era::Stateless) {
            return Err(Fault::params(&[MISSING, "protocolVersion, a string"]));
        }
        Ok(revision)
    }
}

impl Runtime {
    /// The revision of a message that does not name one in `_meta`.
    pub(super) fn implied_revision(&self, peer: &Peer<'_>) -> Result<&'static Revision, Fault> {
        #[cfg(feature = "http")]
        if let Some(headers) = peer.http {
            let named = headers.version.map(|name| {
                Revision::find(name).ok_or_else(|| unsupported(&String::from_utf8_lossy(name)))
            });
            return match named.transpose()? {
                Some(revision) if revision.stateless => Ok(revision),
                named if peer.session.is_empty() => Ok(named.unwrap_or(Revision::HEADERLESS)),
                _ => super::session_id::check(peer).map(|(revision, _)| revision),
            };
        }
        Ok(session::revision(peer.session).unwrap_or(Revision::LATEST_HANDSHAKE))
    }
}

#[cold]
fn unsupported(requested: &str) -> Fault {
    let requested = excerpt(requested).0;
    let parts = [
        "this server does not speak revision ",
        requested,
        "; its newest is ",
        Revision::LATEST.name,
    ];
    let mut fault = Fault::of(code::UNSUPPORTED_VERSION, &parts);
    Revision::write_all(fault.data().key("requested").string(requested).key("supported"));
    fault
}
