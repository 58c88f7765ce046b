//! Which revision a request speaks.

use super::peer::Peer;
use crate::json::{Json, Kind};
use crate::revision::Revision;
use crate::rpc::{Fault, FaultKind, Member, RpcMessage};
use crate::text::truncate;

/// The revision is chosen for each request: `_meta` names one, or else the session does.
/// `needs_meta` says that only revisions without sessions have the method, so `_meta` must name one.
/// <https://modelcontextprotocol.io/specification/2026-07-28/basic/versioning>
#[inline]
pub(super) fn choose_revision(
    peer: &Peer<'_>,
    message: RpcMessage<'_>,
    method: &str,
    needs_meta: bool,
) -> Result<&'static Revision, Fault> {
    let missing =
        |what| Fault::params(format!("`params._meta` needs io.modelcontextprotocol/{what}"));
    let capabilities = message.kind(Member::Capabilities);
    if let Some(name) = message.get(Member::Version).and_then(Json::as_str) {
        peer.routing.check_version(&name)?;
        let revision = Revision::find(&*name).ok_or_else(|| unsupported(&name))?;
        if !revision.sessions && capabilities != Some(Kind::Object) {
            return Err(missing("clientCapabilities, an object"));
        }
        peer.routing.check_request(revision, method, peer.sender)?;
        return Ok(revision);
    }
    if method == "initialize" {
        return Ok(Revision::LATEST_HANDSHAKE);
    }
    let revision = peer.routing.implied_revision(peer.sender)?;
    if !revision.sessions || capabilities.is_some() || needs_meta {
        return Err(missing("protocolVersion, a string"));
    }
    Ok(revision)
}

#[cold]
pub(crate) fn unsupported(requested: &str) -> Fault {
    let (requested, newest) = (truncate(requested), Revision::LATEST.name);
    let message =
        format!("this server does not speak revision {requested}; its newest is {newest}");
    let mut fault = Fault::new(FaultKind::UnsupportedVersion, message);
    Revision::write_all(fault.data().key("requested").string(requested).key("supported"));
    fault
}
