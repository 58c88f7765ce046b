//! Messages that get no reply: cancellations, and the answers to questions.

use super::in_flight::Address;
use super::peer::Peer;
use super::runtime::Runtime;
use crate::call::Mailbox;
use crate::json::Json;
use crate::rpc::{Member, RpcMessage};

/// Takes a notification of `method`, or else a response. Whatever is neither a cancellation nor the
/// answer to a question is ignored.
#[inline(never)]
pub(super) fn receive(
    runtime: &Runtime,
    peer: &Peer<'_>,
    message: RpcMessage<'_>,
    method: Option<&str>,
) {
    let admission = runtime.context().admission();
    let session = || peer.sender.holder(admission).session;
    if method == Some("notifications/cancelled") {
        let Ok(Some(id)) = message.param("requestId") else { return };
        let target = Some(Address::new(session(), id, admission));
        runtime.in_flight().each(&|address| address == target, &Mailbox::cancel);
    } else if let (None, Some(id)) = (method, message.id().and_then(Json::as_str)) {
        let result = message.get(Member::Result).unwrap_or(Json::EMPTY_OBJECT);
        let (answer, session) = (message.get(Member::Error).map_or(Ok(result), Err), session());
        let is_own =
            |address: Option<Address>| address.is_some_and(|address| address.session == session);
        runtime.in_flight().each(&is_own, &|mailbox| _ = mailbox.answer(&id, answer));
    }
}
