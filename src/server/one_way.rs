//! Messages that get no reply: cancellations, and the answers to questions.

use super::{Peer, Runtime};
use crate::json::Json;
use crate::rpc::{Field, Message};

impl Runtime {
    /// Takes a cancellation, or the answer to a question. Whatever else needs no reply is ignored.
    #[inline(never)]
    pub(super) fn take_one_way(&self, peer: &Peer<'_>, message: Message<'_>, method: &str) {
        if method == "notifications/cancelled" {
            let Ok(Some(target)) = message.param("requestId") else { return };
            self.in_flight.each(Some(peer.scope().as_bytes()), &mut |call| {
                if call.message().id().is_some_and(|id| is_same_id(id, target)) {
                    call.0.mailbox.cancel();
                }
            });
        } else if let (None, Some(id)) =
            (message.get(Field::Method), message.id().and_then(Json::as_str))
        {
            let result = message.get(Field::Result).unwrap_or(Json::EMPTY_OBJECT);
            let answer = message.get(Field::Error).map_or(Ok(result), Err);
            self.in_flight.each(Some(peer.scope().as_bytes()), &mut |call| {
                call.0.mailbox.answer(&id, answer)
            });
        }
    }
}

/// `"7"` and `7` are two ids, but `"\u0037"` is the first and `7.0` the second.
fn is_same_id(one: Json<'_>, other: Json<'_>) -> bool {
    one.raw() == other.raw()
        || one.as_str().is_some_and(|text| other.is(&text))
        || one.as_integer().is_some_and(|number| other.as_integer() == Some(number))
}
