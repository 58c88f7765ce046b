//! Telling clients what has changed: on a listen, or on a handshake session's own stream.

use std::sync::Arc;
use std::task::{Context, Poll};

use super::hub::{FAMILIES, Hub, Interests, Listener, Membership};
use super::{Exchange, Peer, Request, Runtime, Step};
use crate::json::{Json, JsonBuf, Writer};
use crate::limits::Limit;
use crate::rpc::{Fault, member};
use crate::{join, lock};

type Opened = Result<Box<dyn Exchange>, Fault>;

/// The ways into this module, for a server that has anything to tell.
pub(super) struct Notifier {
    /// Watches what a listen's filter asks for, and writes the members of what it honours.
    pub watch: fn(&mut Request<'_, '_>, Option<Json<'_>>, &mut Writer) -> Opened,
    open_session: fn(&'static Runtime, &Peer<'_>) -> Opened,
    pub wake_all: fn(&Hub),
}

pub(super) const NOTIFIER: Notifier = Notifier { watch, open_session, wake_all: Hub::wake_all };

fn watch(request: &mut Request<'_, '_>, filter: Option<Json<'_>>, agreed: &mut Writer) -> Opened {
    let (runtime, server) = (request.runtime, request.runtime.server);
    let mut interests = Interests::default();
    for (list, wanted) in FAMILIES.into_iter().zip(&mut interests.lists) {
        let key = join(&[list.family(), "ListChanged"]);
        let asked = member(filter, &key)?.and_then(Json::as_bool) == Some(true);
        if asked && server.list_changes && server.offers(list) {
            *wanted = Some(false);
            agreed.key(&key).bool(true);
        }
    }
    let uris = member(filter, "resourceSubscriptions")?;
    if let Some(uris) = uris.filter(|_| server.offers_subscriptions()) {
        for uri in uris.items().filter_map(Json::as_str) {
            request.add_subscription(&mut interests, &uri)?;
        }
        agreed
            .key("resourceSubscriptions")
            .strings(interests.uris.iter().map(|(uri, _)| uri.as_str()));
    }
    let membership = server.hub.add(interests);
    let listener = membership.listener.clone();
    let listen = request.message.id().map(|id| (id.to_buf(), membership));
    Ok(Box::new(Changes { runtime, number: listener.take_over(), listener, listen }))
}

fn open_session(runtime: &'static Runtime, peer: &Peer<'_>) -> Opened {
    let listener = runtime.remember(peer, None)?;
    Ok(Box::new(Changes { runtime, number: listener.take_over(), listener, listen: None }))
}

impl Runtime {
    /// The stream of a session's notifications, if this server has any. It ends an earlier one.
    pub fn session_stream(&'static self, peer: &Peer<'_>) -> Option<Opened> {
        self.server.notifier.map(|notifier| (notifier.open_session)(self, peer))
    }
}

impl Request<'_, '_> {
    /// Subscribes to a resource that the caller could read. Says whether there is one.
    pub(super) fn add_subscription(
        &mut self,
        interests: &mut Interests,
        uri: &str,
    ) -> Result<bool, Fault> {
        let context = &self.runtime.context;
        let found = self.runtime.find_resource(uri, self.peer.caller());
        let Some((entry, _)) = found else { return Ok(false) };
        self.authorize(entry)?;
        if interests.subscribe(uri, context.limit(Limit::SubscriptionBytes)) {
            return Ok(true);
        }
        Err(Fault::params(&[&context.exceeded("too many subscriptions", Limit::SubscriptionBytes)]))
    }
}

struct Changes {
    runtime: &'static Runtime,
    listener: Arc<Listener>,
    /// Which of the listener's streams this is.
    number: u32,
    /// The id of the listen that carries it, whose listener lasts no longer than this.
    listen: Option<(JsonBuf, Membership)>,
}

impl Exchange for Changes {
    fn poll_next(&mut self, cx: &mut Context<'_>, out: &mut Writer) -> Poll<Step> {
        let mut interests = lock(&self.listener.0);
        let id = self.listen.as_ref().map(|(id, _)| id.json());
        if interests.stream != self.number {
            Poll::Ready(Step::End)
        } else if interests.collect(id, cx.waker(), out) {
            Poll::Ready(Step::Notices)
        } else if self.runtime.context.is_stopping() {
            Poll::Ready(Step::End)
        } else {
            Poll::Pending
        }
    }
}
